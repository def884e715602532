package importer

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/fnwatch/fnwatch/builder"
)

// These keep the search quick when init is run in the wrong place, such as a home folder.
const (
	maxDepth      = 3
	maxVisited    = 20_000
	maxSourceSize = 1 << 20
)

var (
	notSource = regexp.MustCompile(`^(\..*|node_modules|vendor|venv|site-packages|__\w+__|dist|build|target|cdk\.out|tests?|testdata)$|^test_|[._](test|spec|d)\.\w+$`)

	startsWithLetter = regexp.MustCompile(`^[A-Za-z]`)

	// importable are the files of tools that deploy functions, and that [FromFile] reads.
	importable = []string{"serverless.yml", "serverless.yaml", "template.yaml", "template.yml", "terraform.tfstate"}
	// ownerFile matches the other signs of such a tool, in any folder.
	ownerFile = regexp.MustCompile(`\.tf$|^(serverless\.(ya?ml|[jt]s)|samconfig\.toml|cdk\.json|Pulumi\.yaml)$`)
)

// Place is where the user says that a folder's functions are. Any of it may be empty.
type Place struct{ Region, Profile, Project string }

// FromFolder looks for handlers in the source files of dir and a few levels below.
// If it finds none, the draft has one function to fill in.
func FromFolder(dir string, at Place) (Draft, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return Draft{}, err
	}
	var d Draft
	visited, owner := 0, ""
	err = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch visited++; {
		case name == ".":
			return err
		case visited > maxVisited:
			d.notef("the search stopped after %d files; run init nearer to the code if a function is missing", maxVisited)
			return fs.SkipAll
		case entry.IsDir() && (err != nil || notSource.MatchString(entry.Name()) || strings.Count(name, "/") >= maxDepth):
			return fs.SkipDir
		case entry.Type().IsRegular() && !notSource.MatchString(entry.Name()):
			found := handlersIn(filepath.Join(dir, name), dir)
			if d.Functions = append(d.Functions, found...); len(found) == 0 && ownerFile.MatchString(entry.Name()) {
				owner = cmp.Or(owner, name)
			}
		}
		return nil
	})
	if err != nil {
		return Draft{}, err
	}

	if i := slices.IndexFunc(importable, func(name string) bool { return exists(dir, name) }); i >= 0 {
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
		if f.NeedsTrigger {
			d.notef(`%s: it handles events; fill in "trigger", or replace that with "code_only: true" if the function exists`, f.Key)
		}
	}
	err = d.place(at)
	return d, err
}

// noteOwner says what to do about the tool whose file is at owner, and warns of
// guesses if there is none.
func (d *Draft) noteOwner(owner string) {
	switch {
	case slices.Contains(importable, owner):
		d.notef("%s is here, and knows the functions' real names; for those, delete this config and run `fnwatch init --from %[1]s`", owner)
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
		d.AWSRegion = at.Region
	default:
		d.GCPRegion = at.Region
	}
	d.AWSProfile, d.GCPProject = at.Profile, at.Project
	if google && d.GCPRegion == "" {
		d.notef(`to deploy to Google, set "region" and "project" under "gcp"; --local needs neither`)
	}
	return nil
}

// nameAfterFolders gives each function a valid name of its own. Where folders do
// not tell functions apart, their handlers do, and failing that a number.
func nameAfterFolders(functions []Function) {
	sharing := map[string]int{}
	for _, f := range functions {
		sharing[f.Src]++
	}
	names := keySet{}
	for i := range functions {
		f := &functions[i]
		if sharing[f.Src] > 1 {
			f.Key = path.Base(stem(f.Handler))
		}
		if f.Cloud == builder.GCP && !startsWithLetter.MatchString(f.Key) {
			f.Key = "fn-" + f.Key // as Google demands
		}
		f.Key = names.claim(f.Key)
		f.Name = literal(f.Key)
	}
}
