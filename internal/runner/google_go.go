package runner

import (
	"bytes"
	"context"
	"fmt"
	"go/token"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"github.com/fnwatch/fnwatch/internal/proc"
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

func (p *pool) goFramework(ctx context.Context) (command, error) {
	cmd := p.command(nil)
	cmd.Path = filepath.Join(p.task.scratch(), fmt.Sprintf("%s-%x-%t.exe", p.spec.Signature, p.spec.Handler, p.inspected()))
	if exists(cmd.Path) {
		return p.underDelve(cmd), nil
	}
	return p.underDelve(cmd), p.compile(ctx, cmd.Path)
}

// underDelve has Delve run cmd, if the function is being inspected.
func (p *pool) underDelve(cmd command) command {
	if !p.inspected() {
		return cmd
	}
	delve, err := exec.LookPath("dlv")
	if err != nil {
		p.runner.warn(p.spec.ID, "no debugger can attach, as Delve is not on PATH; run: go install github.com/go-delve/delve/cmd/dlv@latest")
		return cmd
	}
	listen := "--listen=" + loopback + ":" + strconv.Itoa(p.local.InspectPort)
	cmd.Path, cmd.Args = delve, []string{"exec", "--headless", "--accept-multiclient", "--continue", listen, cmd.Path}
	return cmd
}

func (p *pool) compile(ctx context.Context, to string) error {
	if _, err := exec.LookPath("go"); err != nil {
		return fmt.Errorf("%w: go is not on PATH; install Go", ErrUnavailable)
	}
	deps, err := runGo(ctx, p.task.root(), "list", "-deps", ".")
	if err != nil {
		return err
	}
	packages := strings.Fields(deps) // The function's own comes last.
	data := struct {
		Signature  Signature
		EntryPoint string
		Package    string
		Registers  bool
	}{p.spec.Signature, p.spec.Handler, packages[len(packages)-1], slices.Contains(packages, goFramework+"/functions")}
	if !data.Registers && !token.IsIdentifier(p.spec.Handler) {
		return fmt.Errorf("the entry point %q is not the name of a Go function", p.spec.Handler)
	}
	var main bytes.Buffer
	if err := goMain.Execute(&main, data); err != nil {
		return err
	}

	// Another version may be building too, so the program takes its name last.
	dir, err := os.MkdirTemp(p.task.scratch(), "build")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	source, program := filepath.Join(dir, "main.go"), filepath.Join(dir, "main.exe")
	if err := os.WriteFile(source, main.Bytes(), 0o600); err != nil {
		return err
	}
	args := []string{"build", "-o", program}
	if p.inspected() {
		args = append(args, "-gcflags=all=-N -l")
	}
	if _, err := runGo(ctx, p.task.root(), append(args, source)...); err != nil {
		return err
	}
	if err := os.Rename(program, to); !exists(to) {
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
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &stdout, &stderr
	cmd.Env = append(cmd.Environ(), "GOFLAGS=-buildvcs=false "+mode,
		"GOPROXY=off", "GONOPROXY=none", "GOSUMDB=off", "GOTOOLCHAIN=local", "GOWORK=off", "GOOS=", "GOARCH=")
	err := proc.Run(cmd)
	switch message := strings.TrimSpace(stderr.String()); {
	case err == nil:
		return stdout.String(), nil
	case strings.Contains(message, "GOPROXY=off"):
		return "", fmt.Errorf("%w: some of its modules are not downloaded; in its folder, run: go get . %s/funcframework\n%s", ErrUnavailable, goFramework, message)
	default:
		return "", &LoadError{Reason: "the function does not compile:\n" + message}
	}
}
