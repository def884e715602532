package importer

import (
	"encoding/json"
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fnwatch/fnwatch/internal/config/yamlfile"
)

// npm reads the first of these that exists, and packs neither.
var npmIgnoreFiles = []string{".npmignore", ".gitignore"}

// npmPack leaves out of f what `npm pack`, which SAM runs, would. SAM installs
// dependencies afterwards, so no rule touches node_modules.
func (d *Draft) npmPack(f *Function) {
	var manifest struct {
		Main  string
		Files []string
	}
	data, err := yamlfile.ReadText(filepath.Join(f.Src, "package.json"), maxSourceSize)
	if err != nil || json.Unmarshal(data, &manifest) != nil {
		d.leaveUnfiltered(f, "its package.json")
		return
	}
	if manifest.Files != nil {
		d.npmFiles(f, manifest.Files, manifest.Main)
		return
	}
	for _, name := range npmIgnoreFiles {
		data, err := yamlfile.ReadText(filepath.Join(f.Src, name), maxSourceSize)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			d.leaveUnfiltered(f, "its "+name)
			return
		}
		patterns := slices.Clone(npmIgnoreFiles)
		for line := range strings.Lines(string(data)) {
			if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
				patterns = append(patterns, line)
			}
		}
		if main := path.Clean(manifest.Main); main != "." {
			patterns = append(patterns, "!/"+escapeGlob.Replace(main)) // npm packs it whatever the rules
		}
		d.noteNPM(f, "its "+name)
		d.exclude(f, append(patterns, "!/package.json", "!/node_modules/", "!/node_modules/**"))
		return
	}
}

// npmFiles ships only what a package.json lists, where a folder stands for all in it.
func (d *Draft) npmFiles(f *Function, files []string, main string) {
	const what = `"files" in its package.json`
	if main != "" {
		files = append(files, main)
	}
	rules := []rule{{glob: "**"}}
	for _, entry := range append(files, "package.json", "node_modules/**") {
		glob, negated := strings.CutPrefix(entry, "!")
		parsed, ok := parseGlob(strings.TrimPrefix(glob, "/"), !negated)
		if !ok || len(rules) > maxPatterns {
			d.leaveUnfiltered(f, what)
			return
		}
		for _, r := range parsed {
			if mayBeFolder := !strings.HasSuffix(r.glob, "**") && !isCode(r.glob) && !isFile(filepath.Join(f.Src, r.glob)); mayBeFolder {
				rules = append(rules, rule{r.glob + "/**", r.ship})
			}
			rules = append(rules, r)
		}
	}
	d.noteNPM(f, what)
	d.exclude(f, gitignore(rules))
}

func (d *Draft) noteNPM(f *Function, what string) {
	d.notef(`%s: SAM packs it with npm, so "exclude" copies %s; add any ignore file of a subfolder`, f.Key, what)
}
