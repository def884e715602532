package pack

import (
	"archive/zip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"unicode/utf8"

	"github.com/fnwatch/fnwatch/builder/internal/disk"
	"github.com/fnwatch/fnwatch/builder/internal/walk"
)

// Comment marks the zips that fnwatch assembles. Their entries have been
// filtered already, so they read back the same under any config.
const Comment = "fnwatch"

const (
	// 1 January 2000: no time zone puts it before 1980, where zip's dates
	// start, and Google's builds have failed on dates after 2037.
	fixedDate  = (2000-1980)<<9 | 1<<5 | 1
	zipVersion = 20
	flagUTF8   = 1 << 11
)

// Member is a file in a zip.
type Member struct {
	Name    string
	Mode    fs.FileMode
	File    *walk.File
	Content *Content
}

// Same reports whether both would be the same bytes in a zip.
func (m Member) Same(other Member) bool {
	return m.Name == other.Name && m.Mode == other.Mode && (m.Content == other.Content || m.Content.SHA256 == other.Content.SHA256)
}

// ZipSize returns how many bytes the member adds to a zip.
func (m Member) ZipSize() int64 {
	const localHeader, directoryHeader = 30, 46 // each is followed by the name
	return int64(localHeader+directoryHeader+2*len(m.Name)+len(m.File.Link)) + m.Content.blob.length
}

// WriteZip assembles a zip. If the pack turns out to be damaged it fails, with
// an error for which Damaged is true, and a second call reads the members'
// own files instead.
func (p *Pack) WriteZip(ctx context.Context, out io.Writer, members []Member) error {
	zw := zip.NewWriter(out)
	headers := make([]zip.FileHeader, len(members))
	pages := pageCache{pack: p}
	for i, m := range members {
		if err := ctx.Err(); err != nil {
			return err
		}
		w, err := zw.CreateRaw(m.header(&headers[i]))
		if err != nil {
			return err
		}
		switch {
		case m.File.Link != "":
			_, err = io.WriteString(w, m.File.Link)
		case p.damaged.Load():
			err = m.encodeAgain(ctx, w)
		default:
			err = pages.copy(w, m.Content.blob)
		}
		if err != nil {
			return err
		}
	}
	return errors.Join(zw.SetComment(Comment), zw.Close())
}

// Damaged reports whether err came from a damaged pack.
func Damaged(err error) bool { return errors.Is(err, errDamaged) }

func (m Member) header(h *zip.FileHeader) *zip.FileHeader {
	b := m.Content.blob
	*h = zip.FileHeader{
		Name: m.Name, CreatorVersion: zipVersion, ReaderVersion: zipVersion, CRC32: b.crc,
		CompressedSize64: uint64(m.Content.Size), UncompressedSize64: uint64(m.Content.Size),
	}
	h.ModifiedDate = fixedDate //nolint:staticcheck // CreateRaw ignores Modified
	if b.deflated {
		h.Method, h.CompressedSize64 = zip.Deflate, uint64(b.length)
	}
	if utf8.ValidString(m.Name) {
		h.Flags = flagUTF8
	}
	h.SetMode(m.Mode)
	return h
}

func (m Member) encodeAgain(ctx context.Context, w io.Writer) error {
	f, err := disk.Open(m.File.Disk)
	if err != nil {
		return m.lost()
	}
	defer f.Close()
	sum := sha256.New()
	_, err = encode(ctx, io.LimitReader(f, m.Content.Size), func(chunk []byte) { sum.Write(chunk) }, func(out []byte) error {
		_, err := w.Write(out)
		return err
	})
	if err == nil && [32]byte(sum.Sum(nil)) != m.Content.SHA256 {
		return m.lost()
	}
	return err
}

func (m Member) lost() error {
	return fmt.Errorf("%s has changed since it was built, and its cached copy is damaged; build again", m.File.Disk)
}

const pageSize = 32 << 10

// pageCache reads a pack in pages. Blobs are small and nearly in order, so a
// few pages save a system call for almost every one.
type pageCache struct {
	pack  *Pack
	slots [16]struct {
		start int64
		data  []byte
	}
}

func (c *pageCache) copy(w io.Writer, b blob) error {
	var check uint32
	for offset, end := b.offset, b.offset+b.length; offset < end; {
		data := c.from(offset)
		if len(data) == 0 {
			c.pack.condemn()
			return errDamaged
		}
		data = data[:min(int64(len(data)), end-offset)]
		if _, err := w.Write(data); err != nil {
			return err
		}
		check = checksum(check, data)
		offset += int64(len(data))
	}
	if check != b.check {
		c.pack.condemn()
		return errDamaged
	}
	return nil
}

// from returns the rest of the page at offset, or nothing if it is unreadable.
func (c *pageCache) from(offset int64) []byte {
	start := offset - offset%pageSize
	slot := &c.slots[offset/pageSize%int64(len(c.slots))]
	if slot.data == nil || slot.start != start {
		if slot.data == nil {
			slot.data = make([]byte, pageSize)
		}
		n, _ := c.pack.file.ReadAt(slot.data[:pageSize], start)
		slot.start, slot.data = start, slot.data[:n]
	}
	return slot.data[min(int(offset-start), len(slot.data)):]
}
