package lambda

import (
	"cmp"
	"encoding/json"
	"slices"
)

// settings is a version's configuration, as replies give it.
type settings struct {
	Runtime                string `json:",omitempty"`
	Handler                string `json:",omitempty"`
	Role                   string
	Description            string
	Timeout                int
	MemorySize             int
	Architectures          []string
	Environment            *environment `json:",omitempty"`
	VpcConfig              *vpc         `json:",omitempty"`
	DeadLetterConfig       deadLetter   `json:",omitzero"`
	KMSKeyArn              string       `json:",omitempty"`
	FileSystemConfigs      []fileSystem `json:",omitempty"`
	TracingConfig          tracing
	EphemeralStorage       storage
	SnapStart              snapStart
	LoggingConfig          logging
	CapacityProviderConfig json.RawMessage `json:",omitempty"`
	DurableConfig          json.RawMessage `json:",omitempty"`
	TenancyConfig          json.RawMessage `json:",omitempty"`
	ImageConfigResponse    imageSettings   `json:",omitzero"`
}

type (
	environment   struct{ Variables map[string]string }
	deadLetter    struct{ TargetArn string }
	fileSystem    struct{ Arn, LocalMountPath string }
	tracing       struct{ Mode string }
	storage       struct{ Size int }
	imageSettings struct{ ImageConfig json.RawMessage }
	snapStart     struct{ ApplyOn, OptimizationStatus string }

	vpc struct {
		SubnetIDs               []string `json:"SubnetIds"`
		SecurityGroupIDs        []string `json:"SecurityGroupIds"`
		VpcID                   string   `json:"VpcId"`
		Ipv6AllowedForDualStack *bool
	}

	logging struct {
		LogFormat           string
		LogGroup            string
		ApplicationLogLevel string `json:",omitempty"`
		SystemLogLevel      string `json:",omitempty"`
	}
)

// settingsChange is the settings in a request. What is nil is left alone.
type settingsChange struct {
	Runtime, Handler, Role, Description, KMSKeyArn     *string
	Timeout, MemorySize                                *int
	Environment                                        *environment
	VpcConfig                                          *vpc
	DeadLetterConfig                                   *deadLetter
	FileSystemConfigs                                  *[]fileSystem
	TracingConfig                                      *tracing
	EphemeralStorage                                   *storage
	SnapStart                                          *snapStart
	LoggingConfig                                      *logging
	CapacityProviderConfig, DurableConfig, ImageConfig *json.RawMessage
	Layers                                             []string
}

func defaultSettings() settings {
	return settings{
		Timeout: 3, MemorySize: 128, Architectures: []string{"x86_64"},
		TracingConfig: tracing{"PassThrough"}, EphemeralStorage: storage{512}, SnapStart: snapStart{ApplyOn: "None"},
	}
}

// configure applies a change to v, a version of the named function, and checks the result.
func (c *call) configure(name string, v *version, change settingsChange) (err error) {
	v.Settings.apply(change)
	v.Settings.LoggingConfig.fillDefaults(name)
	if change.Layers != nil {
		if v.Layers, err = c.attach(change.Layers); err != nil {
			return err
		}
	}
	return v.check()
}

func (s *settings) apply(change settingsChange) {
	set(&s.Runtime, change.Runtime)
	set(&s.Handler, change.Handler)
	set(&s.Role, change.Role)
	set(&s.Description, change.Description)
	set(&s.KMSKeyArn, change.KMSKeyArn)
	set(&s.Timeout, change.Timeout)
	set(&s.MemorySize, change.MemorySize)
	set(&s.DeadLetterConfig, change.DeadLetterConfig)
	set(&s.FileSystemConfigs, change.FileSystemConfigs)
	set(&s.TracingConfig, change.TracingConfig)
	set(&s.EphemeralStorage, change.EphemeralStorage)
	set(&s.SnapStart, change.SnapStart)
	set(&s.LoggingConfig, change.LoggingConfig)
	set(&s.CapacityProviderConfig, change.CapacityProviderConfig)
	set(&s.DurableConfig, change.DurableConfig)
	if set(&s.ImageConfigResponse.ImageConfig, change.ImageConfig); string(s.ImageConfigResponse.ImageConfig) == "{}" {
		s.ImageConfigResponse = imageSettings{}
	}
	s.SnapStart.OptimizationStatus = "Off"

	// These two are cleared by empty contents, and kept when the contents are missing.
	if env := change.Environment; env != nil && env.Variables != nil {
		s.Environment = env
	}
	if network := change.VpcConfig; network != nil && (network.SubnetIDs != nil || network.SecurityGroupIDs != nil) {
		s.VpcConfig = network.asStored(s.VpcConfig)
	}
}

func set[T any](field, value *T) {
	if value != nil {
		*field = *value
	}
}

// asStored forgets the order that the ids were sent in, which Lambda does not promise to keep.
// The IPv6 setting stays as it was unless it is sent.
func (v vpc) asStored(before *vpc) *vpc {
	v.Ipv6AllowedForDualStack = cmp.Or(v.Ipv6AllowedForDualStack, cmp.Or(before, &v).Ipv6AllowedForDualStack, new(false))
	v.SubnetIDs = append([]string{}, v.SubnetIDs...)
	v.SecurityGroupIDs = append([]string{}, v.SecurityGroupIDs...)
	slices.Sort(v.SubnetIDs)
	slices.Sort(v.SecurityGroupIDs)
	if len(v.SubnetIDs) > 0 {
		v.VpcID = "vpc-00000000"
	}
	return &v
}

func (l *logging) fillDefaults(function string) {
	l.LogFormat, l.LogGroup = cmp.Or(l.LogFormat, "Text"), cmp.Or(l.LogGroup, defaultLogGroup(function))
	if l.LogFormat == "JSON" {
		l.ApplicationLogLevel, l.SystemLogLevel = cmp.Or(l.ApplicationLogLevel, "INFO"), cmp.Or(l.SystemLogLevel, "INFO")
	} else {
		l.ApplicationLogLevel, l.SystemLogLevel = "", ""
	}
}

func defaultLogGroup(function string) string { return "/aws/lambda/" + function }
