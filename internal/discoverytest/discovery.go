// Package discoverytest holds the traffic of a test to Google's own descriptions of its
// APIs, which ship in google.golang.org/api. The provider and the local cloud share the
// Go types of those APIs, so without it they could agree on a path, an enum or a field
// mask that Google does not have.
package discoverytest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
)

// Check returns next, with every call to a Google API checked, and its reply too.
func Check(t testing.TB, next http.Handler) http.Handler { return checking(t, next, true) }

// CheckReplies is [Check] for tests that send bad requests on purpose.
func CheckReplies(t testing.TB, next http.Handler) http.Handler { return checking(t, next, false) }

var apiPath = regexp.MustCompile(`^(/upload)?/(v[123]|storage/v1|apis)/`)

func checking(t testing.TB, next http.Handler, requests bool) http.Handler {
	if _, err := methods(); err != nil {
		t.Fatalf("cannot read Google's discovery documents: %v", err)
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !apiPath.MatchString(r.URL.Path) {
			next.ServeHTTP(w, r)
			return
		}
		var request bytes.Buffer
		r.Body = io.NopCloser(io.TeeReader(r.Body, &request))
		reply := &recorder{ResponseWriter: w, status: http.StatusOK}
		next.ServeHTTP(reply, r)
		e := exchange{request: r, requestBody: request.Bytes(), checksRequest: requests}
		if reply.status == http.StatusOK && r.URL.Query().Get("alt") != "media" {
			e.replyBody = reply.body.Bytes()
		}
		if err := e.check(); err != nil {
			t.Errorf("%s %s is not as Google describes it: %v", r.Method, r.URL.Path, err)
		}
	})
}

type recorder struct {
	http.ResponseWriter
	status int
	body   bytes.Buffer
}

func (r *recorder) WriteHeader(status int) {
	r.status = status
	r.ResponseWriter.WriteHeader(status)
}

func (r *recorder) Write(p []byte) (int, error) {
	r.body.Write(p)
	return r.ResponseWriter.Write(p)
}

// exchange is one call. It has no reply if that was an error or a download.
type exchange struct {
	request                *http.Request
	requestBody, replyBody []byte
	checksRequest          bool
}

// check passes if any method fits, as several APIs share a path.
func (e exchange) check() error {
	all, _ := methods() // checking has seen the error
	path, upload := strings.CutPrefix(e.request.URL.EscapedPath(), "/upload")
	var faults []error
	for _, m := range all {
		resumes := upload && e.request.Method == http.MethodPut && m.HTTPMethod == http.MethodPost
		if (m.HTTPMethod != e.request.Method && !resumes) || !m.matches(path) {
			continue
		}
		err := m.checkBody(m.Response, e.replyBody)
		if e.checksRequest && !upload {
			err = errors.Join(err, m.checkQuery(e.request.URL.Query()), m.checkBody(m.Request, e.requestBody))
		}
		if err == nil {
			return nil
		}
		faults = append(faults, fmt.Errorf("%s: %w", m.ID, err))
	}
	if faults == nil && e.checksRequest {
		return errors.New("there is no such method")
	}
	return errors.Join(faults...)
}

// document is a discovery document.
type document struct {
	ServicePath string
	Parameters  map[string]*schema
	Schemas     map[string]*schema
	resource
}

type resource struct {
	Methods   map[string]*method
	Resources map[string]resource
}

type method struct {
	ID, HTTPMethod, Path, FlatPath string
	Parameters                     map[string]*schema
	Request, Response              *schema

	api     *document
	matches func(path string) bool
}

var apis = []string{
	"artifactregistry/v1", "cloudbuild/v1", "cloudfunctions/v1", "cloudfunctions/v2", "cloudresourcemanager/v1", "eventarc/v1",
	"logging/v2", "monitoring/v3", "run/v1", "run/v2", "serviceusage/v1", "storage/v1",
}

var methods = sync.OnceValues(func() (all []*method, err error) {
	dir, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "google.golang.org/api").Output()
	if err != nil {
		return nil, err
	}
	for _, api := range apis {
		data, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(dir)), api, filepath.Dir(api)+"-api.json"))
		if err != nil {
			return nil, err
		}
		d := new(document)
		if err := json.Unmarshal(data, d); err != nil {
			return nil, err
		}
		all = d.appendMethods(all, d.resource)
	}
	return all, nil
})

var placeholder = regexp.MustCompile(`\\\{[^}]+\}`)

func (d *document) appendMethods(all []*method, r resource) []*method {
	for _, m := range r.Methods {
		template := m.Path
		if m.FlatPath != "" {
			template = m.FlatPath
		}
		segment := "[^/]+"
		if strings.HasSuffix(m.ID, ".metricDescriptors.get") { // a metric's type has slashes
			segment = ".+"
		}
		pattern := sync.OnceValue(func() *regexp.Regexp {
			return regexp.MustCompile("^/" + d.ServicePath + placeholder.ReplaceAllString(regexp.QuoteMeta(template), segment) + "$")
		})
		ending := template[strings.LastIndexByte(template, '}')+1:]
		start, _, _ := strings.Cut("/"+d.ServicePath+template, "{")
		m.api, m.matches = d, func(path string) bool {
			return strings.HasSuffix(path, ending) && strings.HasPrefix(path, start) && pattern().MatchString(path)
		}
		all = append(all, m)
	}
	for _, inner := range r.Resources {
		all = d.appendMethods(all, inner)
	}
	return all
}
