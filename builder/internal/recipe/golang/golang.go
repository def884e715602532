// Package golang is the recipe for Go: a static binary on Lambda, and a
// self-contained module on Google.
package golang

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/fnwatch/fnwatch/builder/internal/recipe"
	"github.com/fnwatch/fnwatch/builder/internal/recipe/tool"
	"github.com/fnwatch/fnwatch/internal/lazy"
)

// Recipe builds the package that Main names.
type Recipe struct {
	recipe.Function
	Main    []string
	Binary  string
	Tags    []string
	LDFlags string
	Debug   bool
	// Native builds for this machine rather than for the cloud.
	Native bool
}

// Plan salts the build with which go is on PATH, and with the variables that
// change what it writes. Its version is an input that Run finds.
func (r *Recipe) Plan() recipe.Plan {
	path, _ := exec.LookPath("go") // Run reports a missing go
	settings := tool.Environ("GOFLAGS=", "GOEXPERIMENT=", "GOFIPS140=", "GOTOOLCHAIN=", "GOROOT=", "GOWORK=", "GOENV=", "GOPRIVATE=", "GONOPROXY=")
	return recipe.Plan{Salt: recipe.Salt(append(settings, recipe.Real(path))...)}
}

// Run compiles the function.
func (r *Recipe) Run(ctx context.Context, dir string) (recipe.Result, error) {
	path, err := find()
	if err != nil {
		return recipe.Result{}, err
	}
	b := &build{Recipe: r, inputs: recipe.NewTracker(r.Function), out: filepath.Join(dir, "out")}
	scratch := filepath.Join(dir, "tmp") // a killed compiler leaves its files behind
	if err := errors.Join(recipe.EmptyDir(b.out), recipe.EmptyDir(scratch)); err != nil {
		return recipe.Result{}, err
	}
	system, arch := "linux", "amd64"
	if r.Native {
		system, arch = runtime.GOOS, runtime.GOARCH
	} else if r.ARM() {
		arch = "arm64"
	}
	b.goTool = tool.Program{Path: path, Dir: r.Src, Env: []string{
		"GOOS=" + system, "GOARCH=" + arch, "GOAMD64=v1", "GOARM64=v8.0",
		"CGO_ENABLED=0", "GO111MODULE=on", "GOTMPDIR=" + scratch,
	}}

	run := b.binary
	if r.Google {
		run = b.source
	}
	result, err := run(ctx)
	result.Inputs = b.inputs.Inputs()
	return result, err
}

// Close does nothing, as go keeps its own cache.
func (r *Recipe) Close() error { return nil }

// Toolchain returns the version of the go that would build the function.
func (r *Recipe) Toolchain(ctx context.Context) (string, error) {
	path, err := find()
	if err != nil {
		return "", err
	}
	version, err := tool.Program{Path: path, Dir: r.Src}.Run(ctx, "env", "GOVERSION")
	return strings.TrimPrefix(strings.TrimSpace(string(version)), "go"), err
}

func find() (string, error) {
	path, err := exec.LookPath("go")
	if err != nil {
		return "", errors.New("go is not on PATH; install Go from https://go.dev/dl/")
	}
	return path, nil
}

// build is one run of the recipe.
type build struct {
	*Recipe
	goTool tool.Program
	inputs *recipe.Tracker
	out    string
}

// binary builds Lambda's form.
func (b *build) binary(ctx context.Context) (recipe.Result, error) {
	name := cmp.Or(b.Binary, "bootstrap")
	binary := filepath.Join(b.out, "binary")

	// Listing only reads, so it need not hold up the compiler.
	var group errgroup.Group
	group.Go(func() error { return b.compile(ctx, binary) })
	program, err := b.load(ctx)
	if err := cmp.Or(group.Wait(), err); err != nil {
		return recipe.Result{}, err
	}
	if program.root.Name != "main" {
		return recipe.Result{}, fmt.Errorf("%s is package %s, and Lambda runs a program; set \"main\" to a package main",
			b.Show(program.root.Dir), program.root.Name)
	}
	return recipe.Result{Outputs: []recipe.Output{{From: binary, To: name}}}, nil
}

// compile leaves out everything that differs between two checkouts: paths, the
// VCS stamp and the build id. Symbols go too; stack traces do not need them.
// A build for a debugger keeps the paths and the symbols.
func (b *build) compile(ctx context.Context, output string) error {
	flags := []string{"-ldflags", "-s -w " + b.LDFlags + " -buildid="}
	if b.Debug {
		flags = []string{"-ldflags", b.LDFlags, "-gcflags", "all=-N -l"}
	}
	_, err := b.call(ctx, append([]string{"build", "-o", output}, flags...)...)
	return err
}

// position matches the file at the start of a compiler's message.
var position = lazy.Regexp(`(?m)^\S[^:\n]*\.(go|s|mod|work):\d`)

// call runs a go subcommand on the function's package.
func (b *build) call(ctx context.Context, args ...string) ([]byte, error) {
	args = append(args, fmt.Sprint("-trimpath=", !b.Debug), "-buildvcs=false")
	if len(b.Tags) > 0 {
		args = append(args, "-tags", strings.Join(b.Tags, ","))
	}
	args = append(args, "--")
	for _, name := range b.Main {
		// To go, "cmd/api" is a package of the standard library.
		if filepath.IsLocal(name) && recipe.Exists(filepath.Join(b.Src, name)) {
			name = "./" + filepath.ToSlash(filepath.Clean(name))
		}
		args = append(args, name)
	}

	out, err := b.goTool.Run(ctx, args...)
	if failure, ok := errors.AsType[*tool.Failure](err); ok {
		failure.Output = position().ReplaceAllStringFunc(failure.Output, func(match string) string {
			file, line, _ := strings.Cut(match, ":")
			return b.Show(recipe.Resolve(b.Src, file)) + ":" + line
		})
		return nil, fmt.Errorf("go %s failed:\n%w", args[0], err)
	}
	return out, err
}
