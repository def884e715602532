package main

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// saveGrowth compares what a save costs dev on the npm tree and on ten times its files.
func (b *bench) saveGrowth(ctx context.Context) (rows []row, err error) {
	one, err := b.treeProject(debounce, 1)
	if err != nil {
		return nil, err
	}
	ten, err := b.wideProject()
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(ten.dir)
	for _, layered := range []bool{true, false} {
		small, err := b.costOfSave(ctx, *one, layered)
		if err != nil {
			return nil, err
		}
		large, err := b.costOfSave(ctx, *ten, layered)
		if err != nil {
			return nil, err
		}
		r := within("`dev`: CPU for a save among ten times the files", large.cpu, "the tree", small.cpu, 1.5)
		r.figure, r.against = fmt.Sprint(r.figure, ", in ", large.memory), fmt.Sprint(r.against, ", in ", small.memory)
		if layered {
			r.measure += ", with `dependency_layer`"
			rows = append(rows, r)
			continue
		}
		r.target, r.verdict = "", "" // the zip itself grows
		rows = append(rows, r, row{
			measure: "… of which the floor: write, hash, encode, sign and send the zip",
			figure:  fmt.Sprintf("%v for %v", large.floor, large.zip),
			against: fmt.Sprintf("the tree: %v for %v", small.floor, small.zip),
		})
	}
	return rows, nil
}

// wideProject returns a function with the npm tree and nine copies of it. Each file
// of a copy holds a few bytes, as ten whole trees are more than Lambda takes.
func (b *bench) wideProject() (*project, error) {
	p, err := b.newProject("wide", debounce, first)
	if err != nil {
		return nil, err
	}
	files, err := regularFiles(b.npmTree)
	if err = errors.Join(err, os.CopyFS(p.path(first), os.DirFS(b.npmTree))); err != nil {
		return nil, err
	}
	for n := range 9 {
		for i, file := range files {
			name := filepath.Join(first, "node_modules", fmt.Sprint("copy", n), strings.TrimPrefix(file, b.npmTree))
			if err := p.write(name, fmt.Sprintln(n, i)); err != nil {
				return nil, err
			}
		}
	}
	flushDisks()
	return p, nil
}

// A saveCost is what one save costs a dev that has been running for a while.
type saveCost struct {
	cpu, floor  samples
	memory, zip size
}

func (b *bench) costOfSave(ctx context.Context, p project, layered bool) (cost saveCost, err error) {
	config, err := os.ReadFile(p.path("fnwatch.yaml"))
	if err != nil {
		return cost, err
	}
	defer func() { err = errors.Join(err, p.write("fnwatch.yaml", string(config))) }()
	if err := errors.Join(p.forget(), p.write("fnwatch.yaml", fmt.Sprintf("%s    dependency_layer: %t\n", config, layered))); err != nil {
		return cost, err
	}
	dev, _, stop, err := b.emulatedDev(ctx, &p)
	if err != nil {
		return cost, err
	}
	defer stop()
	// Each sample is the mean of several saves, as Linux counts CPU time in steps of 10 ms.
	const together = 5
	var resident []size
	err = inTurns(b.slowRuns(), timing{&cost.cpu, func() (time.Duration, error) {
		before, err := usageOf(dev.cmd.Process)
		for i := 0; i < together && err == nil; i++ {
			_, _, err = dev.save(&p)
		}
		after, usageErr := usageOf(dev.cmd.Process)
		resident = append(resident, after.resident)
		return (after.cpu - before.cpu) / together, errors.Join(err, usageErr)
	}})
	if dev.stop(); err != nil {
		return cost, err
	}
	built, err := p.build(ctx)
	if err != nil {
		return cost, err
	}
	cost.memory, cost.zip = median(resident), size(built.results[0].ZipSize)
	return cost, inTurns(b.runs, elapsed(&cost.floor, func() error { return sendPlainly(built.results[0].Zip, p.path(peerZip)) }))
}

// sendPlainly does on one core what any upload of a new zip to Lambda must: it writes
// and hashes the zip, hashes its base64 for the signature, and sends that over loopback.
func sendPlainly(zip, scratch string) error {
	content, err := os.ReadFile(zip)
	if err != nil {
		return err
	}
	sha256.Sum256(content)
	encoded := base64.StdEncoding.AppendEncode(nil, content)
	sha256.Sum256(encoded)
	server, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer server.Close()
	go func() {
		if conn, err := server.Accept(); err == nil {
			defer conn.Close()
			_, _ = io.Copy(io.Discard, conn) // the sender reports a failure
		}
	}()
	conn, err := net.Dial("tcp", server.Addr().String())
	if err != nil {
		return err
	}
	_, err = conn.Write(encoded)
	return errors.Join(err, conn.Close(), os.WriteFile(scratch, content, 0o600), os.Remove(scratch))
}
