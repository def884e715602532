package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// bundledProject returns a project of "build: node" functions that each import packages from the npm tree.
func (b *bench) bundledProject(functions int, packages ...string) (*project, error) {
	names := functionNames(functions)
	p, err := b.newProject(fmt.Sprint("bundled-", functions), debounce, names...)
	if err != nil {
		return nil, err
	}
	config, err := os.ReadFile(p.path("fnwatch.yaml"))
	err = errors.Join(err,
		p.write("fnwatch.yaml", strings.Replace(string(config), "defaults: {", "defaults: {build: node, ", 1)),
		os.CopyFS(p.path("node_modules"), os.DirFS(filepath.Join(b.npmTree, "node_modules"))))
	var imports strings.Builder
	for i, name := range packages {
		fmt.Fprintf(&imports, "exports.part%d = require(%q);\n", i, name)
	}
	for _, fn := range names {
		err = errors.Join(err, p.write(fn+"/index.js", fmt.Sprintf("%sexports.handler = async () => %q;\n", &imports, fn)))
	}
	return p, err
}

// bundlerMemory measures what dev holds once it has bundled every function, and then an edit.
func (b *bench) bundlerMemory(ctx context.Context) ([]row, error) {
	few, err := b.memoryOfBundles(ctx, 10, "express", "zod", "date-fns", "lodash")
	if err != nil {
		return nil, err
	}
	many, err := b.memoryOfBundles(ctx, b.functions, "lodash")
	return []row{few, many}, err
}

func (b *bench) memoryOfBundles(ctx context.Context, functions int, packages ...string) (row, error) {
	const limit, rest = 400 * megabyte, 3 * time.Second
	p, err := b.bundledProject(functions, packages...)
	if err != nil {
		return row{}, err
	}
	dev, _, stop, err := b.emulatedDev(ctx, p)
	if err != nil {
		return row{}, err
	}
	defer stop()
	// A comment would not change the bundle.
	code, err := os.ReadFile(p.path(first + "/index.js"))
	if err = errors.Join(err, p.write(first+"/index.js", string(code)+"exports.edited = true;\n")); err != nil {
		return row{}, err
	}
	if _, _, err := dev.save(p); err != nil {
		return row{}, err
	}
	time.Sleep(rest)
	used, err := usageOf(dev.cmd.Process)
	var peak size
	_, peakErr := fmt.Sscanf(procField(fmt.Sprint(dev.cmd.Process.Pid, "/status"), "VmHWM"), "%d kB", &peak)
	peak *= 1024
	return row{
		measure: fmt.Sprintf("Memory of `dev` with %d functions that bundle %s", functions, strings.Join(packages, ", ")),
		figure:  used.resident.String(),
		against: "at its peak: " + peak.String(),
		target:  "under 400 MB",
		verdict: metIf(peak < limit),
	}, errors.Join(err, peakErr)
}
