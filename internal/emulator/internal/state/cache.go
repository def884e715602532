package state

import (
	"bytes"
	"reflect"
)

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

// unshare replaces all that v refers to with copies. v must have been decoded from JSON, so that
// its unexported fields, such as a time's, hold nothing that can be changed.
func unshare(v reflect.Value) {
	if !v.CanSet() && v.Kind() != reflect.Struct {
		return
	}
	copyOf := func(original reflect.Value) reflect.Value {
		twin := reflect.New(original.Type()).Elem()
		twin.Set(original)
		unshare(twin)
		return twin
	}
	switch kind := v.Kind(); {
	case kind == reflect.Struct:
		for _, field := range v.Fields() {
			unshare(field)
		}
	case kind == reflect.Pointer && !v.IsNil():
		v.Set(copyOf(v.Elem()).Addr())
	case kind == reflect.Interface && !v.IsNil():
		v.Set(copyOf(v.Elem()))
	case kind == reflect.Slice && !v.IsNil():
		v.Set(reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v))
		for i := range v.Len() {
			unshare(v.Index(i))
		}
	case kind == reflect.Map && !v.IsNil():
		twin := reflect.MakeMapWithSize(v.Type(), v.Len())
		for key, value := range v.Seq2() {
			twin.SetMapIndex(key, copyOf(value))
		}
		v.Set(twin)
	}
}
