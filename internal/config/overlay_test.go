package config

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/deployer"
)

func TestDefaultsAndStagesComeOutAsIfWrittenByHand(t *testing.T) {
	for name, tc := range map[string]struct{ base, over, want string }{
		"maps merge":                   {"env: {AA: 1, BB: 1}", "env: {BB: 2, CC: null}", "env: {AA: 1, BB: 2, CC: null}"},
		"lists are replaced":           {"layers: [arn:a, arn:b]", "layers: [arn:c]", "layers: [arn:c]"},
		"null withdraws":               {"memory: 512", "memory: null", "memory: null"},
		"null withdraws an include":    {"include: {a: a, b: b}", "include: {a: null}", "include: {b: b}"},
		"an empty vpc clears":          {"vpc: {subnets: [a], security_groups: [b]}", "vpc: {}", "vpc: {}"},
		"half a vpc merges":            {"vpc: {security_groups: [b]}", "vpc: {subnets: [a]}", "vpc: {subnets: [a], security_groups: [b]}"},
		"options join a short recipe":  {"build: node", "build: {minify: true}", "build: {type: node, minify: true}"},
		"another recipe replaces":      {"build: {type: node, minify: true}", "build: {type: go}", "build: go"},
		"a command replaces":           {"build: node", "build: {command: make, output: out}", "build: {command: make, output: out}"},
		"a topic replaces a bucket":    {"provider: gcp, trigger: {bucket: b, retry: true}", "trigger: {topic: t}", "provider: gcp, trigger: {topic: t, retry: true}"},
		"a name replaces a stack":      {"stack: shop", "name: own", "name: own"},
		"a stack replaces a name":      {"name: own", "stack: s, logical_id: A", "stack: s, logical_id: A"},
		"a replaced variable is spare": {"role: '${UNSET}'", "role: r", "role: r"},
	} {
		t.Run(name, func(t *testing.T) {
			want := load(t, fmt.Sprintf("functions: {api: {src: a, %s}}", tc.want), "prod")
			for _, layout := range []string{
				"defaults: {%s}\nfunctions: {api: {src: a, %s}}",
				"functions: {api: {src: a, %s}}\nstages: {prod: {functions: {api: {%s}}}}",
				"defaults: {%s}\nstages: {prod: {defaults: {%s}}}\nfunctions: {api: {src: a}}",
			} {
				got := load(t, fmt.Sprintf(layout, tc.base, tc.over), "prod")
				// Each config is in a folder of its own.
				paths := cmp.Options{
					cmpopts.IgnoreFields(builder.Spec{}, "Src", "Project", "Config", "Workspace"),
					cmpopts.IgnoreFields(builder.Include{}, "From"), cmpopts.IgnoreFields(builder.Command{}, "Output"),
				}
				if diff := cmp.Diff(want.Functions, got.Functions, paths); diff != "" {
					t.Errorf("%s\n(-want +got):\n%s", layout, diff)
				}
			}
		})
	}
}

func TestAFunctionsOwnKeyWinsOverAStagesDefault(t *testing.T) {
	c := load(t, "stages: {prod: {defaults: {memory: 1024}}}\nfunctions: {api: {src: a, memory: 128}}", "prod")
	equal(t, &deployer.Size{Megabytes: 128}, c.Functions[0].Deploy.Settings.Memory)
}

func TestBlankSectionInAStageKeepsTheAccountPin(t *testing.T) {
	c := load(t, "protected: true\naws: {account: 012345678901}\nstages: {prod: {aws: , protected: , functions: {api: }}}\nfunctions: {api: {src: a}}", "prod")
	if c.AWS.Account != "012345678901" || !c.Protected || len(c.Functions) != 1 {
		t.Errorf("got %+v", c)
	}
}

func TestVariableIsNeededOnlyWhereItTakesEffect(t *testing.T) {
	c := load(t, `
x-unused: ${UNSET}
defaults:
  service_account: ${UNSET}
stages:
  dev:
  prod:
    aws:
      account: ${UNSET}
functions:
  api:
    src: a
    memory: ${MEMORY}
    env:
      ${PREFIX}_URL: ${STAGE}
`, "dev", "MEMORY=1GB", "PREFIX=DB", "STAGE=other")
	equal(t, deployer.Settings{Memory: &deployer.Size{Megabytes: 1024}, Env: deployer.Env{"DB_URL": new("dev")}}, c.Functions[0].Deploy.Settings)
}

func TestAnyStageWorksWhenNoneIsDeclared(t *testing.T) {
	c := load(t, "functions: {api: {src: a, name: 'api-${STAGE}'}}", "pr-7")
	equal(t, "api-pr-7", c.Functions[0].Deploy.Name)
}
