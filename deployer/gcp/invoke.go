package gcp

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	v1 "google.golang.org/api/cloudfunctions/v1"

	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/size"
)

// maxResponse is Cloud Run's own limit on a response that is not streamed.
const maxResponse = 32 << 20

func (f *function) Invoke(ctx context.Context, alias string, payload []byte) (deployer.Response, error) {
	return f.Call(ctx, deployer.Call{Alias: alias, Payload: payload})
}

func (f *function) Call(ctx context.Context, call deployer.Call) (r deployer.Response, err error) {
	defer f.conceal(ctx, &err)
	s, err := f.observed()
	if err != nil {
		return r, err
	}
	if call.Version == deployer.Latest {
		call.Version = s.version
	}
	started := time.Now()
	switch {
	case s.generation != 1:
		r, err = f.callService(ctx, s, call)
	case call.Alias != "":
		return r, f.CheckAlias(call.Alias)
	case call.Version != "" && call.Version != s.version:
		err = fmt.Errorf("generation 1 keeps only its present version, which is %s", s.version)
	case call.Method != "" && s.url == "":
		err = errors.New("it is an event function, which takes no HTTP request; send it an event")
	case call.Method != "":
		r, err = f.request(ctx, s, s.url, call)
		r.Version = s.version
	default:
		r, err = f.callGen1(ctx, s, call.Payload)
	}
	if err != nil {
		return deployer.Response{}, fmt.Errorf("cannot invoke %s: %w", f.target.Name, err)
	}
	if call.Logs {
		r.Logs = f.recentLogs(ctx, r.Version, started)
	}
	return r, nil
}

// callGen1 goes through the API, which serves every kind of trigger.
func (f *function) callGen1(ctx context.Context, s *state, payload []byte) (deployer.Response, error) {
	if err := f.pace.calls.Wait(ctx); err != nil {
		return deployer.Response{}, err
	}
	// The function's own timeout bounds this call.
	answer, err := gen1{f}.functions().Call(f.id(), &v1.CallFunctionRequest{Data: string(payload)}).Context(ctx).Do()
	switch {
	case err != nil:
		return deployer.Response{}, classify(err)
	case answer.Error != "":
		return deployer.Response{Body: []byte(answer.Error), Version: s.version, Failure: "error"}, nil
	}
	return deployer.Response{Body: []byte(answer.Result), Version: s.version}, nil
}

// callService sends a request to the address of the alias or the revision that call names.
func (f *function) callService(ctx context.Context, s *state, call deployer.Call) (deployer.Response, error) {
	alias, err := f.aliasFor(ctx, s, call)
	if err != nil {
		return deployer.Response{}, err
	}
	if alias.Name == "" {
		if alias, err = f.tagForCall(ctx, call.Version); alias.Name != "" {
			defer f.untag(ctx, alias.Name)
		}
		if err != nil {
			return deployer.Response{}, err
		}
	}
	if alias.URL == "" {
		return deployer.Response{}, fmt.Errorf("it has no address yet; push %s until a deploy works", f.target.Name)
	}
	r, err := f.request(ctx, s, alias.URL, call)
	if len(alias.Routes) == 1 {
		r.Version = s.resolve(alias.Routes[0].Version)
	}
	return r, err
}

// aliasFor returns an alias that leads where call should go. It is the zero value for
// a revision that no alias leads to alone.
func (f *function) aliasFor(ctx context.Context, s *state, call deployer.Call) (deployer.Alias, error) {
	name := cmp.Or(call.Alias, deployer.Traffic)
	if call.Version == "" && name == deployer.Traffic {
		if s.run != nil {
			return readAliases(s.run)[0], nil
		}
		return deployer.Alias{Name: name, URL: s.serviceURL}, nil
	}
	service, err := f.getService(ctx)
	if err != nil {
		return deployer.Alias{}, err
	}
	aliases := lasting(readAliases(service))
	if call.Version == "" {
		if i := indexAlias(aliases, name); i >= 0 {
			return aliases[i], nil
		}
		return deployer.Alias{}, f.noAlias(name)
	}
	isLatest := call.Version == shortName(service.LatestReadyRevision) && call.Version == s.version
	i := slices.IndexFunc(aliases, func(a deployer.Alias) bool {
		target := a.Routes[0].Version
		return len(a.Routes) == 1 && (target == call.Version || (target == deployer.Latest && isLatest))
	})
	if i < 0 {
		return deployer.Alias{}, nil
	}
	return aliases[i], nil
}

// request sends call to address over HTTP, as a CloudEvent if the function expects one.
func (f *function) request(ctx context.Context, s *state, address string, call deployer.Call) (deployer.Response, error) {
	if call.Path != "" {
		address += "/" + strings.TrimPrefix(call.Path, "/")
	}
	req, err := http.NewRequestWithContext(ctx, cmp.Or(call.Method, http.MethodPost), address, bytes.NewReader(call.Payload))
	if err != nil {
		return deployer.Response{}, err
	}
	if call.Method == "" || len(call.Payload) > 0 {
		req.Header.Set("Content-Type", "application/json")
	}
	if call.Method == "" {
		if err := f.markAsEvent(ctx, s, req.Header); err != nil {
			return deployer.Response{}, err
		}
	}
	for name, values := range call.Header {
		req.Header[http.CanonicalHeaderKey(name)] = values
	}
	token, err := f.provider.login.identity(ctx, cmp.Or(s.serviceURL, s.url)) // for a tag too, the audience is the plain address
	if err != nil {
		return deployer.Response{}, err
	}
	if req.Header.Get("Authorization") == "" {
		setBearer(req.Header, token)
	} else { // Google reads this one first, and leaves the other to the function
		req.Header.Set("X-Serverless-Authorization", "Bearer "+token)
	}
	resp, err := f.clients.signed.Do(req) // follows no redirect, and stays on a custom endpoint's host
	if err != nil {
		return deployer.Response{}, err
	}
	defer resp.Body.Close()
	r := deployer.Response{Status: resp.StatusCode}
	if resp.StatusCode >= http.StatusBadRequest {
		r.Failure = "HTTP " + resp.Status
	}
	if r.Body, err = io.ReadAll(io.LimitReader(resp.Body, maxResponse+1)); len(r.Body) > maxResponse {
		err = fmt.Errorf("it ran, but its response is over %s", size.Format(maxResponse))
	}
	return r, classify(err)
}

// markAsEvent adds a CloudEvent's headers, if the function has an event trigger or
// is a sandbox of one that has.
func (f *function) markAsEvent(ctx context.Context, s *state, h http.Header) (err error) {
	t := f.declaredTrigger()
	switch {
	case f.spec.Sandbox != "":
		_, t, err = f.readOwner(ctx)
	case s.generation == onRun && f.spec.Settings.GCP.Trigger != nil: // which saves a search of Eventarc
	default:
		t, err = f.triggerOf(ctx, s)
	}
	if hasStatus(err, http.StatusForbidden) { // Eventarc may be switched off
		return nil
	}
	if err != nil || t.isHTTP() {
		return err
	}
	h.Set("Ce-Specversion", "1.0")
	h.Set("Ce-Id", rand.Text())
	h.Set("Ce-Time", time.Now().UTC().Format(time.RFC3339Nano))
	h.Set("Ce-Type", t.eventType)
	h.Set("Ce-Source", t.eventSource(f.target.Account))
	return nil
}

// recentLogs returns the last lines that version has logged since a call began. Google's
// entries arrive late, and a call does not fail for want of them, so it may return none.
func (f *function) recentLogs(ctx context.Context, version string, since time.Time) string {
	const most = 40
	entries, _ := f.provider.Logs(ctx, []deployer.Function{f}, since)
	var lines []string
	for _, e := range entries {
		if e.Version == "" || version == "" || e.Version == version {
			lines = append(lines, e.Message)
		}
	}
	return strings.Join(lines[max(0, len(lines)-most):], "\n")
}
