//go:build peers

package e2e_test

import (
	"regexp"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/shell"

	"github.com/fnwatch/fnwatch/ui"
)

// tutorialStep matches a code block, and the file that the sentence before it names.
var tutorialStep = regexp.MustCompile("(?s)(?:Save this as `([^`]+)`[^\n]*\n\n)?```(\\w+)\n(.*?)```")

// The tutorial's files are saved and its commands run. Each text block holds lines
// that the commands before it must have printed.
func TestTheTutorialWorksWithAndWithoutAnAccount(t *testing.T) {
	t.Parallel()
	t.Run("with an account", func(t *testing.T) { followTutorial(newCloud(t).project(nil)) })
	t.Run("without", func(t *testing.T) { followTutorial(newProject(t, nil, nil), "--local") })
}

func followTutorial(p *project, flags ...string) {
	t := p.t.(*testing.T)
	t.Parallel()
	var dev *session
	var address, printed string
	for _, step := range tutorialStep.FindAllStringSubmatch(readPage(t, "../docs/tutorial.md"), -1) {
		switch file, language, text := step[1], step[2], step[3]; {
		case file != "":
			if dev != nil && file == "fnwatch.yaml" { // the reader has quit by now
				dev.interrupt()
				dev = nil
			}
			if p.write(file, text); dev != nil {
				dev.result(ui.Updated)
			}
		case language == "text":
			contains(t, printed, strings.Split(strings.TrimSpace(text), "\n")...)
		case language == "sh":
			printed = ""
			for line := range strings.Lines(text) {
				args, err := shell.Fields(strings.ReplaceAll(line, "http://127.0.0.1:3000", address), nil)
				check(t, err)
				switch {
				case args[0] == "curl":
					printed += p.peer(args[0], args[1:]...)
				case args[1] == "dev":
					dev = p.start(append(args[1:], "--listen", "127.0.0.1:0")...)
					address = dev.await("ready", func(e event) bool { return e.Event == "ready" }).URL
				case strings.Contains(line, "# fails"):
					printed += p.run(1, append(args[1:], flags...)...).String()
				default:
					printed += p.run(0, append(args[1:], flags...)...).String()
				}
			}
		}
	}
	contains(t, printed, "live") // the last step was reached
}
