// Package buildpack tells whether Google's buildpacks would find what they need in a
// function's source. It checks layout and compiles nothing. The builder and the local
// cloud both ask it, so that what one lets through the other builds.
package buildpack

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
)

// Source is a function's files, by their slash-separated paths.
type Source interface {
	// Has reports whether there is such a file, or such a folder if name ends in a slash.
	Has(name string) bool
	// Root lists the files at the top.
	Root() []string
	// Read returns nil for a file that is missing or too large to be worth checking.
	Read(name string) ([]byte, error)
}

// Env is what the buildpacks take from a build's variables.
type Env struct {
	// SourceFile is GOOGLE_FUNCTION_SOURCE.
	SourceFile string
	// Vendored is GOOGLE_VENDOR_NPM_DEPENDENCIES.
	Vendored bool
	// RunScripts is GOOGLE_NODE_RUN_SCRIPTS, a list with commas. It is empty if that is
	// not set, and a lone comma if it is set to no script.
	RunScripts string
}

// EnvOf reads a build's variables.
func EnvOf(variables map[string]string) Env {
	env := Env{SourceFile: variables["GOOGLE_FUNCTION_SOURCE"]}
	env.Vendored, _ = strconv.ParseBool(variables["GOOGLE_VENDOR_NPM_DEPENDENCIES"]) // anything else is false
	if scripts, set := variables["GOOGLE_NODE_RUN_SCRIPTS"]; set {
		env.RunScripts = cmp.Or(scripts, ",")
	}
	return env
}

// Report is what there is to say of a source that is not sure to fail.
type Report struct {
	Warnings []string
	// Unbuilt is the entry file, if it is missing and a script that Google runs may make it.
	Unbuilt string
}

// MissingError is a file that the build cannot do without.
type MissingError struct{ Path, Advice string }

func (e *MissingError) Error() string {
	return fmt.Sprintf("the package has no %s, which Google's build needs; %s", e.Path, cmp.Or(e.Advice, `add it, or correct "src"`))
}

// Language returns the language of a runtime: "nodejs" for "nodejs22".
func Language(runtime string) string { return strings.TrimRight(runtime, "0123456789.") }

// Check returns an error if building source is sure to fail.
func Check(source Source, runtime string, env Env) (Report, error) {
	c := &checker{Source: source, env: env, runtime: runtime}
	var err error
	switch Language(runtime) {
	case "nodejs":
		err = c.node()
	case "python":
		err = c.python()
	case "go":
		err = c.golang()
	case "ruby":
		err = c.ruby()
	case "php":
		c.expect("composer.json")
		err = c.needEntry("index.php")
	case "java":
		if len(c.rootFiles(".jar")) != 1 {
			c.expect("pom.xml", "build.gradle", "single jar at its root")
		}
	}
	return c.Report, err
}

type checker struct {
	Source
	Report
	env     Env
	runtime string
}

func (c *checker) warn(format string, args ...any) {
	c.Warnings = append(c.Warnings, fmt.Sprintf(format, args...))
}

func (c *checker) hasAny(files ...string) bool { return slices.ContainsFunc(files, c.Has) }

// expect is for files that gcloud insists on, or that the buildpack in production may.
func (c *checker) expect(files ...string) {
	if !c.hasAny(files...) {
		c.warn("the package has no %s, which Google's %s build expects", strings.Join(files, " or "), c.runtime)
	}
}

func (c *checker) need(file, advice string) error {
	if file = path.Clean(file); !c.Has(file) {
		return &MissingError{file, advice}
	}
	return nil
}

// needEntry is for the languages that let a variable name the entry file.
func (c *checker) needEntry(usual string) error {
	return c.need(cmp.Or(c.env.SourceFile, usual), `add it, correct "src", or name another entry file as GOOGLE_FUNCTION_SOURCE under "build_env"`)
}

func (c *checker) rootFiles(ext string) []string {
	return slices.DeleteFunc(c.Root(), func(name string) bool { return path.Ext(name) != ext })
}
