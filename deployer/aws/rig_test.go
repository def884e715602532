package aws

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/emulator"
)

var plain = deployer.Spec{Name: "api", Settings: deployer.Settings{Runtime: new("nodejs22.x"), Handler: new("index.handler")}}

// rig is a provider in front of an emulator, which records the writes and can refuse calls.
type rig struct {
	*Provider
	server   *emulator.Server
	artifact *builder.Artifact

	mu       sync.Mutex
	writes   []string // method and URL
	refusals map[string][]http.HandlerFunc
}

func newRig(t *testing.T, edits ...func(*emulator.Options)) *rig {
	r, dir := &rig{refusals: map[string][]http.HandlerFunc{}}, t.TempDir()
	opts := emulator.Options{Dir: t.TempDir(), Wrap: func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) { r.handler(req, next).ServeHTTP(w, req) })
	}}
	for _, edit := range edits {
		edit(&opts)
	}
	var err error
	r.server, err = emulator.Start(opts)
	must(t, err)
	t.Cleanup(func() { must(t, r.server.Close()) })
	r.Provider = New(Options{Local: &Local{Endpoint: r.server.URL(), Secret: r.server.Secret()}})

	must(t, os.WriteFile(filepath.Join(dir, "index.js"), []byte("//"), 0o644))
	b := builder.New(t.TempDir())
	t.Cleanup(func() { must(t, b.Close()) })
	r.artifact, err = b.Build(t.Context(), builder.Spec{Src: dir, Project: dir, Workspace: dir})
	must(t, err)
	return r
}

func (r *rig) handler(req *http.Request, cloud http.Handler) http.Handler {
	name, write := emulator.Operation(req)
	r.mu.Lock()
	defer r.mu.Unlock()
	if write {
		r.writes = append(r.writes, req.Method+" "+req.URL.String())
	}
	if queue := r.refusals[name]; len(queue) > 0 {
		r.refusals[name] = queue[1:]
		return queue[0]
	}
	return cloud
}

// refuse turns the next calls of an operation down, as Lambda would.
func (r *rig) refuse(operation string, times, status int, code, message string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for range times {
		r.refusals[operation] = append(r.refusals[operation], func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("X-Amzn-Errortype", code)
			w.WriteHeader(status)
			_ = json.NewEncoder(w).Encode(map[string]string{"message": message})
		})
	}
}

func (r *rig) takeWrites() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	writes := r.writes
	r.writes = nil
	return writes
}

func (r *rig) open(t *testing.T, spec deployer.Spec) (*function, deployer.Observed) {
	t.Helper()
	f, err := r.Open(t.Context(), spec)
	must(t, err)
	seen, err := f.Observe(t.Context())
	must(t, err)
	return f.(*function), seen
}

func (r *rig) deployment(base deployer.Observed) deployer.Deployment {
	return deployer.Deployment{Base: base, Artifact: r.artifact, Code: true, Settings: len(base.Differences) > 0, Progress: func(deployer.Progress) {}}
}

func (r *rig) deploy(t *testing.T, spec deployer.Spec) (*function, deployer.Observed) {
	t.Helper()
	f, base := r.open(t, spec)
	seen, err := f.Deploy(t.Context(), r.deployment(base))
	must(t, err)
	return f, seen
}

func must(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("error = %v, want one with %q", err, text)
	}
}
