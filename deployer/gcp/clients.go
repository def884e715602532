package gcp

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"

	"cloud.google.com/go/storage"
	"google.golang.org/api/artifactregistry/v1"
	"google.golang.org/api/cloudbuild/v1"
	v1 "google.golang.org/api/cloudfunctions/v1"
	v2 "google.golang.org/api/cloudfunctions/v2"
	"google.golang.org/api/eventarc/v1"
	"google.golang.org/api/logging/v2"
	"google.golang.org/api/monitoring/v3"
	"google.golang.org/api/option"
	"google.golang.org/api/run/v2"

	"github.com/fnwatch/fnwatch/deployer/internal/signed"
)

// clients are the Google APIs that fnwatch calls.
type clients struct {
	v1      *v1.Service
	v2      *v2.Service
	run     *run.ProjectsLocationsService
	logging *logging.Service
	storage *storage.Client
	signed  signed.Client

	monitoring *monitoring.ProjectsService
	// These serve only the functions that Cloud Run manages alone.
	builds   *cloudbuild.ProjectsLocationsBuildsService
	registry *artifactregistry.ProjectsLocationsService
	eventarc *eventarc.ProjectsLocationsService
}

func newClients(endpoint string, login login) (*clients, error) {
	client := &http.Client{
		Transport: authorizing{login},
		// The transport would send the token to wherever a redirect leads.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	options := func(service, path string) []option.ClientOption {
		root := cmp.Or(strings.TrimRight(endpoint, "/"), "https://"+service+".googleapis.com")
		// Unless told not to, the libraries look for credentials of their own, as far as the metadata server.
		return []option.ClientOption{option.WithEndpoint(root + path), option.WithHTTPClient(client), option.WithoutAuthentication()}
	}
	ctx := context.Background() // the clients outlive the call that first needs them
	first, err1 := v1.NewService(ctx, options("cloudfunctions", "/")...)
	second, err2 := v2.NewService(ctx, options("cloudfunctions", "/")...)
	services, err3 := run.NewService(ctx, options("run", "/")...)
	logs, err4 := logging.NewService(ctx, options("logging", "/")...)
	objects, err5 := storage.NewClient(ctx, append(options("storage", "/storage/v1/"), storage.WithJSONReads())...)
	metrics, err6 := monitoring.NewService(ctx, options("monitoring", "/")...)
	builds, err7 := cloudbuild.NewService(ctx, options("cloudbuild", "/")...)
	registry, err8 := artifactregistry.NewService(ctx, options("artifactregistry", "/")...)
	triggers, err9 := eventarc.NewService(ctx, options("eventarc", "/")...)
	if err := errors.Join(err1, err2, err3, err4, err5, err6, err7, err8, err9); err != nil {
		return nil, err
	}
	objects.SetRetry(storage.WithPolicy(storage.RetryNever)) // its own retries have no end
	return &clients{
		v1: first, v2: second, run: services.Projects.Locations, logging: logs, storage: objects,
		signed: signed.Client{Endpoint: endpoint}, monitoring: metrics.Projects,
		builds: builds.Projects.Locations.Builds, registry: registry.Projects.Locations, eventarc: triggers.Projects.Locations,
	}, nil
}

// authorizing adds credentials to each request.
type authorizing struct{ login login }

func (t authorizing) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	err := t.login.authorize(req.Header)
	if err != nil {
		if req.Body != nil {
			req.Body.Close()
		}
		return nil, err
	}
	resp, err := http.DefaultTransport.RoundTrip(req)
	if err == nil && resp.StatusCode == http.StatusUnauthorized {
		resp.Body.Close()
		return nil, t.login.refused()
	}
	return resp, err
}
