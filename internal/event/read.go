package event

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/fnwatch/fnwatch/internal/size"
)

// maxBytes is Google's limit on a request, and above Lambda's.
const maxBytes = 32 << 20

// ReadData reads what an event is to carry. JSON is taken as editors and shells save it, and
// anything else byte for byte. Errors call it name.
func ReadData(name string, r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxBytes+1))
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", name, err)
	}
	if len(data) > maxBytes {
		return nil, fmt.Errorf("%s is over %s, which neither cloud accepts; send a smaller event", name, size.Format(maxBytes))
	}
	if text := asText(data); json.Valid(text) {
		return text, nil
	}
	return data, nil
}

func asText(data []byte) []byte {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data) // What cannot be decoded is no JSON.
	return text
}

// Read reads a JSON event as editors and shells save it. Errors call it name.
func Read(name string, r io.Reader) ([]byte, error) {
	data, err := ReadData(name, r)
	if err != nil {
		return nil, err
	}
	data = asText(data)
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(data, new(json.RawMessage))); ok {
		line := 1 + strings.Count(string(data[:max(0, syntax.Offset-1)]), "\n")
		return nil, fmt.Errorf(`%s is not JSON: line %d: %w; give an event such as {"id": 1}`, name, line, syntax)
	}
	return data, nil
}

// ReadFile is [Read] on a file. With no path, the event is {}.
func ReadFile(path string) ([]byte, error) {
	if path == "" {
		return []byte("{}"), nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the event: %w", err)
	}
	defer file.Close()
	return Read(path, file)
}
