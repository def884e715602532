package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/deployer"
)

func save(t testing.TB, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "fnwatch.yaml")
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

// env is an environment of the given NAME=value pairs alone.
func env(pairs ...string) func(string) (string, bool) {
	return func(name string) (string, bool) {
		for _, pair := range pairs {
			if value, ok := strings.CutPrefix(pair, name+"="); ok {
				return value, true
			}
		}
		return "", false
	}
}

func load(t *testing.T, text, stage string, vars ...string) *Config {
	t.Helper()
	c, err := Load(save(t, text), Options{Stage: stage, LookupEnv: env(vars...)})
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func equal[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestThreeLinesDeclareNoSetting(t *testing.T) {
	c := load(t, "functions:\n  orders-api:\n    src: services/orders\n", "")
	equal(t, []Function{{
		Key: "orders-api", Cloud: builder.AWS, Check: CheckStatic,
		Build: builder.Spec{
			Src: filepath.Join(c.Dir, "services", "orders"), Project: c.Dir, Config: c.Path, Workspace: c.Workspace,
			Platform: builder.Platform{Cloud: builder.AWS},
		},
		Deploy: deployer.Spec{Name: "orders-api"},
	}}, c.Functions)
	equal(t, Watch{Debounce: 100 * time.Millisecond}, c.Watch)
}

func TestEveryKeyReachesItsField(t *testing.T) {
	c, err := Load("testdata/full.yaml", Options{Stage: "prod", LookupEnv: env()})
	if err != nil {
		t.Fatal(err)
	}
	at := func(path string) string { return filepath.Join(c.Dir, path) }
	equal(t, &Config{
		Path: at("full.yaml"), Dir: c.Dir, Workspace: c.Workspace, Stage: "prod", StageDeclared: true, Protected: true,
		AWS:   AWS{Region: "eu-west-1", Profile: "prod", Account: "012345678901"},
		GCP:   GCP{Project: "shop-dev", Region: "europe-west1"},
		Watch: Watch{Debounce: 250 * time.Millisecond, Poll: true}, OverwriteDrift: true,
		Functions: []Function{{
			Key: "api", Cloud: builder.AWS, Check: CheckLoad, Invoke: at("events/order é.json"),
			Build: builder.Spec{
				Src: at("services/api"), Project: c.Dir, Config: c.Path, Workspace: c.Workspace,
				Include: []builder.Include{{From: at("libs/shared"), To: "lib/shared"}},
				Inputs:  []string{at("proto")}, Exclude: []string{"*.test.ts", "docs/drafts"}, Executable: []string{"bin/*"},
				Platform: builder.Platform{Cloud: builder.AWS, Runtime: "nodejs22.x", Handler: "index.handler", Architecture: "arm64"},
				Recipe: builder.Node{
					Entry: at("services/api/src/main.ts"), Format: "esm", Target: "node22",
					Minify: true, Sourcemap: true, External: []string{"sharp"},
					MoreEntries: []string{at("services/api/src/worker.ts")}, TSConfig: at("services/api/tsconfig.build.json"),
					Loader: map[string]string{".sql": "text", ".png": "file"}, Define: map[string]string{"DEBUG": "false"},
					Conditions: []string{"source"}, Alias: map[string]string{"old": "./new.ts"}, Banner: "// ${kept}",
				},
				DependencyLayer: true,
			},
			Deploy: deployer.Spec{
				Name: "shop-api-prod", Region: "eu-central-1", Bucket: "my-artifacts",
				Release: deployer.Release{Publish: true, Aliases: []string{"live"}, Keep: 10, OnSave: true},
				Settings: deployer.Settings{
					Runtime: new("nodejs22.x"), Handler: new("index.handler"), Description: new("Orders API"),
					Memory: &deployer.Size{Megabytes: 256}, Timeout: new(30 * time.Second),
					Env: deployer.Env{"TABLE": new("orders"), "OLD": nil},
					AWS: deployer.AWSSettings{
						Architecture: new("arm64"), Role: new("arn:aws:iam::012345678901:role/api"), Layers: &[]string{},
						VPC:        &deployer.VPC{Subnets: []string{"subnet-1", "subnet-2"}, SecurityGroups: []string{"sg-1"}},
						DeadLetter: new(""), Tracing: new(deployer.TracingPassThrough),
						EphemeralStorage: &deployer.Size{Megabytes: 1024},
						FileSystem:       &deployer.FileSystem{ARN: "arn:fs", Mount: "/mnt/data"},
					},
				},
			},
		}, {
			Key: "thumbs", Cloud: builder.GCP, Check: CheckStatic,
			Build: builder.Spec{
				Src: at("services/thumbs"), Project: c.Dir, Config: c.Path, Workspace: c.Workspace,
				Platform: builder.Platform{Cloud: builder.GCP},
			},
			Deploy: deployer.Spec{
				Name: "thumbs", Region: "europe-west1", Bucket: "my-sources", CodeOnly: true,
				Settings: deployer.Settings{
					Memory: &deployer.Size{Megabytes: 512, Binary: true},
					GCP: deployer.GCPSettings{
						Generation: 2, Trigger: &deployer.Trigger{Bucket: "uploads", Retry: true}, Public: true, Object: "thumbs.zip",
						ServiceAccount: new("thumbs@shop-dev.iam.gserviceaccount.com"),
						MinInstances:   new(int64(0)), MaxInstances: new(int64(5)), Concurrency: new(int64(8)),
						CPU: new("0.5"), Ingress: new(deployer.IngressInternal),
						BuildEnv: deployer.Env{"MODE": new("fast")}, Secrets: deployer.Env{"DB": new("db-password:latest")},
					},
				},
			},
		}},
	}, c)
}

func TestFileAsPeopleSaveItLoadsTheSame(t *testing.T) {
	data, err := os.ReadFile("testdata/full.yaml")
	if err != nil {
		t.Fatal(err)
	}
	clean := strings.ReplaceAll(string(data), "\r\n", "\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	if err != nil {
		t.Fatal(err)
	}
	path := save(t, clean)
	want, err := Load(path, Options{LookupEnv: env()})
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"CRLF":             strings.ReplaceAll(clean, "\n", "\r\n"),
		"BOM":              "\ufeff" + clean,
		"UTF-16":           utf16,
		"document markers": "---\n" + clean + "---\n",
		"comments":         strings.ReplaceAll(clean, "\n", " # why\n"),
		"letter case":      strings.NewReplacer("arm64", "ARM64", "pass_through", "PassThrough", "true", "True", ": gcp", ": GCP", "eu-west", "EU-West").Replace(clean),
		"units":            strings.NewReplacer("memory: 256", "memory: 256 MB", "1024", "1GB", "timeout: 30", "timeout: 0.5m", "512Mi", "0.5GiB").Replace(clean),
		"backslashes":      strings.NewReplacer("services/", `.\services\`, "/shared", `\shared`, "docs/", `docs\`, "bin/", `bin\`, "src/", `src\`).Replace(clean),
		"pasted ids":       strings.NewReplacer("account: 012345678901", "account: 0123-4567-8901", "my-artifacts", "s3://my-artifacts/").Replace(clean),
	} {
		t.Run(name, func(t *testing.T) {
			if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
				t.Fatal(err)
			}
			got, err := Load(path, Options{LookupEnv: env()})
			if err != nil {
				t.Fatal(err)
			}
			equal(t, want, got)
		})
	}
}

func TestEnvValuesStayAsTyped(t *testing.T) {
	for _, value := range []string{"1.10", "true", "No", "007", "0x1F", "1e3", "1_000", "2024-01-02", "12:30", ".inf", "é ü"} {
		c := load(t, "functions:\n  api:\n    src: a\n    env:\n      VALUE: "+value, "")
		equal(t, deployer.Env{"VALUE": &value}, c.Functions[0].Deploy.Settings.Env)
	}
	c := load(t, `functions: {api: {src: a, env: {TEXT: "null", EMPTY: "", GONE: ~}}}`, "")
	equal(t, deployer.Env{"TEXT": new("null"), "EMPTY": new(""), "GONE": nil}, c.Functions[0].Deploy.Settings.Env)
}

func TestAnchorsAndMergeKeys(t *testing.T) {
	c := load(t, `
x-small: &small {memory: 128, timeout: 5}
x-slow: &slow {timeout: 60, description: slow}
functions:
  api:
    memory: 512
    <<: [*small, *slow]
    src: a
`, "")
	equal(t, deployer.Settings{Memory: &deployer.Size{Megabytes: 512}, Timeout: new(5 * time.Second), Description: new("slow")}, c.Functions[0].Deploy.Settings)
}

func TestRecipes(t *testing.T) {
	for text, want := range map[string]func(src string) builder.Recipe{
		"none":   func(string) builder.Recipe { return nil },
		"Python": func(string) builder.Recipe { return builder.Python{} },
		"{type: python, requirements: ../r.txt}": func(src string) builder.Recipe {
			return builder.Python{Requirements: filepath.Join(src, "..", "r.txt")}
		},
		"{type: go, main: ./cmd/a, binary: main, tags: [x], ldflags: -s}": func(string) builder.Recipe {
			return builder.Go{Main: []string{"./cmd/a"}, Binary: "main", Tags: []string{"x"}, LDFlags: "-s"}
		},
		"{command: 'make ${UNSET} $$', output: dist, prefix: lib/, timeout: 2m}": func(src string) builder.Recipe {
			return builder.Command{Command: "make ${UNSET} $$", Output: filepath.Join(src, "dist"), Prefix: "lib", Timeout: 2 * time.Minute}
		},
	} {
		spec := load(t, "functions: {api: {src: a, build: "+text+"}}", "").Functions[0].Build
		equal(t, want(spec.Src), spec.Recipe)
	}
}

func TestEscapesInPatternsSurvive(t *testing.T) {
	c := load(t, `functions: {api: {src: a, exclude: ['\#a', '\!b', 'c\[1\]', 'dist\*.map', 'tests\']}}`, "")
	equal(t, []string{`\#a`, `\!b`, `c\[1\]`, "dist/*.map", "tests/"}, c.Functions[0].Build.Exclude)
}

func TestStackImpliesCodeOnly(t *testing.T) {
	c := load(t, "functions: {api: {src: a, stack: shop, logical_id: Api}}", "")
	equal(t, deployer.Spec{Stack: "shop", LogicalID: "Api", CodeOnly: true}, c.Functions[0].Deploy)
}

func TestProviderIsGoogleOnlyWhenItsSectionStandsAlone(t *testing.T) {
	const rest = "gcp: {project: p}\nfunctions: {api: {src: a}}"
	equal(t, builder.GCP, load(t, rest, "").Functions[0].Cloud)
	equal(t, builder.AWS, load(t, "aws: {}\n"+rest, "").Functions[0].Cloud)
}

func TestConfigAndWorkspaceAreFoundFromASubfolder(t *testing.T) {
	repo := t.TempDir()
	deep, want := filepath.Join(repo, "my shöp", "a", "b"), filepath.Join(repo, "my shöp", "fnwatch.yml")
	if err := os.MkdirAll(deep, 0o755); err != nil {
		t.Fatal(err)
	}
	if _, err := Find(deep); err == nil || !strings.Contains(err.Error(), "fnwatch init") {
		t.Errorf("with no config, got %v", err)
	}
	for path, text := range map[string]string{want: "functions: {api: {src: a}}", filepath.Join(repo, ".git"): "gitdir: elsewhere"} {
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	path, err := Find(deep)
	if err != nil || path != want {
		t.Fatalf("found %q, %v", path, err)
	}
	c, err := Load(path, Options{})
	if err != nil {
		t.Fatal(err)
	}
	equal(t, repo, c.Workspace)
}

func TestSelect(t *testing.T) {
	c := load(t, "defaults: {src: a}\nfunctions: {worker: , api-b: , api-a: }", "")
	for patterns, want := range map[string]string{
		"":                   "api-a api-b worker",
		"worker api-* api-a": "api-a api-b worker",
		"api-b":              "api-b",
		"api-a wroker":       `no function in fnwatch.yaml matches "wroker"; the nearest is "worker"`,
		"api-[":              `"api-[" is not a function's key or a valid glob`,
	} {
		functions, err := c.Select(strings.Fields(patterns))
		var got []string
		for _, f := range functions {
			got = append(got, f.Key)
		}
		if err != nil {
			got = append(got, err.Error())
		}
		equal(t, want, strings.Join(got, " "))
	}
}

func TestCompletionWorksOnAConfigThatDoesNotLoad(t *testing.T) {
	functions, stages := Keys(save(t, "stages: {prod: {functions: {extra: }}, dev: }\nfunctions: {b: {src: '${UNSET}'}, a: {typo: 1}, '$(x)': }"))
	equal(t, []string{"a", "b", "extra"}, functions)
	equal(t, []string{"dev", "prod"}, stages)
	if functions, _ := Keys(save(t, "{")); len(functions) != 0 {
		t.Errorf("got %q from a broken file", functions)
	}
}
