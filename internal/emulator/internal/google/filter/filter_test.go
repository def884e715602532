package filter_test

import (
	"encoding/json"
	"testing"

	"github.com/fnwatch/fnwatch/internal/emulator/internal/google/filter"
)

func TestFiltersSelectAsOnGoogle(t *testing.T) {
	entry := json.RawMessage(`{"logName": "logs/run.googleapis.com%2Fstdout", "timestamp": "2026-01-01T10:00:00.5Z",
		"labels": {"goog-managed-by": "cloudfunctions", "a": "1", "say": "\"x\" OR y"}}`)
	for text, want := range map[string]bool{
		``: true,
		`labels."goog-managed-by"="cloudfunctions"`:                true,
		"logName:\"RUN.googleapis\"\nlabels.a=1":                   true,
		`labels.a=2 AND labels.a=3 OR labels.a=1`:                  false,
		`(labels.a=2 AND labels.a=3) OR (labels.a=1 logName:logs)`: true,
		`labels.a=("2" OR "1")`:                                    true,
		`labels.say="\"x\" OR y"`:                                  true,
		`NOT labels.a=1`:                                           false,
		`-labels.b:*`:                                              true,
		`labels.a!=1`:                                              false,
		`logName=~"stdout$"`:                                       true,
		`timestamp>"2026-01-01T10:00:00Z"`:                         true,
		`timestamp>="2026-01-01T11:00:00.5+01:00"`:                 true,
		`timestamp<"2026-01-01T10:00:00.500Z"`:                     false,
		`severity>=DEFAULT severity<INFO`:                          true,
		`done=false`:                                               true,
	} {
		f, err := filter.Parse(text)
		if got := err == nil && f.Match(entry); err != nil || got != want {
			t.Errorf("%s: got %t, %v; want %t", text, got, err, want)
		}
	}
}

func TestMalformedFiltersAreRefused(t *testing.T) {
	for _, text := range []string{`(a=1`, `a=1)`, `a=`, `a="open`, `a=1 AND`, `a=~"("`, `timestamp>"yesterday"`, `word`} {
		if _, err := filter.Parse(text); err == nil {
			t.Errorf("%s was accepted", text)
		}
	}
}
