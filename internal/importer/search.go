package importer

import (
	"cmp"
	"io/fs"
	"path"
	"path/filepath"

	"github.com/fnwatch/fnwatch/internal/lazy"
)

// These keep the search quick when init is run in the wrong place, such as a home folder.
const (
	maxVisited    = 20_000
	maxGlanced    = 1_000
	maxSourceSize = 1 << 20
)

var (
	// notOwn matches what is hidden, installed or copied, and notDeployed tests and build output.
	notOwn      = lazy.Regexp(`^(\..*|node_modules|vendor|venv|site-packages|__pycache__|cdk\.out)$|\.d\.\w+$`)
	notDeployed = lazy.Regexp(`(^|/)((__\w+__|dist|build|target|tests?|testdata)/|test_[^/]*$)|[._](test|spec)\.\w+$`)
)

// search walks a folder for handlers.
type search struct {
	Draft
	dir              string
	visited, glanced int
	// owner is the first file of a tool that deploys functions.
	owner string
	// passedOver lists what was found and not taken, by the reason.
	passedOver map[string][]string
}

func (s *search) visit(name string, entry fs.DirEntry, err error) error {
	// Tests and build output are read only to be listed, so they get a smaller limit of their own.
	if !notDeployed().MatchString(name) {
		s.visited++
	} else if s.glanced++; s.glanced > maxGlanced && entry.IsDir() {
		return fs.SkipDir
	} else if s.glanced > maxGlanced {
		return nil
	}
	switch {
	case name == ".":
		return err
	case s.visited > maxVisited:
		s.notef("the search stopped after %d files; run init nearer to the code if a function is missing", maxVisited)
		return fs.SkipAll
	case entry.IsDir() && (err != nil || notOwn().MatchString(entry.Name()) || exists(s.dir, name, "pyvenv.cfg")):
		return fs.SkipDir
	case entry.Type().IsRegular() && !notOwn().MatchString(entry.Name()):
		s.read(name)
	}
	return nil
}

func (s *search) read(name string) {
	file := filepath.Join(s.dir, name)
	kind, text, found := handlersIn(file)
	if len(found) == 0 && ownerFile().MatchString(path.Base(name)) && !notDeployed().MatchString(name) {
		s.owner = cmp.Or(s.owner, name)
	}
	for _, c := range found {
		if notDeployed().MatchString(name) {
			c.doubt = "they are tests or build output"
		}
		if c.doubt != "" {
			s.passedOver[c.doubt] = append(s.passedOver[c.doubt], c.name+" in "+name)
			continue
		}
		f := kind.function(file, text, c.name, s.dir)
		f.NeedsTrigger = c.takesEvents
		s.Functions = append(s.Functions, f)
	}
}
