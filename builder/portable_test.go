package builder_test

import (
	"runtime"
	"testing"

	"github.com/fnwatch/fnwatch/builder"
)

func TestNoInstallersBookkeepingReachesTheDigest(t *testing.T) {
	t.Parallel()
	s := newSite(t, tree{"fn/index.js": "1", "fn/node_modules/a/index.js": "1", "fn/b-1.dist-info/METADATA": "1"})
	before := s.built().Digest()
	for _, name := range []string{
		"node_modules/.package-lock.json", "node_modules/.yarn-integrity", "node_modules/.yarn-state.yml", ".yarn/install-state.gz",
		"node_modules/.pnpm/lock.yaml", "node_modules/a/.bun-tag-1f", "b-1.dist-info/INSTALLER", "b-1.dist-info/direct_url.json",
	} {
		same(t, s.saved(tree{"fn/" + name: "this machine"}).Digest(), before)
	}
}

func TestNamesThatOtherDisksSpellDifferentlyAreWarnedOf(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("this disk may not hold both spellings")
	}
	t.Parallel()
	for want, files := range map[string]tree{
		"cafe\u0301.txt has an accent in the decomposed form": {"fn/cafe\u0301.txt": "1"},
		"Util.js and util.js differ only":                     {"fn/Util.js": "1", "fn/util.js": "1"},
		"Lib and lib differ only":                             {"fn/Lib/a.js": "1", "fn/lib/a.js": "1", "fn/lib/b.js": "1"},
	} {
		s := newSite(t, files)
		s.warns(s.built(), want)
	}
	s := newSite(t, tree{"fn/caf\u00e9.txt": "1"})
	s.warns(s.built())
	s.warns(s.saved(tree{"fn/cafe\u0301.txt": "1"}), "decomposed", "cafe\u0301.txt and caf\u00e9.txt differ")
}

func TestSettingsThatGitIgnoresAreNamedIfTheyHoldASecret(t *testing.T) {
	t.Parallel()
	s := newSite(t, tree{
		".gitignore": "env.yaml\r\ndist/\r\n*.local.json\r\n!kept.local.json\r\n", "fn/.gitignore": "secrets.json\n/private\n",
		"fn/env.yaml": "DB_PASSWORD: x", "fn/secrets.json": `{"apiKey": "x"}`, "fn/private/db.ini": "url = pg://bob:x@db",
		"fn/dist/en.json": `{"password": "Password"}`, "fn/kept.local.json": `{"token": "x"}`, "fn/plain.local.json": `{"port": 1}`,
	})
	s.warns(s.built(), "env.yaml ships, though git ignores it", "private/db.ini ships", "secrets.json ships")
	s.warns(s.saved(tree{"fn/.fnwatchignore": "env.yaml\nprivate\n!secrets.json\n"}))
}

func TestAZipWithBackslashesIsRefused(t *testing.T) {
	t.Parallel()
	s := newSite(t, nil)
	s.spec.Src = s.foreignZip("fn.zip", tree{"index.js": "1", `lib\a.js`: "1"}, nil)
	s.refused(`lib\a.js`, "backslash")
}

func TestAnAddonForAnotherSystemIsNamedThoughOthersFit(t *testing.T) {
	t.Parallel()
	const machO, elf = "\xcf\xfa\xed\xfe", "\x7fELF\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x3e\x00"
	s := newSite(t, tree{
		"fn/node_modules/img/img.node": machO, "fn/node_modules/fsevents/fsevents.node": machO,
		"fn/node_modules/@a/b-darwin-arm64/b.node": machO, "fn/node_modules/@a/b-linux-x64/b.node": elf,
	})
	s.warns(s.built(), "node_modules/img/img.node is built for macOS")
}

func TestFilesThatVariablesNameAreLosses(t *testing.T) {
	t.Parallel()
	deployed := newSite(t, tree{"fn/app.js": "1", "fn/wrap.sh": "1", "fn/otel/init.js": "1", "fn/prod": "1", "fn/index.js": "1"}).built()
	next := newSite(t, tree{"fn/index.js": "1"}).built()
	same(t, builder.NamedLosses(deployed, next, "nodejs22.x", map[string]string{
		"AWS_LAMBDA_EXEC_WRAPPER": "/var/task/wrap.sh", "DD_LAMBDA_HANDLER": "app.handler", "NODE_OPTIONS": "--require=./otel/init.js",
		"STAGE": "prod", "OTHER_HANDLER": "index.handler",
	}), []string{"wrap.sh, which AWS_LAMBDA_EXEC_WRAPPER names", "app.js, which DD_LAMBDA_HANDLER names", "otel/init.js, which NODE_OPTIONS names"})
}
