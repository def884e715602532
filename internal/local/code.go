package local

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/hex"
	"io"
	"io/fs"
	"math"
	"time"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/config"
	"github.com/fnwatch/fnwatch/internal/runner"
)

var modes = map[builder.Mode]fs.FileMode{builder.ModeFile: 0o644, builder.ModeExecutable: 0o755, builder.ModeLink: 0o777 | fs.ModeSymlink}

// codeOf returns the very files that an archive's zip would hold, without making the zip.
func codeOf(ctx context.Context, archive *builder.Archive) runner.Code {
	return runner.Code{ID: archive.Digest(), Read: func(use func([]runner.File) error) error {
		files := make([]runner.File, len(archive.Entries()))
		for i, entry := range archive.Entries() {
			files[i] = runner.File{Path: entry.Path, Mode: modes[entry.Mode], SHA256: entry.SHA256, Open: func() (io.ReadCloser, error) {
				content, err := archive.ReadFiles(ctx, []string{entry.Path}, math.MaxInt64)
				return io.NopCloser(bytes.NewReader(content[entry.Path])), err
			}}
		}
		return use(files)
	}}
}

// Preload starts to load code that is likely to be staged next. ctx must outlast its use.
func (c *Cloud) Preload(ctx context.Context, provider deployer.Provider, fn config.Function, code *builder.Archive) {
	if target, err := targetOf(ctx, provider, fn); err == nil {
		c.runner.Preload(target.ID, codeOf(ctx, code))
	}
}

// headStart is how long an upload may leave the cores to the new code as it loads.
const headStart = 200 * time.Millisecond

// Stage answers a function's calls with code while that is zipped and uploaded, and calls staged
// once it does. Call done when the push has ended, saying whether the cloud now holds the code.
func (c *Cloud) Stage(ctx context.Context, target deployer.Target, code *builder.Archive, staged func()) (done func(uploaded bool)) {
	id := idOf(target)
	c.runner.Stage(id, codeOf(ctx, code))
	loaded := c.runner.Preload(id, codeOf(ctx, code))
	if staged(); loaded != nil {
		select {
		case <-loaded:
		case <-time.After(headStart):
		}
	}
	return func(uploaded bool) {
		var storedAs []byte
		if uploaded {
			// The push has made the zip. Without its hash, the function only starts once more.
			zip, _ := code.Zip(ctx)
			storedAs, _ = base64.StdEncoding.DecodeString(zip.SHA256)
		}
		c.runner.Unstage(id, hex.EncodeToString(storedAs))
	}
}
