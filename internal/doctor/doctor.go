// Package doctor checks identity, toolchains, handlers, sizes and watch limits.
package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/builds"
	"github.com/fnwatch/fnwatch/internal/config"
	"github.com/fnwatch/fnwatch/internal/event"
	"github.com/fnwatch/fnwatch/internal/lock"
	"github.com/fnwatch/fnwatch/internal/plan"
	"github.com/fnwatch/fnwatch/internal/reconcile"
	"github.com/fnwatch/fnwatch/internal/size"
	"github.com/fnwatch/fnwatch/ui"
	"github.com/fnwatch/fnwatch/watcher"
)

// Examine builds fns and reads the cloud, but writes nothing there.
func Examine(ctx context.Context, p *reconcile.Project, fns []config.Function) []ui.Check {
	var found sync.Map
	ctx = lock.UnlessSuspended(ctx)
	batch := p.Builds.Begin(ctx, p.Config, builds.How{}, fns...)
	p.Each(fns, func(h *reconcile.Handle) error {
		found.Store(h.Function.Key, examine(ctx, h, batch))
		return nil
	})

	limits, ample := watcher.Limits()
	checks := findings{{Subject: "config", Level: ui.Info, Message: p.Config.Path + " is valid"}, {Subject: "watching", Level: ui.Info, Message: limits}}
	if !ample {
		checks[1].Level = ui.Warning
	}
	for _, fn := range fns {
		own, _ := found.Load(fn.Key)
		for _, check := range own.(findings) {
			// Functions share their identity and their toolchains.
			if check.Subject == fn.Key || !slices.Contains(checks, check) {
				checks = append(checks, check)
			}
		}
	}
	return checks
}

type findings []ui.Check

// add notes err or, if that is nil, the message, and reports whether all was well.
func (f *findings) add(subject string, err error, format string, args ...any) bool {
	check := ui.Check{Subject: subject, Level: ui.Info, Message: fmt.Sprintf(format, args...)}
	if err != nil {
		check.Level, check.Message = ui.Error, err.Error()
	}
	*f = append(*f, check)
	return err == nil
}

func examine(ctx context.Context, h *reconcile.Handle, batch *builds.Batch) (found findings) {
	fn := h.Function
	reached := examineCloud(ctx, h, &found)
	for _, tool := range builder.Toolchains(ctx, fn.Build) {
		found.add(tool.Name, tool.Err, "%s", cmp.Or(tool.Version, "is installed"))
	}
	if _, err := event.ReadFile(fn.Invoke); err != nil {
		found.add(fn.Key, err, "")
	}
	var zip builder.Zip
	var files, bytes int64
	artifact, err := h.Build(ctx, batch)
	if err == nil && reached {
		// Whatever a push would refuse, its plan does.
		err = cmp.Or(h.Reconcile(ctx, plan.Push{Force: true}, reconcile.Status, artifact), h.Facts.Fit.Err)
	}
	if err == nil {
		zip, err = artifact.Code.Zip(ctx)
		for _, entry := range artifact.Code.Entries() {
			files, bytes = files+1, bytes+entry.Size
		}
	}
	found.add(fn.Key, err, "the package builds; files: %d, %s, zipped %s", files, size.Format(bytes), size.Format(zip.Size))

	warnings := slices.Concat(h.Facts.Observed.Warnings, h.Warnings)
	if failure := h.Facts.Observed.Failure; failure != "" {
		warnings = append(warnings, "its last deploy failed: "+failure)
	}
	for _, warning := range warnings {
		if err == nil || warning != err.Error() {
			found = append(found, ui.Check{Subject: fn.Key, Level: ui.Warning, Message: warning})
		}
	}
	return found
}

// examineCloud reports whether the function exists, or can be created.
func examineCloud(ctx context.Context, h *reconcile.Handle, found *findings) bool {
	_, err := h.Reach(ctx)
	key, t, seen := h.Function.Key, h.Facts.Target, h.Facts.Observed
	var identity error
	if t.Name == "" || errors.Is(err, deployer.ErrCredentials) {
		identity = err
	}
	switch {
	case !found.add(string(h.Function.Cloud), identity, "using %s in %s", t.Account, t.Region):
		return false
	case !errors.Is(err, plan.ErrMissing):
		return found.add(key, err, "%s exists, and runs %s on %s", t.Name, seen.Handler, seen.Runtime)
	case h.Function.Deploy.CodeOnly:
		err = fmt.Errorf("%s does not exist in %s, and code_only forbids creating it; check the name, region and account", t.Name, t.Region)
	default:
		err = h.Facts.CannotCreate()
	}
	return found.add(key, err, "%s does not exist yet; `fnwatch push` creates it", t.Name)
}
