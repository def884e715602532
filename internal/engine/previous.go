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
)

// minDigestPrefix keeps a version number from being read as the start of a digest.
const minDigestPrefix = 7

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
