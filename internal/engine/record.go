package engine

import (
	"slices"
	"time"

	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/store"
)

// What bounds a record, and with it the zips saved for a target.
const (
	maxAttempts  = 32
	maxSightings = 8
	maxPackages  = 6 // the present one, and five rollbacks
)

// record is a target's stored record, with the rules for changing it.
type record struct {
	store.Record
	dirty bool
}

func (r *record) memory() deployer.Memory {
	m := deployer.Memory{Baseline: deployer.Content(r.Baseline), Displaced: r.Displaced, Aliases: map[string]deployer.History{}}
	for _, attempt := range r.Attempts {
		m.Attempts = append(m.Attempts, deployer.Content(attempt))
	}
	for name := range r.Aliases {
		m.Aliases[name] = r.aliasHistory(name)
	}
	return m
}

func (r *record) aliasHistory(name string) deployer.History {
	h, recorded := r.Aliases[name]
	return deployer.History{Recorded: recorded, Newest: h.Newest, Targets: h.Targets, Tag: h.Tag, Owed: h.Owed}
}

// recall returns the content behind a fingerprint, if it has been seen.
func (r *record) recall(fingerprint string) deployer.Content {
	for _, s := range slices.Backward(r.Sightings) {
		if fingerprint != "" && s.Fingerprint == fingerprint {
			return deployer.Content(s.Content)
		}
	}
	return deployer.Content{}
}

// recallZip returns the code digest behind a zip's hash, if it has been seen.
func (r *record) recallZip(sha256 string) string {
	for _, s := range slices.Backward(r.Sightings) {
		if sha256 != "" && s.ZipSHA256 == sha256 {
			return s.Content.Code
		}
	}
	return ""
}

func (r *record) sighted(code deployer.Code, c deployer.Content) {
	if code.Fingerprint == "" && code.ZipSHA256 == "" || !c.Known() {
		return
	}
	sighting := store.Sighting{Fingerprint: code.Fingerprint, ZipSHA256: code.ZipSHA256, Content: store.Content(c)}
	if code.Fingerprint != "" {
		// It says all that the sighting made before the upload did.
		r.Sightings = without(r.Sightings, store.Sighting{ZipSHA256: code.ZipSHA256, Content: sighting.Content})
	}
	r.Sightings = appendLast(r.Sightings, sighting, maxSightings)
	r.dirty = true
}

// renamed notes that the package known as was now has another digest.
func (r *record) renamed(was, now deployer.Content) {
	if r.Baseline == store.Content(was) {
		r.Baseline = store.Content(now)
	}
	for _, list := range [][]store.Content{r.Attempts, r.History} {
		for i := range list {
			if list[i] == store.Content(was) {
				list[i] = store.Content(now)
			}
		}
	}
}

// attempting notes an upload before it begins.
func (r *record) attempting(c deployer.Content, zipSHA256 string) {
	r.Attempts = appendLast(r.Attempts, store.Content(c), maxAttempts)
	r.sighted(deployer.Code{ZipSHA256: zipSHA256}, c)
}

// stillThere keeps what is deployed from ageing out behind a run of failed uploads.
func (r *record) stillThere(code deployer.Code, c deployer.Content) {
	r.sighted(code, c)
	if slices.Contains(r.Attempts, store.Content(c)) {
		r.Attempts = appendLast(r.Attempts, store.Content(c), maxAttempts)
	}
}

// serving moves the baseline to c, which the cloud has confirmed.
func (r *record) serving(c deployer.Content) {
	content := store.Content(c)
	if r.Baseline == content && len(r.Attempts) == 0 {
		return
	}
	if r.Baseline != content {
		r.Found = !slices.Contains(r.Attempts, content)
	}
	r.Displaced = without(r.Displaced, c.Digest())
	r.Baseline, r.Attempts = content, nil
	r.served(c)
}

// served adds c to the packages that a rollback can return to.
func (r *record) served(c deployer.Content) {
	if c.Known() {
		r.History = last(slices.Compact(append(r.History, store.Content(c))), maxPackages)
		r.dirty = true
	}
}

// wentBack rewinds the history to c, and forgets the displaced packages so that no
// later rollback returns to them.
func (r *record) wentBack(c deployer.Content) {
	r.History = slices.DeleteFunc(r.History, func(h store.Content) bool { return slices.Contains(r.Displaced, deployer.Content(h).Digest()) })
	for i, h := range slices.Backward(r.History) {
		if h == store.Content(c) {
			r.History = r.History[:i]
			break
		}
	}
	r.served(c)
}

func (r *record) aliasMoved(name string, h deployer.History) {
	if r.Aliases == nil {
		r.Aliases = map[string]store.AliasHistory{}
	}
	r.Aliases[name] = store.AliasHistory{Newest: h.Newest, Targets: h.Targets, Tag: h.Tag, Owed: h.Owed}
	r.dirty = true
}

func (r *record) aliasRemoved(name string) {
	delete(r.Aliases, name)
	r.dirty = true
}

func (r *record) pushed(began time.Time) {
	r.LastPush = store.Push{Time: time.Now().UTC(), Took: time.Since(began)}
	r.dirty = true
}

// appendLast moves item to the end of items, of which it keeps the last n.
func appendLast[T comparable](items []T, item T, n int) []T {
	return last(append(without(items, item), item), n)
}

func without[T comparable](items []T, item T) []T {
	return slices.DeleteFunc(items, func(other T) bool { return other == item })
}

func last[T any](items []T, n int) []T { return items[max(0, len(items)-n):] }
