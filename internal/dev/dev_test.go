package dev

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	clouds "github.com/fnwatch/fnwatch/internal/cloud"
	"github.com/fnwatch/fnwatch/internal/config"
	"github.com/fnwatch/fnwatch/internal/emulator"
	"github.com/fnwatch/fnwatch/internal/plan"
	"github.com/fnwatch/fnwatch/internal/reconcile"
	"github.com/fnwatch/fnwatch/internal/report"
	"github.com/fnwatch/fnwatch/ui"
)

// The e2e package drives the commands. These tests reach what a command line
// cannot: the panel's actions, and the slow sweeps without their wait.

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// checkout is a project with one function, api, ready for work.
type checkout struct {
	*reconcile.Project
	out    *report.Stream
	t      *testing.T
	events chan ui.Event
}

func newCloud(t *testing.T) *emulator.Server {
	server, err := emulator.Start(emulator.Options{Dir: t.TempDir()})
	must(t, err)
	t.Cleanup(func() { must(t, server.Close()) })
	return server
}

func newCheckout(t *testing.T, cloud *emulator.Server, code string) *checkout {
	dir, c := t.TempDir(), &checkout{t: t, events: make(chan ui.Event, 1000)}
	must(t, os.Mkdir(filepath.Join(dir, "api"), 0o755))
	must(t, os.WriteFile(filepath.Join(dir, "api", "index.js"), []byte(code), 0o644))
	must(t, os.WriteFile(filepath.Join(dir, "fnwatch.yaml"), []byte("functions: {api: {src: api, check: none, release: {aliases: [live]}}}"), 0o644))
	cfg, err := config.Load(filepath.Join(dir, "fnwatch.yaml"), config.Options{})
	must(t, err)
	c.out = report.NewStream(ui.Session{}, func(e ui.Event) { c.events <- e })
	c.Project, err = reconcile.New(cfg, &clouds.Table{Local: &clouds.Local{Endpoint: cloud.URL(), Secret: cloud.Secret()}}, c.out)
	must(t, err)
	t.Cleanup(func() { must(t, c.Close()) })
	return c
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (c *checkout) handler() string { return filepath.Join(c.Config.Dir, "api", "index.js") }

// save renames a draft, so that dev never sees the handler half written.
func (c *checkout) save(code string) {
	draft := filepath.Join(c.t.TempDir(), "draft")
	must(c.t, os.WriteFile(draft, []byte(code), 0o644))
	must(c.t, os.Rename(draft, c.handler()))
}

func (c *checkout) watch() Actions {
	ctx, stop := context.WithCancel(c.t.Context())
	d, err := New(ctx, c.Project, c.out, Options{Reload: func() (*config.Config, error) { return config.Load(c.Config.Path, config.Options{}) }})
	must(c.t, err)
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		d.Run(ctx)
	}()
	c.t.Cleanup(func() {
		stop()
		<-stopped
	})
	c.await("ready", func(e ui.Event) bool { return e.Ready })
	return d.Actions()
}

func (c *checkout) await(what string, matches func(ui.Event) bool) ui.Event {
	c.t.Helper()
	for deadline := time.After(time.Minute); ; {
		select {
		case e := <-c.events:
			if matches(e) {
				return e
			}
		case <-deadline:
			c.t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// next expects the next result or refresh to have an outcome.
func (c *checkout) next(outcome ui.Outcome, refresh bool) ui.Result {
	c.t.Helper()
	e := c.await(string(outcome), func(e ui.Event) bool { return e.Result != nil || e.Refresh != nil })
	result := e.Result
	if refresh {
		result = e.Refresh
	}
	if result == nil || result.Outcome != outcome {
		c.t.Fatalf("want %s (refresh: %v), got the result %+v and the refresh %+v", outcome, refresh, e.Result, e.Refresh)
	}
	return *result
}

func TestASaveDuringAPauseIsShownAndShipsOnResuming(t *testing.T) {
	c := newCheckout(t, newCloud(t), "A")
	d := c.watch()
	d.Pause(true)
	c.save("B")
	c.next(ui.Pending, true)
	d.Pause(false)
	c.next(ui.Updated, false)
}

func TestTheKeysPublishMoveAndRollBack(t *testing.T) {
	c := newCheckout(t, newCloud(t), "A")
	d := c.watch()
	live := func(r ui.Result, want string) {
		t.Helper()
		if got := r.Aliases["live"].Targets[0].Version; got != want {
			t.Fatalf("live is on %s, want %s", got, want)
		}
	}
	must(t, d.Publish(t.Context(), "api"))
	live(c.next(ui.Updated, false), "1")
	c.save("B")
	live(c.next(ui.Updated, false), "1")
	must(t, d.Publish(t.Context(), "api"))
	live(c.next(ui.Updated, false), "2")

	preview, err := d.PreviewRollback(t.Context(), "api", "")
	must(t, err)
	if live(preview, "2"); preview.Reason != "live goes from 2 to 1" {
		t.Fatalf("the preview says %q", preview.Reason)
	}
	must(t, d.Rollback(t.Context(), "api", ""))
	live(c.next(ui.Updated, false), "1")
	live(c.next(ui.Unchanged, true), "1")
	must(t, d.SetAlias(t.Context(), "api", "live", "2", 100))
	live(c.next(ui.Updated, false), "2")
}

func TestTheRefreshShowsDriftAndOnlyTheForceKeyOverwritesIt(t *testing.T) {
	cloud := newCloud(t)
	c := newCheckout(t, cloud, "ours\n")
	d := c.watch()
	teammate := newCheckout(t, cloud, "theirs\n")
	_, err := teammate.Reconcile(t.Context(), teammate.Config.Functions, plan.Push{}, reconcile.Apply)
	must(t, err)

	ctx, stop := context.WithCancel(t.Context())
	swept := make(chan struct{})
	go func() {
		defer close(swept)
		d.dev.repeat(ctx, patrol{interval: 20 * time.Millisecond, ask: looks.ask})
	}()
	c.next(ui.Drifted, true)
	stop()
	<-swept

	diff, err := d.Diff(t.Context(), "api")
	must(t, err)
	if !strings.Contains(diff.Patch, "-theirs\n+ours\n") {
		t.Errorf("patch = %q", diff.Patch)
	}
	for _, want := range []ui.Outcome{ui.Drifted, ui.Updated} {
		must(t, d.Push(t.Context(), "api", want == ui.Updated))
		if got := c.await("the push", func(e ui.Event) bool { return e.Result != nil }).Result; got.Outcome != want {
			t.Fatalf("got %+v, want %s", got, want)
		}
	}
}

func TestTheRescanShipsAnEditThatNoEventAnnounced(t *testing.T) {
	c := newCheckout(t, newCloud(t), "A")
	// A write through another name for the file raises no event in its folder.
	backDoor := filepath.Join(t.TempDir(), "index.js")
	must(t, os.Link(c.handler(), backDoor))
	d := c.watch()
	must(t, os.WriteFile(backDoor, []byte("B"), 0o644))

	d.dev.allWorkers()[0].send(rescans.ask())
	var pushed, polling bool
	c.await("the push, and the switch to polling", func(e ui.Event) bool {
		pushed = pushed || (e.Result != nil && e.Result.Outcome == ui.Updated)
		polling = polling || (e.Session != nil && e.Session.Watch == "polling")
		return pushed && (polling || runtime.GOOS != "linux") // other systems may announce it after all
	})
}

func TestNoKeyWritesOnceTheConfigOnDiskIsProtected(t *testing.T) {
	c := newCheckout(t, newCloud(t), "A")
	// git holds back every save, the config's included.
	must(t, os.Mkdir(filepath.Join(c.Config.Dir, ".git"), 0o755))
	d := c.watch()
	must(t, d.Publish(t.Context(), "api"))
	must(t, os.WriteFile(filepath.Join(c.Config.Dir, ".git", "index.lock"), nil, 0o644))
	must(t, os.WriteFile(c.Config.Path, []byte("{protected: true, functions: {api: {src: api}}}"), 0o644))
	for key, err := range map[string]error{
		"push":     d.Push(t.Context(), "api", true),
		"publish":  d.Publish(t.Context(), "api"),
		"alias":    d.SetAlias(t.Context(), "api", "beta", "1", 100),
		"rollback": d.Rollback(t.Context(), "api", ""),
	} {
		if !errors.Is(err, errOnlyLooks) {
			t.Errorf("%s: got %v", key, err)
		}
	}
}

func TestProtectionEndsAWriteThatIsUnderWay(t *testing.T) {
	var p permits
	p.protect(false)
	ctx, done := p.writing(t.Context())
	defer done()
	p.protect(true)
	<-ctx.Done()
	p.protect(false)
	ctx, done = p.writing(t.Context())
	defer done()
	must(t, ctx.Err())
}

func TestTheLookSeesASaveThatGitHoldsBack(t *testing.T) {
	c := newCheckout(t, newCloud(t), "A")
	must(t, os.Mkdir(filepath.Join(c.Config.Dir, ".git"), 0o755))
	d := c.watch()
	must(t, os.WriteFile(filepath.Join(c.Config.Dir, ".git", "index.lock"), nil, 0o644))
	c.save("B")
	c.await("the wait for git", func(e ui.Event) bool { return e.Session != nil && e.Session.Problem != "" })
	d.dev.allWorkers()[0].send(lookAsked{})
	c.next(ui.Pending, true)
}
