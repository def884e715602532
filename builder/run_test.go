package builder

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/fnwatch/fnwatch/builder/internal/recipe"
)

// copier is a recipe that copies in.txt, having looked for optional.txt.
type copier struct {
	*testing.T
	dir     string
	builder *Builder
	spec    Spec

	plan   recipe.Plan
	during func() error
	runs   int
	output string
	closed atomic.Bool
}

func newCopier(t *testing.T) *copier {
	c := &copier{T: t, dir: t.TempDir(), during: func() error { return nil }}
	c.spec = Spec{Src: c.at("fn"), Project: c.dir, Workspace: c.dir, Recipe: Node{}}
	c.write("in.txt", "1")
	c.write("fn/as-is.txt", "1")
	c.restart()
	t.Cleanup(func() { c.builder.Close() })
	return c
}

func (c *copier) Plan() recipe.Plan { return c.plan }

func (c *copier) Close() error {
	c.closed.Store(true)
	return nil
}

func (c *copier) Run(_ context.Context, dir string) (recipe.Result, error) {
	c.runs++
	c.output = filepath.Join(dir, "out.txt")
	data, err := os.ReadFile(c.at("in.txt"))
	return recipe.Result{
		Inputs:  recipe.Inputs{Files: []string{c.at("in.txt"), c.at("optional.txt")}, Trees: []recipe.Tree{{Dir: c.at("lib")}}},
		Outputs: []recipe.Output{{From: c.at("fn"), To: ".", Kind: recipe.Source}, {From: c.output, To: "out.txt"}},
	}, errors.Join(err, os.WriteFile(c.output, data, 0o600), c.during())
}

func (c *copier) at(name string) string { return filepath.Join(c.dir, name) }

func (c *copier) write(name, content string) []string {
	if err := errors.Join(os.MkdirAll(filepath.Dir(c.at(name)), 0o755), os.WriteFile(c.at(name), []byte(content), 0o644)); err != nil {
		c.Fatal(err)
	}
	return []string{c.at(name)}
}

func (c *copier) restart() {
	if c.builder != nil {
		c.builder.Close()
	}
	c.builder = New(c.at(".fnwatch/cache"))
	c.builder.unit(c.spec).recipe = c
}

// expect builds, as a Rebuild if anything changed, and checks the count of runs.
func (c *copier) expect(runs int, changed ...string) *Artifact {
	c.Helper()
	build := c.builder.Rebuild
	if changed == nil {
		build = func(ctx context.Context, spec Spec, _ []string) (*Artifact, error) { return c.builder.Build(ctx, spec) }
	}
	a, err := build(c.Context(), c.spec, changed)
	if err != nil || c.runs != runs {
		c.Fatalf("got %d runs and the error %v, want %d runs", c.runs, err, runs)
	}
	return a
}

func TestToolRunsOnlyWhenItsInputsOrOutputChange(t *testing.T) {
	c := newCopier(t)
	first := c.expect(1)
	c.restart()
	c.write("in.txt", "1")
	c.expect(1)
	if c.expect(1, c.write("fn/as-is.txt", "2")...).Digest() == first.Digest() {
		t.Error("an edit to a file that ships as it is was missed")
	}
	c.expect(2, c.write("in.txt", "2")...)
	c.expect(3, c.write("optional.txt", "")...)
	c.expect(4, c.write("lib/new", "")...)
	c.expect(4, c.write("lib/new~", "")...)
	c.plan.Salt = "another compiler"
	good := c.expect(5)

	if err := os.WriteFile(c.output, []byte("damaged"), 0o600); err != nil {
		t.Fatal(err)
	}
	if c.expect(6).Digest() != good.Digest() {
		t.Error("damaged output shipped")
	}
}

func TestToolWithUndeclaredInputsRunsForEveryBuildButSettlesInDev(t *testing.T) {
	c := newCopier(t)
	c.plan.Always = true
	c.expect(1)
	c.expect(2)
	c.expect(2, c.write("in.txt", "1")...)
	c.restart()
	c.expect(3, c.at("in.txt"))
}

func TestOutputOfAFailedRunNeverShips(t *testing.T) {
	c := newCopier(t)
	good := c.expect(1)
	c.during = func() error { return errors.New("syntax error") }
	for _, changed := range [][]string{c.write("in.txt", "2"), nil} {
		if _, err := c.builder.Rebuild(t.Context(), c.spec, changed); err == nil {
			t.Fatal("a failed run gave an artifact")
		}
	}
	if !c.builder.Inputs(c.spec).Uses(c.at("in.txt"), false) {
		t.Error("the broken file is no longer watched")
	}
	c.during = func() error { return nil }
	if c.expect(4, c.write("in.txt", "1")...).Digest() != good.Digest() {
		t.Error("undoing the edit did not give the good build")
	}
}

func TestToolThatWritesToItsInputIsNamed(t *testing.T) {
	c := newCopier(t)
	c.expect(1)
	c.during = func() error { c.write("in.txt", "2"); return nil }
	if got := c.expect(2, c.write("in.txt", "2")...).Rewrote; got != nil {
		t.Errorf("rewriting a file unchanged was reported: %v", got)
	}
	c.during = func() error { c.write("in.txt", fmt.Sprint("run ", c.runs)); return nil }
	c.write("in.txt", "3")
	for runs := 3; runs < 5; runs++ {
		if got := c.expect(runs).Rewrote; !slices.Equal(got, []string{c.at("in.txt")}) {
			t.Errorf("Rewrote is %v", got)
		}
	}
}

func TestOnlyARealEditOvertakesARunAndNotForever(t *testing.T) {
	c := newCopier(t)
	c.write("lib/a", "")
	c.expect(1)
	var got []bool
	ask := func(changed []string) { got = append(got, c.builder.Overtaken(c.spec, changed)) }
	for i := range maxCancelled + 1 {
		ctx, cancel := context.WithCancel(t.Context())
		c.during = func() error {
			defer cancel()
			ask(c.write("in.txt", "2"))
			ask(c.write("lib/new"+fmt.Sprint(i), ""))
			ask(c.write("in.txt", "3"))
			return nil
		}
		if _, err := c.builder.Rebuild(ctx, c.spec, c.write("in.txt", "2")); !errors.Is(err, context.Canceled) {
			t.Fatalf("got %v, want a cancellation", err)
		}
	}
	ask(c.write("in.txt", "4"))
	if want := []bool{false, true, true, false, true, true, false, false, false, false}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestASpecThatIsNoLongerWantedGivesUpItsToolButNotItsArtifact(t *testing.T) {
	c := newCopier(t)
	artifact := c.expect(1)
	other := c.spec
	other.Exclude = []string{"*.md"}
	for _, wanted := range []Spec{c.spec, other} {
		c.builder.Retain([]Spec{wanted})
		c.builder.retiring.Wait()
		if got, want := c.closed.Load(), wanted.Exclude != nil; got != want {
			t.Fatalf("closed is %v, want %v", got, want)
		}
	}
	if _, err := artifact.Code.Zip(t.Context()); err != nil {
		t.Fatal(err)
	}
}
