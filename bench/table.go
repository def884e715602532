package main

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// A row is one line of the results.
type row struct {
	measure string
	figure  string
	against string
	ratio   string
	target  string
	verdict verdict // empty for a figure with no target
}

type verdict string

const (
	met    verdict = "met"
	missed verdict = "**missed**"
	failed verdict = "**not measured**"
)

func metIf(ok bool) verdict {
	if ok {
		return met
	}
	return missed
}

// faster is the row for something that should beat a peer by a factor.
func faster(measure string, ours samples, peer string, theirs samples, factor float64) row {
	ratio := ratioOf(theirs, ours)
	return row{
		measure: measure,
		figure:  ours.String(),
		against: peer + ": " + theirs.String(),
		ratio:   fmt.Sprintf("%.1fx faster", ratio),
		target:  fmt.Sprintf("%gx", factor),
		verdict: metIf(ratio >= factor),
	}
}

// within is the row for something that should take at most factor times as long as another.
func within(measure string, ours samples, base string, theirs samples, factor float64) row {
	ratio := ratioOf(ours, theirs)
	return row{
		measure: measure,
		figure:  ours.String(),
		against: base + ": " + theirs.String(),
		ratio:   fmt.Sprintf("%.2fx the time", ratio),
		target:  fmt.Sprintf("at most %gx", factor),
		verdict: metIf(ratio <= factor),
	}
}

// scales is the row for ten times the work, which should take about ten times as long.
func scales(measure string, large samples, base string, small samples) row {
	return within(measure, large, base, small, 12)
}

func markdown(rows []row) string {
	var b strings.Builder
	b.WriteString("| Measure | Figure | Against | Ratio | Target | Result |\n|---|---|---|---|---|---|\n")
	for _, r := range rows {
		fmt.Fprintf(&b, "| %s | %s | %s | %s | %s | %s |\n", r.measure, r.figure, r.against, r.ratio, r.target, r.verdict)
	}
	return b.String()
}

// samples are the times of repeated runs. They print as their median.
type samples []time.Duration

func (s samples) String() string {
	d := median(s)
	if d >= time.Second {
		return fmt.Sprintf("%.2f s", d.Seconds())
	}
	if d < 10*time.Millisecond {
		return fmt.Sprintf("%.1f ms", d.Seconds()*1000)
	}
	return fmt.Sprintf("%.0f ms", d.Seconds()*1000)
}

// sum adds up the times of two things that ran in turns.
func sum(a, b samples) samples {
	total := slices.Clone(a)
	for i := range total {
		total[i] += b[i]
	}
	return total
}

func ratioOf(a, b samples) float64 { return float64(median(a)) / float64(median(b)) }

func median[T ~int64](values []T) T {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// A timing is something to time. It returns the part of its time that counts.
type timing struct {
	into *samples
	run  func() (time.Duration, error)
}

// elapsed is the timing of a whole call.
func elapsed(into *samples, run func() error) timing {
	return timing{into, func() (time.Duration, error) {
		began := time.Now()
		err := run()
		return time.Since(began), err
	}}
}

// inTurns runs each timing once a round, so that a slow spell of the machine falls on all alike.
func inTurns(rounds int, timings ...timing) error {
	for range rounds {
		for _, t := range timings {
			took, err := t.run()
			if err != nil {
				return err
			}
			*t.into = append(*t.into, took)
		}
	}
	return nil
}

// A size is a number of bytes. It prints in decimal units.
type size int64

const megabyte size = 1e6

func (b size) String() string {
	if b < megabyte {
		return fmt.Sprintf("%.0f kB", float64(b)/1e3)
	}
	return fmt.Sprintf("%.1f MB", float64(b)/1e6)
}
