package main

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestTargetsAreJudgedOnMedians(t *testing.T) {
	const ms = time.Millisecond
	zip := samples{1200 * ms, 9000 * ms, 1100 * ms}
	got := markdown([]row{
		faster("one slow run", samples{90 * ms, 5000 * ms, 110 * ms, 80 * ms}, "zip", zip, 12),
		faster("one fast run", samples{1 * ms, 200 * ms, 210 * ms}, "zip", zip, 7),
		scales("ten trees", samples{1300 * ms}, "one", samples{100 * ms}),
	})
	want := `| Measure | Figure | Against | Ratio | Target | Result |
|---|---|---|---|---|---|
| one slow run | 100 ms | zip: 1.20 s | 12.0x faster | 12x | met |
| one fast run | 200 ms | zip: 1.20 s | 6.0x faster | 7x | **missed** |
| ten trees | 1.30 s | one: 100 ms | 13.00x the time | at most 12x | **missed** |
`
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
