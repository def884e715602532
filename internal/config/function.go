package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/buildpack"
	"github.com/fnwatch/fnwatch/internal/config/yamlfile"
	"github.com/fnwatch/fnwatch/internal/lazy"
)

// keySyntax keeps a key usable as an argument and a file name, and apart from a glob.
// Its length is checked apart: counted Unicode classes take milliseconds to compile.
var keySyntax = lazy.Regexp(`^[\pL\pN_][\pL\pM\pN_. @+-]*$`)

func validKey(key string) bool {
	return keySyntax().MatchString(key) && utf8.RuneCountInString(key) <= 128
}

// foreignKeys holds, for each cloud, the keys that only the other has.
var foreignKeys = map[builder.Cloud]layout{
	builder.AWS: layoutOf[gcpKeys](),
	builder.GCP: layoutOf[awsKeys](),
}

// entry is one function on its way from the file to a [Function].
type entry struct {
	function
	*problems
	key   *yamlfile.Node
	node  *yamlfile.Node // with its defaults
	cloud builder.Cloud
}

// fail reports a problem with the value at keys or, if there is none, with the function.
func (e *entry) fail(message string, keys ...string) {
	e.failAt(cmp.Or(e.node.Get(keys...), e.key), message)
}

func (e *entry) failAt(at *yamlfile.Node, message string) {
	e.add(at, "%s: %s", e.key.Text, message)
}

func (l *loader) function(p yamlfile.Pair, cloud builder.Cloud, defaults *yamlfile.Node) Function {
	if !validKey(p.Key.Text) {
		l.add(p.Key, `%s cannot be a function's key; use letters, digits, "-", "_" and ".", and put its name in the cloud under "name:"`, yamlfile.Quote(p.Key.Text))
		return Function{}
	}
	e := &entry{problems: l.problems, key: p.Key, cloud: cloud}
	foreign := foreignKeys[cloud]
	for _, own := range p.Value.Entries() {
		if foreign.has(own.Key.Text) {
			e.failAt(own.Key, fmt.Sprintf(`%s is for the other cloud, and this function's provider is %s; remove it, or set "provider:"`, own.Key.Text, cloud))
		}
	}
	e.node = overlayFunction(defaults, p.Value.Without(foreign.has))
	local := l.local(e)
	e.node = e.node.Without(func(key string) bool { return key == "local" })
	if l.withoutEnv {
		e.node = e.node.Without(func(key string) bool { return key == "env" })
	}
	if l.withoutStack {
		e.node = l.excuseStack(e.node)
	}
	e.function = decodeAs[function](l.decoder, e.node, p.Key.Text)
	e.check()

	region, bucket := l.sections.AWS.Region, l.sections.AWS.Bucket
	if cloud == builder.GCP {
		region, bucket = l.sections.GCP.Region, l.sections.GCP.Bucket
	}
	return Function{
		Key:    p.Key.Text,
		Cloud:  cloud,
		Invoke: e.Invoke.from(l.config.Dir),
		Check:  cmp.Or(e.Check, CheckStatic),
		Local:  local,
		Build:  e.buildSpec(l.config),
		Deploy: deployer.Spec{
			Name:      e.name(),
			Stack:     e.Stack,
			LogicalID: e.LogicalID,
			Region:    string(cmp.Or(e.Region, region)),
			Bucket:    string(cmp.Or(e.Bucket, bucket)),
			CodeOnly:  e.codeOnly(),
			Settings:  e.settings(),
			Release:   e.release(l.config.Dir),
			Record:    e.Record,
		},
	}
}

// excuseStack keeps the name of a function's stack as it is written, if it holds a
// variable that is not set.
func (l *loader) excuseStack(function *yamlfile.Node) *yamlfile.Node {
	stack := function.Entry("stack")
	if _, err := expand(stack.Value.String(), l.decoder.lookup); err == nil || errors.Is(err, errReference) {
		return function
	}
	written := *stack.Value
	written.Text = strings.ReplaceAll(written.Text, "$", "$$")
	return yamlfile.MergeDeep(function, &yamlfile.Node{Kind: yamlfile.Map, Line: function.Line, Pairs: []yamlfile.Pair{{Key: stack.Key, Value: &written}}})
}

func (e *entry) inStack() bool {
	return !e.node.Get("stack").Is(yamlfile.Null) || !e.node.Get("logical_id").Is(yamlfile.Null)
}

func (e *entry) codeOnly() bool { return e.inStack() || valueOf(e.CodeOnly) }

func (e *entry) name() string {
	switch {
	case e.inStack():
		return ""
	case e.Name != nil:
		return *e.Name
	}
	return e.key.Text
}

func (e *entry) buildSpec(c *Config) builder.Spec {
	google := buildpack.EnvOf(valuesOf(e.BuildEnv))
	spec := builder.Spec{
		Src:        e.Src.from(c.Dir),
		Project:    c.Dir,
		Config:     c.Path,
		Workspace:  c.Workspace,
		Exclude:    spell(e.Exclude...),
		Executable: spell(e.Executable...),
		Platform: builder.Platform{
			Cloud:        e.cloud,
			Runtime:      string(valueOf(e.Runtime)),
			Handler:      string(valueOf(e.Handler)),
			Architecture: string(valueOf(e.Architecture)),
			SourceFile:   google.SourceFile,
			Vendored:     google.Vendored,
			RunScripts:   google.RunScripts,
		},
		Recipe:          e.Build.resolve(e.Src.from(c.Dir)),
		DependencyLayer: e.DependencyLayer,
	}
	if e.Build.kind() == nodeRecipe && e.cloud == builder.AWS {
		spec.Platform.Wrapped = e.wrappedHandler()
	}
	for _, source := range slices.Sorted(maps.Keys(e.Include)) {
		// A null place withdraws what the defaults include.
		if place := e.Include[source]; place != "" {
			spec.Include = append(spec.Include, builder.Include{From: source.from(c.Dir), To: string(place)})
		}
	}
	for _, input := range e.Inputs {
		spec.Inputs = append(spec.Inputs, input.from(c.Dir))
	}
	return spec
}

// wrappedHandler returns the handler that the function's variables name for a tracer, or "".
func (e *entry) wrappedHandler() string {
	env := map[string]string{}
	for name, value := range e.Env {
		env[name] = valueOf(value)
	}
	return builder.WrappedHandler(env)
}

// kind returns the recipe's type, stated or implied, or "" if it has none.
func (r *recipe) kind() recipeType {
	if r.Type == "" && r.Command != "" {
		return commandRecipe
	}
	return r.Type
}

func (r *recipe) resolve(src string) builder.Recipe {
	switch r.kind() {
	case nodeRecipe:
		return r.node(src)
	case pythonRecipe:
		return builder.Python{Requirements: r.Requirements.from(src)}
	case goRecipe:
		return builder.Go{Main: spell(r.Main...), Binary: string(r.Binary), Tags: r.Tags, LDFlags: r.LDFlags}
	case commandRecipe:
		return builder.Command{
			Command: string(r.Command), Output: r.Output.from(src),
			Prefix: strings.TrimSuffix(string(r.Prefix), "/"), Timeout: time.Duration(r.Timeout),
		}
	}
	return nil
}

func (r *recipe) node(src string) builder.Node {
	node := builder.Node{
		Format: string(r.Format), Target: string(r.Target), Minify: r.Minify, Sourcemap: r.Sourcemap, External: r.External,
		Loader: stated(r.Loader), Define: stated(r.Define), Alias: stated(r.Alias),
		Conditions: r.Conditions, Banner: string(r.Banner), TSConfig: r.TSConfig.from(src),
	}
	for i, entry := range r.Entry {
		if i == 0 {
			node.Entry = entry.from(src)
		} else {
			node.MoreEntries = append(node.MoreEntries, entry.from(src))
		}
	}
	return node
}

// stated returns a map's entries as plain strings, or nil if it has none. It
// leaves out null values, with which a function withdraws a default.
func stated[K, V ~string](entries map[K]V) map[string]string {
	plain := map[string]string{}
	for key, value := range entries {
		if value != "" {
			plain[string(key)] = string(value)
		}
	}
	if len(plain) == 0 {
		return nil
	}
	return plain
}

func (e *entry) settings() deployer.Settings {
	return deployer.Settings{
		Runtime:     (*string)(e.Runtime),
		Handler:     (*string)(e.Handler),
		Description: e.Description,
		Memory:      (*deployer.Size)(e.Memory),
		Timeout:     (*time.Duration)(e.Timeout),
		Env:         e.Env,
		AWS: deployer.AWSSettings{
			Architecture:     (*string)(e.Architecture),
			Role:             e.Role,
			Layers:           e.Layers,
			VPC:              (*deployer.VPC)(e.VPC),
			DeadLetter:       e.DeadLetter,
			Tracing:          e.Tracing,
			EphemeralStorage: (*deployer.Size)(e.EphemeralStorage),
			FileSystem:       (*deployer.FileSystem)(e.FileSystem),
		},
		GCP: deployer.GCPSettings{
			Generation:     e.Generation.resolve(),
			Trigger:        e.Trigger.resolve(),
			Public:         e.Public,
			Object:         e.Object,
			ServiceAccount: e.ServiceAccount,
			MinInstances:   e.MinInstances,
			MaxInstances:   e.MaxInstances,
			Concurrency:    e.Concurrency,
			CPU:            e.CPU,
			Ingress:        e.Ingress,
			BuildEnv:       e.BuildEnv,
			Secrets:        e.Secrets,
			Labels:         e.Labels,
			VPCConnector:   e.VPCConnector,
			VPCEgress:      e.VPCEgress,
		},
	}
}

// from makes p absolute, starting at dir. An empty path stays empty.
func (p filePath) from(dir string) string {
	switch native := filepath.FromSlash(string(p)); {
	case p == "":
		return ""
	case filepath.IsAbs(native):
		return filepath.Clean(native)
	default:
		return filepath.Join(dir, native)
	}
}

func valueOf[T any](p *T) (value T) {
	if p != nil {
		value = *p
	}
	return value
}
