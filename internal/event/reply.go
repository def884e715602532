package event

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
)

// Reply is the HTTP response that a caller gets.
type Reply struct {
	Status int
	Header http.Header
	Body   []byte
}

// Message returns a reply in the form that API Gateway gives its own.
func Message(status int, message string) Reply {
	return Reply{status, http.Header{"Content-Type": {"application/json"}}, encode(object{"message": message})}
}

// Failure returns what the caller gets when the function throws, times out or answers in a way
// that the gateway cannot read.
func Failure(format Format) Reply {
	if format == V1 {
		return Message(http.StatusBadGateway, "Internal server error")
	}
	return Message(http.StatusInternalServerError, "Internal Server Error")
}

// ReadReply turns what a function returned into a response. If it is malformed, the error says
// how, and the reply is [Failure].
func ReadReply(format Format, payload []byte) (Reply, error) {
	reply, err := readReply(format, payload)
	if err != nil {
		return Failure(format), fmt.Errorf("API Gateway cannot read the function's reply: %w", err)
	}
	return reply, nil
}

func readReply(format Format, payload []byte) (Reply, error) {
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(payload, &fields) // What is no object has no fields.
	switch {
	case fields["statusCode"] != nil:
	case format == V1:
		return Reply{}, errors.New("it has no statusCode, which payload v1 needs; return {statusCode, body}")
	default:
		return inferReply(payload), nil
	}
	if format == V1 {
		for _, name := range slices.Sorted(maps.Keys(fields)) {
			if !slices.Contains([]string{"statusCode", "headers", "multiValueHeaders", "body", "isBase64Encoded"}, name) {
				return Reply{}, fmt.Errorf("payload v1 has no field %q; remove it", name)
			}
		}
	}
	var written proxyReply
	if err := json.Unmarshal(payload, &written); err != nil {
		return Reply{}, errors.New("body and each header must be a string, and cookies a list; use JSON.stringify or its like for the body")
	}
	usualType := "application/json"
	if format == V2 {
		usualType, written.MultiValueHeaders = "text/plain; charset=utf-8", nil // An HTTP API ignores those.
	}
	reply, err := written.head(usualType)
	reply.Body = []byte(written.Body)
	if err == nil && written.IsBase64Encoded {
		if reply.Body, err = base64.StdEncoding.DecodeString(string(written.Body)); err != nil {
			err = errors.New("isBase64Encoded is true, and the body is not base64")
		}
	}
	return reply, err
}

// inferReply answers with a value that has no statusCode: a string as its text, the rest as JSON.
func inferReply(payload []byte) Reply {
	var text string
	if bytes.HasPrefix(payload, []byte(`"`)) && json.Unmarshal(payload, &text) == nil {
		payload = []byte(text)
	}
	return Reply{http.StatusOK, http.Header{"Content-Type": {"application/json"}}, payload}
}

// preludeType marks a stream that starts with its status and headers, as JSON and eight NULs.
const preludeType = "application/vnd.awslambda.http-integration-response"

// ReadStream reads the status and headers of a streamed reply, and returns the rest as its body.
func ReadStream(contentType string, stream io.Reader) (Reply, io.Reader, error) {
	if contentType != preludeType {
		return Reply{Status: http.StatusOK, Header: http.Header{"Content-Type": {contentType}}}, stream, nil
	}
	var written proxyReply
	decoder := json.NewDecoder(stream)
	err := decoder.Decode(&written)
	body := bufio.NewReader(io.MultiReader(decoder.Buffered(), stream))
	if err == nil {
		_, err = body.Discard(8)
	}
	if err != nil && !errors.Is(err, io.EOF) { // A stream with no body has no prelude either.
		return Reply{}, nil, fmt.Errorf("the stream does not start with its status and headers: %w", err)
	}
	written.StatusCode = cmp.Or(written.StatusCode, "200")
	reply, err := written.head("application/octet-stream")
	return reply, body, err
}

type proxyReply struct {
	StatusCode        scalar
	Headers           map[string]scalar
	MultiValueHeaders map[string][]scalar
	Cookies           []string
	Body              scalar
	IsBase64Encoded   bool
}

func (p proxyReply) header() http.Header {
	header := http.Header{}
	for name, values := range p.MultiValueHeaders {
		for _, value := range values {
			header.Add(name, string(value))
		}
	}
	for name, value := range p.Headers {
		if !slices.Contains(header.Values(name), string(value)) {
			header.Add(name, string(value))
		}
	}
	for _, cookie := range p.Cookies {
		header.Add("Set-Cookie", cookie)
	}
	// The gateway frames the body itself.
	for _, name := range []string{"Content-Length", "Transfer-Encoding", "Connection"} {
		header.Del(name)
	}
	return header
}

func (p proxyReply) head(usualType string) (Reply, error) {
	status, _ := strconv.Atoi(string(p.StatusCode))
	if status < 200 || status > 599 {
		return Reply{}, errors.New("statusCode must be a number from 200 to 599")
	}
	header := p.header()
	header.Set("Content-Type", cmp.Or(header.Get("Content-Type"), usualType))
	return Reply{Status: status, Header: header}, nil
}

// scalar is a string, or a number or boolean as its text.
type scalar string

func (s *scalar) UnmarshalJSON(data []byte) error {
	if bytes.ContainsAny(data[:1], `"{[n`) {
		return json.Unmarshal(data, (*string)(s))
	}
	*s = scalar(data)
	return nil
}
