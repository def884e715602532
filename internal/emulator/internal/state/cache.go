package state

import "bytes"

// maxParsed bounds how many documents a store remembers.
const maxParsed = 512

// parsed remembers what the bytes of each file decoded to, since most calls read a document that
// has not changed, and decoding is most of their cost. Every read still compares the file's bytes.
type parsed map[string]parsedFile

type parsedFile struct {
	data []byte
	doc  *document
}

func (p parsed) get(file string, data []byte) *document {
	if known := p[file]; bytes.Equal(known.data, data) {
		return known.doc
	}
	return nil
}

func (p parsed) put(file string, data []byte, doc *document) {
	if len(p) >= maxParsed {
		clear(p)
	}
	p[file] = parsedFile{data, doc}
}
