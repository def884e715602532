package aws

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"

	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/lazy"
)

// The layer's name and description live in the cloud, so every later release must
// recognise these forms.
func layerName(function string) string { return "fnwatch-" + function + "-dependencies" }

// ownLayer names the layer that f publishes: a shared one, or its dependency layer.
func (f *function) ownLayer() *string {
	if f.spec.Layer != nil {
		return &f.spec.Name
	}
	return new(layerName(f.target.Name))
}

func digestNote(digest string) string { return "fnwatch:1 digest=" + digest }

var notedDigest = lazy.Regexp(`^fnwatch:1 digest=([0-9a-f]{64})\b`)

// digestIn returns the digest in a layer's or version's description, if it has one.
func digestIn(description *string) string {
	if m := notedDigest().FindStringSubmatch(aws.ToString(description)); m != nil {
		return m[1]
	}
	return ""
}

// splitLayers separates the function's dependency layer from its other layers.
func (f *function) splitLayers(c *types.FunctionConfiguration) (own string, others []string) {
	mark := ":layer:" + layerName(f.target.Name) + ":"
	for _, arn := range layerARNs(c) {
		if strings.Contains(arn, mark) {
			own = arn
		} else {
			others = append(others, arn)
		}
	}
	return own, others
}

// withLayer puts the dependency layer last, where it wins over the others, as the
// dependencies would from inside the package.
func withLayer(others []string, own string) []string {
	if own == "" {
		return others
	}
	return append(slices.Clone(others), own)
}

// ensureLayer returns the ARN of a layer version that holds the artifact's
// dependencies, publishing one only if there is none: Lambda would make a new
// version of identical bytes.
func (f *function) ensureLayer(ctx context.Context, d deployer.Deployment) (string, error) {
	if d.Artifact.Layer == nil {
		return "", nil
	}
	digest := d.Artifact.Layer.Digest()
	layers, err := f.layerVersions(ctx)
	if err != nil {
		return "", err
	}
	layers = slices.DeleteFunc(layers, func(a deployer.Archive) bool { return a.Digest != digest })
	if slices.ContainsFunc(layers, func(a deployer.Archive) bool { return a.ID == d.Base.Code.Layer }) {
		return d.Base.Code.Layer, nil
	} else if len(layers) > 0 {
		return layers[0].ID, nil
	}

	var arn string
	_, err = f.send(ctx, d, d.Artifact.Layer, "publish the layer "+*f.ownLayer(), func(content *staged) error {
		out, err := f.clients.lambda.PublishLayerVersion(ctx, &lambda.PublishLayerVersionInput{
			LayerName:   f.ownLayer(),
			Description: new(digestNote(digest)),
			Content:     &types.LayerVersionContentInput{ZipFile: content.zip, S3Bucket: content.bucket, S3Key: content.key},
		}, content.option, func(o *lambda.Options) { o.Retryer = retryThrottlesOnly() })
		if err == nil {
			arn = aws.ToString(out.LayerVersionArn)
		}
		return err
	})
	return arn, err
}

// layerVersions lists the versions that fnwatch published, newest first.
func (f *function) layerVersions(ctx context.Context) ([]deployer.Archive, error) {
	var layers []deployer.Archive
	pages := lambda.NewListLayerVersionsPaginator(f.clients.lambda, &lambda.ListLayerVersionsInput{LayerName: f.ownLayer()})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, f.explain(ctx, "list the versions of the layer "+*f.ownLayer(), err)
		}
		for _, v := range page.LayerVersions {
			if digest := digestIn(v.Description); digest != "" {
				layers = append(layers, deployer.Archive{ID: aws.ToString(v.LayerVersionArn), Layer: true, Digest: digest, Created: parseTime(v.CreatedDate)})
			}
		}
	}
	slices.SortFunc(layers, func(a, b deployer.Archive) int { return int(layerNumber(b.ID) - layerNumber(a.ID)) })
	return layers, nil
}

// layerNumber returns the version that a layer's ARN ends in, or zero.
func layerNumber(arn string) int64 {
	number, _ := strconv.ParseInt(arn[strings.LastIndexByte(arn, ':')+1:], 10, 64)
	return number
}

func (f *function) getLayer(ctx context.Context, arn string) (*lambda.GetLayerVersionOutput, error) {
	out, err := f.clients.lambda.GetLayerVersion(ctx, &lambda.GetLayerVersionInput{LayerName: f.ownLayer(), VersionNumber: new(layerNumber(arn))})
	if isMissing(err) {
		return nil, deployer.Errorf(deployer.ErrNoDownload, "the layer %s has been deleted", arn)
	}
	return out, f.explain(ctx, "read the layer "+*f.ownLayer(), err)
}

func (f *function) LayerDigest(ctx context.Context, arn string) (string, error) {
	out, err := f.getLayer(ctx, arn)
	if err != nil {
		return "", err
	}
	digest := digestIn(out.Description)
	if digest == "" {
		return "", deployer.Errorf(deployer.ErrNoDownload, "the layer %s was not published by fnwatch", arn)
	}
	return digest, nil
}

func (f *function) DownloadLayer(ctx context.Context, arn string, w io.Writer) error {
	out, err := f.getLayer(ctx, arn)
	if err != nil {
		return err
	}
	if out.Content == nil {
		return fmt.Errorf("%w: Lambda gave no address for the layer", deployer.ErrNoDownload)
	}
	return f.download(ctx, out.Content.Location, w)
}
