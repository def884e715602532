package dev

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/calls"
	"github.com/fnwatch/fnwatch/internal/config"
	"github.com/fnwatch/fnwatch/internal/editor"
	events "github.com/fnwatch/fnwatch/internal/event"
	"github.com/fnwatch/fnwatch/internal/logs"
	"github.com/fnwatch/fnwatch/internal/reconcile"
	"github.com/fnwatch/fnwatch/internal/report"
	"github.com/fnwatch/fnwatch/ui"
)

var _ ui.ExtraActions = Actions{}

// FollowLogs implements [ui.ExtraActions].
func (a Actions) FollowLogs(ctx context.Context, functions []string) error {
	var project *reconcile.Project
	var fns []config.Function
	for _, function := range functions {
		now, err := a.dev.assigned(function)
		if err != nil {
			return err
		}
		project, fns = now.project, append(fns, now.fn)
	}
	return logs.Show(ctx, project, a.dev.out, fns, time.Now().Add(-recentLogs), true)
}

// Events implements [ui.ExtraActions].
func (a Actions) Events(function string) (files, kinds []string, err error) {
	now, err := a.dev.assigned(function)
	if err != nil {
		return nil, nil, err
	}
	return eventFiles(now.project.Config.Dir, now.fn), events.KindsFor(now.fn.Cloud == builder.GCP), nil
}

// eventFiles lists a function's invoke: file and its checks' events, then the JSON
// files in the folders where events are usually kept. Paths are relative to dir.
func eventFiles(dir string, fn config.Function) (files []string) {
	add := func(path string) {
		if rel, err := filepath.Rel(dir, path); path != "" && err == nil && !slices.Contains(files, rel) {
			files = append(files, rel)
		}
	}
	add(fn.Invoke)
	for _, check := range fn.Deploy.Release.Checks {
		add(check.Event)
	}
	folders := []string{filepath.Join(fn.Build.Src, "events"), filepath.Join(dir, "events", fn.Key), filepath.Join(dir, "events")}
	// The project's and the function's own folders hold JSON files of other kinds.
	if beside := filepath.Dir(fn.Invoke); fn.Invoke != "" && beside != dir && beside != fn.Build.Src {
		folders = slices.Insert(folders, 0, beside)
	}
	for _, folder := range folders {
		entries, _ := os.ReadDir(folder) // most projects lack some of them
		for _, entry := range entries {
			if !entry.IsDir() && filepath.Ext(entry.Name()) == ".json" {
				add(filepath.Join(folder, entry.Name()))
			}
		}
	}
	return files
}

// Call implements [ui.ExtraActions].
func (a Actions) Call(ctx context.Context, c ui.Call) error {
	now, err := a.dev.assigned(c.Function)
	if err != nil {
		return err
	}
	return a.dev.invoke(ctx, now, c, "")
}

// callOf makes the event that the panel has chosen, which by default is the invoke: file.
func callOf(a assignment, c ui.Call) (deployer.Call, error) {
	file := a.fn.Invoke
	switch {
	case c.Kind == events.HTTP:
		return calls.HTTP(a.fn, "GET /", nil)
	case c.Kind != "":
		return calls.Event(a.fn, c.Kind, []byte("{}"))
	case c.File != "":
		file = filepath.Join(a.project.Config.Dir, c.File)
	}
	payload, err := events.ReadFile(file)
	return deployer.Call{Payload: payload}, err
}

// Compare implements [ui.ExtraActions].
func (a Actions) Compare(ctx context.Context, function, version string) (ui.Result, error) {
	now, err := a.dev.assigned(function)
	if err != nil {
		return ui.Result{}, err
	}
	diff, err := now.project.CompareVersion(ctx, now.fn, version)
	if err != nil {
		return ui.Result{}, err
	}
	return report.Comparison(function, diff), nil
}

// Settings implements [ui.ExtraActions].
func (a Actions) Settings(ctx context.Context, function string) (same, different []ui.Setting, err error) {
	now, err := a.dev.assigned(function)
	if err != nil {
		return nil, nil, err
	}
	h := now.project.Open(now.fn)
	defer h.Close(nil)
	if _, err := h.Reach(ctx); err != nil {
		return nil, nil, err
	}
	same, different = report.Settings(h.Facts.Observed)
	return same, different, nil
}

// Editor implements [ui.ExtraActions].
func (a Actions) Editor(function, message string) (*exec.Cmd, error) {
	now, err := a.dev.assigned(function)
	if err != nil {
		return nil, err
	}
	cfg := now.project.Config
	place, err := editor.Find(message, now.fn.Build.Src, cfg.Dir, cfg.Workspace)
	if err != nil {
		return nil, err
	}
	return editor.Command(place)
}

func (d *Dev) assigned(function string) (assignment, error) {
	w, err := d.worker(function)
	if err != nil {
		return assignment{}, err
	}
	return w.assigned(), nil
}
