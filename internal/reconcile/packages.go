package reconcile

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"slices"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/plan"
	"github.com/fnwatch/fnwatch/store"
)

// packages gets hold of a function's packages, from the ledger or else the cloud.
// What it downloads lasts until the handle is closed.
type packages struct {
	h         *Handle
	downloads map[deployer.Code]*builder.Archive
	temps     []string
	// unanswered counts the downloads whose host did not answer.
	unanswered int
}

func (p *packages) close() {
	for _, path := range p.temps {
		_ = os.Remove(path) // the store sweeps up what is left
	}
}

// identify learns what is deployed, in the cheapest way that proves it: from a
// fingerprint seen before, from a zip hash equal to that of ours, which may be nil,
// or by downloading. The content is unknown if the cloud will not hand it over.
func (p *packages) identify(ctx context.Context, ours *builder.Artifact) (content deployer.Content, err error) {
	memory, code := &p.h.ledger.Memory, p.h.Facts.Observed.Code
	recalled := memory.Recall(code.Fingerprint)
	// A change to the executable patterns changes the digest of the same zip, so it is read again.
	if patterns := p.h.Function.Build.Executable; !slices.Equal(memory.Executable, patterns) {
		memory.Sightings, memory.Executable = nil, patterns
	} else if recalled.Known() {
		return recalled, nil
	}
	content.Code, err = p.codeDigest(ctx, code, ours)
	if layered, ok := p.h.cloud.(deployer.Layered); ok && err == nil && code.Layer != "" {
		content.Layer, err = layered.LayerDigest(ctx, code.Layer)
	}
	if errors.Is(err, deployer.ErrNoDownload) {
		p.h.warn("the deployed package cannot be compared, or saved for restore: " + err.Error())
		content = deployer.Content{}
	} else if err != nil {
		return deployer.Content{}, err
	}
	content = cmp.Or(content, recalled)
	if recalled.Known() {
		memory.Renamed(recalled, content)
	}
	memory.Sighted(code, content)
	return content, nil
}

func (p *packages) codeDigest(ctx context.Context, code deployer.Code, ours *builder.Artifact) (string, error) {
	if p.h.Function.IsLayer() {
		// A layer's version never changes, so its label can be believed.
		return p.h.cloud.(deployer.Layered).LayerDigest(ctx, code.Fingerprint)
	}
	if digest := p.h.ledger.Memory.RecallZip(code.ZipSHA256); digest != "" {
		return digest, nil
	}
	if ours != nil && code.ZipSHA256 != "" {
		if zip, err := ours.Code.Zip(ctx); err != nil || zip.SHA256 == code.ZipSHA256 {
			return ours.Code.Digest(), err
		}
	}
	archive, err := p.downloadCode(ctx, code)
	if err != nil {
		return "", err
	}
	// It is kept, so that drift is not downloaded again on every save.
	return archive.Digest(), p.h.ledger.Keep(ctx, deployer.Content{Code: archive.Digest()}, &builder.Artifact{Code: archive})
}

// deployed returns the deployed package.
func (p *packages) deployed(ctx context.Context) (*builder.Artifact, error) {
	if artifact := p.h.ledger.Package(ctx, p.h.Facts.Deployed, p.h.Function.Build); artifact != nil {
		return artifact, nil
	}
	return p.download(ctx, p.h.Facts.Observed.Code)
}

func (p *packages) madeByFnwatch(ctx context.Context) (bool, error) {
	archive, err := p.downloadCode(ctx, p.h.Facts.Observed.Code)
	if errors.Is(err, deployer.ErrNoDownload) {
		return false, nil
	}
	return err == nil && archive.MadeByFnwatch(), err
}

// from returns a source's package, or fails with [deployer.ErrNoDownload] if it is gone.
func (p *packages) from(ctx context.Context, source plan.Source) (*builder.Artifact, error) {
	switch {
	case source.Version != nil:
		return p.download(ctx, source.Version.Code)
	case source.Archive != nil:
		code, err := p.receive(deployer.Code{}, func(w io.Writer) error {
			return p.h.cloud.(deployer.ArchiveReader).DownloadArchive(ctx, *source.Archive, w)
		})
		return &builder.Artifact{Code: code}, err
	}
	if artifact := p.h.ledger.Package(ctx, source.Saved, p.h.Function.Build); artifact != nil {
		return artifact, nil
	}
	return nil, deployer.ErrNoDownload
}

func (p *packages) download(ctx context.Context, code deployer.Code) (*builder.Artifact, error) {
	archive, err := p.downloadCode(ctx, code)
	artifact := &builder.Artifact{Code: archive}
	if layered, ok := p.h.cloud.(deployer.Layered); ok && err == nil && code.Layer != "" {
		artifact.Layer, err = p.receive(deployer.Code{Layer: code.Layer}, func(w io.Writer) error { return layered.DownloadLayer(ctx, code.Layer, w) })
	}
	return artifact, err
}

func (p *packages) downloadCode(ctx context.Context, code deployer.Code) (*builder.Archive, error) {
	return p.receive(code, func(w io.Writer) error { return p.h.cloud.Download(ctx, code, w) })
}

// receive downloads a zip to a private file. Unless code is the zero value, it does so only once.
func (p *packages) receive(code deployer.Code, fetch func(io.Writer) error) (*builder.Archive, error) {
	if archive := p.downloads[code]; archive != nil && code != (deployer.Code{}) {
		return archive, nil
	}
	p.h.progress("download")
	file, err := p.h.ledger.Temp()
	if err != nil {
		return nil, err
	}
	p.temps = append(p.temps, file.Name())
	if err := errors.Join(fetch(file), file.Close()); err != nil {
		return nil, p.giveUp(err)
	}
	if p.downloads[code], err = builder.Open(file.Name(), p.h.Function.Build); err != nil {
		return nil, deployer.Errorf(deployer.ErrNoDownload, "%v", err)
	}
	return p.downloads[code], nil
}

// giveUp lets a forced push do without downloads once their host has stayed silent
// through the retries, since a network may block that host for good.
func (p *packages) giveUp(err error) error {
	if !errors.Is(err, deployer.ErrUnreachable) || !plan.OverwritesAnything(p.h.Goal) {
		return err
	}
	p.unanswered++
	if p.unanswered < maxFaults {
		return err
	}
	return deployer.Errorf(deployer.ErrNoDownload, "%v", err)
}

// saveForRestore keeps someone else's package before it is overwritten. It prefers
// their very bytes to a saved zip of the same files.
func (p *packages) saveForRestore(ctx context.Context) error {
	ledger, deployed := p.h.ledger, p.h.Facts.Deployed
	ledger.Memory.Overwritten = store.Content{}
	if !deployed.Known() {
		return nil // identify has warned
	}
	artifact, err := p.download(ctx, p.h.Facts.Observed.Code)
	switch {
	case err == nil:
		err = ledger.KeepExactly(ctx, deployed, artifact)
	case !errors.Is(err, deployer.ErrNoDownload):
	case ledger.Package(ctx, deployed, p.h.Function.Build) != nil:
		err = nil
	default:
		p.h.warn("the code being replaced cannot be saved for restore: " + err.Error())
		return nil
	}
	ledger.Memory.Overwritten = store.Content(deployed)
	return err
}
