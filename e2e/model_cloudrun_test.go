package e2e_test

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
)

// Cloud Run has one call for a deploy and for a move of traffic, which the model tells apart.
const (
	deployService = "run.services.update (template)"
	submitBuild   = "cloudbuild.builds.create"
)

func nameRunCall(made *call, r *http.Request) {
	if made.name == "run.services.create" || strings.Contains(r.URL.Query().Get("updateMask"), "template") {
		made.name = deployService
	}
}

// doomOnRun says whether a deploy fails by whether it adds a working revision, since
// its fate may have been sealed when its image was built. A dead revision always shows.
func doomOnRun(before, after sighting) string {
	if after.current == before.current {
		return healthCheck + doomed + storedMark
	}
	return ""
}

// runWorkload is the part of a revision, or of a template, that the tests vary.
type runWorkload struct {
	Name, Timeout string
	Conditions    []struct{ State string }
	Containers    []struct {
		Image string
		Env   []struct{ Name, Value string }
	}
}

// lookAtRun finds the code by way of the build that made the newest working revision's image.
func (w *witness) lookAtRun() (s sighting) {
	var service struct {
		TrafficStatuses []struct{ Tag, Revision string }
		Revisions       []runWorkload
	}
	if s.exists = w.ask(http.MethodGet, w.servicePath(), nil, &service); !s.exists {
		return s
	}
	w.ask(http.MethodGet, w.servicePath()+"/revisions?pageSize=1000", nil, &service)
	var working runWorkload
	for _, revision := range slices.Backward(service.Revisions) {
		if revision.Conditions[0].State == "CONDITION_SUCCEEDED" {
			working, s.current = revision, path.Base(revision.Name)
			s.versions = append(s.versions, s.current)
		}
	}
	s.aliases, s.env = map[string]string{}, map[string]string{}
	for _, target := range service.TrafficStatuses {
		if target.Tag != "" {
			s.aliases[target.Tag] = target.Revision
		} else {
			s.pin += target.Revision
		}
	}
	if s.current == "" {
		return s
	}
	for _, variable := range working.Containers[0].Env {
		s.env[variable.Name] = variable.Value
	}
	s.serving.mode, s.serving.owner = s.env["MODE"], s.env["OWNER"]
	_, err := fmt.Sscanf(working.Timeout, "%ds", &s.serving.timeout)
	check(w.t, err)
	s.serving.shipment.code = w.codeOfImage(working.Containers[0].Image)
	return s
}

type cloudBuild struct {
	Source struct {
		StorageSource struct{ Bucket, Object, Generation string }
	}
	Results struct{ Images []struct{ Digest string } }
}

func (w *witness) codeOfImage(image string) string {
	if w.digests[image] != "" {
		return w.digests[image]
	}
	var listed struct{ Builds []cloudBuild }
	w.ask(http.MethodGet, "/v1"+googlePath+"/builds", nil, &listed)
	for _, build := range listed.Builds {
		if images := build.Results.Images; len(images) > 0 && strings.HasSuffix(image, images[0].Digest) {
			from := build.Source.StorageSource
			address := fmt.Sprintf("%s/storage/v1/b/%s/o/%s?alt=media&generation=%s", w.url, from.Bucket, url.PathEscape(from.Object), from.Generation)
			w.digests[image] = treeDigest(unzip(w.t, w.send(http.MethodGet, address, w.bearer(), nil)))
			return w.digests[image]
		}
	}
	w.t.Fatalf("no build made the image %s", image)
	return ""
}

func (w *witness) bearer() http.Header { return http.Header{"Authorization": {"Bearer " + w.secret}} }

// deployToRun does what `gcloud run deploy` does: it builds, and sends back the service that it read.
func (w *witness) deployToRun(zip []byte, env map[string]string) {
	const image = "us-central1-docker.pkg.dev/local/theirs/api"
	name := fmt.Sprintf("%x.zip", sha256.Sum256(zip))
	w.send(http.MethodPost, w.url+"/upload/storage/v1/b/theirs/o?uploadType=media&name="+name, w.bearer(), zip)
	var submitted struct {
		BuildOperation struct {
			Metadata struct{ Build struct{ Name string } }
		}
	}
	w.ask(http.MethodPost, "/v2"+googlePath+"/builds:submit", object{
		"storageSource": object{"bucket": "theirs", "object": name}, "imageUri": image,
		"buildpackBuild": object{"functionTarget": "handler", "baseImage": "nodejs22"},
	}, &submitted)
	var build cloudBuild
	w.ask(http.MethodGet, "/v1/"+submitted.BuildOperation.Metadata.Build.Name, nil, &build)

	var service struct{ Template, BuildConfig object }
	w.ask(http.MethodGet, w.servicePath(), nil, &service)
	var variables []object
	for _, name := range slices.Sorted(maps.Keys(env)) {
		variables = append(variables, object{"name": name, "value": env[name]})
	}
	delete(service.Template, "revision")
	service.Template["containers"] = []object{{"image": image + "@" + build.Results.Images[0].Digest, "env": variables}}
	service.BuildConfig["imageUri"], service.BuildConfig["sourceLocation"] = image, "gs://theirs/"+name
	w.ask(http.MethodPatch, w.servicePath()+"?updateMask=template,buildConfig", object{"template": service.Template, "buildConfig": service.BuildConfig}, nil)
}
