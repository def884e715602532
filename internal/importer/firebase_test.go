package importer

import (
	"fmt"
	"testing"
)

func TestFirebaseFunctionsAreReadFromEachCodebase(t *testing.T) {
	dir := folder(t, map[string]string{
		".firebaserc":            `{"projects": {"default": "shop"}}`,
		"functions/.env":         "MODE=MARKER",
		"functions/package.json": `{"engines": {"node": "20"}, "main": "index.js"}`,
		"functions/index.js": `
// exports.commented = onRequest(() => {});
exports.hello = onRequest((request, response) => response.send({region: "none"}));
exports.old = functions.region("asia-east1").runWith({timeoutSeconds: 30})
  .https.onCall(() => 1);
exports.jobs = require("./jobs");
exports.made = makeFunction();`,
		"functions/jobs.js": `exports.daily = onSchedule("every day", async () => {});`,
		"ts/package.json":   `{"engines": {"node": "22"}, "main": "lib/index.js"}`,
		"ts/src/index.ts":   "setGlobalOptions({region: 'europe-west1'});\nexport {pay as charge} from './pay.js';\nexport * from './more';",
		"ts/src/pay.ts":     "export const pay = onCall<Order>({region: ['us-east1']}, () => 1);\nexport const unused = onCall(() => 1);",
		"ts/src/more.ts":    "export const api: HttpsFunction = https.onRequest(app);",
		"py/main.py":        "@https_fn.on_request(\n    region=\"us-west1\",\n)\ndef thumb(req):\n",
	})
	text, c := imported(t, dir, "firebase.json", `{
		"functions": [{"source": "functions", "ignore": ["node_modules", "*.log"]}, {"source": "ts"}, {"source": "py", "runtime": "python313"}],
		// Firebase allows comments.
		"hosting": {"rewrites": [{"source": "/api/**", "function": {"functionId": "api"}}, {"source": "**", "function": "hello"}]}}`)
	var got []string
	for _, f := range c.Functions {
		got = append(got, fmt.Sprintf("%s %s %s %s %T", f.Deploy.Name, f.Build.Platform.Handler, f.Deploy.Region, f.Build.Platform.Runtime, f.Build.Recipe))
	}
	equal(t, []string{
		"api api europe-west1 nodejs22 builder.Node",
		"charge charge us-east1 nodejs22 builder.Node",
		"hello hello us-central1 nodejs20 <nil>",
		"jobs-daily jobs.daily us-central1 nodejs20 <nil>",
		"old old asia-east1 nodejs20 <nil>",
		"thumb thumb us-west1 python313 <nil>",
	}, got)
	equal(t, []string{"api: ANY /api/{path+}", "hello: $default"}, routesOf(c))
	equal(t, map[string]string{"MODE": "MARKER", "GCLOUD_PROJECT": "shop", "FIREBASE_CONFIG": `{"projectId":"shop"}`}, localEnv(t, c.Functions[2]))
	mentions(t, text, "project: shop", "made: passed over", `"trigger": jobs-daily`, "timeout: 30", `"*.log"`)
}
