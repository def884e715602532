// Package yamlfile reads a YAML or JSON file into a tree that keeps line numbers
// and every scalar as it was typed. It bounds the time and memory that a file can
// take, and its errors never quote a value, since any may be a secret.
package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"go.yaml.in/yaml/v4"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/fnwatch/fnwatch/internal/size"
)

const (
	// MaxWeight bounds a file's [Node.Weight]: about a million short values.
	MaxWeight  = 32 << 20
	nodeWeight = 32
)

// ReadText returns a file of up to limit bytes as UTF-8, without a byte order mark.
func ReadText(path string, limit int64) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, limit+1))
	if err != nil {
		return nil, err
	}
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("%s is over the limit of %s; is it the right file?", path, size.Format(limit))
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return data, err
}

// Parse reads the one document in data, and returns nil if there is none. Its
// errors start with name and the line.
func Parse(name string, data []byte) (*Node, error) {
	r := reader{name: name, anchors: map[*yaml.Node]anchor{}}
	var root *Node
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var doc yaml.Node
		if err := decoder.Decode(&doc); errors.Is(err, io.EOF) {
			return root, errors.Join(r.errs...)
		} else if err != nil {
			return nil, syntaxError(name, err)
		}
		switch n := r.convert(doc.Content[0]); {
		case r.weight > MaxWeight:
			return nil, fmt.Errorf("%s: it expands to more than %s; use fewer or smaller anchors", name, size.Format(MaxWeight))
		case n.Is(Null): // a stray "---"
		case root != nil:
			return nil, fmt.Errorf("%s:%d: a second document starts here; remove the \"---\" above it", name, n.Line)
		default:
			root = n
		}
	}
}

// hints pairs a part of the parser's message with the usual way to mend it.
var hints = [][2]string{
	{"expected ',' or", "close the bracket, and between brackets put quotes around a value that holds ${…}"},
	{"escape", "write a value that holds backslashes in single quotes"},
	{"hexdecimal", "write a value that holds backslashes in single quotes"},
	{"cannot start any token", "indent with spaces, not tabs, and put quotes around a value that starts with @, % or `"},
	{"alphabetic or numeric", "put quotes around a value that starts with * or &"},
	{"mapping values", "check the indentation, and put quotes around a value that holds \": \""},
	{"expected key", "check the indentation"},
	{"UTF-8", "save the file as UTF-8"},
}

func syntaxError(name string, err error) error {
	cause, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return fmt.Errorf("%s: not valid YAML", name)
	}
	if cause.Mark.Line > 0 {
		name = fmt.Sprintf("%s:%d", name, cause.Mark.Line)
	}
	message := cause.Message
	if strings.Contains(message, "unknown anchor") {
		// The parser's message quotes the rest of the value.
		return fmt.Errorf("%s: no anchor of this name is defined above; put quotes around a value that starts with *", name)
	}
	if start := cause.ContextMark.Line; start > 0 && start != cause.Mark.Line {
		message += fmt.Sprintf(", in what starts on line %d", start)
	}
	for _, hint := range hints {
		if strings.Contains(message, hint[0]) {
			return fmt.Errorf("%s: not valid YAML: %s; %s", name, message, hint[1])
		}
	}
	return fmt.Errorf("%s: not valid YAML: %s", name, message)
}

// reader converts the parser's nodes, adding up their weight as it goes.
type reader struct {
	name    string
	anchors map[*yaml.Node]anchor
	weight  int
	errs    []error
}

type anchor struct {
	node   *Node
	weight int
}

func (r *reader) errorf(line int, format string, args ...any) {
	r.errs = append(r.errs, fmt.Errorf("%s:%d: %s", r.name, line, fmt.Sprintf(format, args...)))
}

func (r *reader) convert(from *yaml.Node) *Node {
	n := &Node{Line: from.Line}
	if r.weight > MaxWeight {
		return n
	}
	if from.Kind == yaml.AliasNode {
		target, ok := r.anchors[from.Alias]
		if !ok {
			r.errorf(from.Line, "an anchor is used inside itself")
			return n
		}
		r.weight += target.weight
		return target.node
	}

	before := r.weight
	r.weight += nodeWeight + len(from.Value)
	if from.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(from.Tag, "!!") {
		n.Tag = from.Tag
	}
	switch {
	case from.Kind == yaml.MappingNode:
		n.Kind, n.Pairs = Map, r.pairs(from.Content)
	case from.Kind == yaml.SequenceNode:
		n.Kind = List
		for _, item := range from.Content {
			n.Items = append(n.Items, r.convert(item))
		}
	case from.ShortTag() != "!!null":
		n.Kind, n.Text, n.Quoted = Scalar, from.Value, from.Style != 0
	}
	if from.Anchor != "" {
		r.anchors[from] = anchor{n, r.weight - before}
	}
	return n
}

// pairs converts a map's content. Its own keys win over those that "<<" brings
// in, and of those the first wins.
func (r *reader) pairs(content []*yaml.Node) []Pair {
	pairs := make([]Pair, 0, len(content)/2)
	lines := make(map[string]int, len(content)/2)
	var merged []*Node
	for i := 0; i+1 < len(content); i += 2 {
		key, value := r.convert(content[i]), r.convert(content[i+1])
		if key.Is(Null) {
			key = &Node{Kind: Scalar, Line: key.Line, Text: content[i].Value}
		}
		switch first, repeated := lines[key.Text]; {
		case content[i].ShortTag() == "!!merge" && value.Is(List):
			merged = append(merged, value.Items...)
		case content[i].ShortTag() == "!!merge":
			merged = append(merged, value)
		case !key.Is(Scalar):
			r.errorf(key.Line, "a key must be text; put quotes around a value that starts with a bracket")
		case repeated:
			r.errorf(key.Line, "%s is already set on line %d; remove one", Quote(key.Text), first)
		default:
			lines[key.Text] = key.Line
			pairs = append(pairs, Pair{key, value})
		}
	}
	for _, source := range merged {
		if !source.Is(Map) {
			r.errorf(source.Line, `"<<" can only merge maps`)
		}
		for _, p := range source.Pairs {
			if _, ok := lines[p.Key.Text]; !ok {
				lines[p.Key.Text] = p.Key.Line
				pairs = append(pairs, p)
			}
		}
	}
	return pairs
}

// Quote makes a key fit for a message. It stops at "=" or ":", since to YAML a
// mistyped KEY=value or KEY:value is all key.
func Quote(key string) string {
	if i := strings.IndexAny(key, "=:"); i >= 0 {
		key = key[:i+1] + "…"
	}
	return fmt.Sprintf("%.80q", key)
}
