package reconcile

import (
	"context"
	"strings"

	"github.com/fnwatch/fnwatch/internal/config"
	"github.com/fnwatch/fnwatch/internal/plan"
	"github.com/fnwatch/fnwatch/store"
)

// History is what is known of a function's past, besides its versions and its record.
type History struct {
	// Journal is what this checkout did, oldest first.
	Journal []store.Event
	// Subjects has the first line of each commit's message, if this clone has the commit.
	Subjects map[string]string
}

// History reads what each function's past can be told from.
func (p *Project) History(ctx context.Context, fns []config.Function) ([]Outcome, error) {
	return p.eachInCloud(ctx, fns, func(h *Handle) error {
		if err := h.Reconcile(ctx, plan.Survey{}, Status, nil); err != nil {
			return err
		}
		h.History = &History{Journal: h.ledger.Memory.Journal, Subjects: map[string]string{}}
		commits := []string{h.Facts.Record.Last.Commit, h.Facts.Record.Next.Commit}
		for _, v := range h.Facts.Releases.Versions {
			commits = append(commits, v.Commit)
		}
		for _, event := range h.History.Journal {
			commits = append(commits, event.Commit)
		}
		for _, commit := range commits {
			commit = strings.TrimSuffix(commit, "-dirty")
			if _, asked := h.History.Subjects[commit]; !asked && commit != "" {
				h.History.Subjects[commit] = p.repo().Subject(ctx, commit)
			}
		}
		return nil
	})
}
