// Package event writes the events that the clouds send to functions, and reads a Lambda function's
// reply as API Gateway does.
//
// Events are written from types of its own, as those of aws-lambda-go cannot tell a missing field
// from an empty one. The tests read every event back into those types.
package event

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/fnwatch/fnwatch/internal/lazy"
	"github.com/fnwatch/fnwatch/internal/serve/route"
)

const (
	account     = "000000000000"
	gatewayTime = "02/Jan/2006:15:04:05 -0700"
)

// Format is a version of API Gateway's payload.
type Format int

const (
	// V2 is the format of HTTP APIs and function URLs.
	V2 Format = iota
	// V1 is the format of REST APIs.
	V1
)

// Request is an HTTP request on its way to a function.
type Request struct {
	Method string
	URL    *url.URL // its path and query
	Header http.Header
	Body   []byte
	// Host and SourceIP default to this machine.
	Host, SourceIP string
}

var requestLine = lazy.Regexp(`^\s*(?:([A-Za-z]+)\s+)?(/\S*)\s*$`)

// ParseRequest reads a request such as "POST /orders?x=1". A path alone is a GET.
// A body is declared as JSON if it is that, and else as text.
func ParseRequest(line string, body []byte) (Request, error) {
	m := requestLine().FindStringSubmatch(line)
	if m == nil {
		return Request{}, fmt.Errorf(`%q is not a request; write a method and a path, such as "POST /orders?x=1"`, line)
	}
	target, err := url.ParseRequestURI(m[2])
	if err != nil {
		return Request{}, fmt.Errorf("%q is not a request: %w; write a literal %% as %%25", line, err)
	}
	r := Request{Method: strings.ToUpper(cmp.Or(m[1], http.MethodGet)), URL: target, Body: body, Header: http.Header{"User-Agent": {"fnwatch"}, "Accept": {"*/*"}}}
	if json.Valid(body) {
		r.Header.Set("Content-Type", "application/json")
	} else if len(body) > 0 {
		r.Header.Set("Content-Type", http.DetectContentType(body))
	}
	return r, nil
}

// Gateway returns the event that API Gateway makes of r. The best of routes that matches gives the
// route and its path parameters; if none does, the event is that of a catch-all route.
func (r Request) Gateway(format Format, routes []route.Route) []byte {
	r.Host, r.SourceIP = cmp.Or(r.Host, "localhost"), cmp.Or(r.SourceIP, "127.0.0.1")
	matched, variables := route.Pick(routes, r.Method, r.URL.EscapedPath())
	if format == V2 {
		return encode(r.v2(cmp.Or(matched, route.Default), variables))
	}
	if matched.Path() == "" {
		matched, variables = route.Pick([]route.Route{"ANY /", "ANY /{proxy+}"}, r.Method, r.URL.EscapedPath())
	}
	return encode(r.v1(matched, variables))
}

// object is a JSON object, whose values are of any JSON type.
type object = map[string]any

func (r Request) v2(matched route.Route, variables map[string]string) object {
	headers, query := map[string]string{}, map[string]string{}
	for name, values := range r.headers() {
		headers[strings.ToLower(name)] = strings.Join(values, ",")
	}
	for name, values := range r.query() {
		query[name] = strings.Join(values, ",")
	}
	delete(headers, "cookie")
	context := r.context()
	context["routeKey"], context["stage"] = matched, "$default"
	context["time"], context["timeEpoch"] = time.Now().UTC().Format(gatewayTime), time.Now().UnixMilli()
	context["http"] = object{"method": r.Method, "path": r.URL.Path, "protocol": "HTTP/1.1", "sourceIp": r.SourceIP, "userAgent": r.Header.Get("User-Agent")}
	event := object{
		"version": "2.0", "routeKey": matched, "rawPath": r.URL.EscapedPath(), "rawQueryString": r.URL.RawQuery,
		"headers": headers, "requestContext": context, "isBase64Encoded": false,
	}
	if cookies := r.cookies(); len(cookies) > 0 {
		event["cookies"] = cookies
	}
	if len(query) > 0 {
		event["queryStringParameters"] = query
	}
	if len(variables) > 0 {
		event["pathParameters"] = variables
	}
	r.addBody(event, isText(r.Header))
	return event
}

func (r Request) v1(matched route.Route, variables map[string]string) object {
	headers, query := r.headers(), r.query()
	context := r.context()
	context["resourceId"], context["resourcePath"], context["stage"] = "local", matched.Path(), "local"
	context["httpMethod"], context["path"], context["protocol"] = r.Method, r.URL.EscapedPath(), "HTTP/1.1"
	context["requestTime"], context["requestTimeEpoch"] = time.Now().UTC().Format(gatewayTime), time.Now().UnixMilli()
	context["identity"] = object{"sourceIp": r.SourceIP, "userAgent": r.Header.Get("User-Agent")}
	event := object{
		"resource": matched.Path(), "path": r.URL.EscapedPath(), "httpMethod": r.Method,
		"headers": lastOfEach(headers), "multiValueHeaders": headers,
		"queryStringParameters": lastOfEach(query), "multiValueQueryStringParameters": query,
		"pathParameters": variables, "stageVariables": nil, "requestContext": context, "body": nil, "isBase64Encoded": false,
	}
	r.addBody(event, true)
	return event
}

// context returns what the request contexts of both formats have.
func (r Request) context() object {
	prefix, _, _ := strings.Cut((&url.URL{Host: r.Host}).Hostname(), ".")
	return object{"accountId": account, "apiId": "local", "domainName": r.Host, "domainPrefix": prefix, "requestId": NewID()}
}

// headers returns the request's headers, with those that the gateway adds.
func (r Request) headers() http.Header {
	headers := http.Header{"Host": {r.Host}, "X-Forwarded-Port": {cmp.Or((&url.URL{Host: r.Host}).Port(), "80")}, "X-Forwarded-Proto": {"http"}}
	for name, values := range r.Header {
		if !slices.Contains([]string{"Connection", "Expect", "Keep-Alive"}, name) {
			headers[name] = values
		}
	}
	headers.Set("X-Forwarded-For", strings.Join(slices.Concat(r.Header["X-Forwarded-For"], []string{r.SourceIP}), ", "))
	headers.Set("Content-Length", strconv.Itoa(len(r.Body)))
	return headers
}

// query is nil without one. A semicolon is plain text, where net/url would drop its pair.
func (r Request) query() url.Values {
	if r.URL.RawQuery == "" {
		return nil
	}
	query, _ := url.ParseQuery(strings.ReplaceAll(r.URL.RawQuery, ";", "%3B")) // A malformed pair is still in the raw query.
	return query
}

func (r Request) cookies() (cookies []string) {
	for cookie := range strings.SplitSeq(strings.Join(r.Header["Cookie"], ";"), ";") {
		if cookie = strings.TrimSpace(cookie); cookie != "" {
			cookies = append(cookies, cookie)
		}
	}
	return cookies
}

func (r Request) addBody(event object, mayBeText bool) {
	switch {
	case len(r.Body) == 0:
	case mayBeText && utf8.Valid(r.Body):
		event["body"] = string(r.Body)
	default:
		event["body"], event["isBase64Encoded"] = base64.StdEncoding.EncodeToString(r.Body), true
	}
}

// isText reports whether an HTTP API passes a body on as it is. It encodes all others, forms too.
func isText(header http.Header) bool {
	kind, _, _ := mime.ParseMediaType(header.Get("Content-Type"))
	return strings.HasPrefix(kind, "text/") || slices.Contains([]string{"application/json", "application/xml", "application/javascript"}, kind)
}

func lastOfEach(all map[string][]string) map[string]string {
	if all == nil {
		return nil
	}
	last := map[string]string{}
	for name, values := range all {
		last[name] = values[len(values)-1]
	}
	return last
}

func encode(event object) []byte {
	var buf bytes.Buffer
	encoder := json.NewEncoder(&buf)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(event) // It holds only what JSON can.
	return bytes.TrimSuffix(buf.Bytes(), []byte("\n"))
}

// NewID returns a random id in the form of a UUID.
func NewID() string {
	var b [16]byte
	rand.Read(b[:])
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}
