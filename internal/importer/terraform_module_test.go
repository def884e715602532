package importer

import (
	"fmt"
	"testing"
)

func moduleState(sourcePath, runtime string) string {
	return fmt.Sprintf(`{"version": 4, "resources": [
		{"module": "module.a", "mode": "data", "type": "external", "instances": [{"attributes": {"query": {"source_path": %q}}}]},
		{"module": "module.a", "mode": "managed", "type": "aws_lambda_function", "instances": [{"attributes": {"function_name": "a", "runtime": %q}}]}]}`, sourcePath, runtime)
}

func TestModuleSourcePathShipsTheSameFiles(t *testing.T) {
	const files = "fn/app.py fn/a.txt fn/tests/t.py shared/s.py shared/s.txt conf/a.json"
	for sourcePath, want := range map[string]string{
		`fn`:          "a.txt app.py tests/t.py",
		`"fn/app.py"`: "app.py",
		`["fn", {"path": "shared", "prefix_in_zip": "shared"}]`:                                  "a.txt app.py shared/s.py shared/s.txt tests/t.py",
		`["fn/app.py", "conf/a.json", {"path": "shared/s.py", "prefix_in_zip": "lib"}]`:          "a.json app.py lib/s.py",
		`{"path": "fn", "patterns": ["!tests/.*", "!.*\\.txt"]}`:                                 "app.py",
		`[{"path": "fn", "patterns": "!.*\n app.py\n"}, {"path": "conf", "prefix_in_zip": "c"}]`: "app.py c/a.json",
		`["fn", {"path": "shared", "prefix_in_zip": "s", "patterns": ["!.*\\.txt"]}]`:            "a.txt app.py s/s.py tests/t.py",
	} {
		t.Run(sourcePath, func(t *testing.T) {
			_, c := imported(t, tree(t, files, nil), "terraform.tfstate", moduleState(sourcePath, "python3.12"))
			equal(t, want, shipped(t, c))
		})
	}
}

func TestModuleSourcePathIsBuiltOrLeftBlank(t *testing.T) {
	for sourcePath, want := range map[string]string{
		`[{"path": "fn", "pip_requirements": true}]`:      "src: fn\n    build: python\n",
		`[{"path": "fn"}]`:                                "src: fn\n    runtime",
		`["fn/app.py", {"pip_requirements": "list.txt"}]`: "requirements: ../list.txt",
		`[{"path": "fn", "commands": ["make", ":zip"]}]`:  "must be built first",
		`[{"path": "fn", "patterns": ["!(a|b)"]}]`:        `its pattern "!(a|b)" could not be carried over`,
		`["fn", "absent"]`:                                "takes it from absent",
	} {
		text, _ := imported(t, tree(t, "fn/app.py fn/requirements.txt list.txt", nil), "terraform.tfstate", moduleState(sourcePath, "python3.12"))
		mentions(t, text, want)
	}
}
