package e2e_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
	"testing"
)

// platform is a kind of function. Google's are numbered as their generations are.
type platform int

const (
	onLambda platform = iota
	onGen1
	onGen2
	onRun
)

var platforms = []platform{onLambda, onGen1, onGen2, onRun}

func (p platform) String() string { return [...]string{"lambda", "gen1", "gen2", "run"}[p] }

func (p platform) config() string {
	if p == onLambda {
		return lambdaConfig
	}
	return googleConfig(int(p))
}

// treeDigest follows the documented definition, for files that are not executable.
func treeDigest(tree files) string {
	sum := sha256.New()
	fmt.Fprint(sum, "fnwatch-tree-v1\n")
	for _, name := range slices.Sorted(maps.Keys(tree)) {
		fmt.Fprintf(sum, "644 %x %s\x00", sha256.Sum256([]byte(tree[name])), name)
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}

// shipment is the digests of a function's code and of its dependency layer, if any.
type shipment struct{ code, layer string }

func (s shipment) digest() string {
	if s.layer == "" {
		return s.code
	}
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "fnwatch-layered-v1\n%s\n%s\n", s.code, s.layer)))
}

func (s shipment) String() string { return fmt.Sprintf("%.7s", s.digest()) }

// serving is what a function, or a version of it, runs with.
type serving struct {
	shipment shipment
	timeout  int
	// mode and owner are environment variables. No config declares OWNER.
	mode, owner string
}

func (s serving) String() string {
	return fmt.Sprintf("%v timeout=%d MODE=%s OWNER=%s", s.shipment, s.timeout, s.mode, s.owner)
}

// sighting is a function at one moment.
type sighting struct {
	exists  bool
	serving serving
	env     map[string]string
	// versions are those that work, oldest first; current is the one that holds the function.
	versions []string
	current  string
	aliases  map[string]string
	// pin is the revision that Google's main URL is held on, if any.
	pin string
}

// witness reads a function, and deploys to it as another tool would. It
// speaks the clouds' wire formats itself, and shares no code with fnwatch.
type witness struct {
	t           testing.TB
	platform    platform
	name        string
	url, secret string
	do          func(*http.Request) (*http.Response, error)
	// digests spares downloading a package twice. Its keys name immutable bytes.
	digests map[string]string
}

func newWitness(t testing.TB, on platform, url, secret string, do func(*http.Request) (*http.Response, error)) *witness {
	return &witness{t: t, platform: on, name: "api", url: url, secret: secret, do: do, digests: map[string]string{}}
}

// of returns a witness of another function in the same cloud.
func (w *witness) of(name string) *witness {
	other := *w
	other.name = name
	return &other
}

const googlePath = "/projects/local/locations/us-central1"

func (w *witness) lambdaPath() string  { return "/2015-03-31/functions/" + w.name }
func (w *witness) servicePath() string { return "/v2" + googlePath + "/services/" + w.name }

// object is a JSON object to send.
type object map[string]any

// send returns the reply's body, or nil for what is not there.
func (w *witness) send(method, address string, header http.Header, body []byte) []byte {
	if !strings.HasPrefix(address, w.url+"/") {
		w.t.Fatalf("%s is not the emulator's", address)
	}
	request, err := http.NewRequest(method, address, bytes.NewReader(body))
	check(w.t, err)
	maps.Copy(request.Header, header)
	response, err := w.do(request)
	check(w.t, err)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	check(w.t, err)
	if response.StatusCode == http.StatusNotFound {
		return nil
	} else if response.StatusCode >= http.StatusMultipleChoices {
		w.t.Fatalf("the test's own %s %s: %s\n%s", method, request.URL.Path, response.Status, data)
	}
	return data
}

// ask makes an API call, and reports whether its subject exists.
func (w *witness) ask(method, path string, in object, out any) bool {
	credential := "Bearer " + w.secret
	if w.platform == onLambda {
		credential = "AWS4-HMAC-SHA256 Credential=" + w.secret + "/20000101/us-east-1/lambda/aws4_request, SignedHeaders=host, Signature=0"
	}
	body, err := json.Marshal(in)
	check(w.t, err)
	data := w.send(method, w.url+path, http.Header{"Authorization": {credential}}, body)
	if data != nil && out != nil {
		check(w.t, json.Unmarshal(data, out))
	}
	return data != nil
}

func (w *witness) digestAt(key string, address func() string) string {
	if w.digests[key] == "" {
		w.digests[key] = treeDigest(unzip(w.t, w.send(http.MethodGet, address(), nil, nil)))
	}
	return w.digests[key]
}

func (w *witness) look() sighting {
	switch w.platform {
	case onLambda:
		return w.lookAtLambda()
	case onRun:
		return w.lookAtRun()
	}
	return w.lookAtGoogle()
}

// lambdaVersion is the part of a version that the tests vary.
type lambdaVersion struct {
	Version, CodeSha256 string
	Timeout             int
	Environment         struct{ Variables map[string]string }
	Layers              []struct{ Arn string }
}

func (w *witness) layerDigest(arn string) string {
	return w.digestAt(arn, func() string {
		var layer struct{ Content struct{ Location string } }
		fields := strings.Split(arn, ":")
		if !w.ask(http.MethodGet, "/2018-10-31/layers/"+fields[6]+"/versions/"+fields[7], nil, &layer) {
			w.t.Fatalf("the layer %s is in use, and has been deleted", arn)
		}
		return layer.Content.Location
	})
}

func (w *witness) lookAtLambda() (s sighting) {
	var fn struct {
		Configuration lambdaVersion
		Code          struct{ Location string }
	}
	if s.exists = w.ask(http.MethodGet, w.lambdaPath(), nil, &fn); !s.exists {
		return s
	}
	latest := fn.Configuration
	s.env = latest.Environment.Variables
	s.serving = serving{timeout: latest.Timeout, mode: s.env["MODE"], owner: s.env["OWNER"]}
	s.serving.shipment.code = w.digestAt(latest.CodeSha256, func() string { return fn.Code.Location })
	for _, layer := range latest.Layers {
		s.serving.shipment.layer += w.layerDigest(layer.Arn)
	}

	var listed struct {
		Versions   []lambdaVersion
		Aliases    []struct{ Name, FunctionVersion string }
		NextMarker string
	}
	w.ask(http.MethodGet, w.lambdaPath()+"/versions", nil, &listed)
	w.ask(http.MethodGet, w.lambdaPath()+"/aliases", nil, &listed)
	equal(w.t, "a second page, which the test does not read", listed.NextMarker, "")
	for _, v := range listed.Versions[1:] { // after $LATEST
		s.versions, s.current = append(s.versions, v.Version), ""
		if v.CodeSha256 == latest.CodeSha256 && v.Timeout == latest.Timeout &&
			maps.Equal(v.Environment.Variables, s.env) && slices.Equal(v.Layers, latest.Layers) {
			s.current = v.Version
		}
	}
	s.aliases = map[string]string{}
	for _, alias := range listed.Aliases {
		s.aliases[alias.Name] = alias.FunctionVersion
	}
	return s
}

func (w *witness) functionsPath() string {
	return fmt.Sprintf("/v%d%s/functions", w.platform, googlePath)
}

func (w *witness) lookAtGoogle() (s sighting) {
	var fn struct { // either generation's
		Timeout              string
		EnvironmentVariables map[string]string
		ServiceConfig        struct {
			Revision             string
			TimeoutSeconds       int
			EnvironmentVariables map[string]string
		}
	}
	if s.exists = w.ask(http.MethodGet, w.functionsPath()+"/"+w.name, nil, &fn); !s.exists {
		return s
	}
	s.env, s.serving.timeout, s.current = fn.ServiceConfig.EnvironmentVariables, fn.ServiceConfig.TimeoutSeconds, fn.ServiceConfig.Revision
	if w.platform == onGen1 {
		s.env = fn.EnvironmentVariables
		_, err := fmt.Sscanf(fn.Timeout, "%ds", &s.serving.timeout)
		check(w.t, err)
	}
	s.serving.mode, s.serving.owner = s.env["MODE"], s.env["OWNER"]
	var source struct{ DownloadURL string }
	w.ask(http.MethodPost, w.functionsPath()+"/"+w.name+":generateDownloadUrl", object{}, &source)
	blob, _, _ := strings.Cut(source.DownloadURL, "?")
	s.serving.shipment.code = w.digestAt(blob, func() string { return source.DownloadURL })

	var service struct {
		Traffic   []struct{ Tag, Revision string }
		Revisions []struct {
			Name       string
			Conditions []struct{ State string }
		}
	}
	if w.platform == onGen1 || !w.ask(http.MethodGet, w.servicePath(), nil, &service) {
		return s
	}
	w.ask(http.MethodGet, w.servicePath()+"/revisions?pageSize=1000", nil, &service)
	for _, revision := range slices.Backward(service.Revisions) {
		if revision.Conditions[0].State == "CONDITION_SUCCEEDED" {
			s.versions = append(s.versions, path.Base(revision.Name))
		}
	}
	s.aliases = map[string]string{}
	for _, target := range service.Traffic {
		if target.Tag != "" {
			s.aliases[target.Tag] = target.Revision
		} else {
			s.pin += target.Revision
		}
	}
	return s
}

// deploy replaces the code and the environment. await lets the cloud finish an
// update; on Google, this one is left in progress.
func (w *witness) deploy(code files, env map[string]string, await func()) {
	zip := zipOf(w.t, code)
	await()
	if w.platform == onLambda {
		w.ask(http.MethodPut, w.lambdaPath()+"/code", object{"ZipFile": zip}, nil)
		await()
		w.ask(http.MethodPut, w.lambdaPath()+"/configuration", object{"Environment": object{"Variables": env}}, nil)
		await()
		return
	}
	if w.platform == onRun {
		w.deployToRun(zip, env)
		return
	}
	var upload struct {
		UploadURL     string
		StorageSource json.RawMessage
	}
	w.ask(http.MethodPost, w.functionsPath()+":generateUploadUrl", object{}, &upload)
	header := http.Header{"Content-Type": {"application/zip"}}
	mask, patch := "buildConfig.source,serviceConfig.environmentVariables", object{
		"buildConfig":   object{"source": object{"storageSource": upload.StorageSource}},
		"serviceConfig": object{"environmentVariables": env},
	}
	if w.platform == onGen1 {
		header.Set("X-Goog-Content-Length-Range", "0,104857600")
		mask, patch = "sourceUploadUrl,environmentVariables", object{"sourceUploadUrl": upload.UploadURL, "environmentVariables": env}
	}
	w.send(http.MethodPut, upload.UploadURL, header, zip)
	w.ask(http.MethodPatch, w.functionsPath()+"/"+w.name+"?updateMask="+mask, patch, nil)
}
