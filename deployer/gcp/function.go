package gcp

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/deployer/internal/redact"
	"github.com/fnwatch/fnwatch/deployer/internal/setting"
)

// function is one Cloud Function, of either generation.
type function struct {
	provider *Provider
	clients  *clients
	pace     *pace
	spec     deployer.Spec
	target   deployer.Target
	// last is the latest read, and nil before the first.
	last *state
}

var _ interface {
	deployer.Function
	deployer.Releaser
	deployer.Pruner
	deployer.ArchiveReader
	deployer.Invoker
} = (*function)(nil)

func (f *function) Target() deployer.Target { return f.target }

func (f *function) location() string {
	return "projects/" + f.target.Account + "/locations/" + f.target.Region
}

func (f *function) id() string { return f.location() + "/functions/" + f.target.Name }

// qualifiedID returns the resource name of the version that s found, if any.
func (f *function) qualifiedID(s *state) string {
	switch {
	case s.version == "":
		return ""
	case s.generation == 1:
		return f.id() + "/versions/" + s.version
	}
	return f.service() + "/revisions/" + s.version
}

// service returns the resource name of the Cloud Run service that the function
// has, or would have.
func (f *function) service() string {
	if f.last != nil && f.last.service != "" {
		return f.last.service
	}
	return f.location() + "/services/" + strings.ToLower(strings.ReplaceAll(f.target.Name, "_", "-"))
}

// generation returns the one that the function was last seen with, or else the
// one that it would be created with.
func (f *function) generation() int {
	f.provider.mu.Lock()
	defer f.provider.mu.Unlock()
	return cmp.Or(f.provider.generations[f.target], f.spec.Settings.GCP.Generation, 2)
}

func (f *function) api(generation int) api {
	if generation == 1 {
		return gen1{f}
	}
	return gen2{f}
}

// read gets the function: in one call, unless it is missing or of another
// generation than expected.
func (f *function) read(ctx context.Context) (*state, error) {
	expected := f.generation()
	s, err := f.api(expected).get(ctx)
	if expected == 1 && hasStatus(err, http.StatusNotFound) {
		s, err = gen2{f}.get(ctx)
	}
	switch {
	case hasStatus(err, http.StatusNotFound):
		s = &state{generation: cmp.Or(f.spec.Settings.GCP.Generation, 2)}
	case err != nil:
		return nil, fmt.Errorf("cannot read %s: %w", f.target.Name, err)
	case s.healthy() && s.keptFailedDeploy():
		s.failure = "the last deploy did not take effect"
	}
	f.last = s
	f.provider.mu.Lock()
	defer f.provider.mu.Unlock()
	if s.exists {
		f.provider.generations[f.target] = s.generation
	} else {
		delete(f.provider.generations, f.target)
	}
	return s, nil
}

// observed returns the read that found the function.
func (f *function) observed() (*state, error) {
	if f.last == nil || !f.last.exists {
		return nil, fmt.Errorf("%s is not deployed; push it first", f.target.Name)
	}
	return f.last, nil
}

func (f *function) Observe(ctx context.Context) (_ deployer.Observed, err error) {
	defer f.conceal(ctx, &err)
	s, err := f.read(ctx)
	if err != nil {
		return deployer.Observed{}, err
	}
	if !s.exists {
		return deployer.Observed{Warnings: f.ignored(s)}, f.checkNotCloudRun(ctx)
	}
	return f.describe(ctx, s)
}

// describe reports a function that exists.
func (f *function) describe(ctx context.Context, s *state) (deployer.Observed, error) {
	compared := f.compare(s)
	o := deployer.Observed{
		Exists: true, ID: f.id(), URL: s.url, Version: s.version, QualifiedID: f.qualifiedID(s), Modified: s.modified, Revision: s.revision,
		Code: s.code(), Runtime: s.settings.runtime, Handler: s.settings.handler,
		Differences: compared.differences.Differences,
		Busy:        s.busy, Failure: redact.Text(s.failure, f.secrets()),
		Warnings: f.ignored(s),
	}
	buildEnv := s.settings.buildEnv
	if !f.spec.CodeOnly {
		buildEnv = compared.merged.buildEnv
	}
	o.SourceFile = buildEnv["GOOGLE_FUNCTION_SOURCE"]
	o.Vendored, _ = strconv.ParseBool(buildEnv["GOOGLE_VENDOR_NPM_DEPENDENCIES"]) // as the buildpack reads it
	if !s.healthy() {
		return o, nil
	}
	var err error
	if o.Share, err = f.share(ctx, s); err != nil {
		return deployer.Observed{}, err
	}
	o.Unfinished, err = f.unfinished(ctx, s)
	return o, err
}

// code has no fingerprint during or after a deploy that has not worked, since
// Google may then describe one package and serve another.
func (s *state) code() deployer.Code {
	if !s.healthy() {
		return deployer.Code{}
	}
	return deployer.Code{Fingerprint: s.fingerprint}
}

// ignored warns of what the config declares and no deploy can bring about.
func (f *function) ignored(s *state) (warnings []string) {
	want := f.spec.Settings.GCP
	if want.Generation != 0 && want.Generation != s.generation {
		warnings = append(warnings, fmt.Sprintf("the function is generation %d, not %d; a deploy cannot change that", s.generation, want.Generation))
	}
	if s.generation == 1 && want.Concurrency != nil {
		warnings = append(warnings, "concurrency is ignored: generation 1 has no such setting")
	}
	if s.generation == 1 && want.CPU != nil {
		warnings = append(warnings, "cpu is ignored: generation 1 has no such setting")
	}
	if declared := f.declaredTrigger(); s.exists && want.Trigger != nil && declared != s.trigger.summary {
		warnings = append(warnings, fmt.Sprintf("the trigger is %s, not %s; fnwatch sets a trigger only when it creates a function", s.trigger.summary, declared))
	}
	return warnings
}

// checkNotCloudRun tells a missing function from one that only Cloud Run can see.
func (f *function) checkNotCloudRun(ctx context.Context) error {
	_, err := f.getService(ctx)
	switch {
	case err == nil:
		return fmt.Errorf("%s is managed by Cloud Run alone, so the Cloud Functions API cannot update it; deploy it with `gcloud run deploy %s`, or choose another name", f.target.Name, path.Base(f.service()))
	case hasStatus(err, http.StatusNotFound), hasStatus(err, http.StatusForbidden): // Cloud Run may be switched off
		return nil
	}
	return err
}

// secrets lists the values that no message may show.
func (f *function) secrets() []string {
	var have settings
	if f.last != nil {
		have = f.last.settings
	}
	return slices.Concat(setting.Values(have.env, f.spec.Settings.Env), setting.Values(have.buildEnv, f.spec.Settings.GCP.BuildEnv))
}

// conceal is deferred by every method that returns an error from the cloud.
func (f *function) conceal(ctx context.Context, err *error) {
	*err = conceal(ctx, *err, f.secrets())
}
