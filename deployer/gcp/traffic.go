package gcp

import (
	"context"
	"fmt"
	"net/http"
	"path"
	"slices"

	"google.golang.org/api/run/v2"

	"github.com/fnwatch/fnwatch/deployer"
)

const (
	toLatest   = "TRAFFIC_TARGET_ALLOCATION_TYPE_LATEST"
	toRevision = "TRAFFIC_TARGET_ALLOCATION_TYPE_REVISION"
)

// readAliases returns a service's traffic as aliases: first the split of its main
// URL, then its tags.
func readAliases(service *run.GoogleCloudRunV2Service) []deployer.Alias {
	urls := map[string]string{}
	for _, status := range service.TrafficStatuses {
		urls[status.Tag] = status.Uri
	}
	var split []deployer.Route
	var tags []deployer.Alias
	for _, target := range service.Traffic {
		version := deployer.Latest
		if target.Type != toLatest && target.Revision != "" {
			version = path.Base(target.Revision)
		}
		if target.Tag != "" {
			tags = append(tags, newAlias(target.Tag, urls[target.Tag], []deployer.Route{{Version: version, Percent: 100}}))
		}
		if i := slices.IndexFunc(split, func(r deployer.Route) bool { return r.Version == version }); i >= 0 {
			split[i].Percent += float64(target.Percent)
		} else if target.Percent > 0 {
			split = append(split, deployer.Route{Version: version, Percent: float64(target.Percent)})
		}
	}
	if split == nil {
		split = []deployer.Route{{Version: deployer.Latest, Percent: 100}}
	}
	return append([]deployer.Alias{newAlias(deployer.Traffic, service.Uri, split)}, tags...)
}

// newAlias makes the routes the alias's revision. The service's etag would not do:
// it changes with every other alias too.
func newAlias(name, url string, routes []deployer.Route) deployer.Alias {
	return deployer.Alias{Name: name, URL: url, Routes: routes, Revision: fmt.Sprint(routes)}
}

// writeAliases is the reverse of readAliases.
func writeAliases(aliases []deployer.Alias) (targets []*run.GoogleCloudRunV2TrafficTarget) {
	for _, alias := range aliases {
		for _, route := range alias.Routes {
			target := &run.GoogleCloudRunV2TrafficTarget{Type: toLatest}
			if route.Version != deployer.Latest {
				target.Type, target.Revision = toRevision, route.Version
			}
			if alias.Name == deployer.Traffic {
				target.Percent = int64(route.Percent)
			} else {
				target.Tag = alias.Name
			}
			targets = append(targets, target)
		}
	}
	return targets
}

// editAliases changes the service's traffic and nothing else, which makes no revision.
func (f *function) editAliases(ctx context.Context, edit func([]deployer.Alias) ([]deployer.Alias, error)) error {
	var op *run.GoogleLongrunningOperation
	err := f.pace.write(ctx, func() error {
		service, err := f.getService(ctx)
		if err != nil {
			return err
		}
		aliases, err := edit(readAliases(service))
		if err != nil {
			return err
		}
		// Sending the template back would ask for its revision's name a second time.
		patch := &run.GoogleCloudRunV2Service{Name: service.Name, Etag: service.Etag, Traffic: writeAliases(aliases)}
		op, err = once(ctx, f.clients.run.Services.Patch(f.service(), patch).UpdateMask("traffic"))
		return err
	})
	if err != nil {
		return err
	}
	return f.awaitRun(ctx, op)
}

// share is the deployed code's part of the traffic, unless that is all of it. A pin
// outlives deploys, and Google reports each of them as a success.
func (f *function) share(ctx context.Context, s *state) (string, error) {
	if s.generation == 1 || s.servesAll {
		return "", nil
	}
	service, err := f.getService(ctx)
	if hasStatus(err, http.StatusForbidden) || hasStatus(err, http.StatusNotFound) {
		return "less than all", nil
	} else if err != nil {
		return "", err
	}
	var percent float64
	for _, route := range readAliases(service)[0].Routes {
		if route.Version == s.version || route.Version == deployer.Latest {
			percent += route.Percent
		}
	}
	if percent == 100 {
		return "", nil
	}
	return fmt.Sprintf("%g%%", percent), nil
}
