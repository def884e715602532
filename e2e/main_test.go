// Package e2e_test runs fnwatch as people do: as a process, in a folder, against
// a cloud on loopback.
package e2e_test

import (
	"flag"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/fnwatch/fnwatch/cmd"
)

// asFnwatch makes the test binary act as fnwatch, so that the race detector
// covers the commands too and nothing has to be built first.
const asFnwatch = "E2E_AS_FNWATCH"

// patience bounds every wait. It is reached only when a test is failing.
var patience = 5 * time.Minute

func TestMain(m *testing.M) {
	if os.Getenv(asFnwatch) != "" {
		os.Exit(cmd.Main())
	}
	flag.DurationVar(&patience, "patience", patience, "how long a test waits before it fails")
	os.Exit(m.Run())
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// eventually waits for a condition that nothing announces.
func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	tick, deadline := time.NewTicker(10*time.Millisecond), time.After(patience)
	defer tick.Stop()
	for !holds() {
		select {
		case <-tick.C:
		case <-deadline:
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("want %q in:\n%s", part, text)
		}
	}
}

func lacks(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Fatalf("did not want %q in:\n%s", part, text)
		}
	}
}
