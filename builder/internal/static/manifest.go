package static

import (
	"bytes"
	"encoding/json"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/fnwatch/fnwatch/builder/internal/script"
)

// manifest is a package.json.
type manifest struct {
	file    *file
	invalid bool
	// uninstallable is why Google cannot install its dependencies, once that is known.
	uninstallable *[]finding
	exported      []member // Exports, once something has imported the package

	Name, Main, Type                   string
	Exports, Imports, Workspaces       json.RawMessage
	Scripts                            map[string]string
	Dependencies, OptionalDependencies map[string]string
}

func (m *manifest) dir() string { return path.Dir(m.file.abs()) }

func (m *manifest) hasExports() bool { return len(m.Exports) > 0 && string(m.Exports) != "null" }

// manifest returns the package.json in dir, or nil.
func (t *tree) manifest(dir string) *manifest {
	m, known := t.manifests[dir]
	if known {
		return m
	}
	if f := t.file(dir + "/package.json"); f != nil {
		m = &manifest{file: f}
		// Fields of other types are ignored, as Node ignores them.
		_, m.invalid = errors.AsType[*json.SyntaxError](json.Unmarshal(script.WithoutMark(t.content(f)), m))
	}
	t.manifests[dir] = m
	return m
}

// scope returns the package.json that governs a file, or nil.
func (t *tree) scope(f *file) *manifest {
	for dir := path.Dir(f.abs()); inPackage(dir) && path.Base(dir) != "node_modules"; dir = path.Dir(dir) {
		if m := t.manifest(dir); m != nil {
			return m
		}
	}
	return nil
}

// member is one key of a JSON object, whose order matters to Node.
type member struct {
	key   string
	value json.RawMessage
}

func members(object json.RawMessage) (all []member) {
	decoder := json.NewDecoder(bytes.NewReader(object))
	if open, _ := decoder.Token(); open != json.Delim('{') {
		return nil
	}
	for decoder.More() {
		key, _ := decoder.Token()
		var m member
		if m.key, _ = key.(string); decoder.Decode(&m.value) != nil {
			break
		}
		all = append(all, m)
	}
	return all
}

// pathTable returns the subpaths that "exports" or "imports" lists.
func pathTable(field json.RawMessage) []member {
	entries := members(field)
	if len(entries) == 0 || !strings.ContainsAny(entries[0].key[:min(1, len(entries[0].key))], ".#") {
		return []member{{".", field}}
	}
	return entries
}

func (m *manifest) exports() []member {
	if m.exported == nil {
		m.exported = pathTable(m.Exports)
	}
	return m.exported
}

// mapPath looks a subpath such as "./a" or "#a" up in a [pathTable]. It
// returns the target under conditions, or "", and whether the subpath is listed.
func mapPath(entries []member, subpath string, conditions []string) (target string, listed bool) {
	var best member
	var star string
	for _, entry := range entries {
		if entry.key == subpath {
			return choose(entry.value, conditions), true
		}
		prefix, suffix, wild := strings.Cut(entry.key, "*")
		rest, starts := strings.CutPrefix(subpath, prefix)
		middle, ends := strings.CutSuffix(rest, suffix)
		bestPrefix := strings.IndexByte(best.key, '*')
		closer := len(prefix) > bestPrefix || (len(prefix) == bestPrefix && len(entry.key) > len(best.key))
		switch {
		case wild && starts && ends && closer:
			best, star = entry, middle
		case starts && strings.HasSuffix(entry.key, "/"): // a folder, which only old versions of Node map
			listed = true
		}
	}
	if best.key == "" {
		return "", listed
	}
	return strings.ReplaceAll(choose(best.value, conditions), "*", star), true
}

// choose returns the first target that conditions allow, or "".
func choose(value json.RawMessage, conditions []string) string {
	var target string
	if json.Unmarshal(value, &target) == nil {
		return target
	}
	var options []json.RawMessage
	if json.Unmarshal(value, &options) != nil {
		for _, m := range members(value) {
			if slices.Contains(conditions, m.key) {
				options = append(options, m.value)
			}
		}
	}
	for _, option := range options {
		if target = choose(option, conditions); target != "" {
			break
		}
	}
	return target
}
