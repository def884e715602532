// Package config reads fnwatch.yaml into the builder's and the deployer's types.
//
// A file is read twice. The first pass checks the keys and plain values of all of
// it, every stage included. The second lays the chosen stage over the file and the
// defaults under each function, and only then reads variables, so a variable is
// needed only where it takes effect. No error quotes a value.
package config

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/deployer"
)

// Config is a config file with its stage, defaults and variables applied.
type Config struct {
	Path      string // absolute
	Dir       string // the folder of Path
	Workspace string // the git root, else Dir
	Stage     string // empty if none was chosen
	// StageDeclared is set if Stage is one of those under "stages".
	StageDeclared bool
	// Protected forbids dev, and makes every write ask first.
	Protected bool
	// OtherProtected names the protected stages besides Stage, sorted.
	OtherProtected []string
	AWS            AWS
	GCP            GCP
	Watch          Watch
	Local          Local
	OverwriteDrift bool
	Functions      []Function // sorted by key
}

// AWS says which credentials to use. The SDK's chain fills in what is empty.
type AWS struct {
	Region, Profile string
	// Account, if set, is the only one that may be written to.
	Account string
}

// GCP says where Google functions live.
type GCP struct{ Project, Region string }

// Watch says how dev notices saves.
type Watch struct {
	Debounce time.Duration
	Poll     bool
}

// Function is one entry under "functions" or, if [Function.IsLayer], under "layers".
type Function struct {
	Key   string
	Cloud builder.Cloud
	Build builder.Spec
	// Deploy has the region and bucket of its cloud's section, unless it set its own.
	Deploy deployer.Spec
	// Invoke is the absolute path of the event that dev sends after a deploy, or empty.
	Invoke string
	Local  LocalFunction
	// Check says how a new package is checked before it is uploaded.
	Check Check
	// Layers is set if any of its layers is one of the config's own. Deploy then
	// lacks them, as their versions are not known until they are published.
	Layers []LayerUse
}

// Check is how closely a package is examined before it is uploaded.
type Check string

// The values of the key "check".
const (
	// CheckStatic reads the code, and runs none of it.
	CheckStatic Check = "static"
	// CheckLoad also imports the handler in the local runtime.
	CheckLoad Check = "load"
	CheckNone Check = "none"
)

// Subject names c in a sentence: by its stage, if it has one.
func (c *Config) Subject() string {
	if c.Stage == "" {
		return "this config"
	}
	return "the stage " + c.Stage
}

// Select returns the functions that match any of the keys or globs, sorted by
// key, or all of them if there is no pattern. Each pattern must match one. A layer's
// key stands for the functions that list it.
func (c *Config) Select(patterns []string) ([]Function, error) {
	if len(patterns) == 0 {
		return slices.Clone(c.Functions), nil
	}
	keys := make([]string, len(c.Functions))
	for i, f := range c.Functions {
		keys[i] = f.Key
	}
	chosen := make([]bool, len(keys))
	for _, pattern := range patterns {
		found := false
		for i, key := range keys {
			ok, err := path.Match(pattern, key)
			if err != nil {
				return nil, fmt.Errorf("%q is not a function's key or a valid glob", pattern)
			}
			if ok || c.Functions[i].Lists(pattern) {
				chosen[i], found = true, true
			}
		}
		if !found {
			return nil, fmt.Errorf("no function in %s matches %q; the nearest is %q", filepath.Base(c.Path), pattern, nearest(pattern, keys))
		}
	}
	var functions []Function
	for i, f := range c.Functions {
		if chosen[i] {
			functions = append(functions, f)
		}
	}
	return functions, nil
}

// Find returns the absolute path of the nearest fnwatch.yaml or fnwatch.yml, in
// dir or above it.
func Find(dir string) (path string, err error) {
	if dir, err = filepath.Abs(dir); err != nil {
		return "", err
	}
	if path = findUp(dir, "fnwatch.yaml", "fnwatch.yml"); path == "" {
		return "", fmt.Errorf("no fnwatch.yaml in %s or above it; run `fnwatch init` to write one, or name one with --config", dir)
	}
	return path, nil
}

// workspace returns the git root above dir, else dir.
func workspace(dir string) string {
	if git := findUp(dir, ".git"); git != "" {
		return filepath.Dir(git)
	}
	return dir
}

// findUp returns the first of names in the nearest folder that has one, or "".
func findUp(dir string, names ...string) string {
	for {
		for _, name := range names {
			path := filepath.Join(dir, name)
			if _, err := os.Lstat(path); err == nil {
				return path
			}
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			return ""
		}
		dir = parent
	}
}
