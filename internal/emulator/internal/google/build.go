package google

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	v2 "google.golang.org/api/cloudfunctions/v2"

	"github.com/fnwatch/fnwatch/internal/buildpack"
	"github.com/fnwatch/fnwatch/internal/runner"
)

// What a reason from [Config.FailDeploy] can ask for.
const (
	storedMarker  = "[stored]"
	startupPrefix = "Container Healthcheck failed"
)

// Generation 1's limits on source.
const (
	maxZipped   = 100 << 20
	maxUnpacked = 500 << 20
)

// verdict is how a deploy will end.
type verdict struct {
	failed    bool
	reason    string
	atStartup bool // The build passed, and its container did not start.
	stored    bool // The request's fields are kept in spite of the failure.
}

// build gives op its build and decides its fate.
func (c *call) build(op *operation, w *workload, buildEnv map[string]string) (verdict, error) {
	op.Build = uuid()
	var reason string
	if c.config.FailDeploy != nil {
		reason = c.config.FailDeploy(op.Target.ID)
	}
	if reason == "" {
		archive, err := c.tx.OpenBlob(w.Archive)
		if err != nil {
			return verdict{}, err
		}
		defer archive.Close()
		if err := checkSource(archive, op.API, w.Runtime, buildEnv); err != nil {
			reason = err.Error()
		}
	}
	v := verdict{failed: reason != "", reason: reason, atStartup: strings.HasPrefix(reason, startupPrefix), stored: strings.Contains(reason, storedMarker)}
	switch {
	case !v.failed:
		return v, nil
	case v.atStartup:
		reason = "Could not create or update the function's service: " + reason
	case op.API == functionsV1:
		reason = "Build failed: " + reason
	default:
		reason = fmt.Sprintf("Build failed with status: FAILURE and message: %s. For more details see the logs at %s.", reason, op.buildLog())
	}
	op.Failure = &v2.Status{Code: invalidArgument.grpc, Message: reason}
	return v, nil
}

func checkSource(archive *os.File, by api, runtime string, buildEnv map[string]string) error {
	source, err := runner.ReadZip(archive)
	if err != nil {
		return fmt.Errorf("the source is not a readable zip: %w", err)
	}
	info, err := archive.Stat()
	if err != nil {
		return err
	}
	if by == functionsV1 && (info.Size() > maxZipped || runner.UnpackedSize(source) > maxUnpacked) {
		return fmt.Errorf("the source is over the limit of %d MB zipped or %d MB unpacked", maxZipped>>20, maxUnpacked>>20)
	}
	if info, err := fs.Stat(source, "go.mod"); err == nil && info.Mode()&0o200 == 0 && buildpack.Language(runtime) == "go" {
		return errors.New("go.mod exists but is not writable")
	}
	_, err = buildpack.Check(buildpack.FS(source), runtime, buildpack.EnvOf(buildEnv))
	return err
}

func (op *operation) buildName() string {
	return fmt.Sprintf("projects/%d/locations/%s/builds/%s", op.Target.projectNumber(), op.Target.Region, op.Build)
}

func (op *operation) buildLog() string {
	return fmt.Sprintf("https://console.cloud.google.com/cloud-build/builds;region=%s/%s?project=%d", op.Target.Region, op.Build, op.Target.projectNumber())
}

func uuid() string {
	var b [16]byte
	rand.Read(b[:])
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}
