package dev

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/internal/config"
	"github.com/fnwatch/fnwatch/ui"
)

func TestAVersionIsComparedWithTheSource(t *testing.T) {
	c := newCheckout(t, newCloud(t), "A\n")
	d := c.watch()
	must(t, d.Publish(t.Context(), "api"))
	c.save("B\n")
	must(t, d.Publish(t.Context(), "api"))

	r, err := d.Compare(t.Context(), "api", "1")
	must(t, err)
	if !strings.Contains(r.Patch, "-A\n+B\n") {
		t.Errorf("the patch from version 1 is %q", r.Patch)
	}
	if _, err := d.Compare(t.Context(), "api", "9"); err == nil {
		t.Error("a version that does not exist was compared")
	}
}

func TestSettingsShowWhatAPausedEditOfTheConfigWouldChange(t *testing.T) {
	c := newCheckout(t, newCloud(t), "A")
	d := c.watch()
	d.Pause(true)
	must(t, os.WriteFile(c.Config.Path, []byte("functions: {api: {src: api, memory: 512, timeout: 3, env: {TOKEN: hunter2hunter2}}}"), 0o644))
	c.await("the edit", func(e ui.Event) bool { return e.Refresh != nil && e.Refresh.Outcome == ui.Pending })

	same, different, err := d.Settings(t.Context(), "api")
	must(t, err)
	has := func(settings []ui.Setting, key, to string) bool {
		return slices.ContainsFunc(settings, func(s ui.Setting) bool { return s.Key == key && strings.HasPrefix(s.To, to) })
	}
	if !has(different, "memory", "512") || !has(different, "env.TOKEN", "") || has(different, "env.TOKEN", "hunter2") || !has(same, "timeout", "3") {
		t.Errorf("the same: %v; different: %v", same, different)
	}
}

func TestEventFilesAreThoseInTheUsualFolders(t *testing.T) {
	dir := t.TempDir()
	must(t, os.CopyFS(dir, fstest.MapFS{
		"ping.json": {}, "package.json": {}, "api/package.json": {}, "api/events/own.json": {},
		"events/order.json": {}, "events/notes.md": {}, "events/api/refund.json": {}, "events/mail/bounce.json": {},
	}))
	got := eventFiles(dir, config.Function{Key: "api", Build: builder.Spec{Src: filepath.Join(dir, "api")}, Invoke: filepath.Join(dir, "ping.json")})
	want := []string{"ping.json", "api/events/own.json", "events/api/refund.json", "events/order.json"}
	if diff := cmp.Diff(want, got, cmpopts.AcyclicTransformer("slashes", filepath.ToSlash)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
