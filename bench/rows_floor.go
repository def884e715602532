package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/klauspost/compress/flate"
	"github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/js"
	"golang.org/x/sync/errgroup"
)

// floor compares builds of the npm tree with the work that they cannot avoid, done the plain way.
func (b *bench) floor(ctx context.Context) ([]row, error) {
	p, err := b.treeProject(debounce, 1)
	if err != nil {
		return nil, err
	}
	files, err := regularFiles(p.path(first))
	if err != nil {
		return nil, err
	}
	loaded, err := p.loadedScripts(ctx)
	if err != nil {
		return nil, err
	}
	unchecked, err := b.newProject("unchecked", debounce)
	if err != nil {
		return nil, err
	}
	if err := unchecked.write("fnwatch.yaml", fmt.Sprintf("functions: {%s: {src: %q, check: none}}\n", first, p.path(first))); err != nil {
		return nil, err
	}

	var start, walk, compress, parsing, cold, coldUnchecked, noOp samples
	err = inTurns(b.runs,
		timeOf(ctx, &start, p.version),
		elapsed(&walk, func() error {
			_, _, err := diskUse(p.path(first))
			return err
		}),
		elapsed(&compress, func() error { return onAllCores(files, hashAndCompress) }),
		elapsed(&parsing, func() error { return onAllCores(loaded, parseScripts) }),
		timeOf(ctx, &coldUnchecked, unchecked.coldBuild),
		timeOf(ctx, &cold, p.coldBuild),
		timeOf(ctx, &noOp, p.build),
	)
	if err != nil {
		return nil, err
	}
	return []row{
		{measure: "Floor: start the binary", figure: start.String()},
		{measure: "Floor: stat every file of the tree, on one core", figure: walk.String()},
		{measure: "Floor: read, hash and compress them at level 6, on all cores", figure: compress.String()},
		{measure: fmt.Sprintf("Floor: parse the %d scripts that the handler loads, on all cores", len(loaded)), figure: parsing.String()},
		within("Cold `build` with `check: none`", coldUnchecked, "compressing", compress, 1.2),
		within("Cold `build`", cold, "compressing and parsing", sum(compress, parsing), 1.2),
		within("`build` with nothing changed", noOp, "start and stat", sum(start, walk), 1.2),
	}, nil
}

// startUp compares the time to start with the first release's, which had fewer cloud clients.
func (b *bench) startUp(ctx context.Context) ([]row, error) {
	p, err := b.newProject("empty", debounce)
	if err != nil {
		return nil, err
	}
	released := *p
	released.binary = b.released
	var now, then samples
	if err := inTurns(20*b.runs, timeOf(ctx, &now, p.version), timeOf(ctx, &then, released.version)); err != nil {
		return nil, err
	}
	return []row{within("Start-up", now, "the first release", then, 1)}, nil
}

func regularFiles(dir string) (files []string, err error) {
	err = filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.Type().IsRegular() {
			files = append(files, path)
		}
		return err
	})
	return files, err
}

// loadedScripts asks Node which files the first function's handler loads.
func (p *project) loadedScripts(ctx context.Context) ([]string, error) {
	const list = `require(process.argv[1]); console.log(Object.keys(require.cache).join("\n"))`
	e, err := execute(p.command(ctx, "node", "-e", list, p.path(first+"/index.js")))
	files := strings.Split(strings.TrimSpace(string(e.stdout)), "\n")
	return slices.DeleteFunc(files, func(file string) bool { return filepath.Ext(file) == ".json" }), err
}

// onAllCores deals files out to a worker for each core.
func onAllCores(files []string, work func(share []string) error) error {
	shares := make([][]string, runtime.GOMAXPROCS(0))
	for i, file := range files {
		shares[i%len(shares)] = append(shares[i%len(shares)], file)
	}
	var workers errgroup.Group
	for _, share := range shares {
		workers.Go(func() error { return work(share) })
	}
	return workers.Wait()
}

func hashAndCompress(files []string) error {
	compressor, err := flate.NewWriter(io.Discard, 6)
	if err != nil {
		return err
	}
	for _, file := range files {
		content, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		compressor.Reset(io.Discard)
		if _, err := io.MultiWriter(sha256.New(), compressor).Write(content); err != nil {
			return err
		}
		if err := compressor.Close(); err != nil {
			return err
		}
	}
	return nil
}

func parseScripts(files []string) error {
	for _, file := range files {
		content, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		if _, err := js.Parse(parse.NewInputBytes(content), js.Options{}); err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
	}
	return nil
}
