package runner

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

const (
	ownerFile     = "owner"
	inventoryFile = "inventory"
)

// unpackedAt is the time of every unpacked file, so that one that has been written since stands out.
var unpackedAt = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)

// tree is a folder of unpacked code, which is changed in place to hold other code.
type tree struct {
	dir  string
	lock *flock.Flock
	// The lock of the trees guards these.
	owner string
	users int

	inventory
	// inspected is whether the inventory has been compared with the disk since the tree was locked.
	inspected bool
}

// inventory is what a tree holds. It is on disk only while no process has the tree, so that
// one that is killed leaves nothing that passes for whole.
type inventory struct {
	ID            string
	Files         map[string]content
	ReadOnly      bool
	hasSourceMaps bool
}

type content struct {
	Mode   fs.FileMode
	SHA256 [32]byte
}

// root stands in for /var/task, /opt or /workspace. The folder itself is never replaced, as a spare
// process may be waiting in it.
func (t *tree) root() string { return filepath.Join(t.dir, "root") }

// scratch stands in for /tmp.
func (t *tree) scratch() string { return filepath.Join(t.dir, "tmp") }

// hold makes the tree hold code.
func (t *tree) hold(ctx context.Context, code Code, readOnly bool) error {
	if t.inspected && t.ID == code.ID && exists(t.root()) {
		return nil
	}
	if !t.inspected {
		t.readInventory()
	}
	if t.ReadOnly != readOnly {
		// Its files have the wrong modes. With no inventory, an inspection removes them all.
		t.inventory, t.inspected = inventory{ReadOnly: readOnly}, false
	}
	err := errors.Join(
		os.RemoveAll(t.scratch()),
		os.RemoveAll(filepath.Join(t.dir, "node_modules")), // A shim links there what the cloud provides.
		os.MkdirAll(t.scratch(), 0o700),
	)
	// Node would otherwise take the module type from a package.json further up.
	if manifest := filepath.Join(t.dir, "package.json"); err == nil && (!t.inspected || !exists(manifest)) {
		err = os.WriteFile(manifest, []byte("{}\n"), 0o600)
	}
	if err == nil {
		err = t.update(ctx, code)
	}
	if t.inspected = err == nil; err != nil {
		t.inventory = inventory{}
	}
	return err
}

func (t *tree) update(ctx context.Context, code Code) error {
	// A function can write to its own files unless they are read-only, and people clear caches.
	doubtful := !t.inspected || !t.ReadOnly || !exists(t.root())
	if err := os.MkdirAll(t.root(), 0o700); err != nil {
		return err
	}
	// Through an os.Root, neither a name nor a link leads outside the tree.
	root, err := os.OpenRoot(t.root())
	if err != nil {
		return err
	}
	defer root.Close()
	e := &edit{root: root, readOnly: t.ReadOnly, opened: map[string]bool{}}
	defer e.finish()
	if doubtful {
		if err := t.inspect(e); err != nil {
			return err
		}
	}
	if t.ID != code.ID {
		if err := code.Read(func(files []File) error { return t.replace(ctx, e, files) }); err != nil {
			return err
		}
	}
	t.ID, t.hasSourceMaps = code.ID, false
	for name := range t.Files {
		t.hasSourceMaps = t.hasSourceMaps || isSourceMap(name)
	}
	return nil
}

// inspect removes what is not as it was unpacked, from the disk and from the inventory.
func (t *tree) inspect(e *edit) error {
	intact, folders := make(map[string]content, len(t.Files)), t.folders()
	err := filepath.WalkDir(t.root(), func(file string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		name := path.Clean("." + filepath.ToSlash(strings.TrimPrefix(file, t.root())))
		want, known := t.Files[name]
		if entry.IsDir() {
			if err := e.open(name); err != nil || !folders[name] {
				e.emptied = append(e.emptied, name)
				return err
			}
		} else if info, err := entry.Info(); err != nil || !known || !want.describes(info) {
			return os.Remove(file)
		}
		if known {
			intact[name] = want
		}
		return nil
	})
	if len(intact) != len(t.Files) {
		t.ID = ""
	}
	t.Files = intact
	e.prune(t.Files)
	return err
}

func (c content) describes(info fs.FileInfo) bool {
	if info.Mode().Type() != c.Mode.Type() {
		return false
	}
	return !c.Mode.IsRegular() || info.ModTime().Equal(unpackedAt)
}

// folders returns every folder that the inventory implies.
func (t *tree) folders() map[string]bool {
	folders := map[string]bool{".": true}
	for name, c := range t.Files {
		if !c.Mode.IsDir() {
			name = path.Dir(name)
		}
		for ; !folders[name]; name = path.Dir(name) {
			folders[name] = true
		}
	}
	return folders
}

// replace removes and writes only the files that differ.
func (t *tree) replace(ctx context.Context, e *edit, files []File) error {
	next := make(map[string]content, len(files))
	var changed []File
	for _, file := range slices.Backward(files) {
		if file.Path = path.Clean(file.Path); !fs.ValidPath(file.Path) {
			return fmt.Errorf("unpack %q: the name leads outside the package", file.Path)
		}
		if _, hidden := next[file.Path]; !hidden {
			next[file.Path] = content{file.Mode, file.SHA256}
			if had, ok := t.Files[file.Path]; !ok || had != next[file.Path] {
				changed = append(changed, file)
			}
		}
	}
	for name, had := range t.Files {
		if want, ok := next[name]; !ok || want != had {
			if err := e.remove(name, had); err != nil {
				return err
			}
		}
	}
	e.prune(next)
	t.Files = next
	return e.writeAll(ctx, changed)
}

func (t *tree) readInventory() {
	t.inventory = inventory{}
	name := filepath.Join(t.dir, inventoryFile)
	f, err := os.Open(name)
	if err != nil {
		return
	}
	if errors.Join(gob.NewDecoder(f).Decode(&t.inventory), f.Close(), os.Remove(name)) != nil {
		t.inventory = inventory{}
	}
}

// close leaves the tree to the next process, and removable. A failure costs only an unpacking.
func (t *tree) close() {
	defer t.lock.Close()
	for folder := range t.folders() {
		_ = os.Chmod(filepath.Join(t.root(), folder), 0o700)
	}
	_ = os.WriteFile(filepath.Join(t.dir, ownerFile), []byte(t.owner), 0o600)
	if f, err := os.Create(filepath.Join(t.dir, inventoryFile)); err == nil {
		_ = gob.NewEncoder(f).Encode(t.inventory)
		f.Close()
	}
}
