// Package filter decides which files are left out of a package.
package filter

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fnwatch/fnwatch/builder/internal/ignore"
)

// Silent is the rule for files that are not worth reporting as left out.
const Silent = "-"

// VirtualEnv is the rule for a folder that holds [VirtualEnvMarker].
const (
	VirtualEnv       = "default: virtual environment"
	VirtualEnvMarker = "pyvenv.cfg"
)

// Filter judges the files of one folder, by their paths in the package.
// It is immutable once in use.
type Filter struct {
	// To is the folder's place in the package, and "" for the root.
	To string
	// Rules are the user's. They override Project, which overrides the rest.
	Rules ignore.List
	// Project is the project's ignore file, to which To is called InProject.
	Project   ignore.List
	InProject string
	// Gcloud can leave files out, but not bring back what other rules drop.
	Gcloud ignore.List

	Google        bool
	NoNodeModules bool
	Shallow       bool
	// Config is the config file, on disk.
	Config string
	// Skip holds paths on disk that no rule brings back.
	Skip []string
}

// LeftOut returns the rule that leaves out a file or folder, or "" if it ships.
// It assumes that the folders above it ship.
func (f *Filter) LeftOut(name, onDisk string, isDir bool) string {
	if (f.Shallow && isDir) || slices.Contains(f.Skip, onDisk) {
		return Silent
	}
	rule := f.match(name, isDir)
	if rule != nil && !rule.Negated {
		return rule.String()
	}
	if reason := f.byDefault(name, onDisk, isDir); reason != "" && !names(rule) {
		return reason
	}
	if p := f.Gcloud.Match(name, isDir); rule == nil && p != nil && !p.Negated {
		return p.String()
	}
	return ""
}

// Disregarded reports whether a path is left out by default. The user's rules
// count only where they bring it back.
func (f *Filter) Disregarded(name, onDisk string, isDir bool) bool {
	return f.byDefault(name, onDisk, isDir) != "" && !f.BroughtBack(name, isDir)
}

// BroughtBack reports whether a "!" rule asks for a path by name. A rule such
// as "!src/**" does not: nobody who writes it means to ship src/.env.
func (f *Filter) BroughtBack(name string, isDir bool) bool { return names(f.match(name, isDir)) }

func names(p *ignore.Pattern) bool { return p != nil && p.Negated && !p.Sweeping() }

// Along is LeftOut for each step of the slash-separated rest, from the folder
// that is at dir on disk and at name in the package.
func (f *Filter) Along(name, dir, rest string, isDir bool) string {
	for rest != "" && rest != "." {
		var step string
		step, rest, _ = strings.Cut(rest, "/")
		name, dir = path.Join(name, step), filepath.Join(dir, step)
		if rule := f.LeftOut(name, dir, isDir || rest != ""); rule != "" {
			return rule
		}
	}
	return ""
}

// Key is equal for filters that answer alike.
func (f *Filter) Key() string { return fmt.Sprintf("%#v", *f) }

func (f *Filter) match(name string, isDir bool) *ignore.Pattern {
	if p := f.Rules.Match(name, isDir); p != nil || len(f.Project) == 0 {
		return p
	}
	if f.InProject != f.To {
		rest, below := strings.CutPrefix(name, f.To)
		if isTop := rest == "" && isDir; !below || isTop {
			return nil // the config names this folder, so it ships
		}
		name = strings.TrimPrefix(path.Join(f.InProject, rest), "/")
	}
	return f.Project.Match(name, isDir)
}

func (f *Filter) byDefault(name, onDisk string, isDir bool) string {
	const own = "default: fnwatch's own file"
	base := name[strings.LastIndexByte(name, '/')+1:]
	if strings.HasPrefix(base, "fnwatch.") && (strings.HasSuffix(base, ".yaml") || strings.HasSuffix(base, ".yml")) {
		return own // also one for another stage, such as fnwatch.prod.yaml
	}
	switch base {
	case ".git", ".hg", ".svn", ".bzr", ".jj":
		return "default: version control"
	case ".fnwatch", ".fnwatchignore":
		return own
	case "__pycache__":
		return "default: Python bytecode"
	case ".venv":
		return VirtualEnv
	case ".terraform", ".serverless", ".aws-sam":
		return "default: another deploy tool's folder"
	case ".gcloudignore":
		if f.Google {
			return "default: ignore file"
		}
	case "node_modules":
		if f.NoNodeModules {
			return "default: Google installs dependencies"
		}
	}
	if pnpmState(name, base, onDisk) {
		return "default: pnpm's record of this machine"
	}
	if bookkeeping(name[:len(name)-len(base)], base) {
		return "default: an installer's record of this machine"
	}
	if onDisk == f.Config && onDisk != "" {
		return own
	}
	if scratch(base, isDir) {
		return "default: editor or OS scratch file"
	}
	return ""
}

// Receipts are what Python's installers write about themselves and the source's path.
var Receipts = []string{"INSTALLER", "REQUESTED", "direct_url.json", "uv_cache.json", "uv_build.json"}

// bookkeeping recognises the files in dir that only an installer or a build tool reads back.
func bookkeeping(dir, base string) bool {
	switch {
	case strings.HasSuffix(dir, ".dist-info/"):
		return slices.Contains(Receipts, base)
	case strings.HasSuffix(dir, "node_modules/"):
		return slices.Contains([]string{".package-lock.json", ".yarn-integrity", ".yarn-state.yml", ".vite", ".vite-temp", ".tmp"}, base)
	case strings.HasSuffix(dir, "node_modules/.pnpm/"):
		return base == "lock.yaml"
	case strings.HasSuffix(dir, ".yarn/"):
		return base == "install-state.gz"
	}
	return strings.HasPrefix(base, ".bun-tag")
}

// pnpmState recognises what pnpm writes paths and times into: its state files, and
// the scripts that it puts in .bin where npm puts links.
func pnpmState(name, base, onDisk string) bool {
	const modules = ".modules.yaml"
	switch {
	case !strings.HasPrefix(base, ".") || !strings.HasSuffix(name, "node_modules/"+base):
		return false
	case base != ".bin":
		return base == modules || strings.HasPrefix(base, ".pnpm-workspace-state")
	case strings.Contains(name, "node_modules/.pnpm/"):
		return true
	}
	_, err := os.Stat(filepath.Join(filepath.Dir(onDisk), modules))
	return onDisk != "" && err == nil
}

func scratch(name string, isDir bool) bool {
	if isDir {
		return name == ".idea" || name == ".vscode" || name == "__MACOSX"
	}
	switch name {
	case "":
		return false
	case ".DS_Store", "Thumbs.db", "desktop.ini", "4913": // Vim creates 4913 to test a folder
		return true
	}
	switch name[0] {
	case '#':
		return strings.HasSuffix(name, "#")
	case '.':
		ext := path.Ext(name)
		vimSwap := len(ext) == len(".swp") && strings.HasPrefix(ext, ".sw")
		if vimSwap || ext == ".swpx" || ext == ".kate-swp" ||
			strings.HasPrefix(name, ".#") || strings.HasPrefix(name, "._") || strings.HasPrefix(name, ".goutputstream-") {
			return true
		}
	}
	return strings.HasSuffix(name, "~") || strings.HasSuffix(name, ".crswap") ||
		strings.HasSuffix(name, "___jb_tmp___") || strings.HasSuffix(name, "___jb_old___")
}
