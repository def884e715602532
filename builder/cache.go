package builder

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/fnwatch/fnwatch/builder/internal/disk"
	"github.com/fnwatch/fnwatch/internal/lock"
)

const (
	// A spec's folder is removed when unused for maxIdle, or for minIdle while
	// the idle folders together exceed maxIdleBytes.
	maxIdle      = 14 * 24 * time.Hour
	minIdle      = time.Hour
	maxIdleBytes = 1 << 30
)

// cacheDir holds a folder for each spec, and lock files.
type cacheDir struct {
	path, locks string

	mu    sync.Mutex
	swept time.Time
}

// release differs between versions of this module and of the libraries that
// shape its output, none of which may read another's cache.
var release = sync.OnceValue(func() string {
	var versions []string
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, m := range append(slices.Clone(info.Deps), &info.Main) {
			switch m.Path {
			case "github.com/fnwatch/fnwatch", "github.com/klauspost/compress", "github.com/evanw/esbuild":
				versions = append(versions, m.Version)
			}
		}
	}
	return strings.Join(versions, " ")
})

func folderName(spec Spec) string {
	fields, _ := json.Marshal(spec) // plain data, which cannot fail
	return shortHash(fmt.Sprintf("%s %T %s", release(), spec.Recipe, fields))
}

func shortHash(s string) string {
	sum := sha256.Sum256([]byte(s))
	return hex.EncodeToString(sum[:12])
}

func (c *cacheDir) folder(name string) string { return filepath.Join(c.path, "builds", name) }

// open locks a spec's folder against other processes, creating it if need be.
func (c *cacheDir) open(ctx context.Context, name string) (*lock.Lock, error) {
	held, err := c.lock(ctx, name)
	if err != nil {
		return nil, err
	}
	dir := c.folder(name)
	if now := time.Now(); os.Chtimes(dir, now, now) == nil {
		return held, nil
	}
	if err = os.MkdirAll(dir, 0o700); err == nil {
		err = os.WriteFile(filepath.Join(c.path, ".gitignore"), []byte("*\n"), 0o600)
	}
	if err != nil {
		held.Unlock()
		return nil, c.unusable(err)
	}
	c.sweep()
	return held, nil
}

func (c *cacheDir) lock(ctx context.Context, name string) (*lock.Lock, error) {
	if err := os.MkdirAll(c.locks, 0o700); err != nil {
		return nil, c.unusable(err)
	}
	held, err := lock.Wait(ctx, filepath.Join(c.locks, name))
	switch {
	case err == nil, ctx.Err() != nil:
		return held, err
	case errors.Is(err, lock.ErrSuspended):
		return nil, fmt.Errorf("its build is %w", err)
	}
	return nil, c.unusable(err)
}

func (c *cacheDir) unusable(err error) error {
	return fmt.Errorf("cannot use the build cache: %w; make sure that %s can be written", err, c.path)
}

// sweep removes the folders of specs that have fallen out of use. A spec's own
// folder is bounded, so the cache only grows when a new one appears.
func (c *cacheDir) sweep() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.swept) < minIdle {
		return
	}
	c.swept = time.Now()

	entries, _ := os.ReadDir(c.folder(""))
	var idle []fs.FileInfo
	for _, e := range entries {
		if info, err := e.Info(); err == nil && time.Since(info.ModTime()) > minIdle {
			idle = append(idle, info)
		}
	}
	slices.SortFunc(idle, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	var total int64
	for _, info := range idle {
		dir := c.folder(info.Name())
		if time.Since(info.ModTime()) < maxIdle && total <= maxIdleBytes {
			if total += folderSize(dir); total <= maxIdleBytes {
				continue
			}
		}
		if held, _ := lock.Try(filepath.Join(c.locks, info.Name())); held != nil {
			os.RemoveAll(dir)
			held.Unlock()
		}
	}
}

func folderSize(dir string) (size int64) {
	_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil {
			size += info.Size()
		}
		return nil
	})
	return size
}

// A value in the cache is stored as its hash, a newline, and JSON.

// readChecked reads a value, and reports false if it is absent or damaged.
func readChecked[T any](path string, into *T) bool {
	data, _ := os.ReadFile(path)
	sum, text, _ := bytes.Cut(data, []byte("\n"))
	var value T
	if shortHash(string(text)) != string(sum) || json.Unmarshal(text, &value) != nil {
		return false
	}
	*into = value
	return true
}

// writeChecked stores a value if it can. Without it, a later build only does the work again.
func writeChecked[T any](path string, value T) {
	data, _ := json.Marshal(value) // plain data, which cannot fail
	_ = disk.Replace(path, fmt.Appendf(nil, "%s\n%s", shortHash(string(data)), data))
}
