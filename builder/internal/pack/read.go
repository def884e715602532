package pack

import (
	"context"
	"crypto/sha256"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/fnwatch/fnwatch/builder/internal/disk"
	"github.com/fnwatch/fnwatch/builder/internal/sniff"
	"github.com/fnwatch/fnwatch/builder/internal/walk"
)

const (
	// batchSize is how many small files a worker takes at once. They land side
	// by side in the pack, in the order that a zip will read them.
	batchSize = 64
	// attempts is how often a file that changes while it is read is read. The
	// last reading stands: it is hashed and stored as one, however torn.
	attempts = 3
)

// Add returns the content of each file, stored in the pack. It reads only the
// files whose stamps are new to it.
func (c *Cache) Add(ctx context.Context, files []*walk.File) ([]*Content, error) {
	return c.read(ctx, files, true)
}

// Hash is Add for files that do not ship, so need not be stored.
func (c *Cache) Hash(ctx context.Context, files []*walk.File) ([]*Content, error) {
	return c.read(ctx, files, false)
}

func (c *Cache) read(ctx context.Context, files []*walk.File, store bool) ([]*Content, error) {
	r := reading{files: files, contents: make([]*Content, len(files)), known: map[[32]byte]*Content{}, store: store}
	var pending []int
	for i, f := range files {
		if f.Link != "" {
			target := []byte(f.Link)
			r.contents[i] = &Content{SHA256: sha256.Sum256(target), Size: int64(len(target)), blob: blob{crc: crc32.ChecksumIEEE(target)}}
			continue
		}
		old := c.files[f.Disk]
		if old != nil && old.settled && old.Stamp == f.Stamp && (old.blob.stored || !store) {
			old.round = c.round
			r.contents[i] = old
			continue
		}
		pending = append(pending, i)
		if old != nil && old.blob.stored {
			r.known[old.SHA256] = old
		}
	}
	if len(pending) == 0 {
		return r.contents, nil
	}
	if store {
		if err := c.openPack(); err != nil {
			return nil, err
		}
		r.pack = c.pack
	}
	if err := r.all(ctx, pending); err != nil {
		return nil, err
	}
	for _, i := range pending {
		content := r.contents[i]
		content.round = c.round
		if old := c.files[files[i].Disk]; old != nil {
			c.live -= old.blob.length
		}
		c.files[files[i].Disk], c.live = content, c.live+content.blob.length
	}
	c.dirty += len(pending)
	return r.contents, nil
}

// reading is one call's work.
type reading struct {
	files    []*walk.File
	contents []*Content
	store    bool
	pack     *Pack

	mu    sync.Mutex
	known map[[32]byte]*Content // whose blob is in the pack, or will be when its batch ends
	twins [][2]*Content         // the first is to share the blob of the second
	large []int
}

func (r *reading) all(ctx context.Context, pending []int) error {
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(cores)
	for batch := range slices.Chunk(pending, batchSize) {
		group.Go(func() error { return r.batch(groupCtx, batch) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for _, pair := range r.twins {
		pair[0].blob = pair[1].blob
	}
	// One at a time, so that the chunks of each lie together.
	for _, i := range r.large {
		content, err := readSteady(r.files[i], func(f *os.File, c *Content) error { return r.readLarge(ctx, f, c) })
		if err != nil {
			return err
		}
		r.contents[i] = content
	}
	return nil
}

func (r *reading) batch(ctx context.Context, batch []int) error {
	w, err := acquire(ctx)
	if err != nil {
		return err
	}
	defer w.release()
	var buffered []*Content
	flush := func() error {
		if len(buffered) == 0 {
			return nil
		}
		offset, err := r.pack.append(w.out.Bytes())
		for _, content := range buffered {
			content.blob.offset += offset
		}
		buffered = buffered[:0]
		w.out.Reset()
		return err
	}
	for _, i := range batch {
		var data []byte
		content, err := readSteady(r.files[i], func(f *os.File, _ *Content) (err error) {
			data, err = w.fill(f)
			return err
		})
		if err != nil {
			return err
		}
		if len(data) == chunkSize {
			r.mu.Lock()
			r.large = append(r.large, i)
			r.mu.Unlock()
			continue
		}
		content.SHA256, content.Size = sha256.Sum256(data), int64(len(data))
		content.Traits = sniff.Of(filepath.Base(r.files[i].Disk), data)
		r.contents[i] = content
		if r.shareBlob(content) || !r.store {
			continue
		}
		start := w.out.Len()
		deflated := w.encodeSmall(data)
		out := w.out.Bytes()[start:]
		content.blob = blob{
			offset: int64(start), length: int64(len(out)), stored: true, deflated: deflated,
			crc: crc32.ChecksumIEEE(data), check: checksum(0, out),
		}
		if buffered = append(buffered, content); w.out.Len() >= chunkSize {
			if err := flush(); err != nil {
				return err
			}
		}
	}
	return flush()
}

// shareBlob spares compressing a file that was only touched, or is a copy.
func (r *reading) shareBlob(content *Content) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	twin := r.known[content.SHA256]
	if twin != nil {
		r.twins = append(r.twins, [2]*Content{content, twin})
	} else {
		r.known[content.SHA256] = content
	}
	return twin != nil
}

func (r *reading) readLarge(ctx context.Context, f *os.File, c *Content) (err error) {
	// A file that grows without end must not fill the disk.
	source := io.NewSectionReader(f, 0, max(c.Stamp.Size, chunkSize))
	if !r.store || r.hasBlobOfSize(c.Stamp.Size) {
		// Hashing is many times faster than compressing, so try it first.
		if err := c.hash(f.Name(), source); err != nil {
			return err
		}
		if twin := r.known[c.SHA256]; twin != nil {
			c.blob = twin.blob
		}
		if c.blob.stored || !r.store {
			return nil
		}
		source = io.NewSectionReader(f, 0, source.Size())
	}

	sum := sha256.New()
	c.Size, c.blob = 0, blob{offset: r.pack.end, stored: true}
	c.blob.deflated, err = encode(ctx, source, func(chunk []byte) {
		if c.Size == 0 {
			c.Traits = sniff.Of(filepath.Base(f.Name()), chunk)
		}
		c.Size += int64(len(chunk))
		c.blob.crc = crc32.Update(c.blob.crc, crc32.IEEETable, chunk)
		sum.Write(chunk)
	}, func(out []byte) error {
		c.blob.length += int64(len(out))
		c.blob.check = checksum(c.blob.check, out)
		_, err := r.pack.append(out)
		return err
	})
	sum.Sum(c.SHA256[:0])
	return err
}

func (r *reading) hasBlobOfSize(size int64) bool {
	for _, content := range r.known {
		if content.Size == size {
			return true
		}
	}
	return false
}

func (c *Content) hash(path string, r io.Reader) error {
	head, err := io.ReadAll(io.LimitReader(r, sniff.HeadSize))
	if err != nil {
		return err
	}
	sum := sha256.New()
	sum.Write(head)
	n, err := io.Copy(sum, r)
	c.Size, c.Traits = int64(len(head))+n, sniff.Of(filepath.Base(path), head)
	sum.Sum(c.SHA256[:0])
	return err
}

// readSteady calls read until the file's stamp is the same after as before.
func readSteady(file *walk.File, read func(*os.File, *Content) error) (*Content, error) {
	stamp := file.Stamp
	for attempt := 1; ; attempt++ {
		content := &Content{Stamp: stamp, settled: stamp.Settled(time.Now())}
		f, err := disk.Open(file.Disk)
		if err != nil {
			return nil, err
		}
		if err = read(f, content); err == nil {
			stamp, err = disk.StampOf(f)
		}
		f.Close()
		if err != nil || stamp == content.Stamp {
			return content, err
		}
		if attempt == attempts {
			content.settled = false
			return content, nil
		}
	}
}
