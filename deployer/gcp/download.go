package gcp

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"strconv"

	"github.com/fnwatch/fnwatch/deployer"
)

func (f *function) Download(ctx context.Context, code deployer.Code, w io.Writer) (err error) {
	defer f.conceal(ctx, &err)
	s, err := f.observed()
	if err != nil {
		return err
	}
	if code.Version != "" && (code.Version != s.version || !s.healthy()) {
		return deployer.Errorf(deployer.ErrNoDownload, "Google hands over only a function's present source, not that of %s", code.Version)
	}
	if code.Fingerprint != "" && code.Fingerprint != s.fingerprint {
		return f.changed()
	}
	err = f.download(ctx, s, w)
	// The address leads to whatever is deployed now, so only a read afterwards shows what that was.
	return cmp.Or(f.checkSameSource(ctx, s), err)
}

// checkSameSource fails if the function has changed since s in a way that bears on its source.
func (f *function) checkSameSource(ctx context.Context, s *state) error {
	if s.generation != 2 || s.builtForRun {
		_, err := f.readUnchanged(ctx, s.revision)
		return err
	}
	// Nothing that is done through Cloud Run changes what the Functions API hands over.
	return gen2{f}.checkUnchanged(ctx, s)
}

func (f *function) download(ctx context.Context, s *state, w io.Writer) error {
	if s.builtForRun || s.generation == onRun {
		return f.downloadSource(ctx, s.source, w)
	}
	address, err := f.api(s.generation).(sourceKeeper).downloadURL(ctx)
	switch {
	case hasStatus(err, http.StatusForbidden), hasStatus(err, http.StatusNotFound), hasStatus(err, http.StatusBadRequest):
		return deployer.Errorf(deployer.ErrNoDownload, "Google will not hand over the source: %v", err)
	case err != nil:
		return err
	case s.healthy() && f.offersOtherCopy(ctx, address, s.source):
		return deployer.Errorf(deployer.ErrNoDownload, "Google offers the source of a deploy that did not take effect")
	}
	return f.clients.signed.Download(ctx, address, w)
}

// downloadSource reads the source of an image from the bucket that it was built from.
func (f *function) downloadSource(ctx context.Context, src source, w io.Writer) error {
	if src.object == "" {
		return deployer.Errorf(deployer.ErrNoDownload, "it runs an image whose source Cloud Run does not name")
	}
	object := f.clients.storage.Bucket(src.bucket).Object(src.object)
	if src.generation != 0 {
		object = object.Generation(src.generation)
	}
	return f.readObject(ctx, object, src.String(), w)
}

// offersOtherCopy reports whether address is known to lead elsewhere than to the
// copy that was built. Every attempt overwrites that object, failed ones too.
func (f *function) offersOtherCopy(ctx context.Context, address string, built source) bool {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil) // the signature does not cover HEAD
	if err != nil || built.generation == 0 {
		return false
	}
	req.Header.Set("Range", "bytes=0-0")
	resp, err := f.clients.signed.Do(req)
	if err != nil {
		return false // the download will say why
	}
	resp.Body.Close()
	offered := resp.Header.Get("X-Goog-Generation")
	return offered != "" && offered != strconv.FormatInt(built.generation, 10)
}
