package importer

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/fnwatch/fnwatch/internal/config"
)

var update = flag.Bool("update", false, "rewrite the expected configs in testdata")

var samples = []string{"state.json", "show.json", "plan.json", "google.json", "template.yaml", "serverless.yml"}

// folder makes a project of the given names and contents.
func folder(t testing.TB, files map[string]string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "my shöp")
	for name, text := range files {
		put(t, filepath.Join(dir, name), text)
	}
	return dir
}

func put(t testing.TB, path, text string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func read(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

// shop makes the source that the samples refer to.
func shop(t testing.TB) string {
	return folder(t, map[string]string{
		"src/orders/app.py": "", "src/orders/requirements.txt": "", "src/refunds/app.py": "",
		"src/worker/app.py": "", "src/web/app.ts": "", "src/ping.js": "", "app.jar": "",
	})
}

var blank = regexp.MustCompile(`(?m)^    (src|name): "" # fill in.*$`)

// written writes d into dir and returns the text. It checks that loading it names
// exactly the lines left blank, and that it loads once they are filled in.
func written(t *testing.T, d Draft, dir string) (string, *config.Config) {
	t.Helper()
	path := filepath.Join(dir, "fnwatch.yaml")
	if err := d.Write(path); err != nil {
		t.Fatal(err)
	}
	text := read(t, path)
	if strings.Contains(text+strings.Join(d.Notes, ""), "MARKER") {
		t.Errorf("a secret was copied:\n%s", text)
	}
	opts := config.Options{LookupEnv: func(name string) (string, bool) {
		value, ok := map[string]string{"STACK_NAME": "exported"}[name]
		return value, ok
	}}
	if blanks := len(blank.FindAllString(text, -1)); blanks > 0 {
		if _, err := config.Load(path, opts); err == nil || strings.Count(err.Error(), "is not filled in") != blanks {
			t.Errorf("with %d blank lines, loading gave: %v", blanks, err)
		}
		put(t, path, blank.ReplaceAllString(text, "    $1: filled"))
	}
	if filled := strings.ReplaceAll(read(t, path), `{topic: ""}`, "{topic: filled}"); filled != read(t, path) {
		if _, err := config.Load(path, opts); err == nil || !strings.Contains(err.Error(), "trigger") {
			t.Errorf("with a blank trigger, loading gave: %v", err)
		}
		put(t, path, filled)
	}
	c, err := config.Load(path, opts)
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return text, c
}

func imported(t *testing.T, dir, name, text string) (string, *config.Config) {
	t.Helper()
	d, err := FromFile(put(t, filepath.Join(dir, name), text), dir)
	if err != nil {
		t.Fatal(err)
	}
	return written(t, d, dir)
}

func equal[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func golden(t *testing.T, name, got string) {
	t.Helper()
	path := filepath.Join("testdata", name+".golden")
	if *update {
		put(t, path, got)
	}
	equal(t, read(t, path), got)
}

func TestEachToolsFileBecomesAConfigHoweverItWasSaved(t *testing.T) {
	for _, name := range samples {
		t.Run(name, func(t *testing.T) {
			clean := read(t, filepath.Join("testdata", name))
			want, _ := imported(t, shop(t), name, clean)
			golden(t, name, want)

			// PowerShell's ">" writes UTF-16.
			utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
			if err != nil {
				t.Fatal(err)
			}
			for _, text := range []string{strings.ReplaceAll(clean, "\n", "\r\n"), "\ufeff" + clean, utf16} {
				got, _ := imported(t, shop(t), name, text)
				equal(t, want, got)
			}
		})
	}
}

func TestSourceThatIsNotHereIsNeverGuessed(t *testing.T) {
	dir := folder(t, map[string]string{"shop-orders/app.py": "", "orders/app.py": ""})
	text, _ := imported(t, dir, "terraform.tfstate", read(t, "testdata/state.json"))
	equal(t, 3, strings.Count(text, `src: ""`))

	dir = folder(t, map[string]string{".aws-sam/build/Api/app.py": ""})
	text, _ = imported(t, dir, ".aws-sam/build/template.yaml", "Resources: {Api: {Type: 'AWS::Serverless::Function', Properties: {CodeUri: Api}}}")
	equal(t, 1, strings.Count(text, `src: ""`))
}

func TestJSONTemplateInASubfolderTakesItsStackFromSAMConfig(t *testing.T) {
	dir := folder(t, map[string]string{
		"api/app.py":           "",
		"infra/samconfig.toml": "\ufeffversion = 0.1\r\n[default.global.parameters]\r\nstack_name = \"shop\"\r\n[default.deploy.parameters]\r\nregion = \"eu-west-1\"\r\nparameter_overrides = \"Token=MARKER\"\r\n",
	})
	_, c := imported(t, dir, "infra/template.json", `{
	"Description": "\ud83d\ude80 \/",
	"Resources": {"Api": {"Type": "AWS::Serverless::Function", "Properties": {
		"FunctionName": {"Fn::Sub": "a"}, "CodeUri": "..\\api", "Environment": {"Variables": {"TOKEN": "MARKER"}}}}}
}`)
	f := c.Functions[0]
	equal(t, []string{"shop", "Api", "eu-west-1", filepath.Join(dir, "api")}, []string{f.Deploy.Stack, f.Deploy.LogicalID, f.Deploy.Region, f.Build.Src})
}

func TestServerlessVariables(t *testing.T) {
	const file = `
service: shop
provider: {environment: {TOKEN: MARKER}}
custom: {loop: '${self:custom.loop}${self:custom.loop}', far: '${file(a.yml)}', names: {dev: a}}
functions: {api: {name: "NAME"}}`
	for name, want := range map[string]Template{
		"${self:service}-${sls:stage}":              "shop-${STAGE:-dev}",
		"${opt:stage, self:provider.stage}":         "${STAGE:-dev}",
		"${env:USER}-${env:A, 'a,b'}":               "${USER}-${A:-a,b}",
		"${self:custom.absent, ${self:service}}":    "shop",
		"a$b":                                       "a$$b",
		"${self:custom.loop}":                       "",
		"${self:custom.far.name, 'x'}":              "",
		"${self:custom.names.${sls:stage}, 'x'}":    "",
		"${ssm:/name, 'x'}":                         "",
		"${self:provider.environment.TOKEN}":        "",
		"${env:A, '}'}":                             "",
		"${self:service":                            "",
		"${" + strings.Repeat("opt:a,", 999) + "1}": "",
	} {
		d, err := fromData("serverless.yml", []byte(strings.Replace(file, "NAME", name, 1)), ".")
		if err != nil {
			t.Fatal(err)
		}
		if got := d.Functions[0].Name; got != want {
			t.Errorf("%.60s gave %q, want %q", name, got, want)
		}
	}
}

func TestWrongFileIsRefusedWithTheFix(t *testing.T) {
	for _, tc := range []struct{ name, text, want string }{
		{"main.tf", `token = "MARKER"`, "terraform show -json"},
		{"plan", "PK\x03\x04MARKER", "terraform show -json"},
		{"serverless.ts", "", "serverless print"},
		{"a.tfstate", "{\n\"version\": 4,\n\"a\": \"MARKER", "a.tfstate:3: not valid JSON"},
		{"a.tfstate", `{"version": 3, "modules": []}`, "state format 3"},
		{"a.tfstate", `{"version": 4, "resources": []}`, "holds no function"},
		{"a.yaml", "", "is not Terraform state"},
		{"a.yaml", "Resources:\n  A: *MARKER", "a.yaml:2: "},
		{"a.yaml", strings.Repeat("#", maxTemplateSize+1), "limit of 4 MiB"},
		{"a.yml", "service: a\nprovider: {name: google}", "--from-gcp"},
		{"a.yml", "service: a\nfunctions: ${file(f.yml)}", "serverless print"},
	} {
		dir := t.TempDir()
		_, err := FromFile(put(t, filepath.Join(dir, tc.name), tc.text), dir)
		if err == nil || !strings.Contains(err.Error(), tc.want) || strings.Contains(err.Error(), "MARKER") {
			t.Errorf("%s %.40q: want %q, got %v", tc.name, tc.text, tc.want, err)
		}
	}
}

func FuzzFromFile(f *testing.F) {
	for _, name := range samples[3:] {
		f.Add([]byte(read(f, filepath.Join("testdata", name))))
	}
	dir := shop(f)
	path := filepath.Join(dir, "fnwatch.yaml")
	f.Fuzz(func(t *testing.T, data []byte) {
		d, err := fromData(filepath.Join(dir, "input"), data, dir)
		if err != nil {
			return
		}
		// Whatever was imported, the config must parse, with one entry a function.
		text := d.render(dir)
		keys, _ := config.Keys(put(t, path, text))
		if len(keys) != len(d.Functions) {
			t.Errorf("%d functions became %q in:\n%s", len(d.Functions), keys, text)
		}
	})
}
