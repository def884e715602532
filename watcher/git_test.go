package watcher

import (
	"os"
	"strings"
	"testing"
	"time"
)

func TestABatchWaitsForGitAndSaysWhy(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r rig) {
		r.write(".git/index.lock")
		r.save("fn/app.py")
		r.silence(time.Minute)
		if got := next(t, r.Status()); !strings.Contains(got.Waiting, r.path(".git/index.lock")) {
			t.Errorf("got %+v, want the lock file named", got)
		}
		r.save("fn/lib/util.py")
		r.silence(time.Minute)
		if len(r.Status()) > 0 {
			t.Error("the same status was sent twice")
		}

		r.remove(".git/index.lock")
		if took := r.delivers("fn/app.py", "fn/lib/util.py"); took > gitRecheck+debounce {
			t.Errorf("the batch came %v after git finished", took)
		}
		if got := next(t, r.Status()); got != (Status{}) {
			t.Errorf("got %+v after git finished", got)
		}
	})
}

func TestALongCheckoutIsNotCutShortByTheCap(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r rig) {
		r.write(".git/index.lock")
		for range 3 * maxDelay / (debounce / 2) {
			r.announce("fn/app.py")
			r.silence(debounce / 2)
		}
		r.remove(".git/index.lock")
		r.delivers("fn/app.py")
	})
}

func TestOnlyTheLatestStatusIsKept(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r rig) {
		r.write(".git/MERGE_HEAD")
		r.save("fn/app.py")
		r.silence(time.Second)
		r.Missed()
		if got := next(t, r.Status()); !got.Polling || got.Waiting == "" {
			t.Errorf("got %+v, want both polling and waiting", got)
		}
	})
}

func TestGitBusyNamesTheOperation(t *testing.T) {
	for marker, want := range map[string]string{
		"rebase-merge/done":     "git rebase --abort",
		"rebase-apply/rebasing": "git rebase --abort",
		"rebase-apply/applying": "git am --abort",
		"MERGE_HEAD":            "git merge --abort",
		"CHERRY_PICK_HEAD":      "git cherry-pick --abort",
		"REVERT_HEAD":           "git revert --abort",
		"BISECT_LOG":            "",
		"ORIG_HEAD":             "",
	} {
		got := GitBusy(newTree(t, ".git/"+marker).dir)
		if !strings.Contains(got, want) || (want == "" && got != "") {
			t.Errorf("with %s: got %q, want %q", marker, got, want)
		}
	}
}

func TestGitBusyFindsTheStateOfWorktreesAndSubmodules(t *testing.T) {
	tr := newTree(t, ".git/worktrees/w/MERGE_HEAD", ".git/modules/s/MERGE_HEAD", "linked/a", "libs/sub/a", "plain/a")
	tr.must(os.WriteFile(tr.path("linked/.git"), []byte("gitdir: "+tr.path(".git/worktrees/w")+"\n"), 0o644))
	tr.must(os.WriteFile(tr.path("libs/sub/.git"), []byte("gitdir: ../../.git/modules/s\r\n"), 0o644))
	tr.link("shortcut", "libs/sub")
	for dir, want := range map[string]bool{"linked": true, "libs/sub": true, "shortcut": true, ".": false, "plain": false} {
		if got := GitBusy(tr.path(dir)); (got != "") != want {
			t.Errorf("GitBusy(%s) = %q", dir, got)
		}
	}
}
