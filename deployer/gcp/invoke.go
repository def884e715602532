package gcp

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"time"

	v1 "google.golang.org/api/cloudfunctions/v1"

	"github.com/fnwatch/fnwatch/deployer"
)

// maxResponse is Cloud Run's own limit on a response that is not streamed.
const maxResponse = 32 << 20

func (f *function) Invoke(ctx context.Context, alias string, payload []byte) (r deployer.Response, err error) {
	defer f.conceal(ctx, &err)
	s, err := f.observed()
	switch {
	case err != nil:
		return r, err
	case s.generation == 1 && alias != "":
		return r, f.CheckAlias(alias)
	case s.generation == 1:
		r, err = f.call(ctx, s, payload)
	default:
		r, err = f.post(ctx, s, alias, payload)
	}
	if err != nil {
		return deployer.Response{}, fmt.Errorf("cannot invoke %s: %w", f.target.Name, err)
	}
	return r, nil
}

// call invokes generation 1 through its API, which serves every kind of trigger.
func (f *function) call(ctx context.Context, s *state, payload []byte) (deployer.Response, error) {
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

// post invokes generation 2 at its address.
func (f *function) post(ctx context.Context, s *state, alias string, payload []byte) (deployer.Response, error) {
	address, version, err := f.route(ctx, s, alias)
	if err != nil {
		return deployer.Response{}, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(payload))
	if err != nil {
		return deployer.Response{}, err
	}
	token, err := f.provider.login.identity(ctx, s.serviceURL) // for a tag too, the audience is the plain address
	if err != nil {
		return deployer.Response{}, err
	}
	setBearer(req.Header, token)
	req.Header.Set("Content-Type", "application/json")
	if s.trigger.eventType != "" {
		req.Header.Set("Ce-Specversion", "1.0")
		req.Header.Set("Ce-Id", rand.Text())
		req.Header.Set("Ce-Time", time.Now().UTC().Format(time.RFC3339Nano))
		req.Header.Set("Ce-Type", s.trigger.eventType)
		req.Header.Set("Ce-Source", s.trigger.eventSource)
	}
	resp, err := f.clients.signed.Do(req) // follows no redirect, and stays on a custom endpoint's host
	if err != nil {
		return deployer.Response{}, err
	}
	defer resp.Body.Close()
	r := deployer.Response{Version: version}
	if resp.StatusCode >= http.StatusBadRequest {
		r.Failure = "HTTP " + resp.Status
	}
	if r.Body, err = io.ReadAll(io.LimitReader(resp.Body, maxResponse+1)); len(r.Body) > maxResponse {
		err = fmt.Errorf("it ran, but its response is over %d MiB", maxResponse>>20)
	}
	return r, classify(err)
}

// route returns an alias's address, and the version that answers there if only one can.
func (f *function) route(ctx context.Context, s *state, alias string) (address, version string, err error) {
	address = s.serviceURL
	if alias != "" && alias != deployer.Traffic {
		service, err := f.getService(ctx)
		if err != nil {
			return "", "", err
		}
		aliases := readAliases(service)
		i := indexAlias(aliases, alias)
		if i < 0 {
			return "", "", f.noAlias(alias)
		}
		address, version = aliases[i].URL, aliases[i].Routes[0].Version
	} else if s.servesAll {
		version = deployer.Latest
	}
	if version == deployer.Latest {
		version = s.version
	}
	if address == "" {
		return "", "", fmt.Errorf("it has no address yet; push %s until a deploy works", f.target.Name)
	}
	return address, version, nil
}
