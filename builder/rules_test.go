package builder_test

import (
	"os"
	"strings"
	"testing"

	"github.com/fnwatch/fnwatch/builder"
)

func TestScratchAndToolFilesAreNeitherShippedNorWatched(t *testing.T) {
	noise := []string{
		"fn/__pycache__/app.cpython-312.pyc", "fn/4913", "fn/.app.py.swp", "fn/app.py~", "fn/app.py___jb_tmp___",
		"fn/.DS_Store", "fn/#app.py#", "fn/.git/HEAD", "fn/.terraform/x", "fn/.venv/lib/a.py", "fn/fnwatch.yml",
		"fn/env/lib/a.py", "fn/staging.yaml",
	}
	s := newSite(t, tree{"fn/app.py": "x", "fn/env/pyvenv.cfg": "x", "fn/venv/real.py": "x", "fn/.gitignore": "app.py", "fn/.#app.py": "-> me@host.1"})
	s.spec.Config = s.at("fn/staging.yaml")
	for _, name := range noise {
		s.put(tree{name: "x"})
	}
	s.ships(s.built().Code, ".gitignore", "app.py", "venv/real.py")
	s.watches(false, append(noise, "fn/__pycache__/", "other/", "other/a.py")...)
	s.watches(true, "./", "fn/", "fn/app.py", "fn/new/", "fn/new/b.py", "fn/.fnwatchignore", ".fnwatchignore")
}

func TestIgnoreFilesAndExcludeApplyInOrder(t *testing.T) {
	s := newSite(t, tree{
		".fnwatchignore":    "*.md\n/fn/fixtures/\n/lib\n",
		"fn/.fnwatchignore": "\ufeff!KEEP.md\r\n/test/\r\n*.log\r\n",
		"fn/a.md":           "x", "fn/KEEP.md": "x", "fn/fixtures/f": "x", "fn/lib/test/t": "x",
		"fn/test/t": "x", "fn/a.log": "x", "fn/b.log": "x", "fn/__pycache__/a.pyc": "x",
	})
	s.spec.Exclude = []string{"!b.log", "!__pycache__/"}
	a := s.built()
	s.ships(a.Code, "KEEP.md", "__pycache__/a.pyc", "b.log", "lib/test/t")
	same(t, a.LeftOut, []builder.LeftOut{
		{Path: ".fnwatchignore", Rule: "default: fnwatch's own file"},
		{Path: "a.log", Rule: ".fnwatchignore:3: *.log"},
		{Path: "a.md", Rule: ".fnwatchignore:1: *.md"},
		{Path: "fixtures/", Rule: ".fnwatchignore:2: /fn/fixtures/"},
		{Path: "test/", Rule: ".fnwatchignore:2: /test/"},
	})
}

func TestEditingAnIgnoreFileShipsWhatWasNotWatched(t *testing.T) {
	s := newSite(t, tree{"fn/a": "x", "fn/lib/b": "old", ".fnwatchignore": "b"})
	before := s.b.Inputs(s.spec)
	same(t, before.Roots, []string{s.at(".fnwatchignore"), s.at("fn")})
	s.built()
	s.saved(tree{"fn/a": "y"})
	same(t, s.b.Inputs(s.spec).Equal(before), true)

	s.put(tree{"fn/lib/b": "new"})
	same(t, s.unzipped(s.saved(tree{".fnwatchignore": ""}).Code), tree{"a": "y", "lib/b": "new"})
	same(t, s.b.Inputs(s.spec).Equal(before), false)
}

func TestBackslashPathInARuleIsPointedOut(t *testing.T) {
	s := newSite(t, tree{"fn/a": "x", "fn/.fnwatchignore": "test\\data\n\\#literal\n"})
	s.warns(s.built(), `.fnwatchignore:1: test\data has a backslash`)
}

func TestProjectAtTheSourceRootDoesNotShipItsCache(t *testing.T) {
	s := newSite(t, tree{"a.js": "x", "fnwatch.yaml": "x"})
	s.spec.Src, s.spec.Exclude = s.dir, []string{"!.fnwatch"}
	s.zipOf(s.built().Code)
	s.ships(s.built().Code, "a.js")
	s.watches(false, ".fnwatch/cache/", "fnwatch.yaml")
}

const privateKey = "-----BEGIN PRIVATE KEY-----\nbm90IGEga2V5\n-----END PRIVATE KEY-----\n"

const (
	awsKey     = "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY"
	awsProfile = "# mine\r\n[profile dev]\r\naws_secret_access_key = " + awsKey + "\r\n"
)

func TestOwnSecretsAreHeldBackAndTheRestShips(t *testing.T) {
	held := tree{
		".env": "x", ".env.production": "x", "conf/prod.env": "x", "terraform.tfstate": "x", "terraform.tfstate.backup": "x",
		"deploy_key": privateKey, "example.com.key": privateKey, "tls.pem": "-----BEGIN CERTIFICATE-----\n" + privateKey,
		"sa.json": `{"type": "service_account", "private_key": "k"}`, ".npmrc": "//r/:_authToken=abc\n",
		".aws/credentials": "aws_secret_access_key = 0123456789abcdefghij\n", "vendor/.env": "x",
		".aws/config": awsProfile, "aws-credentials": awsProfile, ".dev.vars": "x", "unpacked.txt": "Bag Attributes\n" + privateKey,
		"me_accessKeys.csv":    "\ufeffAccess key ID,Secret access key\r\nAKIAIOSFODNN7EXAMPLE," + awsKey,
		"me_credentials.csv":   "User name,Password,Console sign-in URL\nme,hunter2,https://example.com",
		"credentials.json":     `{"accessKeyId": "id", "secretAccessKey": "` + awsKey + `"}`,
		"session.json":         `{"Credentials": {"SecretAccessKey": "` + awsKey + `"}}`,
		"client_secret_1.json": `{"installed": {"client_id": "id", "client_secret": "s"}}`,
	}
	shipped := tree{
		".env.example": "x", "ca.pem": "-----BEGIN CERTIFICATE-----\n", "parse.js": "const header = `" + privateKey + "`",
		"sub/.npmrc": "//r/:_authToken=${TOKEN}\n", "node_modules/m/.env": "x", "node_modules/m/test.key": privateKey,
		"lib/test.pem": privateKey, "lib-1.dist-info/RECORD": "lib/test.pem,,\n",
		"README.md": "# Setup\n\nWrite this:\n\n" + awsProfile, "aws.js": "const profile = `\n" + awsProfile + "`",
		"config.example": awsProfile, "tox.ini": "[env]\naws_secret_access_key = testing\n",
		"columns.csv": "Access key ID,Secret access key\n", "blank.json": `{"secretAccessKey": "<yours>"}`,
		"api.json": `{"examples": [{"SecretAccessKey": "` + awsKey + `", "client_secret": "s"}]}`,
	}
	for name, content := range held {
		s := newSite(t, tree{"fn/a": "x", "fn/" + name: content})
		a := s.built()
		s.ships(a.Code, "a")
		s.warns(a, "held back "+name)
		same(t, builder.SecretLike(name, []byte(content)), true)
	}
	s := newSite(t, nil)
	for name, content := range shipped {
		s.put(tree{"fn/" + name: content})
	}
	same(t, s.unzipped(s.built().Code), shipped)
	same(t, builder.SecretLike("parse.js", []byte(shipped["parse.js"])), true)
	same(t, builder.SecretLike("ca.pem", []byte(shipped["ca.pem"])), false)
}

func TestSecretShipsOnlyWhenAskedForByName(t *testing.T) {
	s := newSite(t, tree{"fn/src/a": "x", "fn/src/.env": "x", "fn/src/.git/HEAD": "x"})
	s.spec.Exclude = []string{"/*", "!src", "!src/**"}
	s.ships(s.built().Code, "src/a")
	s.spec.Exclude = []string{"!.env"}
	s.ships(s.built().Code, "src/.env", "src/a")
	s.spec.Exclude = []string{".env"}
	s.warns(s.built())
}

func TestLinkDoesNotSmuggleASecret(t *testing.T) {
	s := newSite(t, tree{
		".env": "x", "fn/settings": "-> ../.env",
		"libs/own/.env": "x", "libs/own/i.js": "x", "fn/node_modules/own": "-> ../../libs/own",
	})
	s.ships(s.built().Code, "node_modules/own/i.js")
}

func TestLinkShipsOnlyIfItsTargetDoes(t *testing.T) {
	s := newSite(t, tree{
		"fn/.env": "x", "fn/config.txt": "-> .env", "fn/chained": "-> config.txt",
		"fn/keys/tls.pem": privateKey, "fn/certs": "-> keys",
		"fn/lib/a": "x", "fn/lib/key.pem": privateKey, "fn/alias": "-> lib", "fn/a": "-> alias/a", "fn/key": "-> alias/key.pem",
	})
	s.ships(s.built().Code, "a", "alias", "lib/a")
	s.spec.Exclude = []string{"!.env"}
	s.ships(s.built().Code, ".env", "a", "alias", "chained", "config.txt", "lib/a")
}

func TestPasswordInAListOfDependenciesIsPointedOut(t *testing.T) {
	s := newSite(t, tree{
		"fn/requirements.txt":      "--extra-index-url https://bob:hunter2@example.com/simple\n",
		"fn/requirements/prod.txt": "--index-url https://0123456789abcdefghijklmn@example.com/simple\n",
		"fn/requirements-ci.txt":   "-i https://bob:${TOKEN}@example.com\nlib @ git+https://example.com:8443/lib@main\n",
		"fn/notes.txt":             "A URL looks like https://user:password@example.com\n",
	})
	for range 2 {
		s.warns(s.built(), "requirements.txt ships with a password", "requirements/prod.txt ships with a password")
		s.restart()
	}
	s.spec.Exclude = []string{"requirements*"}
	s.warns(s.built())
}

func TestIncludeShipsAndWatchesMore(t *testing.T) {
	s := newSite(t, tree{"fn/a": "x", "fn/v": "old", "shared/u.js": "u", "shared/u.test.js": "x", "VERSION": "new", "proto/a": "x"})
	s.spec.Include = []builder.Include{{From: s.at("shared"), To: "lib/shared"}, {From: s.at("VERSION"), To: "v"}, {From: s.at("VERSION"), To: "."}}
	s.spec.Exclude, s.spec.Inputs = []string{"*.test.js"}, []string{s.at("proto")}
	s.watches(true, "shared/u.js", "VERSION", "proto/a")
	s.watches(false, "shared/u.test.js")
	s.warns(s.built(), "v from")
	same(t, s.unzipped(s.saved(tree{"shared/u.js": "edited"}).Code), tree{"VERSION": "new", "a": "x", "lib/shared/u.js": "edited", "v": "new"})

	s.spec.Include = []builder.Include{{From: s.at("shared"), To: "a"}}
	s.refused("a would be both a file and the folder")
	s.spec.Include = []builder.Include{{From: s.at("typo"), To: "a"}}
	s.refused("typo does not exist", "include")
}

func TestGcloudIgnoreIncludesGitignoreAndBringsBuildBack(t *testing.T) {
	s := newSite(t, tree{"fn/index.js": "x", "fn/build/a.js": "x", "fn/a.log": "x", "fn/node_modules/m/i.js": "x", "fn/.env": "x"})
	s.spec.Platform.Cloud = builder.GCP
	s.ships(s.built().Code, "a.log", "build/a.js", "index.js")

	_, err := s.b.Rebuild(t.Context(), s.spec, s.put(tree{"fn/.gcloudignore": ".gitignore\r\n#!include:.gitignore\r\n!build\r\n!.env\r\n"}))
	s.errorHas(err, ".gcloudignore:2", ".gitignore does not exist")
	s.watches(true, "fn/.gitignore")
	s.ships(s.saved(tree{"fn/.gitignore": "build\n*.log\n"}).Code, "build/a.js", "index.js", "node_modules/m/i.js")
}

func TestDependencyLayerChangesOnlyWithDependencies(t *testing.T) {
	s := newSite(t, tree{"fn/index.js": "1"})
	s.spec.DependencyLayer = true
	same(t, s.built().Layer == nil, true)

	first := s.saved(tree{
		"fn/node_modules/m/i.js": "m", "fn/node_modules/.bin/m": "-> ../m/i.js",
		"fn/node_modules/own": "-> ../own", "fn/own/o.js": "o", "fn/m.js": "-> node_modules/m/i.js",
	})
	same(t, s.unzipped(first.Code), tree{"index.js": "1", "own/o.js": "o", "m.js": "m"})
	same(t, s.unzipped(first.Layer), tree{
		"nodejs/node_modules/m/i.js": "m", "nodejs/node_modules/.bin/m": "-> ../m/i.js", "nodejs/node_modules/own/o.js": "o",
	})
	second := s.saved(tree{"fn/index.js": "2"})
	same(t, second.Layer.Digest(), first.Layer.Digest())
	same(t, second.Digest(), builder.Combine(second.Code.Digest(), first.Layer.Digest()))
	differ(t, s.saved(tree{"fn/node_modules/m/i.js": "m2"}).Layer.Digest(), first.Layer.Digest())
}

func pnpmTree() tree {
	const store = "fn/node_modules/.pnpm/"
	return tree{
		"fn/index.js":                         `console.log(require("a"))`,
		"fn/node_modules/a":                   "-> .pnpm/a@1/node_modules/a",
		store + "a@1/node_modules/a/index.js": `module.exports = "a" + require("b")`,
		store + "a@1/node_modules/b":          "-> ../../b@1/node_modules/b",
		store + "b@1/node_modules/b/index.js": `module.exports = "b"`,
	}
}

func TestPnpmLinksStayLinksOnLambda(t *testing.T) {
	s := newSite(t, pnpmTree())
	want := tree{}
	for name, content := range pnpmTree() {
		want[strings.TrimPrefix(name, "fn/")] = content
	}
	same(t, s.unzipped(s.built().Code), want)
}

func TestLinksThatWouldBreakShipAsFiles(t *testing.T) {
	s := newSite(t, tree{"fn/a": "x", "fn/hidden": "h", "fn/to-hidden": "-> hidden", "fn/round": "-> ../fn/a", "fn/near": "-> a"})
	s.put(tree{"fn/absolute": "-> " + s.at("fn/a")})
	s.spec.Exclude = []string{"hidden"}
	want := tree{"a": "x", "absolute": "x", "round": "x", "to-hidden": "h", "near": "-> a"}
	same(t, s.unzipped(s.built().Code), want)
	s.watches(true, "fn/hidden")

	s.spec.Platform.Cloud, want["near"] = builder.GCP, "x"
	same(t, s.unzipped(s.built().Code), want)
}

func TestEditingALinkedFolderShips(t *testing.T) {
	s := newSite(t, tree{"fn/shared": "-> ../libs/shared", "libs/shared/u.py": "1", "libs/other/u.py": "other"})
	s.watches(false, "libs/shared/u.py")
	same(t, s.unzipped(s.built().Code), tree{"shared/u.py": "1"})
	same(t, s.b.Inputs(s.spec).Roots, []string{s.at(".fnwatchignore"), s.at("fn"), s.at("libs/shared")})
	s.watches(true, "libs/", "libs/shared/u.py")
	s.watches(false, "libs/other/", "libs/shared/__pycache__/")
	same(t, s.unzipped(s.saved(tree{"libs/shared/u.py": "2"}).Code), tree{"shared/u.py": "2"})
	same(t, s.unzipped(s.saved(tree{"fn/shared": "-> ../libs/other"}).Code), tree{"shared/u.py": "other"})
}

func TestMovingALinkOnTheWayToAFileShips(t *testing.T) {
	s := newSite(t, tree{"fn/f": "-> ../libs/a/f", "libs/a": "-> b", "libs/b": "-> v1", "libs/v1/f": "1", "libs/v2/f": "2"})
	same(t, s.unzipped(s.built().Code), tree{"f": "1"})
	s.watches(true, "libs/a", "libs/b")
	same(t, s.unzipped(s.saved(tree{"libs/b": "-> v2"}).Code), tree{"f": "2"})
}

func TestBadLinkIsAnErrorThatNamesIt(t *testing.T) {
	for target, cause := range map[string]string{
		"../gone": "leads to nothing", "bad": "never resolves", t.TempDir(): "leaves the workspace", "..": "leads back",
	} {
		s := newSite(t, tree{"fn/a": "x", "fn/bad": "-> " + target})
		s.refused(s.at("fn/bad"), cause)
		s.watches(target == "../gone", "gone")
		s.spec.Exclude = []string{"bad"}
		s.ships(s.built().Code, "a")
	}
}

func TestSourceAndWorkspaceBehindLinksAreWatchedAsSpelled(t *testing.T) {
	s := newSite(t, tree{"real/v1/a": "1", "real/lib/b": "1", "real/v1/lib": "-> ../lib", "real/fn": "-> v1", "via": "-> real"})
	s.spec.Workspace, s.spec.Project, s.spec.Src = s.at("via"), s.at("via"), s.at("via/fn")
	s.built()
	s.watches(true, "via/fn/a", "via/lib/b")
	same(t, s.unzipped(s.saved(tree{"via/fn/a": "2", "via/lib/b": "2"}).Code), tree{"a": "2", "lib/b": "2"})
}

func TestMissingSourceIsWatchedUntilItAppears(t *testing.T) {
	s := newSite(t, nil)
	s.refused("fn does not exist", "src")
	s.watches(true, "fn/", "fn/a")
	s.ships(s.saved(tree{"fn/a": "x"}).Code, "a")

	s.ok(os.RemoveAll(s.at("fn")))
	_, err := s.b.Rebuild(t.Context(), s.spec, []string{s.at("fn")})
	s.errorHas(err, "fn does not exist")
}
