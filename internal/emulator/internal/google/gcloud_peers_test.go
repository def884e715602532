//go:build peers

package google_test

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// gcloud runs the real tool. Every address it could use, those of the metadata
// server and of a proxy included, is the emulator's.
func (c *cloud) gcloud(dir string, args ...string) string {
	c.t.Helper()
	home, host := c.t.TempDir(), strings.TrimPrefix(c.url, "http://")
	cmd := exec.CommandContext(c.t.Context(), "gcloud", append([]string{"functions"}, args...)...)
	cmd.Dir, cmd.Env = dir, []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + home, "CLOUDSDK_CONFIG=" + home,
		"CLOUDSDK_AUTH_DISABLE_CREDENTIALS=true", "CLOUDSDK_CORE_CHECK_GCE_METADATA=false", "CLOUDSDK_METRICS_ENVIRONMENT=fnwatch-test",
		"CLOUDSDK_CORE_DISABLE_USAGE_REPORTING=true", "CLOUDSDK_COMPONENT_MANAGER_DISABLE_UPDATE_CHECK=true",
		"CLOUDSDK_CORE_DISABLE_PROMPTS=true", "CLOUDSDK_SURVEY_DISABLE_PROMPTS=true",
		"CLOUDSDK_CORE_PROJECT=demo", "CLOUDSDK_FUNCTIONS_REGION=us-central1",
		"GCE_METADATA_ROOT=" + host, "GCE_METADATA_HOST=" + host, "GCE_METADATA_IP=" + host,
		"HTTP_PROXY=" + c.url, "HTTPS_PROXY=" + c.url, "NO_PROXY=127.0.0.1",
		"CLOUDSDK_API_ENDPOINT_OVERRIDES_STORAGE=" + c.url + "/storage/v1/",
	}
	for _, api := range []string{"CLOUDFUNCTIONS", "SERVICEUSAGE", "CLOUDBUILD", "CLOUDRESOURCEMANAGER", "LOGGING"} {
		cmd.Env = append(cmd.Env, "CLOUDSDK_API_ENDPOINT_OVERRIDES_"+api+"="+c.url+"/")
	}
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		c.t.Fatalf("gcloud functions %s: %v\n%s", strings.Join(args, " "), err, &stderr)
	}
	return strings.TrimSpace(string(out))
}

func TestGcloudDeploysDescribesListsAndDeletes(t *testing.T) {
	for flag, generation := range map[string]string{"--no-gen2": "1st gen", "--gen2": "2nd gen"} {
		t.Run(generation, func(t *testing.T) {
			t.Parallel()
			c, dir := &cloud{t: t, dir: t.TempDir()}, t.TempDir()
			c.start(0)
			save := func(name, content string) { must(0, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600)) }
			save("package.json", "{}")
			save("index.js", "")
			c.gcloud(dir, "deploy", "api", flag, "--runtime=nodejs22", "--trigger-http", "--update-labels=hash=abc", "--set-env-vars=A=1")

			const code = `exports.api = (req, res) => { console.log("called"); res.send(process.env.A) }`
			save("index.js", code)
			c.gcloud(dir, "deploy", "api", "--source=.", "--stage-bucket=staging")
			deployed := c.download()
			equal(t, "deployed code", string(must(fs.ReadFile(must(zip.NewReader(bytes.NewReader(deployed), int64(len(deployed)))), "index.js"))), code)
			equal(t, "label", c.gcloud(dir, "describe", "api", "--format=value(labels.hash)"), "abc")
			contains(t, c.gcloud(dir, "list"), generation)

			_, body := c.send("GET", c.gen2().Url, nil)
			equal(t, "response", body, "1")
			contains(t, c.gcloud(dir, "logs", "read", "api", "--start-time=2026-01-01T00:00:00Z"), "called")

			c.gcloud(dir, "delete", "api")
			refused(t, errorOf(c.v2.Projects.Locations.Functions.Get(apiFunction).Do()), 404, "not found")
		})
	}
}
