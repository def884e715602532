package gcp

import (
	"cmp"
	"context"
	"errors"

	"github.com/fnwatch/fnwatch/deployer"
)

// consultRun corrects s by the function's Cloud Run service. The Functions API may
// name a revision that failed to start, and may not know of a deploy or an edit
// that went to Cloud Run directly, as those of today's console do.
func (g gen2) consultRun(ctx context.Context, s *state) error {
	service := s.run
	newest := shortName(service.LatestCreatedRevision)
	s.revision, s.attempts = s.revision+" "+newest, max(s.attempts, numberOf(newest))
	if service.Reconciling {
		s.busy = cmp.Or(s.busy, busyInRun)
	}
	configured := parseSource(orZero(service.BuildConfig).SourceLocation)
	sameSource := configured.object == "" || configured.sameObject(s.source)
	ownSource := s.untouched() || (sameSource && builtAsConfigured(service, orZero(service.Template).Containers))
	agrees := ownSource && s.version == newest && s.version == shortName(service.LatestReadyRevision)
	if agrees || s.busy != "" || s.version == "" || newest == "" {
		return nil
	}

	s.readPast = true
	own, err := g.getRevision(ctx, s.version)
	if errors.Is(err, deployer.ErrChanged) {
		own = &runRevision{}
	} else if err != nil {
		return err
	}
	working, _, err := g.workingRevision(ctx, service)
	if err != nil {
		return err
	}
	id := shortName(working.Name)
	replaced := parseTime(working.CreateTime).After(parseTime(own.CreateTime)) || numberOf(id) > s.number
	switch failure := startFailure(own); {
	case replaced:
		s.adopt(working, mainContainer(own.Containers).Image, g.target.Account)
	case failure != "":
		s.failure, s.success = failure, id
	case s.version == newest && !ownSource: // the function followed a deploy to Cloud Run, but for its source
		s.adopt(working, "", g.target.Account)
	}
	return nil
}

// adopt makes s describe a revision that was made through Cloud Run. If it has
// ownImage, only settings were changed.
func (s *state) adopt(r *runRevision, ownImage, project string) {
	s.version, s.success, s.number = shortName(r.Name), shortName(r.Name), numberOf(shortName(r.Name))
	s.modified, s.resend = parseTime(r.CreateTime), true
	s.settings.readService(s.run, &runTemplate{
		Containers: r.Containers, Timeout: r.Timeout, ServiceAccount: r.ServiceAccount, Scaling: r.Scaling,
		MaxInstanceRequestConcurrency: r.MaxInstanceRequestConcurrency, VpcAccess: r.VpcAccess,
	}, project)
	if mainContainer(r.Containers).Image == ownImage {
		return
	}
	src := sourceOf(s.run, r)
	if src.sameObject(s.source) { // left over from the function's own image
		src = source{}
	}
	s.holdImage(r, src)
	s.settings.readBuild(s.run)
}

// restoreNotes puts back the aliases' notes if a deploy through the Functions API
// dropped them. Google does not say whether it keeps a service's annotations.
func (f *function) restoreNotes(ctx context.Context, before, after *state) error {
	if !before.exists || before.run == nil || after.run == nil {
		return nil
	}
	had, lost := readAliases(before.run), false
	restore := func(aliases []deployer.Alias) ([]deployer.Alias, error) {
		for i, alias := range aliases {
			if j := indexAlias(had, alias.Name); j >= 0 && alias.Note == "" && had[j].Note != "" {
				aliases[i].Note, lost = had[j].Note, true
			}
		}
		return aliases, nil
	}
	if _, err := restore(readAliases(after.run)); !lost {
		return err
	}
	_, err := f.editAliases(ctx, restore)
	return err
}
