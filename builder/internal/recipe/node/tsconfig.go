package node

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/jsonc"

	"github.com/fnwatch/fnwatch/builder/internal/recipe"
	"github.com/fnwatch/fnwatch/builder/internal/script"
)

// tsconfig is the part of a tsconfig.json that says where imports lead. esbuild
// does the resolving, and reports mistakes; this only finds what to watch.
type tsconfig struct {
	dir               string
	baseURL           string
	paths             map[string][]string
	pathsDir          string // of the file that set paths
	conditions        []string
	decoratorMetadata bool
}

// scope returns the tsconfig that governs dir, or nil, and records the files
// that steer esbuild there.
func (b *build) scope(dir string) *tsconfig {
	config, known := b.scopes[dir]
	if known {
		return config
	}
	b.inputs.Probe(filepath.Join(dir, "package.json"))
	if parent := filepath.Dir(dir); parent != dir {
		config = b.scope(parent)
	}
	if installed(dir) {
		config = nil
	} else if b.tsconfig != nil {
		config = b.tsconfig
	} else {
		for _, name := range []string{"tsconfig.json", "jsconfig.json"} {
			if file := filepath.Join(dir, name); b.inputs.Probe(file) {
				config = &tsconfig{dir: dir}
				b.readTSConfig(config, file, nil)
				break
			}
		}
	}
	b.scopes[dir] = config
	return config
}

// readNamedTSConfig reads the tsconfig that the config names, which governs every folder.
func (b *build) readNamedTSConfig() error {
	if b.TSConfig == "" {
		return nil
	}
	if b.inputs.File(b.TSConfig); !recipe.Exists(b.TSConfig) {
		return fmt.Errorf(`%s does not exist; correct "tsconfig" under "build"`, b.Show(b.TSConfig))
	}
	b.tsconfig = &tsconfig{dir: filepath.Dir(b.TSConfig)}
	b.readTSConfig(b.tsconfig, b.TSConfig, nil)
	return nil
}

// readTSConfig applies file to config, after the files that it extends.
func (b *build) readTSConfig(config *tsconfig, file string, extending []string) {
	var parsed struct {
		Extends         oneOrMore
		CompilerOptions struct {
			BaseURL               string
			Paths                 map[string][]string
			CustomConditions      []string
			EmitDecoratorMetadata *bool
		}
	}
	file = recipe.Real(file)
	text, err := recipe.ReadText(file)
	if err != nil || slices.Contains(extending, file) {
		return
	}
	_ = json.Unmarshal(jsonc.ToJSON(text), &parsed) // whatever did parse is still worth watching
	dir := filepath.Dir(file)
	for _, name := range parsed.Extends {
		if base := b.findTSConfig(dir, name); base != "" {
			b.readTSConfig(config, base, append(extending, file))
		}
	}
	if url := parsed.CompilerOptions.BaseURL; url != "" {
		config.baseURL = config.resolve(dir, url)
	}
	if conditions := parsed.CompilerOptions.CustomConditions; conditions != nil {
		config.conditions = conditions
	}
	if emit := parsed.CompilerOptions.EmitDecoratorMetadata; emit != nil {
		config.decoratorMetadata = *emit
	}
	if paths := parsed.CompilerOptions.Paths; paths != nil {
		config.paths, config.pathsDir = paths, dir
	}
}

// findTSConfig returns the file that an "extends" in dir names, or "".
func (b *build) findTSConfig(dir, name string) string {
	base := recipe.Resolve(dir, name)
	if pkg := script.PackageName(name); pkg != "" {
		root := b.findPackage(dir, pkg)
		if root == "" {
			return ""
		}
		// Its package.json may send the name to any file in it.
		b.inputs.Tree(recipe.Tree{Dir: root, Ignore: []string{"*", "!*/", "!*.json", "node_modules/"}})
		base = filepath.Join(root, name[len(pkg):])
	}
	for _, file := range []string{base, base + ".json", filepath.Join(base, "tsconfig.json")} {
		if b.inputs.Probe(file) && !recipe.IsDir(file) {
			return file
		}
	}
	return ""
}

// places returns where paths and baseUrl may send a specifier.
func (c *tsconfig) places(specifier string) []string {
	if c == nil || strings.Contains(specifier, ":") {
		return nil
	}
	var places []string
	base := c.pathsDir
	if c.baseURL != "" {
		base = c.baseURL
		places = append(places, filepath.Join(base, specifier))
	}
	for pattern, targets := range c.paths {
		prefix, suffix, wild := strings.Cut(pattern, "*")
		rest, starts := strings.CutPrefix(specifier, prefix)
		star, ends := strings.CutSuffix(rest, suffix)
		if starts && ends && (wild || star == "") {
			for _, target := range targets {
				places = append(places, c.resolve(base, strings.Replace(target, "*", star, 1)))
			}
		}
	}
	return places
}

func (c *tsconfig) resolve(dir, name string) string {
	return recipe.Resolve(dir, strings.Replace(name, "${configDir}", c.dir, 1))
}

// oneOrMore is a JSON string, or a list of them.
type oneOrMore []string

// UnmarshalJSON reads either form, and anything else as none.
func (o *oneOrMore) UnmarshalJSON(data []byte) error {
	var one string
	if json.Unmarshal(data, &one) == nil {
		*o = oneOrMore{one}
	} else if json.Unmarshal(data, (*[]string)(o)) != nil {
		*o = nil
	}
	return nil
}
