package watcher

import (
	"errors"
	"io/fs"
	"strings"
	"testing"
	"time"
)

// pollsBecause checks that the watcher says why it polls, and that polling works.
func (r rig) pollsBecause(reason string) {
	r.t.Helper()
	if got := next(r.t, r.Status()); !got.Polling || !strings.Contains(got.Why, reason) {
		r.t.Fatalf("got %+v, want polling because of %q", got, reason)
	}
	r.watches()
	r.write("fn/lib/util.py")
	r.delivers("fn/lib/util.py")
}

func failOn(dir string, err error) func(tree, *fakeOS) {
	return func(tr tree, f *fakeOS) {
		f.addErr = func(path string) error {
			if path == tr.path(dir) {
				return err
			}
			return nil
		}
	}
}

func TestAfterAnOverflowEverythingIsRescannedAndWatchedAfresh(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r rig) {
		r.remove("fn/lib")
		r.write("fn/new/deep/a.py")
		r.os.queue.lose()
		r.asksForRescan()
		r.watches(".", "fn", "fn/new", "fn/new/deep")
		r.silence(time.Hour)
	})
}

func TestAMountWithoutEventsIsPolled(t *testing.T) {
	mount := func(tr tree, f *fakeOS) { f.mounts = map[string]string{tr.path("fn/lib"): "9p"} }
	withRig(t, mount, func(t *testing.T, r rig) {
		r.pollsBecause(r.path("fn/lib") + " is on a mount (9p)")
	})
}

func TestAChangeWithNoEventStartsPolling(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r rig) {
		r.Missed()
		r.asksForRescan()
		r.pollsBecause("no event")
		r.Missed()
		r.silence(time.Minute)
	})
}

func TestAWatchThatFailsLaterLosesNothing(t *testing.T) {
	withRig(t, failOn("fn/new", errors.New("out of luck")), func(t *testing.T, r rig) {
		r.write("fn/new/a.py")
		r.announce("fn/new")
		r.asksForRescan()
		r.pollsBecause("out of luck")
	})
}

func TestAFailureWhileChangingRootsLosesNothing(t *testing.T) {
	withRig(t, failOn("other", errors.New("out of luck")), func(t *testing.T, r rig) {
		r.write("other/a.py")
		r.Watch(r.paths("fn", "other"), sources)
		r.asksForRescan()
		r.pollsBecause("out of luck")
	})
}

func TestAPrivateFolderDoesNotCausePolling(t *testing.T) {
	withRig(t, failOn("fn/lib", fs.ErrPermission), func(t *testing.T, r rig) {
		r.watches(".", "fn")
	})
}

func TestWatchesAreGivenBackWhenNoLongerNeeded(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r rig) {
		r.write("fn/__pycache__/app.pyc", "other/a.py")
		r.announce("fn/__pycache__", "other")
		r.watches(".", "fn", "fn/lib")
		r.Watch(r.paths("other"), sources)
		r.watches(".", "other")
		r.Watch(nil, sources)
		r.watches()
	})
}

func TestPollingWaitsForWritingToEnd(t *testing.T) {
	withRig(t, failOn("fn", errors.New("out of luck")), func(t *testing.T, r rig) {
		for range 20 {
			r.write("fn/app.py")
			r.silence(debounce * 3 / 4)
		}
		r.delivers("fn/app.py")
		r.silence(time.Minute)
	})
}

func TestPollingSlowsDownForLargeTrees(t *testing.T) {
	for scan, want := range map[time.Duration]time.Duration{
		time.Millisecond:      minRest,
		50 * time.Millisecond: time.Second,
		time.Minute:           maxRest,
	} {
		if got := rest(scan); got != want {
			t.Errorf("rest(%v) = %v, want %v", scan, got, want)
		}
	}
}

func TestOnlyFreshTimesInWholeSecondsAreDistrusted(t *testing.T) {
	now := time.Unix(1000, 500)
	for ctime, want := range map[time.Time]bool{
		time.Unix(1000, 0): true,
		time.Unix(1001, 0): true, // The server's clock is ahead.
		time.Unix(1000, 1): false,
		time.Unix(997, 0):  false,
	} {
		if got := racy(ctime.UnixNano(), now); got != want {
			t.Errorf("racy(%v) = %t", ctime, got)
		}
	}
}

func TestAFolderMetAtItsNewPlaceFirstGivesUpItsOldWatch(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r rig) {
		r.Watch(r.paths("fn"), func(_ string, isDir bool) bool { return isDir })
		r.move("fn/lib", "fn/new/lib")
		r.announce("fn/new")
		r.watches(".", "fn", "fn/new", "fn/new/lib")
		r.announce("fn/lib")
		r.delivers("fn/lib", "fn/new")
	})
}

func TestAFolderThatGoesJustBeforeTheRootsChangeIsReported(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r rig) {
		r.move("fn/lib", "elsewhere")
		r.Watch(r.paths("fn"), func(_ string, isDir bool) bool { return isDir })
		r.announce("fn/lib")
		r.delivers("fn/lib")
	})
}
