package config

import (
	"errors"
	"reflect"
	"slices"
	"strings"

	"github.com/fnwatch/fnwatch/internal/config/yamlfile"
)

// decoder fills the types in file.go from nodes. Unlike a YAML library's, it
// carries on after a mistake, reads variables, and quotes no value.
type decoder struct {
	*problems
	// lookup is nil to check a file's shape alone, passing over what holds a variable.
	lookup func(string) (string, bool)
}

func decodeAs[T any](d decoder, n *yamlfile.Node, key string) T {
	var value T
	d.decode(n, key, reflect.ValueOf(&value).Elem())
	return value
}

// decode stores n, the value of key, in v. A null leaves v as it is.
func (d decoder) decode(n *yamlfile.Node, key string, v reflect.Value) {
	if n.Is(yamlfile.Null) {
		return
	}
	if n.Tag != "" {
		d.add(n, "%s starts with !, which YAML takes for a tag; put the value in quotes", key)
		return
	}
	if v.Kind() == reflect.Pointer {
		v.Set(reflect.New(v.Type().Elem()))
		v = v.Elem()
	}
	_, parses := reflect.TypeAssert[parser](v.Addr())
	_, hasKeys := layouts[v.Type()]
	switch {
	case v.Type() == reflect.TypeFor[jsonText]():
		v.SetString(string(d.asJSON(n, key, true)))
	case v.Kind() == reflect.Slice:
		d.list(n, key, v)
	case n.Is(yamlfile.Map) && hasKeys:
		d.fields(n, v)
	case n.Is(yamlfile.Map) && v.Kind() == reflect.Map:
		d.entries(n, key, v)
	case v.Kind() == reflect.Map, hasKeys && !parses:
		d.add(n, "%s must be a map, with one \"key: value\" a line", key)
	case !n.Is(yamlfile.Scalar):
		d.add(n, "%s must be a single value; put quotes around text that starts with a bracket", key)
	default:
		if err := d.scalar(n.Text, v); err != nil {
			d.add(n, "%s %v", key, err)
		}
	}
}

func (d decoder) list(n *yamlfile.Node, key string, v reflect.Value) {
	if n.Is(yamlfile.Map) {
		d.add(n, "%s must be a list, such as [a, b]", key)
		return
	}
	items := n.Elements()
	v.Set(reflect.MakeSlice(v.Type(), 0, len(items)))
	for _, item := range items {
		value := reflect.New(v.Type().Elem()).Elem()
		// An empty item is dropped, so that ${NAME:-} can make one optional.
		if d.decode(item, key, value); !value.IsZero() {
			v.Set(reflect.Append(v, value))
		}
	}
}

func (d decoder) fields(n *yamlfile.Node, v reflect.Value) {
	l := layouts[v.Type()]
	for _, p := range n.Pairs {
		switch field, known := l.fields[p.Key.Text]; {
		case known:
			d.decode(p.Value, p.Key.Text, v.FieldByIndex(field.Index))
		case d.blamed[p.Key] || d.full():
			d.add(p.Key, "") // only counted, so spare the search
		default:
			d.add(p.Key, "unknown key %s; %s", yamlfile.Quote(p.Key.Text), l.advise(p.Key.Text))
		}
	}
}

func (d decoder) entries(n *yamlfile.Node, key string, v reflect.Value) {
	v.Set(reflect.MakeMapWithSize(v.Type(), len(n.Pairs)))
	for _, p := range n.Pairs {
		name, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		d.decode(p.Key, "a key of "+key, name)
		d.decode(p.Value, key+" "+yamlfile.Quote(p.Key.Text), value)
		if !d.blamed[p.Key] {
			v.SetMapIndex(name, value)
		}
	}
}

func (d decoder) scalar(text string, v reflect.Value) (err error) {
	if v.Type() != reflect.TypeFor[script]() {
		if d.lookup == nil && strings.Contains(text, "${") {
			return nil
		}
		if text, err = expand(text, d.lookup); err != nil {
			return err
		}
	}
	if strings.ContainsRune(text, 0) {
		return errors.New("holds a NUL character")
	}
	switch target := v.Addr().Interface().(type) {
	case parser:
		err = target.parse(text)
	case *bool:
		*target, err = parseBool(text)
	case *int64:
		*target, err = parseCount(text)
	default:
		if choices, ok := enums[v.Type()]; ok {
			text, err = choose(text, choices)
		}
		v.SetString(text)
	}
	return err
}

// layout is the keys of one struct in file.go.
type layout struct {
	keys   []string
	fields map[string]reflect.StructField
}

// layouts holds every struct that a file can fill.
var layouts = addLayouts(map[reflect.Type]layout{}, reflect.TypeFor[file]())

func layoutOf[T any]() layout { return layouts[reflect.TypeFor[T]()] }

func addLayouts(all map[reflect.Type]layout, t reflect.Type) map[reflect.Type]layout {
	switch t.Kind() {
	case reflect.Pointer, reflect.Map, reflect.Slice:
		addLayouts(all, t.Elem())
	case reflect.Struct:
		if _, seen := all[t]; seen {
			break
		}
		l := layout{fields: map[string]reflect.StructField{}}
		for _, field := range reflect.VisibleFields(t) {
			if key := field.Tag.Get("key"); key != "" {
				l.keys, l.fields[key] = append(l.keys, key), field
			}
			addLayouts(all, field.Type)
		}
		if len(l.keys) > 0 {
			all[t] = l
		}
	}
	return all
}

func (l layout) has(key string) bool { return slices.Contains(l.keys, key) }

// advise says what an unknown key may have been meant as.
func (l layout) advise(key string) string {
	advice := `the nearest valid key is "` + nearest(key, l.keys) + `"`
	if l.has("functions") && layoutOf[function]().has(key) {
		advice += `, or move it under "defaults" or a function`
	}
	return advice
}
