package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
)

// targets is enough records to need a branch page.
const targets = 12

func target(n int) Key { return Key{Name: fmt.Sprint("function-", n)} }

// healthy returns a database of such records. Its last transaction changed none,
// since bbolt takes damage to that one's meta page for a crash, and goes back one.
func healthy(t testing.TB) []byte {
	s := open(t, t.TempDir())
	for n := range targets + 1 {
		check(t, s.Put(target(n%targets), everyField))
	}
	return read(t, s.path())
}

// survive opens a store on file, and reports whether it was found damaged. It must
// either be moved aside whole, or give every record exactly; and then take writes.
func survive(t testing.TB, dir string, file []byte) (movedAside bool) {
	t.Helper()
	path := filepath.Join(dir, "state.db")
	check(t, os.WriteFile(path, file, 0o600))
	var warnings []string
	s, err := Open(dir, func(message string) { warnings = append(warnings, message) })
	if errors.Is(err, errNewer) && bytes.Equal(read(t, path), file) {
		return false // the damage is to the version's digit
	}
	check(t, err)

	want := everyField
	if movedAside = len(warnings) > 0; movedAside {
		want = Record{}
		aside, _ := filepath.Glob(path + ".damaged-*")
		if len(aside) != 1 || !strings.Contains(warnings[0], aside[0]) || !bytes.Equal(read(t, aside[0]), file) {
			t.Fatalf("warned %q, and kept %q", warnings, aside)
		}
		check(t, os.Remove(aside[0]))
	}
	for n := range targets {
		got, err := s.Get(target(n))
		check(t, err)
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("record %d is %+v", n, got)
		}
	}
	check(t, s.Put(api, everyField))
	holds(t, open(t, dir), api, everyField)
	return movedAside
}

// pagesOfKind returns the offsets of the pages of one kind, live or stale.
func pagesOfKind(file []byte, kind uint64) (offsets []int) {
	for at := 0; at < len(file); at += os.Getpagesize() {
		if u16(file[at+8:]) == kind {
			offsets = append(offsets, at)
		}
	}
	return offsets
}

func TestADamagedStoreIsMovedAside(t *testing.T) {
	file, page := healthy(t), os.Getpagesize()
	if survive(t, t.TempDir(), file) {
		t.Fatal("a healthy store was moved aside")
	}
	garbage := make([]byte, len(file))
	_, _ = rand.NewChaCha8([32]byte{}).Read(garbage) // it never fails
	each := func(kind uint64, edit func(page []byte)) []byte {
		edited := slices.Clone(file)
		for _, at := range pagesOfKind(file, kind) {
			edit(edited[at : at+page])
		}
		return edited
	}
	put := binary.NativeEndian.PutUint32
	for name, damaged := range map[string][]byte{
		"text":                        []byte("<<<<<<< HEAD\n"),
		"garbage":                     garbage,
		"zeros":                       make([]byte, len(file)),
		"cut inside the first page":   file[:100],
		"cut after the meta pages":    file[:2*page],
		"cut inside a page":           file[:3*page+100],
		"garbage after the meta":      slices.Concat(file[:2*page], garbage[2*page:]),
		"a changed digest":            bytes.ReplaceAll(file, []byte(`"c1"`), []byte(`"c9"`)),
		"a changed key":               bytes.ReplaceAll(file, []byte("function-3"), []byte("function-x")),
		"a changed bucket name":       bytes.ReplaceAll(file, []byte("meta"), []byte("mesa")),
		"a page that holds itself":    each(branchPage, func(p []byte) { copy(p[headerSize+8:], p[:8]) }),
		"a page without end":          each(leafPage, func(p []byte) { put(p[12:], 1<<32-2) }),
		"a value of gigabytes":        each(leafPage, func(p []byte) { put(p[headerSize+12:], 1<<31-2) }),
		"no free list":                each(freelistPage, func(p []byte) { clear(p) }),
		"a free list without end":     each(freelistPage, func(p []byte) { p[10], p[11], p[headerSize+4] = 0xFF, 0xFF, 0x7F }),
		"a free list of a used page":  each(freelistPage, func(p []byte) { copy(p[headerSize:], p[:8]) }),
		"a branch that lost children": each(branchPage, func(p []byte) { binary.NativeEndian.PutUint16(p[10:], 1) }),
	} {
		t.Run(name, func(t *testing.T) {
			if !survive(t, t.TempDir(), damaged) {
				t.Error("the damage went unnoticed")
			}
		})
	}
}

func TestDamageUnderARunningCommandIsNoticed(t *testing.T) {
	var warnings int
	s, err := Open(t.TempDir(), func(string) { warnings++ })
	check(t, err)
	for range 2 {
		check(t, s.Put(api, everyField))
		check(t, os.Truncate(s.path(), int64(2*os.Getpagesize())))
		holds(t, s, api, Record{})
	}
	if aside, _ := filepath.Glob(s.path() + ".damaged-*"); warnings != 2 || len(aside) != 2 {
		t.Errorf("%d warnings, and kept %q", warnings, aside)
	}
}

// FuzzDamage flips bits anywhere. Its seeds aim at the pages' headers and first elements.
func FuzzDamage(f *testing.F) {
	file, page := healthy(f), os.Getpagesize()
	dice := rand.New(rand.NewPCG(1, 1))
	for _, at := range slices.Concat([]int{0, page}, pagesOfKind(file, branchPage), pagesOfKind(file, leafPage), pagesOfKind(file, freelistPage)) {
		for range 12 {
			f.Add(uint32(at+dice.IntN(headerSize+2*elementSize)), byte(1<<dice.IntN(8)))
		}
	}
	f.Fuzz(func(t *testing.T, at uint32, bits byte) {
		damaged := slices.Clone(file)
		damaged[int(at)%len(file)] ^= bits
		survive(t, t.TempDir(), damaged)
	})
}
