package e2e_test

import (
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/fnwatch/fnwatch/ui"
)

func TestEveryMessageUnderTroubleshootingIsStillInTheSource(t *testing.T) {
	t.Parallel()
	var source strings.Builder
	check(t, filepath.WalkDir("..", func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go") {
			source.WriteString(strings.ReplaceAll(readPage(t, path), `\"`, `"`))
		}
		return err
	}))
	messages := regexp.MustCompile("(?m)^\\| `([^`]+)` \\|").FindAllStringSubmatch(readPage(t, "../docs/troubleshooting.md"), -1)
	equal(t, "there are messages", len(messages) > 0, true)
	for _, message := range messages {
		for words := range strings.SplitSeq(message[1], "…") {
			if !strings.Contains(source.String(), words) {
				t.Errorf("no message has the words %q, from %q", words, message[1])
			}
		}
	}
}

func TestTheStepsForRecoveringFromDriftWork(t *testing.T) {
	t.Parallel()
	c := newCloud(t)
	p := c.project(api(lambdaConfig))
	p.expect(ui.Created, "push")
	c.upload("api", source("hotfix"))
	p.answer("mine")
	p.expect(ui.Drifted, "push", "api")
	contains(t, p.run(0, "diff", "api", "--patch").stdout, "-"+handler("hotfix"))

	p.expect(ui.Updated, "push", "api", "--force")
	p.expect(ui.Updated, "restore", "api")
	equal(t, "code", c.code("api"), source("hotfix"))

	p.answer("hotfix")
	p.expect(ui.Unchanged, "push", "api")
	p.answer("hotfix and mine")
	p.expect(ui.Updated, "push", "api")
}
