package google_test

import (
	"archive/zip"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"cloud.google.com/go/storage"
	gocmp "github.com/google/go-cmp/cmp"
	v1 "google.golang.org/api/cloudfunctions/v1"
	v2 "google.golang.org/api/cloudfunctions/v2"
	"google.golang.org/api/googleapi"
	logging "google.golang.org/api/logging/v2"
	"google.golang.org/api/option"
	run "google.golang.org/api/run/v2"

	"github.com/fnwatch/fnwatch/internal/discoverytest"
	"github.com/fnwatch/fnwatch/internal/emulator/internal/google"
	"github.com/fnwatch/fnwatch/internal/emulator/internal/state"
	"github.com/fnwatch/fnwatch/internal/runner"
)

const (
	location    = "projects/demo/locations/us-central1"
	apiFunction = location + "/functions/api"
	apiService  = location + "/services/api"
	latency     = time.Minute
)

// cloud is an emulator with Google's own clients, and a clock that stands still.
type cloud struct {
	t       *testing.T
	dir     string
	url     string
	server  *google.Server
	elapsed atomic.Int64
	failure atomic.Pointer[string]

	v1      *v1.Service
	v2      *v2.Service
	run     *run.Service
	logging *logging.Service
	storage *storage.Client
}

func newCloud(t *testing.T) *cloud {
	c := &cloud{t: t, dir: t.TempDir()}
	c.start(latency)
	return c
}

// start serves the cloud's folder on a new port, as each command does.
func (c *cloud) start(latency time.Duration) {
	c.server = google.New(google.Config{
		Runner: runner.New(runner.Options{Dir: c.t.TempDir()}),
		State:  must(state.Open(c.dir)), Latency: latency, Now: c.now,
		FailDeploy: func(string) string { return *cmp.Or(c.failure.Swap(nil), new("")) },
	})
	listener := httptest.NewServer(discoverytest.CheckReplies(c.t, c.server))
	c.t.Cleanup(listener.Close)
	c.t.Cleanup(c.server.Close)
	c.url = listener.URL

	ctx := c.t.Context()
	at := func(path string) []option.ClientOption {
		return []option.ClientOption{option.WithEndpoint(c.url + path), option.WithoutAuthentication(), option.WithHTTPClient(listener.Client())}
	}
	c.v1, c.v2 = must(v1.NewService(ctx, at("/")...)), must(v2.NewService(ctx, at("/")...))
	c.run, c.logging = must(run.NewService(ctx, at("/")...)), must(logging.NewService(ctx, at("/")...))
	c.storage = must(storage.NewClient(ctx, append(at("/storage/v1/"), storage.WithJSONReads())...))
}

func (c *cloud) now() time.Time {
	return time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(c.elapsed.Load()))
}

func (c *cloud) pass(d time.Duration) { c.elapsed.Add(int64(d)) }

func (c *cloud) failNext(reason string) { c.failure.Store(&reason) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func errorOf[T any](_ T, err error) error { return err }

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := gocmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func contains(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("%q lacks %q", got, want)
	}
}

func refused(t *testing.T, err error, status int, message string) {
	t.Helper()
	if e, ok := errors.AsType[*googleapi.Error](err); !ok || e.Code != status || !strings.Contains(e.Message, message) {
		t.Errorf("got %v, want status %d with %q", err, status, message)
	}
}

func unmarshal[T any](data []byte) T {
	value := new(T)
	return *must(value, json.Unmarshal(data, value))
}

// zipOf takes names and contents in turn.
func zipOf(files ...string) []byte {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for i := 0; i < len(files); i += 2 {
		must(io.WriteString(must(archive.Create(files[i])), files[i+1]))
	}
	return must(&out, archive.Close()).Bytes()
}

func nodeZip(code string) []byte { return zipOf("package.json", "{}", "index.js", code) }

func (c *cloud) write(object *storage.ObjectHandle, content []byte, adjust ...func(*storage.Writer)) (*storage.ObjectAttrs, error) {
	w := object.NewWriter(c.t.Context())
	for _, f := range adjust {
		f(w)
	}
	_, err := w.Write(content)
	err = cmp.Or(w.Close(), err)
	return w.Attrs(), err
}

// upload stores content as gs://sources/src.zip.
func (c *cloud) upload(content []byte) *v2.Source {
	must(c.write(c.storage.Bucket("sources").Object("src.zip"), content))
	return &v2.Source{StorageSource: &v2.StorageSource{Bucket: "sources", Object: "src.zip"}}
}

// send makes a plain request, with header names and values in turn.
func (c *cloud) send(method, url string, body []byte, headers ...string) (int, string) {
	request := must(http.NewRequestWithContext(c.t.Context(), method, url, bytes.NewReader(body)))
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	return response.StatusCode, string(must(io.ReadAll(response.Body)))
}

func (c *cloud) download() []byte {
	link := must(c.v2.Projects.Locations.Functions.GenerateDownloadUrl(apiFunction, &v2.GenerateDownloadUrlRequest{}).Do())
	_, content := c.send(http.MethodGet, link.DownloadUrl, nil)
	return []byte(content)
}

func (c *cloud) finishV1(op *v1.Operation, err error) *v1.Operation {
	c.pass(latency)
	return must(c.v1.Operations.Get(must(op, err).Name).Do())
}

func (c *cloud) finishV2(op *v2.Operation, err error) *v2.Operation {
	c.pass(latency)
	return must(c.v2.Projects.Locations.Operations.Get(must(op, err).Name).Do())
}

func (c *cloud) finishRun(op *run.GoogleLongrunningOperation, err error) *run.GoogleLongrunningOperation {
	c.pass(latency)
	return must(c.run.Projects.Locations.Operations.Get(must(op, err).Name).Do())
}

func (c *cloud) newGen1(source []byte) *v1.CloudFunction {
	c.upload(source)
	return &v1.CloudFunction{Name: apiFunction, Runtime: "nodejs22", SourceArchiveUrl: "gs://sources/src.zip", HttpsTrigger: &v1.HttpsTrigger{}}
}

func (c *cloud) createGen1(fn *v1.CloudFunction) (*v1.Operation, error) {
	return c.v1.Projects.Locations.Functions.Create(location, fn).Do()
}

func (c *cloud) patchGen1(mask string, fn *v1.CloudFunction) (*v1.Operation, error) {
	return c.v1.Projects.Locations.Functions.Patch(apiFunction, fn).UpdateMask(mask).Do()
}

func (c *cloud) gen1() *v1.CloudFunction {
	return must(c.v1.Projects.Locations.Functions.Get(apiFunction).Do())
}

func (c *cloud) newGen2(source []byte) *v2.Function {
	return &v2.Function{BuildConfig: &v2.BuildConfig{Runtime: "nodejs22", Source: c.upload(source)}, ServiceConfig: &v2.ServiceConfig{}}
}

func (c *cloud) createGen2(fn *v2.Function) (*v2.Operation, error) {
	return c.v2.Projects.Locations.Functions.Create(location, fn).FunctionId("api").Do()
}

func (c *cloud) patchGen2(mask string, fn *v2.Function) (*v2.Operation, error) {
	return c.v2.Projects.Locations.Functions.Patch(apiFunction, fn).UpdateMask(mask).Do()
}

func (c *cloud) gen2() *v2.Function {
	return must(c.v2.Projects.Locations.Functions.Get(apiFunction).Do())
}

func (c *cloud) service() *run.GoogleCloudRunV2Service {
	return must(c.run.Projects.Locations.Services.Get(apiService).Do())
}

type target = run.GoogleCloudRunV2TrafficTarget

func pin(revision string, percent int64, tag string) *target {
	return &target{Type: "TRAFFIC_TARGET_ALLOCATION_TYPE_REVISION", Revision: revision, Percent: percent, Tag: tag}
}

func (c *cloud) route(etag string, traffic ...*target) (*run.GoogleLongrunningOperation, error) {
	return c.run.Projects.Locations.Services.Patch(apiService, &run.GoogleCloudRunV2Service{Etag: etag, Traffic: traffic}).UpdateMask("traffic").Do()
}

// revisions deploys each piece of code in turn, and returns the revisions' names.
func (c *cloud) revisions(codes ...string) (names []string) {
	for i, code := range codes {
		if fn := c.newGen2(nodeZip(code)); i == 0 {
			c.finishV2(c.createGen2(fn))
		} else {
			c.finishV2(c.patchGen2("buildConfig.source", fn))
		}
		names = append(names, c.gen2().ServiceConfig.Revision)
	}
	return names
}
