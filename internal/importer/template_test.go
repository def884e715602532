package importer

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/internal/config"
)

// routesOf returns each function's local routes, after its key and any old payload format.
func routesOf(c *config.Config) []string {
	var lines []string
	for _, f := range c.Functions {
		key := f.Key
		if f.Local.PayloadV1 {
			key += " v1"
		}
		for _, r := range f.Local.Routes {
			lines = append(lines, fmt.Sprintf("%s: %s", key, r))
		}
	}
	return lines
}

func localEnv(t *testing.T, f config.Function) map[string]string {
	t.Helper()
	env, err := f.Local.Environment()
	if err != nil {
		t.Fatal(err)
	}
	if len(f.Deploy.Settings.Env) > 0 || !f.Deploy.CodeOnly {
		t.Errorf("%s: an import made fnwatch the owner of its settings", f.Key)
	}
	return env
}

func TestSAMSettingsReachLocalRunsAndNoSecretIsCopied(t *testing.T) {
	text, c := imported(t, tree(t, "app.py", map[string]string{
		"samconfig.yaml": "default: {deploy: {parameters: {stack_name: shop, region: eu-west-1}}}",
	}), "template.yaml", `
Parameters:
  Stage: {Type: String, Default: dev}
  Hidden: {Type: String, Default: MARKER, NoEcho: true}
  DbPassword: {Type: String, Default: MARKER}
Mappings: {Sizes: {dev: {Page: 20}}}
Globals: {Function: {Timeout: 20, Environment: {Variables: {LEVEL: info, TABLE: old}}}}
Resources:
  Named: {Type: 'AWS::DynamoDB::Table', Properties: {TableName: orders}}
  Unnamed: {Type: 'AWS::DynamoDB::Table'}
  Api:
    Type: AWS::Serverless::Function
    Properties:
      Environment:
        Variables:
          TABLE: !Ref Named
          OTHER: {Ref: Unnamed}
          PLACE: !Sub ${AWS::StackName}-${Stage}-${AWS::Region}
          JOINED: !Join ['-', [a, !Ref Stage]]
          PAGE: !FindInMap [Sizes, !Ref Stage, Page]
          PRICE: $5
          QUEUE: !GetAtt Queue.Arn
          ONE: !Ref Hidden
          TWO: !Sub a${DbPassword}
          THREE: '{{resolve:ssm:MARKER}}'
          API_KEY: MARKER
          DATABASE: postgres://me:MARKER@db/shop
`)
	f := c.Functions[0]
	equal(t, map[string]string{
		"LEVEL": "info", "TABLE": "orders", "OTHER": "Unnamed", "PLACE": "shop-dev-eu-west-1", "JOINED": "a-dev", "PAGE": "20", "PRICE": "$5",
		"QUEUE": "", "ONE": "", "TWO": "", "THREE": "", "API_KEY": "", "DATABASE": "",
	}, localEnv(t, f))
	equal(t, 20*time.Second, *f.Deploy.Settings.Timeout)
	equal(t, []string{"shop", "eu-west-1"}, []string{f.Deploy.Stack, f.Deploy.Region})
	mentions(t, text, "need: API_KEY, DATABASE, ONE, OTHER, QUEUE, THREE, TWO\n")
}

func TestAComputedListOfVariablesIsNamed(t *testing.T) {
	for _, environment := range []string{"!If [Prod, {}, {}]", "{Variables: {'Fn::If': [Prod, {}, {}]}}"} {
		text, _ := imported(t, shop(t), "template.yaml", "Resources: {F: {Type: 'AWS::Serverless::Function', Properties: {Environment: "+environment+"}}}")
		mentions(t, text, "F: its list of variables is computed")
	}
}

func TestWhatMayBeASecret(t *testing.T) {
	for setting, want := range map[string]bool{
		"TABLE=orders":                   false,
		"KEYSPACE=shop":                  false,
		"AUTHOR=me":                      false,
		"URL=https://api.example.com/v1": false,
		"TOPIC=arn:aws:sns:eu-west-1:123456789012:new": false,
		"NODE_OPTIONS=--enable-source-maps":            false,
		"SERVICE=PowertoolsHelloWorld":                 false,
		"DB_PASS=a":                                    true,
		"stripeKey=a":                                  true,
		"STRIPE=sk_live_a":                             true,
		"HOOK=https://example.com/T0/a1B2c3D4e5F6g7H8": true,
		"URL=https://example.com/?code=a":              true,
		"DB=Server=a;Password=b":                       true,
		"ID=123e4567-e89b-12d3-a456-426614174000":      true,
		"PEM=-----BEGIN PRIVATE KEY-----":              true,
	} {
		if name, value, _ := strings.Cut(setting, "="); mayBeSecret(name, value) != want {
			t.Errorf("%s: want %v", setting, want)
		}
	}
}

func TestSAMEventsBecomeRoutes(t *testing.T) {
	text, c := imported(t, shop(t), "template.yaml", `
Resources:
  Rest:
    Type: AWS::Serverless::Function
    Properties:
      Events:
        A: {Type: Api, Properties: {Path: '/orders/{id}', Method: get}}
        B: {Type: Api, Properties: {Path: '/files/{proxy+}', Method: ANY}}
        C: {Type: Api, Properties: {Path: /, Method: post}}
        D: {Type: Api, Properties: {Path: !GetAtt A.B, Method: post}}
        E: {Type: SQS}
  Web:
    Type: AWS::Serverless::Function
    Properties:
      Events:
        A: {Type: HttpApi}
        B: {Type: HttpApi, Properties: {Path: '/orders/{name}', Method: GET}}
`)
	equal(t, []string{"Rest v1: GET /orders/{id}", "Rest v1: ANY /files/{proxy+}", "Rest v1: POST /", "Web: $default"}, routesOf(c))
	mentions(t, text, "GET /orders/{name} is Rest's too", "Rest: a route could not be carried over")
}

func TestSAMBundleKeepsItsOptionsAndOtherEntries(t *testing.T) {
	dir := folder(t, map[string]string{
		"index.ts": "import q from './a.sql'; export const handler = () => [q, MODE]", "worker.ts": "console.log(1)", "a.sql": "SELECT 1",
	})
	text, c := imported(t, dir, "template.yaml", `
Resources:
  F:
    Type: AWS::Serverless::Function
    Properties: {Handler: index.handler, Runtime: nodejs22.x}
    Metadata:
      BuildMethod: esbuild
      BuildProperties:
        EntryPoints: [worker.ts, index.ts]
        Loader: [.sql=text]
        Define: {MODE: '"fast"', API_TOKEN: '"MARKER"'}
        Banner: ['js=const $$a = `+"`${1}`"+`;']
        MainFields: module,main
        UseNpmCi: true
`)
	equal(t, "index.js worker.js", shipped(t, c))
	recipe := c.Functions[0].Build.Recipe.(builder.Node)
	equal(t, map[string]string{"MODE": `"fast"`}, recipe.Define)
	equal(t, "const $$a = `${1}`;", recipe.Banner)
	mentions(t, text, "not carried over in full: Define, MainFields;")
}

func TestDevDependenciesDoNotShip(t *testing.T) {
	for _, tools := range []int{1, 300} {
		files := map[string]string{
			"index.js":                         "x",
			"package.json":                     `{"dependencies": {"@a/web": "1"}, "devDependencies": {"tool0": "1", "both": "1"}}`,
			"node_modules/@a/web/package.json": `{"dependencies": {"both": "1"}}`,
			"node_modules/@a/types/index.js":   "x",
			"node_modules/both/index.js":       "x",
		}
		for i := range tools {
			files[fmt.Sprintf("node_modules/tool%d/index.js", i)] = "x"
		}
		for name, text := range map[string]string{
			"../template.yaml": "Resources: {F: {Type: 'AWS::Serverless::Function', Properties: {CodeUri: fn, Runtime: nodejs22.x}}}",
			"serverless.yml":   "service: a\nfunctions: {api: {handler: index.handler}}",
		} {
			dir := filepath.Join(t.TempDir(), "fn")
			for name, text := range files {
				put(t, filepath.Join(dir, name), text)
			}
			text, c := imported(t, dir, name, text)
			equal(t, "index.js node_modules/@a/web/package.json node_modules/both/index.js package.json", shipped(t, c))
			mentions(t, text, "(tool0)")
		}
	}
}
