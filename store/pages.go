package store

import (
	"encoding/binary"

	bolt "go.etcd.io/bbolt"
)

// The layout of bbolt's file format 2, in the machine's byte order.
const (
	metaPages      = 2
	freelistInMeta = 48 // the offset of the free list's page number

	headerSize  = 16 // a page's number (8 bytes), kind (2), elements (2) and extra pages (4)
	elementSize = 16
	bucketSize  = 16 // a bucket's root page, or zero if its one page follows, and a counter

	branchPage, leafPage, freelistPage = 0x01, 0x02, 0x10
	bucketElement                      = 0x01
	longFreelist                       = 0xFFFF // the true count comes first in the list
)

// pagesAreSound reports whether bbolt can safely read file. bbolt checks
// only its two meta pages, and trusts every other number: one flipped bit can make
// it recurse without end or allocate gigabytes, neither of which can be recovered
// from. Its own Check trusts them too.
func pagesAreSound(tx *bolt.Tx, file []byte) bool {
	size := uint64(tx.DB().Info().PageSize)
	if tx.Size() > int64(len(file)) {
		return false
	}
	p := pages{file: file, size: size, claimed: make([]bool, uint64(tx.Size())/size)}
	meta := file[uint64(tx.ID()%metaPages)*size:]
	return p.tree(p.read(uint64(tx.Cursor().Bucket().Root()))) && p.freelist(p.read(u64(meta[freelistInMeta:])))
}

type pages struct {
	file    []byte
	size    uint64
	claimed []bool
}

// claim fails for a page that is outside the file, or has an owner already.
func (p pages) claim(id uint64) bool {
	if id < metaPages || id >= uint64(len(p.claimed)) || p.claimed[id] {
		return false
	}
	p.claimed[id] = true
	return true
}

// read claims and returns a page with its extra pages, or else nil.
func (p pages) read(id uint64) []byte {
	if !p.claim(id) || u64(p.file[id*p.size:]) != id {
		return nil
	}
	end := id + 1 + u32(p.file[id*p.size+12:])
	for extra := id + 1; extra < end; extra++ {
		if !p.claim(extra) {
			return nil
		}
	}
	return p.file[id*p.size : end*p.size]
}

func (p pages) tree(page []byte) bool {
	if len(page) < headerSize {
		return false
	}
	kind, count := u16(page[8:]), u16(page[10:])
	inTree := kind == leafPage || (kind == branchPage && count > 0)
	if !inTree || headerSize+count*elementSize > uint64(len(page)) {
		return false
	}
	isSound := p.leaf
	if kind == branchPage {
		isSound = p.branch
	}
	for i := range count {
		// An element's offsets count from the element itself.
		element := page[headerSize+i*elementSize:]
		if !isSound(element) {
			return false
		}
	}
	return true
}

func (p pages) branch(element []byte) bool {
	offset, keySize, child := u32(element), u32(element[4:]), u64(element[8:])
	return offset+keySize <= uint64(len(element)) && p.tree(p.read(child))
}

func (p pages) leaf(element []byte) bool {
	flags, offset, keySize, valueSize := u32(element), u32(element[4:]), u32(element[8:]), u32(element[12:])
	if offset < elementSize || offset+keySize+valueSize > uint64(len(element)) {
		return false
	}
	switch value := element[offset+keySize:][:valueSize]; {
	case flags&bucketElement == 0:
		return true
	case len(value) < bucketSize:
		return false
	case u64(value) == 0:
		return p.tree(value[bucketSize:])
	default:
		return p.tree(p.read(u64(value)))
	}
}

func (p pages) freelist(page []byte) bool {
	if page == nil || u16(page[8:]) != freelistPage {
		return false
	}
	count, ids := u16(page[10:]), page[headerSize:]
	if count == longFreelist {
		count, ids = u64(ids), ids[8:]
	}
	if count > uint64(len(ids))/8 {
		return false
	}
	for i := range count {
		if !p.claim(u64(ids[i*8:])) {
			return false
		}
	}
	return true
}

func u16(b []byte) uint64 { return uint64(binary.NativeEndian.Uint16(b)) }
func u32(b []byte) uint64 { return uint64(binary.NativeEndian.Uint32(b)) }
func u64(b []byte) uint64 { return binary.NativeEndian.Uint64(b) }
