package aws

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"

	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/deployer/internal/setting"
	"github.com/fnwatch/fnwatch/internal/poll"
)

const (
	// slowestPoll keeps the wait after an update short, at one read a second.
	slowestPoll = time.Second
	// updateTimeout is generous because a VPC change can take over five minutes.
	updateTimeout = 20 * time.Minute
	// propagation is how long a new role or function may stay unknown to Lambda.
	// A role that is simply wrong gives the same error, so the wait is short.
	propagation = 20 * time.Second
)

// propagating are Lambda's complaints about a role that IAM is still spreading.
var propagating = []string{"cannot be assumed by Lambda", "does not have permissions", "throttled by EC2", "invalid for CreateGrant"}

func (f *function) Deploy(ctx context.Context, d deployer.Deployment) (deployer.Observed, error) {
	var recordDenied bool
	var err error
	if d.Base.Exists {
		err = f.update(ctx, d)
	} else {
		recordDenied, err = f.create(ctx, d)
	}
	if err != nil {
		return deployer.Observed{}, err
	}
	seen, err := f.observed(ctx)
	seen.RecordDenied = seen.RecordDenied || recordDenied
	return seen, err
}

func (f *function) update(ctx context.Context, d deployer.Deployment) error {
	if f.last == nil || aws.ToString(f.last.Configuration.RevisionId) != d.Base.Revision {
		return deployer.ErrChanged
	}
	before := f.last.Configuration
	if before.State == types.StateFailed {
		return fmt.Errorf("its creation failed (%s), and Lambda accepts no update after that; delete the function yourself, and push again", f.failure(before))
	}
	if d.Code {
		// Before the first write, so that a package that cannot be sent changes nothing.
		if _, err := f.zipOf(ctx, d.Artifact.Code); err != nil {
			return err
		}
	}
	if err := f.updateInOrder(ctx, d); err != nil {
		return err
	}
	if before.CapacityProviderConfig != nil {
		d.Progress(deployer.Progress{Stage: "publish"})
		_, err := f.publish(ctx, &lambda.PublishVersionInput{PublishTo: types.FunctionVersionLatestPublishedLatestPublished})
		return err
	}
	return nil
}

// updateInOrder attaches a dependency layer before the code that needs it, and detaches
// one only after the code that needed it has gone. For that moment Lambda counts the
// dependencies twice. If they do not fit twice, the order must be the other way round.
func (f *function) updateInOrder(ctx context.Context, d deployer.Deployment) error {
	attached, _ := f.splitLayers(f.last.Configuration)
	attaching := attached == "" && d.Artifact.Layer != nil
	detaching := d.Code && attached != "" && d.Artifact.Layer == nil

	err := inOrder(ctx, d, f.updateSettings, f.updateCode, f.detachLayer)
	if !errors.Is(err, errTooLarge) || !d.Code || attaching == detaching {
		return err
	}
	if !d.Force && len(f.spec.Release.Aliases) == 0 {
		return fmt.Errorf("%w; while dependencies move into or out of a layer, Lambda counts them twice. "+
			"With --force, fnwatch takes them away first, and calls to $LATEST fail for a few seconds", err)
	}
	if attaching {
		return inOrder(ctx, d, f.updateCode, f.updateSettings)
	}
	return inOrder(ctx, d, f.updateSettings, f.detachLayer, f.updateCode)
}

func inOrder(ctx context.Context, d deployer.Deployment, steps ...func(context.Context, deployer.Deployment) error) error {
	for _, step := range steps {
		if err := step(ctx, d); err != nil {
			return err
		}
	}
	return nil
}

// detachLayer removes a dependency layer that the artifact does not have.
func (f *function) detachLayer(ctx context.Context, d deployer.Deployment) error {
	attached, others := f.splitLayers(f.last.Configuration)
	if attached == "" || d.Artifact.Layer != nil {
		return nil
	}
	return f.configure(ctx, d, &lambda.UpdateFunctionConfigurationInput{Layers: append([]string{}, others...)})
}

func (f *function) updateSettings(ctx context.Context, d deployer.Deployment) error {
	c, update := f.last.Configuration, &lambda.UpdateFunctionConfigurationInput{}
	var changed bool
	if d.Settings {
		var compared setting.Diff
		update, compared = f.changes(c)
		if err := f.checkEnvironment(c, update.Environment); err != nil {
			return err
		}
		for _, difference := range compared.Differences {
			changed = changed || !difference.NeedsCode
		}
	}

	attached, others := f.splitLayers(c)
	layer := attached
	if d.Code && d.Artifact.Layer != nil {
		var err error
		if layer, err = f.ensureLayer(ctx, d); err != nil {
			return err
		}
	}
	if update.Layers != nil {
		update.Layers = withLayer(update.Layers, layer)
	} else if layer != attached {
		update.Layers, changed = withLayer(others, layer), true
	}
	if !changed {
		return nil
	}
	if update.Environment != nil && !fitsOneCall(update) {
		if err := f.configure(ctx, d, &lambda.UpdateFunctionConfigurationInput{Environment: update.Environment}); err != nil {
			return err
		}
		update.Environment = nil
	}
	return f.configure(ctx, d, update)
}

func (f *function) configure(ctx context.Context, d deployer.Deployment, update *lambda.UpdateFunctionConfigurationInput) error {
	d.Progress(deployer.Progress{Stage: "settings"})
	before := f.last.Configuration
	update.FunctionName, update.RevisionId = &f.target.Name, before.RevisionId
	err := awaitRole(ctx, d, func() error {
		_, err := f.clients.lambda.UpdateFunctionConfiguration(ctx, update)
		return err
	})
	if err != nil {
		return f.explain(ctx, "update the settings", err)
	}
	return f.awaitUpdate(ctx, aws.ToString(before.RevisionId), aws.ToString(before.CodeSha256))
}

func (f *function) updateCode(ctx context.Context, d deployer.Deployment) error {
	if !d.Code {
		return nil
	}
	before := f.last.Configuration
	zip, err := f.zipOf(ctx, d.Artifact.Code)
	if err != nil {
		return err
	}
	wanted := f.wantedArchitecture(before)
	same := zip.SHA256 == aws.ToString(before.CodeSha256) || d.Deployed.Code == d.Artifact.Code.Digest()
	if same && wanted == architecture(before) && d.Base.Failure == "" {
		return nil // only the layer changed
	}
	sha256, err := f.send(ctx, d, d.Artifact.Code, "update the code", func(code *staged) error {
		_, err := f.clients.lambda.UpdateFunctionCode(ctx, &lambda.UpdateFunctionCodeInput{
			FunctionName: &f.target.Name, RevisionId: before.RevisionId,
			ZipFile: code.zip, S3Bucket: code.bucket, S3Key: code.key,
			// Whether leaving these two out keeps them is undocumented.
			Architectures:   []types.Architecture{wanted},
			SourceKMSKeyArn: f.last.Code.SourceKMSKeyArn,
		}, code.option)
		return err
	})
	if err != nil {
		return err
	}
	d.Progress(deployer.Progress{Stage: "update"})
	return f.awaitUpdate(ctx, aws.ToString(before.RevisionId), sha256)
}

func (f *function) wantedArchitecture(c *types.FunctionConfiguration) types.Architecture {
	if declared := f.spec.Settings.AWS.Architecture; declared != nil {
		return types.Architecture(*declared)
	}
	return architecture(c)
}

// awaitUpdate waits out the write that left oldRevision, and checks that the function
// then holds the zip that it should. The revision changes again as an update
// ends, so only this last reading can guard the next write.
func (f *function) awaitUpdate(ctx context.Context, oldRevision, sha256 string) error {
	ctx, cancel := context.WithTimeoutCause(ctx, updateTimeout, deployer.Errorf(deployer.ErrTransient, "Lambda is still updating after %v", updateTimeout))
	defer cancel()
	start := time.Now()
	err := poll.Until(ctx, slowestPoll, func() (bool, error) {
		if err := f.read(ctx); err != nil {
			return false, err
		}
		stale := f.last == nil || (oldRevision != "" && aws.ToString(f.last.Configuration.RevisionId) == oldRevision)
		if stale && time.Since(start) > propagation {
			return false, deployer.ErrChanged
		}
		return !stale && busy(f.last.Configuration) == "", nil
	})
	if err != nil {
		return err
	}
	if reason := f.failure(f.last.Configuration); reason != "" {
		return errors.New("the deploy was accepted, and then failed: " + reason)
	}
	if aws.ToString(f.last.Configuration.CodeSha256) != sha256 {
		return deployer.ErrChanged
	}
	return nil
}

// awaitRole repeats call while the function's role may be too new for Lambda.
func awaitRole(ctx context.Context, d deployer.Deployment, call func() error) error {
	start := time.Now()
	return poll.Until(ctx, 2*time.Second, func() (bool, error) {
		err := call()
		if err != nil && containsAny(err.Error(), propagating) && time.Since(start) < propagation {
			d.Progress(deployer.Progress{Stage: "await role"})
			return false, nil
		}
		return true, err
	})
}
