package builder

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/fnwatch/fnwatch/internal/buildpack"
)

// maxManifestSize bounds the files that checks read. Larger ones go unchecked.
const maxManifestSize = 1 << 20

// googleEntry returns the files by which a buildpack recognises a function.
func googleEntry(runtime string) handler {
	return handler{files: map[string][]string{
		"nodejs": {"index.js", "function.js", "package.json"},
		"python": {"main.py"},
		"go":     {"go.mod"},
		"ruby":   {"app.rb"},
		"php":    {"index.php"},
	}[buildpack.Language(runtime)]}
}

// checkBuildpack refuses what Google's build would, minutes sooner. What only
// may fail there is a warning.
func checkBuildpack(ctx context.Context, a *Artifact, spec Spec, platform Platform) error {
	if spec.Recipe == nil && strings.EqualFold(path.Ext(spec.Src), ".jar") {
		return errors.New(`a jar goes to Google inside the zip, not as the zip; set "src" to a folder that holds it alone`)
	}
	env := buildpack.Env{SourceFile: platform.SourceFile, Vendored: platform.Vendored, RunScripts: platform.RunScripts}
	report, err := buildpack.Check(googleSource{ctx, a.Code}, platform.Runtime, env)
	a.Warnings = append(a.Warnings, report.Warnings...)
	if report.Unbuilt != "" && platform.Native {
		a.warn(`the package has no %s, and the local cloud does not run the script that makes it on Google; run the script first, or bundle with "build: node"`, report.Unbuilt)
	}
	if missing, ok := errors.AsType[*buildpack.MissingError](err); ok {
		for _, l := range a.LeftOut {
			inFolder := strings.HasSuffix(l.Path, "/") && strings.HasPrefix(missing.Path, l.Path)
			if inFolder || l.Path == missing.Path {
				return fmt.Errorf(`%s is left out by %s, and Google's build needs it; bring it back with "!%s"`, missing.Path, l.Rule, l.Path)
			}
		}
	}
	return err
}

// googleSource is an archive as a [buildpack.Source].
type googleSource struct {
	ctx context.Context
	*Archive
}

func (s googleSource) Has(name string) bool {
	if strings.HasSuffix(name, "/") {
		return s.hasAny(func(file string) bool { return strings.HasPrefix(file, name) })
	}
	return s.has(name)
}

func (s googleSource) Root() (names []string) {
	for _, e := range s.entries {
		if !strings.Contains(e.Path, "/") {
			names = append(names, e.Path)
		}
	}
	return names
}

func (s googleSource) Read(name string) ([]byte, error) {
	files, err := s.ReadFiles(s.ctx, []string{name}, maxManifestSize)
	return files[name], err
}
