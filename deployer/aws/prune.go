package aws

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/deployer/internal/signed"
	"github.com/fnwatch/fnwatch/internal/lazy"
)

var objectName = lazy.Regexp(`^fnwatch/[^/]+/(layer-)?([0-9a-f]{64})\.zip$`)

func (f *function) Pinned(ctx context.Context) (map[string]string, error) {
	pinned := map[string]string{}
	if f.last.Configuration.DurableConfig != nil {
		versions, err := f.versions(ctx)
		for _, v := range versions {
			pinned[aws.ToString(v.Version)] = "a durable execution may still be running it"
		}
		return pinned, err
	}

	provisioned, err := f.provisioned(ctx)
	if err != nil {
		return nil, err
	}
	for name := range provisioned {
		pinned[name] = "it has provisioned concurrency"
	}
	// Unfiltered, since a function's bare name may miss mappings bound to a version.
	id := unqualified(aws.ToString(f.last.Configuration.FunctionArn))
	pages := lambda.NewListEventSourceMappingsPaginator(f.clients.lambda, &lambda.ListEventSourceMappingsInput{})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, f.explain(ctx, "list the event sources", err)
		}
		for _, mapping := range page.EventSourceMappings {
			if arn := aws.ToString(mapping.FunctionArn); unqualified(arn) == id && qualifier(arn) != "" {
				pinned[qualifier(arn)] = "an event source calls it"
			}
		}
	}
	return pinned, nil
}

// DeleteVersion checks id because DeleteFunction, without a qualifier, would
// delete the function, its versions and its aliases.
func (f *function) DeleteVersion(ctx context.Context, id string) error {
	if versionNumber(id) == 0 {
		return fmt.Errorf("refusing to delete %q, which is not a version number", id)
	}
	_, err := f.clients.lambda.DeleteFunction(ctx, &lambda.DeleteFunctionInput{FunctionName: &f.target.Name, Qualifier: &id})
	if err != nil && strings.Contains(err.Error(), "replicated function") {
		return deployer.Errorf(deployer.ErrInUse, "Lambda@Edge still has replicas of it")
	}
	return f.explain(ctx, "delete version "+id, err)
}

func (f *function) Archives(ctx context.Context) ([]deployer.Archive, error) {
	layers, err := f.layerVersions(ctx)
	if err != nil || f.spec.Bucket == "" {
		return layers, err
	}
	objects, err := f.objects(ctx)
	return append(layers, objects...), err
}

// objects lists the zips that fnwatch put in the bucket, newest first. Terraform
// may store its own under the same names, without our metadata.
func (f *function) objects(ctx context.Context) ([]deployer.Archive, error) {
	var objects []deployer.Archive
	client, doing := f.clients.s3(), "list the bucket "+f.spec.Bucket
	pages := s3.NewListObjectsV2Paginator(client, &s3.ListObjectsV2Input{Bucket: &f.spec.Bucket, Prefix: new("fnwatch/" + f.target.Name + "/")})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if hasStatus(err, http.StatusNotFound) {
			break // small zips never need the bucket
		} else if err != nil {
			return nil, f.explain(ctx, doing, err)
		}
		for _, object := range page.Contents {
			name := objectName().FindStringSubmatch(aws.ToString(object.Key))
			if name == nil {
				continue
			}
			head, err := client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &f.spec.Bucket, Key: object.Key})
			if err != nil {
				return nil, f.explain(ctx, doing, err)
			}
			if head.Metadata[hashMetadata] == "" {
				continue
			}
			a := deployer.Archive{ID: *object.Key, Created: aws.ToTime(object.LastModified), Follows: head.Metadata[followsMetadata]}
			if name[1] == "" {
				a.Digest = name[2] // a layer's zip is no package to roll back to
			}
			// A function that references its zip stops working without it.
			if f.last != nil && f.last.Code.ResolvedS3Object != nil {
				a.InUse = aws.ToString(f.last.Code.ResolvedS3Object.S3Key) == a.ID
			}
			objects = append(objects, a)
		}
	}
	slices.SortStableFunc(objects, func(a, b deployer.Archive) int { return b.Created.Compare(a.Created) })
	return objects, nil
}

func (f *function) DeleteArchive(ctx context.Context, a deployer.Archive) error {
	var err error
	if a.Layer {
		_, err = f.clients.lambda.DeleteLayerVersion(ctx, &lambda.DeleteLayerVersionInput{LayerName: f.ownLayer(), VersionNumber: new(layerNumber(a.ID))})
	} else {
		_, err = f.clients.s3().DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &f.spec.Bucket, Key: &a.ID})
	}
	return f.explain(ctx, "delete "+a.ID, err)
}

func (f *function) DownloadArchive(ctx context.Context, a deployer.Archive, w io.Writer) error {
	if a.Layer {
		return f.DownloadLayer(ctx, a.ID, w)
	}
	ctx, cancel := signed.Transfer(ctx)
	defer cancel()
	out, err := f.clients.s3().GetObject(ctx, &s3.GetObjectInput{Bucket: &f.spec.Bucket, Key: &a.ID})
	if err == nil {
		defer out.Body.Close()
		_, err = io.Copy(w, out.Body)
	}
	return f.explain(ctx, "download "+a.ID, err)
}
