package gcp_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/api/cloudbuild/v1"
	"google.golang.org/api/run/v2"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/deployer/gcp"
	"github.com/fnwatch/fnwatch/internal/discoverytest"
	"github.com/fnwatch/fnwatch/internal/emulator"
)

const location = "projects/local/locations/us-central1"

// cloud is the local cloud, with a record of what it was asked and ways to make it fail.
type cloud struct {
	*testing.T
	local    gcp.Local
	provider *gcp.Provider
	builder  *builder.Builder

	mu        sync.Mutex
	calls     []call
	intercept interceptor
	failure   string
	skew      time.Duration
}

// interceptor may answer a request itself, or pass it to next.
type interceptor func(w http.ResponseWriter, r *http.Request, next http.Handler)

type call struct {
	method, path, mask, permission string
	write                          bool
}

func newCloud(t *testing.T) *cloud { return newSlowCloud(t, 0) }

func newSlowCloud(t *testing.T, latency time.Duration) *cloud { return startCloud(t, latency, false) }

func startCloud(t *testing.T, latency time.Duration, otherOutcomes bool) *cloud {
	t.Helper()
	c := &cloud{T: t, builder: builder.New(t.TempDir())}
	e, err := emulator.Start(emulator.Options{
		Dir: t.TempDir(), Latency: latency, Wrap: c.wrap, OtherOutcomes: otherOutcomes,
		Now: func() time.Time {
			c.mu.Lock()
			defer c.mu.Unlock()
			return time.Now().Add(c.skew)
		},
		FailDeploy: func(string) string {
			c.mu.Lock()
			defer c.mu.Unlock()
			reason := c.failure
			c.failure = ""
			return reason
		},
	})
	c.must(err)
	t.Cleanup(func() { c.must(errors.Join(e.Close(), c.builder.Close())) })
	c.local = gcp.Local{Endpoint: e.URL(), Secret: e.Secret()}
	c.restart()
	return c
}

// restart stands for a new run of fnwatch.
func (c *cloud) restart() { c.provider = gcp.New(gcp.Options{Local: &c.local}) }

func (c *cloud) wrap(next http.Handler) http.Handler {
	next = discoverytest.Check(c.T, next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		permission, write := emulator.Operation(r)
		c.mu.Lock()
		c.calls = append(c.calls, call{r.Method, r.URL.Path, r.URL.Query().Get("updateMask"), permission, write})
		intercept := c.intercept
		c.mu.Unlock()
		if intercept == nil {
			next.ServeHTTP(w, r)
			return
		}
		intercept(w, r, next)
	})
}

func (c *cloud) locked(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
}

func (c *cloud) failNextDeploy(reason string) { c.locked(func() { c.failure = reason }) }
func (c *cloud) advance(d time.Duration)      { c.locked(func() { c.skew += d }) }

// on hands handle the requests with that method whose path contains part.
func (c *cloud) on(method, part string, handle interceptor) {
	c.locked(func() {
		c.intercept = func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if r.Method == method && strings.Contains(r.URL.Path, part) {
				handle(w, r, next)
			} else {
				next.ServeHTTP(w, r)
			}
		}
	})
}

func (c *cloud) behave() { c.locked(func() { c.intercept = nil }) }

// during returns the calls that do makes.
func (c *cloud) during(do func()) (calls []call) {
	var before int
	c.locked(func() { before = len(c.calls) })
	do()
	c.locked(func() { calls = slices.Clone(c.calls[before:]) })
	return calls
}

func only(calls []call, permission string) []call {
	return slices.DeleteFunc(slices.Clone(calls), func(c call) bool { return c.permission != permission })
}

func updates(calls []call) []call {
	return append(only(calls, "cloudfunctions.functions.update"), only(calls, "run.services.update")...)
}

func uploads(calls []call) []call { return only(calls, "storage.objects.create") }

func refuse(w http.ResponseWriter, status int, message string) {
	text, _ := json.Marshal(message)
	w.WriteHeader(status)
	_, _ = w.Write(slices.Concat([]byte(`{"error":{"message":`), text, []byte("}}")))
}

func (c *cloud) must(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

func (c *cloud) wantError(err error, parts ...string) {
	c.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			c.Fatalf("error = %v, want one that says %q", err, part)
		}
	}
}

// rest makes a call as another tool would, and returns the answer.
func (c *cloud) rest(method, path, body string) string {
	c.Helper()
	req, err := http.NewRequestWithContext(c.Context(), method, c.local.Endpoint+path, strings.NewReader(body))
	c.must(err)
	req.Header.Set("Authorization", "Bearer "+c.local.Secret)
	resp, err := http.DefaultClient.Do(req)
	c.must(err)
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	c.must(err)
	if resp.StatusCode >= http.StatusBadRequest {
		c.Fatalf("%s %s: %s", method, path, answer)
	}
	var compact bytes.Buffer
	_ = json.Compact(&compact, answer) // some answers are empty
	return compact.String()
}

func (c *cloud) putObject(bucket, name string, content []byte) {
	c.Helper()
	c.rest(http.MethodPost, "/upload/storage/v1/b/"+bucket+"/o?uploadType=media&name="+name, string(content))
}

// deployAsGcloud replaces the code and nothing else, so that our labels stay.
func (c *cloud) deployAsGcloud(generation int, code *builder.Artifact) {
	c.Helper()
	c.putObject("theirs", "source.zip", c.zip(code))
	switch generation {
	case onRun:
		c.deployToRun()
	case 1:
		c.rest(http.MethodPatch, resource(1)+"?updateMask=sourceArchiveUrl", `{"sourceArchiveUrl":"gs://theirs/source.zip"}`)
	default:
		c.rest(http.MethodPatch, resource(2)+"?updateMask=build_config.source", `{"buildConfig":{"source":{"storageSource":{"bucket":"theirs","object":"source.zip"}}}}`)
	}
}

const (
	onRun       = deployer.GenerationRun
	servicePath = "/v2/" + location + "/services/thumbs"
)

func decode[T any](c *cloud, text string) *T {
	c.Helper()
	value := new(T)
	c.must(json.Unmarshal([]byte(text), value))
	return value
}

func (c *cloud) service() *run.GoogleCloudRunV2Service {
	return decode[run.GoogleCloudRunV2Service](c, c.rest(http.MethodGet, servicePath, ""))
}

// editInRun changes the service as the console does: it sends back what it read.
func (c *cloud) editInRun(edit func(*run.GoogleCloudRunV2Service)) {
	c.Helper()
	service := c.service()
	service.Template.Revision = ""
	edit(service)
	body, err := json.Marshal(service)
	c.must(err)
	c.rest(http.MethodPatch, servicePath, string(body))
}

// deployToRun builds gs://theirs/source.zip and puts it in the service, as `gcloud run deploy` does.
func (c *cloud) deployToRun() {
	c.Helper()
	const image = "us-central1-docker.pkg.dev/local/theirs/thumbs"
	submitted := decode[run.GoogleCloudRunV2SubmitBuildResponse](c, c.rest(http.MethodPost, "/v2/"+location+"/builds:submit",
		`{"storageSource":{"bucket":"theirs","object":"source.zip"},"imageUri":"`+image+`","buildpackBuild":{"functionTarget":"handle","baseImage":"nodejs22"}}`))
	name := decode[cloudbuild.BuildOperationMetadata](c, string(submitted.BuildOperation.Metadata)).Build.Name
	digest := decode[cloudbuild.Build](c, c.rest(http.MethodGet, "/v1/"+name, "")).Results.Images[0].Digest
	c.editInRun(func(s *run.GoogleCloudRunV2Service) {
		s.Template.Containers[0].Image, s.BuildConfig.ImageUri, s.BuildConfig.SourceLocation = image+"@"+digest, image, "gs://theirs/source.zip"
	})
}

// resource is the path of the function that [spec] describes.
func resource(generation int) string {
	if generation == onRun {
		return servicePath
	}
	return map[int]string{1: "/v1/", 2: "/v2/"}[generation] + location + "/functions/thumbs"
}

func spec(generation int) deployer.Spec {
	return deployer.Spec{Name: "thumbs", Settings: deployer.Settings{
		Runtime: new("nodejs22"), Handler: new("handle"), GCP: deployer.GCPSettings{Generation: generation},
	}}
}

// code builds a function that answers with word.
func (c *cloud) code(word string) *builder.Artifact {
	c.Helper()
	dir := c.TempDir()
	c.must(os.WriteFile(filepath.Join(dir, "package.json"), []byte("{}"), 0o644))
	c.must(os.WriteFile(filepath.Join(dir, "index.js"), []byte("exports.handle = (req, res) => { console.log('called'); res.send('"+word+"') }"), 0o644))
	artifact, err := c.builder.Build(c.Context(), builder.Spec{Src: dir, Project: dir, Workspace: dir, Platform: builder.Platform{Cloud: builder.GCP}})
	c.must(err)
	return artifact
}

func (c *cloud) zip(code *builder.Artifact) []byte {
	c.Helper()
	zip, err := code.Code.Zip(c.Context())
	c.must(err)
	content, err := os.ReadFile(zip.Path)
	c.must(err)
	return content
}

// function is everything that a Google function can do.
type function interface {
	deployer.Function
	deployer.Releaser
	deployer.Pruner
	deployer.ArchiveReader
	deployer.Invoker
	deployer.Caller
	deployer.Monitor
	deployer.SandboxOwner
}

func (c *cloud) observe(s deployer.Spec) (function, deployer.Observed) {
	c.Helper()
	f, err := c.provider.Open(c.Context(), s)
	c.must(err)
	seen, err := f.Observe(c.Context())
	c.must(err)
	return f.(function), seen
}

func deployment(base deployer.Observed, code *builder.Artifact) deployer.Deployment {
	return deployer.Deployment{Base: base, Artifact: code, Code: true, Settings: len(base.Differences) > 0, Progress: func(deployer.Progress) {}}
}

func (c *cloud) tryPush(s deployer.Spec, code *builder.Artifact) (deployer.Observed, error) {
	c.Helper()
	f, base := c.observe(s)
	return f.Deploy(c.Context(), deployment(base, code))
}

func (c *cloud) push(s deployer.Spec, code *builder.Artifact) deployer.Observed {
	c.Helper()
	seen, err := c.tryPush(s, code)
	c.must(err)
	return seen
}

// pushWith is push with a deployment that adjust has changed.
func (c *cloud) pushWith(s deployer.Spec, code *builder.Artifact, adjust func(*deployer.Deployment)) deployer.Observed {
	c.Helper()
	f, base := c.observe(s)
	d := deployment(base, code)
	adjust(&d)
	seen, err := f.Deploy(c.Context(), d)
	c.must(err)
	return seen
}

func recorded(word string) func(*deployer.Deployment) {
	return func(d *deployer.Deployment) { d.Record = deployer.Record{"word": word} }
}

func (c *cloud) wantDeployed(s deployer.Spec, code *builder.Artifact) {
	c.Helper()
	f, seen := c.observe(s)
	var got bytes.Buffer
	c.must(f.Download(c.Context(), seen.Code, &got))
	if !bytes.Equal(got.Bytes(), c.zip(code)) {
		c.Fatal("the function holds other code")
	}
}

// bothGenerations runs test on those of the Functions API.
func bothGenerations(t *testing.T, test func(c *cloud, generation int)) {
	inClouds(t, []bool{false}, []int{1, 2}, test)
}

func everyGeneration(t *testing.T, test func(c *cloud, generation int)) {
	inClouds(t, []bool{false}, []int{1, 2, onRun}, test)
}

// eitherOutcome runs test under both courses that Google may take where it does not say.
func eitherOutcome(t *testing.T, generations []int, test func(c *cloud, generation int)) {
	inClouds(t, []bool{false, true}, generations, test)
}

func inClouds(t *testing.T, outcomes []bool, generations []int, test func(c *cloud, generation int)) {
	for _, other := range outcomes {
		for _, generation := range generations {
			t.Run(fmt.Sprintf("generation %d, other outcomes %t", generation, other), func(t *testing.T) {
				t.Parallel()
				test(startCloud(t, 0, other), generation)
			})
		}
	}
}
