package yamlfile

import "slices"

// Kind is the shape of a [Node].
type Kind int

// The shapes of a node.
const (
	Null Kind = iota
	Scalar
	List
	Map
)

// Node is one value, with aliases and merge keys resolved. Nodes are shared and
// must not be changed. A nil *Node is a value that is absent: every method takes one.
type Node struct {
	Kind Kind
	Line int
	// Tag is set only for a tag of the file's own, such as "!Ref".
	Tag string
	// Text is a scalar as it was typed, whatever YAML would take it for.
	Text string
	// Quoted is set for a scalar that is text whatever it looks like.
	Quoted bool
	Items  []*Node
	Pairs  []Pair
}

// Pair is one entry of a map. Its key is a scalar.
type Pair struct{ Key, Value *Node }

// Is reports whether n has the given shape. An absent value is [Null].
func (n *Node) Is(kind Kind) bool {
	if n == nil {
		return kind == Null
	}
	return n.Kind == kind
}

// Entries returns a map's entries in the order of the file.
func (n *Node) Entries() []Pair {
	if n == nil {
		return nil
	}
	return n.Pairs
}

// Elements returns a list's items, or a scalar as a list of one.
func (n *Node) Elements() []*Node {
	switch {
	case n.Is(List):
		return n.Items
	case n.Is(Scalar):
		return []*Node{n}
	}
	return nil
}

// Entry returns a map's entry for key, or the zero Pair.
func (n *Node) Entry(key string) Pair {
	for _, p := range n.Entries() {
		if p.Key.Text == key {
			return p
		}
	}
	return Pair{}
}

// Get follows keys down through maps. It returns nil if one is missing.
func (n *Node) Get(keys ...string) *Node {
	for _, key := range keys {
		n = n.Entry(key).Value
	}
	return n
}

// String returns a scalar's text, and "" for anything else.
func (n *Node) String() string {
	if n == nil {
		return ""
	}
	return n.Text
}

// Without returns a map less the keys that drop picks, and anything else as it is.
func (n *Node) Without(drop func(key string) bool) *Node {
	if !n.Is(Map) {
		return n
	}
	rest := *n
	rest.Pairs = slices.DeleteFunc(slices.Clone(n.Pairs), func(p Pair) bool { return drop(p.Key.Text) })
	return &rest
}

// Weight estimates the bytes that n would take with nothing shared.
func (n *Node) Weight() int {
	if n == nil {
		return 0
	}
	weight := nodeWeight + len(n.Text)
	for _, item := range n.Items {
		weight += item.Weight()
	}
	for _, p := range n.Pairs {
		weight += p.Key.Weight() + p.Value.Weight()
	}
	return weight
}

// Merge lays over on base. Of two maps it keeps every key, and asks both for the
// value of one that they share. Otherwise over replaces base, unless it is absent.
func Merge(base, over *Node, both func(key string, base, over *Node) *Node) *Node {
	if over == nil {
		return base
	}
	if !base.Is(Map) || !over.Is(Map) {
		return over
	}
	merged := *over
	merged.Pairs = append(make([]Pair, 0, len(base.Pairs)+len(over.Pairs)), base.Pairs...)
	index := make(map[string]int, len(base.Pairs))
	for i, p := range base.Pairs {
		index[p.Key.Text] = i
	}
	for _, p := range over.Pairs {
		if i, ok := index[p.Key.Text]; ok {
			merged.Pairs[i] = Pair{p.Key, both(p.Key.Text, base.Pairs[i].Value, p.Value)}
		} else {
			merged.Pairs = append(merged.Pairs, p)
		}
	}
	return &merged
}

// MergeDeep is [Merge] at every level.
func MergeDeep(base, over *Node) *Node {
	return Merge(base, over, func(_ string, base, over *Node) *Node { return MergeDeep(base, over) })
}
