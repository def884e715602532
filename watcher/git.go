package watcher

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// gitRecheck is how often a held batch asks whether git has finished.
const gitRecheck = 250 * time.Millisecond

// gitMarkers are what git keeps in its folder during an operation, most telling
// first. A bisect is not among them: each of its steps is a tree meant to be tried.
var gitMarkers = []struct{ name, command string }{
	{"rebase-merge", "rebase"},
	{"rebase-apply/applying", "am"},
	{"rebase-apply", "rebase"},
	{"MERGE_HEAD", "merge"},
	{"CHERRY_PICK_HEAD", "cherry-pick"},
	{"REVERT_HEAD", "revert"},
}

// GitBusy says why the work tree at repository may be half written. It returns
// "" if git is idle, or if repository is not the top of a work tree.
func GitBusy(repository string) string {
	dir := gitDir(repository)
	if dir == "" {
		return ""
	}
	for _, m := range gitMarkers {
		if exists(filepath.Join(dir, m.name)) {
			return fmt.Sprintf("git %[1]s is in progress; finish it, or run \"git %[1]s --abort\"", m.command)
		}
	}
	if lock := filepath.Join(dir, "index.lock"); exists(lock) {
		return fmt.Sprintf("git is changing the work tree; if no git command is running, delete %s", lock)
	}
	return ""
}

// gitDir returns the folder with a work tree's own state. In a linked work tree
// or a submodule, .git is a file that names it.
func gitDir(repository string) string {
	if repository == "" {
		return ""
	}
	dotGit := filepath.Join(repository, ".git")
	if info, err := os.Stat(dotGit); err == nil && info.IsDir() {
		return dotGit
	}
	text, err := os.ReadFile(dotGit)
	dir, ok := strings.CutPrefix(strings.TrimSpace(string(text)), "gitdir: ")
	switch {
	case err != nil || !ok:
		return ""
	case filepath.IsAbs(dir):
		return dir
	}
	if real, err := filepath.EvalSymlinks(repository); err == nil {
		repository = real // The path may climb out with "..".
	}
	return filepath.Join(repository, dir)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
