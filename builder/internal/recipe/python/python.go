// Package python is the recipe that ships Python source with its dependencies:
// installed for the function's platform on Lambda, and listed on Google.
package python

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"

	"github.com/fnwatch/fnwatch/builder/internal/disk"
	"github.com/fnwatch/fnwatch/builder/internal/recipe"
	"github.com/fnwatch/fnwatch/builder/internal/recipe/tool"
)

// Layer is the folder of a Lambda layer in which Python finds packages.
const Layer = "python"

// Recipe ships the source folder and what Requirements lists.
type Recipe struct {
	recipe.Function
	Requirements string
}

// Plan salts the build with what steers the installer from outside the project.
// The source is no input, so editing it installs nothing.
func (r *Recipe) Plan() recipe.Plan {
	_, noUV := exec.LookPath("uv")
	facts := append(tool.Environ("PIP_", "UV_"), strconv.FormatBool(noUV == nil))
	b := r.newBuild("")
	if list, err := b.findList(); err == nil && list != "" && !isProject(list) && !isPipfile(list) {
		if reqs, err := b.readRequirements(list); err == nil { // Run reports errors
			facts = append(facts, reqs.variables...)
		}
	}
	return recipe.Plan{Salt: recipe.Salt(facts...)}
}

// Run installs or lists the dependencies.
func (r *Recipe) Run(ctx context.Context, dir string) (recipe.Result, error) {
	b := r.newBuild(dir)
	err := b.run(ctx)
	b.result.Inputs = b.inputs.Inputs()
	return b.result, err
}

// Close does nothing, as the installers keep their own caches.
func (r *Recipe) Close() error { return nil }

// Toolchain returns the installer that a build would run, and its version. The
// name is empty if it would run none.
func (r *Recipe) Toolchain(ctx context.Context) (name, version string, err error) {
	b := r.newBuild("")
	list, err := b.findList()
	if err != nil || list == "" {
		return "", "", nil // that is the build's error, not a toolchain's
	}
	if lock, m := b.findLock(list); lock != "" {
		program, err := m.find(filepath.Base(lock))
		if err != nil {
			return m.name, "", err
		}
		return installer{Program: program, name: m.name}.describe(ctx)
	}
	reqs, err := b.load(ctx, list)
	if installsNothing := err == nil && reqs.empty(); r.Google || installsNothing {
		return "", "", nil
	}
	version, _ = r.pythonVersion() // only a preference here
	in, err := findInstaller(ctx, version)
	if err != nil {
		return "uv or pip", "", err
	}
	return in.describe(ctx)
}

// build is one run of the recipe.
type build struct {
	*Recipe
	out, scratch string
	inputs       *recipe.Tracker
	result       recipe.Result
}

func (r *Recipe) newBuild(dir string) *build {
	return &build{
		Recipe:  r,
		out:     filepath.Join(dir, "out"),
		scratch: filepath.Join(dir, "tmp"),
		inputs:  recipe.NewTracker(r.Function),
	}
}

func (b *build) run(ctx context.Context) error {
	source := recipe.Output{From: b.Src, To: ".", Kind: recipe.Source}
	b.result.Outputs = []recipe.Output{source}
	list, err := b.findList()
	if err != nil {
		return err
	}
	if list == "" {
		b.warnOfNoList()
		return nil
	}
	reqs, err := b.load(ctx, list)
	if err == nil && !reqs.locked {
		err = b.checkSources(reqs)
	}
	if err != nil {
		return err
	}
	for _, dir := range []string{b.out, b.scratch} {
		if err := recipe.EmptyDir(dir); err != nil {
			return err
		}
	}
	defer os.RemoveAll(b.scratch)

	if b.Google {
		b.warnUnpinned(reqs, reqs.named)
		return b.listForGoogle(reqs)
	}
	if reqs.empty() {
		return nil
	}
	// The function's own files win, as they do on its author's sys.path.
	b.result.Outputs = []recipe.Output{{From: b.out, To: ".", Layer: Layer}, source}
	return b.install(ctx, reqs)
}

// listNames are the files that list dependencies, in order of preference.
var listNames = []string{"requirements.txt", "pyproject.toml", "Pipfile"}

// findList returns the file that lists the dependencies, or "" if none does.
func (b *build) findList() (string, error) {
	if b.Requirements != "" {
		if b.inputs.File(b.Requirements); !recipe.Exists(b.Requirements) {
			return "", fmt.Errorf("%s does not exist; correct \"requirements\" under \"build\"", b.Show(b.Requirements))
		}
		return b.Requirements, nil
	}
	pipfile := filepath.Join(b.Src, "Pipfile")
	for _, name := range listNames {
		list := filepath.Join(b.Src, name)
		if !b.inputs.Probe(list) {
			continue
		}
		if isProject(list) && b.inputs.Probe(pipfile) {
			if p, err := b.parseProject(list); err == nil && !p.listsDependencies() {
				continue
			}
		}
		return list, nil
	}
	return "", nil
}

// warnOfNoList says that nothing is installed, and names the list that may have been meant.
func (b *build) warnOfNoList() {
	const problem = "%s has no requirements.txt or pyproject.toml, so it ships without dependencies; "
	for dir := range recipe.Upward(filepath.Dir(b.Src)) {
		if !disk.Within(b.Project, dir) {
			break
		}
		for _, name := range listNames {
			list := filepath.Join(dir, name)
			if rel, err := filepath.Rel(b.Src, list); err == nil && b.inputs.Probe(list) {
				b.warn(problem+`to use %s, set "requirements: %s" under "build"`, b.Show(b.Src), b.Show(list), filepath.ToSlash(rel))
				return
			}
		}
	}
	if !b.Google { // where the check of the package says so
		b.warn(problem+`add one, or remove "build" if it needs none`, b.Show(b.Src))
	}
}

func (b *build) load(ctx context.Context, list string) (*requirements, error) {
	switch lock, m := b.findLock(list); {
	case lock != "":
		return b.exportLock(ctx, list, lock, m)
	case isPipfile(list):
		return nil, fmt.Errorf("%s has no Pipfile.lock beside it; run: pipenv lock", b.Show(list))
	case isProject(list):
		return b.readProject(list)
	}
	return b.readRequirements(list)
}

// warnUnpinned warns of those among names whose version reqs leaves open.
func (b *build) warnUnpinned(reqs *requirements, names []string) {
	if open := reqs.unpinned(names); len(open) > 0 {
		b.warn("%s does not pin %s, so another build may ship other versions; pin each with ==, or use uv lock",
			b.Show(reqs.files[0].path), recipe.Several(open))
	}
}

func (b *build) warn(format string, args ...any) {
	b.result.Warnings = append(b.result.Warnings, fmt.Sprintf(format, args...))
}
