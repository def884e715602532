package state

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gofrs/flock"
)

type note struct {
	Count int
	Blob  string
}

func (n *note) Blobs() []string { return []string{n.Blob} }

var notes = NewTable[note]("notes")

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func do(s *Store, fn func(*Tx)) {
	must(0, s.Do(func(tx *Tx) error { fn(tx); return nil }))
}

func put(tx *Tx, key string, n note) { must(0, notes.Put(tx, key, &n)) }

// save stores the count as a blob, and in two notes that both refer to it.
func save(s *Store, count int) (hash string) {
	upload := must(s.Receive(strings.NewReader(strconv.Itoa(count))))
	defer upload.Discard()
	do(s, func(tx *Tx) {
		tx.Keep(upload)
		put(tx, "a", note{count, upload.Hash})
		put(tx, "b", note{count, upload.Hash})
	})
	return upload.Hash
}

func blob(tx *Tx, hash string) (string, error) {
	f, err := tx.OpenBlob(hash)
	if err != nil {
		return "", err
	}
	defer f.Close()
	content, err := io.ReadAll(f)
	return string(content), err
}

const writerDir = "STATE_TEST_WRITER_DIR"

// TestMain makes the test binary double as another process that writes until it is killed.
func TestMain(m *testing.M) {
	if dir := os.Getenv(writerDir); dir != "" {
		s := must(Open(dir))
		for count := 0; ; count++ {
			save(s, count)
			fmt.Println(count)
		}
	}
	os.Exit(m.Run())
}

func TestAKilledProcessLeavesNoHalfOfATransaction(t *testing.T) {
	s := must(Open(t.TempDir()))
	check := func(tx *Tx) {
		a, b := must(notes.Get(tx, "a")), must(notes.Get(tx, "b"))
		if content, err := blob(tx, a.Blob); *a != *b || content != strconv.Itoa(a.Count) {
			t.Fatalf("notes %v and %v, with blob %q (%v)", a, b, content, err)
		}
	}
	for round := range 30 {
		writer := exec.Command(must(os.Executable()))
		writer.Env = append(os.Environ(), writerDir+"="+s.Dir())
		saves := bufio.NewScanner(must(writer.StdoutPipe()))
		must(0, writer.Start())
		saves.Scan()
		do(s, check)
		saves.Scan()
		for range round * 10 { // to vary the moment
			_, _ = os.Stat(s.Dir())
		}
		must(0, writer.Process.Kill())
		_ = writer.Wait()
		do(s, check)
	}
}

func TestAFailedTransactionChangesNothing(t *testing.T) {
	s := must(Open(t.TempDir()))
	refusal := errors.New("no")
	err := s.Do(func(tx *Tx) error {
		put(tx, "a", note{Count: 1})
		if must(notes.Get(tx, "a")) == nil || len(must(notes.Keys(tx, ""))) != 1 {
			t.Error("the transaction does not see its own write")
		}
		return refusal
	})
	do(s, func(tx *Tx) {
		if n := must(notes.Get(tx, "a")); n != nil || !errors.Is(err, refusal) {
			t.Errorf("got %v and error %v", n, err)
		}
	})
}

func TestABlobLastsUntilItsLastDocumentGoes(t *testing.T) {
	s := must(Open(t.TempDir()))
	hash := save(s, 1)
	do(s, func(tx *Tx) { must(0, notes.Delete(tx, "a")) })
	do(s, func(tx *Tx) {
		put(tx, "b", note{})
		put(tx, "c", note{Blob: hash})
	})
	do(s, func(tx *Tx) {
		if _, err := blob(tx, hash); err != nil {
			t.Errorf("the blob was lost in passing to another document: %v", err)
		}
		must(0, notes.Delete(tx, "c"))
	})
	do(s, func(tx *Tx) {
		if _, err := blob(tx, hash); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("the blob is still there (%v)", err)
		}
	})
}

func TestAnyTextIsAKey(t *testing.T) {
	s := must(Open(t.TempDir()))
	keys := []string{"", "../up", "A", "a", "con", strings.Repeat("long/", 30), strings.Repeat("long/", 200), "é\x00"}
	do(s, func(tx *Tx) {
		for _, key := range keys {
			put(tx, key, note{})
		}
		must(0, notes.In("elsewhere").Put(tx, "b", &note{}))
	})
	do(s, func(tx *Tx) {
		if got := must(notes.Keys(tx, "")); !slices.Equal(got, keys) {
			t.Errorf("got keys %q", got)
		}
		if got := must(notes.All(tx, "long/")); len(got) != 2 {
			t.Errorf("got %d notes under the prefix", len(got))
		}
	})
}

func TestADamagedFileIsNamedWithTheRemedy(t *testing.T) {
	s := must(Open(t.TempDir()))
	save(s, 1)
	must(0, os.Truncate(s.path(notes.file("a")), 5))
	err := s.Do(func(tx *Tx) error { _, err := notes.Get(tx, "a"); return err })
	if err == nil || !strings.Contains(err.Error(), "delete "+s.Dir()) {
		t.Errorf("got error %v", err)
	}
}

func TestNothingIsOpenToOtherUsers(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no mode bits")
	}
	s := must(Open(t.TempDir() + "/local"))
	save(s, 1)
	must(0, s.AppendLog("api", LogEntry{}))
	must(0, s.FlushLogs())
	must(0, fs.WalkDir(os.DirFS(s.Dir()), ".", func(path string, entry fs.DirEntry, err error) error {
		if mode := must(entry.Info()).Mode(); mode&0o077 != 0 {
			t.Errorf("%s has mode %v", path, mode)
		}
		return err
	}))
}

func TestALogKeepsItsNewestLinesAndTheirIDs(t *testing.T) {
	s := must(Open(t.TempDir()))
	ids := map[string]int64{}
	var entries []LogEntry
	for i := range 12 {
		must(0, s.AppendLog("api", LogEntry{Text: strconv.Itoa(i)}, LogEntry{Text: fmt.Sprint(i, strings.Repeat("x", segmentSize/3))}))
		entries = must(s.ReadLog("api"))
		for j, e := range entries {
			if old, seen := ids[e.Text]; (seen && old != e.ID) || (j > 0 && e.ID <= entries[j-1].ID) {
				t.Fatalf("the id of entry %d changed, or is out of order", j)
			}
			ids[e.Text] = e.ID
		}
	}
	if len(entries) != 12 || entries[10].Text != "11" {
		t.Errorf("%d entries are kept, want the last 12", len(entries))
	}
}

func TestASignedURLAllowsOneRequestForAWhile(t *testing.T) {
	s, now := must(Open(t.TempDir())), time.Now()
	signed := s.SignURL(httptest.NewRequest(http.MethodGet, "/", nil), http.MethodPut, "/a b", url.Values{"generation": {"1"}}, now)
	if !s.Signed(httptest.NewRequest(http.MethodPut, signed, nil), now) {
		t.Error("the URL is refused")
	}
	for name, accepted := range map[string]bool{
		"too late":        s.Signed(httptest.NewRequest(http.MethodPut, signed, nil), now.Add(time.Second)),
		"another method":  s.Signed(httptest.NewRequest(http.MethodGet, signed, nil), now),
		"another query":   s.Signed(httptest.NewRequest(http.MethodPut, signed+"0", nil), now),
		"another project": must(Open(t.TempDir())).Signed(httptest.NewRequest(http.MethodPut, signed, nil), now),
	} {
		if accepted {
			t.Errorf("accepted: %s", name)
		}
	}
}

func TestBesideASuspendedProcessReadsSeeItsCommitAndWritesFail(t *testing.T) {
	s := must(Open(t.TempDir()))
	do(s, func(tx *Tx) { put(tx, "a", note{Count: 1}); put(tx, "b", note{Count: 1}) })
	// It stopped after it had written its journal, and removed a file in order to replace it.
	journal := must(json.Marshal([]change{{File: notes.file("a"), Doc: &document{Key: "a", Value: []byte(`{"Count": 2}`)}}}))
	suspended := flock.New(s.path("lock"))
	must(0, errors.Join(suspended.Lock(), os.WriteFile(s.path("journal"), journal, fileMode), os.Remove(s.path(notes.file("a")))))
	defer suspended.Close()
	must(0, os.Chtimes(s.path("lock"), time.Time{}, time.Now().Add(-time.Minute)))

	do(s, func(tx *Tx) {
		if all := must(notes.All(tx, "")); len(all) != 2 || all[0].Count != 2 || all[1].Count != 1 {
			t.Errorf("read %v", all)
		}
	})
	write := func(tx *Tx) error { return notes.Put(tx, "b", &note{Count: 3}) }
	if err := s.Do(write); !errors.Is(err, ErrHeld) {
		t.Errorf("a write ended with %v", err)
	}
	must(0, suspended.Close())
	must(0, s.Do(write))
}
