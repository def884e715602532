package framework

import (
	"bytes"
	"context"
	"fmt"
	"go/token"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"text/template"

	"github.com/fnwatch/fnwatch/internal/emulator/internal/runner"
)

const goFramework = "github.com/GoogleCloudPlatform/functions-framework-go"

// goMain serves a function that registers itself, or else an exported one. A
// plain HTTP handler needs no framework, so it runs with nothing downloaded.
var goMain = template.Must(template.New("").Parse(`package main

import (
	"log"
	"os"
{{if .Registers}}
	_ {{printf "%q" .Package}}
	"` + goFramework + `/funcframework"
{{else if eq .Signature "http"}}
	"net/http"
	function {{printf "%q" .Package}}
{{else}}
	"context"
	function {{printf "%q" .Package}}
	"` + goFramework + `/funcframework"
{{end}}
)

func main() {
{{if and (not .Registers) (eq .Signature "http")}}
	log.Fatal(http.ListenAndServe("` + loopback + `:"+os.Getenv("PORT"), http.HandlerFunc(function.{{.EntryPoint}})))
{{else}}
	{{if not .Registers}}
	register := funcframework.Register{{if eq .Signature "cloudevent"}}Cloud{{end}}EventFunctionContext
	if err := register(context.Background(), "/", function.{{.EntryPoint}}); err != nil {
		log.Fatal(err)
	}
	{{end}}
	log.Fatal(funcframework.StartHostPort("` + loopback + `", os.Getenv("PORT")))
{{end}}
}
`))

func useGo(ctx context.Context, fn Function, command *runner.Command) error {
	command.Path = filepath.Join(fn.Tree.Scratch, fmt.Sprintf("%s-%x.exe", fn.Signature, fn.EntryPoint))
	if exists(command.Path) {
		return nil
	}
	if _, err := exec.LookPath("go"); err != nil {
		return fmt.Errorf("%w: go is not on PATH; install Go", ErrUnavailable)
	}
	deps, err := runGo(ctx, fn.Tree.Path, "list", "-deps", ".")
	if err != nil {
		return err
	}
	packages := strings.Fields(deps) // The function's own comes last.
	data := struct {
		Function
		Package   string
		Registers bool
	}{fn, packages[len(packages)-1], slices.Contains(packages, goFramework+"/functions")}
	if !data.Registers && !token.IsIdentifier(fn.EntryPoint) {
		return fmt.Errorf("the entry point %q is not the name of a Go function", fn.EntryPoint)
	}
	var main bytes.Buffer
	if err := goMain.Execute(&main, data); err != nil {
		return err
	}

	// Another invocation may be building too, so the program takes its name last.
	dir, err := os.MkdirTemp(fn.Tree.Scratch, "build")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	source, program := filepath.Join(dir, "main.go"), filepath.Join(dir, "main.exe")
	if err := os.WriteFile(source, main.Bytes(), 0o600); err != nil {
		return err
	}
	if _, err := runGo(ctx, fn.Tree.Path, "build", "-o", program, source); err != nil {
		return err
	}
	if err := os.Rename(program, command.Path); !exists(command.Path) {
		return err
	}
	return nil
}

// runGo runs the go command with only the modules that are vendored or already downloaded.
func runGo(ctx context.Context, dir string, args ...string) (string, error) {
	mode := "-mod=mod" // The buildpack tidies go.mod too.
	if exists(filepath.Join(dir, "vendor")) {
		mode = "-mod=vendor"
	}
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	cmd.Env = append(cmd.Environ(), "GOFLAGS=-buildvcs=false "+mode,
		"GOPROXY=off", "GONOPROXY=none", "GOSUMDB=off", "GOTOOLCHAIN=local", "GOWORK=off", "GOOS=", "GOARCH=")
	out, err := cmd.Output()
	switch message := strings.TrimSpace(stderr.String()); {
	case err == nil:
		return string(out), nil
	case strings.Contains(message, "GOPROXY=off"):
		return "", fmt.Errorf("%w: some of its modules are not downloaded; in its folder, run: go get . %s/funcframework\n%s", ErrUnavailable, goFramework, message)
	default:
		return "", fmt.Errorf("the function does not compile: %w\n%s", err, message)
	}
}
