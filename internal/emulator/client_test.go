package emulator_test

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"
	"github.com/aws/smithy-go"
	"github.com/google/go-cmp/cmp"

	"github.com/fnwatch/fnwatch/internal/emulator"
)

const (
	role      = "arn:aws:iam::000000000000:role/api"
	arnPrefix = "arn:aws:lambda:eu-west-1:000000000000:"
	apiARN    = arnPrefix + "function:api"

	badValue   = "InvalidParameterValueException"
	badSchema  = "ValidationException"
	conflict   = "ResourceConflictException"
	notFound   = "ResourceNotFoundException"
	staleWrite = "PreconditionFailedException"
)

// api is the function that tests work on.
var api = new("api")

// cloud is a server with a stopped clock, and the real SDK's client for it.
type cloud struct {
	*lambda.Client
	t       testing.TB
	server  *emulator.Server
	dir     string
	config  aws.Config
	elapsed atomic.Int64
}

func start(t testing.TB, opts emulator.Options) *cloud {
	t.Helper()
	if opts.Dir == "" {
		opts.Dir = t.TempDir()
	}
	c := &cloud{t: t, dir: opts.Dir}
	epoch := time.Now()
	opts.Now = func() time.Time { return epoch.Add(time.Duration(c.elapsed.Load())) }
	c.server = must(emulator.Start(opts))
	t.Cleanup(func() { c.server.Close() })
	c.config = aws.Config{
		Region: "eu-west-1", BaseEndpoint: new(c.server.URL()), RetryMaxAttempts: 1,
		Credentials: credentials.NewStaticCredentialsProvider(c.server.Secret(), "any", ""),
	}
	c.Client = lambda.NewFromConfig(c.config)
	return c
}

func (c *cloud) advance(d time.Duration) { c.elapsed.Add(int64(d)) }

// must is for calls whose failure leaves nothing to test.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func errorOf[T any](_ T, err error) error { return err }

func wantError(t *testing.T, err error, code, fragment string) {
	t.Helper()
	refusal, ok := errors.AsType[smithy.APIError](err)
	if !ok || refusal.ErrorCode() != code || !strings.Contains(refusal.ErrorMessage(), fragment) {
		t.Errorf("got error %v, want %s with %q", err, code, fragment)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func contains(t *testing.T, what, got string, fragments ...string) {
	t.Helper()
	for _, fragment := range fragments {
		if !strings.Contains(got, fragment) {
			t.Errorf("%s lacks %q:\n%s", what, fragment, got)
		}
	}
}

type files map[string]string

func (f files) zip() []byte {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, name := range slices.Sorted(maps.Keys(f)) {
		header := &zip.FileHeader{Name: name}
		header.SetMode(0o755)
		must(io.WriteString(must(w.CreateHeader(header)), f[name]))
	}
	must(0, w.Close())
	return out.Bytes()
}

func code(text string) []byte { return files{"index.js": text}.zip() }

func hashOf(zip []byte) string {
	sum := sha256.Sum256(zip)
	return base64.StdEncoding.EncodeToString(sum[:])
}

type edit = func(*lambda.CreateFunctionInput)

func (c *cloud) tryCreate(edits ...edit) (*lambda.CreateFunctionOutput, error) {
	in := &lambda.CreateFunctionInput{
		FunctionName: api, Role: new(role), Runtime: types.RuntimeNodejs22x, Handler: new("index.handler"),
		Code: &types.FunctionCode{ZipFile: code("first")},
	}
	for _, edit := range edits {
		edit(in)
	}
	return c.CreateFunction(c.t.Context(), in)
}

func (c *cloud) create(edits ...edit) *lambda.CreateFunctionOutput {
	return must(c.tryCreate(edits...))
}

func (c *cloud) upload(zip []byte) (*lambda.UpdateFunctionCodeOutput, error) {
	return c.UpdateFunctionCode(c.t.Context(), &lambda.UpdateFunctionCodeInput{FunctionName: api, ZipFile: zip})
}

func (c *cloud) configure(in lambda.UpdateFunctionConfigurationInput) (*lambda.UpdateFunctionConfigurationOutput, error) {
	in.FunctionName = api
	return c.UpdateFunctionConfiguration(c.t.Context(), &in)
}

func (c *cloud) publish() (*lambda.PublishVersionOutput, error) {
	return c.PublishVersion(c.t.Context(), &lambda.PublishVersionInput{FunctionName: api})
}

// get reads a function by a name that may have a qualifier.
func (c *cloud) get(name string) *lambda.GetFunctionOutput {
	return must(c.GetFunction(c.t.Context(), &lambda.GetFunctionInput{FunctionName: &name}))
}

func (c *cloud) publishLayer(name string, zip []byte) *lambda.PublishLayerVersionOutput {
	return must(c.PublishLayerVersion(c.t.Context(), &lambda.PublishLayerVersionInput{
		LayerName: &name, Content: &types.LayerVersionContentInput{ZipFile: zip},
	}))
}

func (c *cloud) diskUsage() (bytes int64) {
	must(0, filepath.WalkDir(c.dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			bytes += must(entry.Info()).Size()
		}
		return err
	}))
	return bytes
}

func send(r *http.Request) (status int, body string) {
	reply, err := http.DefaultClient.Do(r)
	must(0, err)
	defer reply.Body.Close()
	return reply.StatusCode, string(must(io.ReadAll(reply.Body)))
}

func fetch(url string) (status int, body string) {
	return send(must(http.NewRequest(http.MethodGet, url, nil)))
}
