package builder

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"path/filepath"
	"slices"
	"strings"
)

// outputError marks a failure to read what a recipe wrote.
type outputError struct{ error }

func (e outputError) Unwrap() error { return e.error }

func (m mount) blame(err error) error {
	if m.built {
		return outputError{err}
	}
	return err
}

// collect packages mounts and the spec's includes. It also returns a
// fingerprint of the files among them that a recipe built.
func (p *pass) collect(ctx context.Context, mounts []mount) (artifact *Artifact, built string, err error) {
	mounts = slices.Concat(mounts, includeMounts(p.spec))
	if m := mounts[0]; len(mounts) == 1 && m.zip && m.to == "" && shipsZip(p.spec) && p.prefix == "" {
		archive, err := p.openReady(m)
		if err != nil {
			return nil, "", m.blame(err)
		}
		if !m.built || !p.dropsAny(archive) {
			artifact := readyArtifact(archive)
			if !m.built && len(p.spec.Exclude) > 0 {
				artifact.warn("exclude does not apply to %s, which is uploaded as it is", filepath.Base(m.from))
			}
			return artifact, archive.digest, nil
		}
	}

	artifact = &Artifact{Warnings: p.patternWarnings()}
	var parts []*part
	for i, m := range mounts {
		if m.zip {
			if m, err = p.unpack(ctx, m, i); err != nil {
				return nil, "", m.blame(err)
			}
		}
		for _, m := range p.splitDependencies(m) {
			part, err := p.list(ctx, m, artifact)
			if err != nil {
				return nil, "", m.blame(err)
			}
			parts = append(parts, part)
		}
	}
	if err := checkParts(p.spec, parts); err != nil {
		return nil, "", err
	}

	var code, layer []*part
	for _, part := range parts {
		if err := p.read(ctx, part, artifact); err != nil {
			return nil, "", part.blame(p.readFailure(err))
		}
		if p.inLayer(part.mount) {
			layer = append(layer, part)
		} else {
			code = append(code, part)
		}
	}
	if artifact.Code, err = p.archive(code, &p.code, artifact); err != nil {
		return nil, "", err
	}
	if slices.ContainsFunc(layer, func(part *part) bool { return len(part.members) > 0 }) {
		if artifact.Layer, err = p.archive(layer, &p.layer, artifact); err != nil {
			return nil, "", err
		}
	}
	if !p.spec.DependencyLayer && !p.google {
		artifact.dependencies = dependenciesOf(code)
	}
	slices.SortFunc(artifact.LeftOut, func(a, b LeftOut) int { return strings.Compare(a.Path, b.Path) })
	artifact.LeftOut = slices.Compact(artifact.LeftOut)
	return artifact, builtFingerprint(parts), nil
}

func builtFingerprint(parts []*part) string {
	sum := sha256.New()
	var line []byte
	for _, part := range parts {
		if !part.built {
			continue
		}
		for _, m := range part.members {
			line = append(append(append(line[:0], m.Content.SHA256[:]...), m.Name...), 0)
			sum.Write(line)
		}
	}
	return hex.EncodeToString(sum.Sum(nil))
}
