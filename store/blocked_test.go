package store

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	bolt "go.etcd.io/bbolt"
)

// suspend leaves another command inside a write, as Ctrl-Z may, until resume is called.
func suspend(t *testing.T, dir string) (resume func()) {
	inside, resumed, done := make(chan struct{}), make(chan struct{}), make(chan error)
	other := open(t, dir)
	go func() {
		done <- other.transact(true, func(*bolt.Tx) error {
			close(inside)
			<-resumed
			return nil
		})
	}()
	<-inside
	return func() {
		close(resumed)
		check(t, <-done)
	}
}

func TestACommandThatOnlyReadsGoesOnPastASuspendedOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		check(t, open(t, dir).Put(api, everyField))
		resume := suspend(t, dir)

		start, s := time.Now(), open(t, dir)
		for range 10 {
			holds(t, s, api, everyField)
			check(t, s.TryPut(api, Record{}))
		}
		if waited := time.Since(start); waited > patience {
			t.Errorf("waited for %v, which is more than once", waited)
		}
		if copies, _ := filepath.Glob(filepath.Join(dir, "copy-*")); len(copies) > 0 {
			t.Errorf("left %v behind", copies)
		}
		resume()
		holds(t, s, api, everyField)
	})
}

func TestAWriteSaysThatItWaitsAndEndsWithItsContextOrTheWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		check(t, open(t, dir).Put(api, Record{}))
		resume := suspend(t, dir)
		var warnings []string
		s, err := Open(dir, func(message string) { warnings = append(warnings, message) })
		check(t, err)

		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if err := s.PutContext(ctx, api, everyField); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("an interrupted wait gave %v", err)
		}

		written := make(chan error)
		go func() { written <- s.Put(api, everyField) }()
		synctest.Wait()
		holds(t, s, api, Record{}) // a waiting write does not hold up its own process's reads
		resume()
		check(t, <-written)
		holds(t, s, api, everyField)
		if len(warnings) != 1 || !strings.Contains(warnings[0], "Ctrl-Z") {
			t.Errorf("want one warning that names the likely cause, got %q", warnings)
		}

		check(t, s.PutContext(ctx, api, Record{Found: true})) // ctx has ended, but there is no wait
		holds(t, s, api, Record{Found: true})
	})
}
