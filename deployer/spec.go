package deployer

import (
	"time"

	"github.com/fnwatch/fnwatch/deployer/internal/redact"
)

// Spec is what the config asks of one function in the cloud.
type Spec struct {
	// Name is empty when Stack and LogicalID name the function instead.
	Name             string
	Stack, LogicalID string
	// Region and Bucket are empty when the config leaves them to the provider.
	Region, Bucket string
	// CodeOnly forbids creating the function and changing its settings.
	CodeOnly bool
	// Sandbox, if set, opens that sandbox of the function in its place. A sandbox is
	// created from the function's own settings, if it exists, with Settings laid over
	// them, and with no trigger, alias or public access. A function that has the
	// sandbox's name and not its mark is an error. See [SandboxOwner].
	Sandbox string
	// Layer, if set, opens the Lambda layer called Name in place of a function. To
	// deploy it is to publish a version, unless one has that content already.
	Layer *Layer
	// Wake lets an alias move to a Lambda version that is Inactive, by calling it first.
	Wake bool
	// By is who is deploying. Each version that is made notes it, for [Version.By].
	By       string
	Record   RecordMode
	Settings Settings
	Release  Release
}

// Layer chooses which of a layer's versions is observed as the deployed one, since
// a layer has no $LATEST: Version, else the newest with Digest, else the newest.
type Layer struct {
	Version string // an ARN
	Digest  string
}

// Release says what follows a deploy.
type Release struct {
	Publish bool     // true whenever Aliases is not empty
	Aliases []string // moved to each new version
	Keep    int      // versions left after a release; zero keeps all
	OnSave  bool     // whether dev releases too
	Checks  []Check
	Canary  *Canary // nil moves each alias at once
}

// Settings are a function's declared settings. Throughout, nil means undeclared:
// neither compared nor sent. An empty value that is not nil clears the setting.
type Settings struct {
	Runtime     *string
	Handler     *string
	Description *string
	Memory      *Size
	Timeout     *time.Duration
	Env         Env
	AWS         AWSSettings
	GCP         GCPSettings
}

// Env holds the variables that the config owns. A nil value removes one; those
// that it does not list are left alone.
type Env map[string]*string

// Mask returns text without e's values, as a provider's errors are.
func (e Env) Mask(text string) string {
	var values []string
	for _, value := range e {
		if value != nil {
			values = append(values, *value)
		}
	}
	return redact.Text(text, values)
}

// Size is an amount of memory or storage.
type Size struct {
	// Megabytes is in the provider's own megabyte, unless Binary.
	Megabytes int64
	// Binary is set when the config said Mi or Gi.
	Binary bool
}

// AWSSettings are the settings that only Lambda has.
type AWSSettings struct {
	Architecture     *string // x86_64 or arm64
	Role             *string
	Layers           *[]string
	VPC              *VPC
	DeadLetter       *string
	Tracing          *Tracing
	EphemeralStorage *Size
	FileSystem       *FileSystem
}

// VPC places a function in a network. The zero value takes it out.
type VPC struct {
	Subnets        []string
	SecurityGroups []string
}

// Tracing is Lambda's X-Ray mode.
type Tracing string

// The tracing modes, as the config spells them.
const (
	TracingActive      Tracing = "active"
	TracingPassThrough Tracing = "pass_through"
)

// FileSystem mounts an access point. The zero value unmounts it.
type FileSystem struct {
	ARN   string
	Mount string
}

// GCPSettings are the settings that only Cloud Functions has.
type GCPSettings struct {
	Generation int      // for creating: 1, 2 or [GenerationRun]; zero means 2
	Trigger    *Trigger // for creating; nil means HTTP
	Public     bool     // false leaves access as it is
	Object     string   // a fixed name for the source in the bucket

	ServiceAccount *string
	MinInstances   *int64
	MaxInstances   *int64
	Concurrency    *int64
	CPU            *string
	Ingress        *Ingress
	BuildEnv       Env
	// Secrets maps a variable to "secret:version", and is owned key by key like Env.
	Secrets Env
	// Labels are owned key by key like Env.
	Labels       Env
	VPCConnector *string
	VPCEgress    *Egress
}

// GenerationRun is the generation of a function that only Cloud Run manages.
const GenerationRun = 3

// Trigger is what calls a Google function. The zero value is HTTP.
type Trigger struct {
	Topic  string
	Bucket string
	Retry  bool
	// Event is set in place of Topic and Bucket for any other kind of event.
	Event *Event
}

// Event selects the events of one type.
type Event struct {
	// Type is Eventarc's name, such as "google.cloud.firestore.document.v1.written".
	Type string
	// Filters maps an attribute to its value, or to a path pattern with * or {name}.
	Filters map[string]string
	// Region is where the events arise. If it is empty, it is the function's.
	Region string
}

// Egress says which of a Google function's outgoing traffic uses its VPC connector.
type Egress string

// The egress settings, as the config spells them.
const (
	EgressPrivate Egress = "private_ranges_only"
	EgressAll     Egress = "all_traffic"
)

// Ingress says which traffic may reach a Google function.
type Ingress string

// The ingress settings, as the config spells them.
const (
	IngressAll             Ingress = "all"
	IngressInternal        Ingress = "internal_only"
	IngressInternalAndGCLB Ingress = "internal_and_gclb"
)
