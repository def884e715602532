package gcp

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"strings"

	"google.golang.org/api/run/v2"
)

const (
	busyInRun = "being updated by Cloud Run"
	// clientName is what Cloud Run shows as the tool that deployed a revision.
	clientName = "fnwatch"
)

var (
	errNoFunction = errors.New("a Cloud Run service that is not a function")
	errManaged    = errors.New("the service belongs to the Functions API")
)

// cloudRun speaks to a function that is only a Cloud Run service. Writing the
// service builds nothing, so a deploy first has Cloud Build make an image.
type cloudRun struct{ *function }

func (g cloudRun) get(ctx context.Context) (*state, error) {
	service, err := fetch(ctx, g.pace, g.clients.run.Services.Get(g.service()))
	if err != nil {
		return nil, err
	}
	if managedByFunctions(service) {
		return nil, errManaged
	}
	return g.read(ctx, service)
}

func (g cloudRun) read(ctx context.Context, service *runService) (*state, error) {
	if orZero(service.BuildConfig).FunctionTarget == "" {
		id := shortName(g.service())
		return nil, fmt.Errorf("%s is %w, so fnwatch leaves it alone; deploy it with `gcloud run deploy %s`, or give the function another name", id, errNoFunction, id)
	}
	newest := shortName(service.LatestCreatedRevision)
	s := &state{
		exists: true, generation: onRun, run: service, labels: service.Labels,
		url: service.Uri, service: g.service(), serviceURL: service.Uri,
		build: service.BuildConfig.Name, modified: parseTime(service.UpdateTime), attempts: numberOf(newest),
		// The last two can change without a new revision.
		revision: fmt.Sprintf("%s %s %s %q", service.Uid, newest, service.Ingress, service.Description),
	}
	s.settings.description, s.settings.labels = service.Description, service.Labels
	s.settings.readService(service, orZero(service.Template), g.target.Account)
	s.settings.readBuild(service)
	switch {
	case service.Reconciling:
		s.busy = busyInRun
		return s, nil
	case newest == "":
		s.failure = cmp.Or(orZero(service.TerminalCondition).Message, "the service has no revision")
		return s, nil
	}
	working, failure, err := g.workingRevision(ctx, service)
	if err != nil {
		return nil, err
	}
	s.failure, s.modified = failure, parseTime(working.CreateTime)
	s.holdImage(working, sourceOf(service, working))
	if startFailure(working) == "" {
		s.version = shortName(working.Name)
		s.success, s.number = s.version, numberOf(s.version)
	}
	return s, nil
}

// send never names the traffic, so a pin stays as it is.
func (g cloudRun) send(ctx context.Context, base *state, c change) (operation, error) {
	was := orZero(base.run)
	template := *orZero(was.Template)
	if len(template.Containers) == 0 {
		template.Containers = []*runContainer{{}}
	}
	if !base.exists {
		c.fields = allFields
	}
	service := &runService{Labels: c.settings.labels, Template: &template, Client: clientName}
	mask := append([]string{"labels", "template", "client", "clientVersion"}, c.writeService(service, g.target.Account)...)

	// Naming the revision makes sure that there is one, with the number that the labels expect.
	template.Revision = fmt.Sprintf("%s-%05d-%s", shortName(g.service()), base.attempts+1, strings.ToLower(rand.Text()[:3]))
	template.Client, template.ClientVersion = clientName, ""
	template.Labels = overlay(template.Labels, nil)
	maps.DeleteFunc(template.Labels, func(name, _ string) bool {
		_, wasShared := was.Labels[name]
		return wasShared
	})
	maps.Copy(template.Labels, service.Labels)

	container := mainContainer(template.Containers)
	container.BuildInfo = nil
	if c.source != nil {
		service.BuildConfig, mask = g.buildConfig(base, c.settings), append(mask, "buildConfig")
		service.BuildConfig.SourceLocation = c.source.String()
		service.BuildConfig.BaseImage = cmp.Or(c.source.built.base, service.BuildConfig.BaseImage)
		container.Image, container.BaseImageUri = c.source.built.name, ""
		if service.BuildConfig.EnableAutomaticUpdates { // such an image holds no runtime of its own
			container.BaseImageUri = service.BuildConfig.BaseImage
		}
		template.Annotations = overlay(template.Annotations, map[string]string{builtAnnotation: container.Image + " " + c.source.String()})
		if base.source.object != "" {
			template.Annotations[replacedAnnotation] = base.fingerprint
		}
	}
	if !base.exists {
		return readOperationRun(once(ctx, g.clients.run.Services.Create(g.location(), service).ServiceId(shortName(g.service()))))
	}
	service.Name, service.Etag = was.Name, was.Etag
	return readOperationRun(once(ctx, g.clients.run.Services.Patch(g.service(), service).UpdateMask(strings.Join(mask, ","))))
}

// buildConfig returns the function's own with s applied, or that of a new function.
func (g cloudRun) buildConfig(base *state, s settings) *run.GoogleCloudRunV2BuildConfig {
	build := *cmp.Or(orZero(base.run).BuildConfig, &run.GoogleCloudRunV2BuildConfig{EnableAutomaticUpdates: true})
	build.Name, build.FunctionTarget, build.EnvironmentVariables = "", cmp.Or(s.handler, g.spec.Name), s.buildEnv
	if runtimeOf(build.BaseImage) != s.runtime {
		build.BaseImage = s.runtime
	}
	if build.ImageUri = untagged(build.ImageUri); !base.exists || !g.inOwnRegistry(build.ImageUri) {
		build.ImageUri = g.defaultImage()
	}
	return &build
}

func (g cloudRun) delete(ctx context.Context, s *state) (operation, error) {
	return readOperationRun(once(ctx, g.clients.run.Services.Delete(g.service()).Etag(s.run.Etag)))
}

func (g cloudRun) operation(ctx context.Context, name string) (operation, error) {
	return g.runOperation(ctx, name)
}
