package config

import (
	"fmt"
	"strings"
	"testing"
)

// refusal returns Load's error, without the folder.
func refusal(t *testing.T, text, stage string, vars ...string) string {
	t.Helper()
	path := save(t, text)
	_, err := Load(path, Options{Stage: stage, LookupEnv: env(vars...)})
	if err == nil {
		t.Fatalf("this loaded:\n%.500s", text)
	}
	return strings.ReplaceAll(err.Error(), path, "fnwatch.yaml")
}

func TestAllMistakesAreReportedAtOnceAndOnce(t *testing.T) {
	equal(t, `fnwatch.yaml:2: memory must be a size, such as 512, 512MB, 1GB or 1Gi
fnwatch.yaml:4: unknown key "acount"; the nearest valid key is "account"
fnwatch.yaml:7: src needs the variable DIR, which is not set; export it, or write ${DIR:-default}
fnwatch.yaml:8: unknown key "environment"; the nearest valid key is "env"
fnwatch.yaml:10: worker: src is not filled in; set it to the folder that holds the function's code, or to a .zip or .jar
fnwatch.yaml:11: unknown key "Timout"; the nearest valid key is "timeout"`, refusal(t, `defaults:
  memory: lots
stages:
  prod: {aws: {acount: 1}}
functions:
  api:
    src: ${DIR}
    environment: {}
  worker:
    src: ""
    Timout: 3
`, ""))
}

func TestOneMistakeGivesOneMessage(t *testing.T) {
	api := func(keys string) string { return "functions:\n  api: {src: a, " + keys + "}" }
	for text, want := range map[string]string{
		"":                                   `no "functions:" section`,
		"functions:":                         "there are no functions",
		"functions: [api]":                   ":1: functions must be a map",
		"functions: {api: a}":                `functions "api" must be a map`,
		"functions: {api: }":                 "api: src is not filled in",
		"functions: {a/b: {src: a}}":         "cannot be a function's key",
		"functions: {café: {src: a}}":        `add "name:"`,
		"memory: 1\n" + api(""):              `move it under "defaults"`,
		"aws: {account: 123}\n" + api(""):    "12 digits",
		"aws: {region: a.b/c}\n" + api(""):   "region's id",
		"watch: {debounce: 9}\n" + api(""):   "with its unit",
		api("") + "\n  api: {src: b}":        `:3: "api" is already set on line 2`,
		api("") + "\n---\na: b":              ":4: a second document",
		api("") + "\n\tb: c":                 ":3: not valid YAML",
		api("name: ${X}"):                    "put quotes around a value that holds ${",
		api("exclude: [*.ts]"):               "starts with *",
		api("exclude: [!keep ]"):             "starts with !",
		api("name: ''"):                      "name is not filled in",
		api("name: a.b"):                     "name must be",
		api("provider: azure, cpu: 1"):       "provider must be aws or gcp",
		api("cpu: 1"):                        "cpu is for the other cloud",
		api("provider: gcp, role: r"):        "role is for the other cloud",
		api("timeout: 1500ms"):               "whole seconds",
		api("timeout: 0"):                    "whole seconds",
		api("memory: 0.3GB"):                 "whole number of megabytes",
		api("code_only: maybe"):              "true or false",
		api("release: {keep: -1}"):           "whole number",
		api("include: {a: ../b}"):            "inside the zip",
		api("build: make"):                   "to run a command",
		api("build: command"):                "needs a command",
		api("build: {minify: true}"):         `needs "type: node"`,
		api("build: {type: go, entry: a}"):   "option of the node recipe, not of go",
		api("stack: s"):                      `needs "logical_id:"`,
		api("logical_id: A"):                 `needs "stack:"`,
		api("vpc: {subnets: [a]}"):           "needs both",
		api("file_system: {arn: a}"):         "needs both",
		api("release: {aliases: [7]}"):       "not digits alone",
		api("release: {aliases: [a, a]}"):    "listed twice",
		api("env: {A: b}"):                   "two or more letters",
		api("env: {AWS_REGION: b}"):          "sets AWS_REGION itself",
		api("provider: gcp, env: {PORT: 1}"): "sets PORT itself",

		api("") + "\n  b: {src: b, name: api}":                                           `:3: "b" deploys to the same function as "api" on line 2`,
		api("name: n, stack: s, logical_id: A"):                                          "keep one way",
		api("stack: s, logical_id: A, code_only: false"):                                 "cannot be false",
		api("dependency_layer: true, code_only: true"):                                   "dependency_layer changes",
		api("dependency_layer: true, stack: s, logical_id: A"):                           "dependency_layer changes",
		api("release: {aliases: [a], publish: false}"):                                   "publish cannot be false",
		api("provider: gcp, release: {aliases: [Live]}"):                                 "lower-case",
		api("provider: gcp, generation: 1, release: {aliases: abc}"):                     "generation 1 has no aliases",
		api("provider: gcp, trigger: {topic: a, bucket: b}"):                             "not both",
		api("provider: gcp, trigger: {topic: a, region: eu}"):                            `takes only "retry"`,
		api("provider: gcp, trigger: {firestore: a/b, event: changed}"):                  "written, created",
		api("provider: gcp, trigger: {event: written}"):                                  "whole event type",
		api("provider: gcp, labels: {Team: a}"):                                          "label's name",
		api("provider: gcp, labels: {team: A}"):                                          "label's value",
		api("provider: gcp, labels: {fnwatch-by: a}"):                                    "set by those tools",
		api("provider: gcp, vpc_egress: all_traffic"):                                    `add "vpc_connector:"`,
		api("provider: gcp, runtime: nodejs22, build_env: {GOOGLE_FUNCTION_SOURCE: ''}"): `as "main"`,
		api("provider: gcp, trigger: {topic: ''}"):                                       "names no topic or bucket",
		api("provider: gcp, min_instances: 2, max_instances: 1"):                         "more than max_instances",
		api("provider: gcp, secrets: {DB: 'a:1'}, env: {DB: x}"):                         "both env and secrets",
		"x-a: &a [*a]\n" + api(""):                                                       "inside itself",
	} {
		if got := refusal(t, text, ""); !strings.Contains(got, want) || strings.Contains(got, "\n") {
			t.Errorf("for:\n%s\nwant one message with %q, got:\n%s", text, want, got)
		}
	}
}

func TestOneNameInTwoRegionsOrCloudsIsTwoTargets(t *testing.T) {
	c := load(t, "defaults: {src: a, name: api}\nfunctions: {a: {region: eu-west-1}, b: {region: us-east-1}, c: {provider: gcp}, d: }", "")
	equal(t, 4, len(c.Functions))
}

func TestStageMustBeChosenByItsName(t *testing.T) {
	const text = "stages: {dev: , prod: {protected: true}}\nfunctions: {api: {src: a, name: 'api-${STAGE}'}}"
	for want, got := range map[string]string{
		`no stage "prd"; the nearest is "prod"`:         refusal(t, text, "prd"),
		"needs a stage for ${STAGE}; pass --stage":      refusal(t, text, ""),
		"names this protected stage, but does not choo": refusal(t, text, "", "STAGE=prod"),
	} {
		if !strings.Contains(got, want) {
			t.Errorf("want %q, got %q", want, got)
		}
	}
}

func TestNoErrorQuotesAValue(t *testing.T) {
	for _, keys := range []string{
		"env:\n      KEY: *MARKER", "env:\n      KEY: !MARKER", "env:\n      KEY: !x!MARKER", "env:\n      KEY: @MARKER",
		"env:\n      KEY: MARKER: b", "env:\n      KEY: \"MARKER", "env:\n      KEY: \"\\qMARKER\"", "env:\n      KEY: [MARKER]",
		"env:\n      KEY: {MARKER}", "env:\n      KEY: MARKER${", "env:\n      KEY: ${-MARKER}", "env:\n      KEY: |MARKER",
		"env:\n      - KEY=MARKER", "env: KEY=MARKER", "env: {KEY=MARKER}", "env: {KEY:MARKER}", "env: {KEY: a,b-MARKER}",
		"env: {KEY: MARKER, KEY: MARKER}", "env: {AWS_REGION: MARKER}", "env:\n    KEY: MARKER", "env: {KEY: \"MARKER\\0\"}",
		"env: {KEY: " + strings.Repeat("MARKER", 700) + "}", "provider: gcp\n    secrets: {KEY: MARKER}",
		"memory: ${SECRET}", "provider: ${SECRET}", "name: ${SECRET}", "release:\n      aliases: ${SECRET}", "env:\n      ${SECRET}: a",
	} {
		if got := refusal(t, "functions:\n  api:\n    src: a\n    "+keys+"\n", "", "SECRET=MARKER!"); strings.Contains(got, "MARKER") {
			t.Errorf("for %.60q: %s", keys, got)
		}
	}
}

func TestEnvMayFillLambdasLimitExactly(t *testing.T) {
	text := func(size int) string {
		return "functions: {api: {src: a, env: {GONE: null, KEY: " + strings.Repeat("<", size-len(`{"KEY":""}`)) + "}}}"
	}
	load(t, text(4096), "")
	if got := refusal(t, text(4097), ""); !strings.Contains(got, "env takes 4097 bytes") {
		t.Error(got)
	}
}

// manyFunctions returns a config of n functions.
func manyFunctions(n int) string {
	var b strings.Builder
	b.WriteString("defaults: {memory: 256, runtime: nodejs22.x, env: {LEVEL: info}}\nfunctions:\n")
	for i := range n {
		fmt.Fprintf(&b, "  f%d:\n    src: services/f%[1]d\n    name: shop-${STAGE:-dev}-%[1]d\n    env: {TABLE: t%[1]d}\n", i)
	}
	return b.String()
}

func TestLimitsAreRefusedByName(t *testing.T) {
	lists, merges := "x-0: &a0 [a]\n", "x-0: &a0 {a: a}\n"
	for i := range 70 {
		lists += fmt.Sprintf("x-%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
		merges += fmt.Sprintf("x-%d: &a%[1]d {<<: [*a%d, *a%[2]d]}\n", i+1, i)
	}
	for _, tc := range []struct{ text, want string }{
		{strings.Repeat("#", maxFileSize+1), "over the limit of 2 MiB"},
		{lists, "expands to more than 32 MiB"},
		{merges, "expands to more than 32 MiB"},
		{strings.Repeat("[", 100_000), "not valid YAML"},
		{manyFunctions(MaxFunctions + 1), "5001 functions are over the limit of 5000"},
		{strings.Replace(manyFunctions(1000), "info", strings.Repeat("a", 40_000), 1), "defaults come to more than 32 MiB"},
		{strings.ReplaceAll(manyFunctions(150), "name:", "label:"), "and 50 more"},
	} {
		if got := refusal(t, tc.text, ""); !strings.Contains(got, tc.want) {
			t.Errorf("want %q, got %.300q", tc.want, got)
		}
	}
	equal(t, MaxFunctions, len(load(t, manyFunctions(MaxFunctions), "").Functions))
}

func BenchmarkLoad(b *testing.B) {
	for _, n := range []int{1, 500, 2000, MaxFunctions} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			path := save(b, manyFunctions(n))
			b.ReportAllocs()
			for b.Loop() {
				if _, err := Load(path, Options{LookupEnv: env()}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
