package importer

import (
	"cmp"
	"path"
	"strings"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/internal/config/yamlfile"
)

// stackVariable stands for a stack whose name is not written down anywhere.
const stackVariable = "${STACK_NAME}"

// template reads a SAM or CloudFormation template into a draft.
type template struct {
	*Draft
	root  *yamlfile.Node
	home  string
	stack Template
	// assets is set for a template that the CDK wrote.
	assets *assembly
	// routes are those of the API Gateway resources, by the function that they call.
	routes map[string][]endpoint
}

func fromTemplate(root *yamlfile.Node, home string) Draft {
	t := template{Draft: &Draft{}, root: root, home: home}
	t.readSAMConfig()
	t.read()
	return *t.Draft
}

func (t *template) read() {
	t.routes = t.gatewayRoutes()
	for _, p := range t.root.Get("Resources").Entries() {
		switch id, kind := p.Key.Text, p.Value.Get("Type").String(); {
		case kind == "AWS::Serverless::Function":
			t.function(id, p.Value, t.root.Get("Globals", "Function"), "CodeUri")
		case kind == "AWS::Lambda::Function" && (t.assets == nil || t.assets.wants(t, id, p.Value)):
			t.function(id, p.Value, nil, "Code")
		case kind == "AWS::Serverless::Application", kind == "AWS::CloudFormation::Stack":
			t.notef("%s: left out, since it is a nested stack; import its own template", id)
		case strings.HasPrefix(id, "Fn::"):
			t.notef("%s: left out, since only CloudFormation can expand it", id)
		}
	}
}

// function adds one resource, whose source is in the property named code.
func (t *template) function(id string, resource, globals *yamlfile.Node, code string) {
	property := func(name string) *yamlfile.Node { return cmp.Or(resource.Get("Properties", name), globals.Get(name)) }
	if property("PackageType").String() == "Image" {
		t.noteImage(id)
		return
	}
	f := Function{Key: cmp.Or(constructName(resource), id), Cloud: builder.AWS, CodeOnly: true}
	f.Runtime = t.text(id, "Runtime", property("Runtime"))
	f.Handler = t.text(id, "Handler", property("Handler"))
	architecture := property("Architectures")
	if architecture.Is(yamlfile.List) && architecture.Tag == "" && len(architecture.Items) == 1 {
		architecture = architecture.Items[0]
	}
	f.Architecture = t.text(id, "Architectures", architecture)
	f.Timeout = unless(lambdaTimeout, number(t.text(id, "Timeout", property("Timeout"))))
	f.Memory = unless(lambdaMemory, number(t.text(id, "MemorySize", property("MemorySize"))))

	// A computed name depends on how the stack was deployed, so the stack is asked.
	if f.Name = literal(plainText(property("FunctionName"))); f.Name == "" {
		if t.stack == "" {
			t.stack = stackVariable
			t.notef("the stack's name is not in a samconfig file; --local does not need it, but to reach AWS, export STACK_NAME or write the name in place of %s", stackVariable)
		}
		f.Stack, f.LogicalID = t.stack, id
	}

	switch {
	case t.assets != nil:
		t.assets.source(&f, resource, code)
	case property("InlineCode") != nil:
		t.source(&f, "", resource, code)
	case code == "CodeUri" && property(code) == nil:
		t.source(&f, ".", resource, code) // SAM's own default
	default:
		t.source(&f, plainText(property(code)), resource, code)
	}

	t.environment(&f, globals.Get("Environment"), resource.Get("Properties", "Environment"))
	t.setRoutes(&f, append(t.eventRoutes(resource), t.routes[id]...))
	t.setLayers(&f, append(t.layers(&f, globals.Get("Layers")), t.layers(&f, resource.Get("Properties", "Layers"))...))
	if property("AutoPublishAlias") != nil {
		t.notef("%s: its events call the stack's AutoPublishAlias; a push changes only $LATEST, which that alias does not serve", id)
	}
	if resource.Get("Condition") != nil {
		t.notef("%s: it has a Condition; remove it here if the stack did not create it", id)
	}
	t.Functions = append(t.Functions, f)
}

// environment gives local runs of f the variables of each section, of which the last wins.
func (t *template) environment(f *Function, sections ...*yamlfile.Node) {
	var variables *yamlfile.Node
	for _, section := range sections {
		outer, _ := intrinsic(section)
		if inner, _ := intrinsic(section.Get("Variables")); outer+inner != "" {
			t.noteComputedEnv(f)
		} else if own := section.Get("Variables"); own.Is(yamlfile.Map) {
			variables = overlayVariables(variables, own)
		}
	}
	t.setEnv(f, variables, t.variable)
}

// source finds the code that a resource states in the property named code.
func (t *template) source(f *Function, stated string, resource *yamlfile.Node, code string) {
	if f.Src = locate(stated, t.home); f.Src == "" {
		t.notef(`%s: its %s is not source on this machine; fill in "src"`, f.Key, code)
	} else if !isArchive(f.Src) {
		t.build(f, resource.Get("Metadata"))
	}
}

// build picks the recipe that does what `sam build` would.
func (t *template) build(f *Function, metadata *yamlfile.Node) {
	switch method := cmp.Or(metadata.Get("BuildMethod").String(), f.Runtime); {
	case isTrue(metadata.Get("SkipBuild")):
	case method == "esbuild":
		t.esbuild(f, metadata.Get("BuildProperties"))
	case method == "go1.x" && f.Runtime == "go1.x":
		f.Recipe = builder.Go{Binary: f.Handler}
	case method == "go1.x":
		f.Recipe = builder.Go{}
	case method != f.Runtime, needsCompiling(f.Runtime, f.Src):
		t.leaveUnbuilt(f)
	case strings.HasPrefix(method, "python") && exists(f.Src, "requirements.txt"):
		f.Recipe = builder.Python{}
	case strings.HasPrefix(method, "nodejs") && exists(f.Src, "package.json"):
		t.npmPack(f)
		t.productionPackages(f)
	}
}

// text reads a property that is plain text, or follows from the defaults of parameters.
func (t *template) text(id, name string, n *yamlfile.Node) string {
	if text := plainText(n); text != "" || n.Is(yamlfile.Null) {
		return text
	}
	value, _ := t.evaluate(n)
	switch function, argument := intrinsic(n); {
	case value == "":
		t.notef("%s: its %s is computed, and is left out", id, name)
	case function == "Ref":
		t.notef("%s: its %s is the default of the parameter %s; change it if the stack was given another", id, name, argument.Text)
	default:
		t.notef("%s: its %s follows from the defaults of parameters; change it if the stack was given others", id, name)
	}
	return value
}

// plainText returns a scalar's text, unless CloudFormation would compute it.
func plainText(n *yamlfile.Node) string {
	if !n.Is(yamlfile.Scalar) || n.Tag != "" || strings.Contains(n.Text, "{{resolve:") {
		return ""
	}
	return n.Text
}

func isTrue(n *yamlfile.Node) bool {
	return strings.EqualFold(n.String(), "true") || strings.EqualFold(n.String(), "yes")
}

// stem returns the module in a file's name or a handler: "app" in src/app.ts and app.handler.
func stem(name string) string { return trimExtension(path.Base(name)) }

func trimExtension(name string) string { return strings.TrimSuffix(name, path.Ext(name)) }
