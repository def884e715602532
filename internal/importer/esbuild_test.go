package importer

import (
	"fmt"
	"strings"
	"testing"
)

func TestSAMBundleLiesWhereTheDeployedHandlerPoints(t *testing.T) {
	for _, tc := range []struct{ handler, options, deployed, source string }{
		{"src/a/get.handler", "EntryPoints: [src/a/get.ts]", "get.handler", "src/a/get.ts"},
		{"get.handler", "EntryPoints: [./src/a/get]", "get.handler", "src/a/get.ts"},
		{"src/a/get.handler", "Minify: false", "src/a/get.handler", "src/a/get.ts"},
		{"app.handler", "EntryPoints: [app]", "app.handler", "app.js"},
		{"b/get.handler", "EntryPoints: [src/a/get.ts, src/b/get.ts]", "b/get.handler", "src/b/get.ts"},
		{"src/b/get.handler", "EntryPoints: [app.js, src/b/get.ts]", "src/b/get.handler", "src/b/get.ts"},
		{"src/a/get.handler", "EntryPoints: [src/a/get.ts], Outbase: .", "src/a/get.handler", "src/a/get.ts"},
	} {
		t.Run(tc.handler+" "+tc.options, func(t *testing.T) {
			files := map[string]string{}
			for _, name := range []string{"app.js", "src/a/get.ts", "src/b/get.ts"} {
				files[name] = fmt.Sprintf("export const handler = () => %q", "from "+name)
			}
			_, c := imported(t, folder(t, files), "template.yaml", fmt.Sprintf(`Resources: {F: {Type: 'AWS::Serverless::Function',
  Properties: {Handler: %s, Runtime: nodejs22.x}, Metadata: {BuildMethod: esbuild, BuildProperties: {%s}}}}`, tc.handler, tc.options))
			equal(t, tc.deployed, c.Functions[0].Build.Platform.Handler)

			bundle := trimExtension(tc.deployed) + ".js"
			content, err := build(t, c).Code.ReadFiles(t.Context(), []string{bundle}, maxSourceSize)
			if err != nil || !strings.Contains(string(content[bundle]), "from "+tc.source) {
				t.Errorf("%s is not the bundle of %s: %q, %v", bundle, tc.source, content, err)
			}
		})
	}
}
