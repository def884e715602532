package state

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestChangingADocumentThatWasReadChangesNoLaterReading(t *testing.T) {
	type inner struct{ Words []string }
	type tree struct {
		inner
		Next   *inner
		ByName map[string]*inner
	}
	fresh := func() *tree {
		return &tree{inner{[]string{"a"}}, &inner{[]string{"b"}}, map[string]*inner{"c": {[]string{"d"}}}}
	}
	store, err := Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	trees := NewTable[tree]("trees")
	err = store.Do(func(tx *Tx) error { return trees.Put(tx, "key", fresh()) })
	for i := 0; i < 3 && err == nil; i++ {
		err = store.Do(func(tx *Tx) error {
			got, err := trees.Get(tx, "key")
			if diff := cmp.Diff(fresh(), got, cmp.AllowUnexported(tree{})); diff != "" {
				t.Fatal(diff)
			}
			got.Words[0], got.Next.Words[0], got.ByName["c"].Words[0], got.ByName["new"] = "x", "x", "x", nil
			return err
		})
	}
	if err != nil {
		t.Fatal(err)
	}
}
