//go:build peers

package e2e_test

import (
	"maps"
	"slices"
)

// cliFunction is a function's configuration, as the aws CLI prints it.
type cliFunction struct {
	FunctionName, FunctionArn, Version, CodeSha256 string
	MemorySize, Timeout                            int
	Environment                                    struct{ Variables map[string]string }
	VpcConfig                                      struct{ SubnetIDs, SecurityGroupIDs []string }
	Layers                                         []struct{ Arn string }
}

// aws runs the real CLI.
func (m *moto) aws(args ...string) string {
	m.t.Helper()
	return m.console.peer("aws", append(args, "--output", "json")...)
}

// lambda runs "aws lambda" on a function.
func (m *moto) lambda(command, function string, args ...string) string {
	m.t.Helper()
	return m.aws(append([]string{"lambda", command, "--function-name", function}, args...)...)
}

// create makes a Node function with the CLI.
func (m *moto) create(name string, content files, args ...string) cliFunction {
	m.t.Helper()
	m.console.write("code.zip", string(zipOf(m.t, content)))
	args = append(args, "--runtime", "nodejs22.x", "--handler", "index.handler", "--role", m.role, "--zip-file", "fileb://code.zip")
	return decoded[cliFunction](m.t, m.lambda("create-function", name, args...))
}

func (m *moto) function(name string) cliFunction {
	m.t.Helper()
	return decoded[cliFunction](m.t, m.lambda("get-function", name, "--query", "Configuration"))
}

// published maps a function's numbered versions to their CodeSha256.
func (m *moto) published(name string) map[string]string {
	m.t.Helper()
	hashes := map[string]string{}
	for _, v := range decoded[[]cliFunction](m.t, m.lambda("list-versions-by-function", name, "--query", "Versions[?Version!='$LATEST']")) {
		hashes[v.Version] = v.CodeSha256
	}
	return hashes
}

func (m *moto) versions(name string) []string {
	m.t.Helper()
	return slices.Sorted(maps.Keys(m.published(name)))
}

// aliases maps a function's aliases to their primary versions.
func (m *moto) aliases(name string) map[string]string {
	m.t.Helper()
	targets := map[string]string{}
	for _, alias := range decoded[[]struct{ Name, FunctionVersion string }](m.t, m.lambda("list-aliases", name, "--query", "Aliases")) {
		targets[alias.Name] = alias.FunctionVersion
	}
	return targets
}

// weights gives the shares of an alias's traffic that its primary version does not get.
func (m *moto) weights(function, alias string) map[string]float64 {
	m.t.Helper()
	return decoded[struct {
		RoutingConfig struct{ AdditionalVersionWeights map[string]float64 }
	}](m.t, m.lambda("get-alias", function, "--name", alias)).RoutingConfig.AdditionalVersionWeights
}

// config is lambdaConfig for this account.
func (m *moto) config() string {
	return adopt + "    runtime: nodejs22.x\n    handler: index.handler\n    role: " + m.role + "\n"
}
