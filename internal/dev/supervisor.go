package dev

import (
	"context"
	"maps"
	"os"
	"reflect"
	"slices"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/internal/config"
	"github.com/fnwatch/fnwatch/ui"
	"github.com/fnwatch/fnwatch/watcher"
)

// supervisor keeps the workers and the watches in step with the config, and hands
// each save to the workers that it concerns. Only Run's goroutine uses it.
type supervisor struct {
	*Dev
	// loaded is the config in force, as it was read.
	loaded    *config.Config
	index     inputIndex
	watchedAs watcher.Options
	// omitted are the paths at which Outputs have turned up.
	omitted []string
	// delivered is closed, and replaced, once the workers have a batch.
	delivered chan struct{}
}

// adopt starts, changes and stops workers to match cfg, whose selection is known to
// be valid. It returns a waiter for each push that this calls for.
func (s *supervisor) adopt(ctx context.Context, cfg *config.Config) (pushes []waiter) {
	s.loaded, cfg = cfg, omitting(*cfg, s.omitted)
	fns, _ := s.selectFrom(cfg)
	if s.opts.Local != nil {
		s.opts.Local.Configure(cfg)
		defer s.route(ctx)
	}

	s.mu.Lock()
	before, old := s.project.Config, s.workers
	s.project, s.workers = s.project.With(cfg), map[string]*worker{}
	cloudMoved := before.AWS != cfg.AWS || before.GCP != cfg.GCP || before.OverwriteDrift != cfg.OverwriteDrift
	var due []*worker
	var specs []builder.Spec
	for _, fn := range fns {
		w, now := old[fn.Key], assign(s.project, fn)
		delete(old, fn.Key)
		if w == nil {
			w = s.newWorker(ctx)
		}
		if was := w.reassign(now); cloudMoved || !reflect.DeepEqual(was.fn, now.fn) || !reflect.DeepEqual(was.producers, now.producers) {
			due = append(due, w)
		}
		s.workers[fn.Key], specs = w, append(specs, now.specs()...)
	}
	s.mu.Unlock()
	for _, w := range old {
		w.stop()
	}
	s.project.Builds.Builder.Retain(specs)

	// The watches stand before the first look, so that no save falls in between.
	replaced := s.openWatcher(watcher.Options{Debounce: cfg.Watch.Debounce, Poll: cfg.Watch.Poll || s.opts.Poll, Repository: cfg.Workspace})
	s.rewatch()
	s.out.Announce(func(session *ui.Session) {
		session.Functions, session.Deploys = slices.Sorted(maps.Keys(s.workers)), s.permits.current() == allowed
		if cloudMoved {
			session.Places = nil
		}
	})
	for _, w := range due {
		pushes = append(pushes, w.ask(work{cause: reconfig, rescan: true}))
	}
	if replaced {
		s.askAll(recheck)
	}
	return pushes
}

// omitting returns cfg with paths left out of every package.
func omitting(cfg config.Config, paths []string) *config.Config {
	cfg.Functions = slices.Clone(cfg.Functions)
	for i := range cfg.Functions {
		cfg.Functions[i].Build.Omit = slices.Concat(cfg.Functions[i].Build.Omit, paths)
	}
	return &cfg
}

func (s *supervisor) askAll(cause cause) {
	for _, w := range s.workers {
		w.ask(work{cause: cause, rescan: true})
	}
}

// openWatcher reports whether it had to replace a watcher, losing what that held.
func (s *supervisor) openWatcher(opts watcher.Options) (replaced bool) {
	if s.watcher.Load() != nil && opts == s.watchedAs {
		return false
	}
	s.watchedAs = opts
	old := s.watcher.Swap(watcher.New(opts))
	s.showWatcher(watcher.Status{Polling: opts.Poll})
	if old != nil {
		_ = old.Close() // its successor stands either way
	}
	return old != nil
}

// rewatch makes the watches follow the workers' inputs. A worker whose inputs have
// grown then looks again, as they may have changed while nothing watched them.
func (s *supervisor) rewatch() {
	var grown []*worker
	s.index = inputIndex{config: s.loaded.Path, byRoot: map[string][]watched{}}
	for _, w := range s.workers {
		inputs, moved := w.takeInputs()
		s.index.add(w, inputs)
		if moved {
			grown = append(grown, w)
		}
	}
	s.watcher.Load().Watch(s.index.roots(), s.index.uses)
	for _, w := range grown {
		w.ask(work{cause: recheck, rescan: true})
	}
}

func (s *supervisor) dispatch(ctx context.Context, batch watcher.Batch) {
	if batch.Rescan || slices.Contains(batch.Paths, s.index.config) {
		s.reload(ctx)
	}
	s.omitOwnOutput(ctx, batch.Paths)
	if batch.Rescan {
		s.askAll(save)
	}
	for w, todo := range saves(s.index.route(batch.Paths)) {
		w.ask(todo)
	}
	close(s.delivered)
	s.delivered = make(chan struct{})
}

// saves turns each worker's changed paths into work. A function was edited
// directly if one of its paths concerns few others.
func saves(routed map[*worker][]string) map[*worker]work {
	users := map[string]int{}
	for _, paths := range routed {
		for _, path := range paths {
			users[path]++
		}
	}
	due := map[*worker]work{}
	var edited []*worker
	for w, paths := range routed {
		due[w] = work{cause: save, changed: paths}
		if slices.ContainsFunc(paths, func(path string) bool { return users[path] <= directPlaces }) {
			edited = append(edited, w)
		}
	}
	// More than that is no edit but a checkout or a formatter, which would fill the lane.
	if len(edited) <= directPlaces {
		for _, w := range edited {
			due[w] = work{cause: save, changed: routed[w], lane: direct}
		}
	}
	return due
}

// omitOwnOutput keeps "dev > dev.log" from deploying each line that it prints.
func (s *supervisor) omitOwnOutput(ctx context.Context, paths []string) {
	for _, output := range s.opts.Outputs {
		for _, path := range paths {
			if info, err := os.Stat(path); err == nil && os.SameFile(info, output) && !slices.Contains(s.omitted, path) {
				s.omitted = append(s.omitted, path)
				s.out.Notify("", ui.Warning, "leaving out %s, which this command prints to; exclude it, or other commands will ship it", path)
				s.adopt(ctx, s.loaded)
			}
		}
	}
}

// reload applies the config on disk or, if it is broken, keeps the last good one.
// Writes stop as soon as a config protects the stage, and resume only once one that
// does not is in force.
func (s *supervisor) reload(ctx context.Context) {
	cfg, err := s.opts.Reload()
	if err == nil {
		if cfg.Protected {
			s.changePermits(func(p *permits) { p.protect(true) })
		}
		_, err = s.selectFrom(cfg)
	}
	if err != nil {
		s.problems.set(configProblem, err.Error())
		return
	}
	s.problems.set(configProblem, "")
	changed := !reflect.DeepEqual(cfg, s.loaded)
	if changed {
		s.out.Notify("", ui.Info, "the config has changed")
		s.adopt(ctx, cfg)
	}
	s.changePermits(func(p *permits) { p.protect(cfg.Protected) })
	if changed {
		s.reload(ctx) // a watcher that was just replaced has lost what it held
	}
}

func (s *supervisor) showWatcher(status watcher.Status) {
	mode, switched := "events", false
	if status.Polling {
		mode = "polling"
	}
	s.out.Announce(func(session *ui.Session) { switched, session.Watch = session.Watch != mode, mode })
	if switched && status.Why != "" {
		s.out.Notify("", ui.Warning, "polling for changes: %s", status.Why)
	}
	s.problems.set(gitProblem, status.Waiting)
}
