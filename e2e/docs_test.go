package e2e_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/shell"

	"github.com/fnwatch/fnwatch/internal/config"
)

func readPage(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	check(t, err)
	return string(text)
}

func eachPage(t *testing.T, test func(t *testing.T, path, text string)) {
	t.Parallel()
	pages, err := filepath.Glob("../docs/*.md")
	check(t, err)
	for _, path := range append(pages, "../README.md") {
		t.Run(filepath.Base(path), func(t *testing.T) { test(t, path, readPage(t, path)) })
	}
}

// blocks returns a page's code blocks in one language.
func blocks(text, language string) []string {
	var found []string
	for _, m := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(text, -1) {
		found = append(found, m[1])
	}
	return found
}

func TestEveryConfigInTheDocsLoads(t *testing.T) {
	eachPage(t, func(t *testing.T, _, text string) {
		for _, block := range blocks(text, "yaml") {
			path := newProject(t, nil, files{"fnwatch.yaml": block}).path("fnwatch.yaml")
			_, stages := config.Keys(path)
			if len(stages) == 0 {
				stages = []string{""}
			}
			for _, stage := range stages {
				_, err := config.Load(path, config.Options{Stage: stage, LookupEnv: func(name string) (string, bool) { return "value", name != "STAGE" }})
				check(t, err)
			}
		}
	})
}

func TestEveryLinkInTheDocsLeadsSomewhere(t *testing.T) {
	eachPage(t, func(t *testing.T, path, text string) {
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)#?([^):]*)\)`).FindAllStringSubmatch(text, -1) {
			target := text
			if file := filepath.Join(filepath.Dir(path), link[1]); filepath.Ext(link[1]) == ".md" {
				target = readPage(t, file)
			} else if _, err := os.Stat(file); err != nil {
				t.Error(err)
			}
			anchors := []string{""}
			for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(target, -1) {
				words := regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading[1]), "")
				anchors = append(anchors, strings.ReplaceAll(words, " ", "-"))
			}
			if !slices.Contains(anchors, link[2]) {
				t.Errorf("%s names no heading", link[0])
			}
		}
	})
}

func TestTheCommandsInTheReadmeWork(t *testing.T) {
	t.Parallel()
	readme, c := readPage(t, "../README.md"), newCloud(t)
	scripts := blocks(readme, "sh")
	equal(t, "shell blocks", len(scripts), 3)
	follow := func(p *project, script string) {
		for line := range strings.Lines(script) {
			args, err := shell.Fields(line, nil)
			check(t, err)
			switch {
			case args[0] == "make": // other tests run what these targets do
				contains(t, readPage(t, "../Makefile"), "\n"+args[1]+":")
			case args[1] == "dev":
				p.dev(args[2:]...)
			default:
				p.run(0, args[1:]...)
			}
		}
	}
	follow(nil, scripts[0])
	follow(newProject(t, nil, nil), scripts[1])

	c.create("orders-api", source("old"))
	follow(c.project(files{"fnwatch.yaml": blocks(readme, "yaml")[0], "services/orders/index.js": handler("new")}), scripts[2])
	equal(t, "code", c.code("orders-api"), files{"index.js": handler("new")})
}

func TestEveryCommandHasExamplesAndEveryFlagIsInTheManual(t *testing.T) {
	t.Parallel()
	p, manual := newProject(t, nil, nil), readPage(t, "../docs/commands.md")
	var visit func(command ...string)
	visit = func(command ...string) {
		help := p.run(0, append(command, "--help")...).stdout
		_, sections, found := strings.Cut(help, "\nExamples:\n")
		equal(t, strings.Join(command, " ")+" has examples", found, true)
		for _, flag := range regexp.MustCompile(`(?m)^ +(?:-\w, )?(--[a-z-]+)`).FindAllStringSubmatch(sections, -1) {
			if flag[1] != "--version" && flag[1] != "--help" {
				contains(t, manual, flag[1])
			}
		}
		for _, sub := range regexp.MustCompile(`(?m)^  ([a-z]+) +[A-Z]`).FindAllStringSubmatch(sections, -1) {
			if sub[1] != "help" && sub[1] != "completion" {
				contains(t, manual, strings.Join(append(command, sub[1]), " "))
				visit(append(slices.Clone(command), sub[1])...)
			}
		}
	}
	visit()
}
