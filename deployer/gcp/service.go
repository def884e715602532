package gcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"google.golang.org/api/run/v2"

	"github.com/fnwatch/fnwatch/deployer"
)

// This file reads the Cloud Run service that serves every function but generation 1's.

type (
	runService   = run.GoogleCloudRunV2Service
	runRevision  = run.GoogleCloudRunV2Revision
	runTemplate  = run.GoogleCloudRunV2RevisionTemplate
	runContainer = run.GoogleCloudRunV2Container
)

const (
	// managerLabel names the API that owns a service. Detaching a function empties it.
	managerLabel = "goog-managed-by"
	// builtAnnotation holds a revision's image and the source that fnwatch built it
	// from. The image is there because other tools keep the annotation when they
	// replace the image.
	builtAnnotation = "fnwatch-built"
	// replacedAnnotation holds the same for the image that was in service before. If another
	// tool built that, and our revision fails to start, nothing else names its source.
	replacedAnnotation = "fnwatch-replaced"

	conditionFailed = "CONDITION_FAILED"
)

func (f *function) getService(ctx context.Context) (*runService, error) {
	service, err := fetch(ctx, f.pace, f.clients.run.Services.Get(f.service()))
	if err != nil {
		return nil, fmt.Errorf("cannot read the Cloud Run service of %s: %w", f.target.Name, err)
	}
	return service, nil
}

func (f *function) getRevision(ctx context.Context, id string) (*runRevision, error) {
	revision, err := fetch(ctx, f.pace, f.clients.run.Services.Revisions.Get(f.service()+"/revisions/"+id))
	// These two lose their status, which would say that the function itself is missing or hidden.
	switch {
	case hasStatus(err, http.StatusNotFound):
		return nil, deployer.Errorf(deployer.ErrChanged, "the revision %s has been deleted", id)
	case hasStatus(err, http.StatusForbidden):
		return nil, errors.New("cannot read the revision " + id + ": " + err.Error())
	case err != nil:
		return nil, fmt.Errorf("cannot read the revision %s: %w", id, err)
	}
	return revision, nil
}

// shortName returns the last part of a resource's name.
func shortName(name string) string { return name[strings.LastIndex(name, "/")+1:] }

func managedByFunctions(service *runService) bool {
	return slices.Contains([]string{"cloudfunctions", "cloud-functions"}, service.Labels[managerLabel])
}

// startFailure says why a revision cannot serve, if it is known that it cannot.
// One that is still starting has not failed.
func startFailure(r *runRevision) string {
	for _, c := range r.Conditions {
		if c.Type == "Ready" && c.State == conditionFailed {
			return fmt.Sprintf("the revision %s failed to start: %s", shortName(r.Name), cmp.Or(c.Message, "Cloud Run gives no reason"))
		}
	}
	return ""
}

// workingRevision returns the newest revision, unless that one failed. It then
// returns the last that was ready, if there is one, and the failure. A revision
// that gets no traffic may work without ever being named as the latest ready one.
func (f *function) workingRevision(ctx context.Context, service *runService) (_ *runRevision, failure string, err error) {
	newest, err := f.getRevision(ctx, shortName(service.LatestCreatedRevision))
	if err != nil {
		return nil, "", err
	}
	if failure = startFailure(newest); failure == "" || service.LatestReadyRevision == "" {
		return newest, failure, nil
	}
	ready, err := f.getRevision(ctx, shortName(service.LatestReadyRevision))
	return ready, failure, err
}

// mainContainer returns the container that takes requests, rather than a sidecar.
func mainContainer(containers []*runContainer) *runContainer {
	if len(containers) == 0 {
		return &runContainer{}
	}
	return containers[max(0, slices.IndexFunc(containers, func(c *runContainer) bool { return len(c.Ports) > 0 }))]
}

// sourceOf returns the source that a revision's image was built from, if that is known.
// The service's build config is the last resort, since it is whatever a client wrote there.
func sourceOf(service *runService, r *runRevision) source {
	container, build := mainContainer(r.Containers), orZero(service.BuildConfig)
	if location := orZero(container.BuildInfo).SourceLocation; location != "" {
		return parseSource(location)
	}
	for _, note := range []string{r.Annotations[builtAnnotation], orZero(service.Template).Annotations[replacedAnnotation]} {
		if location, ok := strings.CutPrefix(note, container.Image+" "); ok {
			return parseSource(location)
		}
	}
	_, lastBuilt, _ := strings.Cut(r.Annotations[builtAnnotation], " ")
	// A later revision may have failed to start with other settings and the same image.
	newestImage := shortName(r.Name) == shortName(service.LatestCreatedRevision) ||
		container.Image == mainContainer(orZero(service.Template).Containers).Image
	if newestImage && builtAsConfigured(service, r.Containers) && build.SourceLocation != lastBuilt {
		return parseSource(build.SourceLocation)
	}
	return source{}
}

// builtAsConfigured reports whether the image may be one that the service's build config made.
func builtAsConfigured(service *runService, containers []*runContainer) bool {
	configured := orZero(service.BuildConfig).ImageUri
	return configured == "" || untagged(configured) == untagged(mainContainer(containers).Image)
}

// untagged returns an image's name without its tag or digest.
func untagged(image string) string {
	last := shortName(image)
	if i := strings.IndexAny(last, ":@"); i >= 0 {
		return strings.TrimSuffix(image, last[i:])
	}
	return image
}

// holdImage makes s describe code that was built for Cloud Run directly.
func (s *state) holdImage(r *runRevision, src source) {
	s.builtForRun, s.source, s.fingerprint = true, src, mainContainer(r.Containers).Image+" "+src.String()
}

func (f *function) runOperation(ctx context.Context, name string) (operation, error) {
	return readOperationRun(fetch(ctx, f.pace, f.clients.run.Operations.Get(name)))
}

func readOperationRun(raw *run.GoogleLongrunningOperation, err error) (operation, error) {
	if err != nil {
		return operation{}, err
	}
	op := operation{name: raw.Name, done: raw.Done, stage: "service"}
	var result runService
	if json.Unmarshal(raw.Response, &result) == nil {
		op.version = shortName(result.LatestCreatedRevision)
	}
	if raw.Error != nil {
		op.code, op.message = cmp.Or(raw.Error.Code, codeUnknown), raw.Error.Message
	}
	return op, nil
}
