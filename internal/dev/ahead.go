package dev

import (
	"slices"
	"time"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/watcher"
)

// lull is how long after a change a build ahead begins. Most editors have finished writing by then.
const lull = 4 * time.Millisecond

// buildAhead starts on the saves that the watcher still holds.
func (s *supervisor) buildAhead() {
	if s.permits.current() != allowed || watcher.GitBusy(s.loaded.Workspace) != "" {
		return
	}
	for w, todo := range saves(s.index.route(s.watcher.Load().Pending().Paths)) {
		if todo.lane == direct {
			w.buildAhead(todo.changed)
		}
	}
}

// buildAhead prepares a save while the debounce still runs, so that the build which follows
// finds its work done. It leaves out the recipes that are slow to cancel or have effects.
func (w *worker) buildAhead(changed []string) {
	a := w.assigned()
	_, bundled := a.fn.Build.Recipe.(builder.Node)
	harmless := (bundled || a.fn.Build.Recipe == nil) && len(a.producers) == 0
	if !harmless || w.buildingAhead.Swap(true) {
		return
	}
	w.dev.group.Go(func() {
		defer w.buildingAhead.Store(false)
		// If any of this fails, the save may be half written. The build that follows reports what lasts.
		switch artifact, err := a.project.Builds.Builder.Rebuild(w.ctx, a.fn.Build, slices.Clone(changed)); {
		case err != nil:
		case w.front.called.Load():
			w.dev.opts.Local.Preload(w.ctx, a.project.Provider(a.fn), a.fn, artifact.Code)
		default:
			_, _ = artifact.Code.Zip(w.ctx)
		}
	})
}
