package reconcile

import (
	"context"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fnwatch/fnwatch/internal/git"
	"github.com/fnwatch/fnwatch/internal/ledger"
	"github.com/fnwatch/fnwatch/internal/plan"
)

// InCI reports whether this process is a job of a pipeline.
func InCI() bool {
	return !slices.Contains([]string{"", "0", "false"}, strings.ToLower(os.Getenv("CI")))
}

// whoAmI names the user for records: as git knows them, or else as the system does.
// Runners come and go under changing names, so with no identity they all count as one.
func whoAmI(repo git.Repo) string {
	name := repo.Identity(context.Background())
	if name == "" && InCI() {
		return "CI"
	}
	if me, err := user.Current(); name == "" && err == nil {
		host, _ := os.Hostname()
		name = me.Username + "@" + host
	}
	return ledger.Fitting(name)
}

func (p *Project) repo() git.Repo { return git.Repo{Top: p.Config.Workspace, Git: p.Git} }

// author describes this checkout, and where the wanted package comes from.
func (r *run) author(ctx context.Context) plan.Author {
	tree, _ := share(r.shared, "work tree", func() (git.Tree, error) { return r.project.repo().Tree(ctx), nil })
	a := plan.Author{InCI: InCI(), InGit: tree.Commit != ""}
	if promote, ok := r.Goal.(plan.Promote); ok {
		a.Origin = promote.From
	} else if a.InGit && !r.goesBack() {
		// A file that git does not track counts only if it goes into the package.
		inputs := r.project.Builds.Builder.Inputs(r.Function.Build)
		ships := func(path string) bool {
			folder, isFolder := strings.CutSuffix(path, string(filepath.Separator))
			holdsRoot := isFolder && slices.ContainsFunc(inputs.Roots, func(root string) bool { return strings.HasPrefix(root, path) })
			return holdsRoot || inputs.Uses(folder, isFolder)
		}
		a.Origin = plan.Origin{Commit: tree.Commit, CommitTime: tree.Time, Dirty: tree.Edited || slices.ContainsFunc(tree.Untracked, ships)}
	}
	return a
}

func (r *run) kinship(ctx context.Context, commit string) plan.Kinship {
	switch builds, known := r.project.repo().Builds(ctx, r.Facts.Author.Commit, commit); {
	case builds:
		return plan.Ancestor
	case known:
		return plan.Ahead
	}
	return plan.Absent
}
