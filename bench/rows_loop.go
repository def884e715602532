package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/fnwatch/fnwatch/internal/config"
)

const (
	lambdaKeys = "src: api, build: node, runtime: nodejs22.x, handler: index.handler"
	googleKeys = "src: api, build: node, runtime: nodejs22, handler: api, provider: gcp"

	serverlessConfig = `service: bench
provider: {name: aws, runtime: nodejs20.x}
plugins: [serverless-esbuild, serverless-offline]
functions:
  api: {handler: api/index.handler, events: [{httpApi: "GET /api/orders"}]}
`
	offline = `serverless offline start --host 127.0.0.1 --httpPort $PORT --lambdaPort 0`
	nodemon = `nodemon --watch api/index.ts --exec 'esbuild api/index.ts --bundle --platform=node --outfile=dist/index.js && functions-framework --source dist --target api'`

	warmRequests = 1000
	// offlineTimeout is a function's default timeout in serverless.yml.
	offlineTimeout = 6 * time.Second
)

// localLoop measures dev --local beside serverless-offline, and the Functions Framework under nodemon.
func (b *bench) localLoop(ctx context.Context) ([]row, error) {
	peers := os.Getenv("FNWATCH_DEV_SERVERS")
	if _, err := os.Stat(filepath.Join(peers, "node_modules")); err != nil || peers == "" {
		return nil, errors.New(`serverless-offline and nodemon are not installed; use "make bench"`)
	}
	lambda, err1 := b.typescriptLoop("loop-lambda", lambdaCode)
	google, err2 := b.typescriptLoop("loop-google", googleCode)
	serverless, err3 := b.typescriptLoop("loop-serverless", lambdaCode)
	framework, err4 := b.typescriptLoop("loop-nodemon", googleCode)
	for _, l := range []*loop{lambda, google, serverless, framework} {
		defer l.close()
	}
	err := errors.Join(err1, err2, err3, err4, serverless.write("serverless.yml", serverlessConfig), serverless.write("package.json", "{}"))
	if err == nil {
		err = errors.Join(lambda.startDev(ctx, lambdaKeys), google.startDev(ctx, googleKeys), serverless.startPeer(ctx, peers, offline), framework.startPeer(ctx, peers, nodemon))
	}
	if err != nil {
		return nil, err
	}

	var warm, saves struct{ lambda, google, serverless, framework samples }
	var lambdaParts, googleParts timeline
	var loading, hurried samples
	err = errors.Join(
		inTurns(warmRequests, lambda.warmRequest(&warm.lambda), serverless.warmRequest(&warm.serverless), google.warmRequest(&warm.google), framework.warmRequest(&warm.framework)),
		inTurns(b.runs, lambda.saveToAnswer(ctx, &saves.lambda, &lambdaParts), withNoRequestLost(serverless.saveToAnswer(ctx, &saves.serverless, nil)),
			google.saveToAnswer(ctx, &saves.google, &googleParts), framework.saveToAnswer(ctx, &saves.framework, nil), framework.loadBundle(ctx, &loading)),
	)
	serverless.pause = 0
	if err := errors.Join(err, inTurns(b.slowRuns(), serverless.saveToAnswer(ctx, &hurried, nil))); err != nil {
		return nil, err
	}
	save := func(measure string, ours samples, parts timeline) []row {
		return append([]row{
			faster(measure, ours, "nodemon", saves.framework, 3),
			faster("… against serverless-offline, when it loses no request", ours, "serverless-offline", saves.serverless, 3),
		}, parts.rows()...)
	}
	added := median(warm.google) - median(warm.framework)
	return slices.Concat(
		[]row{
			faster("`dev --local`: a warm request to Lambda", warm.lambda, "serverless-offline", warm.serverless, 2),
			{
				measure: "`dev --local`: a warm request to Google", figure: warm.google.String(), against: "the bare framework: " + warm.framework.String(),
				ratio: fmt.Sprintf("%+.2f ms", added.Seconds()*1000), target: "at most +1 ms", verdict: metIf(added <= time.Millisecond),
			},
		},
		save("`dev --local`: save to the new answer of a TypeScript function on Lambda", saves.lambda, lambdaParts),
		save("`dev --local`: the same on Google", saves.google, googleParts),
		[]row{
			{measure: "The same with serverless-offline, when it is called without a pause", figure: hurried.String()},
			{measure: "Floor: the debounce and a warm request", figure: samples{config.LocalDebounce + median(warm.lambda)}.String()},
			{measure: "Floor: a running Node.js loads the bundle, which must follow the build", figure: loading.String()},
		},
	), nil
}

// withNoRequestLost repeats a save to serverless-offline until it goes well. A reload ends the
// function's worker, and a request that the worker had is not answered until its timeout.
func withNoRequestLost(save timing) timing {
	const tries = 20
	return timing{save.into, func() (time.Duration, error) {
		for range tries {
			if took, err := save.run(); err != nil || took < offlineTimeout {
				return took, err
			}
		}
		return 0, fmt.Errorf("serverless-offline lost a request in each of %d saves", tries)
	}}
}

// loadBundle times the require of what nodemon last built, without Node's own start.
func (l *loop) loadBundle(ctx context.Context, into *samples) timing {
	return timing{into, func() (time.Duration, error) {
		e, err := execute(l.command(ctx, "node", "-p", `const began = performance.now(); require("./dist"); performance.now() - began + "ms"`))
		if err != nil {
			return 0, err
		}
		return time.ParseDuration(strings.TrimSpace(string(e.stdout)))
	}}
}

// A timeline holds the parts of saves. The debounce covers an early build and load.
type timeline struct{ debounce, build, rest samples }

// add divides the time from a save to its answer by the events of its push, which begin with the build.
func (t *timeline) add(saved, answered time.Time, events []event) {
	settled, built := events[0].Time, events[min(1, len(events)-1)].Time
	if built.After(answered) {
		built = answered
	}
	t.debounce, t.build, t.rest = append(t.debounce, settled.Sub(saved)), append(t.build, built.Sub(settled)), append(t.rest, answered.Sub(built))
}

func (t *timeline) rows() []row {
	return []row{
		{measure: "… of which the debounce", figure: t.debounce.String()},
		{measure: "… of which what is left of the build", figure: t.build.String()},
		{measure: "… of which what is left of loading, and the call", figure: t.rest.String()},
	}
}

// treeLoop measures a save to one handler, alone and with the npm tree in its package.
func (b *bench) treeLoop(ctx context.Context) ([]row, error) {
	var times [2]samples
	var timings []timing
	for i, name := range []string{"loop-file", "loop-tree"} {
		p, err := b.newProject(name, debounce)
		if err == nil && i == 1 {
			err = os.CopyFS(p.path("api"), os.DirFS(b.npmTree))
			flushDisks()
		}
		l := &loop{project: p, file: "api/index.js", code: plainCode}
		defer l.close()
		if err := errors.Join(err, l.save(), l.startDev(ctx, "src: api, runtime: nodejs22.x, handler: index.handler")); err != nil {
			return nil, err
		}
		timings = append(timings, l.saveToAnswer(ctx, &times[i], nil))
	}
	if err := inTurns(b.runs, timings...); err != nil {
		return nil, err
	}
	ratio := ratioOf(times[1], times[0])
	return []row{{
		measure: "`dev --local`: save to the new answer, with the tree in the package", figure: times[1].String(), against: "one file: " + times[0].String(),
		ratio: fmt.Sprintf("%.2fx the time", ratio), target: "at most 1.5x", verdict: metIf(ratio <= 1.5),
	}}, nil
}

const loadClients, requestsPerSave = 20, 100

// loopUnderLoad has clients call a function all the while that it is being edited.
func (b *bench) loopUnderLoad(ctx context.Context) (rows []row, err error) {
	for _, c := range []struct{ cloud, code, keys string }{{"Lambda", lambdaCode, lambdaKeys}, {"Google", googleCode, googleKeys}} {
		l, err := b.typescriptLoop("load-"+c.cloud, c.code)
		if err == nil {
			err = l.startDev(ctx, c.keys)
		}
		var more []row
		if err == nil {
			more, err = l.underLoad(c.cloud, max(5, b.saves/10))
		}
		if l.close(); err != nil {
			return nil, err
		}
		rows = append(rows, more...)
	}
	return rows, nil
}

func (l *loop) underLoad(cloud string, loadSaves int) ([]row, error) {
	var failures, stale atomic.Int64
	var memory []size
	var processes []int64
	for range loadSaves {
		var clients errgroup.Group
		clients.SetLimit(loadClients)
		for i := range requestsPerSave {
			if i == requestsPerSave/2 { // Requests are under way on both sides of each save.
				if err := l.save(); err != nil {
					return nil, err
				}
			}
			clients.Go(func() error {
				least := l.edit.Load()
				if edit, err := l.get(); err != nil {
					failures.Add(1)
					fmt.Fprintln(os.Stderr, err)
				} else if edit < least {
					stale.Add(1)
				}
				return nil
			})
		}
		_ = clients.Wait() // Failures are counted.
		used, err := usageOf(l.dev.cmd.Process)
		if err != nil {
			return nil, err
		}
		memory, processes = append(memory, used.resident), append(processes, children(l.dev.cmd.Process))
	}
	early, late := loadSaves/5, loadSaves-loadSaves/5
	memoryBefore, memoryAfter := median(memory[early:2*early]), median(memory[late:])
	before, after := median(processes[early:2*early]), median(processes[late:])
	const flatWithin, oneInstance = 1.2, 2 // An instance is a process and its watchdog.
	return []row{
		{
			measure: fmt.Sprintf("%s: %d requests from %d clients across %d saves", cloud, loadSaves*requestsPerSave, loadClients, loadSaves),
			figure:  fmt.Sprintf("%d failed, %d got older code", failures.Load(), stale.Load()), target: "none", verdict: metIf(failures.Load()+stale.Load() == 0),
		},
		{
			measure: "… fnwatch's memory and child processes over the last fifth of the saves", figure: fmt.Sprintf("%v, %d", memoryAfter, after),
			against: fmt.Sprintf("the second fifth: %v, %d", memoryBefore, before), target: "flat (1.2x, one instance)",
			verdict: metIf(float64(memoryAfter) <= flatWithin*float64(memoryBefore) && after <= before+oneInstance),
		},
	}, nil
}

func children(parent *os.Process) (count int64) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", parent.Pid))
	for _, list := range lists {
		ids, _ := os.ReadFile(list) // A thread may have ended.
		count += int64(len(strings.Fields(string(ids))))
	}
	return count
}
