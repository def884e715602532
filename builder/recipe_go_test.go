package builder_test

import (
	"bytes"
	"debug/buildinfo"
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/fnwatch/fnwatch/builder"
)

var (
	// goLambda has this machine's processor, so that Linux can run the result.
	goLambda = builder.Platform{
		Cloud: builder.AWS, Runtime: "provided.al2023",
		Architecture: map[string]string{"amd64": "x86_64", "arm64": "arm64"}[runtime.GOARCH],
	}
	goGoogle = builder.Platform{Cloud: builder.GCP, Runtime: "go125", Handler: "Handle"}
)

// goMonorepo's programs import almost nothing, so that they link quickly.
func goMonorepo(t *testing.T) *repo {
	const user = "package main\n\nimport \"example.com/shop/internal/x\"\n\nfunc main() { println(x.Word, x.Banner) }\n"
	return newRepo(t, texts{
		"go.mod":                "module example.com/shop\n\ngo 1.24\n",
		"cmd/a/main.go":         user,
		"cmd/b/main.go":         user,
		"cmd/c/main.go":         "package main\n\nvar edition = \"free\"\n\nfunc main() { println(edition) }\n",
		"internal/x/x.go":       "package x\n\nimport _ \"embed\"\n\n//go:embed banner.txt\nvar Banner string\n",
		"internal/x/word.go":    "package x\n\nvar Word = \"word-1\"\n",
		"internal/x/banner.txt": "banner-1",
	})
}

// prints checks what a shipped binary prints. Only Linux can run it; elsewhere
// the words must be in it.
func (r *repo) prints(artifact *builder.Artifact, words ...string) {
	r.Helper()
	output := r.text(artifact, "bootstrap")
	if runtime.GOOS == "linux" {
		output = r.output(r.unpack(artifact.Code), "./bootstrap")
	}
	r.holds(output, words...)
}

// output runs a program in dir, and returns all that it prints.
func (r *repo) output(dir, program string, args ...string) string {
	r.Helper()
	cmd := exec.CommandContext(r.Context(), program, args...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		r.Fatalf("%s: %v\n%s", program, err, out)
	}
	return strings.TrimSpace(string(out))
}

func TestAGoEditRebuildsExactlyTheFunctionsThatUseIt(t *testing.T) {
	t.Parallel()
	r := goMonorepo(t)
	a, c := r.spec("cmd/a", builder.Go{}, goLambda), r.spec("cmd/c", builder.Go{}, goLambda)
	b := r.spec(".", builder.Go{Main: []string{"cmd/b"}}, goLambda)
	r.prints(r.build(a), "word-1", "banner-1")
	r.build(b)
	r.build(c)
	r.ignores(c, "internal/x/word.go", "internal/x/banner.txt", "cmd/a/main.go")
	r.ignores(b, "cmd/a/main.go", "cmd/c/main.go", "internal/x/x_test.go", "internal/x/README.md", "internal/y/y.go")

	r.prints(r.edit(a, "internal/x/word.go", "package x\n\nvar Word = \"word-2\"\n"), "word-2")
	r.prints(r.edit(b, "internal/x/banner.txt", "banner-2"), "word-2", "banner-2")
	r.prints(r.edit(b, "internal/x/new.go", "package x\n\nfunc init() { Word = \"joined\" }\n"), "joined")
}

func TestANewFileThatAnEmbedPatternMatchesShips(t *testing.T) {
	t.Parallel()
	r := newRepo(t, texts{
		"go.mod": "module example.com/fn\n\ngo 1.24\n",
		"main.go": `package main

import "embed"

//go:embed static mail/*.txt
var files embed.FS

func main() { _, _ = files.Open(".") }
`,
		"static/a.css": "", "mail/a.txt": "",
	})
	spec := r.spec(".", builder.Go{}, goLambda)
	r.build(spec)
	r.ignores(spec, "mail/draft.md", "docs/a.txt")
	r.holds(r.text(r.edit(spec, "static/deep/b.css", "new-style"), "bootstrap"), "new-style")
	r.holds(r.text(r.edit(spec, "mail/b.txt", "new-mail"), "bootstrap"), "new-mail")
}

func TestAGoBinaryIsStaticAndSaysNothingOfTheCheckout(t *testing.T) {
	t.Parallel()
	r, other := goMonorepo(t), goMonorepo(t)
	r.save(".git/HEAD", "") // a stamp would need git, and fail on this
	r.untouched()
	artifact := r.build(r.spec("cmd/a", builder.Go{}, goLambda))
	r.ships(artifact.Code, "bootstrap")
	if artifact.Digest() != other.build(other.spec("cmd/a", builder.Go{}, goLambda)).Digest() {
		t.Error("the digest depends on the folder")
	}
	binary := bytes.NewReader([]byte(r.text(artifact, "bootstrap")))
	file, err := elf.NewFile(binary)
	r.must(err)
	for _, section := range []string{".interp", ".note.go.buildid", ".note.gnu.build-id"} {
		if file.Section(section) != nil {
			t.Errorf("the binary has %s", section)
		}
	}
	info, err := buildinfo.Read(binary)
	r.must(err)
	r.lacks(info.String(), "vcs")
}

func TestGoOptionsReachTheCompiler(t *testing.T) {
	t.Parallel()
	r := goMonorepo(t)
	r.save("cmd/c/extra.go", "//go:build extra\n\npackage main\n\nfunc init() { println(\"tagged\") }\n")
	r.prints(r.build(r.spec("cmd/c", builder.Go{Tags: []string{"extra"}, LDFlags: "-X main.edition=pro-edition"}, goLambda)), "tagged", "pro-edition")

	files := r.spec("cmd/c", builder.Go{Main: []string{"main.go"}, Binary: "main"}, builder.Platform{Architecture: goLambda.Architecture})
	r.ships(r.build(files).Code, "main")
	r.ignores(files, "cmd/c/extra.go")
}

func TestOnlyADebugBuildKnowsItsSourceFiles(t *testing.T) {
	t.Parallel()
	r := goMonorepo(t)
	source := filepath.ToSlash(r.path("cmd/c/main.go"))
	r.lacks(r.text(r.build(r.spec("cmd/c", builder.Go{}, goLambda)), "bootstrap"), source, "debug_info")
	r.holds(r.text(r.build(r.spec("cmd/c", builder.Go{Debug: true}, goLambda)), "bootstrap"), source, "debug_info")
}

func TestAGoErrorNamesItsLineAndShipsNothing(t *testing.T) {
	t.Parallel()
	r := goMonorepo(t)
	spec := r.spec("cmd/a", builder.Go{}, goLambda)
	r.build(spec)
	r.save("internal/x/word.go", "package x\n\nvar Word = nothing\n")
	r.restart()
	r.fails(spec, "\ninternal/x/word.go:3:12: undefined: nothing")

	r.save("internal/x/word.go", "package x\n\nimport \"example.com/shop/later\"\n\nvar Word = later.Word\n")
	r.fails(spec, "internal/x/word.go:3:8:")
	r.prints(r.edit(spec, "later/later.go", "package later\n\nconst Word = \"mended\"\n"), "mended")

	r.fails(r.spec("later", builder.Go{}, goLambda), "later is package later, and Lambda runs a program")
}

// goWorkspace has a function that reaches one module through go.work, and
// another through that one's replace.
func goWorkspace(t *testing.T, function string) *repo {
	return newRepo(t, texts{
		"go.work":     "go 1.24\n\nuse (\n\t./shop\n\t./lib\n\t./unrelated\n)\n",
		"shop/go.mod": "module example.com/shop/v2\n\ngo 1.22\n",
		"shop/fn/fn.go": "package " + function + `

import (
	"example.com/lib"
	"example.com/shop/v2/fn/internal/own"
	"example.com/shop/v2/internal/shared"
)

func Handle() { println(lib.Word, own.Word, shared.Word) }
func main()   { Handle() }
`,
		"shop/fn/fn_test.go":             "package " + function + "_test\n\nimport _ \"example.com/shop/v2/testkit\"\n",
		"shop/fn/page.html":              "",
		"shop/fn/internal/own/own.go":    "package own\n\nconst Word = \"own-1\"\n",
		"shop/internal/shared/shared.go": "package shared\n\nconst Word = \"shared-1\"\n",
		"shop/testkit/kit.go":            "package testkit\n",
		"lib/go.mod":                     "module example.com/lib\n\ngo 1.24\n\nrequire example.com/deep v1.0.0\n\nreplace example.com/deep => ../third/deep\n",
		"lib/lib.go":                     "package lib\n\nimport \"example.com/deep\"\n\nconst Word = deep.Word\n",
		"third/deep/go.mod":              "module example.com/deep\n\ngo 1.22\n",
		"third/deep/deep.go":             "package deep\n\nconst Word = \"deep-1\"\n",
		"unrelated/go.mod":               "module example.com/unrelated\n\ngo 1.22\n",
	})
}

func TestGoWorkspacesAndReplacementsAreInputs(t *testing.T) {
	t.Parallel()
	r := goWorkspace(t, "main")
	spec := r.spec("shop/fn", builder.Go{}, goLambda)
	r.build(spec)
	r.ignores(spec, "unrelated/a.go", "shop/testkit/kit.go")
	r.prints(r.edit(spec, "third/deep/deep.go", "package deep\n\nconst Word = \"deep-2\"\n"), "deep-2")
	r.saveAll(texts{"fork/go.mod": "module example.com/lib\n", "fork/lib.go": "package lib\n\nconst Word = \"forked\"\n"})
	r.prints(r.edit(spec, "go.work", "go 1.24\n\nuse ./shop\nuse ./fork\n"), "forked")
}

// buildAsGoogle does to a shipped module what the buildpack does, offline, and
// returns what the function prints.
func (r *repo) buildAsGoogle(artifact *builder.Artifact, tidy bool) string {
	r.Helper()
	dir := r.unpack(artifact.Code)
	main := "package main\n\nimport fn \"" + r.output(dir, "go", "list", "-m") + "\"\n\nfunc main() { fn.Handle() }\n"
	r.must(os.Mkdir(filepath.Join(dir, "app"), 0o755))
	r.must(os.WriteFile(filepath.Join(dir, "app", "main.go"), []byte(main), 0o644))
	if tidy {
		r.output(dir, "go", "mod", "tidy")
	}
	return r.output(dir, "go", "run", "./app")
}

func TestGoogleGetsAGoModuleThatBuildsByItself(t *testing.T) {
	t.Setenv("GOPROXY", "off")
	r := goWorkspace(t, "fn")
	spec := r.spec("shop/fn", builder.Go{}, goGoogle)
	artifact := r.build(spec)
	r.ships(artifact.Code, "go.mod", "fn.go", "page.html", "internal/own/own.go",
		"_local/example.com/shop/v2/go.mod", "_local/example.com/shop/v2/internal/shared/shared.go",
		"_local/example.com/lib/go.mod", "_local/example.com/lib/lib.go",
		"_local/example.com/deep/go.mod", "_local/example.com/deep/deep.go")
	r.holds(r.buildAsGoogle(artifact, true), "deep-1 own-1 shared-1")
	r.ignores(spec, "shop/fn/fn_test.go", "shop/testkit/kit.go")
	r.text(r.edit(spec, "shop/fn/mail/new.html", ""), "mail/new.html")

	r.save("lib/lib.go", "package lib\n\nconst Word = missing\n")
	r.fails(spec, "lib/lib.go:3:14: undefined: missing")
}

func TestGoogleGetsVendoredGoAsItIs(t *testing.T) {
	t.Setenv("GOPROXY", "off")
	r := newRepo(t, texts{
		"fn/go.mod":  "module example.com/fn\n\ngo 1.24\n\nrequire example.com/lib v0.0.0\n\nreplace example.com/lib => ../lib\n",
		"fn/fn.go":   "package fn\n\nimport \"example.com/lib\"\n\nfunc Handle() { println(lib.Word) }\n",
		"lib/go.mod": "module example.com/lib\n\ngo 1.24\n",
		"lib/lib.go": "package lib\n\nconst Word = \"vendored\"\n",
	})
	r.output(r.path("fn"), "go", "mod", "vendor")
	r.fails(r.spec("fn", builder.Go{}, goGoogle), "vendor folder without the Functions Framework")

	const framework = "vendor/github.com/GoogleCloudPlatform/functions-framework-go/funcframework/framework.go"
	r.saveAll(texts{"fn/" + framework: "package funcframework\n"})
	artifact := r.build(r.spec("fn", builder.Go{}, goGoogle))
	r.ships(artifact.Code, "go.mod", "fn.go", "vendor/modules.txt", "vendor/example.com/lib/lib.go", framework)
	r.holds(r.buildAsGoogle(artifact, false), "vendored")
}

func TestAFunctionBelowItsModulesRootGetsItsVendoredModules(t *testing.T) {
	t.Setenv("GOPROXY", "off")
	const framework = "github.com/GoogleCloudPlatform/functions-framework-go"
	r := newRepo(t, texts{
		"go.mod":             "module example.com/shop\n\ngo 1.24\n\nrequire corp.example/private v1.0.0\n",
		"fns/hi/fn.go":       "package fn\n\nimport \"example.com/shop/internal/word\"\n\nfunc Handle() { println(word.Word) }\n",
		"internal/word/w.go": "package word\n\nimport \"corp.example/private\"\n\nconst Word = private.Word\n",
		"vendor/modules.txt": "# corp.example/private v1.0.0\n## explicit; go 1.24\ncorp.example/private\n",

		"vendor/corp.example/private/p.go": "package private\n\nconst Word = \"vendored\"\n",
	})
	spec := r.spec("fns/hi", builder.Go{}, goGoogle)
	artifact := r.build(spec)
	r.warns(artifact)
	r.holds(r.buildAsGoogle(artifact, true), "vendored")

	r.save("vendor/"+framework+"/funcframework/f.go", "package funcframework\n")
	artifact = r.build(spec)
	r.holds(r.text(artifact, "vendor/example.com/shop/internal/word/w.go"), "private.Word")
	r.holds(r.buildAsGoogle(artifact, false), "vendored")
}

func TestGoogleCannotImportAProgram(t *testing.T) {
	t.Parallel()
	r := goMonorepo(t)
	r.fails(r.spec("cmd/c", builder.Go{}, goGoogle), "cmd/c is package main, which Google cannot import")
}
