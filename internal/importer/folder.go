package importer

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/internal/lazy"
)

var (
	startsWithLetter = lazy.Regexp(`^[A-Za-z]`)

	// importable are the files of tools that deploy functions, and that [FromFile] reads.
	importable = []string{"serverless.yml", "serverless.yaml", "template.yaml", "template.yml", "template.json", "cdk.out", "firebase.json", "terraform.tfstate"}
	// ownerFile matches the other signs of such a tool, in any folder.
	ownerFile = lazy.Regexp(`\.tf$|^(serverless\.(ya?ml|[jt]s)|samconfig\.(toml|ya?ml)|cdk\.json|Pulumi\.yaml)$`)
)

// Place is where the user says that a folder's functions are. Any of it may be empty.
type Place struct{ Region, Profile, Project string }

// FromFolder reads the file of the tool that deploys the functions in dir. If there
// is none, it looks for handlers in the source files. If it finds none of those,
// the draft has one function to fill in.
func FromFolder(dir string, at Place) (Draft, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return Draft{}, err
	}
	d, ok := fromOwner(dir)
	if !ok {
		if d, err = fromSource(dir); err != nil {
			return Draft{}, err
		}
	}
	err = d.place(at)
	return d, err
}

// fromOwner reads the first tool's file in dir that leads to any source.
func fromOwner(dir string) (Draft, bool) {
	for _, name := range importable {
		d, err := FromFile(filepath.Join(dir, name), dir)
		if err == nil && slices.ContainsFunc(d.Functions, func(f Function) bool { return f.Src != "" }) {
			d.Notes = slices.Insert(d.Notes, 0, fmt.Sprintf("%s is here, so it was read as by `fnwatch init --from %[1]s`", name))
			return d, true
		}
	}
	return Draft{}, false
}

func fromSource(dir string) (Draft, error) {
	s := search{dir: dir, passedOver: map[string][]string{}}
	if err := fs.WalkDir(os.DirFS(dir), ".", s.visit); err != nil {
		return Draft{}, err
	}
	d, owner := s.Draft, s.owner
	for _, doubt := range slices.Sorted(maps.Keys(s.passedOver)) {
		d.notef("passed over, since %s: %s", doubt, few(s.passedOver[doubt]))
	}
	if i := slices.IndexFunc(importable, func(name string) bool { return exists(dir, name) && !isOtherJSON(dir, name) }); i >= 0 {
		owner = importable[i]
	}
	d.noteOwner(owner)
	if len(d.Functions) == 0 {
		d.notef("no handler was found; fill in \"src\", or try `fnwatch init --example` in an empty folder")
		d.Functions = []Function{{Key: filepath.Base(dir), Cloud: builder.AWS}}
	}
	nameAfterFolders(d.Functions)
	for i := range d.Functions {
		f := &d.Functions[i]
		if owner != "" {
			f.CodeOnly, f.NeedsTrigger = true, false
		}
		if recipe, ok := f.Recipe.(builder.Python); ok && recipe.Requirements != "" {
			d.notef(`%s: it installs all of %s; name another list under "requirements" if that is not its own`, f.Key, recipe.Requirements)
		}
		if script := readManifest(f.Src).Scripts["gcp-build"]; script != "" && f.Cloud == builder.GCP && f.Recipe != nil {
			d.notef(`%s: "build: node" compiles it in place of its gcp-build script; if that does more than compile, use "build: {command: npm run gcp-build}"`, f.Key)
		}
		if f.NeedsTrigger {
			d.notef(`%s: it handles events; fill in "trigger", or replace that with "code_only: true" if the function exists`, f.Key)
		}
	}
	return d, nil
}

// isOtherJSON reports whether a JSON file with an importable name has no word of functions.
func isOtherJSON(dir, name string) bool {
	return path.Ext(name) == ".json" && !strings.Contains(strings.ToLower(readSource(dir, name)), "function")
}

// noteOwner says what to do about the tool whose file is at owner, and warns of
// guesses if there is none.
func (d *Draft) noteOwner(owner string) {
	switch {
	case slices.Contains(importable, owner):
		d.notef("%s is here, but led to no source, so only code is pushed and names come from folders; to see why, delete this config and run `fnwatch init --from %[1]s`", owner)
	case owner == "cdk.json":
		d.notef("cdk.json is here, so only code is pushed; for the functions' real names, delete this config, run `cdk synth`, and run init again")
	case path.Ext(owner) == ".tf":
		d.notef("%s is here, so only code is pushed; for the functions' real names, delete this config and give `fnwatch init --from` what `terraform show -json` prints", owner)
	case owner != "":
		d.notef(`%s is here, so only code is pushed; names come from folders, so set each "name" to the deployed one`, owner)
	case len(d.Functions) > 0:
		d.notef(`names come from folders and runtimes are recent ones; check both, since a push applies them to a function of that name`)
		if d.has(builder.AWS) {
			d.notef(`to create a Lambda function, add its "role"; to change only the code of one that exists, add "code_only: true"`)
		}
	}
}

// place records where the functions are, and refuses what applies to none of them.
func (d *Draft) place(at Place) error {
	aws, google := d.has(builder.AWS), d.has(builder.GCP)
	switch {
	case at.Project != "" && !google:
		return errors.New("--project is for Google, and no Google handler was found; leave it out")
	case at.Profile != "" && !aws:
		return errors.New("--profile is for AWS, and no Lambda handler was found; leave it out")
	case at.Region != "" && aws && google:
		return errors.New("there are handlers for both clouds, and --region fits only one; leave it out, and set each region in the config")
	case aws:
		d.AWSRegion = cmp.Or(at.Region, d.AWSRegion)
	default:
		d.GCPRegion = cmp.Or(at.Region, d.GCPRegion)
	}
	d.AWSProfile, d.GCPProject = cmp.Or(at.Profile, d.AWSProfile), cmp.Or(at.Project, d.GCPProject)
	placeless := false
	for i := range d.Functions {
		f := &d.Functions[i]
		if at.Region != "" {
			f.Region = literal(at.Region)
		}
		placeless = placeless || (f.Cloud == builder.GCP && f.Region == "" && d.GCPRegion == "")
	}
	if placeless {
		d.notef(`to deploy to Google, set "region" and "project" under "gcp"; --local needs neither`)
	}
	return nil
}

// nameAfterFolders gives each function a valid name of its own. Where folders do
// not tell functions apart, their handlers do, and failing that a number.
func nameAfterFolders(functions []Function) {
	type module struct{ src, name string }
	inFolder, inModule := map[string]int{}, map[module]int{}
	for _, f := range functions {
		inFolder[f.Src]++
		inModule[module{f.Src, trimExtension(f.Handler)}]++
	}
	names := keySet{}
	for i := range functions {
		f := &functions[i]
		switch name := trimExtension(f.Handler); {
		case inFolder[f.Src] == 1:
		case inModule[module{f.Src, name}] > 1:
			f.Key = path.Base(strings.ReplaceAll(f.Handler, ".", "-"))
		case strings.Contains(name, "/") && slices.Contains([]string{"index", "handler", "app", "main"}, path.Base(name)):
			f.Key = path.Base(path.Dir(name))
		default:
			f.Key = path.Base(name)
		}
		if f.Cloud == builder.GCP && !startsWithLetter().MatchString(f.Key) {
			f.Key = "fn-" + f.Key // as Google demands
		}
		f.Key = names.claim(f.Key)
		f.Name = literal(f.Key)
	}
}
