package e2e_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/fnwatch/fnwatch/internal/cloudtest"
	"github.com/fnwatch/fnwatch/ui"
)

// TestTheFivePromisesOnARealCloud runs fnwatch in the account or project that the user
// named. Each step builds on the last, as a deploy there can take minutes.
func TestTheFivePromisesOnARealCloud(t *testing.T) {
	target := cloudtest.Get(t)
	const secret = "marker-of-a-secret"
	config := fmt.Sprintf("aws: {account: %q, region: %q}\n%s    runtime: nodejs22.x\n    handler: index.handler\n    role: %q\n", target.Account, target.Region, adopt, target.Role)
	code := handler
	if target.Project != "" {
		config = fmt.Sprintf("gcp: {project: %q, region: %q}\n%s    runtime: nodejs22\n    handler: handler\n", target.Project, target.Region, adopt)
		code = func(answer string) string {
			return fmt.Sprintf("exports.handler = (_, reply) => reply.json(%q);\n", answer)
		}
	}
	config += fmt.Sprintf("    name: %s\n    env: {TOKEN: %s}\n    release: {aliases: [live]}\n", target.Function(t), secret)
	ours := withOwnCredentials(newProject(t, nil, files{"fnwatch.yaml": config, "api/index.js": code("first"), "api/package.json": "{}\n"}))
	theirs := withOwnCredentials(ours.clone())
	step := func(name string, do func(t *testing.T, p *project)) {
		if !t.Run(name, func(t *testing.T) {
			ours.t, theirs.t = t, t
			do(t, ours)
		}) {
			t.FailNow()
		}
	}

	var created ui.Result
	step("a function is created", func(_ *testing.T, p *project) { created = p.expect(ui.Created, "push") })
	step("nothing else ships", func(t *testing.T, p *project) {
		for _, checkout := range []*project{p, theirs} {
			equal(t, "version", checkout.expect(ui.Unchanged, "push").Version, created.Version)
		}
	})
	step("a real change ships, in place and in one run", func(t *testing.T, p *project) {
		p.write("api/index.js", code("second"))
		p.write("fnwatch.yaml", config+"    timeout: 42\n")
		updated := p.expect(ui.Updated, "push")
		equal(t, "id and URL", updated.ID+updated.URL, created.ID+created.URL)
		seen := p.expect(ui.Unchanged, "push")
		equal(t, "live", seen.Aliases["live"].Targets[0].Version, updated.Version)
		equal(t, "a new version", updated.Version != created.Version, true)
	})
	step("the new code answers", func(t *testing.T, p *project) {
		contains(t, p.run(0, "invoke", "api", "--alias", "live", "--data", "{}").stdout, "second")
	})
	step("no surprises", func(t *testing.T, p *project) {
		theirs.write("api/index.js", code("third"))
		theirs.write("api/.env", "TOKEN="+secret)
		lacks(t, theirs.run(4, "push", "-v").String()+theirs.run(0, "diff").String(), secret)
		if target.Account != "" {
			theirs.write("fnwatch.yaml", strings.Replace(config, target.Account, "999999999999", 1))
			contains(t, theirs.try("push", "--force").String(), "the config pins 999999999999")
		}
		p.expect(ui.Unchanged, "push")
	})
}

// withOwnCredentials gives p the user's own environment, and the time that a real cloud takes.
func withOwnCredentials(p *project) *project {
	p.env, p.extraTime = map[string]string{}, 15*time.Minute
	for _, variable := range os.Environ() {
		if name, value, _ := strings.Cut(variable, "="); !strings.HasPrefix(name, "FNWATCH_") || strings.HasPrefix(name, "FNWATCH_GCP_") {
			p.env[name] = value
		}
	}
	p.env[asFnwatch] = "1"
	return p
}
