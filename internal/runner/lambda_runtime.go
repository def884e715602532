package runner

import (
	"cmp"
	"context"
	"debug/elf"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"
)

// initTime is what a runtime gets for starting up, on top of the function's timeout.
const initTime = 10 * time.Second

var (
	//go:embed lambda.cjs
	lambdaNode string
	//go:embed lambda.py
	lambdaPython string
)

// startLambda returns once the runtime asks for its first event.
func (in *instance) startLambda(ctx context.Context) (err error) {
	if in.api, err = serveRuntimeAPI(); err != nil {
		return err
	}
	if err := in.launchRuntime(ctx); err != nil {
		return err
	}
	var result Result
	limit := initTime + in.pool.spec.Timeout
	select {
	case <-in.api.polled:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case a := <-in.api.answers:
		result = a.read(nil)
	case <-in.exited:
		result = failure("Runtime.ExitError", in.exitReason())
	case <-in.pool.startLimit(limit):
		result = failure("Sandbox.Timedout", fmt.Sprintf("The function did not load in %s", limit))
	}
	return &LoadError{Reason: result.Problem(), payload: result.Payload}
}

func (in *instance) launchRuntime(ctx context.Context) error {
	p, env := in.pool, map[string]string{"AWS_LAMBDA_RUNTIME_API": in.api.addr}
	if version, ok := strings.CutPrefix(p.spec.Runtime, "nodejs"); ok {
		node, err := findNode(ctx)
		if err != nil {
			return err
		}
		major := strings.TrimSuffix(version, ".x")
		p.warnOfVersion("Node.js", major, node)
		p.warnOfStrayPackages()
		searched := []string{p.layer("nodejs/node" + major + "/node_modules"), p.layer("nodejs/node_modules")}
		cmd := p.lambdaCommand()
		cmd.Env["NODE_PATH"] = pathList(slices.Concat(searched, []string{cmd.Env["NODE_PATH"]})...)
		cmd.Path, cmd.Args, cmd.Shim = node.Path, slices.Concat(node.Flags, []string{"-e", nodeScript(lambdaNode), p.layer("")}), true
		return in.launch(cmd, env, p.lambdaPackages(searched))
	}
	if version, ok := strings.CutPrefix(p.spec.Runtime, "python"); ok {
		python, err := findPython(ctx, version)
		if err != nil {
			return err
		}
		p.warnOfVersion("Python", version, python)
		cmd := p.lambdaCommand()
		searched := pathList(p.task.root(), p.layer("python/lib/python"+version+"/site-packages"), p.layer("python"))
		site := pathList(slices.Concat(virtualSites(p.local.Source), python.Site)...)
		cmd.Path, cmd.Args, cmd.Shim = python.Path, []string{"-uBSc", pythonPrelude + lambdaPython, searched, site}, true
		return in.launch(cmd, env, nil)
	}
	if strings.HasPrefix(p.spec.Runtime, "provided") {
		return in.launchBootstrap(env)
	}
	return fmt.Errorf("%w: the local cloud cannot run %s; it runs Node.js, Python and provided runtimes", ErrUnavailable, p.spec.Runtime)
}

func (p *pool) lambdaCommand() command {
	task := p.task.root()
	env := map[string]string{
		"AWS_REGION":                p.spec.Region,
		"AWS_DEFAULT_REGION":        p.spec.Region,
		"AWS_EXECUTION_ENV":         "AWS_Lambda_" + p.spec.Runtime,
		"AWS_LAMBDA_FUNCTION_NAME":  p.spec.Name,
		"AWS_EC2_METADATA_DISABLED": "true",
		"LAMBDA_TASK_ROOT":          task,
		"_HANDLER":                  p.spec.Handler,
		"LANG":                      "C.UTF-8",
		"TZ":                        "UTC",
		"PATH":                      pathList(os.Getenv("PATH"), p.layer("bin")),
		"LD_LIBRARY_PATH":           pathList(task, filepath.Join(task, "lib"), p.layer("lib")),
	}
	if !p.local.Credentials {
		// These open nothing, and keep an SDK from looking for the user's.
		env["AWS_ACCESS_KEY_ID"], env["AWS_SECRET_ACCESS_KEY"] = "local", "local"
	}
	return p.command(env)
}

// layer returns the path that stands in for one under /opt, or "" if there are no layers.
func (p *pool) layer(name string) string {
	if p.layers == nil {
		return ""
	}
	return filepath.Join(p.layers.root(), name)
}

// lambdaPackages lists what a function can load from outside its zip: the packages of its layers,
// and the AWS SDK, which the project's copy stands in for.
func (p *pool) lambdaPackages(searched []string) map[string]string {
	packages := map[string]string{}
	var add func(dir, scope string)
	add = func(dir, scope string) {
		entries, _ := os.ReadDir(dir) // Most functions have none of these folders.
		for _, entry := range entries {
			if name := entry.Name(); strings.HasPrefix(name, "@") {
				add(filepath.Join(dir, name), name+"/")
			} else if !entry.Type().IsRegular() && packages[scope+name] == "" {
				packages[scope+name] = filepath.Join(dir, name)
			}
		}
	}
	for _, dir := range searched {
		add(dir, "")
	}
	for dir := range upFrom(p.local.Source) {
		add(filepath.Join(dir, "node_modules", "@aws-sdk"), "@aws-sdk/")
	}
	return packages
}

// launchBootstrap tries a foreign binary before blaming it, since the system may emulate its machine.
func (in *instance) launchBootstrap(env map[string]string) error {
	p := in.pool
	for _, bootstrap := range []string{filepath.Join(p.task.root(), "bootstrap"), p.layer("bootstrap")} {
		if !exists(bootstrap) {
			continue
		}
		cmd := p.lambdaCommand()
		cmd.Path = bootstrap
		if err := in.launch(p.underDelve(cmd), env, nil); err != nil {
			return explain(bootstrap, err)
		}
		return nil
	}
	return errors.New("there is no bootstrap at the root of the zip or of a layer")
}

var architectures = map[elf.Machine]string{elf.EM_X86_64: "amd64", elf.EM_AARCH64: "arm64"}

// explain says why a bootstrap did not start.
func explain(path string, err error) error {
	const host = runtime.GOOS + "/" + runtime.GOARCH
	if binary, elfErr := elf.Open(path); elfErr == nil {
		defer binary.Close()
		if target := "linux/" + cmp.Or(architectures[binary.Machine], binary.Machine.String()); target != host {
			return fmt.Errorf("bootstrap is built for %s, which this machine (%s) cannot run; invoke it on %[1]s or in the cloud", target, host)
		}
	}
	switch {
	case errors.Is(err, fs.ErrPermission):
		return errors.New("bootstrap is not executable; give it mode 755 in the zip")
	case errors.Is(err, fs.ErrNotExist):
		return errors.New("bootstrap needs an interpreter or loader that this machine lacks; check its #! line, or link it statically")
	}
	return fmt.Errorf("bootstrap is not a program for this machine (%s): %w", host, err)
}
