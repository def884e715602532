package plan

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/lazy"
)

// marks say that an alias's present routes are fnwatch's own, and temporary. They end
// its note, so every checkout can tell them from a split or a pin that was set by hand.
// Each counts only while the routes are still as it says.
type marks struct {
	// held is set for an alias that should follow the newest version, and is kept
	// from it until one above heldAfter has been released.
	held      bool
	heldAfter int
	// canary is the version that has percent of the traffic, if there is one.
	canary  string
	percent float64
}

// Notes live in the cloud, so every later release must read these forms.
var (
	heldMark   = lazy.Regexp(`(?:^| )fnwatch-held=(\d+)@(\S+)`)
	canaryMark = lazy.Regexp(`(?:^| )fnwatch-canary=(\S+)@([\d.]+)`)
)

// unmarked returns an alias without the marks in its note, and those that count.
func unmarked(a deployer.Alias) (deployer.Alias, marks) {
	var m marks
	if found := canaryMark().FindStringSubmatch(a.Note); found != nil && len(a.Routes) == 2 {
		ordered := a
		if a.Routes[0].Version == found[1] {
			ordered.Routes = []deployer.Route{a.Routes[1], a.Routes[0]} // a cloud may list the larger share first
		}
		if percent, _ := strconv.ParseFloat(found[2], 64); sameRoutes(ordered, split(ordered, found[1], percent)) {
			a, m.canary, m.percent = ordered, found[1], percent
		}
	}
	undivided := len(a.Routes) == 1 || m.canary != ""
	if found := heldMark().FindStringSubmatch(a.Note); found != nil && undivided && found[2] == a.Routes[0].Version {
		m.held = true
		m.heldAfter, _ = strconv.Atoi(found[1])
	}
	a.Note = heldMark().ReplaceAllString(canaryMark().ReplaceAllString(a.Note, ""), "")
	return a, m
}

func (m marks) on(a deployer.Alias) deployer.Alias {
	if m.held {
		a.Note += fmt.Sprintf(" fnwatch-held=%d@%s", m.heldAfter, a.Routes[0].Version)
	}
	if m.canary != "" {
		a.Note += fmt.Sprintf(" fnwatch-canary=%s@%g", m.canary, m.percent)
	}
	a.Note = strings.TrimPrefix(a.Note, " ")
	return a
}

// held marks a as kept from the newest version until a later one is released.
func (d *decision) held(a deployer.Alias) deployer.Alias {
	return marks{held: true, heldAfter: d.Releases.Newest()}.on(a)
}

// split returns a with percent of its traffic on version, and the rest on its primary.
func split(a deployer.Alias, version string, percent float64) deployer.Alias {
	a.Routes = []deployer.Route{{Version: a.Routes[0].Version, Percent: 100 - percent}, {Version: version, Percent: percent}}
	if percent == 0 {
		a.Routes = a.Routes[:1]
	}
	return a
}

// unmark takes the marks off every alias, and keeps them aside.
func (d *decision) unmark() {
	d.marks, d.Releases.Aliases = map[string]marks{}, slices.Clone(d.Releases.Aliases)
	for i, a := range d.Releases.Aliases {
		d.Releases.Aliases[i], d.marks[a.Name] = unmarked(a)
	}
}

// atRest returns the releases as they would be without what is only temporary, so
// that the rules for moving an alias do not take that for someone's doing.
func (d *decision) atRest() deployer.Releases {
	r := d.Releases
	r.Aliases = slices.Clone(r.Aliases)
	for i, a := range r.Aliases {
		// Lambda leaves a version that it could not provision beside the old one, at 0%.
		if second := len(a.Routes) - 1; second > 0 && a.Routes[second].Percent == 0 {
			if v, _ := r.Version(a.Routes[second].Version); v.Failed {
				a = split(a, "", 0)
			}
		}
		if m := d.marks[a.Name]; m.held {
			a.Routes = []deployer.Route{{Version: deployer.Latest, Percent: 100}}
		} else if m.canary != "" {
			a = d.noted(split(a, "", 0), true)
		}
		r.Aliases[i] = a
	}
	return r
}

// noted gives an alias the note that it would have if fnwatch had released its present
// target. Any later version then counts as a release that was cut off. An existing note
// of fnwatch's is kept, and so is someone else's unless overwrite is set.
func (d *decision) noted(a deployer.Alias, overwrite bool) deployer.Alias {
	if strings.HasPrefix(a.Note, "fnwatch:1 ") || (a.Note != "" && !overwrite) {
		return a
	}
	then := d.Releases
	target, _ := then.Version(a.Routes[0].Version)
	then.Versions = slices.DeleteFunc(slices.Clone(then.Versions), func(v deployer.Version) bool { return v.Number > target.Number })
	a.Note = ""
	return then.Point(a, then.History(a, d.Memory.Aliases[a.Name]), a.Routes[0].Version).Alias
}

// serving returns the version that a route leads to at the moment.
func (f *Facts) serving(route deployer.Route) string {
	if route.Version != deployer.Latest {
		return route.Version
	}
	if i := slices.IndexFunc(f.Releases.Versions, func(v deployer.Version) bool { return !v.Failed }); i >= 0 && !f.Can.Publish {
		return f.Releases.Versions[i].ID
	}
	return f.Releases.Current
}
