// Package setting compares declared settings with deployed ones, in the ways
// that both clouds share.
package setting

import (
	"fmt"
	"maps"
	"slices"

	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/deployer/internal/redact"
)

// Diff collects what a comparison finds, for the fields of [deployer.Observed]
// that have the same names.
type Diff struct {
	Differences []deployer.Difference
	Declared    map[string]string
}

// Declare notes that the config sets key, whether or not the cloud agrees.
func (d *Diff) Declare(key, value string) {
	if d.Declared == nil {
		d.Declared = map[string]string{}
	}
	d.Declared[key] = value
}

// Add notes that key must change.
func (d *Diff) Add(key, from, to string) {
	d.Differences = append(d.Differences, deployer.Difference{Key: key, From: from, To: to})
}

// Differs reports whether want is declared and is not have, and notes both facts in d.
func Differs[T comparable](d *Diff, key string, have T, want *T) bool {
	if want == nil {
		return false
	}
	d.Declare(key, fmt.Sprint(*want))
	if *want == have {
		return false
	}
	d.Add(key, fmt.Sprint(have), fmt.Sprint(*want))
	return true
}

// Merge applies the variables that want owns to a copy of have, which is never
// nil, and reports whether that changed any. It notes each in d as key.NAME, with
// the values masked.
func Merge(d *Diff, key string, have map[string]string, want deployer.Env) (map[string]string, bool) {
	merged := make(map[string]string, len(have)+len(want))
	maps.Copy(merged, have)
	before := len(d.Differences)
	for _, name := range slices.Sorted(maps.Keys(want)) {
		d.Declare(key+"."+name, "")
		old, had := have[name]
		switch value := want[name]; {
		case value == nil && had:
			delete(merged, name)
			d.Add(key+"."+name, redact.Mask, "")
		case value != nil && !had:
			merged[name] = *value
			d.Add(key+"."+name, "", redact.Mask)
		case value != nil && *value != old:
			merged[name] = *value
			d.Add(key+"."+name, redact.Mask, redact.Mask)
		}
	}
	return merged, len(d.Differences) > before
}

// Values returns the deployed and the declared values, for [redact.Text].
func Values(have map[string]string, want deployer.Env) []string {
	values := slices.Collect(maps.Values(have))
	for _, value := range want {
		if value != nil {
			values = append(values, *value)
		}
	}
	return values
}
