package importer

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// cdkApp copies an app with its cdk.out, and lays more files over it.
func cdkApp(t *testing.T, more map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata/cdk")); err != nil {
		t.Fatal(err)
	}
	for name, text := range more {
		put(t, filepath.Join(dir, name), text)
	}
	return dir
}

func TestCDKAssetsAreTracedToTheirSource(t *testing.T) {
	for _, from := range []string{"cdk.out", "cdk.json", "cdk.out/manifest.json", "cdk.out/Shop.template.json"} {
		dir := cdkApp(t, map[string]string{"py/notes.md": "left out by the construct"})
		d, err := FromFile(filepath.Join(dir, from), dir)
		if err != nil {
			t.Fatal(err)
		}
		text, _ := written(t, d, dir)
		golden(t, "cdk", text)
	}
}

func TestCDKSourceIsNeverGuessed(t *testing.T) {
	for _, more := range []map[string]string{
		{"py/app.py": "edited since the last synth"},
		{"twin/app.py": read(t, "testdata/cdk/py/app.py")},
	} {
		text := guessed(t, cdkApp(t, more), Place{})
		equal(t, 1, strings.Count(text, `src: ""`))
		mentions(t, text, "Py: its asset cannot be traced")
	}
}

func TestOneFunctionInTwoStacksIsImportedOnce(t *testing.T) {
	text := guessed(t, cdkApp(t, map[string]string{"cdk.out/manifest.json": `{"artifacts": {
		"Dev": {"type": "aws:cloudformation:stack", "environment": "aws://unknown-account/unknown-region", "properties": {"templateFile": "Shop.template.json"}},
		"Prod": {"type": "aws:cloudformation:stack", "properties": {"templateFile": "Shop.template.json"}},
		"assembly-Test": {"type": "cdk:cloud-assembly", "properties": {"directoryName": "assembly-Test", "displayName": "Test"}}}}`}), Place{})
	mentions(t, text, "stack: Dev", "it is in the stack Prod too", "the stage Test is left out")
	equal(t, 0, strings.Count(text, "stack: Prod")+strings.Count(text, "aws:"))
}
