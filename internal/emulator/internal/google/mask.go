package google

import (
	"net/http"
	"reflect"
	"slices"
	"strings"

	"github.com/fnwatch/fnwatch/internal/emulator/internal/state"
	"github.com/fnwatch/fnwatch/internal/lazy"
)

// mask lists the fields that a PATCH sets, as camel-case paths. An empty mask
// stands for every field.
type mask []string

var snakeJoint = lazy.Regexp(`_[a-z]`)

// readMask takes both spellings: build_config.source and buildConfig.source.
func readMask(r *http.Request) mask {
	text := snakeJoint().ReplaceAllStringFunc(r.URL.Query().Get("updateMask"), func(joint string) string {
		return strings.ToUpper(joint[1:])
	})
	return strings.FieldsFunc(text, func(c rune) bool { return c == ',' })
}

// covers reports whether the mask sets the field at path, or a part of it.
func (m mask) covers(path string) bool {
	return len(m) == 0 || slices.ContainsFunc(m, func(p string) bool {
		return strings.HasPrefix(path+".", p+".") || strings.HasPrefix(p, path+".")
	})
}

// patched returns a copy of current with the masked fields of request. A masked
// field that the request lacks is cleared, and a map is replaced whole.
func patched[T any](current, request *T, m mask) (*T, error) {
	if len(m) == 0 {
		return resent(request), nil
	}
	result, request := state.Clone(current), resent(request)
	for _, path := range m {
		to, from := reflect.ValueOf(result), reflect.ValueOf(request)
		for name := range strings.SplitSeq(path, ".") {
			if to, from = field(to, name), field(from, name); !to.IsValid() {
				return nil, invalidArgument.errorf("Invalid updateMask: %q is not a field that can be updated", path)
			}
		}
		to.Set(from)
	}
	return result, nil
}

// field finds a field by its JSON name in the struct that parent points to,
// making the struct if need be. It returns the zero Value if there is none.
func field(parent reflect.Value, name string) reflect.Value {
	if parent.Kind() != reflect.Pointer || parent.Type().Elem().Kind() != reflect.Struct {
		return reflect.Value{}
	}
	if parent.IsNil() {
		parent.Set(reflect.New(parent.Type().Elem()))
	}
	for f, value := range parent.Elem().Fields() {
		if tag, _, _ := strings.Cut(f.Tag.Get("json"), ","); tag == name && tag != "-" {
			return value
		}
	}
	return reflect.Value{}
}
