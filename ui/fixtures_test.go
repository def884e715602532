package ui

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func TestMain(m *testing.M) {
	time.Local = time.UTC
	m.Run()
}

func golden(t *testing.T, name, got string) {
	t.Helper()
	path := filepath.Join("testdata", name+".golden")
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, got, string(want))
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func contains(t *testing.T, got string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			t.Errorf("%q is missing from:\n%s", want, got)
		}
	}
}

func lacks(t *testing.T, got, unwanted string) {
	t.Helper()
	if strings.Contains(got, unwanted) {
		t.Errorf("%q should not be in:\n%s", unwanted, got)
	}
}

// controls would retitle the window, hide text, overwrite a line and reverse another.
const controls = "\x1b]0;t\a\x1b[8m\r\u009b\u202e\xff"

var (
	ownStyles   = regexp.MustCompile(`\x1b\[(1|2|7|3[1-6])?m`)
	anyControls = regexp.MustCompile(`[\x00-\x08\x0b-\x1f\x7f-\x9f\x{202a}-\x{202e}]`)
)

// harmless checks that output has the controls as text, and none but its own styles as such.
func harmless(t *testing.T, output string) {
	t.Helper()
	if rest := ownStyles.ReplaceAllString(output, ""); anyControls.MatchString(rest) || !utf8.ValidString(rest) {
		t.Errorf("a control reached the terminal: %q", output)
	}
	contains(t, output, "]0;t")
}

// controlled is a result with controls in every field.
func controlled(outcome Outcome) Result {
	const c = controls
	return Result{
		Function: c, Provider: c, Name: c, Outcome: outcome, Changes: []Change{c}, Reason: c, Error: c, Warnings: []string{c},
		Digest: c, DeployedDigest: c, ID: c, Version: c, URL: c, Patch: c, Zip: c, LayerZip: c, Shipped: []string{c},
		Aliases:  map[string]Alias{c: {Targets: []Target{{c, 90}}, Behind: true, URL: c}},
		Versions: []Version{{Version: c, Digest: c}},
		Files:    &Files{Added: []string{c}},
		Settings: []Setting{{c, c, c}},
		LeftOut:  []LeftOut{{c, c}},
		Pruned:   &Pruned{Tags: []string{c}, Spared: []Spared{{c, c}}},
	}
}

func controlledEvents() []Event {
	const c = controls
	return []Event{
		{Session: &Session{Stage: c, Places: []Place{{c, c, c}}, Functions: []string{c}, Watch: c, Problem: c, URL: c, Deploys: true}},
		{Refresh: new(controlled(Drifted))},
		{Progress: &Progress{Function: c, Stage: c, Files: []string{c}}},
		{Result: new(controlled(Unchanged))},
		{Result: new(controlled(Failed))},
		{Progress: &Progress{Function: c, Stage: c, Detail: c}},
		{Notice: &Notice{c, Warning, c}},
		{Response: &Response{Function: c, Version: c, Body: c, Error: c}},
		{Log: &Log{c, c, c, c, c}},
		{Request: &Request{ID: c, Function: c, Version: c, Method: c, Path: c, Error: c, Logs: []string{c}, Header: map[string][]string{c: {c}}, Body: c, Reply: c}},
	}
}

var (
	oldDigest = strings.Repeat("3f9a1c2e", 8)
	newDigest = strings.Repeat("b7d04e61", 8)
	published = time.Date(1999, 12, 31, 16, 30, 0, 0, time.UTC)
)

func devSession(functions ...string) Event {
	return Event{Session: &Session{
		Stage: "dev", Places: []Place{{"aws", "012345678901", "eu-west-1"}},
		Functions: functions, Watch: "events", Deploys: true,
	}}
}

func at(version string) Alias { return Alias{Targets: []Target{{version, 100}}} }

// inSync is a function as a look at the cloud finds it.
func inSync(function string) *Result {
	return &Result{
		Function: function, Provider: "aws", Name: "shop-" + function, Outcome: Unchanged,
		Digest: oldDigest, DeployedDigest: oldDigest, Version: "7",
		ID:       "arn:aws:lambda:eu-west-1:012345678901:function:shop-" + function,
		Aliases:  map[string]Alias{"live": at("7")},
		Versions: []Version{{"7", oldDigest, published}, {"6", strings.Repeat("90c2aa15", 8), published.Add(-time.Hour)}},
	}
}

func canary(function string) *Result {
	r := inSync(function)
	r.Aliases = map[string]Alias{
		"live":      {Targets: []Target{{"6", 90}, {"7", 10}}},
		"staging":   {Targets: []Target{{"6", 100}}, Behind: true},
		"build-119": {Targets: []Target{{"6", 100}}, Tag: true},
	}
	r.LastPush = &Push{published, 2300}
	return r
}

func released(function string) *Result {
	return &Result{
		Function: function, Provider: "aws", Outcome: Updated, Reason: "the code changed",
		Changes: []Change{ChangeCode, ChangeVersion, ChangeAliases},
		Digest:  newDigest, DeployedDigest: newDigest, Version: "8",
		Aliases: map[string]Alias{"live": at("8")}, LastPush: &Push{time.Now(), 840},
	}
}

func drifted(function string) *Result {
	return &Result{
		Function: function, Provider: "gcp", Outcome: Drifted, Digest: oldDigest, DeployedDigest: newDigest,
		Reason: "someone else has deployed since this checkout's last push",
		Files:  &Files{Changed: []string{"main.py"}, Removed: []string{"hotfix.py"}},
	}
}

func request(function, id, path string, status int) Event {
	r := &Request{
		ID: id, Function: function, Version: "8", Method: "POST", Path: path, Status: status, Milliseconds: 3,
		Header: map[string][]string{"Content-Type": {"application/json"}}, Body: `{"items":2}`, Reply: `{"ok":true}`, Logs: []string{"pricing 2 items"},
	}
	if status >= 500 {
		r.Error = "TypeError: q is not iterable\n    at handler (index.js:4:9)"
	}
	return Event{Request: r}
}

func broken(function string) *Result {
	return &Result{Function: function, Provider: "aws", Outcome: Failed, Error: "index.js:3:9: expected \";\" but found \"}\"\n  return {ok: true}}"}
}

func pending(function string) *Result {
	return &Result{
		Function: function, Provider: "aws", Outcome: Pending, Changes: []Change{ChangeCode, ChangeSettings},
		Files:    &Files{Added: []string{"lib/tax.js"}, Changed: []string{"index.js", "run.sh"}, LineEndings: []string{"run.sh"}},
		Settings: []Setting{{"memory", "128", "256"}, {"description", "", "Orders"}},
		Patch:    "--- a/run.sh\n+++ b/run.sh\n@@ -1 +1 @@\n-exec node\n+exec node\r\n",
	}
}
