//go:build peers

package builder_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"testing"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/internal/config"
)

func (r *repo) read(name string) string {
	r.Helper()
	data, err := os.ReadFile(r.path(name))
	r.must(err)
	return string(data)
}

// monorepoExample returns a copy of the example, and its specs by function.
func monorepoExample(t *testing.T) (*repo, map[string]builder.Spec) {
	r := newRepo(t, nil)
	r.must(os.CopyFS(r.root, os.DirFS("../examples/monorepo")))
	loaded, err := config.Load(r.path("fnwatch.yaml"), config.Options{})
	r.must(err)
	specs := map[string]builder.Spec{}
	for _, fn := range loaded.Functions {
		fn.Build.Platform.Architecture = goLambda.Architecture
		specs[fn.Key] = fn.Build
	}
	return r, specs
}

func TestTheExampleRebuildsWhatItsReadmeSays(t *testing.T) {
	t.Parallel()
	r, specs := monorepoExample(t)
	for _, spec := range specs {
		r.warns(r.build(spec))
	}
	for file, want := range map[string][]string{
		"libs/money/index.ts":        {"quote"},
		"libs/shoplib/__init__.py":   {"receipt"},
		"libs/catalog/catalog.go":    {"shipping"},
		"libs/catalog/products.json": {"quote", "receipt", "shipping"},
	} {
		for key, spec := range specs {
			if got := r.watches(spec, file); got != slices.Contains(want, key) {
				t.Errorf("%s rebuilds %s: %v", file, key, got)
			}
		}
	}
	if runtime.GOOS == "linux" {
		r.holds(r.callBootstrap(r.build(specs["shipping"]), r.read("events/cart.json")), `{"grams":800,"cents":380}`)
	}
}

// callBootstrap serves one invocation to a custom runtime, and returns its answer.
func (r *repo) callBootstrap(artifact *builder.Artifact, event string) string {
	r.Helper()
	answers := make(chan string, 1)
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		switch {
		case len(answers) > 0:
			w.WriteHeader(http.StatusGone) // which ends the runtime
		case req.Method == http.MethodGet:
			w.Header().Set("Lambda-Runtime-Aws-Request-Id", "1")
			_, _ = io.WriteString(w, event)
		default:
			body, _ := io.ReadAll(req.Body)
			answers <- string(body)
		}
	}))
	defer api.Close()
	cmd := exec.CommandContext(r.Context(), "./bootstrap")
	cmd.Dir, cmd.Env = r.unpack(artifact.Code), []string{"AWS_LAMBDA_RUNTIME_API=" + api.Listener.Addr().String()}
	if out, err := cmd.CombinedOutput(); len(answers) == 0 {
		r.Fatalf("no answer: %v\n%s", err, out)
	}
	return <-answers
}

func TestTheExamplesScriptsAnswerTheirEvent(t *testing.T) {
	t.Parallel()
	r, specs := monorepoExample(t)
	event := r.read("events/cart.json")
	r.holds(r.callNode(r.build(specs["quote"]), "index.js", event), `{"total":"$30.50"}`)
	r.holds(r.output(r.unpack(r.build(specs["receipt"]).Code), "python3", "-c", "import app; print(app.handler("+event+", None))"),
		"2 x Enamel mug: $24.00")
}
