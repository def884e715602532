package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestVariables(t *testing.T) {
	lookup := env("A=one", "EMPTY=", "TRICKY=${A} $$ }")
	for text, want := range map[string]string{
		"x-${A}-${A}":          "x-one-one",
		"${EMPTY}":             "",
		"${EMPTY:-d}${B:-e}":   "de",
		"${B:-}":               "",
		"${B:-${A}}}":          "one}",
		"${A:-${UNSET}}":       "one",
		"${TRICKY}":            "${A} $$ }",
		"$$ $${A} $$${A} $A $": "$ ${A} $one $A $",
	} {
		if got, err := expand(text, lookup); err != nil || got != want {
			t.Errorf("%s gave %q, %v; want %q", text, got, err, want)
		}
	}
	for text, want := range map[string]string{
		"${C}${B}${C}": "variables B, C, which",
		"${A":          "malformed", "${}": "malformed", "${A:d}": "malformed", "${A:-d": "malformed",
		strings.Repeat("${B:-", 17) + strings.Repeat("}", 17): "malformed",
	} {
		if _, err := expand(text, lookup); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v; want %q", text, err, want)
		}
	}
}

func FuzzExpand(f *testing.F) {
	f.Add("a-${A}-${B:-${C:-$$}}}$")
	f.Fuzz(func(t *testing.T, text string) {
		lookup := func(name string) (string, bool) { return text, name == "A" }
		_, _ = expand(text, lookup) // any text may fail, but none may panic or hang
		for _, source := range []string{strings.ReplaceAll(text, "$", "$$"), "${A}", "${B:-${A}}"} {
			if got, err := expand(source, lookup); err != nil || got != text {
				t.Errorf("%q gave %q, %v; want %q", source, got, err, text)
			}
		}
	})
}

func FuzzLoad(f *testing.F) {
	full, err := os.ReadFile("testdata/full.yaml")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(full, "prod")
	f.Add([]byte("x-a: &a {src: a, build: go}\ndefaults: {<<: *a}\nstages: {s: {functions: {b: {build: {tags: x}}}}}\nfunctions: {a: *a}"), "s")
	path := filepath.Join(f.TempDir(), "fnwatch.yaml")
	f.Fuzz(func(t *testing.T, data []byte, stage string) {
		if err := os.WriteFile(path, data, 0o644); err != nil {
			t.Fatal(err)
		}
		Keys(path)
		c, err := Load(path, Options{Stage: stage, LookupEnv: env("A=a")})
		if err != nil {
			if !strings.HasPrefix(err.Error(), path) || strings.Contains(err.Error(), "\x1b") {
				t.Errorf("the error does not name the file, or can steer a terminal: %q", err)
			}
			return
		}
		for _, f := range c.Functions {
			if !filepath.IsAbs(f.Build.Src) || (f.Deploy.Name == "") == (f.Deploy.LogicalID == "") {
				t.Errorf("loaded a function with no source or target: %+v", f)
			}
		}
		if len(c.Functions) == 0 {
			t.Error("loaded a config with no function")
		}
	})
}
