package deployer

import (
	"slices"
	"strconv"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

// These are in users' accounts, so they must read the same for ever.
func TestNotesInTheCloudKeepTheirMeaning(t *testing.T) {
	for note, want := range map[string]History{
		"fnwatch:1 newest=7 prev=3":            {Recorded: true, Newest: 7, Targets: []string{"3", "7"}},
		"fnwatch:1 newest=1 prev=0":            {Recorded: true, Newest: 1, Targets: []string{"1"}},
		"fnwatch:1 newest=7 prev=2 at=3":       {Recorded: true, Newest: 7, Targets: []string{"2", "3"}},
		"fnwatch:1 newest=7 prev=7 at=$LATEST": {Recorded: true, Newest: 7, Targets: []string{"7", Latest}},
		"fnwatch:1 tag":                        {Recorded: true, Tag: true},
	} {
		if diff := cmp.Diff(want, parseNote(note), cmp.AllowUnexported(History{})); diff != "" {
			t.Errorf("%s (-want +got):\n%s", note, diff)
		}
		if got := want.note(); got != note {
			t.Errorf("wrote %q, want %q", got, note)
		}
	}
}

func TestRollbacksNeverReturnToAVersionThatOneLeft(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r, move := numbered(5), Move{Alias: Alias{Name: "live"}}
		var served []string
		for _, n := range rapid.SliceOfN(rapid.IntRange(1, 5), 1, 12).Draw(t, "moves") {
			move = r.Point(move.Alias, r.History(move.Alias, move.History), strconv.Itoa(n))
			served = slices.Compact(append(served, strconv.Itoa(n)))
		}
		for {
			left := served[len(served)-1]
			served = slices.DeleteFunc(served, func(v string) bool { return v == left })
			var err error
			if move, err = RollBack(r, move.Alias, r.History(move.Alias, move.History), ""); (err != nil) != (len(served) == 0) {
				t.Fatalf("with %v left to return to: %v", served, err)
			} else if err != nil {
				return
			}
			if want := served[len(served)-1]; !move.Alias.routesOnlyTo(want) {
				t.Fatalf("went from %s to %s, want %s", left, move.Alias, want)
			}
		}
	})
}

func TestAnotherCheckoutsMoveOutranksTheStore(t *testing.T) {
	stored := History{Recorded: true, Newest: 7, Targets: []string{"3", "7"}}
	live := on("live", "7", "fnwatch:1 newest=8 prev=8 at=7")
	if got := numbered(8).History(live, stored); got.previous() != "8" || got.Newest != 8 {
		t.Errorf("history = %+v", got)
	}
}
