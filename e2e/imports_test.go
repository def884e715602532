package e2e_test

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/fnwatch/fnwatch/"

// imports returns what each of the project's packages imports, as field of go list has it.
func imports(t *testing.T, field string) map[string][]string {
	out, err := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .`+field+` " "}}`, "../internal/...").Output()
	check(t, err)
	found := map[string][]string{}
	for line := range strings.Lines(strings.ReplaceAll(string(out), module, "")) {
		names := strings.Fields(line)
		found[names[0]] = names[1:]
	}
	return found
}

func TestDataGoesOneWay(t *testing.T) {
	t.Parallel()
	providers := []string{"deployer/aws", "deployer/gcp"}
	reached := imports(t, "Deps")
	for name, barred := range map[string][]string{
		"internal/plan":      {"ui", "store", "internal/config"},
		"internal/ledger":    {"ui"},
		"internal/gate":      {"ui"},
		"internal/builds":    {"ui"},
		"internal/reconcile": append(providers, "ui", "internal/dev"),
		"internal/cloud":     {"internal/reconcile"},
		"internal/report":    providers,
		"internal/dev":       providers,
		"internal/emulator":  {"deployer"},
	} {
		if len(reached[name]) == 0 {
			t.Errorf("there is no package %s", name)
		}
		for _, other := range barred {
			if slices.Contains(reached[name], other) {
				t.Errorf("%s depends on %s", name, other)
			}
		}
	}
}

func TestThePlanHasNoWayToDoIOOrTellTheTime(t *testing.T) {
	t.Parallel()
	pure := []string{"builder", "deployer", "cmp", "errors", "fmt", "maps", "math", "internal/lazy", "slices", "strconv", "strings", "time", "crypto/sha256", "encoding/hex"}
	for _, name := range imports(t, "Imports")["internal/plan"] {
		if !slices.Contains(pure, name) {
			t.Errorf("the plan imports %s", name)
		}
	}
	sources, err := filepath.Glob("../internal/plan/*.go")
	check(t, err)
	for _, path := range sources {
		text, err := os.ReadFile(path)
		check(t, err)
		if call := regexp.MustCompile(`time\.(Now|Since|Until|Sleep|After)\(|fmt\.F?[Pp]rint|builder\.\w+\(`).Find(text); call != nil {
			t.Errorf("%s calls %s", path, call)
		}
	}
}

func TestThereIsOneWayToEndAProcessTreeWaitForALockAndWriteASize(t *testing.T) {
	t.Parallel()
	owners := map[string]*regexp.Regexp{
		"internal/proc/": regexp.MustCompile(`Setpgid|CreateJobObject|syscall\.Kill\(`),
		"internal/lock/": regexp.MustCompile(`TryR?LockContext\(|syscall\.Flock\(`),
		// The local cloud words its sizes as the real ones do.
		"internal/emulator/": regexp.MustCompile(`%[.\d]*[df] ?[KMG]i?B\b`),
	}
	project := os.DirFS("..")
	check(t, fs.WalkDir(project, ".", func(path string, _ fs.DirEntry, err error) error {
		if path == "bench" {
			return fs.SkipDir
		}
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		text, err := fs.ReadFile(project, path)
		for owner, pattern := range owners {
			if found := pattern.Find(text); found != nil && !strings.HasPrefix(path, owner) {
				t.Errorf("%s has %q; use internal/proc, internal/lock or internal/size", path, found)
			}
		}
		return err
	}))
}
