package python

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strconv"
	"strings"

	"github.com/fnwatch/fnwatch/builder/internal/recipe/tool"
	"github.com/fnwatch/fnwatch/internal/lazy"
)

const installUV = "install uv from https://docs.astral.sh/uv/"

// installer is uv or pip.
type installer struct {
	tool.Program
	name string
	// python is the version that pip runs on. uv's does not matter.
	python string
}

var pipsPython = lazy.Regexp(`\(python (\d+\.\d+)\)`)

// findInstaller returns uv, or else pip: the function's own Python's if it can.
func findInstaller(ctx context.Context, version string) (installer, error) {
	if uv, err := uvManager.find(""); err == nil {
		return installer{Program: uv, name: "uv"}, nil
	}
	for _, name := range []string{"python" + version, "python3", "python", "pip3", "pip"} {
		path, err := exec.LookPath(name)
		if err != nil {
			continue
		}
		// A pip.conf may ask for either, and neither goes with --target.
		pip := tool.Program{Path: path, Env: []string{"PIP_REQUIRE_VIRTUALENV=0", "PIP_USER=0"}}
		if strings.HasPrefix(name, "python") {
			pip.Args = []string{"-m", "pip"}
		}
		// Being on PATH is not enough: shims and Pythons without pip are common.
		out, _ := pip.Run(ctx, "--version")
		if match := pipsPython().FindSubmatch(out); match != nil {
			return installer{Program: pip, name: "pip", python: string(match[1])}, nil
		}
	}
	if err := ctx.Err(); err != nil {
		return installer{}, err
	}
	return installer{}, errors.New("neither uv nor pip is on PATH; " + installUV + ", or Python with pip")
}

var versionNumber = lazy.Regexp(`\d+(\.\w+)+`)

// describe returns the installer's name and version.
func (in installer) describe(ctx context.Context) (name, version string, err error) {
	out, err := in.Run(ctx, "--version")
	version = versionNumber().FindString(string(out))
	return in.name, version, err
}

var pythonRuntime = lazy.Regexp(`^python3\.?(\d+)$`)

// pythonVersion returns the version that the function runs on, such as "3.13".
func (r *Recipe) pythonVersion() (string, error) {
	match := pythonRuntime().FindStringSubmatch(r.Runtime)
	if match == nil {
		return "", errors.New(`dependencies are installed for the function's own Python; set "runtime" to it, such as python3.13`)
	}
	return "3." + match[1], nil
}

// machine returns the function's processor as wheels spell it.
func (r *Recipe) machine() string {
	if r.ARM() {
		return "aarch64"
	}
	return "x86_64"
}

// installArgs returns the arguments that install reqs for the function's
// platform, less the file to read and the folder to fill.
func (in installer) installArgs(reqs *requirements, version, machine string) []string {
	// Python 3.12 and later run on Amazon Linux 2023, with glibc 2.34. Earlier
	// ones have 2.26, and the newest wheels that uv can name for it are 2.17's.
	glibc := 17
	if minor, _ := strconv.Atoi(strings.TrimPrefix(version, "3.")); minor >= 12 {
		glibc = 34
	}
	if in.name == "uv" {
		args := []string{"pip", "install", "--quiet", "--no-sources", "--link-mode=copy", "--python-version=" + version,
			fmt.Sprintf("--python-platform=%s-manylinux_2_%d", machine, glibc)}
		if !reqs.unbuilt { // unlike pip, uv would refuse even source that is named outright
			args = append(args, "--only-binary=:all:")
		}
		if reqs.locked {
			args = append(args, "--no-deps")
		}
		return args
	}
	args := []string{"install", "--quiet", "--no-input", "--disable-pip-version-check", "--no-warn-conflicts",
		"--no-compile", "--only-binary=:all:", "--implementation=cp", "--python-version=" + version}
	if reqs.locked {
		args = append(args, "--no-deps")
	}
	for ; glibc >= 5; glibc-- { // pip does not infer the older ones
		args = append(args, fmt.Sprintf("--platform=manylinux_2_%d_%s", glibc, machine))
		if glibc == 17 {
			args = append(args, "--platform=manylinux2014_"+machine)
		}
	}
	return args
}
