package importer

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fnwatch/fnwatch/internal/config/yamlfile"
	"github.com/fnwatch/fnwatch/internal/git"
	"github.com/fnwatch/fnwatch/internal/lazy"
)

// These bound a serverless.yml whose sections include themselves.
const (
	maxInlined      = 1 << 18 // values
	maxInlinedDepth = 24
)

// inline replaces each variable that stands for a map or a list with its value.
func (v *variables) inline(n *yamlfile.Node, depth int, budget *int) *yamlfile.Node {
	if *budget--; n == nil || *budget < 0 || depth > maxInlinedDepth {
		return n
	}
	v.lookups = 0
	target := v.follow(n)
	if target.Is(yamlfile.Scalar) {
		return n
	}
	inlined := *target
	inlined.Items, inlined.Pairs = slices.Clone(target.Items), slices.Clone(target.Pairs)
	for i, item := range inlined.Items {
		inlined.Items[i] = v.inline(item, depth+1, budget)
	}
	for i, p := range inlined.Pairs {
		inlined.Pairs[i].Value = v.inline(p.Value, depth+1, budget)
	}
	return &inlined
}

// follow returns what n points to if it is one variable that can be looked up, and otherwise n.
func (v *variables) follow(n *yamlfile.Node) *yamlfile.Node {
	inner, isVariable := strings.CutPrefix(n.String(), "${")
	if !isVariable || n.Tag != "" {
		return n
	}
	sources, rest := splitSources(inner)
	if rest != "" {
		return n
	}
	for _, source := range sources {
		if target, known := v.lookup(source); !known {
			break
		} else if !target.Is(yamlfile.Null) {
			return v.follow(target)
		}
	}
	return n
}

var fileSource = lazy.Regexp(`^file\(\s*['"]?(.+?)['"]?\s*\)(?::(.*))?$`)

// lookup returns the value of a self:, file() or param: source. One that is known
// to be absent is nil.
func (v *variables) lookup(source string) (n *yamlfile.Node, known bool) {
	if v.lookups++; v.lookups > maxLookups {
		return nil, false
	}
	if address, ok := strings.CutPrefix(source, "self:"); ok {
		return v.descend(v.root, address)
	}
	if m := fileSource().FindStringSubmatch(source); m != nil {
		if n, known = v.read(v.translate(m[1]).constant()); !known {
			return nil, false
		}
		return v.descend(n, m[2])
	}
	name, ok := strings.CutPrefix(source, "param:")
	if !ok || !v.pinned {
		return nil, false
	}
	for _, section := range []string{"params.${sls:stage}.", "stages.${sls:stage}.params.", "params.default.", "stages.default.params."} {
		if n, known = v.descend(v.root, section+name); n != nil {
			break
		}
	}
	return n, known
}

// descend follows an address such as custom.names.${sls:stage} down from n.
func (v *variables) descend(n *yamlfile.Node, address string) (*yamlfile.Node, bool) {
	if address = strings.TrimSpace(address); address == "" {
		return n, true
	}
	if address = v.translate(address).constant(); address == "" {
		return nil, false
	}
	keys := strings.Split(address, ".")
	if v.pinned && secretName().MatchString(address) {
		return nil, false
	}
	if !v.pinned && slices.Contains(keys[:len(keys)-1], "environment") {
		return nil, false // an environment value may be a secret, and has no place in a name
	}
	for _, key := range keys {
		if n = v.follow(n); n.Is(yamlfile.Scalar) {
			return nil, false
		}
		n = n.Get(key)
	}
	return n, true
}

// includedFiles reads each file that a serverless.yml refers to, once.
type includedFiles struct {
	home     string
	trees    map[string]*yamlfile.Node
	failures []error
}

// unresolved takes the place of a value that must not be read.
var unresolved = &yamlfile.Node{Kind: yamlfile.Scalar, Text: "${unresolved}"}

// read returns the content of a YAML or JSON file, which is nil if there is no such
// file. Any other kind of file is a program or plain text, and is not known.
func (f *includedFiles) read(name string) (tree *yamlfile.Node, known bool) {
	if !slices.Contains([]string{".yml", ".yaml", ".json"}, strings.ToLower(filepath.Ext(name))) {
		return nil, false
	}
	tree, seen := f.trees[name]
	if !seen {
		path := cmp.Or(locate(name, f.home), filepath.Join(f.home, name))
		var err error
		switch tree, err = readTree(path); {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			tree, f.failures = unresolved, append(f.failures, err)
		case secretName().MatchString(filepath.Base(path)), gitIgnores(path):
			tree = withoutValues(tree)
		}
		f.trees[name] = tree
	}
	return tree, true
}

// gitIgnores reports whether a file is kept out of version control, as its values
// then must be too.
func gitIgnores(path string) bool {
	return git.Ignores(context.Background(), path)
}

// withoutValues keeps only the keys of a tree.
func withoutValues(n *yamlfile.Node) *yamlfile.Node {
	if !n.Is(yamlfile.Map) {
		return unresolved
	}
	keys := &yamlfile.Node{Kind: yamlfile.Map}
	for _, p := range n.Pairs {
		keys.Pairs = append(keys.Pairs, yamlfile.Pair{Key: p.Key, Value: withoutValues(p.Value)})
	}
	return keys
}
