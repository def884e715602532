package gcp_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fnwatch/fnwatch/deployer"
)

func TestAnEventFunctionGetsACloudEvent(t *testing.T) {
	c := newCloud(t)
	s := spec(2)
	s.Settings.GCP.Trigger = &deployer.Trigger{Topic: "jobs"}
	version := c.push(s, c.code("one")).Version
	c.must(c.setAlias("stable", all(version)))
	c.on(http.MethodPost, "stable---thumbs", func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		body, _ := io.ReadAll(r.Body)
		h := r.Header
		fmt.Fprintln(w, h.Get("Ce-Specversion"), h.Get("Ce-Type"), h.Get("Ce-Source"), h.Get("Ce-Id") != "", h.Get("Authorization") == "Bearer "+c.local.Secret, string(body))
	})
	f, _ := c.observe(s)
	got, err := f.Invoke(t.Context(), "stable", []byte(`{"message":{}}`))
	c.must(err)
	const want = `1.0 google.cloud.pubsub.topic.v1.messagePublished //pubsub.googleapis.com/projects/local/topics/jobs true true {"message":{}}` + "\n"
	if string(got.Body) != want || got.Version != version || got.Failure != "" {
		t.Errorf("response = %s from %q, with failure %q", got.Body, got.Version, got.Failure)
	}
}

func TestAFunctionsErrorIsItsResponse(t *testing.T) {
	bothGenerations(t, func(c *cloud, generation int) {
		c.push(spec(generation), c.code("one"))
		c.on(http.MethodPost, "thumbs", func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			if generation == 1 {
				fmt.Fprint(w, `{"error":"boom"}`)
				return
			}
			w.WriteHeader(http.StatusInternalServerError)
			fmt.Fprint(w, "boom")
		})
		f, _ := c.observe(spec(generation))
		if got, err := f.Invoke(c.Context(), "", []byte("{}")); err != nil || got.Failure == "" || string(got.Body) != "boom" {
			c.Errorf("response = %+v, %v", got, err)
		}
	})
}

func TestTheTokenNeverLeavesACustomEndpointsHost(t *testing.T) {
	c := newCloud(t)
	elsewhere := strings.Replace(c.local.Endpoint, "127.0.0.1", "localhost", 1)
	c.on(http.MethodGet, "/functions/", func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		fmt.Fprintf(w, `{"state":"ACTIVE","serviceConfig":{"uri":%q,"allTrafficOnLatestRevision":true}}`, elsewhere)
	})
	f, _ := c.observe(spec(2))
	var err error
	if calls := c.during(func() { _, err = f.Invoke(t.Context(), "", nil) }); len(calls) > 0 {
		t.Errorf("calls = %v", calls)
	}
	c.wantError(err, "another host")
}

func TestOneQueryReadsTheLogsOfBothGenerations(t *testing.T) {
	c := newCloud(t)
	old, modern := spec(1), spec(2)
	old.Name, modern.Name = "oldStyle", "New_Style"
	var fns []deployer.Function
	for _, s := range []deployer.Spec{old, modern} {
		c.push(s, c.code("one"))
		f, _ := c.observe(s)
		fns = append(fns, f)
	}
	if entries, err := c.provider.Logs(t.Context(), fns, time.Now()); err != nil || len(entries) > 0 {
		t.Fatalf("before any call, entries = %v, %v", entries, err)
	}

	const (
		first  = `"resource":{"type":"cloud_function","labels":{"region":"us-central1","function_name":"oldStyle"}}`
		second = `"resource":{"type":"cloud_run_revision","labels":{"location":"us-central1","service_name":"new-style","revision_name":"r1"}}`
	)
	pages := map[string]string{
		"":      `{"nextPageToken":"after"}`,
		"after": `{"entries":[{` + first + `,"textPayload":"plain\n"},{` + second + `,"jsonPayload":{"message":"structured","order":7},"severity":"WARNING"},{` + second + `,"jsonPayload":{"n":1}},{` + second + `,"httpRequest":{"requestMethod":"GET","status":200,"latency":"0.1s"}}]}`,
	}
	c.on(http.MethodPost, "entries:list", func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		var query struct{ PageToken, Filter string }
		if err := json.NewDecoder(r.Body).Decode(&query); err != nil || !strings.Contains(query.Filter, `"oldStyle"`) || !strings.Contains(query.Filter, `"new-style"`) {
			t.Errorf("filter = %s, %v", query.Filter, err)
		}
		fmt.Fprint(w, pages[query.PageToken])
	})
	entries, err := c.provider.Logs(t.Context(), fns, time.Now())
	c.must(err)
	var got []string
	for _, e := range entries {
		got = append(got, e.Target.Name+"|"+e.Version+"|"+e.Message+e.Severity+e.Fields)
	}
	if want := []string{"oldStyle||plain", `New_Style|r1|structuredWARNING{"order":7}`, `New_Style|r1|{"n":1}`, "New_Style|r1|GET 200 0.1s"}; !slices.Equal(got, want) {
		t.Errorf("entries = %q, want %q", got, want)
	}
}
