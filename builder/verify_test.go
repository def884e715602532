package builder_test

import (
	"testing"

	"github.com/fnwatch/fnwatch/builder"
)

func TestVerifyNamesTheFileThatDependsOnThePath(t *testing.T) {
	s := newSite(t, tree{"fn/a": "x", "shared/b": "x\n"})
	for command, want := range map[string][]string{
		"":                          nil,
		"echo $PWD > out/where.txt": {"where.txt"},
		"read b < ../shared/b; echo $b > out/where.txt": nil,
	} {
		if s.spec.Recipe = nil; command != "" {
			s.spec.Recipe = builder.Command{Command: "mkdir -p out; " + command, Output: s.at("fn/out")}
		}
		differing, err := s.b.Verify(t.Context(), s.spec)
		s.ok(err)
		same(t, differing, want)
	}
}
