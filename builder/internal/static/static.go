// Package static finds what keeps a Node or Python package from loading,
// without running any of it.
//
// It follows imports from the handler as the runtime would. A finding is an error
// only if loading is sure to fail; whatever may yet turn out well is at most a warning.
package static

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/fnwatch/fnwatch/builder/internal/recipe"
	"github.com/fnwatch/fnwatch/builder/internal/script"
)

// Package is the code to check.
type Package struct {
	Code Archive
	// Layer holds the dependencies, or is nil.
	Layer Archive
	// Bundles spare the check from parsing what the bundler has just written.
	Bundles []recipe.Bundle
}

// Target is the function that a package is for.
type Target struct {
	Google                         bool
	Runtime, Handler, Architecture string
	// Wrapped is the handler that a variable names, for a Handler that is a tracer's.
	Wrapped string
	// SourceFile is the file that Google is told to load.
	SourceFile string
	// RunScripts says which scripts Google's build runs, as in buildpack.Env.
	RunScripts string
	// Layers is set if the function has layers besides the package's own.
	Layers bool
	// Offline is set if the cloud was not asked, so it may add layers and variables.
	Offline bool
	// SearchPath is NODE_PATH or PYTHONPATH.
	SearchPath string
	// Steered is set if a wrapper or an option changes how the runtime loads code.
	Steered bool
}

// version returns the first number in a Node runtime's name, the minor version
// of a Python runtime, or 0.
func (t Target) version() int {
	name := strings.TrimSuffix(t.Runtime, ".x")
	for _, prefix := range []string{"nodejs", "python3.", "python3"} {
		if rest, ok := strings.CutPrefix(name, prefix); ok {
			n, _ := strconv.Atoi(rest)
			return n
		}
	}
	return 0
}

// Checker checks one function's packages. It remembers each file that it has
// parsed and where its imports lead, so that a save costs only what changed.
// It is not safe for concurrent use.
type Checker struct {
	// Parsed holds the files that the last check met, by content. The caller may
	// store it between processes.
	Parsed map[string]*Facts
	// Pythons parse Python source.
	Pythons *Pythons

	target Target
	tree   *tree
}

// Facts are what parsing one file tells. They depend on nothing else.
type Facts struct {
	Broken *script.Problem `json:",omitempty"`
	// Script and Python are both nil for a file that cannot be looked into.
	Script *script.Module `json:",omitempty"`
	Python *pythonModule  `json:",omitempty"`
}

// Report is the outcome of a check.
type Report struct {
	Errors, Warnings []string
	// Skipped is set if a tool that the check needs is missing. A warning names it.
	Skipped bool
}

// Check examines a package. Its error means that the check itself could not run.
func (c *Checker) Check(ctx context.Context, pkg Package, target Target) (Report, error) {
	if c.tree == nil || target != c.target || !c.tree.update(pkg) {
		c.tree, c.target = newTree(pkg), target
	}
	trusted := slices.DeleteFunc(slices.Clone(pkg.Bundles), func(b recipe.Bundle) bool { return b.Unparsed })
	report, err := c.walk(ctx, pkg.Bundles, trusted)
	if err == nil && len(trusted) > 0 && len(report.Errors) > 0 {
		// A bundler does not say which imports are guarded, nor on which line.
		report, err = c.walk(ctx, pkg.Bundles, nil)
	}
	if err != nil {
		c.tree = nil // it may have taken a file that it could not read for an absent one
	}
	return report, err
}

// walk is one pass from the handler through all that it imports.
type walk struct {
	*Checker
	ctx      context.Context
	language language
	// trusted are the bundles to take as the bundler describes them, without parsing.
	bundles, trusted []recipe.Bundle

	reached  map[*file]script.When
	queue    []*file
	findings []finding
	// hooked is set if some code changes where modules are found.
	hooked bool
}

// language is what a walk does differently for each runtime.
type language interface {
	// start reaches the handler's file.
	start() error
	// parse reads a file. It may be called concurrently.
	parse(f *file, source []byte) (*Facts, error)
	// follow reaches what a parsed file imports.
	follow(f *file, when script.When)
	// finish checks what needs every file to have been parsed.
	finish()
}

func (c *Checker) walk(ctx context.Context, bundles, trusted []recipe.Bundle) (Report, error) {
	w := &walk{Checker: c, ctx: ctx, bundles: bundles, trusted: trusted, reached: make(map[*file]script.When, len(c.Parsed))}
	switch name := c.target.Runtime; {
	case strings.HasPrefix(name, "python3"):
		w.language = &python{walk: w}
	case strings.HasPrefix(name, "nodejs"), name == "":
		w.language = &node{walk: w}
	default:
		return Report{}, nil
	}
	err := w.language.start()
	for err == nil && len(w.queue) > 0 {
		wave := w.queue
		w.queue = nil
		if err = w.parseAll(wave); err != nil {
			break
		}
		for _, f := range wave {
			if broken := f.facts.Broken; broken != nil {
				w.note(f, broken.Line, certain, w.reached[f], "syntax error: %s", broken.Text)
			} else {
				w.language.follow(f, w.reached[f])
			}
		}
	}
	if absent, ok := errors.AsType[noInterpreter](err); ok {
		return Report{Warnings: []string{absent.Error()}, Skipped: true}, nil
	}
	if err == nil {
		w.language.finish()
	}
	if err = cmp.Or(err, c.tree.err); err != nil {
		return Report{}, err
	}
	w.forgetUnreached()
	return w.report(), nil
}

// reach queues a file, unless it was reached before with as much certainty.
// Dependencies are followed only as far as they are sure to load.
func (w *walk) reach(f *file, when script.When) {
	before, met := w.reached[f]
	worthFollowing := when == script.AtLoad || (when == script.Later && !f.dependency)
	if worthFollowing && (!met || when < before) {
		w.reached[f] = when
		w.queue = append(w.queue, f)
	}
}

// parseAll gives each file its facts.
func (w *walk) parseAll(files []*file) error {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	started := map[*file]bool{}
	for _, f := range files {
		if bundle := w.bundleAt(w.trusted, f); bundle != nil {
			f.facts, f.links, f.trusted = &Facts{Script: &bundle.Module}, nil, true
			continue
		}
		if (f.facts != nil && !f.trusted) || started[f] {
			continue
		}
		f.facts, f.links, f.trusted = w.Parsed[f.key()], nil, false
		if f.facts == nil {
			started[f] = true
			group.Go(func() error {
				source, err := w.tree.read(f)
				if err = cmp.Or(w.ctx.Err(), err); err == nil {
					f.facts, err = w.language.parse(f, source)
				}
				return err
			})
		}
	}
	return group.Wait()
}

func (w *walk) bundleAt(bundles []recipe.Bundle, f *file) *recipe.Bundle {
	for i := range bundles {
		if f.mount == taskRoot && f.Path == bundles[i].Path {
			return &bundles[i]
		}
	}
	return nil
}

func (w *walk) forgetUnreached() {
	w.Parsed = make(map[string]*Facts, len(w.reached))
	for f := range w.reached {
		if !f.trusted {
			w.Parsed[f.key()] = f.facts
		}
	}
}

// searchPath returns the folders that a variable adds, and whether any lies outside the package.
func (w *walk) searchPath() (dirs []string, outside bool) {
	for dir := range strings.SplitSeq(w.target.SearchPath, ":") {
		if dir == "" || strings.HasPrefix(dir, "/var/runtime") {
			continue
		}
		if !path.IsAbs(dir) {
			dir = path.Join(taskRoot, dir)
		}
		dirs, outside = append(dirs, path.Clean(dir)), outside || !inPackage(dir)
	}
	return dirs, outside
}

// doubt says what may yet clear a finding.
type doubt int

const (
	// certain is cleared by nothing.
	certain doubt = iota
	// unlessHooked is cleared by code or options that change how modules load.
	unlessHooked
	// unlessProvided is also cleared by a layer.
	unlessProvided
	// possible is never more than a warning.
	possible
)

type finding struct {
	text  string
	doubt doubt
	when  script.When
}

// note records a finding about a line of f, or about all of it if line is 0.
func (w *walk) note(f *file, line int, d doubt, when script.When, format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	if line > 0 {
		text = fmt.Sprintf("%s:%d: %s", f.Path, line, text)
	} else if f != nil {
		text = f.Path + ": " + text
	}
	w.findings = append(w.findings, finding{text, d, when})
}

func (w *walk) report() Report {
	var r Report
	_, searchesOutside := w.searchPath()
	provided := w.target.Layers || searchesOutside
	for _, f := range w.findings {
		switch hooked := w.hooked || w.target.Steered; {
		case f.when == script.Guarded, f.doubt == unlessProvided && provided:
		case f.doubt == unlessProvided && w.target.Offline:
			r.Warnings = append(r.Warnings, f.text+", unless a layer has it")
		case f.when == script.Later, f.doubt == possible, f.doubt != certain && hooked:
			r.Warnings = append(r.Warnings, f.text)
		default:
			r.Errors = append(r.Errors, f.text)
		}
	}
	r.Errors = distinct(r.Errors, nil)
	r.Warnings = distinct(r.Warnings, r.Errors)
	return r
}

// distinct returns the first few of texts, less repeats and those in except. One
// cause, such as a package that is not installed, often makes hundreds.
func distinct(texts, except []string) (kept []string) {
	const shown = 10
	for _, text := range texts {
		if len(kept) < shown && !slices.Contains(kept, text) && !slices.Contains(except, text) {
			kept = append(kept, text)
		}
	}
	return kept
}

// noteMissingExport reports that the handler's file does not define its function.
func (w *walk) noteMissingExport(f *file, d doubt, verb, name string, has []string) {
	const text = `%s %s, which the handler names%s; add it, or correct "handler"`
	others := ""
	if has = slices.DeleteFunc(slices.Clone(has), func(name string) bool { return strings.HasPrefix(name, "__") }); len(has) > 0 {
		slices.Sort(has)
		others = " (it has " + recipe.Several(slices.Compact(has)) + ")"
	}
	w.note(f, 0, d, script.AtLoad, text, verb, name, others)
}

// noteMissingHandler reports that find does not find the file that a handler needs.
func (w *walk) noteMissingHandler(handler, name string, d doubt, find func() *file) {
	if other := w.tree.inOtherCase(find); other != nil {
		w.note(nil, 0, d, script.AtLoad, "the handler's file %s", wrongCase(name, other))
	} else if d == possible || !w.target.Offline { // every build warns of the function's own handler
		w.note(nil, 0, d, script.AtLoad, `the package has no %s, which the handler %s needs; ship it, or correct the handler`, name, handler)
	}
}
