package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/fnwatch/fnwatch/ui"
)

// saveToUpload measures how long an edit to the npm tree takes to leave fnwatch.
func (b *bench) saveToUpload(ctx context.Context) ([]row, error) {
	p, err := b.treeProject(debounce, 1)
	if err != nil {
		return nil, err
	}
	dev, rec, stop, err := b.emulatedDev(ctx, p)
	if err != nil {
		return nil, err
	}
	defer stop()

	var zip, toCall, toServer samples
	err = inTurns(b.runs, timeOf(ctx, &zip, p.plainZip), timing{&toCall, func() (time.Duration, error) {
		rec.take()
		saved, events, err := dev.save(p)
		if err != nil {
			return 0, err
		}
		calls := rec.take()
		upload := slices.IndexFunc(events, func(e event) bool { return e.Stage == "upload" })
		request := slices.IndexFunc(calls, func(c call) bool { return c.operation == "lambda:UpdateFunctionCode" })
		if upload < 0 || request < 0 {
			return 0, errors.New("dev updated the function with no upload stage or no UpdateFunctionCode call")
		}
		toServer = append(toServer, calls[request].arrived.Sub(saved)-debounce)
		return events[upload].Time.Sub(saved) - debounce, nil
	}})
	if err != nil {
		return nil, err
	}
	return []row{
		faster("`dev`: save to the SDK's upload call, less the debounce", toCall, zipPeer, zip, 20),
		faster("`dev`: save to the last byte at a loopback server, less the debounce", toServer, zipPeer, zip, 10),
	}, nil
}

const typescriptConfig = `watch: {debounce: %v}
functions:
  api: {src: api, build: node, runtime: nodejs22.x, handler: index.handler, invoke: event.json}
`

const typescriptHandler = `import { z } from "zod";

const Order = z.object({ id: z.string() });

export const handler = async (event: unknown) => ({ order: Order.parse(event).id, edit: %q });
`

// saveToResponse measures the whole loop on the local cloud, for a bundled TypeScript function.
func (b *bench) saveToResponse(ctx context.Context) ([]row, error) {
	p, err := b.newProject("typescript", debounce)
	err = errors.Join(err,
		p.write("fnwatch.yaml", fmt.Sprintf(typescriptConfig, debounce)),
		p.write("event.json", `{"id": "order-1"}`),
		p.write("api/index.ts", fmt.Sprintf(typescriptHandler, "none")),
		os.CopyFS(p.path("api/node_modules/zod"), os.DirFS(filepath.Join(b.npmTree, "node_modules", "zod"))),
	)
	if err != nil {
		return nil, err
	}
	dev, err := p.dev(ctx, "--local")
	if err != nil {
		return nil, err
	}
	defer dev.stop()

	var total samples
	var stages timeline
	for i := range b.runs + 1 {
		edit := fmt.Sprintf("<%d>", i)
		saved := time.Now()
		if err := p.write("api/index.ts", fmt.Sprintf(typescriptHandler, edit)); err != nil {
			return nil, err
		}
		events, err := dev.until(func(e event) bool { return e.Event == "response" && strings.Contains(e.Body, edit) })
		if err != nil {
			return nil, err
		}
		if i > 0 { // The first save may have overlapped the call that follows the first deploy.
			total = append(total, events[len(events)-1].Time.Sub(saved))
			stages.add(saved, events)
		}
	}
	rows := []row{{measure: "`dev --local`: save to the new response of a bundled TypeScript function", figure: total.String()}}
	for _, name := range stages.order {
		rows = append(rows, row{measure: "… of which " + name, figure: stages.times[name].String()})
	}
	return rows, nil
}

// A timeline holds the time that saves spent in each stage.
type timeline struct {
	order []string
	times map[string]samples
}

// add divides the time from a save to its last event among the stages that the events begin.
func (t *timeline) add(saved time.Time, events []event) {
	if t.times == nil {
		t.times = map[string]samples{}
	}
	spent := map[string]time.Duration{}
	stage, since := "debounce", saved
	for _, e := range events {
		if !slices.Contains(t.order, stage) {
			t.order = append(t.order, stage)
		}
		spent[stage] += e.Time.Sub(since)
		since = e.Time
		switch {
		case e.Event == "progress":
			stage = e.Stage
		case e.Result == ui.Updated:
			stage = "invoke"
		}
	}
	for name, d := range spent {
		t.times[name] = append(t.times[name], d)
	}
}
