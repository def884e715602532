//go:build unix

package builder_test

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/fnwatch/fnwatch/builder"
)

// command returns a spec that runs script in fn, and ships fn/dist.
func (r *repo) command(script string) builder.Spec {
	return r.spec("fn", builder.Command{Command: script, Output: r.path("fn/dist")}, builder.Platform{Cloud: builder.AWS})
}

// calls returns a shell command, and a function that says how often it ran
// since the function was last called.
func (r *repo) calls() (command string, count func() int) {
	log := filepath.Join(r.TempDir(), "calls")
	return "echo >>'" + log + "'", func() int {
		lines, _ := os.ReadFile(log)
		r.must(os.RemoveAll(log))
		return len(lines)
	}
}

// spyOn makes dir hold a wrapper of a program, and returns its count of calls.
func (r *repo) spyOn(dir, name, program string) func() int {
	r.Helper()
	program, err := exec.LookPath(program)
	r.must(err)
	note, count := r.calls()
	script := "#!/bin/sh\n" + note + "\nPATH='" + os.Getenv("PATH") + "' exec '" + program + "' \"$@\"\n"
	defer holdForks()()
	r.must(os.WriteFile(filepath.Join(dir, name), []byte(script), 0o755))
	return count
}

func TestAnUnchangedGoFunctionRunsNoCompiler(t *testing.T) {
	r := goMonorepo(t)
	bin := t.TempDir()
	calls := r.spyOn(bin, "go", "go")
	t.Setenv("PATH", bin)
	spec := r.spec("cmd/a", builder.Go{}, goLambda)
	first := r.build(spec)
	calls()

	r.restart()
	r.save("cmd/c/main.go", "package main\n")
	r.save("internal/x/banner.txt", "banner-1")
	if again := r.build(spec); calls() != 0 || again.Digest() != first.Digest() {
		t.Error("go ran, though nothing that the function uses has changed")
	}
	r.save("go.sum", "")
	if r.build(spec); calls() == 0 {
		t.Error("go did not run for a new go.sum")
	}
	t.Setenv("GOFLAGS", "-tags=extra")
	if r.build(spec); calls() == 0 {
		t.Error("go did not run for new GOFLAGS")
	}
}

func TestACommandsOutputRunsElsewhere(t *testing.T) {
	t.Parallel()
	r := newRepo(t, texts{"fn/body": `echo "hello from $0"`})
	r.must(os.WriteFile(r.path("fn/no-shebang"), []byte(`echo "echo $FNWATCH_ARCHITECTURE $WHO"`), 0o755))
	artifact := r.build(r.command("mkdir dist\r\n{ echo '#!/bin/sh'; WHO=me ./no-shebang | cat - body; } > dist/bootstrap\r\n"))
	r.holds(r.output(r.unpack(artifact.Code), "./bootstrap"), "x86_64 me\nhello from ./bootstrap")
}

func TestACommandIsSkippedOnlyWhenItsInputsAreDeclared(t *testing.T) {
	t.Parallel()
	r := newRepo(t, texts{"fn/src/a": "1", "fn/notes": ""})
	note, calls := r.calls()
	spec := r.command(note + "; cp -R src dist")
	for range 2 {
		r.restart()
		if r.ships(r.build(spec).Code, "a"); calls() != 1 {
			t.Error("a command that may read anything was skipped")
		}
	}
	r.ignores(spec, "fn/dist/a")

	spec.Inputs = []string{r.path("fn/src")}
	r.build(spec)
	calls()
	r.restart()
	r.save("fn/notes", "edited")
	r.must(os.RemoveAll(r.path("fn/dist")))
	if r.ships(r.build(spec).Code, "a"); calls() != 0 {
		t.Error("the command ran, though its inputs are unchanged")
	}
	r.ignores(spec, "fn/notes", "fn/dist/a")
	r.ships(r.edit(spec, "fn/src/b", "2").Code, "a", "b")
}

func TestACompilersScratchFolderDoesNotRetriggerIt(t *testing.T) {
	t.Parallel()
	r := newRepo(t, texts{"fn/Cargo.toml": ""})
	recipe := builder.Command{Command: "mkdir -p target/lambda; echo $RANDOM > target/.stamp; echo > target/lambda/a", Output: r.path("fn/target/lambda")}
	spec := r.spec("fn", recipe, builder.Platform{})
	if rewrote := r.build(spec).Rewrote; len(rewrote) > 0 {
		t.Errorf("Rewrote = %q", rewrote)
	}
	r.ignores(spec, "fn/target/.stamp")
}

func TestABuildThatRewritesItsInputsSettlesOrIsNamed(t *testing.T) {
	t.Parallel()
	r := newRepo(t, texts{"fn/lock": "same\n", "fn/version": ""})
	note, calls := r.calls()
	settles := r.command(note + "; echo same > lock; mkdir dist; cp lock dist")
	if rewrote := r.build(settles).Rewrote; len(rewrote) > 0 {
		t.Errorf("Rewrote = %q, though the lockfile is as it was", rewrote)
	}
	echo := func() int {
		_, err := r.builder.Rebuild(t.Context(), settles, []string{r.path("fn/lock")})
		r.must(err)
		return calls()
	}
	// It may take one more run to tell its rewrite from an edit that was undone.
	if echo(); echo() != 0 {
		t.Error("the command keeps running for its own rewrite")
	}

	stamps := r.command("echo later >> version; mkdir dist; cp version dist")
	if rewrote := r.build(stamps).Rewrote; !slices.Equal(rewrote, []string{r.path("fn/version")}) {
		t.Errorf("Rewrote = %q, want the stamped file", rewrote)
	}
}

func TestStaleOutputNeverShipsAndNothingIsLost(t *testing.T) {
	t.Parallel()
	r := newRepo(t, texts{"fn/src/a": "1", "fn/src/b": "2", "fn/dist/notes.txt": "mine"})
	spec := r.command(". ./script")
	r.save("fn/script", "mkdir -p dist; cp src/* dist")
	artifact := r.build(spec)
	r.ships(artifact.Code, "a", "b")
	r.warns(artifact, "the command did not write them: fn/dist/notes.txt")

	r.must(os.Remove(r.path("fn/src/b")))
	r.ships(r.build(spec).Code, "a")

	for script, want := range map[string]string{
		"true":                           "wrote nothing to fn/dist",
		"mkdir dist":                     "wrote nothing to fn/dist",
		"echo 'a.rs:3: bad' >&2; exit 7": "exit status 7):\na.rs:3: bad",
		"cp missing .; mkdir dist; echo > dist/ok": "the command failed",
	} {
		r.save("fn/script", script)
		r.fails(spec, want)
	}
	if got := r.output(r.path("fn/dist"), "ls"); got != "a\nnotes.txt" {
		t.Errorf("after failed builds, dist holds %q", got)
	}
	r.ships(r.edit(spec, "fn/script", "mkdir dist; echo > dist/c").Code, "c")
}

func TestOutputMayBeAJarAFileOrTheSourceItself(t *testing.T) {
	t.Parallel()
	var jar bytes.Buffer
	writer := zip.NewWriter(&jar)
	entry, _ := writer.Create("App.class")
	_, _ = io.WriteString(entry, "code")
	r := newRepo(t, nil)
	r.must(writer.Close())
	r.save("fn/made", jar.String())
	build := func(script, output, prefix string) *builder.Artifact {
		return r.build(r.spec("fn", builder.Command{Command: script, Output: r.path(output), Prefix: prefix}, builder.Platform{}))
	}

	file, err := build("cp made ../app.jar", "app.jar", "").Code.Zip(t.Context())
	r.must(err)
	if uploaded, _ := os.ReadFile(file.Path); !bytes.Equal(uploaded, jar.Bytes()) {
		t.Error("the jar is not uploaded as it is")
	}
	r.ships(build("cp made ../app.jar", "app.jar", "lib").Code, "lib/App.class")
	r.ships(build("echo > ../tool", "tool", "bin").Code, "bin/tool")
	r.ships(build("mkdir ../out; ln -s ../fn/made ../out/linked", "out", "").Code, "linked")
	r.ships(build("echo > installed", "fn", "").Code, "made", "installed")
}

func TestOutputThatHoldsAnInputIsRefused(t *testing.T) {
	t.Parallel()
	r := newRepo(t, texts{"fn/dist/source": ""})
	spec := r.command("true")
	spec.Inputs = []string{r.path("fn/dist/source")}
	r.fails(spec, "output fn/dist holds fn/dist/source")
	r.fails(r.command("echo 'open"), "not valid shell: command:1:6")
}

func TestFunctionsThatShareAnOutputEachGetTheirOwn(t *testing.T) {
	t.Parallel()
	r := newRepo(t, texts{"fn/a": ""})
	for _, architecture := range []string{"arm64", "x86_64"} {
		t.Run(architecture, func(t *testing.T) {
			t.Parallel()
			r := &repo{T: t, root: r.root, builder: r.builder}
			spec := r.command("mkdir dist; echo $FNWATCH_ARCHITECTURE > dist/arch")
			spec.Platform.Architecture = architecture
			r.holds(r.text(r.build(spec), "arch"), architecture)
		})
	}
}

func TestStoppingACommandEndsAllThatItStarted(t *testing.T) {
	t.Parallel()
	r := newRepo(t, texts{"fn/a": ""})
	// A grandchild that ignores polite signals holds a pipe open for as long as it lives.
	pipe := filepath.Join(t.TempDir(), "alive")
	r.must(syscall.Mkfifo(pipe, 0o600))
	spec := r.command(`sh -c '(trap "" TERM; exec sleep 600 >"$0" 2>&1) & wait' '` + pipe + `'`)

	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error, 1)
	go func() {
		_, err := r.builder.Build(ctx, spec)
		done <- err
	}()
	alive, err := os.Open(pipe)
	r.must(err)
	defer alive.Close()
	cancel()
	if err := <-done; !errors.Is(err, context.Canceled) {
		t.Errorf("Build = %v, want it cancelled", err)
	}
	_, err = io.ReadAll(alive)
	r.must(err)
}

func TestASlowCommandTimesOutAndALoudOneIsCutShort(t *testing.T) {
	t.Parallel()
	r := newRepo(t, texts{"fn/a": ""})
	slow := builder.Command{Command: "sleep 600", Output: r.path("fn/dist"), Timeout: 50 * time.Millisecond}
	r.fails(r.spec("fn", slow, builder.Platform{}), `stopped after 50ms; if it needs longer, raise "timeout"`)

	_, err := r.builder.Build(t.Context(), r.command(`for i in {1..5000}; do echo "step $i"; done; printf '\033[31mbroken\033[0m'; false`))
	if err == nil || len(err.Error()) > 10_000 || !strings.HasSuffix(err.Error(), "step 5000\nbroken") {
		t.Errorf("want the plain end of the output, got: %v", err)
	}
}

func TestAFailureInsideAPipelineStopsTheCommand(t *testing.T) {
	t.Parallel()
	r := newRepo(t, texts{"fn/a": "x"})
	const script = "false | cat; mkdir dist; cp a dist"
	r.fails(r.command(script), "the command failed")
	r.ships(r.build(r.command("set +o pipefail; "+script)).Code, "a")
}
