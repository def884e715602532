package e2e_test

import (
	"archive/zip"
	"bytes"
	"compress/flate"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	bolt "go.etcd.io/bbolt"

	"github.com/fnwatch/fnwatch/ui"
)

// incompressible returns text that takes its full size in a zip.
func incompressible(seed, size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(seed)}).Read(data) // it never fails
	return string(data)
}

// eachFileIn visits the files under a folder of the project.
func (p *project) eachFileIn(dir string, visit func(path string, info fs.FileInfo)) {
	p.t.Helper()
	check(p.t, filepath.Walk(p.path(dir), func(path string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			visit(path, info)
		}
		return err
	}))
}

// spoil edits the files under dir that end in suffix, keeping their modification times.
func (p *project) spoil(dir, suffix string, edit func([]byte) []byte) {
	p.t.Helper()
	var spoiled int
	p.eachFileIn(dir, func(path string, info fs.FileInfo) {
		if strings.HasSuffix(path, suffix) && info.Size() > 0 {
			data, err := os.ReadFile(path)
			check(p.t, err)
			check(p.t, os.WriteFile(path, edit(data), 0o600))
			check(p.t, os.Chtimes(path, info.ModTime(), info.ModTime()))
			spoiled++
		}
	})
	if spoiled == 0 {
		p.t.Fatalf("%s has no file that ends in %q", dir, suffix)
	}
}

var spoilers = map[string]func([]byte) []byte{
	"cut short": func(data []byte) []byte { return data[:len(data)/2] },
	"a flipped bit": func(data []byte) []byte {
		data[len(data)/2] ^= 1
		return data
	},
	// A zip's own checksums do not cover names, so this one still opens.
	"a changed name": func(data []byte) []byte { return bytes.ReplaceAll(data, []byte("index.js"), []byte("index.jz")) },
}

func TestADamagedStoreIsKeptAndCausesNoDeploy(t *testing.T) {
	t.Parallel()
	c := newCloud(t)
	p := c.project(api(lambdaConfig))
	p.expect(ui.Created, "push")
	c.take()
	p.spoil(".fnwatch", "state.db", func(data []byte) []byte { return data[:3*os.Getpagesize()] })
	damaged := p.read(".fnwatch/state.db")

	out := p.run(0, "push")
	c.wrote()
	aside, err := filepath.Glob(p.path(".fnwatch/state.db.damaged-*"))
	check(t, err)
	equal(t, "stores moved aside", len(aside), 1)
	contains(t, out.stderr, "the store was damaged", aside[0])
	equal(t, "the file moved aside is the damaged one", p.read(".fnwatch/"+filepath.Base(aside[0])) == damaged, true)

	// The new store has a baseline again.
	c.upload("api", source("theirs"))
	p.expect(ui.Drifted, "push")
}

func TestAStoreFromANewerReleaseStopsThePush(t *testing.T) {
	t.Parallel()
	c := newCloud(t)
	p := c.project(api(lambdaConfig))
	p.expect(ui.Created, "push")
	c.take()
	db, err := bolt.Open(p.path(".fnwatch/state.db"), 0o600, nil)
	check(t, err)
	check(t, db.Update(func(tx *bolt.Tx) error { return tx.Bucket([]byte("meta")).Put([]byte("schema"), []byte("2")) }))
	check(t, db.Close())
	newer := p.read(".fnwatch/state.db")

	p.answer("B")
	contains(t, p.run(1, "push").stderr, "state.db was written by a newer fnwatch", "upgrade")
	c.wrote()
	equal(t, "the store is untouched", p.read(".fnwatch/state.db") == newer, true)
}

func TestADamagedCacheIsRebuilt(t *testing.T) {
	t.Parallel()
	for name, spoiler := range spoilers {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newCloud(t)
			p := c.project(api(lambdaConfig))
			for n, suffix := range []string{".zip", ""} { // the zips alone, and then everything
				want := source(fmt.Sprint(n))
				want["data"] = incompressible(0, 8<<10)
				p.write("api/data", want["data"])
				p.write("api/index.js", want["index.js"])
				built := p.expect(ui.Built, "build")
				p.spoil(".fnwatch/cache", suffix, spoiler)
				p.run(0, "push")
				equal(t, "code", c.code("api"), want)
				equal(t, "zip hash", *c.function("api").Configuration.CodeSha256, built.ZipSHA256)
			}
		})
	}
}

func TestADamagedSavedZipIsNeverDeployed(t *testing.T) {
	t.Parallel()
	for name, spoiler := range spoilers {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newCloud(t)
			c.create("api", source("theirs"))
			p := c.project(api(adopt + "    release: {publish: true}\n"))
			p.expect(ui.Updated, "push")
			p.answer("B")
			p.expect(ui.Updated, "push")
			c.take()
			p.spoil(".fnwatch/targets", ".zip", spoiler)

			contains(t, p.expect(ui.Failed, "restore", "api").Error, "missing or damaged")
			c.wrote()
			p.expect(ui.Updated, "rollback", "api") // a version holds that package too
			equal(t, "code", c.code("api"), source("A"))
		})
	}
}

func TestAReadyZipThatIsCutShortIsRefused(t *testing.T) {
	t.Parallel()
	c := newCloud(t)
	c.create("api", source("A"))
	whole := zipOf(t, source("B"))
	p := c.project(files{"fnwatch.yaml": "functions: {api: {src: api.zip}}", "api.zip": string(whole[:len(whole)-30])})
	contains(t, p.expect(ui.Failed, "push").Error, "api.zip", "not a complete zip")
	c.wrote()
}

func TestTheStateFolderIsPrivateAndStopsGrowing(t *testing.T) {
	t.Parallel()
	const pushes, packageSize = 18, 256 << 10
	c := newCloud(t)
	p := c.project(api(lambdaConfig))
	var peak [2]int64 // in each half of the pushes
	for n := range pushes {
		p.write("api/data", incompressible(n, packageSize))
		p.run(0, "push")
		var size int64
		p.eachFileIn(".fnwatch", func(_ string, info fs.FileInfo) { size += info.Size() })
		peak[2*n/pushes] = max(peak[2*n/pushes], size)
	}
	if peak[1] > peak[0]+packageSize {
		t.Errorf(".fnwatch grew from at most %d bytes to %d", peak[0], peak[1])
	}

	equal(t, ".gitignore", p.read(".fnwatch/.gitignore"), "*\n")
	info, err := os.Stat(p.path(".fnwatch"))
	check(t, err)
	if runtime.GOOS != "windows" {
		equal(t, "the folder's mode", info.Mode().Perm(), 0o700)
	}
}

func TestASourceThatIsFarTooLargeIsRefused(t *testing.T) {
	t.Parallel()
	c := newCloud(t)
	// The exclusion keeps a broken refusal from reading the machine's files.
	p := c.project(files{"fnwatch.yaml": `functions: {api: {src: /, exclude: ["*"]}}`})
	if runtime.GOOS != "windows" {
		contains(t, p.expect(ui.Failed, "push").Error, "the whole disk")
		dev := p.start("dev")
		contains(t, dev.result(ui.Failed).Error, "the whole disk")
		dev.interrupt()
	}

	p.fanOut()
	contains(t, p.expect(ui.Failed, "push").Error, "more than 200000 files", "name a smaller folder")
	c.wrote()
}

// fanOut makes api's source links that stand in for a million files.
func (p *project) fanOut() {
	p.write("fnwatch.yaml", "functions: {api: {src: level0}}")
	for n := range 100 {
		p.write(fmt.Sprint("level3/", n), "x")
		for level := range 3 {
			check(p.t, os.MkdirAll(p.path(fmt.Sprint("level", level)), 0o755))
			check(p.t, os.Symlink(filepath.Join("..", fmt.Sprint("level", level+1)), p.path(fmt.Sprint("level", level, "/", n))))
		}
	}
}

// zipBomb returns a zip of a few megabytes whose one entry expands to 8 GiB, and
// claims to be of the size given.
func zipBomb(t testing.TB, claimed uint64) []byte {
	var block, bomb bytes.Buffer
	deflater, err := flate.NewWriter(&block, flate.BestCompression)
	check(t, err)
	_, err = deflater.Write(make([]byte, 1<<20))
	check(t, errors.Join(err, deflater.Flush()))
	data := bytes.Repeat(block.Bytes(), 8<<10)

	archive := zip.NewWriter(&bomb)
	entry, err := archive.CreateRaw(&zip.FileHeader{Name: "index.js", Method: zip.Deflate, CompressedSize64: uint64(len(data)), UncompressedSize64: claimed})
	check(t, err)
	_, err = entry.Write(data)
	check(t, errors.Join(err, archive.Close()))
	return bomb.Bytes()
}

func TestADeployedZipThatExpandsWithoutEndIsNotRead(t *testing.T) {
	t.Parallel()
	c := newCloud(t)
	p := c.project(api(lambdaConfig))
	p.expect(ui.Created, "push")
	c.upload("api", source("theirs"))
	c.take()
	for claimed, cause := range map[uint64]string{8 << 30: "which no function can", 100: "index.js is damaged"} {
		bomb := zipBomb(t, claimed)
		c.inject(func(made call, w http.ResponseWriter, _ *http.Request, _ http.Handler) bool {
			if made.name == "lambda:DownloadCode" {
				_, _ = w.Write(bomb) // the result shows whether it arrived
			}
			return made.name == "lambda:DownloadCode"
		})
		contains(t, strings.Join(p.expect(ui.Drifted, "push").Warnings, "\n"), "cannot be compared", cause)
	}
	c.wrote()
}
