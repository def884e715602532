package deployer

import (
	"maps"
	"path"
	"slices"
)

// Retention says what a prune must leave.
type Retention struct {
	// Keep is how many of the newest versions, archives and layers stay.
	Keep int
	// Tags is a glob of the tags to remove, if any.
	Tags string
	// Aliases are those that the config moves, and so are no tags.
	Aliases []string
	// Digests are packages that a rollback or restore may need.
	Digests []string
}

// Inventory is everything that a prune looks at.
type Inventory struct {
	Observed Observed
	Releases Releases
	Pinned   map[string]string // from [Pruner.Pinned]
	Archives []Archive
}

// Pruning is what to delete, in the order of the fields, and what is spared.
type Pruning struct {
	Tags     []string
	Versions []string // oldest first
	Archives []Archive
	Spared   []Spared
}

// Spared is an old version that something still needs.
type Spared struct {
	Version string
	Reason  string
}

// Prune decides what can go.
func Prune(keep Retention, have Inventory, memory Memory) Pruning {
	var p Pruning
	needs := p.pruneTags(keep, have, memory)

	// Archives serve the versions that stay.
	digests, layers := slices.Clone(keep.Digests), []string{have.Observed.Code.Layer}
	for i, v := range slices.Backward(have.Releases.Versions) {
		if i >= keep.Keep {
			reason, needed := needs[v.ID]
			if !needed {
				p.Versions = append(p.Versions, v.ID)
				continue
			}
			p.Spared = append(p.Spared, Spared{Version: v.ID, Reason: reason})
		}
		digests, layers = append(digests, v.Digest), append(layers, v.Code.Layer)
	}

	newer := map[bool]int{} // layers and objects are counted apart
	for _, a := range have.Archives {
		newer[a.Layer]++
		ofKeptVersion := a.Digest != "" && slices.Contains(digests, a.Digest)
		needed := a.InUse || slices.Contains(layers, a.ID) || ofKeptVersion
		if newer[a.Layer] > keep.Keep && !needed {
			p.Archives = append(p.Archives, a)
		}
	}
	return p
}

// pruneTags picks the tags that go, and returns why each version is needed
// without them. Stronger reasons overwrite weaker ones, so that a version is said
// to be held by a tag only if nothing else holds it.
func (p *Pruning) pruneTags(keep Retention, have Inventory, memory Memory) map[string]string {
	r := have.Releases
	needs := map[string]string{}
	var moving []Alias
	for _, a := range r.Aliases {
		h := r.History(a, memory.Aliases[a.Name])
		// Without notes, another checkout's tag can be told only by elimination.
		unclaimed := !r.Notes && !h.Recorded && a.Name != Traffic
		if isTag := h.Tag || unclaimed; !isTag || len(a.Routes) > 1 || slices.Contains(keep.Aliases, a.Name) {
			moving = append(moving, a)
			if previous := h.previous(); previous != "" {
				needs[previous] = "a rollback of " + a.Name + " needs it"
			}
		} else if matched, _ := path.Match(keep.Tags, a.Name); matched {
			p.Tags = append(p.Tags, a.Name)
		} else if _, held := needs[a.Routes[0].Version]; !held {
			needs[a.Routes[0].Version] = "only tags hold it, such as " + a.Name + "; --tags removes tags"
		}
	}
	for _, a := range moving {
		for _, route := range a.Routes {
			needs[route.Version] = a.Name + " routes to it"
		}
	}
	maps.Copy(needs, have.Pinned)
	needs[r.Current] = "it holds the deployed code"
	return needs
}
