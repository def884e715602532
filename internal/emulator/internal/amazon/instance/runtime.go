package instance

import (
	"cmp"
	"context"
	"debug/elf"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/fnwatch/fnwatch/internal/emulator/internal/runner"
)

var (
	//go:embed shim.cjs
	nodeShim string

	//go:embed shim.py
	pythonShim string
)

// start runs the program that polls the runtime API at addr.
func (in Invocation) start(ctx context.Context, addr string) (*runner.Process, error) {
	cmd := runner.Command{Dir: in.Task, Scratch: in.Scratch, Stdout: in.Log, Env: map[string]string{
		"AWS_LAMBDA_RUNTIME_API": addr,
		"LAMBDA_TASK_ROOT":       in.Task,
		"_HANDLER":               in.Handler,
		"PATH":                   pathList(os.Getenv("PATH"), in.layer("bin")),
		"LD_LIBRARY_PATH":        pathList(in.Task, filepath.Join(in.Task, "lib"), in.layer("lib")),
	}}
	maps.Copy(cmd.Env, in.Env)

	var err error
	if version, ok := strings.CutPrefix(in.Runtime, "nodejs"); ok {
		major := strings.TrimSuffix(version, ".x")
		cmd.Env["NODE_PATH"] = pathList(in.layer("nodejs/node"+major+"/node_modules"), in.layer("nodejs/node_modules"))
		cmd.Args = []string{"-e", nodeShim, in.Layers}
		cmd.Path, err = runner.Node(ctx)
	} else if version, ok := strings.CutPrefix(in.Runtime, "python"); ok {
		cmd.Args = []string{"-uBc", pythonShim, in.Task, in.layer("python/lib/python" + version + "/site-packages"), in.layer("python")}
		cmd.Path, err = runner.Python(ctx, version)
	} else if strings.HasPrefix(in.Runtime, "provided") {
		return in.startBootstrap(cmd)
	} else {
		err = fmt.Errorf("the local cloud cannot run %s; it runs Node.js, Python and provided runtimes", in.Runtime)
	}
	if err != nil {
		return nil, err
	}
	return runner.Start(cmd)
}

func (in Invocation) layer(dir string) string { return filepath.Join(in.Layers, dir) }

func pathList(dirs ...string) string { return strings.Join(dirs, string(os.PathListSeparator)) }

// startBootstrap tries a foreign binary before blaming it, since the system may emulate its machine.
func (in Invocation) startBootstrap(cmd runner.Command) (*runner.Process, error) {
	for _, dir := range []string{in.Task, in.Layers} {
		cmd.Path = filepath.Join(dir, "bootstrap")
		if _, err := os.Stat(cmd.Path); err != nil {
			continue
		}
		process, err := runner.Start(cmd)
		if err != nil {
			return nil, explain(cmd.Path, err)
		}
		return process, nil
	}
	return nil, errors.New("there is no bootstrap at the root of the zip or of a layer")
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
