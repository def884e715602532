package watcher

import (
	"fmt"
	"testing"
	"time"
)

func TestABurstOfSavesIsOneBatchAfterTheLast(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r rig) {
		r.save("fn/lib/util.py")
		r.silence(debounce - 1)
		r.save("fn/app.py", "fn/lib/util.py")
		if took := r.delivers("fn/app.py", "fn/lib/util.py"); took != debounce {
			t.Errorf("the batch took %v, want %v", took, debounce)
		}
		r.silence(time.Hour)
	})
}

func TestTheGapInASaveIsNeverDelivered(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r rig) {
		r.remove("fn/app.py")
		r.announce("fn/app.py")
		r.silence(50 * time.Millisecond)
		r.save("fn/app.py")
		r.delivers("fn/app.py")
		r.silence(time.Hour)
	})
}

func TestScratchFilesDoNotPutOffABatch(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r rig) {
		r.save("fn/app.py")
		r.silence(debounce / 2)
		r.save("fn/.app.py.swp")
		if took := r.delivers("fn/app.py"); took != debounce/2 {
			t.Errorf("the batch took another %v, want %v", took, debounce/2)
		}
	})
}

func TestConstantWritingStillGivesABatchEveryFiveSeconds(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r rig) {
		const step = 40 * time.Millisecond
		for range 2 {
			for range maxDelay/step - 1 {
				r.announce("fn/app.py")
				r.silence(step)
			}
			r.announce("fn/app.py")
			if took := r.delivers("fn/app.py"); took != step {
				t.Fatalf("the batch came %v late", took-step)
			}
		}
	})
}

func TestABusyReaderIsNotStarvedByConstantWriting(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r rig) {
		for range 7 * time.Second / (debounce / 2) {
			r.announce("fn/app.py")
			r.pass(debounce / 2)
		}
		if took := r.delivers("fn/app.py"); took != 0 {
			t.Errorf("the overdue batch took %v", took)
		}
	})
}

func TestAnUnreadBatchGrowsAndSettlesAgain(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r rig) {
		r.save("fn/lib/util.py")
		r.pass(time.Minute)
		r.save("fn/app.py")
		if took := r.delivers("fn/app.py", "fn/lib/util.py"); took != debounce {
			t.Errorf("the batch took %v, want %v", took, debounce)
		}
	})
}

func TestABranchSwitchOf20000FilesIsOneRescan(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r rig) {
		var names []string
		for i := range 20000 {
			names = append(names, fmt.Sprintf("fn/%d.py", i))
		}
		r.announce(names...)
		r.asksForRescan()
		r.silence(time.Hour)
	})
}

func TestUnsettledLastsFromASaveUntilItsBatchIsRead(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r rig) {
		check := func(when string, want bool) {
			t.Helper()
			if got := r.Unsettled(); got != want {
				t.Errorf("%s: Unsettled() = %t", when, got)
			}
		}
		r.save("fn/4913")
		check("after a scratch file", false)
		r.save("fn/app.py")
		check("after a save", true)
		r.pass(time.Minute)
		check("with the batch unread", true)
		r.delivers("fn/app.py")
		check("with the batch read", false)
	})
}
