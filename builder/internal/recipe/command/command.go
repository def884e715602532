// Package command is the recipe that runs any shell command and ships what it
// writes.
package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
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
	// Stage is exported as STAGE and FNWATCH_STAGE, unless it is empty.
	Stage string
	// Declared are the inputs that the config lists, which the builder tracks.
	Declared []string

	// rescues tell of files that a run replaced, until a result or an error carries them.
	rescues []string
}

// Plan never allows a skip unless inputs are declared: a command can read anything.
func (r *Recipe) Plan() recipe.Plan {
	plan := recipe.Plan{Salt: recipe.Salt(r.namedVariables()...)}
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

// folders returns those in dir. As inputs, they make the command run again if one
// that it may have made, such as node_modules, is deleted.
func folders(dir string) (paths []string) {
	entries, _ := os.ReadDir(dir) // shipping it reports a failure
	for _, entry := range entries {
		if entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") && entry.Name() != "__pycache__" {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths
}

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
		err := r.execute(ctx)
		return recipe.Result{Outputs: []recipe.Output{shipped}, Inputs: recipe.Inputs{Files: folders(shipped.From)}}, err
	}
	for _, needed := range append([]string{r.Project}, r.Declared...) {
		if disk.Within(r.Output, needed) {
			return recipe.Result{}, fmt.Errorf("output %s holds %s, which the build needs; give the command a folder of its own to write to",
				r.Show(r.Output), r.Show(needed))
		}
	}

	snapshot := filepath.Join(dir, "output")
	strays, err := r.produce(ctx, snapshot)
	if err != nil && ctx.Err() != nil {
		return recipe.Result{}, err
	}
	rescues := r.rescues
	r.rescues = nil
	if err != nil {
		for _, rescue := range rescues {
			err = fmt.Errorf("%w\n%s", err, rescue)
		}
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
	result.Warnings = append(result.Warnings, rescues...)
	return result, nil
}

// produce runs the command, and replaces snapshot with what it wrote. It returns
// the files in the output that nothing here wrote.
func (r *Recipe) produce(ctx context.Context, snapshot string) (strays []string, err error) {
	next := snapshot + ".next"
	earlier, err := list(snapshot)
	if err != nil {
		return nil, err
	}
	wrote, kept, err := r.attempt(ctx, next, earlier)
	if err != nil {
		return nil, err
	}
	stale, strays := partition(kept, earlier)

	// Files that were not written again have lost their source, or else the tool
	// keeps a record and wrote only what had changed. Then it will not repeat itself.
	firstRunLeftFiles := len(earlier) == 0 && len(strays) > 0
	if len(stale) > 0 || firstRunLeftFiles {
		again, _, err := r.attempt(ctx, next, wrote)
		wroteOthers := err == nil && !slices.Equal(again, wrote)
		if errors.Is(err, errNothing) || wroteOthers {
			return nil, fmt.Errorf("the command wrote only part of %s, and not %s; %s", r.Show(r.Output), recipe.Several(kept), rebuildAll)
		} else if err != nil {
			return nil, err
		}
	}
	for _, rel := range stale {
		if err := os.Remove(filepath.Join(r.Output, rel)); err != nil {
			return nil, err
		}
	}
	for i, rel := range strays {
		strays[i] = r.Show(filepath.Join(r.Output, rel))
	}
	return strays, errors.Join(os.RemoveAll(snapshot), os.Rename(next, snapshot))
}

const rebuildAll = `its old output is moved aside during a build, so it must write all of it again (for tsc, add "--incremental false")`

var errNothing = errors.New("wrote nothing")

// attempt runs the command with its old output out of the way, and copies the new
// to snapshot. It returns the files written, and the old ones that it put back.
// earlier are those known to be output, and so safe to lose.
func (r *Recipe) attempt(ctx context.Context, snapshot string, earlier []string) (wrote, kept []string, err error) {
	restore, err := r.setAside(ctx, earlier)
	if err != nil {
		return nil, nil, fmt.Errorf("setting %s aside: %w", r.Show(r.Output), err)
	}
	defer func() {
		var restoreErr error
		kept, restoreErr = restore()
		err = errors.Join(err, restoreErr)
	}()

	if err := r.execute(ctx); err != nil {
		if recipe.IsDir(r.stash().dir) && !recipe.Exists(r.Output) && strings.Contains(err.Error(), filepath.Base(r.Output)) {
			err = fmt.Errorf("%w\n%s is moved aside during a build, as if in a fresh clone, so the command must create it", err, r.Show(r.Output))
		}
		return nil, nil, err
	}
	if wrote, err = list(recipe.Real(r.Output)); err != nil {
		return nil, nil, err
	}
	if len(wrote) == 0 {
		return nil, nil, fmt.Errorf(`the command succeeded but %w to %s; check "output"; %s`, errNothing, r.Show(r.Output), rebuildAll)
	}
	return wrote, nil, capture(r.Output, snapshot)
}

// partition splits files into those that are in set, and the rest.
func partition(files, set []string) (in, out []string) {
	for _, file := range files {
		if _, found := slices.BinarySearch(set, file); found {
			in = append(in, file)
		} else {
			out = append(out, file)
		}
	}
	return in, out
}

// Close does nothing, as no process outlives a run.
func (r *Recipe) Close() error { return nil }
