package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/internal/config"
	"github.com/fnwatch/fnwatch/internal/lazy"
	"github.com/fnwatch/fnwatch/internal/runner"
)

// CheckLoad starts a package as far as its handler's import, and calls nothing. A failure is an
// error, unless this machine rather than the code may be its cause: then it is a warning.
func CheckLoad(ctx context.Context, cfg *config.Config, fn config.Function, artifact *builder.Artifact, target builder.Target) (warnings []string, _ error) {
	r := runner.New(runner.Options{
		Dir: treesDir(filepath.Join(cfg.Dir, ".fnwatch")), Project: cfg.Dir + " check",
		Local: func(runner.ID) (runner.Local, error) { return localOf(cfg, fn) },
	})
	defer r.Close()
	if target.Platform.Runtime == "" {
		return []string{`it was not loaded, as its runtime is not known here; add "runtime:"`}, nil
	}
	err := r.Load(ctx, specOf(ctx, fn, artifact, target))
	failure, ran := errors.AsType[*runner.LoadError](err)
	switch {
	case err == nil, ctx.Err() != nil:
		return nil, ctx.Err()
	case !ran:
		return []string{"it was not loaded: " + err.Error()}, nil
	}
	report := fn.Deploy.Settings.Env.Mask(failure.Report())
	if doubt := doubtAbout(report, failure, target); doubt != "" {
		return []string{fmt.Sprintf("it does not load here, perhaps only because %s: %s", doubt, report)}, nil
	}
	return nil, fmt.Errorf("it does not load: %s", report)
}

func specOf(ctx context.Context, fn config.Function, artifact *builder.Artifact, target builder.Target) runner.Spec {
	spec := runner.Spec{
		ID:   runner.ID{Cloud: runner.Cloud(fn.Cloud), Region: cmp.Or(fn.Deploy.Region, "us-east-1"), Name: nameOf(&fn)},
		Code: codeOf(ctx, artifact.Code), Runtime: target.Platform.Runtime, Handler: target.Platform.Handler,
		Signature: runner.HTTP, Timeout: time.Minute, Env: target.Env,
	}
	if fn.Cloud == builder.GCP {
		spec.Labels = map[string]string{"K_SERVICE": spec.Name}
		spec.Handler = cmp.Or(spec.Handler, spec.Name)
	} else {
		spec.Labels = map[string]string{"AWS_LAMBDA_FUNCTION_VERSION": "$LATEST", "AWS_LAMBDA_FUNCTION_MEMORY_SIZE": "128"}
	}
	if artifact.Layer != nil {
		spec.Layers = []runner.Code{codeOf(ctx, artifact.Layer)}
	}
	return spec
}

var (
	missingModule = lazy.Regexp(`Cannot find (module|package)|No module named`)
	missingSDK    = lazy.Regexp(`(module|package) '@aws-sdk/|No module named '(boto3|botocore|urllib3|dateutil|jmespath|six)`)
	nativeCode    = lazy.Regexp(`\.node\b|\.so\b|No module named '[\w.]+\._\w+'`)
)

// doubtAbout names a difference between this machine and the cloud that could explain a failure.
func doubtAbout(report string, failure *runner.LoadError, target builder.Target) string {
	p := target.Platform
	sameMachine := runtime.GOOS == "linux" && (runtime.GOARCH == "arm64") == (p.Architecture == "arm64")
	switch missing := missingModule().MatchString(report); {
	case p.Cloud == builder.AWS && missingSDK().MatchString(report):
		return "the AWS SDK, which Lambda provides, is not installed"
	case target.Layers && (missing || strings.Contains(report, "/opt/")):
		return "its layers are not here"
	case missing && p.Cloud == builder.GCP && strings.HasPrefix(p.Runtime, "python"):
		return "its requirements are not installed"
	case nativeCode().MatchString(report) && (!sameMachine || failure.OtherVersion):
		return "its native code is for another machine or interpreter"
	case strings.Contains(report, "Syntax") && failure.OtherVersion && strings.HasPrefix(p.Runtime, "python"):
		return "this Python is not the runtime's version"
	}
	return ""
}
