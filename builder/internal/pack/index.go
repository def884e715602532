package pack

import (
	"encoding/binary"
	"hash/crc32"
	"os"
	"path/filepath"
	"sync"

	"github.com/fnwatch/fnwatch/builder/internal/disk"
	"github.com/fnwatch/fnwatch/builder/internal/sniff"
)

// The index is the pack's name, then a path and a fixed-size record for each
// file, then a checksum. Every command reads all of it, so it is laid out by
// hand to load in one pass, without reflection.
const (
	indexName  = "index"
	recordSize = 32 + 7*8 + 2*4 + 2
)

const (
	flagSettled = 1 << iota
	flagStored
	flagDeflated
	flagSecret
	flagPassword
)

var (
	le         = binary.LittleEndian
	castagnoli = sync.OnceValue(func() *crc32.Table { return crc32.MakeTable(crc32.Castagnoli) })
)

func checksum(crc uint32, data []byte) uint32 { return crc32.Update(crc, castagnoli(), data) }

// Save writes the index if it has changed.
func (c *Cache) Save() error {
	if damaged := c.pack != nil && c.pack.damaged.Load(); c.dirty == 0 || damaged {
		return nil
	}
	var name string
	if c.pack != nil {
		name = filepath.Base(c.pack.file.Name())
	}
	const typicalPath = 128
	b := appendString(make([]byte, 0, len(c.files)*(recordSize+typicalPath)), name)
	b = le.AppendUint32(b, uint32(len(c.files)))
	for path, content := range c.files {
		b = content.append(appendString(b, path))
	}
	if err := disk.Replace(filepath.Join(c.dir, indexName), le.AppendUint32(b, checksum(0, b))); err != nil {
		return err
	}
	c.dirty = 0
	return nil
}

func (c *Cache) load() bool {
	b, err := os.ReadFile(filepath.Join(c.dir, indexName))
	if err != nil || len(b) < 4 || le.Uint32(b[len(b)-4:]) != checksum(0, b[:len(b)-4]) {
		return false
	}
	name, b, ok := cutString(b[:len(b)-4], 4)
	if !ok || int(le.Uint32(b)) > len(b)/recordSize {
		return false
	}
	contents := make([]Content, le.Uint32(b))
	c.files = make(map[string]*Content, len(contents))
	b = b[4:]
	var end int64
	for i := range contents {
		var path []byte
		if path, b, ok = cutString(b, recordSize); !ok {
			return false
		}
		content := &contents[i]
		content.parse(b)
		b = b[recordSize:]
		c.files[string(path)] = content
		c.live += content.blob.length
		end = max(end, content.blob.offset+content.blob.length)
	}
	if len(name) == 0 {
		return end == 0
	}
	f, err := os.OpenFile(filepath.Join(c.dir, filepath.Base(string(name))), os.O_RDWR, 0)
	if err != nil {
		return false
	}
	info, err := f.Stat()
	if err != nil || info.Size() < end {
		f.Close()
		return false
	}
	c.pack = &Pack{file: f, end: info.Size()}
	return true
}

func appendString(b []byte, s string) []byte {
	return append(le.AppendUint32(b, uint32(len(s))), s...)
}

// cutString takes a string off b, which must have at least more bytes after it.
func cutString(b []byte, more int) (s, rest []byte, ok bool) {
	if len(b) < 4 || int64(le.Uint32(b)) > int64(len(b)-4-more) {
		return nil, nil, false
	}
	end := 4 + int(le.Uint32(b))
	return b[4:end], b[end:], true
}

func (c *Content) append(b []byte) []byte {
	b = append(b, c.SHA256[:]...)
	for _, n := range [...]int64{c.Size, c.Stamp.Size, c.Stamp.Modified, c.Stamp.Changed, int64(c.Stamp.Inode), c.blob.offset, c.blob.length} {
		b = le.AppendUint64(b, uint64(n))
	}
	b = le.AppendUint32(le.AppendUint32(b, c.blob.crc), c.blob.check)
	var flags byte
	for bit, set := range [...]bool{c.settled, c.blob.stored, c.blob.deflated, c.Traits.Secret, c.Traits.Password} {
		if set {
			flags |= 1 << bit
		}
	}
	return append(b, flags, byte(c.Traits.Program))
}

func (c *Content) parse(b []byte) {
	b = b[copy(c.SHA256[:], b):]
	number := func(i int) int64 { return int64(le.Uint64(b[8*i:])) }
	c.Size = number(0)
	c.Stamp = disk.Stamp{Size: number(1), Modified: number(2), Changed: number(3), Inode: uint64(number(4))}
	c.blob.offset, c.blob.length = number(5), number(6)
	b = b[7*8:]
	c.blob.crc, c.blob.check = le.Uint32(b), le.Uint32(b[4:])
	flags := b[8]
	c.settled, c.blob.stored, c.blob.deflated = flags&flagSettled != 0, flags&flagStored != 0, flags&flagDeflated != 0
	c.Traits = sniff.Traits{Program: sniff.Program(b[9]), Secret: flags&flagSecret != 0, Password: flags&flagPassword != 0}
}
