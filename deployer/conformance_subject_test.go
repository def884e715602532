package deployer_test

import (
	"bytes"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/emulator"
)

// subject is one function in a local cloud of its own.
type subject struct {
	*testing.T
	backEnd
	server   *emulator.Server
	provider deployer.Provider
	builder  *builder.Builder
	spec     deployer.Spec

	held, down         atomic.Bool // whether updates stay in progress, and whether every call fails
	failure            atomic.Pointer[string]
	writes, turnedAway atomic.Int32
}

func newSubject(t *testing.T, b backEnd) *subject {
	s := &subject{T: t, backEnd: b, builder: builder.New(t.TempDir()), spec: deployer.Spec{Name: "orders", Settings: b.settings}}
	s.failure.Store(new(""))
	// The cloud's clock moves one step with each request, unless it is held.
	const step = time.Second
	var steps atomic.Int64
	start := time.Now()
	var err error
	s.server, err = emulator.Start(emulator.Options{
		Dir: t.TempDir(), Latency: step,
		Now:        func() time.Time { return start.Add(time.Duration(steps.Load()) * step) },
		FailDeploy: func(string) string { return *s.failure.Load() },
		Wrap: func(next http.Handler) http.Handler {
			return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if !s.held.Load() {
					steps.Add(1)
				}
				if _, write := emulator.Operation(r); write {
					s.writes.Add(1)
				}
				if s.down.Load() {
					s.turnedAway.Add(1)
					w.WriteHeader(http.StatusServiceUnavailable)
					return
				}
				next.ServeHTTP(w, r)
			})
		},
	})
	s.must(err)
	t.Cleanup(func() { s.must(errors.Join(s.server.Close(), s.builder.Close())) })
	s.provider = b.connect(s.server.URL(), s.server.Secret())
	return s
}

func (s *subject) must(err error) {
	s.Helper()
	s.wantKind(err, nil)
}

func (s *subject) wantKind(err, kind error) {
	s.Helper()
	if !errors.Is(err, kind) {
		s.Fatalf("error = %v, want %v", err, kind)
	}
}

// build returns a package that differs from others by one word.
func (s *subject) build(word string) *builder.Artifact {
	dir := s.TempDir()
	// Lambda takes the answer as the result, and Google through the second argument.
	code := "exports.handler = async (_, reply) => { const word = '" + word + "'; reply.send?.(word); return word }"
	for name, content := range map[string]string{"package.json": "{}", "index.js": code} {
		s.must(os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
	}
	artifact, err := s.builder.Build(s.Context(), builder.Spec{Src: dir, Project: dir, Workspace: dir})
	s.must(err)
	return artifact
}

func (s *subject) observe() (deployer.Function, deployer.Observed) {
	s.Helper()
	f, err := s.provider.Open(s.Context(), s.spec)
	s.must(err)
	seen, err := f.Observe(s.Context())
	s.must(err)
	return f, seen
}

func (s *subject) deployment(base deployer.Observed, word string) deployer.Deployment {
	return deployer.Deployment{Base: base, Artifact: s.build(word), Code: true, Settings: len(base.Differences) > 0, Progress: func(deployer.Progress) {}}
}

func (s *subject) deploy(word string) deployer.Observed {
	s.Helper()
	f, base := s.observe()
	seen, err := f.Deploy(s.Context(), s.deployment(base, word))
	s.must(err)
	return seen
}

// release deploys, and returns the version that holds the result.
func (s *subject) release(word string) string {
	s.Helper()
	s.deploy(word)
	f, seen := s.observe()
	publisher, ok := f.(deployer.Publisher)
	if !ok {
		return seen.Version
	}
	v, err := publisher.Publish(s.Context(), seen, s.build(word).Digest(), "")
	s.must(err)
	return v.ID
}

func (s *subject) releases() (deployer.Releaser, deployer.Releases) {
	s.Helper()
	f, _ := s.observe()
	r, err := f.(deployer.Releaser).Releases(s.Context())
	s.must(err)
	return f.(deployer.Releaser), r
}

func (s *subject) wantCode(word string) {
	s.Helper()
	f, seen := s.observe()
	s.wantDownload(f, seen.Code, word)
}

func (s *subject) wantDownload(f deployer.Function, code deployer.Code, word string) {
	s.Helper()
	var got bytes.Buffer
	s.must(f.Download(s.Context(), code, &got))
	zip, err := s.build(word).Code.Zip(s.Context())
	s.must(err)
	want, err := os.ReadFile(zip.Path)
	s.must(err)
	if !bytes.Equal(got.Bytes(), want) {
		s.Errorf("the deployed code is not %q", word)
	}
}
