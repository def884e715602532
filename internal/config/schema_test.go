package config

import (
	"flag"
	"os"
	"regexp"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite fnwatch.schema.json")

func readText(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

func TestSchemaFileIsCurrent(t *testing.T) {
	const path = "../../fnwatch.schema.json"
	if *update {
		if err := os.WriteFile(path, Schema(), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if readText(t, path) != string(Schema()) {
		t.Error("fnwatch.schema.json is stale; run: go test ./internal/config -run Schema -update")
	}
}

func TestEveryKeyIsDescribedAndInTheManual(t *testing.T) {
	manual := readText(t, "../../docs/configuration.md")
	for _, l := range layouts {
		for key, field := range l.fields {
			if field.Tag.Get("jsonschema_description") == "" {
				t.Errorf("%s has no description for the schema", key)
			}
			if !regexp.MustCompile("[`.]" + key + "[`.]").MatchString(manual) {
				t.Errorf("%s is not in docs/configuration.md", key)
			}
		}
	}
}
