package state

import (
	"reflect"
	"sync"
)

// Clone returns a deep copy of a value that JSON could hold. What its unexported fields refer to,
// such as a time's zone, stays shared.
func Clone[T any](value T) T {
	unshare(reflect.ValueOf(&value).Elem())
	return value
}

// unshare replaces all that v refers to with copies.
func unshare(v reflect.Value) {
	switch kind := v.Kind(); {
	case kind == reflect.Struct:
		for _, i := range referringFields(v.Type()) {
			unshare(v.Field(i))
		}
	case !refers(v.Type()) || v.IsNil():
	case kind == reflect.Pointer:
		v.Set(copyOf(v.Elem()).Addr())
	case kind == reflect.Interface:
		v.Set(copyOf(v.Elem()))
	case kind == reflect.Slice:
		v.Set(reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v))
		if refers(v.Type().Elem()) {
			for i := range v.Len() {
				unshare(v.Index(i))
			}
		}
	case kind == reflect.Map:
		twin := reflect.MakeMapWithSize(v.Type(), v.Len())
		for key, value := range v.Seq2() {
			twin.SetMapIndex(key, copyOf(value))
		}
		v.Set(twin)
	}
}

func copyOf(original reflect.Value) reflect.Value {
	twin := reflect.New(original.Type()).Elem()
	twin.Set(original)
	unshare(twin)
	return twin
}

// refers reports whether a plain copy of a t might share memory with the original.
func refers(t reflect.Type) bool {
	kind := t.Kind()
	return kind == reflect.Struct || kind == reflect.Pointer || kind == reflect.Interface || kind == reflect.Slice || kind == reflect.Map
}

// referring holds what referringFields has found for each type. The clouds' types have dozens of
// fields, and to look them up for each value would be most of a copy's cost.
var referring sync.Map

func referringFields(t reflect.Type) []int {
	if known, ok := referring.Load(t); ok {
		return known.([]int)
	}
	var fields []int
	for field := range t.Fields() {
		embedsStruct := field.Anonymous && field.Type.Kind() == reflect.Struct
		if embedsStruct || (field.IsExported() && refers(field.Type)) {
			fields = append(fields, field.Index[0])
		}
	}
	referring.Store(t, fields)
	return fields
}
