package deployer

import (
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

var codeA, codeB, codeC = Content{Code: "a"}, Content{Code: "b"}, Content{Code: "c"}

func holding(c Content) State { return State{Observed: Observed{Exists: true}, Deployed: c} }

// numbered returns Lambda's releases for versions 1 to n, of which n is current.
func numbered(n int, aliases ...Alias) Releases {
	r := Releases{Current: strconv.Itoa(n), Notes: true, Aliases: aliases}
	for number := n; number > 0; number-- {
		r.Versions = append(r.Versions, Version{ID: strconv.Itoa(number), Number: number})
	}
	return r
}

func on(name, version, note string) Alias {
	return Alias{Name: name, Routes: []Route{{version, 100}}, Note: note}
}

func TestWhatCountsAsDrift(t *testing.T) {
	lossy := holding(codeC)
	lossy.Losses = []string{"the handler"}
	layered := Memory{Baseline: Content{"a", "x"}, Attempts: []Content{{"b", "y"}}}
	for name, c := range map[string]struct {
		state  State
		memory Memory
		drift  string
	}{
		"the baseline is deployed":              {holding(codeA), Memory{Baseline: codeA}, ""},
		"an attempt of ours landed":             {holding(codeC), Memory{Baseline: codeA, Attempts: []Content{codeC}}, ""},
		"our layer landed and our code did not": {holding(Content{"a", "y"}), layered, ""},
		"someone else's layer":                  {holding(Content{"a", "z"}), layered, "someone else"},
		"someone else's code":                   {holding(codeC), Memory{Baseline: codeA}, "someone else"},
		"code that cannot be read":              {holding(Content{}), Memory{Baseline: codeA}, "someone else"},
		"someone else deployed the same":        {holding(codeB), Memory{Baseline: codeA}, ""},
		"no baseline":                           {holding(codeC), Memory{}, ""},
		"no baseline, and something to lose":    {lossy, Memory{}, "the handler"},
		"the code was rolled back":              {holding(codeA), Memory{Baseline: codeA, Displaced: []string{"c", "b"}}, "rollback"},
	} {
		t.Run(name, func(t *testing.T) {
			steps, err := Plan(Want{Content: codeB}, c.state, c.memory)
			if err != nil || (steps.Drift == "") != (c.drift == "") || !strings.Contains(steps.Drift, c.drift) {
				t.Errorf("drift = %q, %v; want %q", steps.Drift, err, c.drift)
			}
			if forced, _ := Plan(Want{Content: codeB, Force: true}, c.state, c.memory); forced.Drift != "" || forced.Code != steps.Code {
				t.Errorf("forced = %+v", forced)
			}
		})
	}
}

func TestWhenAPushMovesAnAlias(t *testing.T) {
	unpublished := numbered(2, on("live", "2", ""))
	unpublished.Current = ""
	for name, c := range map[string]struct {
		releases Releases
		stored   History
		want     Steps
	}{
		"it is on the newest version":        {numbered(2, on("live", "2", "")), History{}, Steps{}},
		"it does not exist":                  {numbered(2), History{}, Steps{Move: []string{"live"}}},
		"no version holds the code":          {unpublished, History{}, Steps{Publish: true, Move: []string{"live"}}},
		"a release was cut off":              {numbered(2, on("live", "1", "fnwatch:1 newest=1 prev=0")), History{}, Steps{Move: []string{"live"}}},
		"only the store knows that":          {numbered(2, on("live", "1", "theirs")), History{Recorded: true, Newest: 1, Owed: []string{"a"}}, Steps{Move: []string{"live"}}},
		"a teammate may have rolled it back": {numbered(2, on("live", "1", "theirs")), History{Recorded: true, Newest: 1}, Steps{}},
		"it was rolled back":                 {numbered(2, on("live", "1", "fnwatch:1 newest=2 prev=0 at=1")), History{}, Steps{}},
		"nothing is known of it":             {numbered(2, on("live", "1", "")), History{}, Steps{}},
	} {
		t.Run(name, func(t *testing.T) {
			state := holding(codeA)
			state.Releases, state.Publishes = c.releases, true
			got, err := Plan(Want{Content: codeA, Publish: true, Aliases: []string{"live"}}, state, Memory{Aliases: map[string]History{"live": c.stored}})
			if diff := cmp.Diff(c.want, got, cmpopts.IgnoreFields(Steps{}, "Warnings")); err != nil || diff != "" {
				t.Errorf("%v (-want +got):\n%s", err, diff)
			}
		})
	}
}
