package gcp

import (
	"context"
	"fmt"
	"net/http"

	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/deployer/internal/redact"
	"github.com/fnwatch/fnwatch/internal/buildpack"
)

// What an interrupted deploy may leave to do.
const (
	owesAccess  = "it has yet to be made public"
	owesTrigger = "its trigger has yet to be created"
)

func (f *function) Observe(ctx context.Context) (_ deployer.Observed, err error) {
	defer f.conceal(ctx, &err)
	s, err := f.read(ctx)
	if err != nil {
		return deployer.Observed{}, err
	}
	return f.describe(ctx, s)
}

func (f *function) describe(ctx context.Context, s *state) (o deployer.Observed, err error) {
	compared := f.compare(s)
	buildEnv := s.settings.buildEnv
	if !f.spec.CodeOnly {
		buildEnv = compared.merged.buildEnv
	}
	build := buildpack.EnvOf(buildEnv)
	o = deployer.Observed{
		Runtime: s.settings.runtime, Handler: s.settings.handler, SourceFile: build.SourceFile, Vendored: build.Vendored, RunScripts: build.RunScripts,
		Declared: compared.diff.Declared, Warnings: f.warnings(s),
	}
	if !s.exists {
		return o, nil
	}
	o.Exists, o.ID, o.URL, o.Version, o.QualifiedID = true, f.id(), s.url, s.version, f.qualifiedID(s)
	if s.generation == onRun {
		o.ID = f.service()
	}
	o.Modified, o.Revision, o.Code = s.modified, s.revision, s.code()
	o.Differences, o.Busy, o.Failure = compared.diff.Differences, s.busy, redact.Text(s.failure, f.secrets())
	o.Record, o.Untouched = readRecord(s.labels), s.untouched()
	if s.healthy() {
		o.Share = s.share()
	}
	if s.busy != "" {
		return o, nil
	}
	if err := f.describeAccess(ctx, s, &o); err != nil {
		return deployer.Observed{}, err
	}
	if err := f.describeTrigger(ctx, s, &o); err != nil {
		return deployer.Observed{}, err
	}
	return o, nil
}

// describeAccess reports a function that should be public and is not. That is a
// setting which differs, unless our own create was cut off before it got that far.
func (f *function) describeAccess(ctx context.Context, s *state, o *deployer.Observed) error {
	switch a, err := f.readAccess(ctx, s); {
	case err != nil:
		return err
	case a == neverShared && s.meantPublic():
		o.Unfinished = owesAccess
	case a != asDeclared:
		o.Differences = append(o.Differences, deployer.Difference{Key: publicKey, From: "false", To: "true"})
		o.Untouched = o.Untouched && !s.meantPublic()
	}
	return nil
}

func (f *function) describeTrigger(ctx context.Context, s *state, o *deployer.Observed) error {
	if f.spec.Settings.GCP.Trigger == nil || f.spec.Sandbox != "" || s.neverWorked() {
		return nil
	}
	want := f.declaredTrigger()
	switch have, err := f.triggerOf(ctx, s); {
	case hasStatus(err, http.StatusForbidden):
		o.Warnings = append(o.Warnings, "the trigger was not checked: "+err.Error())
	case err != nil:
		return err
	case s.generation == onRun && have.isHTTP() && !f.newTrigger().isHTTP():
		o.Unfinished = owesTrigger
	case have.String() != want.String():
		o.Warnings = append(o.Warnings, fmt.Sprintf("the trigger is %s, not %s; fnwatch sets a trigger only when it creates a function", have, want))
	}
	return nil
}

// code has no fingerprint during or after a deploy that has not worked, since
// Google may then describe one package and serve another.
func (s *state) code() deployer.Code {
	if !s.healthy() {
		return deployer.Code{}
	}
	return deployer.Code{Fingerprint: s.fingerprint}
}

// warnings lists what the user should know, and no deploy can put right.
func (f *function) warnings(s *state) (warnings []string) {
	warn := func(when bool, format string, args ...any) {
		if when {
			warnings = append(warnings, fmt.Sprintf(format, args...))
		}
	}
	want := f.spec.Settings.GCP
	warn(want.Generation != 0 && want.Generation != s.generation,
		"the function is generation %s, not %s; a deploy cannot change that", generationName(s.generation), generationName(want.Generation))
	warn(s.generation == 1 && want.Concurrency != nil, "concurrency is ignored: generation 1 has no such setting")
	warn(s.generation == 1 && want.CPU != nil, "cpu is ignored: generation 1 has no such setting")
	if !s.exists {
		warnings = append(warnings, f.creationWarnings(s)...)
	}
	if s.healthy() && s.run != nil && movePending(s.run) {
		warn(true, "Cloud Run did not carry out the last move of traffic: %s", redact.Text(orZero(s.run.TerminalCondition).Message, f.secrets()))
	}
	return warnings
}

// creationWarnings names the rights that a new trigger needs and fnwatch does not grant.
func (f *function) creationWarnings(s *state) []string {
	account := *orZero(f.spec.Settings.GCP.ServiceAccount)
	if s.generation == 1 || account == "" || f.newTrigger().isHTTP() {
		return nil
	}
	return []string{"the trigger runs as " + account + ", which needs roles/run.invoker on the function, and roles/eventarc.eventReceiver for any event but a topic's"}
}
