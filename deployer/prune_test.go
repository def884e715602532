package deployer

import (
	"fmt"
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"
)

func TestPruneDeletesExactlyWhatNothingNeeds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n, keep := rapid.IntRange(1, 15).Draw(t, "versions"), rapid.IntRange(0, 5).Draw(t, "keep")
		version := rapid.Map(rapid.IntRange(1, n), strconv.Itoa)
		live, previous, canary := version.Draw(t, "live"), version.Draw(t, "previous"), version.Draw(t, "canary")
		tagged, untagged, pinned := version.Draw(t, "tagged"), version.Draw(t, "untagged"), version.Draw(t, "pinned")

		alias := Alias{Name: "old-live", Routes: []Route{{live, 90}, {canary, 10}}, Note: fmt.Sprintf("fnwatch:1 newest=%d prev=%s at=%s", n, previous, live)}
		have := Inventory{
			Releases: numbered(n, alias, on("v1", tagged, tagNote), on("old-1", untagged, tagNote)),
			Pinned:   map[string]string{pinned: "an event source"},
		}
		for i, v := range have.Releases.Versions {
			have.Releases.Versions[i].Code.Layer = v.ID
			have.Archives = append(have.Archives, Archive{ID: v.ID, Layer: true})
		}
		got := Prune(Retention{Keep: keep, Tags: "old-*"}, have, Memory{})

		var want, layers []string
		for number := 1; number <= n-max(keep, 1); number++ {
			if v := strconv.Itoa(number); !slices.Contains([]string{live, previous, canary, tagged, pinned}, v) {
				want = append(want, v)
			}
		}
		for _, a := range slices.Backward(got.Archives) {
			layers = append(layers, a.ID)
		}
		if !slices.Equal(got.Versions, want) || !slices.Equal(layers, want) || !slices.Equal(got.Tags, []string{"old-1"}) {
			t.Fatalf("deletes %+v, want the versions and layers %v", got, want)
		}
	})
}
