package main

import (
	"context"
	"fmt"
	"time"
)

// idleLoad measures the processor time that dev uses on the npm tree while nothing happens.
func (b *bench) idleLoad(ctx context.Context) ([]row, error) {
	p, err := b.treeProject(debounce, 1)
	if err != nil {
		return nil, err
	}
	dev, _, stop, err := b.emulatedDev(ctx, p)
	if err != nil {
		return nil, err
	}
	defer stop()

	before, err := usageOf(dev.cmd.Process)
	if err != nil {
		return nil, err
	}
	select {
	case <-time.After(b.idle):
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	after, err := usageOf(dev.cmd.Process)
	if err != nil {
		return nil, err
	}
	// A process that had died would look idle too.
	if _, _, err := dev.save(p); err != nil {
		return nil, err
	}
	load := 100 * float64(after.cpu-before.cpu) / float64(b.idle)
	return []row{{
		measure: fmt.Sprintf("Idle `dev` on the tree, over %.0f s", b.idle.Seconds()),
		figure:  fmt.Sprintf("%.2f%% of a core, %v", load, after.resident),
		target:  "under 1%",
		verdict: metIf(load < 1),
	}}, nil
}

// A footprint is what dev holds after a number of saves.
type footprint struct {
	memory, disk size
	goroutines   int
}

// flatWithin is the growth that still counts as flat, for ten times the saves.
const flatWithin = 1.2

// manySaves compares a long session with one a tenth as long. They are two
// processes, since counting goroutines ends one.
func (b *bench) manySaves(ctx context.Context) ([]row, error) {
	early, err := b.footprintAfter(ctx, b.saves/10)
	if err != nil {
		return nil, err
	}
	late, err := b.footprintAfter(ctx, b.saves)
	if err != nil {
		return nil, err
	}
	flat := func(what, late, early string, ratio float64) row {
		return row{
			measure: fmt.Sprintf("%s after %d saves to the tree", what, b.saves),
			figure:  late,
			against: fmt.Sprintf("after %d: %s", b.saves/10, early),
			ratio:   fmt.Sprintf("%.2fx", ratio),
			target:  fmt.Sprintf("flat (%gx)", flatWithin),
			verdict: metIf(ratio <= flatWithin),
		}
	}
	return []row{
		flat("Memory", late.memory.String(), early.memory.String(), float64(late.memory)/float64(early.memory)),
		flat("Goroutines", fmt.Sprint(late.goroutines), fmt.Sprint(early.goroutines), float64(late.goroutines)/float64(early.goroutines)),
		flat("Size of `.fnwatch/`", late.disk.String(), early.disk.String(), float64(late.disk)/float64(early.disk)),
	}, nil
}

func (b *bench) footprintAfter(ctx context.Context, saves int) (f footprint, err error) {
	p, err := b.treeProject(5*time.Millisecond, 1)
	if err != nil {
		return f, err
	}
	dev, _, stop, err := b.emulatedDev(ctx, p)
	if err != nil {
		return f, err
	}
	defer stop()

	var resident []size
	for range saves {
		if _, _, err := dev.save(p); err != nil {
			return f, err
		}
		u, err := usageOf(dev.cmd.Process)
		if err != nil {
			return f, err
		}
		resident = append(resident, u.resident)
	}
	f.memory = median(resident[saves*9/10:]) // Any one reading depends on the garbage collector.
	if f.goroutines, err = dev.endAndCountGoroutines(); err != nil {
		return f, err
	}
	_, f.disk, err = diskUse(p.path(".fnwatch"))
	return f, err
}
