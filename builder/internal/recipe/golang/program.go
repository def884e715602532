package golang

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fnwatch/fnwatch/builder/internal/disk"
	"github.com/fnwatch/fnwatch/builder/internal/recipe"
)

// program is the function's package and what it imports.
type program struct {
	root pkg
	// local are the packages that people edit: all but the standard library
	// and the module cache, whose content go.sum fixes.
	local   []pkg
	modules *modules
	usesCgo bool
	// private holds the patterns of the modules that no public proxy serves.
	private string
}

// pkg is a package as go list prints it.
type pkg struct {
	ImportPath, Name, Dir string
	Standard, DepOnly     bool

	GoFiles, CgoFiles, CFiles, CXXFiles, HFiles, SFiles, SysoFiles []string
	EmbedPatterns, EmbedFiles                                      []string
}

const pkgFields = "ImportPath,Name,Dir,Standard,DepOnly," +
	"GoFiles,CgoFiles,CFiles,CXXFiles,HFiles,SFiles,SysoFiles,EmbedPatterns,EmbedFiles"

// files returns what compiling the package reads, relative to its folder.
func (p pkg) files() []string {
	return slices.Concat(p.GoFiles, p.CgoFiles, p.CFiles, p.CXXFiles, p.HFiles, p.SFiles, p.SysoFiles, p.EmbedFiles)
}

// environment is what go env prints.
type environment struct{ GOROOT, GOMODCACHE, GOENV, GOMOD, GOWORK, GONOPROXY string }

// load lists the program and records its inputs. It accepts code that does not
// compile, so that the edit which mends it is seen.
func (b *build) load(ctx context.Context) (*program, error) {
	b.inputs.Nearest(b.Src, "go.mod")
	b.inputs.Nearest(b.Src, "go.work")
	// These choose the toolchain when go is a version manager's shim.
	b.inputs.Nearest(b.Src, ".go-version", ".tool-versions", "mise.toml", ".mise.toml")

	var env environment
	out, err := b.goTool.Run(ctx, "env", "-json", "GOROOT", "GOMODCACHE", "GOENV", "GOMOD", "GOWORK", "GONOPROXY")
	if err == nil {
		err = json.Unmarshal(out, &env)
	}
	if err != nil {
		return nil, fmt.Errorf("go env failed: %w", err)
	}
	b.inputs.Probe(filepath.Join(env.GOROOT, "VERSION"))
	if filepath.IsAbs(env.GOENV) {
		b.inputs.Probe(env.GOENV)
	}

	p := &program{private: env.GONOPROXY}
	if p.modules, err = loadModules(env, b.inputs); err != nil {
		return nil, err
	}
	if out, err = b.call(ctx, "list", "-e", "-deps", "-json="+pkgFields); err != nil {
		return nil, err
	}
	var roots []pkg
	for stream := json.NewDecoder(bytes.NewReader(out)); stream.More(); {
		var listed pkg
		if err := stream.Decode(&listed); err != nil {
			return nil, fmt.Errorf("reading go list: %w", err)
		}
		if !listed.DepOnly {
			roots = append(roots, listed)
		}
		if listed.Standard {
			continue
		}
		p.usesCgo = p.usesCgo || len(listed.CgoFiles) > 0
		if owner, rel := p.modules.owner(listed.ImportPath); listed.Dir == "" && owner != nil {
			listed.Dir = filepath.Join(owner.dir, rel) // imported, and not yet written
		}
		if listed.Dir != "" && !disk.Within(env.GOMODCACHE, listed.Dir) {
			p.local = append(p.local, listed)
			b.track(listed)
		}
	}
	if len(roots) != 1 {
		return nil, fmt.Errorf("\"main\" matches %d packages; name exactly one", len(roots))
	}
	p.root = roots[0]
	if p.root.Name == "main" {
		b.inputs.File(filepath.Join(p.root.Dir, "default.pgo"))
	}
	return p, nil
}

// packageFiles selects the files that could join a package.
var packageFiles = []string{"*", "!*.go", "!*.s", "!*.h", "!*.c", "!*.syso", "*_test.go", "_*", ".*"}

func (b *build) track(p pkg) {
	for _, name := range p.files() {
		b.inputs.File(filepath.Join(p.Dir, name))
	}
	if p.ImportPath != "command-line-arguments" { // a list of files gains none
		b.inputs.Tree(recipe.Tree{Dir: p.Dir, Shallow: true, Ignore: packageFiles})
	}
	b.inputs.Nearest(p.Dir, "go.mod")

	for _, pattern := range p.EmbedPatterns {
		pattern = strings.TrimPrefix(pattern, "all:")
		if !filepath.IsLocal(pattern) {
			continue // the compiler refuses it
		}
		// Everything under the first element with a wildcard may come to match.
		dir, element := p.Dir, ""
		for part := range strings.SplitSeq(pattern, "/") {
			dir, element = filepath.Join(dir, element), part
			if strings.ContainsAny(part, `*?[\`) {
				break
			}
		}
		b.inputs.Tree(recipe.Tree{Dir: dir, Ignore: []string{"/*", "!/" + element}})
	}
}
