package importer

import (
	"encoding/json"
	"fmt"
	"slices"
)

// terraformFile is what matters of state, or of `terraform show -json`. No field
// here or in [attributes] can hold an environment value.
type terraformFile struct {
	TerraformVersion string `json:"terraform_version"`

	// In terraform.tfstate.
	Version   int            `json:"version"`
	Resources stateResources `json:"resources"`

	// In the output of show.
	FormatVersion string      `json:"format_version"`
	Values        shownValues `json:"values"`
	PlannedValues shownValues `json:"planned_values"`
	PriorState    struct {
		Values shownValues `json:"values"`
	} `json:"prior_state"`
	Configuration struct {
		Providers map[string]providerConfig `json:"provider_config"`
	} `json:"configuration"`
}

type stateResources []struct {
	Module, Mode, Type, Name string
	Instances                []struct {
		IndexKey   json.RawMessage `json:"index_key"`
		Deposed    string
		Attributes json.RawMessage
	}
}

// UnmarshalJSON passes over a template's "Resources", which is a map.
func (r *stateResources) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		return nil
	}
	type list stateResources
	return json.Unmarshal(data, (*list)(r))
}

type shownValues struct {
	Root shownModule `json:"root_module"`
}

type shownModule struct {
	Address   string
	Resources []struct {
		Address, Mode, Type string
		DeposedKey          string `json:"deposed_key"`
		Values              json.RawMessage
	}
	Children []shownModule `json:"child_modules"`
}

type providerConfig struct {
	Name        string
	Expressions struct{ Region, Project, Profile constant }
}

type constant struct {
	Value string `json:"constant_value"`
}

// resource is one instance of a resource or data source, whichever file it is from.
type resource struct {
	address, module, kind string
	managed               bool
	values                json.RawMessage
}

// attributes are those of every kind of resource that is read.
type attributes struct {
	// Lambda.
	FunctionName          string `json:"function_name"`
	LayerName             string `json:"layer_name"`
	ARN, Handler, Runtime string
	Filename              string
	Architectures, Layers []string
	PackageType           string `json:"package_type"`
	S3Bucket              string `json:"s3_bucket"`
	S3Key                 string `json:"s3_key"`
	Publish               bool
	Timeout               int
	MemorySize            int `json:"memory_size"`
	Environment           []struct{ Variables map[string]unread }

	// Cloud Functions.
	Name, Project, Region, Location string
	EntryPoint                      string `json:"entry_point"`
	SourceBucket                    string `json:"source_archive_bucket"`
	SourceObject                    string `json:"source_archive_object"`
	BuildConfig                     []struct {
		Runtime    string
		EntryPoint string `json:"entry_point"`
		Source     []struct {
			Storage []struct{ Bucket, Object string } `json:"storage_source"`
		}

		// A Cloud Run service.
		FunctionTarget string `json:"function_target"`
		BaseImage      string `json:"base_image"`
		SourceLocation string `json:"source_location"`
	} `json:"build_config"`

	// Objects in buckets.
	Bucket, Key, Source string

	// archive_file.
	OutputPath string `json:"output_path"`
	SourceDir  string `json:"source_dir"`
	SourceFile string `json:"source_file"`
	Excludes   []string

	// The external data source of the terraform-aws-modules/lambda module.
	Query struct {
		SourcePath string `json:"source_path"`
	}
}

// unread stands for a value that is not kept.
type unread struct{}

func (*unread) UnmarshalJSON([]byte) error { return nil }

func (r resource) attributes() attributes {
	var a attributes
	// A name may have another type in another kind of resource. The decoder
	// skips such a field and fills in the rest.
	_ = json.Unmarshal(r.values, &a)
	return a
}

// resources lists the instances that exist or, in a plan, will.
func (f *terraformFile) resources() []resource {
	var all []resource
	for _, r := range f.Resources {
		for _, instance := range r.Instances {
			address := r.Type + "." + r.Name
			if r.Module != "" {
				address = r.Module + "." + address
			}
			if instance.IndexKey != nil {
				address += fmt.Sprintf("[%s]", instance.IndexKey)
			}
			if instance.Deposed == "" {
				all = append(all, resource{address, r.Module, r.Type, r.Mode == "managed", instance.Attributes})
			}
		}
	}
	// A plan has read most data sources already, and lists them as prior state.
	read := slices.DeleteFunc(f.PriorState.Values.Root.appendTo(nil), func(r resource) bool { return r.managed })
	return append(f.PlannedValues.Root.appendTo(f.Values.Root.appendTo(all)), read...)
}

func (m shownModule) appendTo(all []resource) []resource {
	for _, r := range m.Resources {
		if r.DeposedKey == "" {
			all = append(all, resource{r.Address, m.Address, r.Type, r.Mode == "managed", r.Values})
		}
	}
	for _, child := range m.Children {
		all = child.appendTo(all)
	}
	return all
}

// provider returns a plan's settings for the named provider, if it has only one set.
func (f *terraformFile) provider(name string) (region, project, profile string) {
	var found []providerConfig
	for _, p := range f.Configuration.Providers {
		if p.Name == name {
			found = append(found, p)
		}
	}
	if len(found) != 1 {
		return "", "", ""
	}
	e := found[0].Expressions
	return e.Region.Value, e.Project.Value, e.Profile.Value
}
