package watcher

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"testing"
	"time"
)

func TestASaveIsPendingAsSoonAsItIsWritten(t *testing.T) {
	tr := newTree(t, "fn/app.py")
	w := New(Options{Debounce: time.Hour})
	defer w.Close()
	w.Watch(tr.paths("fn"), sources)
	for i := range 50 {
		path := tr.paths(fmt.Sprintf("fn/%d.py", i))[0]
		if err := os.WriteFile(path, nil, 0o644); err != nil {
			t.Fatal(err)
		}
		for !slices.Contains(w.Pending().Paths, path) {
			if runtime.GOOS == "linux" {
				t.Fatalf("%s is not pending", path)
			}
			<-w.Stirred()
		}
	}
	if len(w.Stirred()) == 0 && runtime.GOOS == "linux" {
		t.Error("the changes were not signalled")
	}
}
