package lambda

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/fnwatch/fnwatch/internal/emulator/internal/amazon/instance"
	"github.com/fnwatch/fnwatch/internal/emulator/internal/amazon/logs"
	"github.com/fnwatch/fnwatch/internal/emulator/internal/state"
)

// execution is one invocation of one version, in a process of its own.
type execution struct {
	*Service
	id, region       string
	name, invokedARN string
	version          *version
	event            []byte
	clientContext    string

	zips []*os.File // the code, then the layers that have any
}

func (e *execution) openZips(tx *state.Tx) error {
	for _, hash := range append([]string{e.version.Code.Hash}, e.version.layerHashes()...) {
		zip, err := tx.OpenBlob(hash)
		if err != nil {
			return err
		}
		e.zips = append(e.zips, zip)
	}
	return nil
}

func (e *execution) closeZips() {
	for _, zip := range e.zips {
		zip.Close()
	}
}

// run returns the function's answer and the end of its log.
func (e *execution) run(ctx context.Context) (result instance.Result, tail []byte, err error) {
	defer e.closeZips()
	stream := e.streamName()
	log := logs.NewStream(e.Cloud, e.region, e.version.Settings.LoggingConfig.LogGroup, stream)
	log.Add(fmt.Sprintf("START RequestId: %s Version: %s", e.id, e.version.Version))
	for _, layer := range e.version.Layers {
		if layer.Code.Hash == "" {
			log.Add("The local cloud runs this function without " + layer.ARN + ", which belongs to another account.")
		}
	}
	began := e.Now()
	result, err = e.runUnpacked(ctx, stream, log.Add)
	milliseconds := result.Duration.Seconds() * 1000
	log.Add("END RequestId: " + e.id)
	log.Add(fmt.Sprintf("REPORT RequestId: %s\tDuration: %.2f ms\tBilled Duration: %.0f ms\tMemory Size: %d MB",
		e.id, milliseconds, math.Ceil(milliseconds), e.version.Settings.MemorySize))
	tail, logErr := log.Close()
	return result, tail, cmp.Or(err, logErr, e.count(began, result.Failed))
}

func (e *execution) runUnpacked(ctx context.Context, stream string, log func(string)) (instance.Result, error) {
	unusable := func(err error) (instance.Result, error) {
		log(err.Error())
		return instance.Failure("Runtime.InvalidEntrypoint", err.Error()), nil
	}
	task, err := e.trees.Unpack(e.version.Code.Hash, e.zips[0])
	if err != nil {
		return unusable(err)
	}
	defer task.Release()
	opt, err := e.trees.Unpack("layers "+strings.Join(e.version.layerHashes(), " "), e.zips[1:]...)
	if err != nil {
		return unusable(err)
	}
	defer opt.Release()

	settings := e.version.Settings
	return instance.Run(ctx, instance.Invocation{
		Runtime: settings.Runtime, Handler: settings.Handler, Timeout: time.Duration(settings.Timeout) * time.Second,
		Task: task.Path, Layers: opt.Path, Scratch: task.Scratch, Env: e.environment(stream),
		ID: e.id, FunctionARN: e.invokedARN, ClientContext: e.clientContext, Event: e.event, Log: log,
	})
}

// streamName names the function too in a group that may be shared.
func (e *execution) streamName() string {
	date, id := e.Now().UTC().Format("2006/01/02"), strings.ReplaceAll(e.id, "-", "")
	if e.version.Settings.LoggingConfig.LogGroup == defaultLogGroup(e.name) {
		return fmt.Sprintf("%s/[%s]%s", date, e.version.Version, id)
	}
	return fmt.Sprintf("%s/%s[%s][%s]", date, e.name, e.version.Version, id)
}

func (e *execution) environment(stream string) map[string]string {
	settings := e.version.Settings
	env := map[string]string{
		"AWS_REGION":                      e.region,
		"AWS_DEFAULT_REGION":              e.region,
		"AWS_EXECUTION_ENV":               "AWS_Lambda_" + settings.Runtime,
		"AWS_LAMBDA_FUNCTION_NAME":        e.name,
		"AWS_LAMBDA_FUNCTION_VERSION":     e.version.Version,
		"AWS_LAMBDA_FUNCTION_MEMORY_SIZE": strconv.Itoa(settings.MemorySize),
		"AWS_LAMBDA_LOG_GROUP_NAME":       settings.LoggingConfig.LogGroup,
		"AWS_LAMBDA_LOG_STREAM_NAME":      stream,
		"LANG":                            "C.UTF-8",
		"TZ":                              "UTC",

		// Keys that open nothing, so that an SDK does not go looking for the host's.
		"AWS_ACCESS_KEY_ID":         "local",
		"AWS_SECRET_ACCESS_KEY":     "local",
		"AWS_EC2_METADATA_DISABLED": "true",
	}
	if settings.Environment != nil {
		maps.Copy(env, settings.Environment.Variables)
	}
	return env
}
