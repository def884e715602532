package runner

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const nodeFramework = "@google-cloud/functions-framework"

//go:embed google.cjs
var googleNode string

// nodeFramework also returns the packages that Google's build would install, as the project has them.
func (p *pool) nodeFramework(ctx context.Context) (command, map[string]string, error) {
	node, err := findNode(ctx)
	if err != nil {
		return command{}, nil, err
	}
	p.warnOfVersion("Node.js", strings.TrimPrefix(p.spec.Runtime, "nodejs"), node)
	p.warnOfStrayPackages()
	packages, err := p.declaredPackages()
	if err != nil {
		return command{}, nil, err
	}
	cmd := p.command(map[string]string{"NODE_ENV": "production"})
	framework := filepath.Join(p.task.root(), "node_modules", nodeFramework)
	if cmd.ReadsCode = exists(framework); !cmd.ReadsCode {
		framework = cmp.Or(findPackage(p.local.Source, nodeFramework), globalNodeFramework())
	}
	if framework == "" {
		return command{}, nil, fmt.Errorf("%w: Google's Functions Framework is not installed; in %s, run: npm install %s",
			ErrUnavailable, cmp.Or(p.local.Source, "its folder"), nodeFramework)
	}
	// A function registers itself by importing the framework, so it must get the very copy that runs it.
	packages[nodeFramework] = framework
	cmd.Path, cmd.Args, cmd.Shim = node.Path, []string{"-e", nodeScript(googleNode), framework}, true
	return cmd, packages, nil
}

func (p *pool) declaredPackages() (map[string]string, error) {
	var manifest struct {
		Main                                        string
		Dependencies, OptionalDependencies, Scripts map[string]string
	}
	// The framework reports a manifest that is missing or broken.
	data, _ := os.ReadFile(filepath.Join(p.task.root(), "package.json"))
	_ = json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), &manifest)

	mainIsBuilt := len(manifest.Scripts) > 0 && filepath.Ext(manifest.Main) != "" && !exists(filepath.Join(p.task.root(), manifest.Main))
	if mainIsBuilt {
		return nil, fmt.Errorf(`%w: the package has no %s, and the local cloud does not run the scripts of package.json, such as gcp-build; add "build: node" to the function`, ErrUnavailable, manifest.Main)
	}
	packages := map[string]string{}
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(manifest.Dependencies)), slices.Sorted(maps.Keys(manifest.OptionalDependencies))) {
		_, needed := manifest.Dependencies[name]
		shipped := exists(filepath.Join(p.task.root(), "node_modules", name))
		if dir := findPackage(p.local.Source, name); dir != "" {
			packages[name] = dir
		} else if needed && !shipped && name != nodeFramework {
			// The cloud would install it, so a failure here says nothing about the code.
			return nil, fmt.Errorf("%w: its dependency %s is not installed; in %s, run: npm install", ErrUnavailable, name, cmp.Or(p.local.Source, "its folder"))
		}
	}
	return packages, nil
}

// globalNodeFramework returns the framework's folder from behind its command on PATH, or "".
func globalNodeFramework() string {
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		// The command links to build/src/main.js. On Windows it is a wrapper, with the package beside or above it.
		script, err := filepath.EvalSymlinks(filepath.Join(dir, "functions-framework"))
		if err != nil || !filepath.IsAbs(dir) {
			continue
		}
		if found := findPackage(filepath.Dir(script), nodeFramework); found != "" {
			return found
		}
	}
	return ""
}
