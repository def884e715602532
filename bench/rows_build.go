package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/fnwatch/fnwatch/ui"
)

// builds measures "fnwatch build" on the npm tree: cold, with no change, and after an edit.
func (b *bench) builds(ctx context.Context) ([]row, error) {
	p, err := b.treeProject(debounce, 1)
	if err != nil {
		return nil, err
	}
	var zip, cold, noOp, edited samples
	var last ui.Result
	err = inTurns(b.runs,
		timeOf(ctx, &zip, p.plainZip),
		timeOf(ctx, &cold, p.coldBuild),
		timeOf(ctx, &noOp, p.build),
		timing{&edited, func() (time.Duration, error) {
			if err := p.edit(first); err != nil {
				return 0, err
			}
			e, err := p.build(ctx)
			if err == nil {
				last = e.results[0]
			}
			return e.took, err
		}},
	)
	if err != nil {
		return nil, err
	}

	// A fast build counts only if it is the right one.
	fresh, err := p.coldBuild(ctx)
	if err != nil {
		return nil, err
	}
	if fresh.results[0].ZipSHA256 != last.ZipSHA256 {
		return nil, errors.New("the zip built after an edit differs from a cold one")
	}
	if _, err := p.zip(ctx, "-qrXD"); err != nil {
		return nil, err
	}
	_, theirs, err := diskUse(p.path(peerZip))
	if err != nil {
		return nil, err
	}
	growth := 100 * (float64(last.ZipSize)/float64(theirs) - 1)
	return []row{
		faster("Cold `build`", cold, zipPeer, zip, 2.5),
		{
			measure: "Size of that zip",
			figure:  size(last.ZipSize).String(),
			against: "`zip -qrXD`: " + theirs.String(),
			ratio:   fmt.Sprintf("%+.1f%%", growth),
			target:  "at most +5%",
			verdict: metIf(growth <= 5),
		},
		faster("`build` with nothing changed", noOp, zipPeer, zip, 12),
		faster("`build` after one edit", edited, zipPeer, zip, 7),
	}, nil
}

// manyFiles compares ten copies of the npm tree, in ten functions, with one.
func (b *bench) manyFiles(ctx context.Context) ([]row, error) {
	one, err := b.treeProject(debounce, 1)
	if err != nil {
		return nil, err
	}
	ten, err := b.treeProject(debounce, 10)
	if err != nil {
		return nil, err
	}
	var coldOne, coldTen, noOpOne, noOpTen samples
	err = inTurns(b.slowRuns(),
		timeOf(ctx, &coldOne, one.coldBuild),
		timeOf(ctx, &coldTen, ten.coldBuild),
		timeOf(ctx, &noOpOne, one.build),
		timeOf(ctx, &noOpTen, ten.build),
	)
	if err != nil {
		return nil, err
	}
	return []row{
		scales("Cold `build` of ten trees", coldTen, "one tree", coldOne),
		scales("`build` of ten trees with nothing changed", noOpTen, "one tree", noOpOne),
	}, nil
}

// peakMemory measures cold builds of the npm tree and of one large file.
func (b *bench) peakMemory(ctx context.Context) ([]row, error) {
	const limit = 150 * megabyte
	tree, err := b.treeProject(debounce, 1)
	if err != nil {
		return nil, err
	}
	large, err := b.largeFileProject(200 * megabyte)
	if err != nil {
		return nil, err
	}
	var rows []row
	for _, subject := range []struct {
		name    string
		project *project
	}{{"the tree", tree}, {"one 200 MB file of random bytes", large}} {
		var peaks []size
		for range b.slowRuns() {
			e, err := subject.project.coldBuild(ctx)
			if err != nil {
				return nil, err
			}
			peak, err := peakResident(e.process)
			if err != nil {
				return nil, err
			}
			peaks = append(peaks, peak)
		}
		rows = append(rows, row{
			measure: "Peak memory to build " + subject.name,
			figure:  median(peaks).String(),
			target:  "under 150 MB",
			verdict: metIf(median(peaks) < limit),
		})
	}
	return rows, os.RemoveAll(large.dir)
}

// largeFileProject's file is random, so that compressing cannot make it fit in memory.
func (b *bench) largeFileProject(n size) (*project, error) {
	p, err := b.newProject("large", debounce, first)
	if err = errors.Join(err, p.write(first+"/index.js", "exports.handler = async () => {};\n")); err != nil {
		return nil, err
	}
	f, err := os.Create(p.path(first + "/model.bin"))
	if err != nil {
		return nil, err
	}
	_, err = io.CopyN(f, rand.Reader, int64(n))
	return p, errors.Join(err, f.Close())
}
