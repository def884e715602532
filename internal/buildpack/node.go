package buildpack

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

const nodeFramework = "@google-cloud/functions-framework"

// manifest is the part of package.json that the buildpack reads.
type manifest struct {
	Main                  string
	Scripts, Dependencies map[string]json.RawMessage
}

func (c *checker) node() error {
	if c.env.SourceFile != "" {
		return errors.New(`GOOGLE_FUNCTION_SOURCE fails Google's build of a Node function; set it to null under "build_env", and name the entry file as "main" in package.json`)
	}
	c.expect("package.json")
	m, err := c.readManifest()
	if err != nil {
		return err
	}
	for _, lock := range []string{"pnpm-lock.yaml", "bun.lock", "bun.lockb"} {
		if c.Has(lock) && m.Dependencies[nodeFramework] == nil {
			return fmt.Errorf("with %s, Google's build does not add %s; add it to the dependencies in package.json", lock, nodeFramework)
		}
	}
	// Only npm's install reads the variable.
	installsNothing := c.env.Vendored && !c.hasAny("yarn.lock", "pnpm-lock.yaml", "bun.lock", "bun.lockb")
	if installsNothing && len(m.Dependencies) > 0 && !c.Has("node_modules/") {
		return errors.New("the package has no node_modules, and with GOOGLE_VENDOR_NPM_DEPENDENCIES Google installs none; install them, and add a .gcloudignore that does not list node_modules")
	}
	err = c.needNodeEntry(m.Main)
	hasScript := func(name string) bool { return m.Scripts[name] != nil }
	if missing, ok := errors.AsType[*MissingError](err); ok && slices.ContainsFunc(c.env.Scripts(), hasScript) {
		c.Unbuilt, err = missing.Path, nil
	}
	return err
}

// Scripts lists the scripts of package.json that Google's build may run.
func (e Env) Scripts() []string {
	install := []string{"preinstall", "install", "postinstall", "prepare"}
	if e.RunScripts == "" {
		return append(install, "gcp-build", "build")
	}
	return append(install, strings.Fields(strings.ReplaceAll(e.RunScripts, ",", " "))...)
}

func (c *checker) readManifest() (m manifest, err error) {
	data, err := c.Read("package.json")
	if data == nil {
		return m, err
	}
	data, marked := bytes.CutPrefix(data, []byte("\ufeff"))
	if marked {
		c.warn("package.json starts with a byte order mark, which npm accepts and Google's build may not; save it without one")
	}
	if err := json.Unmarshal(data, &m); err != nil {
		return m, fmt.Errorf("package.json is not valid, so Google's build would fail: %w", err)
	}
	return m, nil
}

// needNodeEntry takes main as the buildpack does: it adds no extension, and does not
// fall back to index.js.
func (c *checker) needNodeEntry(main string) error {
	switch {
	case main == "" && c.Has("function.js"):
		return nil
	case main == "":
		return c.need("index.js", `add it, correct "src", or name the entry file as "main" in package.json`)
	case c.Has(strings.TrimPrefix(strings.TrimSuffix(main, "/")+"/", "./")), main == ".":
		return nil // a folder passes, and Node then looks inside it
	}
	return c.need(main, `package.json names it as "main", which must be the file's whole path, with its extension`)
}
