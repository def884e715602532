package engine

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/store"
)

// identify learns what is deployed, in the cheapest way that proves it: from a
// fingerprint seen before, from a zip hash equal to that of ours, which may be nil,
// or by downloading. The content is unknown if the cloud will not hand it over.
func (j *job) identify(ctx context.Context, ours *builder.Artifact) (deployer.Content, error) {
	if !slices.Equal(j.record.Executable, j.fn.Build.Executable) {
		return j.identifyAnew(ctx, ours)
	}
	code := j.seen.Code
	content := j.record.recall(code.Fingerprint)
	if content.Known() {
		return content, nil
	}
	var err error
	content.Code, err = j.codeDigest(ctx, code, ours)
	if layered, ok := j.cloud.(deployer.Layered); ok && err == nil && code.Layer != "" {
		content.Layer, err = layered.LayerDigest(ctx, code.Layer)
	}
	if errors.Is(err, deployer.ErrNoDownload) {
		j.warn("the deployed package cannot be compared, or saved for restore: " + err.Error())
		return deployer.Content{}, nil
	} else if err != nil {
		return deployer.Content{}, err
	}
	j.record.sighted(code, content)
	return content, nil
}

// identifyAnew is identify after the executable patterns have changed, which can
// give the same zip another digest. That is nobody's deploy.
func (j *job) identifyAnew(ctx context.Context, ours *builder.Artifact) (deployer.Content, error) {
	was := j.record.recall(j.seen.Code.Fingerprint)
	j.record.Sightings, j.record.Executable, j.record.dirty = nil, j.fn.Build.Executable, true
	content, err := j.identify(ctx, ours)
	if err != nil || !was.Known() {
		return content, err
	}
	content = cmp.Or(content, was)
	j.record.sighted(j.seen.Code, content)
	j.record.renamed(was, content)
	return content, nil
}

func (j *job) codeDigest(ctx context.Context, code deployer.Code, ours *builder.Artifact) (string, error) {
	if digest := j.record.recallZip(code.ZipSHA256); digest != "" {
		return digest, nil
	}
	if ours != nil && code.ZipSHA256 != "" {
		zip, err := ours.Code.Zip(ctx)
		if err != nil {
			return "", err
		}
		if zip.SHA256 == code.ZipSHA256 {
			return ours.Code.Digest(), nil
		}
	}
	archive, err := j.downloadCode(ctx, code)
	if err != nil {
		return "", err
	}
	// Kept, so that drift is not downloaded again on every save.
	return archive.Digest(), j.saveArchive(ctx, archive.Digest(), archive, false)
}

// deployedArtifact returns the deployed package, from the store if it is there.
func (j *job) deployedArtifact(ctx context.Context, deployed deployer.Content) (*builder.Artifact, error) {
	if artifact := j.savedArtifact(ctx, deployed); artifact != nil {
		return artifact, nil
	}
	return j.downloadArtifact(ctx, j.seen.Code)
}

// savedArtifact returns a package from the store, or nil if it is gone or damaged.
func (j *job) savedArtifact(ctx context.Context, content deployer.Content) *builder.Artifact {
	open := func(digest string) *builder.Archive {
		saved, ok := j.store.Zip(j.key, digest)
		if !ok {
			return nil
		}
		archive, err := builder.Open(saved.Path, j.fn.Build)
		if err != nil {
			return nil
		}
		// A damaged zip may still open, with other names or modes in it.
		if zip, err := archive.Zip(ctx); err != nil || zip.SHA256 != saved.SHA256 {
			return nil
		}
		return archive
	}
	artifact := &builder.Artifact{Code: open(content.Code)}
	if content.Layer != "" {
		artifact.Layer = open(content.Layer)
	}
	if artifact.Code == nil || content.Layer != "" && artifact.Layer == nil {
		return nil
	}
	return artifact
}

func (j *job) downloadArtifact(ctx context.Context, code deployer.Code) (*builder.Artifact, error) {
	archive, err := j.downloadCode(ctx, code)
	artifact := &builder.Artifact{Code: archive}
	if layered, ok := j.cloud.(deployer.Layered); ok && err == nil && code.Layer != "" {
		artifact.Layer, err = j.downloadOnce(deployer.Code{Layer: code.Layer}, func(w io.Writer) error {
			return layered.DownloadLayer(ctx, code.Layer, w)
		})
	}
	return artifact, err
}

func (j *job) downloadCode(ctx context.Context, code deployer.Code) (*builder.Archive, error) {
	return j.downloadOnce(code, func(w io.Writer) error { return j.cloud.Download(ctx, code, w) })
}

func (j *job) downloadOnce(code deployer.Code, fetch func(io.Writer) error) (*builder.Archive, error) {
	// Without a fingerprint, two equal descriptions may be of different code.
	if archive := j.downloads[code]; archive != nil && code != (deployer.Code{}) {
		return archive, nil
	}
	archive, err := j.download(fetch)
	j.downloads[code] = archive
	return archive, err
}

// download reads a zip into a private file that lasts as long as the job.
func (j *job) download(fetch func(io.Writer) error) (*builder.Archive, error) {
	j.progress("download")
	file, err := j.store.Temp(j.key)
	if err != nil {
		return nil, err
	}
	j.temps = append(j.temps, file.Name())
	if err := errors.Join(fetch(file), file.Close()); err != nil {
		return nil, err
	}
	archive, err := builder.Open(file.Name(), j.fn.Build)
	if err != nil {
		return nil, deployer.Errorf(deployer.ErrNoDownload, "%v", err)
	}
	return archive, nil
}

// saveForRestore keeps someone else's package before it is overwritten. It prefers
// their very bytes to a saved zip of the same files.
func (j *job) saveForRestore(ctx context.Context, deployed deployer.Content) error {
	j.record.Overwritten = store.Content{}
	if !deployed.Known() {
		return nil // identify has warned
	}
	artifact, err := j.downloadArtifact(ctx, j.seen.Code)
	switch {
	case err == nil:
		err = errors.Join(j.saveArchive(ctx, deployed.Code, artifact.Code, true), j.saveArchive(ctx, deployed.Layer, artifact.Layer, true))
	case !errors.Is(err, deployer.ErrNoDownload):
	case j.savedArtifact(ctx, deployed) != nil:
		err = nil
	default:
		j.warn("the code being replaced cannot be saved for restore: " + err.Error())
		return nil
	}
	j.record.Overwritten = store.Content(deployed)
	return err
}

func (j *job) saveArtifact(ctx context.Context, a *builder.Artifact) error {
	content := deployer.ContentOf(a)
	return errors.Join(j.saveArchive(ctx, content.Code, a.Code, false), j.saveArchive(ctx, content.Layer, a.Layer, false))
}

// saveArchive keeps a, which may be nil, beside the record.
func (j *job) saveArchive(ctx context.Context, digest string, a *builder.Archive, replace bool) error {
	if _, saved := j.store.Zip(j.key, digest); a == nil || j.lock == nil || saved && !replace {
		return nil
	}
	zip, err := a.Zip(ctx)
	if err != nil {
		return err
	}
	return j.store.SaveZip(j.key, digest, store.Zip{Path: zip.Path, SHA256: zip.SHA256})
}
