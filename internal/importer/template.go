package importer

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/internal/config/yamlfile"
)

// stackVariable stands for a stack whose name is not written down anywhere.
const stackVariable = "${STACK_NAME}"

// template reads a SAM or CloudFormation template.
type template struct {
	Draft
	home     string
	globals  *yamlfile.Node
	defaults map[string]string // of parameters
	stack    Template
}

func fromTemplate(root *yamlfile.Node, home string) Draft {
	t := template{home: home, globals: root.Get("Globals", "Function"), defaults: map[string]string{}}
	for _, p := range root.Get("Parameters").Entries() {
		if p.Value.Get("NoEcho") == nil && p.Value.Get("Type").String() == "String" {
			t.defaults[p.Key.Text] = p.Value.Get("Default").String()
		}
	}
	t.readSAMConfig()
	for _, p := range root.Get("Resources").Entries() {
		switch id, kind := p.Key.Text, p.Value.Get("Type").String(); {
		case kind == "AWS::Serverless::Function":
			t.function(id, p.Value, t.globals, "CodeUri")
		case kind == "AWS::Lambda::Function":
			t.function(id, p.Value, nil, "Code")
		case kind == "AWS::Serverless::Application", kind == "AWS::CloudFormation::Stack":
			t.notef("%s: left out, since it is a nested stack; import its own template", id)
		case strings.HasPrefix(id, "Fn::"):
			t.notef("%s: left out, since only CloudFormation can expand it", id)
		}
	}
	return t.Draft
}

// readSAMConfig takes what `sam deploy` would from the samconfig.toml beside the template.
func (t *template) readSAMConfig() {
	type command struct {
		Parameters struct {
			StackName       string `toml:"stack_name"`
			Region, Profile string
		}
	}
	var file struct {
		Default struct{ Global, Deploy command }
	}
	data, err := yamlfile.ReadText(filepath.Join(t.home, "samconfig.toml"), maxTemplateSize)
	if errors.Is(err, fs.ErrNotExist) {
		return
	}
	if err != nil || toml.Unmarshal(data, &file) != nil {
		t.notef("samconfig.toml could not be read, so its stack, region and profile are not used")
		return
	}
	deploy, global := file.Default.Deploy.Parameters, file.Default.Global.Parameters
	t.stack = literal(cmp.Or(deploy.StackName, global.StackName))
	t.AWSRegion, t.AWSProfile = cmp.Or(deploy.Region, global.Region), cmp.Or(deploy.Profile, global.Profile)
}

// function adds one resource, whose source is in the property named code.
func (t *template) function(id string, resource, globals *yamlfile.Node, code string) {
	property := func(name string) *yamlfile.Node { return cmp.Or(resource.Get("Properties", name), globals.Get(name)) }
	if property("PackageType").String() == "Image" {
		t.noteImage(id)
		return
	}
	f := Function{Key: id, Cloud: builder.AWS, CodeOnly: true}
	f.Runtime = t.text(id, "Runtime", property("Runtime"))
	f.Handler = t.text(id, "Handler", property("Handler"))
	architecture := property("Architectures")
	if architecture.Is(yamlfile.List) && architecture.Tag == "" && len(architecture.Items) == 1 {
		architecture = architecture.Items[0]
	}
	f.Architecture = t.text(id, "Architectures", architecture)

	// A computed name depends on how the stack was deployed, so the stack is asked.
	if f.Name = literal(plainText(property("FunctionName"))); f.Name == "" {
		if t.stack == "" {
			t.stack = stackVariable
			t.notef("the stack's name is not in a samconfig.toml; export STACK_NAME, or write the name in place of %s", stackVariable)
		}
		f.Stack, f.LogicalID = t.stack, id
	}

	stated := plainText(property(code))
	if code == "CodeUri" && property(code) == nil {
		stated = "." // SAM's own default
	}
	if property("InlineCode") == nil {
		f.Src = locate(stated, t.home)
	}
	if f.Src == "" {
		t.notef(`%s: its %s is not source on this machine; fill in "src"`, id, code)
	} else if !isArchive(f.Src) {
		t.build(&f, resource.Get("Metadata"))
	}

	if property("Layers") != nil {
		t.noteLayers(id)
	}
	if property("AutoPublishAlias") != nil {
		t.notef("%s: its events call the stack's AutoPublishAlias; a push changes only $LATEST, which that alias does not serve", id)
	}
	if resource.Get("Condition") != nil {
		t.notef("%s: it has a Condition; remove it here if the stack did not create it", id)
	}
	t.Functions = append(t.Functions, f)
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
		if !exists(f.Src, "node_modules") {
			t.notef("%s: nothing is installed for it; run `npm install --omit=dev` in its folder if it has dependencies, or add \"build: node\"", f.Key)
		}
		t.npmPack(f)
	}
}

// text reads a property that is plain text, or a Ref to a parameter with a default.
func (t *template) text(id, name string, n *yamlfile.Node) string {
	if text := plainText(n); text != "" || n.Is(yamlfile.Null) {
		return text
	}
	parameter := n.Get("Ref").String()
	if n.Tag == "!Ref" {
		parameter = n.Text
	}
	value := t.defaults[parameter]
	if value == "" {
		t.notef("%s: its %s is computed, and is left out", id, name)
	} else {
		t.notef("%s: its %s is the default of the parameter %s; change it if the stack was given another", id, name, parameter)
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
