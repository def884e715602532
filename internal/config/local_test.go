package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fnwatch/fnwatch/internal/serve/route"
)

func TestLocalKeysReachTheirFieldsAndNoPackage(t *testing.T) {
	c := load(t, `local: {listen: 4000, cors: ["HTTPS://App.test:443/", http://localhost:5173]}
defaults:
  local: {env: {GONE: x, B: default}}
functions:
  api:
    src: api
    include: {shared: lib}
    local:
      routes: ["get /orders/{id}", $default]
      payload: v1
      credentials: true
      env: {GONE: null}
      env_file: ["api/my [1].vars", shared/vars]
`, "")
	equal(t, Local{Listen: "127.0.0.1:4000", CORS: []string{"https://app.test", "http://localhost:5173"}}, c.Local)
	api := c.Functions[0]
	equal(t, LocalFunction{
		Routes: []route.Route{"GET /orders/{id}", route.Default}, PayloadV1: true, Credentials: true, Env: map[string]string{"B": "default"},
		EnvFiles: []string{filepath.Join(c.Dir, "api", "my [1].vars"), filepath.Join(c.Dir, "shared", "vars")},
	}, api.Local)
	equal(t, []string{`/my\ \[1\].vars`, "/lib/vars"}, api.Build.Exclude)
}

func TestAnUnsetVariableInLocalEnvStopsOnlyALocalRun(t *testing.T) {
	c := load(t, "functions:\n  api:\n    src: a\n    local:\n      env:\n        DB: ${DB}\n", "")
	if _, err := c.Functions[0].Local.Environment(); err == nil || !strings.Contains(err.Error(), ":6: local.env") {
		t.Errorf("got %v", err)
	}
}

func TestEnvFilesAreReadAsSavedAndNeverQuoted(t *testing.T) {
	read := func(text string) (map[string]string, error) {
		file := filepath.Join(t.TempDir(), ".env")
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return LocalFunction{EnvFiles: []string{file}, Env: map[string]string{"C": "config"}}.Environment()
	}
	env, err := read("\ufeff# note\r\nexport A=\"two words\"\r\nB='$x'\r\nC=file")
	if err != nil {
		t.Fatal(err)
	}
	equal(t, map[string]string{"A": "two words", "B": "$x", "C": "config"}, env)
	if _, err := read("A=\"hunter2\nB=1\n"); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}

func TestMistakesInLocalKeysAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"local: {listen: lots}\nfunctions: {a: {src: a}}":                                                 "listen must be a port",
		"local: {cors: localhost:5173}\nfunctions: {a: {src: a}}":                                         "cors must be a page's origin",
		"functions: {a: {src: a, local: {routes: 'GET /a/:id'}}}":                                         "routes must write a variable",
		"functions: {a: {src: a, local: {payload: v3}}}":                                                  "payload must be v1 or v2",
		"functions: {a: {src: a, local: {routes: 'GET /{x}'}}, b: {src: b, local: {routes: 'GET /{y}'}}}": "same requests as a route of a",
	} {
		if got := refusal(t, text, ""); !strings.Contains(got, want) || strings.Contains(got, "\n") {
			t.Errorf("%s\ngave %q, want %q", text, got, want)
		}
	}
}
