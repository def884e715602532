package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/gofrs/flock"
)

// keptTrees is how many trees there may be before the least recently used is given to another function.
const keptTrees = 16

// trees are the numbered folders that code is unpacked in. A process locks those that it uses until
// it ends, and never waits for one that another has.
type trees struct {
	dir string

	mu   sync.Mutex
	held []*tree // The most recently used is last.
}

// acquire returns a tree that holds code, until it is released. It prefers the tree that owner had
// before, where only the differences need to be unpacked. One owner's calls must not overlap.
func (ts *trees) acquire(ctx context.Context, owner string, code Code, readOnly bool) (*tree, error) {
	t, err := ts.choose(owner, code.ID)
	if err != nil {
		return nil, fmt.Errorf("%w: cannot unpack it: %w", ErrUnavailable, err)
	}
	if err := t.hold(ctx, code, readOnly); err != nil {
		ts.release(t)
		return nil, err
	}
	return t, nil
}

func (ts *trees) choose(owner, codeID string) (*tree, error) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	i := slices.IndexFunc(ts.held, func(t *tree) bool { return t.owner == owner && t.ID == codeID })
	if i < 0 {
		i = slices.IndexFunc(ts.held, func(t *tree) bool { return t.owner == owner && t.users == 0 })
	}
	if i < 0 && len(ts.held) >= keptTrees {
		i = slices.IndexFunc(ts.held, func(t *tree) bool { return t.users == 0 })
	}
	var t *tree
	var err error
	if i >= 0 {
		t = ts.held[i]
	} else if t, err = ts.lockAnother(owner); err != nil {
		return nil, err
	}
	t.owner = owner
	t.users++
	ts.held = append(without(ts.held, t), t)
	return t, nil
}

// lockAnother takes a free folder: one of owner's, else a new one while there are few, else the oldest.
func (ts *trees) lockAnother(owner string) (*tree, error) {
	if err := os.MkdirAll(ts.dir, 0o700); err != nil {
		return nil, err
	}
	type candidate struct {
		dir     string
		foreign int
		used    time.Time // zero if it is new
	}
	var candidates []candidate
	entries, _ := os.ReadDir(ts.dir)
	count := max(keptTrees, len(entries)/2) // Each has a folder and a lock.
	for n := range count {
		c := candidate{dir: filepath.Join(ts.dir, strconv.Itoa(n)), foreign: 1}
		if info, err := os.Stat(filepath.Join(c.dir, ownerFile)); err == nil {
			c.used = info.ModTime()
		}
		if last, _ := os.ReadFile(filepath.Join(c.dir, ownerFile)); string(last) == owner {
			c.foreign = 0
		}
		candidates = append(candidates, c)
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Or(a.foreign-b.foreign, a.used.Compare(b.used)) })
	for n := 0; ; n++ {
		dir := filepath.Join(ts.dir, strconv.Itoa(n))
		if n < count {
			dir = candidates[n].dir
		}
		lock := flock.New(dir + ".lock")
		if free, err := lock.TryLock(); err != nil {
			return nil, errors.Join(err, lock.Close())
		} else if free {
			return &tree{dir: dir, lock: lock}, nil
		}
	}
}

// release lets other code take the trees over. It skips those that are nil.
func (ts *trees) release(done ...*tree) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	for _, t := range without(done, nil) {
		t.users--
	}
}

func (ts *trees) close() {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	for _, t := range ts.held {
		t.close()
	}
	ts.held = nil
}
