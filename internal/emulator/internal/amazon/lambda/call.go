package lambda

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/fnwatch/fnwatch/internal/emulator/internal/amazon/wire"
	"github.com/fnwatch/fnwatch/internal/emulator/internal/state"
)

const (
	maxRequest         = 70_167_211 // a zip of the largest size in base64, and some settings
	maxSettingsRequest = 5120
	pageSize           = 50
)

// call is one request.
type call struct {
	*Service
	w         http.ResponseWriter
	r         *http.Request
	region    string
	operation string

	// These are set during its transaction.
	tx  *state.Tx
	now time.Time
}

// none is the body of a reply that has none.
type none struct{}

// lateRefusal is an error that does not undo the transaction.
type lateRefusal struct{ error }

func (c *call) transact(fn func() error) error {
	var refusal lateRefusal
	err := c.State.Do(func(tx *state.Tx) error {
		c.tx, c.now = tx, c.Now()
		if err := fn(); !errors.As(err, &refusal) {
			return err
		}
		return nil
	})
	return cmp.Or(err, refusal.error)
}

// reply serves an operation that is one transaction.
func reply[Out any](status int, fn func(*call) (Out, error)) func(*call) error {
	return func(c *call) error {
		var out Out
		err := c.transact(func() (err error) {
			out, err = fn(c)
			return err
		})
		if err == nil {
			wire.WriteJSON(c.w, status, out)
		}
		return err
	}
}

func read[Out any](fn func(*call) (Out, error)) func(*call) error { return reply(http.StatusOK, fn) }

func remove(fn func(*call) error) func(*call) error {
	return reply(http.StatusNoContent, func(c *call) (none, error) { return none{}, fn(c) })
}

// write serves an operation that has a JSON body.
func write[In, Out any](status int, fn func(*call, In) (Out, error)) func(*call) error {
	return func(c *call) error {
		in, err := decode[In](c)
		if err != nil {
			return err
		}
		return reply(status, func(c *call) (Out, error) { return fn(c, in) })(c)
	}
}

// withCode serves an operation whose body brings code, which is received before the transaction.
func withCode[In interface{ source() codeSource }, Out any](status int, fn func(*call, In, code) (Out, error)) func(*call) error {
	return func(c *call) error {
		in, err := decode[In](c)
		if err != nil {
			return err
		}
		if image := in.source().ImageURI; image != "" {
			return reply(status, func(c *call) (Out, error) { return fn(c, in, imageCode(image)) })(c)
		}
		upload, err := c.receive(in.source())
		if err != nil {
			return err
		}
		defer upload.Discard()
		zipped, err := inspect(upload)
		if err != nil {
			return err
		}
		return reply(status, func(c *call) (Out, error) {
			c.tx.Keep(upload)
			return fn(c, in, zipped)
		})(c)
	}
}

func decode[In any](c *call) (In, error) {
	var in In
	err := json.NewDecoder(http.MaxBytesReader(c.w, c.r.Body, maxRequest-1)).Decode(&in)
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return in, tooLarge("Request must be smaller than %d bytes for the %s operation", maxRequest, c.operation)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return in, unparsable(err)
	}
	return in, nil
}

func (c *call) query(name string) string { return c.r.URL.Query().Get(name) }

// doneAt is when work that is accepted now will end.
func (c *call) doneAt() time.Time { return c.now.Add(c.Latency) }

// timestamp is now in Lambda's form, which is not quite RFC 3339.
func (c *call) timestamp() string { return c.now.UTC().Format("2006-01-02T15:04:05.000-0700") }

func (c *call) arn(kind, name string) string {
	return "arn:aws:lambda:" + c.region + ":" + c.Account + ":" + kind + ":" + name
}

// paged is the part of a list's reply that leads to the next page.
type paged struct {
	NextMarker string `json:",omitempty"`
}

// paginate returns the page that the request asks for. The items ascend by their marks, so a page
// follows on from the last even when items were deleted in between.
func paginate[T any](c *call, items []T, limit int, mark func(T) string) ([]T, paged, error) {
	asked, err := strconv.Atoi(cmp.Or(c.query("MaxItems"), strconv.Itoa(limit)))
	if err != nil || asked < 1 {
		return nil, paged{}, violation("maxItems", c.query("MaxItems"), "have value greater than or equal to 1")
	}
	marker := c.query("Marker")
	start := slices.IndexFunc(items, func(item T) bool { return mark(item) > marker })
	if start < 0 {
		return []T{}, paged{}, nil
	}
	end := start + min(asked, limit)
	if end >= len(items) {
		return items[start:], paged{}, nil
	}
	return items[start:end], paged{NextMarker: mark(items[end-1])}, nil
}

// byKey marks an item that is its own key.
func byKey(key string) string { return key }
