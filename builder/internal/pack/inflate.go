package pack

import (
	"bytes"
	"crypto/sha256"
	"io"
	"sync"

	"github.com/klauspost/compress/flate"

	"github.com/fnwatch/fnwatch/builder/internal/disk"
)

// inflaters are reused, as each holds far more memory than most files do.
var inflaters = sync.Pool{New: func() any { return flate.NewReader(nil) }}

// ReadFile returns a member's content.
func (p *Pack) ReadFile(m Member) ([]byte, error) {
	if m.File.Link != "" {
		return []byte(m.File.Link), nil
	}
	if data, intact := p.inflate(m.Content); intact {
		return data, nil
	}
	p.condemn()
	f, err := disk.Open(m.File.Disk)
	if err != nil {
		return nil, m.lost()
	}
	defer f.Close()
	data := make([]byte, m.Content.Size)
	if _, err := io.ReadFull(f, data); err != nil || sha256.Sum256(data) != m.Content.SHA256 {
		return nil, m.lost()
	}
	return data, nil
}

func (p *Pack) inflate(c *Content) (data []byte, intact bool) {
	packed := make([]byte, c.blob.length)
	if _, err := p.file.ReadAt(packed, c.blob.offset); err != nil || checksum(0, packed) != c.blob.check {
		return nil, false
	}
	if !c.blob.deflated {
		return packed, true
	}
	r := inflaters.Get().(io.Reader)
	defer inflaters.Put(r)
	_ = r.(flate.Resetter).Reset(bytes.NewReader(packed), nil) // which cannot fail
	data = make([]byte, c.Size)
	_, err := io.ReadFull(r, data)
	return data, err == nil
}
