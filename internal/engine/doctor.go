package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/config"
	"github.com/fnwatch/fnwatch/ui"
	"github.com/fnwatch/fnwatch/watcher"
)

// Doctor checks identity, toolchains, handlers, sizes and watch limits. It builds,
// and reads the cloud, but writes nothing there.
func (e *Engine) Doctor(ctx context.Context, fns []config.Function) []ui.Check {
	var mu sync.Mutex
	done := e.produce(ctx, fns)
	found := map[string][]ui.Check{}
	e.eachOffline(ctx, fns, func(ctx context.Context, j *job) error {
		checks := j.examine(ctx, done)
		mu.Lock()
		defer mu.Unlock()
		found[j.fn.Key] = checks
		return nil
	})

	checks := []ui.Check{{Subject: "config", Level: ui.Info, Message: e.cfg.Path + " is valid"}}
	limits, ample := watcher.Limits()
	checks = append(checks, ui.Check{Subject: "watching", Level: ui.Info, Message: limits})
	if !ample {
		checks[len(checks)-1].Level = ui.Warning
	}
	for _, fn := range fns {
		for _, check := range found[fn.Key] {
			// Functions share their identity and their toolchains.
			if check.Subject == fn.Key || !slices.Contains(checks, check) {
				checks = append(checks, check)
			}
		}
	}
	return checks
}

func (j *job) examine(ctx context.Context, done produced) (checks []ui.Check) {
	add := func(subject string, err error, format string, args ...any) bool {
		check := ui.Check{Subject: subject, Level: ui.Info, Message: fmt.Sprintf(format, args...)}
		if err != nil {
			check.Level, check.Message = ui.Error, err.Error()
		}
		checks = append(checks, check)
		return err == nil
	}

	var err error
	identity := j.connect(ctx)
	if identity == nil {
		// Google is first asked for credentials here.
		if j.seen, err = j.cloud.Observe(ctx); errors.Is(err, deployer.ErrCredentials) {
			identity = err
		}
	}
	if add(string(j.fn.Cloud), identity, "using %s in %s", j.key.Account, j.key.Region) {
		switch {
		case err != nil || j.seen.Exists:
			add(j.fn.Key, err, "%s exists, and runs %s on %s", j.key.Name, j.seen.Handler, j.seen.Runtime)
			j.describeWarnings()
		case j.fn.Deploy.CodeOnly:
			add(j.fn.Key, fmt.Errorf("%s does not exist in %s, and code_only forbids creating it; check the name, region and account", j.key.Name, j.key.Region), "")
		case !j.opts.Local && len(missingToCreate(j.fn)) > 0:
			add(j.fn.Key, j.cannotCreate(missingToCreate(j.fn)), "")
		default:
			add(j.fn.Key, nil, "%s does not exist yet; `fnwatch push` creates it", j.key.Name)
		}
		if j.seen.Failure != "" {
			j.warn("its last deploy failed: " + j.seen.Failure)
		}
	}

	for _, tool := range builder.Toolchains(ctx, j.fn.Build) {
		add(tool.Name, tool.Err, "%s", cmp.Or(tool.Version, "is installed"))
	}
	if _, err := ReadEventFile(j.fn.Invoke); err != nil {
		add(j.fn.Key, err, "")
	}
	var zip builder.Zip
	var files, bytes int64
	artifact, err := j.build(ctx, done)
	if err == nil && j.seen.Exists {
		err = j.checkFit(ctx, artifact, deployer.Steps{Code: true}, request{})
	}
	if err == nil {
		zip, err = artifact.Code.Zip(ctx)
		for _, entry := range artifact.Code.Entries() {
			files, bytes = files+1, bytes+entry.Size
		}
	}
	add(j.fn.Key, err, "the package builds; files: %d, %d kB, zipped %d kB", files, (bytes+999)/1000, (zip.Size+999)/1000)
	for _, warning := range j.result.Warnings {
		checks = append(checks, ui.Check{Subject: j.fn.Key, Level: ui.Warning, Message: warning})
	}
	return checks
}
