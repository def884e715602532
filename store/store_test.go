package store

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	bolt "go.etcd.io/bbolt"
)

var api = Key{Provider: "aws", Endpoint: "http://127.0.0.1:4566", Account: "012345678901", Region: "eu-west-1", Name: "api"}

// everyField is the record that testdata/schema1.db.gz holds for api.
var everyField = Record{
	Baseline:    Content{Code: "c1", Layer: "l1"},
	Found:       true,
	Attempts:    []Content{{Code: "c2", Layer: "l2"}, {Code: "c3"}},
	Displaced:   []string{"d1", "d2"},
	Sightings:   []Sighting{{Fingerprint: "f1", ZipSHA256: "z1", Content: Content{Code: "c1", Layer: "l1"}}},
	Executable:  []string{"bin/*"},
	History:     []Content{{Code: "c0", Layer: "l0"}, {Code: "c1", Layer: "l1"}},
	Overwritten: Content{Code: "theirs", Layer: "their layer"},
	Aliases:     map[string]AliasHistory{"live": {Newest: 7, Targets: []string{"5", "7"}, Owed: []string{"c1", "c2"}}, "v1": {Newest: 1, Targets: []string{"1"}, Tag: true}},
	LastPush:    Push{Time: time.Date(2026, 1, 2, 3, 4, 5, 6, time.UTC), Took: 1500 * time.Millisecond},
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// open opens a store that is expected to be undamaged.
func open(t testing.TB, dir string) *Store {
	t.Helper()
	s, err := Open(dir, func(message string) { t.Errorf("warned: %s", message) })
	check(t, err)
	return s
}

func holds(t testing.TB, s *Store, key Key, want Record) {
	t.Helper()
	got, err := s.Get(key)
	check(t, err)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("the record of %v (-want +got):\n%s", key, diff)
	}
}

func read(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	return data
}

// The fixture is never written again. A later format adds one of its own.
func TestAStoreOfSchema1StillOpens(t *testing.T) {
	unpacked, err := gzip.NewReader(bytes.NewReader(read(t, "testdata/schema1.db.gz")))
	check(t, err)
	data, err := io.ReadAll(unpacked)
	check(t, err)
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "state.db"), data, 0o600))
	saved := filepath.Join(dir, "targets", "b0ae81789af4ef4c63c00bc3", "c1.00ff10.zip")
	check(t, errors.Join(os.MkdirAll(filepath.Dir(saved), 0o700), os.WriteFile(saved, nil, 0o600)))

	s := open(t, dir)
	holds(t, s, api, everyField)
	if got, _ := s.Zip(api, "c1"); got != (Zip{saved, "AP8Q"}) {
		t.Errorf("the saved zip is %v", got)
	}
	check(t, s.Put(Key{Name: "another"}, Record{Found: true}))
	holds(t, open(t, dir), api, everyField)

	for field, value := range reflect.ValueOf(everyField).Fields() {
		if value.IsZero() && reflect.ValueOf(addedFields).FieldByIndex(field.Index).IsZero() {
			t.Errorf("no fixture holds the field %s", field.Name)
		}
	}
}

// addedFields are those that schema 1 has gained since its fixture was written.
var addedFields = Record{
	Sent:      Sent{Values: []string{"v"}, Secrets: []string{"s"}, Stamp: "t", Pending: true, Coming: []string{"c"}},
	Unchecked: &Content{Code: "c0"},
	Journal:   []Event{{Time: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC), Kind: "rollback", By: "b", Commit: "c", Digest: "d", Alias: "live", Version: "5"}},
}

func TestFieldsAddedToSchema1KeepTheirForm(t *testing.T) {
	const stored = `{"sent":{"values":["v"],"secrets":["s"],"stamp":"t","pending":true,"coming":["c"]},"unchecked":{"code":"c0"},
		"journal":[{"time":"2026-01-02T03:04:05Z","kind":"rollback","by":"b","commit":"c","digest":"d","alias":"live","version":"5"}]}`
	var got Record
	check(t, json.Unmarshal([]byte(stored), &got))
	if diff := cmp.Diff(addedFields, got); diff != "" {
		t.Error(diff)
	}
}

func TestTargetsThatDifferInAnyWayAreKeptApart(t *testing.T) {
	s := open(t, t.TempDir())
	keys := []Key{{Provider: "x"}, {Endpoint: "x"}, {Account: "x"}, {Region: "x"}, {Name: "x"}}
	for i, key := range keys {
		holds(t, s, key, Record{})
		check(t, s.Put(key, Record{Displaced: []string{fmt.Sprint(i)}}))
	}
	for i, key := range keys {
		holds(t, s, key, Record{Displaced: []string{fmt.Sprint(i)}})
	}
}

func TestAStoreFromANewerReleaseIsRefusedAndUntouched(t *testing.T) {
	dir := t.TempDir()
	running := open(t, dir)
	check(t, running.Put(api, everyField))
	db, err := bolt.Open(running.path(), 0o600, nil)
	check(t, err)
	check(t, db.Update(func(tx *bolt.Tx) error {
		return errors.Join(tx.Bucket(metaBucket).Put(versionKey, []byte("2")), tx.DeleteBucket(targetBucket))
	}))
	check(t, db.Close())
	before := read(t, running.path())

	_, opening := Open(dir, running.warn)
	_, getting := running.Get(api)
	for _, err := range []error{opening, getting, running.Put(api, Record{})} {
		if !errors.Is(err, errNewer) || !strings.Contains(err.Error(), "upgrade fnwatch") {
			t.Errorf("got %v, want a refusal", err)
		}
	}
	if !bytes.Equal(read(t, running.path()), before) {
		t.Error("the store was changed")
	}
}

func TestTheFolderIsPrivateAndIgnoresItselfEvenAfterAFullDisk(t *testing.T) {
	dir := filepath.Join(t.TempDir(), ".fnwatch")
	check(t, os.Mkdir(dir, 0o755))
	check(t, os.WriteFile(filepath.Join(dir, ".gitignore"), nil, 0o600))
	open(t, dir)
	if got := string(read(t, filepath.Join(dir, ".gitignore"))); got != "*\n" {
		t.Errorf(".gitignore holds %q", got)
	}
	info, err := os.Stat(dir)
	check(t, err)
	if mode := info.Mode().Perm(); mode != 0o700 && runtime.GOOS != "windows" {
		t.Errorf("the folder's mode is %o", mode)
	}
}

func TestARunningCommandOutlivesTheDeletionOfItsStore(t *testing.T) {
	dir := filepath.Join(t.TempDir(), ".fnwatch")
	s := open(t, dir)
	check(t, s.Put(api, everyField))
	check(t, os.RemoveAll(dir))
	holds(t, s, api, Record{})
	check(t, s.Put(api, everyField))
	holds(t, open(t, dir), api, everyField)
}

func TestCommandsThatHoldTheLockLoseNoUpdate(t *testing.T) {
	const commands, rounds = 4, 5
	dir := t.TempDir()
	var group sync.WaitGroup
	for range commands {
		s := open(t, dir)
		group.Go(func() {
			for range rounds {
				lock, err := s.Lock(t.Context(), api)
				if err != nil {
					t.Error(err)
					return
				}
				r, err := s.Get(api)
				r.Displaced = append(r.Displaced, "x")
				if err := errors.Join(err, s.Put(api, r)); err != nil {
					t.Error(err)
				}
				lock.Unlock()
			}
		})
	}
	group.Wait()
	holds(t, open(t, dir), api, Record{Displaced: slices.Repeat([]string{"x"}, commands*rounds)})
}

func TestALockHoldsUpItsOwnTargetOnly(t *testing.T) {
	s := open(t, t.TempDir())
	free := func(key Key) bool {
		lock, err := s.TryLock(key)
		check(t, err)
		if lock != nil {
			lock.Unlock()
		}
		return lock != nil
	}
	held, err := s.Lock(t.Context(), api)
	check(t, err)
	if free(api) || !free(Key{Name: "another"}) {
		t.Error("want only api to be locked")
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := s.Lock(ctx, api); !errors.Is(err, context.Canceled) {
		t.Errorf("an interrupted wait gave %v", err)
	}
	if held.Unlock(); !free(api) {
		t.Error("api is still locked")
	}
}

func TestASavedZipLastsForAsLongAsTheRecordNamesIt(t *testing.T) {
	s := open(t, t.TempDir())
	lock, err := s.Lock(t.Context(), api)
	check(t, err)
	defer lock.Unlock()
	hash := func(text string) string {
		sum := sha256.Sum256([]byte(text))
		return base64.StdEncoding.EncodeToString(sum[:])
	}
	save := func(digest, text string) {
		path := filepath.Join(t.TempDir(), "built.zip")
		check(t, os.WriteFile(path, []byte(text), 0o600))
		check(t, s.SaveZip(api, digest, Zip{path, hash(text)}))
		check(t, os.Remove(path))
	}
	needed := map[string]bool{"c0": true, "c1": true, "l1": true, "c3": true, "theirs": true, "c2": false, "old": false}
	for digest := range needed {
		save(digest, "first")
		save(digest, "second")
	}
	check(t, s.Put(api, everyField))
	for digest, want := range needed {
		zip, kept := s.Zip(api, digest)
		if kept != want {
			t.Errorf("%s: kept is %t", digest, kept)
		} else if kept && (string(read(t, zip.Path)) != "second" || zip.SHA256 != hash("second")) {
			t.Errorf("%s is not the zip that was saved last", digest)
		}
	}
}
