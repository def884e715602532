package config

import (
	"fmt"
	"regexp"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/internal/config/yamlfile"
	"github.com/fnwatch/fnwatch/internal/lazy"
)

// A naming is a cloud's rule for one kind of name.
type naming struct {
	syntax func() *regexp.Regexp
	// longest is apart from syntax, as a counted repeat is slow to compile.
	longest int
	rule    string
}

func (n naming) allows(name string) bool {
	return len(name) <= n.longest && n.syntax().MatchString(name)
}

// CheckAlias says why name cannot be an alias in f's cloud, if it cannot.
func (f Function) CheckAlias(name string) error {
	if names := aliasNames[f.Cloud]; !names.allows(name) {
		return fmt.Errorf("%s: %q cannot name an alias or a tag; use %s", f.Key, name, names.rule)
	}
	return nil
}

var functionNames = map[builder.Cloud]naming{
	builder.AWS: {lazy.Regexp(`^[\w-]+$`), 64, `up to 64 letters, digits, "-" and "_"`},
	builder.GCP: {lazy.Regexp(`^[A-Za-z][\w-]*$`), 63, `up to 63 letters, digits, "-" and "_", starting with a letter`},
}

var aliasNames = map[builder.Cloud]naming{
	builder.AWS: {lazy.Regexp(`^\d*[A-Za-z_-][\w-]*$`), 128, `up to 128 letters, digits, "-" and "_", and not digits alone`},
	builder.GCP: {lazy.Regexp(`^[a-z]([a-z0-9-]*[a-z0-9])?$`), 128, `lower-case letters, digits and inner "-", starting with a letter`},
}

// check reports what is wrong between keys, or for the function's cloud. Ranges
// such as the most memory are left to the cloud, which moves them.
func (e *entry) check() {
	e.checkPackaging("function")
	e.checkTarget()
	e.checkRelease()
	e.checkGate()
	e.checkEnv()
	if e.cloud == builder.AWS {
		e.checkLambda()
	} else {
		e.checkGoogle()
	}
}

func (e *entry) checkPackaging(kind string) {
	if e.Src == "" {
		e.fail("src is not filled in; set it to the folder that holds the "+kind+"'s code, or to a .zip or .jar", "src")
	}
	if _, empty := e.Include[""]; empty {
		e.fail("include has an empty source; name a file or folder", "include")
	}
	e.checkRecipe()
}

func (e *entry) checkTarget() {
	names := functionNames[e.cloud]
	switch {
	case !e.inStack() && names.allows(e.name()):
	case !e.inStack() && e.Name == nil:
		e.fail(`the key is not a valid name in the cloud; add "name:" with `+names.rule, "name")
	case !e.inStack() && *e.Name == "":
		e.fail("name is not filled in; set it to the function's name in the cloud", "name")
	case !e.inStack():
		e.fail("name must be "+names.rule, "name")
	case e.Name != nil:
		e.fail("name cannot stand beside stack and logical_id; keep one way of naming the function", "name")
	case e.Stack == "":
		e.fail(`logical_id needs "stack:", the CloudFormation stack's name`, "stack")
	case e.LogicalID == "":
		e.fail(`stack needs "logical_id:", the function's id in the template`, "logical_id")
	case e.CodeOnly != nil && !*e.CodeOnly:
		e.fail("code_only cannot be false for a function that a stack owns; remove it", "code_only")
	}
}

func (e *entry) checkRecipe() {
	build, kind := e.node.Get("build"), e.Build.kind()
	if e.blamed[build.Get("type")] {
		return
	}
	for _, p := range build.Entries() {
		switch owner := recipeType(layoutOf[recipe]().fields[p.Key.Text].Tag.Get("recipe")); {
		case owner == "", owner == kind, p.Value.Is(yamlfile.Null):
		case kind == "":
			e.failAt(p.Key, fmt.Sprintf(`%s needs "type: %s" beside it`, p.Key.Text, owner))
		default:
			e.failAt(p.Key, fmt.Sprintf("%s is an option of the %s recipe, not of %s; remove it", p.Key.Text, owner, kind))
		}
	}
	if kind == commandRecipe && e.Build.Command == "" {
		e.fail("the command recipe needs a command; write build: {command: …, output: …}", "build")
	}
}

func (e *entry) checkRelease() {
	names, seen := aliasNames[e.cloud], map[string]bool{}
	for _, alias := range e.Release.Aliases {
		if !names.allows(alias) {
			e.fail("an alias's name must be "+names.rule, "release", "aliases")
		} else if seen[alias] {
			e.fail("an alias is listed twice; remove one", "release", "aliases")
		}
		seen[alias] = true
	}
	if len(seen) > 0 && e.Release.Publish != nil && !*e.Release.Publish {
		e.fail(`aliases point at versions, so publish cannot be false; remove it, or set "aliases: []"`, "release", "publish")
	}
	if len(seen) > 0 && e.Generation == "1" {
		e.fail(`generation 1 has no aliases; set "aliases: []", or use generation 2`, "release", "aliases")
	}
}

func (e *entry) checkLambda() {
	if e.DependencyLayer && e.codeOnly() {
		e.fail("dependency_layer changes the function's layers, which code_only and stack forbid; remove one", "dependency_layer")
	}
	if v := e.VPC; v != nil && (len(v.Subnets) == 0) != (len(v.SecurityGroups) == 0) {
		e.fail("vpc needs both subnets and security_groups, or {} to leave the network", "vpc")
	}
	if f := e.FileSystem; f != nil && (f.ARN == "") != (f.Mount == "") {
		e.fail("file_system needs both arn and mount, or {} to unmount it", "file_system")
	}
}
