package importer

import (
	"strings"

	"github.com/fnwatch/fnwatch/internal/config/yamlfile"
	"github.com/fnwatch/fnwatch/internal/lazy"
)

// intrinsic returns the CloudFormation function that n calls, in either of its
// spellings, as a name such as "Ref" or "Sub". The name is empty if n calls none.
func intrinsic(n *yamlfile.Node) (name string, argument *yamlfile.Node) {
	switch pairs := n.Entries(); {
	case n != nil && n.Tag != "":
		bare := *n
		bare.Tag = ""
		return n.Tag[1:], &bare
	case len(pairs) == 1 && (pairs[0].Key.Text == "Ref" || strings.HasPrefix(pairs[0].Key.Text, "Fn::")):
		return strings.TrimPrefix(pairs[0].Key.Text, "Fn::"), pairs[0].Value
	}
	return "", nil
}

var placeholder = lazy.Regexp(`\$\{([^}]*)\}`)

// evaluate computes what follows from the template alone, with each parameter at its default.
func (t *template) evaluate(n *yamlfile.Node) (value string, known bool) {
	name, argument := intrinsic(n)
	arguments := argument.Elements()
	known = true
	need := func(value string, ok bool) string {
		known = known && ok
		return value
	}
	switch {
	case name == "" && n.Is(yamlfile.Scalar):
		value = n.Text
	case name == "Ref":
		value = need(t.reference(argument.String()))
	case name == "Sub" && argument.Is(yamlfile.Scalar):
		value = placeholder().ReplaceAllStringFunc(argument.Text, func(match string) string {
			return need(t.reference(match[len("${") : len(match)-1]))
		})
	case name == "Join" && len(arguments) == 2 && arguments[1].Is(yamlfile.List) && arguments[1].Tag == "":
		var parts []string
		for _, part := range arguments[1].Items {
			parts = append(parts, need(t.evaluate(part)))
		}
		value = strings.Join(parts, arguments[0].Text)
	case name == "FindInMap" && len(arguments) == 3:
		found := t.root.Get("Mappings")
		for _, argument := range arguments {
			key := need(t.evaluate(argument))
			found, known = found.Get(key), known && !secretName().MatchString(key)
		}
		value = need(plainText(found), found.Is(yamlfile.Scalar))
	default:
		known = false
	}
	if !known || len(value) > maxValue || strings.Contains(value, "{{resolve:") {
		return "", false
	}
	return value, true
}

// namedBy holds the property that a Ref to each kind of resource returns.
var namedBy = map[string]string{
	"AWS::DynamoDB::Table":         "TableName",
	"AWS::Serverless::SimpleTable": "TableName",
	"AWS::S3::Bucket":              "BucketName",
}

// reference returns what a Ref to name gives, if that is written down and is no secret.
func (t *template) reference(name string) (value string, known bool) {
	parameter, resource := t.root.Get("Parameters", name), t.root.Get("Resources", name)
	switch kind := parameter.Get("Type").String(); {
	case name == "AWS::Region":
		value = t.AWSRegion
	case name == "AWS::StackName":
		value = t.stack.constant()
	case resource != nil:
		value = plainText(resource.Get("Properties", namedBy[resource.Get("Type").String()]))
	case isTrue(parameter.Get("NoEcho")), secretName().MatchString(name):
	case kind == "String", kind == "Number":
		return parameter.Get("Default").String(), parameter.Get("Default").Is(yamlfile.Scalar)
	}
	return value, value != ""
}

// variable reads an environment variable. As in `sam local`, a resource's logical
// id stands in for a name that CloudFormation will make up.
func (t *template) variable(n *yamlfile.Node) (Template, bool) {
	value, known := t.evaluate(n)
	if name, id := intrinsic(n); !known && name == "Ref" && t.root.Get("Resources", id.String()) != nil {
		value = notInName().ReplaceAllString(id.Text, "")
	}
	return literal(value), known
}

// mentioned returns the first resource of one of the given kinds that n refers to,
// however deep inside it, or "".
func (t *template) mentioned(n *yamlfile.Node, kinds ...string) string {
	for _, id := range references(n) {
		for _, kind := range kinds {
			if t.root.Get("Resources", id, "Type").String() == kind {
				return id
			}
		}
	}
	return ""
}

// references lists the names that n passes to Ref, GetAtt and Sub.
func references(n *yamlfile.Node) []string {
	name, argument := intrinsic(n)
	if name == "" {
		argument = n
	}
	var names []string
	for i, item := range argument.Elements() {
		switch {
		case i == 0 && (name == "Ref" || name == "GetAtt"):
			id, _, _ := strings.Cut(item.Text, ".")
			names = append(names, id)
		case i == 0 && name == "Sub":
			for _, m := range placeholder().FindAllStringSubmatch(item.Text, -1) {
				id, _, _ := strings.Cut(m[1], ".")
				names = append(names, id)
			}
		case item != argument:
			names = append(names, references(item)...)
		}
	}
	for _, p := range argument.Entries() {
		names = append(names, references(p.Value)...)
	}
	return names
}
