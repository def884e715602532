package editor

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
)

func TestFindTakesTheFirstLineOfTheProjectsOwnFiles(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, fstest.MapFS{"api/index.js": {}, "api/main.py": {}, "my lib/a b.ts": {}, "fnwatch.yaml": {}, ".fnwatch/run/index.js": {}}); err != nil {
		t.Fatal(err)
	}
	for message, want := range map[string]string{
		"api/index.js:3:9: expected \";\"":                                                                "api/index.js:3",
		"the build failed in my lib/a b.ts:12:1: no":                                                      "my lib/a b.ts:12",
		"go build failed:\n./index.js:7:2: undefined":                                                     "api/index.js:7",
		filepath.Join(dir, "fnwatch.yaml") + ":4: oops":                                                   "fnwatch.yaml:4",
		"TypeError\n at f (/var/task/node_modules/x/index.js:1:1)\n at g (file:///var/task/index.js:5:2)": "api/index.js:5",
		`{"stackTrace": ["  File \"/var/task/main.py\", line 8, in handler\n"]}`:                          "api/main.py:8",
		"at h (file://" + filepath.ToSlash(dir) + "/.fnwatch/run/index.js:6:1)":                           "api/index.js:6",
		"cannot reach example.com:443":                                                                    "",
	} {
		place, err := Find(message, dir, filepath.Join(dir, "api"))
		got := ""
		if err == nil {
			got = filepath.ToSlash(strings.TrimPrefix(place.Path, dir))[1:] + ":" + place.Line
		}
		if got != want {
			t.Errorf("Find(%q) = %q, %v; want %q", message, got, err, want)
		}
	}
}

func TestCommandPassesThePlaceAsEachEditorTakesIt(t *testing.T) {
	const path = "/src/a b; $(c).ts"
	t.Setenv("VISUAL", "")
	for setting, want := range map[string][]string{
		"vim":                      {"vim", "+3", path},
		`"/my apps/code" --wait`:   {"/my apps/code", "--wait", "--goto", path + ":3"},
		"emacsclient -a '' --tty ": {"emacsclient", "-a", "", "--tty", "+3", path},
		"":                         nil,
	} {
		t.Setenv("EDITOR", setting)
		var got []string
		if command, err := Command(Place{path, "3"}); err == nil {
			got = command.Args
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("EDITOR=%s (-want +got):\n%s", setting, diff)
		}
	}
}
