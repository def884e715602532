package aws

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/deployer"
)

// sharedLayer is the [deployer.Function] for a spec with [deployer.Spec.Layer]. Its
// versions are found and published as a function's dependency layer's are.
type sharedLayer struct {
	// f has the clients and the spec, and names no function.
	f *function
	// versions are those of the latest Observe, newest first, and current the one that it chose.
	versions []deployer.Archive
	current  deployer.Archive
}

var _ interface {
	deployer.Function
	deployer.Layered
	deployer.Releaser
	deployer.Pruner
} = (*sharedLayer)(nil)

// sharedLayerTarget tells a layer from a function of the same name, as its ARN does.
func sharedLayerTarget(name string) string { return "layer:" + name }

func (l *sharedLayer) Target() deployer.Target { return l.f.target }

func (l *sharedLayer) Observe(ctx context.Context) (_ deployer.Observed, err error) {
	if l.versions, err = l.f.layerVersions(ctx); err != nil {
		return deployer.Observed{}, err
	}
	wanted := l.f.spec.Layer
	l.current = cmp.Or(
		l.find(func(v deployer.Archive) bool { return v.ID == wanted.Version }),
		l.find(func(v deployer.Archive) bool { return v.Digest == wanted.Digest }),
		l.find(func(deployer.Archive) bool { return wanted.Version == "" }),
	)
	return l.observed(), nil
}

// find returns the newest version that matches, or the zero value.
func (l *sharedLayer) find(match func(deployer.Archive) bool) deployer.Archive {
	if i := slices.IndexFunc(l.versions, match); i >= 0 {
		return l.versions[i]
	}
	return deployer.Archive{}
}

func (l *sharedLayer) observed() deployer.Observed {
	if l.current.ID == "" {
		return deployer.Observed{}
	}
	v := asVersion(l.current)
	return deployer.Observed{
		Exists: true, ID: strings.TrimSuffix(v.QualifiedID, ":"+v.ID), Version: v.ID, QualifiedID: v.QualifiedID,
		Modified: v.Created, Revision: v.QualifiedID, Code: v.Code,
	}
}

func asVersion(layer deployer.Archive) deployer.Version {
	number := int(layerNumber(layer.ID))
	id := strconv.Itoa(number)
	return deployer.Version{
		ID: id, Number: number, QualifiedID: layer.ID, Created: layer.Created, Digest: layer.Digest,
		Code: deployer.Code{Version: id, Fingerprint: layer.ID},
	}
}

// Deploy overwrites nothing, and so never fails with ErrChanged.
func (l *sharedLayer) Deploy(ctx context.Context, d deployer.Deployment) (deployer.Observed, error) {
	d.Artifact = &builder.Artifact{Layer: d.Artifact.Code}
	arn, err := l.f.ensureLayer(ctx, d)
	if err != nil {
		return deployer.Observed{}, err
	}
	if l.current = l.find(func(v deployer.Archive) bool { return v.ID == arn }); l.current.ID == "" {
		l.current = deployer.Archive{ID: arn, Layer: true, Digest: d.Artifact.Layer.Digest()}
		l.versions = slices.Insert(l.versions, 0, l.current)
	}
	return l.observed(), nil
}

func (l *sharedLayer) Download(ctx context.Context, code deployer.Code, w io.Writer) error {
	return l.DownloadLayer(ctx, code.Fingerprint, w)
}

func (l *sharedLayer) DownloadLayer(ctx context.Context, arn string, w io.Writer) error {
	return l.f.DownloadLayer(ctx, arn, w)
}

func (l *sharedLayer) LayerDigest(ctx context.Context, arn string) (string, error) {
	if arn == l.current.ID {
		return l.current.Digest, nil
	}
	return l.f.LayerDigest(ctx, arn)
}

func (l *sharedLayer) Releases(context.Context) (deployer.Releases, error) {
	releases := deployer.Releases{Current: l.observed().Version, Notes: true}
	for _, v := range l.versions {
		releases.Versions = append(releases.Versions, asVersion(v))
	}
	return releases, nil
}

var errLayerAlias = errors.New("a layer has no aliases; name a function that uses it")

func (*sharedLayer) CheckAlias(string) error                        { return errLayerAlias }
func (*sharedLayer) SetAlias(context.Context, deployer.Alias) error { return errLayerAlias }
func (*sharedLayer) RemoveAlias(context.Context, string) error      { return errLayerAlias }

// Pinned looks at every function in the region, as other stages and other projects
// may use the layer too.
func (l *sharedLayer) Pinned(ctx context.Context) (map[string]string, error) {
	pinned := map[string]string{}
	pages := lambda.NewListFunctionsPaginator(l.f.clients.lambda, &lambda.ListFunctionsInput{FunctionVersion: types.FunctionVersionAll})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, l.f.explain(ctx, "list the functions that may use the layer", err)
		}
		for _, c := range page.Functions {
			for _, arn := range layerARNs(&c) {
				if slices.ContainsFunc(l.versions, func(v deployer.Archive) bool { return v.ID == arn }) {
					pinned[strconv.FormatInt(layerNumber(arn), 10)] = fmt.Sprintf("%s:%s uses it", aws.ToString(c.FunctionName), aws.ToString(c.Version))
				}
			}
		}
	}
	return pinned, nil
}

func (l *sharedLayer) DeleteVersion(ctx context.Context, id string) error {
	return l.f.DeleteArchive(ctx, deployer.Archive{ID: l.observed().ID + ":" + id, Layer: true})
}

func (l *sharedLayer) Archives(ctx context.Context) ([]deployer.Archive, error) {
	if l.f.spec.Bucket == "" {
		return nil, nil
	}
	return l.f.objects(ctx)
}

func (l *sharedLayer) DeleteArchive(ctx context.Context, a deployer.Archive) error {
	return l.f.DeleteArchive(ctx, a)
}
