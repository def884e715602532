package reconcile

import (
	"context"
	"os/exec"
	"strings"
)

// gitCommit names the commit checked out in dir, marked if tracked files differ
// from it. It is empty outside a repository, or without git.
func gitCommit(ctx context.Context, dir string) string {
	git := func(args ...string) string {
		out, err := exec.CommandContext(ctx, "git", append([]string{"-C", dir, "--no-optional-locks"}, args...)...).Output()
		if err != nil {
			return ""
		}
		return strings.TrimSpace(string(out))
	}
	commit := git("rev-parse", "HEAD")
	if commit != "" && git("status", "--porcelain", "--untracked-files=no") != "" {
		commit += "-dirty"
	}
	return commit
}
