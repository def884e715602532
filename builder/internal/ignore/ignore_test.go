package ignore

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

var cases = []struct {
	rules, file string
	ignored     bool
}{
	{"a/b", "x/a/b", false},
	{"a/b", "a/b/c", true},
	{"/a", "x/a", false},
	{"a/", "a", false},
	{"a/", "x/a/b", true},
	{"q/**", "q", false},
	{"q/**\n!q/keep", "q/keep", false},
	{"q\n!q/keep", "q/keep", true},
	{"**/a/**/b", "x/a/y/a/z/b", true},
	{"a/**/b", "a/b", true},
	{"a**b", "a/b", false},
	{"*\n!*/\n!*.js", "src/b.txt", true},
	{"[!a].js", "b.js", true},
	{"[^a].js", "a.js", false},
	{"x/[^/]*.js", "x/a.js", true},
	{"[]a]", "]", true},
	{"[a-]", "-", true},
	{"[[:digit:]x]", "7", true},
	{"[a", "[a", false},
	{"{a,b}", "a", false},
	{`\#a`, "#a", true},
	{`\!a`, "!a", true},
	{"a  ", "a", true},
	{`a\ `, "a ", true},
	{strings.Repeat("**/a*a*a/", 30) + "b", strings.Repeat("aaaaaa/", 29) + "b", false},
}

func TestPatternsMeanWhatTheyDoInGit(t *testing.T) {
	for _, c := range cases {
		if got := Compile("", strings.Split(c.rules, "\n")...).Covers(c.file); got != c.ignored {
			t.Errorf("%q on %q: ignored is %t, want %t", c.rules, c.file, got, c.ignored)
		}
	}
}

func write(t testing.TB, path, content string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestFileSavedOnWindowsWorks(t *testing.T) {
	for _, content := range []string{"\ufeffa\r\nb\r\n", "\xff\xfea\x00\r\x00\n\x00b\x00"} {
		list, err := Read(write(t, filepath.Join(t.TempDir(), "ignore"), content))
		if err != nil || !list.Covers("a") || !list.Covers("b") {
			t.Errorf("%q gave %v, %v", content, list, err)
		}
	}
}

func FuzzIncludesStayInTheirFolder(f *testing.F) {
	for _, seed := range []string{"#!include:other\n!a", "# !include:../x", "#!include:.gcloudignore", "#!include:", "[[:\\\n**\n/\n!"} {
		f.Add(seed, "a/b")
	}
	f.Fuzz(func(t *testing.T, content, name string) {
		dir := t.TempDir()
		write(t, filepath.Join(dir, "other"), content)
		list, included, _ := ReadGcloud(write(t, filepath.Join(dir, ".gcloudignore"), content))
		for _, file := range included {
			if file != dir && filepath.Dir(file) != dir {
				t.Errorf("included %s", file)
			}
		}
		if p := list.Match(name, false); p != nil && !p.Negated && !list.Covers(name) {
			t.Errorf("%s matches %q, yet does not cover it", p, name)
		}
	})
}
