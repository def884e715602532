package importer

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/internal/lazy"
)

// stateVersion has been the format of terraform.tfstate since Terraform 0.12.
const stateVersion = 4

// terraform follows each function back to its source: from the function to its
// object in a bucket, to the zip on disk, to the archive_file that makes the zip.
type terraform struct {
	Draft
	bases         []string
	objects       map[object]string       // to the zip that is uploaded there
	archives      map[string][]attributes // by the zip that they write
	modules       map[string]string       // a lambda module's source_path, as JSON
	layerVersions map[string]resource     // by their ARN
}

type object struct{ bucket, name string }

func fromTerraform(name string, file *terraformFile, bases []string) (Draft, error) {
	if file.Version != 0 && file.Version != stateVersion {
		return Draft{}, fmt.Errorf("%s has state format %d, and only %d can be read; pass what `terraform show -json` prints", name, file.Version, stateVersion)
	}
	t := terraform{bases: bases, objects: map[object]string{}, archives: map[string][]attributes{}, modules: map[string]string{}, layerVersions: map[string]resource{}}
	t.AWSRegion, _, t.AWSProfile = file.provider("aws")
	t.GCPRegion, t.GCPProject, _ = file.provider("google")

	resources := file.resources()
	for _, r := range resources {
		t.index(r)
	}
	for _, r := range resources {
		if !r.managed {
			continue
		}
		switch r.kind {
		case "aws_lambda_function":
			t.lambda(r)
		case "google_cloudfunctions_function", "google_cloudfunctions2_function":
			t.google(r)
		case "google_cloud_run_v2_service":
			t.cloudRun(r)
		}
	}
	return t.Draft, nil
}

func (t *terraform) index(r resource) {
	switch r.kind {
	case "aws_s3_object", "aws_s3_bucket_object", "google_storage_bucket_object":
		a := r.attributes()
		if name := cmp.Or(a.Key, a.Name); name != "" {
			t.objects[object{a.Bucket, name}] = a.Source
		}
	case "archive_file":
		a := r.attributes()
		t.archives[path.Clean(a.OutputPath)] = append(t.archives[path.Clean(a.OutputPath)], a)
	case "aws_lambda_layer_version":
		t.layerVersions[r.attributes().ARN] = r
	case "external":
		if source := r.attributes().Query.SourcePath; source != "" && source != "null" {
			t.modules[r.module] = source
		}
	}
}

var lambdaARN = lazy.Regexp(`^arn:[\w-]+:lambda:([\w-]+):(\d{12}):`)

func (t *terraform) lambda(r resource) {
	a := r.attributes()
	f := Function{Key: cmp.Or(a.FunctionName, r.address), Cloud: builder.AWS, Name: literal(a.FunctionName), Runtime: a.Runtime, Handler: a.Handler}
	if a.PackageType == "Image" {
		t.noteImage(f.Key)
		return
	}
	if arn := lambdaARN().FindStringSubmatch(a.ARN); arn != nil {
		a.Region = arn[1]
		if t.AWSAccount = cmp.Or(t.AWSAccount, arn[2]); t.AWSAccount != arn[2] {
			t.notef("%s: left out, since it is in account %s and a config has one account", f.Key, arn[2])
			return
		}
	}
	if len(a.Architectures) == 1 {
		f.Architecture = a.Architectures[0]
	}
	f.Region = literal(a.Region)
	f.Timeout, f.Memory = unless(lambdaTimeout, a.Timeout), unless(lambdaMemory, a.MemorySize)
	for _, block := range a.Environment {
		// State holds secrets as plain values, so only the names are read.
		t.askForEnv(&f, slices.Sorted(maps.Keys(block.Variables)))
	}
	t.setLayers(&f, t.layers(&f, a.Layers))
	t.add(r, f, cmp.Or(a.Filename, t.objects[object{a.S3Bucket, a.S3Key}]))
	if a.Publish {
		t.notef("%s: Terraform publishes its versions; a push changes only $LATEST, which aliases do not serve", f.Key)
	}
}

func (t *terraform) google(r resource) {
	a := r.attributes()
	source := object{a.SourceBucket, a.SourceObject}
	// Generation 2 has the same facts in nested blocks, which are lists of one.
	for _, build := range a.BuildConfig {
		a.Runtime, a.EntryPoint = build.Runtime, build.EntryPoint
		for _, s := range build.Source {
			for _, stored := range s.Storage {
				source = object{stored.Bucket, stored.Object}
			}
		}
	}
	t.addGoogle(r, a, source)
}

// cloudRun adds a service that is a function. Terraform builds nothing for one.
func (t *terraform) cloudRun(r resource) {
	a := r.attributes()
	for _, build := range a.BuildConfig {
		if build.FunctionTarget == "" {
			continue
		}
		a.EntryPoint = build.FunctionTarget
		if build.BaseImage != "" {
			a.Runtime, _, _ = strings.Cut(path.Base(build.BaseImage), ":")
		}
		location, _, _ := strings.Cut(strings.TrimPrefix(build.SourceLocation, "gs://"), "#")
		bucket, name, _ := strings.Cut(location, "/")
		t.addGoogle(r, a, object{bucket, name})
		t.notef("%s: so that Terraform does not undo a push, add build_config, client, client_version, and the template's image, revision, labels and annotations to its ignore_changes", cmp.Or(a.Name, r.address))
	}
}

func (t *terraform) addGoogle(r resource, a attributes, source object) {
	f := Function{
		Key: cmp.Or(a.Name, r.address), Cloud: builder.GCP, Name: literal(a.Name),
		Region: literal(cmp.Or(a.Location, a.Region)), Runtime: a.Runtime, Handler: a.EntryPoint,
	}
	if t.GCPProject = cmp.Or(t.GCPProject, a.Project); a.Project != "" && a.Project != t.GCPProject {
		t.notef("%s: left out, since it is in project %s and a config has one project", f.Key, a.Project)
		return
	}
	t.add(r, f, t.objects[source])
}

// add completes f, which r deploys from the zip at the given path.
func (t *terraform) add(r resource, f Function, zip string) {
	f.CodeOnly = true
	if f.Name == "" {
		t.notef(`%s: its name is not known until Terraform applies; fill in "name"`, f.Key)
	}
	t.findSource(r, &f, zip)
	t.Functions = append(t.Functions, f)
}

func (t *terraform) findSource(r resource, f *Function, zip string) {
	if sourcePath, ok := t.modules[r.module]; ok && f.Cloud == builder.AWS {
		t.moduleSource(f, sourcePath)
		return
	}
	stated, excludes := t.source(zip)
	f.Src = locate(stated, t.bases...)
	for _, exclude := range excludes {
		f.Exclude = append(f.Exclude, anchor(exclude))
	}
	switch {
	case stated == "":
		t.notef(`%s: Terraform does not say where its source is; fill in "src"`, f.Key)
	case f.Src == "":
		t.notef(`%s: Terraform takes it from %s, which is not source on this machine; fill in "src"`, f.Key, stated)
	case isArchive(f.Src):
		t.notef(`%s: "src" is the zip that Terraform deploys; to push on every save, point it at the folder behind it`, f.Key)
	case isFile(f.Src):
		f.Src, f.Exclude = filepath.Dir(f.Src), []string{"/*", "!/" + escapeGlob.Replace(filepath.Base(f.Src))}
	}
}

// source returns the file or folder that a zip is made of, as Terraform states it.
func (t *terraform) source(zip string) (stated string, excludes []string) {
	if zip == "" {
		return "", nil
	}
	makers := t.archives[path.Clean(zip)]
	if len(makers) == 0 {
		return zip, nil
	}
	from := func(a attributes) string { return cmp.Or(a.SourceDir, a.SourceFile) }
	if slices.ContainsFunc(makers, func(a attributes) bool { return from(a) != from(makers[0]) }) {
		return "", nil
	}
	return from(makers[0]), makers[0].Excludes
}
