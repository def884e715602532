package importer

import (
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/fnwatch/fnwatch/builder"
)

func TestServerlessReadsTheFilesThatItRefersTo(t *testing.T) {
	dir := tree(t, "a.js", map[string]string{
		"fns.yml":         "one: {handler: a.one, name: '${file(./names.json):all.one}-x', events: '${self:custom.events}'}",
		"more.yml":        "two: ${file(two.yml):it}",
		"two.yml":         "it: {handler: a.two, timeout: 9}",
		"names.json":      `{"all": {"one": "first"}}`,
		"config.dev.yml":  "TABLE: orders-${sls:stage}",
		"secrets.yml":     "DB: MARKER",
		"self.yml":        "a: ${file(self.yml)}",
		"events/http.yml": "- httpApi: GET /one",
	})
	for _, functions := range []string{"['${file(fns.yml)}', '${file(more.yml)}']", "${file(all.yml)}"} {
		put(t, dir+"/all.yml", read(t, dir+"/fns.yml")+"\n"+read(t, dir+"/more.yml"))
		d, err := FromFile(put(t, dir+"/serverless.yml", `
service: shop
functions: `+functions+`
provider: {environment: '${self:custom.env}'}
params: {default: {level: info}, dev: {level: debug}}
custom:
  events: ${file(events/http.yml)}
  dbPassword: MARKER
  env:
    TABLE: ${file(config.${sls:stage}.yml):TABLE}
    LEVEL: ${param:level}
    ONE: ${file(secrets.yml):DB}
    TWO: ${self:custom.dbPassword}
    THREE: ${env:MY_TOKEN, 'MARKER'}
    FOUR: ${ssm:/a}
    HOME_PAGE: ${env:UNSET, 'index'}
  loop: ${file(self.yml)}
`), dir)
		if err != nil {
			t.Fatal(err)
		}
		_, c := written(t, d, t.TempDir())
		equal(t, []string{"first-x", "shop-dev-two"}, []string{c.Functions[0].Deploy.Name, c.Functions[1].Deploy.Name})
		equal(t, []time.Duration{6 * time.Second, 9 * time.Second}, []time.Duration{*c.Functions[0].Deploy.Settings.Timeout, *c.Functions[1].Deploy.Settings.Timeout})
		equal(t, []string{"one: GET /one"}, routesOf(c))
		equal(t, map[string]string{"TABLE": "orders-dev", "LEVEL": "debug", "ONE": "", "TWO": "", "THREE": "", "FOUR": "", "HOME_PAGE": "index"}, localEnv(t, c.Functions[0]))
	}
}

func TestValuesOfAFileThatGitIgnoresStayOutOfTheConfig(t *testing.T) {
	dir := folder(t, map[string]string{".gitignore": "env.yml\n.env", "env.yml": "DB: MARKER", ".env": "MODE=fast"})
	if out, err := exec.Command("git", "init", dir).CombinedOutput(); err != nil {
		t.Fatal(err, string(out))
	}
	text, c := imported(t, dir, "serverless.yml",
		"service: a\nuseDotenv: true\nprovider: {environment: '${file(env.yml)}'}\nfunctions: {api: {environment: {MODE: '${env:MODE}'}}}")
	equal(t, map[string]string{"DB": "", "MODE": "fast"}, localEnv(t, c.Functions[0]))
	mentions(t, text, "local runs need: DB\n")
}

func TestServerlessEventsBecomeRoutes(t *testing.T) {
	text, c := imported(t, shop(t), "serverless.yml", `
service: a
functions:
  rest:
    events:
      - http: GET orders/{id}
      - http: {path: /orders/, method: post}
      - http: {path: '/{proxy+}', method: any}
      - http: {path: old, method: get, integration: lambda}
      - schedule: rate(1 hour)
  web:
    events: [{httpApi: '*'}, {httpApi: {path: /a, method: '*'}}, {httpApi: PUT /a}]
`)
	equal(t, []string{"rest v1: GET /orders/{id}", "rest v1: POST /orders", "rest v1: ANY /{proxy+}", "web: $default", "web: ANY /a", "web: PUT /a"}, routesOf(c))
	mentions(t, text, "old uses mapping templates")
}

func TestServerlessBundleShipsItsAssets(t *testing.T) {
	for patterns, want := range map[string]string{
		"[assets/a.txt]":                  "assets/a.txt src/api.js",
		"['!**', 'assets/**']":            "assets/a.txt assets/deep/b.txt src/api.js",
		"['assets/**', '!assets/deep/*']": "assets/a.txt src/api.js",
		"['**/*.html']":                   "src/api.js src/page.html",
		"['src/**']":                      "src/api.js src/page.html",
	} {
		dir := tree(t, "assets/a.txt assets/deep/b.txt src/page.html", map[string]string{"src/api.js": "exports.handler = 1"})
		_, c := imported(t, dir, "serverless.yml",
			"service: a\nplugins: [serverless-esbuild]\npackage: {patterns: "+patterns+"}\nfunctions: {api: {handler: src/api.handler}}")
		equal(t, want, shipped(t, c))
	}
}

func TestServerlessBundleKeepsItsOptions(t *testing.T) {
	const options = "{external: [tok], exclude: [aws-sdk, '@aws-sdk/*', '*'], minify: true, sourcemap: linked, target: node20, loader: {.sql: text}, define: {require.resolve: undefined}, concurrency: 10}"
	for _, section := range []string{"plugins: [serverless-esbuild]\ncustom", "build"} {
		text, c := imported(t, shop(t), "serverless.yml", "service: a\n"+section+": {esbuild: "+options+"}\nfunctions: {api: {handler: a.b, runtime: nodejs22.x}}")
		equal(t, builder.Recipe(builder.Node{
			External: []string{"@aws-sdk/*", "tok"}, Minify: true, Sourcemap: true, Target: "node20",
			Loader: map[string]string{".sql": "text"}, Define: map[string]string{"require.resolve": "undefined"},
		}), c.Functions[0].Build.Recipe)
		equal(t, 0, strings.Count(text, "# - "))
	}
}

func TestAFunctionPackagedIndividuallyIgnoresTheServicesArtifact(t *testing.T) {
	text, _ := imported(t, tree(t, "all.zip", nil), "serverless.yml",
		"service: a\npackage: {artifact: all.zip}\nfunctions: {own: {package: {individually: true}}, shared: {handler: a.b}}")
	mentions(t, text, "-own\"\n    src: .\n", "-shared\"\n    src: all.zip\n")
}
