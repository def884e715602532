package lambda

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/fnwatch/fnwatch/internal/emulator/internal/amazon/logs"
	"github.com/fnwatch/fnwatch/internal/runner"
)

// execution is one invocation of one version.
type execution struct {
	*Service
	region           string
	name, invokedARN string
	version          *version
	// chosen is a moment before the version was read.
	chosen time.Time
	runner.Invocation
}

// run returns the function's answer and the end of its log. If a deploy deletes the code before it
// is unpacked, choose is called for the version again.
func (e *execution) run(ctx context.Context, choose func() error) (result runner.Result, tail []byte, err error) {
	log := logs.NewStream(e.Cloud, e.region, e.version.Settings.LoggingConfig.LogGroup, e.streamName())
	log.Add(fmt.Sprintf("START RequestId: %s Version: %s", e.ID, e.version.Version))
	for _, layer := range e.version.Layers {
		if layer.Code.Hash == "" {
			log.Add("The local cloud runs this function without " + layer.ARN + ", which belongs to another account.")
		}
	}
	invocation, also := e.Invocation, e.Log
	invocation.FunctionARN = e.invokedARN
	invocation.Log = func(line runner.Line) {
		if log.Add(line.Text); also != nil {
			also(line)
		}
	}
	began := e.Now()
	result, err = e.Runner.Invoke(ctx, e.spec(), invocation)
	if errors.Is(err, runner.ErrReplaced) && choose() == nil {
		result, err = e.Runner.Invoke(ctx, e.spec(), invocation)
	}
	milliseconds := result.Duration.Seconds() * 1000
	log.Add("END RequestId: " + e.ID)
	log.Add(fmt.Sprintf("REPORT RequestId: %s\tDuration: %.2f ms\tBilled Duration: %.0f ms\tMemory Size: %d MB",
		e.ID, milliseconds, math.Ceil(milliseconds), e.version.Settings.MemorySize))
	return result, log.Tail(), cmp.Or(err, e.count(began, result.Failed))
}

func (e *execution) spec() runner.Spec {
	settings := e.version.Settings
	spec := runner.Spec{
		ID: runner.ID{Cloud: runner.Lambda, Region: e.region, Name: e.name}, AsOf: e.chosen, Code: e.State.Code(e.version.Code.Hash),
		Runtime: settings.Runtime, Handler: settings.Handler, Timeout: time.Duration(settings.Timeout) * time.Second,
		Labels: map[string]string{"AWS_LAMBDA_LOG_STREAM_NAME": e.streamName()},
		Env: map[string]string{
			"AWS_LAMBDA_FUNCTION_VERSION":     e.version.Version,
			"AWS_LAMBDA_FUNCTION_MEMORY_SIZE": strconv.Itoa(settings.MemorySize),
			"AWS_LAMBDA_LOG_GROUP_NAME":       settings.LoggingConfig.LogGroup,
		},
	}
	if e.version.Version != latest {
		spec.Version = e.version.Version
	}
	for _, hash := range e.version.layerHashes() {
		spec.Layers = append(spec.Layers, e.State.Code(hash))
	}
	if settings.Environment != nil {
		maps.Copy(spec.Env, settings.Environment.Variables)
	}
	return spec
}

// streamName names the function too in a group that may be shared.
func (e *execution) streamName() string {
	date, id := e.Now().UTC().Format("2006/01/02"), strings.ReplaceAll(e.streamID, "-", "")
	if e.version.Settings.LoggingConfig.LogGroup == defaultLogGroup(e.name) {
		return fmt.Sprintf("%s/[%s]%s", date, e.version.Version, id)
	}
	return fmt.Sprintf("%s/%s[%s][%s]", date, e.name, e.version.Version, id)
}
