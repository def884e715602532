// Bench measures the fnwatch binary side by side with zip and the aws CLI, and
// prints the results as Markdown. It talks only to servers that it starts on
// loopback. Run it with "make bench", which supplies the peers and the npm tree.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"
)

// A group is the rows that share one set-up.
type group struct {
	name    string
	measure func(*bench, context.Context) ([]row, error)
}

// groups are in the order in which they run. Memory comes first, as Linux counts
// this process's own peak towards that of a child.
var groups = []group{
	{"memory", (*bench).peakMemory},
	{"build", (*bench).builds},
	{"dev", (*bench).saveToUpload},
	{"push", (*bench).noOpPush},
	{"loop", (*bench).localLoop},
	{"tree", (*bench).treeLoop},
	{"load", (*bench).loopUnderLoad},
	{"functions", (*bench).manyFunctions},
	{"files", (*bench).manyFiles},
	{"bundlers", (*bench).bundlerMemory},
	{"check", (*bench).staticCheck},
	{"idle", (*bench).idleLoad},
	{"saves", (*bench).manySaves},
	{"growth", (*bench).saveGrowth},
	{"floor", (*bench).floor},
	{"start", (*bench).startUp},
}

// hashing are the groups that are measured again without the processor's SHA instructions.
var hashing = []string{"build", "dev", "floor"}

// A bench is one run's options and scratch folder.
type bench struct {
	binary    string
	released  string
	npmTree   string
	runs      int
	functions int
	saves     int
	idle      time.Duration

	scratch string
}

func main() {
	var names []string
	for _, g := range groups {
		names = append(names, g.name)
	}
	var b bench
	rows := flag.String("rows", strings.Join(names, ","), "the groups of rows to measure")
	flag.StringVar(&b.binary, "binary", "bin/fnwatch", "the fnwatch to measure")
	flag.StringVar(&b.released, "released", os.Getenv("FNWATCH_RELEASED"), "the first release's binary, to compare start-up with")
	flag.StringVar(&b.npmTree, "tree", os.Getenv("FNWATCH_NPM_TREE"), "a folder with bench/tree installed in it; it is copied, not changed")
	flag.IntVar(&b.runs, "runs", 7, "runs behind each median; the slowest rows take at most 3")
	flag.IntVar(&b.functions, "functions", 200, "functions in the large project")
	flag.IntVar(&b.saves, "saves", 1000, "saves over which dev must stay flat; a tenth as many are made under load")
	flag.DurationVar(&b.idle, "idle", 65*time.Second, "how long to watch an idle dev; the default spans its slow rescans and its cloud refresh")
	again := flag.Bool("without-sha", true, "measure "+strings.Join(hashing, ", ")+" again without the processor's SHA instructions")
	flag.Parse()

	chosen := strings.Split(*rows, ",")
	err := b.check(chosen, names)
	if err == nil {
		err = b.run(chosen)
	}
	if err == nil && *again {
		err = withoutSHA(slices.DeleteFunc(chosen, func(name string) bool { return !slices.Contains(hashing, name) }))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// check validates the options, and makes the binary's path absolute.
func (b *bench) check(chosen, known []string) (err error) {
	for _, name := range chosen {
		if !slices.Contains(known, name) {
			return fmt.Errorf("-rows has no group %q; choose from %s", name, strings.Join(known, ", "))
		}
	}
	if b.runs < 1 || b.idle <= 0 || b.functions < 10 || b.saves < 10 {
		return errors.New("-runs and -idle must be positive, and -functions and -saves at least 10")
	}
	if _, err := os.Stat(filepath.Join(b.npmTree, "node_modules")); err != nil || b.npmTree == "" {
		return errors.New(`there is no installed npm tree; use "make bench", or name one with -tree`)
	}
	if b.binary, err = filepath.Abs(b.binary); err != nil {
		return err
	}
	if _, err := exec.LookPath(b.binary); err != nil {
		return fmt.Errorf(`%w; run "make build", or name a binary with -binary`, err)
	}
	return nil
}

// run measures the chosen groups. One that fails does not stop the others.
func (b *bench) run(chosen []string) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if b.scratch, err = os.MkdirTemp("", "fnwatch-bench-"); err != nil {
		return err
	}
	defer os.RemoveAll(b.scratch)
	setting, err := b.setting(ctx)
	if err != nil {
		return err
	}

	var table []row
	var failures []error
	for _, g := range groups {
		if !slices.Contains(chosen, g.name) || ctx.Err() != nil {
			continue
		}
		began := time.Now()
		rows, err := g.measure(b, ctx)
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", g.name, err))
			rows = []row{{measure: g.name, verdict: failed}}
		}
		table = append(table, rows...)
		fmt.Fprintf(os.Stderr, "%s took %.0f s\n", g.name, time.Since(began).Seconds())
	}
	fmt.Print(markdown(table), "\n", setting)
	return errors.Join(failures...)
}

// withoutSHA prints a second table. It needs a new process, as Go chooses its instructions when it starts.
func withoutSHA(groups []string) error {
	self, err := os.Executable()
	if err != nil || len(groups) == 0 {
		return err
	}
	off := map[string]string{"amd64": "cpu.sha=off", "arm64": "cpu.sha2=off"}[runtime.GOARCH]
	fmt.Printf("\nWith `GODEBUG=%s`:\n\n", off)
	cmd := exec.Command(self, append(os.Args[1:], "-rows", strings.Join(groups, ","), "-without-sha=false")...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), "GODEBUG="+off), os.Stdout, os.Stderr
	return cmd.Run()
}

// slowRuns is the number of runs for a measure that takes seconds.
func (b *bench) slowRuns() int { return min(b.runs, 3) }
