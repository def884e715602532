//go:build peers

package ignore

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// gitOracle returns a function that asks git which files rules ignore.
func gitOracle(t *testing.T) func(rules string, files []string) []string {
	dir := t.TempDir()
	git := func(stdin string, args ...string) string {
		cmd := exec.CommandContext(t.Context(), "git", args...)
		cmd.Dir, cmd.Stdin = dir, strings.NewReader(stdin)
		cmd.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
		out, err := cmd.Output()
		if exit, ok := errors.AsType[*exec.ExitError](err); err != nil && (!ok || exit.ExitCode() != 1) {
			t.Fatalf("git %s: %v", args, err)
		}
		return string(out)
	}
	git("", "init")
	return func(rules string, files []string) []string {
		write(t, filepath.Join(dir, ".gitignore"), rules+"\n")
		return strings.Split(git(strings.Join(files, "\x00"), "-c", "core.ignoreCase=false", "check-ignore", "--stdin", "-z"), "\x00")
	}
}

func TestGitAgreesWithTheTable(t *testing.T) {
	ask := gitOracle(t)
	for _, c := range cases {
		if strings.Count(c.rules, "**") > 2 {
			continue // git itself takes exponential time
		}
		if got := slices.Contains(ask(c.rules, []string{c.file}), c.file); got != c.ignored {
			t.Errorf("%q on %q: git says %t", c.rules, c.file, got)
		}
	}
}

func TestGitAgreesOnRandomRules(t *testing.T) {
	ask := gitOracle(t)
	joined := func(words ...string) *rapid.Generator[string] {
		return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(words), 1, 4), func(w []string) string { return strings.Join(w, "/") })
	}
	glob := joined("a", "b", "*", "**", "***", "?", "*.js", "a*", "[!a]", "[a-b]", "[[:alpha:]].js", "{a,b}", `\a`, "[a", "?**")
	rule := rapid.Custom(func(t *rapid.T) string {
		return rapid.SampledFrom([]string{"", "", "!", "/", "!/"}).Draw(t, "start") + glob.Draw(t, "glob") +
			rapid.SampledFrom([]string{"", "", "/", " "}).Draw(t, "end")
	})
	rapid.Check(t, func(t *rapid.T) {
		rules := rapid.SliceOfN(rule, 1, 4).Draw(t, "rules")
		files := rapid.SliceOfN(joined("a", "b", "c", "ab", "a.js", "{a,b}"), 30, 30).Draw(t, "files")
		ignored := ask(strings.Join(rules, "\n"), files)
		for _, file := range files {
			if got := Compile("", rules...).Covers(file); got != slices.Contains(ignored, file) {
				t.Fatalf("%q on %q: ignored is %t, unlike in git", rules, file, got)
			}
		}
	})
}
