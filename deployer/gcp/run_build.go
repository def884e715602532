package gcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"cloud.google.com/go/storage"
	"google.golang.org/api/artifactregistry/v1"
	"google.golang.org/api/cloudbuild/v1"
	"google.golang.org/api/iterator"
	"google.golang.org/api/run/v2"

	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/poll"
)

// sourceRepository is where gcloud puts the images that it builds from source.
const sourceRepository = "cloud-run-source-deploy"

// image is what a build has made.
type image struct {
	name string // with its digest
	base string // the runtime's image, as Cloud Run resolved it
}

// prepare uploads and builds, unless d changes only what is outside the image.
func (g cloudRun) prepare(ctx context.Context, base *state, d deployer.Deployment) (*source, error) {
	c := g.changeFor(base, d)
	if !d.Code && base.healthy() && !c.sets(runtimeField, handlerField, buildEnvField) {
		return nil, nil
	}
	if len(mainContainer(orZero(orZero(base.run).Template).Containers).Command) > 0 {
		return nil, fmt.Errorf("the container of %s has a command, which would run in place of the function; clear it with `gcloud run services update %s --command=\"\"`", g.target.Name, shortName(g.service()))
	}
	config := g.buildConfig(base, c.settings)
	if config.BaseImage == "" {
		return nil, fmt.Errorf(`the service %s does not say which runtime it has; add "runtime:" to fnwatch.yaml`, g.target.Name)
	}
	if err := g.needBucket(ctx); err != nil {
		return nil, err
	}
	if err := g.needRepository(ctx, base, config.ImageUri); err != nil {
		return nil, err
	}
	src, err := g.upload(ctx, base, d)
	if err != nil {
		return nil, err
	}
	d.Progress(deployer.Progress{Stage: "build"})
	src.built, err = g.build(ctx, src, config)
	return &src, err
}

// registry is the address of the project's Artifact Registry in the function's region.
func (g cloudRun) registry() string {
	return g.target.Region + "-docker.pkg.dev/" + strings.ReplaceAll(g.target.Account, ":", "/")
}

func (g cloudRun) defaultImage() string {
	return g.registry() + "/" + sourceRepository + "/" + shortName(g.service())
}

// inOwnRegistry is false for no image, and for Google's placeholder, which Terraform starts with.
func (g cloudRun) inOwnRegistry(image string) bool {
	return image != "" && !strings.Contains(image, "/cloudrun/")
}

// needBucket creates gcloud's bucket for sources, unless the config names another.
// Anyone can take a bucket's name, so it must be listed among the project's own.
func (g cloudRun) needBucket(ctx context.Context) error {
	name := g.bucket()
	if _, known := g.provider.ownBuckets.Load(name); known || g.spec.Bucket != "" {
		return nil
	}
	err := g.pace.retry(ctx, func() error {
		buckets := g.clients.storage.Buckets(ctx, g.target.Account)
		buckets.Prefix = name
		b, err := buckets.Next() // they are in order, so the whole name comes first
		if errors.Is(err, iterator.Done) || (err == nil && b.Name != name) {
			return g.clients.storage.Bucket(name).Create(ctx, g.target.Account, &storage.BucketAttrs{
				Location: g.target.Region, UniformBucketLevelAccess: storage.UniformBucketLevelAccess{Enabled: true},
			})
		}
		return err
	})
	if hasStatus(err, http.StatusConflict) && strings.Contains(err.Error(), "already own") {
		err = nil
	}
	if err != nil {
		return fmt.Errorf(`cannot find or create the bucket %s in this project (%v); name one of your own with "bucket:"`, name, err) //nolint:errorlint // A name that is taken is not ErrChanged.
	}
	g.provider.ownBuckets.Store(name, true)
	return nil
}

// needRepository creates gcloud's repository for a function that has no image there yet.
func (g cloudRun) needRepository(ctx context.Context, base *state, image string) error {
	if image != g.defaultImage() || untagged(orZero(orZero(base.run).BuildConfig).ImageUri) == image {
		return nil
	}
	repositories, name := g.clients.registry.Repositories, g.location()+"/repositories/"+sourceRepository
	_, err := fetch(ctx, g.pace, repositories.Get(name))
	if hasStatus(err, http.StatusNotFound) {
		var op *artifactregistry.Operation
		op, err = once(ctx, repositories.Create(g.location(), &artifactregistry.Repository{Format: "DOCKER"}).RepositoryId(sourceRepository))
		if err == nil {
			err = g.finish(ctx, operation{name: op.Name, done: op.Done}, g.registryOperation)
		}
	}
	if err != nil && !errors.Is(err, deployer.ErrChanged) { // another function's deploy may have made it meanwhile
		return fmt.Errorf("cannot find or create the Artifact Registry repository %s: %w", sourceRepository, err)
	}
	return nil
}

func (g cloudRun) registryOperation(ctx context.Context, name string) (operation, error) {
	raw, err := fetch(ctx, g.pace, g.clients.registry.Operations.Get(name))
	if err != nil {
		return operation{}, err
	}
	failure := orZero(raw.Error)
	return operation{name: name, done: raw.Done, code: failure.Code, message: failure.Message}, nil
}

// build makes an image of src. A build that fails leaves the function as it was.
func (g cloudRun) build(ctx context.Context, src source, config *run.GoogleCloudRunV2BuildConfig) (image, error) {
	request := &run.GoogleCloudRunV2SubmitBuildRequest{
		StorageSource: &run.GoogleCloudRunV2StorageSource{Bucket: src.bucket, Object: src.object, Generation: src.generation},
		ImageUri:      config.ImageUri, ServiceAccount: config.ServiceAccount, WorkerPool: config.WorkerPool, Client: clientName,
		BuildpackBuild: &run.GoogleCloudRunV2BuildpacksBuild{
			FunctionTarget: config.FunctionTarget, BaseImage: config.BaseImage,
			EnableAutomaticUpdates: config.EnableAutomaticUpdates, EnvironmentVariables: config.EnvironmentVariables,
		},
	}
	var submitted *run.GoogleCloudRunV2SubmitBuildResponse
	err := g.pace.write(ctx, func() (err error) {
		submitted, err = once(ctx, g.clients.run.Builds.Submit(g.location(), request))
		return err
	})
	if err != nil {
		return image{}, fmt.Errorf("cannot start the build of %s: %w", g.target.Name, err)
	}
	var metadata cloudbuild.BuildOperationMetadata
	if err := json.Unmarshal(orZero(submitted.BuildOperation).Metadata, &metadata); err != nil || metadata.Build == nil {
		return image{}, fmt.Errorf("the build of %s has started, but Google did not say which it is", g.target.Name)
	}
	build, err := g.awaitBuild(ctx, metadata.Build.Name)
	if err != nil {
		return image{}, fmt.Errorf("lost sight of the build, so nothing was deployed: %w", err)
	}
	if images := orZero(build.Results).Images; build.Status == "SUCCESS" && len(images) > 0 {
		return image{name: config.ImageUri + "@" + images[0].Digest, base: submitted.BaseImageUri}, nil
	}
	failed := operation{code: codeUnknown, buildLog: cmp.Or(build.LogUrl, buildLog(build.Name))}
	failed.message = fmt.Sprintf("the build ended with %s: %s", build.Status, cmp.Or(orZero(build.FailureInfo).Detail, build.StatusDetail, "it made no image"))
	return image{}, failed.err()
}

func (g cloudRun) awaitBuild(ctx context.Context, name string) (build *cloudbuild.Build, err error) {
	err = poll.Until(ctx, g.pace.pollEvery, func() (bool, error) {
		if build, err = fetch(ctx, g.pace, g.clients.builds.Get(name)); err != nil {
			return false, err
		}
		switch build.Status {
		case "", "STATUS_UNKNOWN", "PENDING", "QUEUED", "WORKING":
			return false, nil
		}
		return true, nil
	})
	return build, err
}
