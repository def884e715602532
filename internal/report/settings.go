package report

import (
	"maps"
	"slices"

	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/compare"
	"github.com/fnwatch/fnwatch/ui"
)

// Settings lists the declared settings that a function holds, and those that it does
// not. Its runtime, handler and architecture are listed even if they are not declared.
func Settings(seen deployer.Observed) (same, different []ui.Setting) {
	held := map[string]ui.Setting{}
	for key, value := range map[string]string{"runtime": seen.Runtime, "handler": seen.Handler, "architecture": seen.Architecture} {
		if value != "" {
			held[key] = ui.Setting{Key: key, From: value}
		}
	}
	for key, value := range seen.Declared {
		held[key] = ui.Setting{Key: key, From: value, To: value}
	}
	for _, d := range seen.Differences {
		delete(held, d.Key)
		different = append(different, ui.Setting{Key: d.Key, From: d.From, To: d.To})
	}
	for _, key := range slices.Sorted(maps.Keys(held)) {
		same = append(same, held[key])
	}
	return same, different
}

// Comparison is the difference between two packages of a function.
func Comparison(function string, diff *compare.Diff) ui.Result {
	return ui.Result{Function: function, Files: new(ui.Files(diff.Files)), Patch: diff.Patch}
}
