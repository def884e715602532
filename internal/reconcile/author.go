package reconcile

import (
	"context"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/fnwatch/fnwatch/internal/git"
	"github.com/fnwatch/fnwatch/internal/ledger"
	"github.com/fnwatch/fnwatch/internal/plan"
)

func inCI() bool {
	return !slices.Contains([]string{"", "0", "false"}, strings.ToLower(os.Getenv("CI")))
}

// whoAmI names the user for records: as git knows them, or else as the system does.
// Runners come and go under changing names, so with no identity they all count as one.
func whoAmI(repo git.Repo) string {
	name := repo.Identity(context.Background())
	if name == "" && inCI() {
		return "CI"
	} else if me, err := user.Current(); name == "" && err == nil {
		host, _ := os.Hostname()
		name = me.Username + "@" + host
	}
	return ledger.Fitting(name)
}

// workTree reads the state of the work tree once, for all the handles that share it.
type workTree struct {
	once sync.Once
	git.Tree
}

func (p *Project) repo() git.Repo { return git.Repo(p.Config.Workspace) }

// author describes this checkout, and where the wanted package comes from.
func (h *Handle) author(ctx context.Context) plan.Author {
	a := plan.Author{InCI: inCI()}
	h.tree.once.Do(func() { h.tree.Tree = h.project.repo().Tree(ctx) })
	a.InGit = h.tree.Commit != ""
	if promote, ok := h.Goal.(plan.Promote); ok {
		a.Origin = promote.From
	} else if a.InGit && !plan.GoesBack(h.Goal, h.Function.Deploy) {
		// A file that git does not track counts only if it goes into the package.
		inputs := h.project.Builds.Builder.Inputs(h.Function.Build)
		ships := func(path string) bool {
			folder, isFolder := strings.CutSuffix(path, string(filepath.Separator))
			holdsRoot := isFolder && slices.ContainsFunc(inputs.Roots, func(root string) bool { return strings.HasPrefix(root, path) })
			return holdsRoot || inputs.Uses(folder, isFolder)
		}
		a.Origin = plan.Origin{Commit: h.tree.Commit, CommitTime: h.tree.Time, Dirty: h.tree.Edited || slices.ContainsFunc(h.tree.Untracked, ships)}
	}
	a.By = h.project.me()
	return a
}

func (h *Handle) kinship(ctx context.Context, commit string) plan.Kinship {
	switch builds, known := h.project.repo().Builds(ctx, h.Facts.Author.Commit, commit); {
	case builds:
		return plan.Ancestor
	case known:
		return plan.Ahead
	}
	return plan.Absent
}
