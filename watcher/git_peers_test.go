//go:build peers

package watcher

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

func TestRealGitIsBusyFromAConflictUntilItIsAborted(t *testing.T) {
	tr := newTree(t)
	git := func(dir, args string) error {
		cmd := exec.Command("git", append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com"}, strings.Fields(args)...)...)
		cmd.Dir = tr.path(dir)
		cmd.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
		return cmd.Run()
	}
	commit := func(dir, text string) {
		tr.must(os.WriteFile(tr.path(dir+"/app.py"), []byte(text), 0o644))
		tr.must(git(dir, "add app.py"))
		tr.must(git(dir, "commit -m "+text))
	}
	tr.must(git(".", "init -b main main"))
	commit("main", "base")
	tr.must(git("main", "worktree add -b side ../side"))
	commit("main", "ours")
	commit("side", "theirs")

	for dir, other := range map[string]string{"main": "side", "side": "main"} {
		for _, op := range []string{"merge", "rebase", "cherry-pick", "revert"} {
			if git(dir, op+" "+other) == nil {
				t.Fatalf("git %s met no conflict", op)
			}
			if got := GitBusy(tr.path(dir)); !strings.Contains(got, "git "+op) {
				t.Errorf("during a %s in %s: got %q", op, dir, got)
			}
			if got := GitBusy(tr.path(other)); got != "" {
				t.Errorf("during a %s in the other work tree: got %q", op, got)
			}
			tr.must(git(dir, op+" --abort"))
			if got := GitBusy(tr.path(dir)); got != "" {
				t.Errorf("after a %s in %s: got %q", op, dir, got)
			}
		}
	}
}
