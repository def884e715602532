package google

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"google.golang.org/api/googleapi"

	"github.com/fnwatch/fnwatch/internal/emulator/internal/google/filter"
)

// maxJSON bounds a request that carries no source code.
const maxJSON = 10 << 20

// decode reads a JSON body. Like Google, it refuses fields that it does not know.
func decode[T any](body io.Reader) (*T, error) {
	value := new(T)
	decoder := json.NewDecoder(io.LimitReader(body, maxJSON))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(value); err != nil && !errors.Is(err, io.EOF) {
		return nil, invalidArgument.errorf("Invalid JSON payload received: %v", err)
	}
	return value, nil
}

func writeJSON[T any](w http.ResponseWriter, status int, value T) {
	w.Header().Set("Content-Type", "application/json; charset=UTF-8")
	w.WriteHeader(status)
	_, _ = w.Write(encode(value)) // Only a caller that has gone can make this fail.
}

// encode marshals one of the API's own types, which cannot fail.
func encode[T any](value T) []byte {
	marshal := func() ([]byte, error) { return json.Marshal(value) }
	if own, ok := any(value).(json.Marshaler); ok && !reflect.ValueOf(value).IsZero() {
		marshal = own.MarshalJSON // Package json would scan its output all over again.
	}
	data, err := marshal()
	if err != nil {
		panic(err)
	}
	return data
}

// resent returns one of the API's own types as it would be if it were sent on, without its empty lists and maps.
func resent[T any](value T) (duplicate T) {
	if err := json.Unmarshal(encode(value), &duplicate); err != nil {
		panic(err)
	}
	return duplicate
}

// typed encodes a message as a protobuf Any.
func typed[T any](name string, message T) googleapi.RawMessage {
	fields := strings.TrimPrefix(string(encode(message)), "{")
	if fields != "}" {
		fields = "," + fields
	}
	return fmt.Appendf(nil, `{"@type":"type.googleapis.com/google.%s"%s`, name, fields)
}

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339Nano) }

// origin is the address at which the caller reached the emulator. Nothing
// stored may hold it, as every process listens on a port of its own.
func origin(r *http.Request) string {
	if local, ok := r.Context().Value(http.LocalAddrContextKey).(net.Addr); ok && strings.Contains(r.Host, RunHost) {
		return "http://" + local.String() // Not every program can resolve that name.
	}
	return "http://" + r.Host
}

// number reads an optional whole number from a query.
func number(query url.Values, key string) (int64, error) {
	n, err := strconv.ParseInt(cmp.Or(query.Get(key), "0"), 10, 64)
	if err != nil || n < 0 {
		return 0, invalidArgument.errorf("Invalid value for %s: %q", key, query.Get(key))
	}
	return n, nil
}

// pager cuts one page out of a list.
type pager struct {
	size       int64
	token      string
	descending bool
}

func queryPager(r *http.Request, sizeKey string) (pager, error) {
	size, err := number(r.URL.Query(), sizeKey)
	return pager{size: size, token: r.URL.Query().Get("pageToken")}, err
}

// matching drops the items that do not satisfy a filter.
func matching[T json.Marshaler](text string, items []T) ([]T, error) {
	f, err := filter.Parse(text)
	if err != nil {
		return nil, invalidArgument.errorf("Unparseable filter: %v", err)
	}
	return slices.DeleteFunc(items, func(item T) bool { return !f.Match(item) }), nil
}

// listed answers an ordinary list request: it filters items and pages them.
func listed[T json.Marshaler](r *http.Request, filter string, items []T, key func(T) string) ([]T, string, error) {
	p, err := queryPager(r, "pageSize")
	if err != nil {
		return nil, "", err
	}
	if items, err = matching(filter, items); err != nil {
		return nil, "", err
	}
	return page(p, items, key)
}

// page sorts items by key and returns one page with the token of the next. A
// token holds the last key served, so that a list which changes between pages
// neither repeats nor skips an item.
func page[T any](p pager, items []T, key func(T) string) ([]T, string, error) {
	const defaultSize, maxSize = 50, 1000
	order := strings.Compare
	if p.descending {
		order = func(a, b string) int { return strings.Compare(b, a) }
	}
	after, err := base64.RawURLEncoding.DecodeString(p.token)
	if err != nil || p.size < 0 {
		return nil, "", invalidArgument.errorf("Invalid page token or page size")
	}
	if p.token != "" {
		items = slices.DeleteFunc(items, func(item T) bool { return order(key(item), string(after)) <= 0 })
	}
	slices.SortFunc(items, func(a, b T) int { return order(key(a), key(b)) })
	size := int(min(cmp.Or(p.size, defaultSize), maxSize))
	if len(items) <= size {
		return items, "", nil
	}
	return items[:size], base64.RawURLEncoding.EncodeToString([]byte(key(items[size-1]))), nil
}
