package deployer

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/fnwatch/fnwatch/internal/lazy"
)

// Traffic is the alias that stands for a Google function's main URL.
const Traffic = "traffic"

// maxHistory bounds how many rollbacks in a row an alias allows.
const maxHistory = 50

// History is the record of an alias's moves, which neither cloud keeps.
type History struct {
	// Recorded is false for an alias that fnwatch knows nothing of.
	Recorded bool
	// Newest is the highest version number that existed at the last move. A
	// higher one means an interrupted release, and its absence a rollback.
	Newest int
	// Targets are the versions served, ending with the present one.
	Targets []string
	// Tag marks an alias that never moves.
	Tag bool
	// Owed are the digests that this checkout has begun to deploy or publish, and
	// has not yet moved the alias to.
	Owed []string

	// shared is set if Newest comes from the alias's note, which every checkout keeps.
	shared bool
}

// cutOff reports whether current is a release that stopped short of the alias. A
// record in one checkout's store cannot tell that from a teammate's rollback, unless
// the release was this checkout's own.
func (h History) cutOff(current Version, digest string) bool {
	return current.Number > h.Newest && (h.shared || slices.Contains(h.Owed, digest))
}

// turnedFrom returns the version that was the newest when a was last moved, if that
// move chose other code: a rollback, or an alias set by hand.
func (h History) turnedFrom(r Releases, a Alias) (Version, bool) {
	newest, listed := r.Version(strconv.Itoa(h.Newest))
	target, pinned := r.Version(a.Routes[0].Version)
	return newest, listed && !newest.Failed && pinned && target.Number < newest.Number && target.Digest != newest.Digest
}

// previous returns the version served before the present one, if any is known.
func (h History) previous() string {
	if len(h.Targets) < 2 {
		return ""
	}
	return h.Targets[len(h.Targets)-2]
}

func (h History) endsAt(version string) bool {
	return len(h.Targets) > 0 && h.Targets[len(h.Targets)-1] == version
}

// History merges what the store and the alias's own note say of it. Their
// targets count only if they end at the alias's present one.
func (r Releases) History(a Alias, stored History) History {
	if len(a.Routes) == 0 {
		return History{}
	}
	noted := parseNote(a.Note)
	h := History{
		Recorded: stored.Recorded || noted.Recorded,
		Newest:   stored.Newest,
		Tag:      noted.Tag,
		Owed:     stored.Owed,
	}
	if noted.Recorded {
		h.Newest, h.shared = noted.Newest, true
	}
	target := a.Routes[0].Version
	switch {
	case target == Latest && !r.Notes:
		// It has followed every version since it was last set.
		last := stored
		if noted.Newest > stored.Newest {
			last = noted // another checkout set it last
		}
		h.Targets = slices.Clone(last.Targets)
		for _, v := range slices.Backward(r.Versions) {
			if v.Number > last.Newest && !v.Failed {
				h.Targets = appendTarget(h.Targets, v.ID)
			}
		}
	case noted.endsAt(target) && (!stored.endsAt(target) || stored.previous() != noted.previous()):
		h.Targets = noted.Targets // another checkout moved it last
	case stored.endsAt(target):
		h.Targets = slices.Clone(stored.Targets)
		h.Tag = h.Tag || (stored.Tag && !r.Notes)
	default:
		h.Targets = []string{target}
	}
	return h
}

// Move is an alias as it should become, and the history to keep once it has.
type Move struct {
	Alias   Alias
	History History
}

// Point returns the move that sends all of a's traffic to version.
func (r Releases) Point(a Alias, h History, version string) Move {
	served := version
	if version == Latest && !r.Notes && len(r.Versions) > 0 {
		served = r.Versions[0].ID
	}
	h.Targets = appendTarget(slices.Clone(h.Targets), served)
	return r.move(a, h, Route{Version: version, Percent: 100})
}

// Split returns the move that sends percent of a's traffic to version, and the
// rest to a's present primary.
func (r Releases) Split(a Alias, h History, version string, percent float64) (Move, error) {
	if len(h.Targets) == 0 {
		return Move{}, fmt.Errorf("%s does not exist, so there is no traffic to split; create it first, without --weight", a.Name)
	}
	primary := h.Targets[len(h.Targets)-1]
	if primary == version {
		return Move{}, fmt.Errorf("%s already serves version %s; give the version that should get %g%% beside it", a.Name, version, percent)
	}
	if r.Notes && (primary == Latest || version == Latest) {
		return Move{}, fmt.Errorf("only published versions can share %s, and %s is not one; publish first, and name the version", a.Name, Latest)
	}
	routes := []Route{{Version: primary, Percent: 100 - percent}}
	if percent > 0 {
		routes = append(routes, Route{Version: version, Percent: percent})
	}
	return r.move(a, h, routes...), nil
}

// RollBack returns the move that takes a back to what it served before or, if to
// is not empty, to that version. A canary's first rollback only ends the canary.
func RollBack(r Releases, a Alias, h History, to string) (Move, error) {
	if len(h.Targets) == 0 {
		return Move{}, fmt.Errorf("there is no alias %s; `fnwatch status` lists them", a.Name)
	}
	present := h.Targets[len(h.Targets)-1]
	if to == "" && len(a.Routes) > 1 {
		to = present
	}
	if to != present {
		// Forgetting the version that is left keeps later rollbacks from returning to it.
		h.Targets = slices.Compact(slices.DeleteFunc(slices.Clone(h.Targets), func(v string) bool { return v == present }))
	}
	if to == "" {
		if len(h.Targets) == 0 {
			return Move{}, fmt.Errorf("there is no record of what %s served before version %s; name a version with --to", a.Name, present)
		}
		to = h.Targets[len(h.Targets)-1]
		if v, ok := r.Version(to); to != Latest && (!ok || v.Failed) {
			return Move{}, fmt.Errorf("%s served version %s before, which is gone or has failed; name a version with --to", a.Name, to)
		}
	}
	for i, v := range slices.Backward(h.Targets) {
		if v == to {
			h.Targets = h.Targets[:i]
			break
		}
	}
	return r.Point(a, h, to), nil
}

func (r Releases) move(a Alias, h History, routes ...Route) Move {
	h.Recorded, h.Newest, h.Owed = true, r.Newest(), nil
	a.Routes = routes
	if a.Note == "" || parseNote(a.Note).Recorded {
		a.Note = h.note()
	}
	return Move{Alias: a, History: h}
}

func appendTarget(targets []string, version string) []string {
	targets = slices.Compact(append(targets, version))
	return targets[max(0, len(targets)-maxHistory):]
}

// Notes live in the cloud, so every later release must read these forms. "at"
// names the target when it is not the newest version, and prev=0 means none.
const tagNote = "fnwatch:1 tag"

var moveNote = lazy.Regexp(`^fnwatch:1 newest=(\d+) prev=(\S+)(?: at=(\S+))?$`)

func (h History) note() string {
	if h.Tag {
		return tagNote
	}
	note := fmt.Sprintf("fnwatch:1 newest=%d prev=%s", h.Newest, cmp.Or(h.previous(), "0"))
	if !h.endsAt(strconv.Itoa(h.Newest)) {
		note += " at=" + h.Targets[len(h.Targets)-1]
	}
	return note
}

func parseNote(note string) History {
	if note == tagNote {
		return History{Recorded: true, Tag: true}
	}
	m := moveNote().FindStringSubmatch(note)
	if m == nil {
		return History{}
	}
	newest, err := strconv.Atoi(m[1])
	if err != nil {
		return History{}
	}
	h := History{Recorded: true, Newest: newest}
	if m[2] != "0" {
		h.Targets = []string{m[2]}
	}
	h.Targets = append(h.Targets, cmp.Or(m[3], m[1]))
	return h
}
