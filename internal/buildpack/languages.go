package buildpack

import (
	"cmp"
	"errors"
	"fmt"
	"go/parser"
	"go/token"
	"maps"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/fnwatch/fnwatch/internal/lazy"
)

var pythonFramework = lazy.Regexp(`(?i)functions[-_.]framework`)

func (c *checker) python() error {
	c.expect("requirements.txt", "pyproject.toml")
	if err := c.needEntry("main.py"); err != nil || c.Has("requirements.txt") {
		return err
	}
	project, err := c.Read("pyproject.toml")
	if project != nil && !pythonFramework().Match(project) {
		return errors.New("with pyproject.toml and no requirements.txt, Google's build does not add functions-framework; add it to the dependencies")
	}
	return err
}

func (c *checker) ruby() error {
	gems, lock := "Gemfile", "Gemfile.lock"
	if !c.Has(gems) && c.Has("gems.rb") {
		gems, lock = "gems.rb", "gems.locked"
	}
	return cmp.Or(c.needEntry("app.rb"), c.need(gems, ""), c.need(lock, "run `bundle lock`, and ship the file"))
}

const goFramework = "github.com/GoogleCloudPlatform/functions-framework-go/funcframework"

func (c *checker) golang() error {
	if err := c.need("go.mod", ""); err != nil {
		return err
	}
	data, err := c.Read("go.mod")
	if err != nil {
		return err
	}
	module := modfile.ModulePath(data)
	if first, _, _ := strings.Cut(module, "/"); module != "" && !strings.Contains(first, ".") {
		return fmt.Errorf("go.mod names the module %s, and Google's build needs a dot in the first element; rename it, as in example.com/%[1]s", module)
	}
	if c.Has("vendor/") && !c.Has("vendor/"+goFramework+"/") {
		return fmt.Errorf("the package has a vendor folder without the Functions Framework, which Google's build then cannot add; import _ %q, and run `go mod vendor`", goFramework)
	}
	return c.onePackage()
}

// onePackage counts as the buildpack does, which reads test files too and ignores build tags.
func (c *checker) onePackage() error {
	sources := c.rootFiles(".go")
	if len(sources) == 0 {
		return errors.New("the package has no Go file beside go.mod, where Google's build looks for the function; move it there")
	}
	fileOf := map[string]string{}
	for _, name := range sources {
		text, err := c.Read(name)
		if err != nil {
			return err
		}
		if text == nil {
			continue
		}
		if f, err := parser.ParseFile(token.NewFileSet(), name, text, parser.PackageClauseOnly); err == nil {
			fileOf[f.Name.Name] = name
		}
	}
	switch {
	case len(fileOf) > 1:
		return fmt.Errorf(`the files %s are in different Go packages, and Google's build takes exactly one at the root; move the others, or list them under "exclude"`,
			strings.Join(slices.Sorted(maps.Values(fileOf)), " and "))
	case fileOf["main"] != "":
		return errors.New("the function is in package main, which Google's build cannot import; rename the package")
	}
	return nil
}
