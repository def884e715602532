package dev

import (
	"context"
	"slices"

	"github.com/fnwatch/fnwatch/internal/local"
	"github.com/fnwatch/fnwatch/internal/serve"
	"github.com/fnwatch/fnwatch/ui"
)

// question asks the supervisor whether the watcher has a save for a worker that it has yet to
// deliver. The answer is a channel that is closed on delivery, or nil.
type question struct {
	worker *worker
	answer chan (<-chan struct{})
}

// undelivered goes through the supervisor, so that no batch can be between the watcher and a worker.
func (d *Dev) undelivered(ctx context.Context, w *worker) <-chan struct{} {
	q := question{w, make(chan (<-chan struct{}), 1)}
	select {
	case d.questions <- q:
		return <-q.answer
	case <-ctx.Done():
	case <-w.ctx.Done():
	}
	return nil
}

func (s *supervisor) reply(q question) {
	pending := s.watcher.Load().Pending()
	concernsAll := pending.Rescan || slices.Contains(pending.Paths, s.index.config)
	if concernsAll || s.index.route(pending.Paths)[q.worker] != nil {
		q.answer <- s.delivered
	} else {
		q.answer <- nil
	}
}

// route has the local address serve the workers' functions.
func (s *supervisor) route(ctx context.Context) {
	var functions []serve.Function
	for _, w := range s.workers {
		a := w.assigned()
		functions = append(functions, local.Served(ctx, a.project.Provider(a.fn), a.fn, w.awaitSaves))
	}
	s.opts.Address.Route(functions, s.loaded.Local.CORS)
}

func (d *Dev) replayAfterSave(ctx context.Context, function string) {
	chosen := d.replayed.Load()
	if chosen != nil && chosen.Function == function {
		d.opts.Address.Replay(ctx, *chosen)
	} else if last, ok := d.opts.Address.Last(function); ok && d.opts.Replay {
		d.opts.Address.Replay(ctx, last)
	}
}

var _ ui.LocalActions = Actions{}

// Addresses implements [ui.LocalActions].
func (a Actions) Addresses(function string) []string {
	if a.dev.opts.Address == nil {
		return nil
	}
	return a.dev.opts.Address.URLs(function)
}

// Replay implements [ui.LocalActions].
func (a Actions) Replay(ctx context.Context, id string) error {
	request, err := a.dev.opts.Address.Kept(id)
	if err == nil {
		a.dev.opts.Address.Replay(ctx, request)
	}
	return err
}

// ReplayOnSave implements [ui.LocalActions].
func (a Actions) ReplayOnSave(id string) {
	a.dev.replayed.Store(nil)
	if id == "" {
		return
	}
	if request, err := a.dev.opts.Address.Kept(id); err != nil {
		a.dev.out.Notify("", ui.Warning, "%v", err)
	} else {
		a.dev.replayed.Store(&request)
	}
}
