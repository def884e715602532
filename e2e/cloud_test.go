package e2e_test

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"

	"github.com/fnwatch/fnwatch/internal/discoverytest"
	"github.com/fnwatch/fnwatch/internal/emulator"
)

const (
	account = "000000000000"
	role    = "arn:aws:iam::" + account + ":role/test"
	// byTest marks the test's own requests, which are neither recorded nor disturbed.
	byTest = "X-By-Test"
)

// call is a request that fnwatch made.
type call struct {
	name  string // as emulator.Operation gives it
	write bool
	path  string
}

// fault may answer a call itself, and reports whether it did. next is the cloud.
type fault func(c call, w http.ResponseWriter, r *http.Request, next http.Handler) bool

// cloud is an emulator that records calls and takes faults.
type cloud struct {
	*emulator.Server
	t testing.TB
	// lambda acts as another person or tool.
	lambda *lambda.Client

	mu    sync.Mutex
	calls []call
	// called has the name of every call that fnwatch made, taken or not.
	called  map[string]bool
	fault   fault
	failure string
	frozen  time.Time
	ahead   time.Duration // of the real clock
}

func newCloud(t testing.TB) *cloud {
	t.Helper()
	c := &cloud{t: t, called: map[string]bool{}}
	var err error
	c.Server, err = emulator.Start(emulator.Options{
		Dir:      t.TempDir(),
		InMemory: true,
		Wrap:     c.wrap,
		// Over at once by the real clock, and never while the clock is held.
		Latency:    time.Nanosecond,
		Now:        c.now,
		FailDeploy: func(string) string { return locked(&c.mu, &c.failure) },
	})
	check(t, err)
	t.Cleanup(func() {
		check(t, c.Close())
		c.mu.Lock()
		defer c.mu.Unlock()
		checkPolicyCovers(t, c.called)
	})
	c.lambda = lambda.NewFromConfig(c.awsConfig())
	return c
}

func locked[T any](mu *sync.Mutex, value *T) T {
	mu.Lock()
	defer mu.Unlock()
	return *value
}

func (c *cloud) awsConfig() aws.Config {
	return aws.Config{
		Region:       "us-east-1",
		BaseEndpoint: new(c.URL()),
		Credentials:  credentials.NewStaticCredentialsProvider(c.Secret(), "test", ""),
		HTTPClient:   c,
	}
}

// Do sends a request of the test's own.
func (c *cloud) Do(r *http.Request) (*http.Response, error) {
	r.Header.Set(byTest, "1")
	return http.DefaultClient.Do(r)
}

func (c *cloud) wrap(next http.Handler) http.Handler {
	next = discoverytest.Check(c.t, next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get(byTest) == "" {
			made := call{path: r.URL.Path}
			made.name, made.write = emulator.Operation(r)
			c.mu.Lock()
			c.calls = append(c.calls, made)
			if agent := r.UserAgent(); !strings.Contains(agent, "gcloud") && !strings.Contains(agent, "aws-cli") {
				c.called[made.name] = true
			}
			fault := c.fault
			c.mu.Unlock()
			if fault != nil && fault(made, w, r, next) {
				return
			}
		}
		next.ServeHTTP(w, r)
	})
}

func (c *cloud) project(content files) *project { return newProject(c.t, c.Env(), content) }

// inject applies f, which may be nil, to every later call.
func (c *cloud) inject(f fault) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.fault = f
}

// failDeploys makes updates fail late with reason, until it is empty.
func (c *cloud) failDeploys(reason string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.failure = reason
}

func (c *cloud) now() time.Time {
	if frozen := locked(&c.mu, &c.frozen); !frozen.IsZero() {
		return frozen
	}
	return time.Now().Add(locked(&c.mu, &c.ahead))
}

// hold keeps the updates accepted from now on in progress, until release is called.
func (c *cloud) hold() (release func()) {
	set := func(t time.Time) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.frozen = t
	}
	set(time.Now())
	return func() { set(time.Time{}) }
}

// take returns the calls made since the last take, and forgets them.
func (c *cloud) take() []call {
	c.mu.Lock()
	defer c.mu.Unlock()
	calls := c.calls
	c.calls = nil
	return calls
}

// count is how many calls by that name have been made since the last take.
func (c *cloud) count(name string) int {
	return len(slices.DeleteFunc(slices.Clone(locked(&c.mu, &c.calls)), func(made call) bool { return made.name != name }))
}

// wrote expects exactly these write calls since the last take, without "lambda:".
// It passes over those of the record, which dev makes after it has shown a result.
func (c *cloud) wrote(want ...string) {
	c.t.Helper()
	var got []string
	for _, made := range c.take() {
		if made.releases() {
			got = append(got, strings.TrimPrefix(made.name, "lambda:"))
		}
	}
	equal(c.t, "write calls", got, want)
}

// refuse answers as Lambda does when it turns a call down.
func refuse(w http.ResponseWriter, status int, code, message string) bool {
	w.Header().Set("X-Amzn-Errortype", code)
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(map[string]string{"message": message})
	return true
}

// zipOf zips as another tool would: stored, dated now, with folder entries.
func zipOf(t testing.TB, content files) []byte {
	t.Helper()
	var buf bytes.Buffer
	archive, folders := zip.NewWriter(&buf), map[string]bool{".": true}
	for _, name := range slices.Sorted(maps.Keys(content)) {
		if dir := path.Dir(name); !folders[dir] {
			folders[dir] = true
			_, err := archive.Create(dir + "/")
			check(t, err)
		}
		header := &zip.FileHeader{Name: name, Modified: time.Now()}
		header.SetMode(0o664)
		w, err := archive.CreateHeader(header)
		check(t, err)
		_, err = io.WriteString(w, content[name])
		check(t, err)
	}
	check(t, archive.Close())
	return buf.Bytes()
}

func unzip(t testing.TB, data []byte) files {
	t.Helper()
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	check(t, err)
	content := files{}
	for _, file := range archive.File {
		if strings.HasSuffix(file.Name, "/") {
			continue
		}
		r, err := file.Open()
		check(t, err)
		text, err := io.ReadAll(r)
		check(t, err)
		content[file.Name] = string(text)
	}
	return content
}

// create makes a Lambda function as another tool would.
func (c *cloud) create(name string, content files, edits ...func(*lambda.CreateFunctionInput)) {
	c.t.Helper()
	in := &lambda.CreateFunctionInput{
		FunctionName: &name, Role: new(role), Runtime: "nodejs22.x", Handler: new("index.handler"),
		Code: &types.FunctionCode{ZipFile: zipOf(c.t, content)},
	}
	for _, edit := range edits {
		edit(in)
	}
	_, err := c.lambda.CreateFunction(c.t.Context(), in)
	check(c.t, err)
}

// upload replaces a Lambda function's code as another tool would.
func (c *cloud) upload(name string, content files) {
	c.t.Helper()
	_, err := c.lambda.UpdateFunctionCode(c.t.Context(), &lambda.UpdateFunctionCodeInput{FunctionName: &name, ZipFile: zipOf(c.t, content)})
	check(c.t, err)
}

// function reads a Lambda function, whose name may end in :version or :alias.
func (c *cloud) function(name string) *lambda.GetFunctionOutput {
	c.t.Helper()
	out, err := c.lambda.GetFunction(c.t.Context(), &lambda.GetFunctionInput{FunctionName: &name})
	check(c.t, err)
	return out
}

// code returns the files that a Lambda function holds. An upload ends the address of
// the code before it, so one that comes between the two requests means asking again.
func (c *cloud) code(name string) files {
	c.t.Helper()
	for {
		function := c.function(name)
		data, err := c.tryFetch(http.MethodGet, *function.Code.Location, "")
		if err == nil {
			return unzip(c.t, data)
		}
		if *c.function(name).Configuration.RevisionId == *function.Configuration.RevisionId {
			c.t.Fatal(err)
		}
	}
}

// googleCode returns the files of a generation 1 or 2 function in the default region.
func (c *cloud) googleCode(generation int, name string) files {
	c.t.Helper()
	var reply struct{ DownloadURL string }
	check(c.t, json.Unmarshal(c.fetch(http.MethodPost, c.googleURL(generation, name)+":generateDownloadUrl", "{}"), &reply))
	return unzip(c.t, c.fetch(http.MethodGet, reply.DownloadURL, ""))
}

func (c *cloud) googleURL(generation int, name string) string {
	return fmt.Sprintf("%s/v%d/projects/local/locations/us-central1/functions/%s", c.URL(), generation, name)
}

// fetch makes a request of the emulator. One that is not to a signed URL is Google's.
func (c *cloud) fetch(method, url, body string) []byte {
	c.t.Helper()
	data, err := c.tryFetch(method, url, body)
	check(c.t, err)
	return data
}

// tryFetch is fetch, with the emulator's refusal as an error.
func (c *cloud) tryFetch(method, url, body string) ([]byte, error) {
	c.t.Helper()
	if !strings.HasPrefix(url, c.URL()+"/") {
		c.t.Fatalf("%s is not the emulator's", url)
	}
	request, err := http.NewRequestWithContext(c.t.Context(), method, url, strings.NewReader(body))
	check(c.t, err)
	if strings.HasPrefix(url, c.URL()+"/v") || strings.Contains(url, "/storage/v1/b/") {
		request.Header.Set("Authorization", "Bearer "+c.Secret())
	} else if method == http.MethodPut {
		request.Header.Set("Content-Type", "application/zip")
	}
	response, err := c.Do(request)
	check(c.t, err)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	check(c.t, err)
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s %s: %s\n%s", method, request.URL.Path, response.Status, data)
	}
	return data, nil
}

// aliases maps a Lambda function's aliases to their primary versions.
func (c *cloud) aliases(name string) map[string]string {
	c.t.Helper()
	targets := map[string]string{}
	for pages := lambda.NewListAliasesPaginator(c.lambda, &lambda.ListAliasesInput{FunctionName: &name}); pages.HasMorePages(); {
		page, err := pages.NextPage(c.t.Context())
		check(c.t, err)
		for _, alias := range page.Aliases {
			targets[*alias.Name] = *alias.FunctionVersion
		}
	}
	return targets
}

// versions lists a Lambda function's published versions, oldest first.
func (c *cloud) versions(name string) []string {
	c.t.Helper()
	var versions []string
	for pages := lambda.NewListVersionsByFunctionPaginator(c.lambda, &lambda.ListVersionsByFunctionInput{FunctionName: &name}); pages.HasMorePages(); {
		page, err := pages.NextPage(c.t.Context())
		check(c.t, err)
		for _, version := range page.Versions {
			if !strings.HasPrefix(*version.Version, "$") {
				versions = append(versions, *version.Version)
			}
		}
	}
	return versions
}
