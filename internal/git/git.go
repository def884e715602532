// Package git asks the git program about a checkout. Outside a repository, or with no
// git installed, every answer is the zero value.
package git

import (
	"context"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// Program runs git in a folder, and returns its output and whether it succeeded.
type Program func(ctx context.Context, dir string, args ...string) (output string, ok bool)

// Installed is the git on PATH.
func Installed(ctx context.Context, dir string, args ...string) (output string, ok bool) {
	out, err := exec.CommandContext(ctx, "git", append([]string{"-C", dir, "--no-optional-locks"}, args...)...).Output()
	return strings.TrimSuffix(string(out), "\n"), err == nil
}

// Repo is a work tree.
type Repo struct {
	Top string
	Git Program
}

func (r Repo) run(ctx context.Context, args ...string) (string, bool) {
	return r.Git(ctx, r.Top, args...)
}

// Identity returns "Name <email>" as the user has told it to git.
func (r Repo) Identity(ctx context.Context) string {
	ident, _ := r.run(ctx, "-c", "user.useConfigOnly=true", "var", "GIT_AUTHOR_IDENT")
	return ident[:strings.LastIndexByte(ident, '>')+1] // the time follows
}

// Tree is the state of a work tree.
type Tree struct {
	Commit string
	Time   time.Time
	// Edited is set if a tracked file differs from the commit.
	Edited bool
	// Untracked are the absolute paths that git neither tracks nor ignores. A folder's
	// ends in a separator.
	Untracked []string
}

// Tree reads HEAD, and how the files differ from it.
func (r Repo) Tree(ctx context.Context) Tree {
	head, ok := r.run(ctx, "log", "-1", "--no-show-signature", "--format=%H %ct")
	if !ok {
		return Tree{}
	}
	commit, stamp, _ := strings.Cut(head, " ")
	seconds, _ := strconv.ParseInt(stamp, 10, 64)
	status, ok := r.run(ctx, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=normal")
	t := Tree{Commit: commit, Time: time.Unix(seconds, 0).UTC(), Edited: !ok}
	for line := range strings.SplitSeq(status, "\x00") {
		if path, untracked := strings.CutPrefix(line, "?? "); untracked {
			t.Untracked = append(t.Untracked, r.Top+string(filepath.Separator)+filepath.FromSlash(path))
		} else if line != "" {
			t.Edited = true
		}
	}
	return t
}

// Builds reports whether commit is base or is built on it. That is unknown if the
// clone lacks either, or is shallow and may lack the history between them.
func (r Repo) Builds(ctx context.Context, commit, base string) (builds, known bool) {
	isAncestor := func(older, newer string) bool {
		_, is := r.run(ctx, "merge-base", "--is-ancestor", "--end-of-options", older, newer)
		return is
	}
	if isAncestor(base, commit) {
		return true, true
	}
	if !isAncestor(base, base) || !isAncestor(commit, commit) {
		return false, false
	}
	shallow, _ := r.run(ctx, "rev-parse", "--is-shallow-repository")
	return false, shallow != "true" || isAncestor(commit, base)
}

// Subject returns the first line of a commit's message.
func (r Repo) Subject(ctx context.Context, commit string) string {
	subject, _ := r.run(ctx, "log", "-1", "--no-show-signature", "--format=%s", "--end-of-options", commit, "--")
	return subject
}

// Ignores reports whether git keeps a file out of version control.
func Ignores(ctx context.Context, path string) bool {
	_, ignored := Installed(ctx, filepath.Dir(path), "check-ignore", "--quiet", "--", filepath.Base(path))
	return ignored
}
