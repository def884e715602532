package config

import (
	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/deployer"
)

// The types in this file are the syntax of fnwatch.yaml. The decoder and the JSON
// Schema both follow them, so a key that is added here exists in both.

type file struct {
	stage
	Stages map[string]stage `key:"stages" jsonschema_description:"Overlays on this file. --stage or FNWATCH_STAGE picks one and sets ${STAGE}."`
}

type stage struct {
	sections
	Defaults  function            `key:"defaults" jsonschema_description:"Keys for every function. Maps merge; the rest is replaced."`
	Layers    map[string]layer    `key:"layers" jsonschema_description:"AWS: layers that fnwatch builds and publishes, by the key that functions list them under."`
	Functions map[string]function `key:"functions" jsonschema_description:"The functions, by the key that commands call them."`
}

type sections struct {
	AWS       awsSection   `key:"aws" jsonschema_description:"Where Lambda functions live. The SDK's chain fills in what is omitted."`
	GCP       gcpSection   `key:"gcp" jsonschema_description:"Where Google functions live."`
	Watch     watchSection `key:"watch" jsonschema_description:"How dev notices saves."`
	Local     localSection `key:"local" jsonschema_description:"The address at which functions are served on this machine."`
	OnDrift   driftPolicy  `key:"on_drift" jsonschema_description:"What to do when someone else has deployed since the last push."`
	Protected bool         `key:"protected" jsonschema_description:"Refuse dev, and make writes ask or need --yes."`
}

type awsSection struct {
	Region  region  `key:"region" jsonschema_description:"The default region."`
	Profile string  `key:"profile" jsonschema_description:"A profile in the shared AWS config."`
	Account account `key:"account" jsonschema_description:"The only account that may be written to."`
	Bucket  bucket  `key:"bucket" jsonschema_description:"The S3 bucket for packages too large to send directly."`
}

type gcpSection struct {
	Project string `key:"project" jsonschema_description:"The project id."`
	Region  region `key:"region" jsonschema_description:"The default region."`
	Bucket  bucket `key:"bucket" jsonschema_description:"The bucket for source archives."`
}

type watchSection struct {
	Debounce *duration `key:"debounce" jsonschema_description:"How long to wait after the last save, such as 100ms."`
	Poll     bool      `key:"poll" jsonschema_description:"Scan for changes instead of listening for events."`
}

type function struct {
	Provider builder.Cloud `key:"provider" jsonschema_description:"The cloud: aws by default, or gcp when only a gcp section exists."`
	Name     *string       `key:"name" jsonschema_description:"The function's name in the cloud. By default, its key."`
	Region   region        `key:"region" jsonschema_description:"Overrides the cloud's default region."`
	Bucket   bucket        `key:"bucket" jsonschema_description:"Overrides the cloud's default bucket."`
	packaging
	Check       Check               `key:"check" jsonschema_description:"How a package is checked before its upload: static (the default), load or none."`
	Invoke      filePath            `key:"invoke" jsonschema_description:"An event file that dev sends after each deploy."`
	CodeOnly    *bool               `key:"code_only" jsonschema_description:"Never create the function or change its settings, outside --local."`
	Runtime     *lowerCase          `key:"runtime" jsonschema_description:"The cloud's name for the runtime, such as nodejs22.x or python312."`
	Handler     *filePath           `key:"handler" jsonschema_description:"The handler, or on Google the entry point."`
	Description *string             `key:"description" jsonschema_description:"The function's description."`
	Memory      *memorySize         `key:"memory" jsonschema_description:"Megabytes, or a size such as 1GB or 512Mi."`
	Timeout     *seconds            `key:"timeout" jsonschema_description:"Seconds, or a duration such as 2m."`
	Env         deployer.Env        `key:"env" jsonschema_description:"Variables to set. null removes one; those not listed are left alone."`
	Record      deployer.RecordMode `key:"record" jsonschema_description:"Whether to keep a record of who deployed what on the function: auto (the default), always or never."`
	Release     release             `key:"release" jsonschema_description:"Versions and aliases."`
	Local       localKeys           `key:"local" jsonschema_description:"How the function runs on this machine. None of it reaches a cloud."`
	awsKeys
	gcpKeys
}

// packaging says what ships, for a function or a layer.
type packaging struct {
	Src        filePath            `key:"src" jsonschema_description:"A folder, or a ready .zip or .jar, relative to this file."`
	Build      recipe              `key:"build" jsonschema_description:"A recipe: its type alone, or a map with type and options."`
	Include    map[filePath]inside `key:"include" jsonschema_description:"More to ship, as source (relative to this file): place in the zip."`
	Inputs     []filePath          `key:"inputs" jsonschema_description:"More to watch and rebuild on, relative to this file. Not shipped."`
	Exclude    []pattern           `key:"exclude" jsonschema_description:"What not to ship, in gitignore syntax."`
	Executable []pattern           `key:"executable" jsonschema_description:"Files that get mode 755, in gitignore syntax."`
}

type awsKeys struct {
	Stack            string            `key:"stack" jsonschema_description:"AWS: the CloudFormation stack that owns the function. Implies code_only."`
	LogicalID        string            `key:"logical_id" jsonschema_description:"AWS: the function's id in that stack."`
	DependencyLayer  bool              `key:"dependency_layer" jsonschema_description:"AWS: ship dependencies as a layer, so that an edit uploads only the code."`
	Architecture     *architecture     `key:"architecture" jsonschema_description:"AWS: the processor."`
	Role             *string           `key:"role" jsonschema_description:"AWS: the execution role's ARN. Needed to create the function."`
	Layers           *[]string         `key:"layers" jsonschema_description:"AWS: layers in order, each a key under the top-level layers or a version's ARN."`
	VPC              *vpc              `key:"vpc" jsonschema_description:"AWS: the network. {} takes the function out of it."`
	DeadLetter       *string           `key:"dead_letter" jsonschema_description:"AWS: the ARN of a queue or topic for failed events."`
	Tracing          *deployer.Tracing `key:"tracing" jsonschema_description:"AWS: the X-Ray mode."`
	EphemeralStorage *memorySize       `key:"ephemeral_storage" jsonschema_description:"AWS: the size of /tmp."`
	FileSystem       *fileSystem       `key:"file_system" jsonschema_description:"AWS: an access point to mount. {} unmounts it."`
}

type gcpKeys struct {
	Generation     generation        `key:"generation" jsonschema_description:"Google: the generation to create. An existing function's is detected."`
	Trigger        *trigger          `key:"trigger" jsonschema_description:"Google: what calls a new function: http, a topic, a bucket, Firestore or another event."`
	Public         bool              `key:"public" jsonschema_description:"Google: let anyone call the function."`
	Object         string            `key:"object" jsonschema_description:"Google: a fixed name for the source archive, for a versioned bucket."`
	ServiceAccount *string           `key:"service_account" jsonschema_description:"Google: the account that the function runs as."`
	MinInstances   *int64            `key:"min_instances" jsonschema_description:"Google: instances kept warm."`
	MaxInstances   *int64            `key:"max_instances" jsonschema_description:"Google: the most instances."`
	Concurrency    *int64            `key:"concurrency" jsonschema_description:"Google: requests that one instance takes at once."`
	CPU            *string           `key:"cpu" jsonschema_description:"Google: processors per instance, such as 1 or 0.5."`
	Ingress        *deployer.Ingress `key:"ingress" jsonschema_description:"Google: which traffic may reach the function."`
	BuildEnv       deployer.Env      `key:"build_env" jsonschema_description:"Google: variables for the cloud's build, owned like env."`
	Secrets        deployer.Env      `key:"secrets" jsonschema_description:"Google: variables from Secret Manager, as NAME: secret:version."`
	Labels         deployer.Env      `key:"labels" jsonschema_description:"Google: labels, owned like env."`
	VPCConnector   *string           `key:"vpc_connector" jsonschema_description:"Google: a Serverless VPC Access connector's name."`
	VPCEgress      *deployer.Egress  `key:"vpc_egress" jsonschema_description:"Google: which outgoing traffic uses the connector."`
}

type recipe struct {
	Type         recipeType               `key:"type" jsonschema_description:"The recipe."`
	Entry        []filePath               `key:"entry" recipe:"node" jsonschema_description:"node: the file to bundle, or a list of them, relative to src. By default, the handler's."`
	Format       format                   `key:"format" recipe:"node" jsonschema_description:"node: the bundle's module format."`
	Target       lowerCase                `key:"target" recipe:"node" jsonschema_description:"node: the language level, such as node22. By default, the runtime's."`
	Minify       bool                     `key:"minify" recipe:"node" jsonschema_description:"node: minify the bundle."`
	Sourcemap    bool                     `key:"sourcemap" recipe:"node" jsonschema_description:"node: ship a source map."`
	External     []string                 `key:"external" recipe:"node" jsonschema_description:"node: packages to keep out of the bundle."`
	Loader       map[extension]fileLoader `key:"loader" recipe:"node" jsonschema_description:"node: how to import files, by extension, such as .sql: text."`
	Define       map[string]string        `key:"define" recipe:"node" jsonschema_description:"node: names to replace in the code, each with a JavaScript value."`
	Conditions   []string                 `key:"conditions" recipe:"node" jsonschema_description:"node: more conditions to match in the exports of a package.json."`
	Alias        map[string]string        `key:"alias" recipe:"node" jsonschema_description:"node: packages to replace, each with another or with a path from src."`
	Banner       script                   `key:"banner" recipe:"node" jsonschema_description:"node: code to put at the top of each bundle."`
	TSConfig     filePath                 `key:"tsconfig" recipe:"node" jsonschema_description:"node: the tsconfig to use, relative to src. By default, the nearest to each file."`
	Requirements filePath                 `key:"requirements" recipe:"python" jsonschema_description:"python: the list of dependencies, relative to src."`
	Main         []filePath               `key:"main" recipe:"go" jsonschema_description:"go: a package or files, relative to src."`
	Binary       inside                   `key:"binary" recipe:"go" jsonschema_description:"go: the binary's name. By default, bootstrap."`
	Tags         []string                 `key:"tags" recipe:"go" jsonschema_description:"go: build tags."`
	LDFlags      string                   `key:"ldflags" recipe:"go" jsonschema_description:"go: flags for the linker."`
	Command      script                   `key:"command" recipe:"command" jsonschema_description:"command: a shell command, run in src. Implies the type."`
	Output       filePath                 `key:"output" recipe:"command" jsonschema_description:"command: the folder, zip or jar that it writes, relative to src."`
	Prefix       inside                   `key:"prefix" recipe:"command" jsonschema_description:"command: the output's place in the zip."`
	Timeout      seconds                  `key:"timeout" recipe:"command" jsonschema_description:"command: how long it may run."`
}

type vpc struct {
	Subnets        []string `key:"subnets" jsonschema_description:"Subnet ids, in any order."`
	SecurityGroups []string `key:"security_groups" jsonschema_description:"Security group ids, in any order."`
}

type fileSystem struct {
	ARN   string `key:"arn" jsonschema_description:"The access point's ARN."`
	Mount string `key:"mount" jsonschema_description:"Where to mount it, under /mnt/."`
}

type trigger struct {
	Topic     string       `key:"topic" jsonschema_description:"A Pub/Sub topic."`
	Bucket    string       `key:"bucket" jsonschema_description:"A bucket whose new objects call the function."`
	Firestore string       `key:"firestore" jsonschema_description:"Firestore documents whose changes call the function, such as users/{id}."`
	Event     string       `key:"event" jsonschema_description:"An Eventarc event type. Beside firestore: written, created, updated or deleted."`
	Filters   deployer.Env `key:"filters" jsonschema_description:"The event's attributes to match. A value with * or {name} is a path pattern."`
	Region    string       `key:"region" jsonschema_description:"Where the events arise, such as nam5. By default, the function's region."`
	Retry     bool         `key:"retry" jsonschema_description:"Retry an event that fails."`
}
