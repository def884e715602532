package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fnwatch/fnwatch/deployer"
)

// minDigestPrefix keeps a version number from being read as the start of a digest.
const minDigestPrefix = 7

// Source is a place that holds an earlier package. One of its last three fields is set.
type Source struct {
	// Digest is only a claim until the package is read, and may be empty.
	Digest   string
	deployed bool

	Saved   deployer.Content
	Version *deployer.Version
	Archive *deployer.Archive
}

func (s Source) String() string {
	switch {
	case s.Version != nil:
		return "the code of version " + s.Version.ID
	case s.Archive != nil:
		return "the archive " + s.Archive.ID
	}
	return "the package " + short(s.Digest)
}

// finder chooses the package that a rollback with no alias returns to.
type finder struct{ *decision }

// earlierPackage finds the package named by to, or else the one served before the
// deployed one.
func (d finder) earlierPackage(to string) (Fetch, error) {
	if d.lacks(Deployed) || d.lacks(Releases) || (d.Can.ReadArchives && d.lacks(Archives)) {
		return Fetch{}, nil
	}
	saved, published, archived := d.sources()
	all := slices.Concat(saved, published, archived)
	chosen, err := d.previous(saved, published, served(archived))
	if to != "" {
		chosen, err = d.named(all, to)
	}
	// The same package may be in several places, and gone from some.
	copies := slices.DeleteFunc(all, func(s Source) bool { return s == chosen || s.Digest == "" || s.Digest != chosen.Digest })
	return Fetch{
		Sources: slices.Insert(copies, 0, chosen), Origin: chosen.String(),
		IfGone: fmt.Errorf("%s is no longer in the store, the bucket or a version; name another with --to, or push the old source", chosen),
	}, err
}

// sources lists the packages in each place, newest first.
func (d finder) sources() (saved, published, archived []Source) {
	deployed := d.Deployed.Digest()
	for _, c := range slices.Backward(d.Memory.Served) {
		saved = append(saved, Source{Saved: c, Digest: c.Digest(), deployed: c == d.Deployed})
	}
	for _, v := range d.Releases.Versions {
		sameBytes := v.Code.Fingerprint != "" && v.Code.Fingerprint == d.Observed.Code.Fingerprint
		sameLabel := v.Digest != "" && v.Digest == deployed
		if !v.Failed {
			published = append(published, Source{Version: &v, Digest: v.Digest, deployed: v.ID == d.Releases.Current || sameBytes || sameLabel})
		}
	}
	for _, a := range d.Archives {
		if !a.Layer && a.Digest != "" {
			archived = append(archived, Source{Archive: &a, Digest: a.Digest, deployed: a.Digest == deployed})
		}
	}
	return saved, published, archived
}

// served leaves out the archives that are not known to have been in service, since a push that
// fails or is cut off leaves its zip behind too. Only a later archive can vouch for one.
func served(archived []Source) []Source {
	if slices.ContainsFunc(archived, func(s Source) bool { return s.deployed && s.Archive.Follows == "" }) {
		return archived
	}
	return slices.DeleteFunc(slices.Clone(archived), func(s Source) bool {
		return !s.deployed && !slices.ContainsFunc(archived, func(later Source) bool { return later.Archive.Follows == s.Digest })
	})
}

func (d finder) named(all []Source, to string) (Source, error) {
	version, _ := d.Releases.Resolve(to)
	for _, s := range all {
		byVersion := s.Version != nil && s.Version.ID == version
		byDigest := version == "" && len(to) >= minDigestPrefix && strings.HasPrefix(s.Digest, to)
		if byVersion || byDigest {
			return s, nil
		}
	}
	return Source{}, fmt.Errorf("there is no version or saved digest %q; `fnwatch status` lists the versions", to)
}

// previous picks the package older than the deployed one. This checkout's history
// decides if it goes back that far. Otherwise the order of the versions or of the
// bucket does, unless rollbacks have used the history up: order could then lead forward.
func (d finder) previous(saved []Source, ordered ...[]Source) (Source, error) {
	if len(saved) > 1 {
		// An interrupted rollback leaves the displaced package at the history's end.
		if saved[0].deployed || slices.Contains(d.Memory.Displaced, saved[0].Digest) {
			return saved[1], nil
		}
		if _, recorded := d.Record.Names(d.Deployed); !recorded {
			return Source{}, errors.New("someone else deployed since this checkout's last push, so what came before is unknown; name a version or digest with --to")
		}
	}
	for _, list := range ordered {
		passed := false
		for _, s := range list {
			if older := passed && !s.deployed && !d.keepsOut(s.Digest); older && len(d.Memory.Displaced) == 0 {
				return s, nil
			}
			passed = passed || s.deployed
		}
	}
	return Source{}, errors.New("there is no record of an earlier package; name a version or digest with --to, roll back from the checkout that pushed it, or push its commit with --force")
}

// short abbreviates a digest, to a length that --to accepts.
func short(digest string) string { return digest[:min(len(digest), 8)] }
