package python

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/fnwatch/fnwatch/builder/internal/recipe"
	"github.com/fnwatch/fnwatch/internal/lazy"
)

// uvSettings is what a uv.toml, or a project's tool.uv, says of where packages are.
type uvSettings struct {
	FindLinks     []string `toml:"find-links"`
	IndexURL      string   `toml:"index-url"`
	ExtraIndexURL []string `toml:"extra-index-url"`
	Index         []struct{ URL, Format string }
	Pip           *uvSettings
}

func (s *uvSettings) addTo(found *stores, dir string) {
	found.add(dir, false, s.FindLinks...)
	found.add(dir, true, s.IndexURL)
	found.add(dir, true, s.ExtraIndexURL...)
	for _, index := range s.Index {
		found.add(dir, index.Format != "flat", index.URL)
	}
	if s.Pip != nil {
		s.Pip.addTo(found, dir)
	}
}

var indexName = lazy.Regexp(`^[\w.-]+=`)

// uvStores returns the stores that uv may use when it runs in dir, and records
// its settings as inputs. It reads every file that might apply: a store too
// many costs an install, but one too few would hide a change.
func (b *build) uvStores(dir string) stores {
	var found stores
	for _, path := range uvSettingsFiles(dir) {
		if b.inputs.Probe(path) {
			readUVSettings(path).addTo(&found, filepath.Dir(path))
		}
	}
	found.add(dir, false, strings.Split(os.Getenv("UV_FIND_LINKS"), ",")...)
	for _, index := range words("UV_INDEX", "UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL") {
		found.add(dir, true, indexName().ReplaceAllString(index, ""))
	}
	b.trackLists(dir, words("UV_CONSTRAINT", "UV_OVERRIDE", "UV_BUILD_CONSTRAINT"))
	return found
}

// uvSettingsFiles returns where uv looks for settings when it runs in dir.
func uvSettingsFiles(dir string) []string {
	if file := os.Getenv("UV_CONFIG_FILE"); file != "" {
		return []string{recipe.Resolve(dir, file)}
	}
	var files []string
	for at := range recipe.Upward(dir) {
		files = append(files, filepath.Join(at, "uv.toml"), filepath.Join(at, "pyproject.toml"))
	}
	user, system := cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(os.Getenv("HOME"), ".config")), "/etc"
	if runtime.GOOS == "windows" {
		user, system = os.Getenv("APPDATA"), os.Getenv("PROGRAMDATA")
	}
	return append(files, filepath.Join(user, "uv", "uv.toml"), filepath.Join(system, "uv", "uv.toml"))
}

// readUVSettings leaves it to uv to report a file that is unreadable or invalid.
func readUVSettings(path string) *uvSettings {
	var file struct {
		uvSettings
		Tool struct{ UV uvSettings }
	}
	text, _ := recipe.ReadText(path)
	_ = toml.Unmarshal(text, &file)
	if isProject(path) {
		return &file.Tool.UV
	}
	return &file.uvSettings
}

// words returns the space-separated values of environment variables.
func words(variables ...string) []string {
	var all []string
	for _, name := range variables {
		all = append(all, strings.Fields(os.Getenv(name))...)
	}
	return all
}

// pipSetting matches a line of "pip config list", which covers the environment
// too, and quotes values as Python does.
var pipSetting = lazy.Regexp(`(?m)^(?:global|install|:env:)\.([a-z-]+)=['"](.*)['"]\r?$`)

// pipStores returns the stores that pip's settings name when it runs in dir.
func (b *build) pipStores(ctx context.Context, pip installer, dir string) (stores, error) {
	list, err := pip.Run(ctx, "config", "list")
	if err != nil {
		return nil, fmt.Errorf("pip could not read its settings:\n%w", err)
	}
	var found stores
	unquote := strings.NewReplacer(`\\`, `\`, `\n`, " ")
	for _, match := range pipSetting().FindAllStringSubmatch(string(list), -1) {
		switch values := strings.Fields(unquote.Replace(match[2])); match[1] {
		case "find-links":
			found.add(dir, false, values...)
		case "index-url", "extra-index-url":
			found.add(dir, true, values...)
		case "constraint", "requirement":
			b.trackLists(dir, values)
		}
	}
	return found, nil
}

// trackLists records the requirements files that a setting adds.
func (b *build) trackLists(dir string, locations []string) {
	for _, location := range locations {
		if path, local := localPath(dir, location); local {
			b.inputs.File(path)
		}
	}
}
