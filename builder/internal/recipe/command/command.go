// Package command is the recipe that runs any shell command and ships what it
// writes.
package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/fnwatch/fnwatch/builder/internal/disk"
	"github.com/fnwatch/fnwatch/builder/internal/recipe"
)

// defaultTimeout leaves room for a cold Rust or Gradle build.
const defaultTimeout = 10 * time.Minute

// Recipe runs Command in the source folder.
type Recipe struct {
	recipe.Function
	Command string
	Output  string // by default the source folder
	Prefix  string
	Timeout time.Duration
	// Declared are the inputs that the config lists, which the builder tracks.
	Declared []string
}

// Plan never allows a skip unless inputs are declared: a command can read anything.
func (r *Recipe) Plan() recipe.Plan {
	var plan recipe.Plan
	if !r.inPlace() {
		plan.Generated = []string{r.Output}
	}
	if len(r.Declared) == 0 {
		plan.Always = true
		plan.Inputs.Trees = []recipe.Tree{{Dir: r.Src}}
		plan.Generated = append(plan.Generated, r.scratch()...)
	}
	return plan
}

// inPlace reports whether the command works on the very folder that ships, as
// "npm ci" does.
func (r *Recipe) inPlace() bool { return r.Output == "" || disk.Within(r.Output, r.Src) }

// scratch returns the folders where Cargo, Maven and Gradle keep intermediate
// files, which change on every run.
func (r *Recipe) scratch() []string {
	if r.inPlace() {
		return nil
	}
	var dirs []string
	for _, tool := range []struct{ manifest, dir string }{
		{"Cargo.toml", "target"},
		{"pom.xml", "target"},
		{"build.gradle", "build"},
		{"build.gradle", ".gradle"},
		{"build.gradle.kts", "build"},
		{"build.gradle.kts", ".gradle"},
	} {
		if recipe.Exists(filepath.Join(r.Src, tool.manifest)) {
			dirs = append(dirs, filepath.Join(r.Src, tool.dir))
		}
	}
	return dirs
}

// Run runs the command as if its output had never been built, and ships a
// snapshot of what it wrote.
func (r *Recipe) Run(ctx context.Context, dir string) (recipe.Result, error) {
	to := path.Clean(r.Prefix)
	if r.inPlace() {
		shipped := recipe.Output{From: cmp.Or(r.Output, r.Src), To: to, Kind: recipe.Source}
		return recipe.Result{Outputs: []recipe.Output{shipped}}, r.execute(ctx)
	}
	for _, needed := range append([]string{r.Project}, r.Declared...) {
		if disk.Within(r.Output, needed) {
			return recipe.Result{}, fmt.Errorf("output %s holds %s, which the build needs; give the command a folder of its own to write to",
				r.Show(r.Output), r.Show(needed))
		}
	}

	snapshot := filepath.Join(dir, "output")
	strays, err := r.produce(ctx, snapshot)
	if err != nil {
		return recipe.Result{}, err
	}
	shipped := recipe.Output{From: snapshot, To: to}
	switch ext := strings.ToLower(filepath.Ext(r.Output)); {
	case recipe.IsDir(snapshot):
	case ext == ".zip" || ext == ".jar":
		shipped.Kind = recipe.Zip
	default:
		shipped.To = path.Join(to, filepath.Base(r.Output))
	}
	result := recipe.Result{Outputs: []recipe.Output{shipped}}
	if len(strays) > 0 {
		result.Warnings = []string{fmt.Sprintf("left out because the command did not write them: %s; keep only build output in %s",
			recipe.Several(strays), r.Show(r.Output))}
	}
	return result, nil
}

// produce runs the command with its old output out of the way, and replaces
// snapshot with the new. It returns the old files that nothing here wrote.
func (r *Recipe) produce(ctx context.Context, snapshot string) (strays []string, err error) {
	old, err := newStash(r.Output, r.Project)
	if err != nil {
		return nil, fmt.Errorf("setting %s aside: %w", r.Show(r.Output), err)
	}
	defer func() {
		kept, restoreErr := old.restore()
		for _, file := range kept {
			strays = append(strays, r.Show(file))
		}
		err = errors.Join(err, restoreErr)
	}()

	if err := r.execute(ctx); err != nil {
		return nil, err
	}
	wrote, err := holdsFiles(r.Output)
	if err != nil {
		return nil, err
	}
	if !wrote {
		return nil, fmt.Errorf("the command succeeded but wrote nothing to %s; check \"output\", and that the command rebuilds output that is missing",
			r.Show(r.Output))
	}
	if err := old.discard(snapshot); err != nil {
		return nil, err
	}
	return nil, capture(r.Output, snapshot)
}

// Close does nothing, as no process outlives a run.
func (r *Recipe) Close() error { return nil }
