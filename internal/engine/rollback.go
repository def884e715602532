package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/config"
	"github.com/fnwatch/fnwatch/ui"
)

// minDigestPrefix keeps a version number from being read as the start of a digest.
const minDigestPrefix = 7

// RollbackOptions modify a rollback.
type RollbackOptions struct {
	// Alias is the one to roll back. By default it is every one that the config
	// releases to or, if there is none, the function's own code.
	Alias string
	// To is a version or, for the function's own code, also the start of a digest.
	To     string
	DryRun bool
	Force  bool
}

// Rollback goes back to what was served before.
func (e *Engine) Rollback(ctx context.Context, fns []config.Function, opts RollbackOptions) ([]ui.Result, error) {
	access := write
	if opts.DryRun {
		access = read
	}
	return e.each(ctx, fns, func(ctx context.Context, j *job) error {
		aliases := j.fn.Deploy.Release.Aliases
		if opts.Alias != "" {
			aliases = []string{opts.Alias}
		}
		if len(aliases) == 0 {
			return j.goBack(ctx, request{access: access, force: opts.Force}, func() (*builder.Artifact, string, error) {
				return j.previousPackage(ctx, opts.To)
			})
		}
		return j.moveAliases(ctx, access, aliases, func(r deployer.Releases, a deployer.Alias, h deployer.History) (deployer.Move, error) {
			to := opts.To
			if to != "" {
				var err error
				if to, err = r.Resolve(to); err != nil {
					return deployer.Move{}, err
				}
			}
			return deployer.RollBack(r, a, h, to)
		})
	})
}

// Restore puts back the code that fnwatch last overwrote and had not deployed itself.
func (e *Engine) Restore(ctx context.Context, fns []config.Function, force bool) ([]ui.Result, error) {
	return e.each(ctx, fns, func(ctx context.Context, j *job) error {
		return j.goBack(ctx, request{access: write, force: force}, func() (*builder.Artifact, string, error) {
			overwritten := deployer.Content(j.record.Overwritten)
			if !overwritten.Known() {
				return nil, "", errors.New("this checkout has saved no code of anyone else's to restore; `fnwatch rollback` returns to an earlier push")
			}
			artifact := j.savedArtifact(ctx, overwritten)
			if artifact == nil {
				return nil, "", fmt.Errorf("the saved package %s is missing or damaged; deploy it again with the tool that owns the function", short(overwritten.Digest()))
			}
			return artifact, "the code that fnwatch overwrote", nil
		})
	})
}

// goBack redeploys the package that find returns, and nothing else: no setting and
// no release. find is asked once, lest a second round go back twice.
func (j *job) goBack(ctx context.Context, req request, find func() (artifact *builder.Artifact, origin string, err error)) error {
	j.fn.Deploy.Settings = deployer.Settings{GCP: deployer.GCPSettings{Object: j.fn.Deploy.Settings.GCP.Object}}
	req.borrowed, req.back = true, true
	var artifact *builder.Artifact
	var origin string
	return j.run(ctx, req.access, func() error {
		err := j.mustExist()
		if err == nil && artifact == nil {
			artifact, origin, err = find()
		}
		if err == nil {
			err = j.converge(ctx, artifact, req)
		}
		if outcome := j.result.Outcome; err == nil && (outcome == ui.Updated || outcome == ui.Pending) {
			j.result.Reason = "back to " + origin
		}
		return err
	})
}

// candidate is a package that a rollback could return to.
type candidate struct {
	origin  string
	version string
	// digest is only a claim until the package is read, and may be empty.
	digest string
	// current marks the package that is deployed.
	current bool
	load    func() (*builder.Artifact, error)
}

// previousPackage finds the package named by to, or else the one served before
// the deployed one.
func (j *job) previousPackage(ctx context.Context, to string) (*builder.Artifact, string, error) {
	deployed, err := j.identify(ctx, nil)
	if err != nil {
		return nil, "", err
	}
	published, err := j.versionCandidates(ctx, deployed)
	if err != nil {
		return nil, "", err
	}
	archived, err := j.archiveCandidates(ctx, deployed)
	if err != nil {
		return nil, "", err
	}
	saved := j.savedCandidates(ctx, deployed)
	all := slices.Concat(saved, published, archived)

	var chosen candidate
	if to != "" {
		chosen, err = j.named(all, to)
	} else {
		chosen, err = j.before(saved, published, archived)
	}
	if err != nil {
		return nil, "", err
	}
	// The same package may be in several places, and gone from some.
	for _, c := range slices.Insert(all, 0, chosen) {
		if c.origin != chosen.origin && (c.digest == "" || c.digest != chosen.digest) {
			continue
		}
		artifact, err := c.load()
		if err == nil && (c.origin == chosen.origin || artifact.Digest() == chosen.digest) {
			return artifact, chosen.origin, nil
		} else if err != nil && !errors.Is(err, deployer.ErrNoDownload) {
			return nil, "", err
		}
	}
	return nil, "", fmt.Errorf("%s is no longer in the store, the bucket or a version; name another with --to, or push the old source", chosen.origin)
}

func (j *job) named(all []candidate, to string) (candidate, error) {
	version, _ := j.releases.Resolve(to)
	for _, c := range all {
		if version != "" && c.version == version || version == "" && len(to) >= minDigestPrefix && strings.HasPrefix(c.digest, to) {
			return c, nil
		}
	}
	return candidate{}, fmt.Errorf("there is no version or saved digest %q; `fnwatch status` lists the versions", to)
}

// before picks the package older than the deployed one. This checkout's history
// decides if it has one that goes back; otherwise the order of the versions or of
// the bucket does.
func (j *job) before(saved, published, archived []candidate) (candidate, error) {
	lists := [][]candidate{published, archived}
	if len(saved) > 1 {
		// An interrupted rollback leaves the displaced package at the history's end.
		if !saved[0].current && !slices.Contains(j.record.Displaced, saved[0].digest) {
			return candidate{}, errors.New("someone else deployed since this checkout's last push, so what came before is unknown; name a version or digest with --to")
		}
		return saved[1], nil
	} else if len(j.record.Displaced) > 0 {
		lists = nil // the history has been walked to its start, and order could lead forward again
	}
	for _, list := range lists {
		if i := slices.IndexFunc(list, func(c candidate) bool { return c.current }); i >= 0 {
			if k := slices.IndexFunc(list[i:], func(c candidate) bool { return !c.current }); k >= 0 {
				return list[i+k], nil
			}
		}
	}
	return candidate{}, errors.New("there is no record of an earlier package; name a version or digest with --to")
}

// The candidate lists are newest first.

func (j *job) savedCandidates(ctx context.Context, deployed deployer.Content) []candidate {
	var list []candidate
	for _, h := range slices.Backward(j.record.History) {
		content := deployer.Content(h)
		list = append(list, candidate{
			origin: "the package " + short(content.Digest()), digest: content.Digest(), current: content == deployed,
			load: func() (*builder.Artifact, error) {
				if artifact := j.savedArtifact(ctx, content); artifact != nil {
					return artifact, nil
				}
				return nil, deployer.ErrNoDownload
			},
		})
	}
	return list
}

func (j *job) versionCandidates(ctx context.Context, deployed deployer.Content) ([]candidate, error) {
	r, err := j.readReleases(ctx)
	var list []candidate
	for _, v := range r.Versions {
		if v.Failed {
			continue
		}
		sameBytes := v.Code.Fingerprint != "" && v.Code.Fingerprint == j.seen.Code.Fingerprint
		list = append(list, candidate{
			origin: "the code of version " + v.ID, version: v.ID, digest: v.Digest,
			current: v.ID == r.Current || sameBytes || v.Digest != "" && v.Digest == deployed.Digest(),
			load:    func() (*builder.Artifact, error) { return j.downloadArtifact(ctx, v.Code) },
		})
	}
	return list, err
}

func (j *job) archiveCandidates(ctx context.Context, deployed deployer.Content) ([]candidate, error) {
	pruner, lists := j.cloud.(deployer.Pruner)
	reader, reads := j.cloud.(deployer.ArchiveReader)
	// With a dependency layer, a zip in the bucket is only half of a package.
	if !lists || !reads || j.fn.Deploy.Bucket == "" || j.fn.Build.DependencyLayer {
		return nil, nil
	}
	archives, err := pruner.Archives(ctx)
	var list []candidate
	for _, a := range archives {
		if a.Layer || a.Digest == "" {
			continue
		}
		list = append(list, candidate{
			origin: "the archive " + a.ID, digest: a.Digest, current: a.Digest == deployed.Digest(),
			load: func() (*builder.Artifact, error) {
				code, err := j.download(func(w io.Writer) error { return reader.DownloadArchive(ctx, a, w) })
				return &builder.Artifact{Code: code}, err
			},
		})
	}
	return list, err
}
