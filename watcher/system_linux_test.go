package watcher

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
)

func TestRunningOutOfWatchesNamesThatLimitAndPolls(t *testing.T) {
	withRig(t, failOn("fn/lib", syscall.ENOSPC), func(t *testing.T, r rig) {
		r.pollsBecause("sysctl fs.inotify.max_user_watches=")
	})
}

func TestRunningOutOfInstancesNamesThatLimitAndPolls(t *testing.T) {
	for _, fault := range []func(tree, *fakeOS){
		func(_ tree, f *fakeOS) { f.listenErr = fmt.Errorf("starting: %w", syscall.EMFILE) },
		failOn("fn", syscall.EMFILE),
	} {
		withRig(t, fault, func(t *testing.T, r rig) {
			r.pollsBecause("sysctl fs.inotify.max_user_instances=")
		})
	}
}

func TestLowLimitsComeWithTheirFix(t *testing.T) {
	for _, tt := range []struct {
		watches, instances int
		ample              bool
		says               string
	}{
		{8192, 128, false, "fs.inotify.max_user_watches="},
		{65536, 16, false, "fs.inotify.max_user_instances="},
		{65536, 128, true, "65536 watched folders and 128 instances"},
	} {
		if text, ample := describeLimits(tt.watches, tt.instances); ample != tt.ample || !strings.Contains(text, tt.says) {
			t.Errorf("describeLimits(%d, %d) = %q, %t", tt.watches, tt.instances, text, ample)
		}
	}
	if text, _ := Limits(); !strings.HasPrefix(text, "inotify allows") {
		t.Errorf("Limits() = %q", text)
	}
}

func TestClosingGivesBackEveryDescriptor(t *testing.T) {
	tr := newTree(t, "fn/lib/a.py")
	openAfterUse := func() int {
		w := New(Options{})
		w.Watch(tr.paths("fn"), everything)
		tr.must(w.Close())
		open, err := os.ReadDir("/proc/self/fd")
		tr.must(err)
		return len(open)
	}
	if first, second := openAfterUse(), openAfterUse(); second > first {
		t.Errorf("open descriptors went from %d to %d", first, second)
	}
}
