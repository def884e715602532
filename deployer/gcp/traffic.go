package gcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"google.golang.org/api/run/v2"

	"github.com/fnwatch/fnwatch/deployer"
)

const (
	toLatest   = "TRAFFIC_TARGET_ALLOCATION_TYPE_LATEST"
	toRevision = "TRAFFIC_TARGET_ALLOCATION_TYPE_REVISION"
	// noteAnnotation and an alias's name are the service's annotation that holds its note.
	noteAnnotation = "fnwatch-note-"
)

type trafficTarget = run.GoogleCloudRunV2TrafficTarget

// readAliases returns the routing in effect as aliases: first the split of the main
// URL, then the tags. The service's own traffic field is only what was asked for.
func readAliases(service *runService) []deployer.Alias {
	urls := map[string]string{}
	var targets []*trafficTarget
	for _, status := range service.TrafficStatuses {
		urls[status.Tag] = status.Uri
		targets = append(targets, &trafficTarget{Type: status.Type, Revision: status.Revision, Percent: status.Percent, Tag: status.Tag})
	}
	urls[deployer.Traffic] = service.Uri
	aliases := aliasesOf(targets)
	for i := range aliases {
		a := &aliases[i]
		a.URL, a.Note = urls[a.Name], service.Annotations[noteAnnotation+a.Name]
		a.Revision = fmt.Sprint(a.Routes, a.Note) // the service's etag changes with every other alias too
	}
	return aliases
}

func aliasesOf(targets []*trafficTarget) []deployer.Alias {
	var split []deployer.Route
	var tags []deployer.Alias
	for _, target := range targets {
		version := deployer.Latest
		if target.Type != toLatest && target.Revision != "" {
			version = shortName(target.Revision)
		}
		if target.Tag != "" {
			tags = append(tags, deployer.Alias{Name: target.Tag, Routes: []deployer.Route{{Version: version, Percent: 100}}})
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
	return append([]deployer.Alias{{Name: deployer.Traffic, Routes: split}}, tags...)
}

// targetsOf is the reverse of aliasesOf.
func targetsOf(aliases []deployer.Alias) (targets []*trafficTarget) {
	for _, alias := range aliases {
		for _, route := range alias.Routes {
			target := &trafficTarget{Type: toLatest}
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

// inEffect reports whether the service routes requests as targets ask, in whatever order.
func inEffect(service *runService, targets []*trafficTarget) bool {
	shares := func(aliases []deployer.Alias) map[[2]string]float64 {
		shares := map[[2]string]float64{}
		for _, alias := range aliases {
			for _, route := range alias.Routes {
				shares[[2]string{alias.Name, route.Version}] = route.Percent
			}
		}
		return shares
	}
	return maps.Equal(shares(readAliases(service)), shares(aliasesOf(targets)))
}

// movePending reports whether the service holds a move of traffic that failed.
func movePending(service *runService) bool {
	return orZero(service.TerminalCondition).State == conditionFailed && !inEffect(service, service.Traffic)
}

// editAliases changes the service's traffic and notes in one write, which makes no
// revision, and returns the aliases as they then are. It starts from the routing in
// effect, so that it does not ask again for an earlier move that failed.
func (f *function) editAliases(ctx context.Context, edit func([]deployer.Alias) ([]deployer.Alias, error)) ([]deployer.Alias, error) {
	var patch *runService
	failed := f.perform(ctx, f.runOperation, func() (operation, error) {
		patch = nil
		service, err := f.getService(ctx)
		if err != nil {
			return operation{}, err
		} else if service.Reconciling {
			return operation{}, &httpError{http.StatusConflict, f.target.Name + " is " + busyInRun}
		}
		aliases, err := edit(readAliases(service))
		if err != nil {
			return operation{}, err
		}
		// Sending the template back would ask for its revision's name a second time.
		wish := &runService{Name: service.Name, Etag: service.Etag, Traffic: targetsOf(aliases), Annotations: withNotes(service.Annotations, aliases)}
		mask := "traffic"
		if !maps.Equal(wish.Annotations, service.Annotations) {
			mask += ",annotations"
		}
		op, err := readOperationRun(once(ctx, f.clients.run.Services.Patch(f.service(), wish).UpdateMask(mask)))
		if err == nil {
			patch = wish
		}
		return op, err
	})
	if patch == nil {
		return nil, failed
	}
	// The operation is not the last word: it also fails for an earlier revision that did not start.
	service, err := f.getService(ctx)
	switch {
	case err != nil:
		return nil, cmp.Or(failed, err)
	case inEffect(service, patch.Traffic):
		return readAliases(service), nil
	case failed == nil && inEffect(service, service.Traffic):
		return nil, deployer.Errorf(deployer.ErrChanged, "something else moved the traffic of %s meanwhile", f.target.Name)
	}
	return nil, fmt.Errorf("the traffic did not move: %w", cmp.Or(failed, errors.New(cmp.Or(orZero(service.TerminalCondition).Message, "Cloud Run gives no reason"))))
}

// withNotes returns annotations with the notes of aliases, and of no others.
func withNotes(annotations map[string]string, aliases []deployer.Alias) map[string]string {
	notes := map[string]string{}
	for name := range annotations {
		if strings.HasPrefix(name, noteAnnotation) {
			notes[name] = ""
		}
	}
	for _, alias := range aliases {
		notes[noteAnnotation+alias.Name] = alias.Note
	}
	return overlay(annotations, notes)
}

// resolve returns the revision that a route's version stands for.
func (s *state) resolve(version string) string {
	if version == deployer.Latest {
		return s.version
	}
	return version
}

// share is the deployed code's part of the traffic, unless that is all of it. A pin
// outlives deploys, and Google reports each of them as a success.
func (s *state) share() string {
	switch {
	case s.generation == 1, s.run == nil && s.servesAll:
		return ""
	case s.run == nil:
		return "less than all"
	}
	var percent float64
	for _, route := range readAliases(s.run)[0].Routes {
		if s.resolve(route.Version) == s.version {
			percent += route.Percent
		}
	}
	if percent == 100 {
		return ""
	}
	return fmt.Sprintf("%g%%", percent)
}
