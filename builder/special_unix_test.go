//go:build unix

package builder_test

import (
	"testing"

	"golang.org/x/sys/unix"
)

func TestFIFOIsSkippedWithAWarning(t *testing.T) {
	s := newSite(t, tree{"fn/a": "x"})
	s.ok(unix.Mkfifo(s.at("fn/pipe"), 0o600))
	a := s.built()
	s.ships(a.Code, "a")
	s.warns(a, "skipped pipe")
}
