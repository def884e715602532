package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/fnwatch/fnwatch/internal/proc"
)

// The handlers answer with the number of their edit, after real work with a real dependency.
const (
	orderCode = `import { z } from "zod";

const Order = z.object({ id: z.string() });
const answer = (query: unknown): string => JSON.stringify({ order: Order.parse(query).id, edit: %d });
`
	lambdaCode = orderCode + `export const handler = async (event: any) => ({ statusCode: 200, body: answer(event.queryStringParameters) });
`
	googleCode = orderCode + `export const api = (req: any, res: any) => res.send(answer(req.query));
`
	plainCode = `exports.handler = async () => ({ edit: %d });
`
	orderPath = "/api/orders?id=7"
)

var client = &http.Client{Timeout: patience, Transport: &http.Transport{MaxIdleConnsPerHost: 64}}

// A loop is a running development server, ours or a peer's, with the file that is edited under it.
type loop struct {
	*project
	url        string
	file, code string
	// edit is the number of the last edit that has been written whole.
	edit atomic.Int64
	// dev and results are set if the server is fnwatch. Each result is the events that led to it.
	dev     *session
	results chan []event
	stop    func()
	// pause is the time between the requests that look for an edit.
	pause time.Duration
}

// typescriptLoop writes a project with one TypeScript function, and starts nothing.
func (b *bench) typescriptLoop(name, code string) (*loop, error) {
	p, err := b.newProject(name, debounce)
	l := &loop{project: p, file: "api/index.ts", code: code, pause: 10 * time.Millisecond}
	return l, errors.Join(err, l.save(),
		p.write("api/package.json", `{"main": "index.js"}`),
		os.CopyFS(p.path("api/node_modules/zod"), os.DirFS(filepath.Join(b.npmTree, "node_modules", "zod"))))
}

func (l *loop) save() error {
	err := l.write(l.file, fmt.Sprintf(l.code, l.edit.Load()+1))
	l.edit.Add(1)
	return err
}

// startDev runs fnwatch on the function api, which has these keys.
func (l *loop) startDev(ctx context.Context, keys string) (err error) {
	if err := l.write("fnwatch.yaml", "functions:\n  api: {"+keys+"}\n"); err != nil {
		return err
	}
	addr, err := freeAddress()
	if err != nil {
		return err
	}
	if l.dev, err = l.project.dev(ctx, "--local", "--listen", addr); err != nil {
		return err
	}
	l.url, l.results = "http://"+addr+orderPath, make(chan []event, 1024)
	read := make(chan struct{})
	go func() {
		defer close(read)
		var events []event
		for e := (event{}); l.dev.events.Decode(&e) == nil; e = (event{}) {
			switch e.Event {
			case "progress":
				events = append(events, e)
			case "result":
				l.results <- append(events, e)
				events = nil
			}
		}
	}()
	l.stop = func() {
		_ = l.dev.cmd.Process.Signal(os.Interrupt)
		<-read
		l.dev.stop()
	}
	return l.awaitEdit(ctx)
}

// loopbackOnly is preloaded into peers, as the Functions Framework has no option for its address.
const loopbackOnly = `const { Server } = require("node:net"), listen = Server.prototype.listen;
Server.prototype.listen = function (port, ...rest) {
  return listen.call(this, port, ...(/^\d+$/.test(port) && typeof rest[0] !== "string" ? ["127.0.0.1"] : []), ...rest);
};
`

// startPeer runs a shell command, which must serve on $PORT.
func (l *loop) startPeer(ctx context.Context, peers, script string) error {
	addr, err := freeAddress()
	if err := errors.Join(err, l.write("loopback.cjs", loopbackOnly), os.Symlink(filepath.Join(peers, "node_modules"), l.path("node_modules"))); err != nil {
		return err
	}
	_, port, _ := net.SplitHostPort(addr)
	cmd := l.command(ctx, "sh", "-c", `PATH="$PWD/node_modules/.bin:$PATH"; `+script)
	cmd.Env = append(cmd.Env, "PORT="+port, "HOME="+l.dir, "NODE_OPTIONS=--require "+l.path("loopback.cjs"),
		"SLS_TELEMETRY_DISABLED=1", "SLS_NOTIFICATIONS_MODE=off", "NO_UPDATE_NOTIFIER=1", "AWS_ENDPOINT_URL=http://127.0.0.1:1")
	group, err := proc.NewGroup(proc.EndDaemons)
	if err != nil {
		return err
	}
	l.url, l.stop = "http://"+addr+orderPath, func() {
		group.Close()
		_ = cmd.Wait() // It was killed.
	}
	if err := group.Start(cmd); err != nil {
		return err
	}
	return l.awaitEdit(ctx)
}

func (l *loop) close() {
	if l != nil && l.stop != nil {
		l.stop()
	}
}

func freeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

// get makes a request, and returns the number of the edit that answered.
func (l *loop) get() (int64, error) {
	reply, err := client.Get(l.url)
	if err != nil {
		return 0, err
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	_, edit, _ := strings.Cut(strings.TrimSuffix(string(body), "}"), `"edit":`)
	n, parseErr := strconv.ParseInt(edit, 10, 64)
	if err != nil || parseErr != nil {
		return 0, errors.Join(err, fmt.Errorf("%s answered %s: %.500s", l.dir, reply.Status, body))
	}
	return n, nil
}

// awaitEdit asks until the last edit answers. A peer refuses or gives the old code meanwhile.
func (l *loop) awaitEdit(ctx context.Context) error {
	for began := time.Now(); ; time.Sleep(l.pause) {
		edit, err := l.get()
		if edit == l.edit.Load() {
			return nil
		}
		if time.Since(began) > patience || ctx.Err() != nil {
			return errors.Join(fmt.Errorf("%s never gave its last edit", l.dir), err)
		}
	}
}

// warmRequest times one request. It first lets the last server end what it does after answering.
func (l *loop) warmRequest(into *samples) timing {
	return timing{into, func() (time.Duration, error) {
		time.Sleep(time.Millisecond)
		began := time.Now()
		_, err := l.get()
		return time.Since(began), err
	}}
}

// thinkingTime separates two saves. It lets all that a save set off end before the next is timed.
const thinkingTime = time.Second

// saveToAnswer times a save until its code answers. If stages is not nil, it gets fnwatch's parts.
func (l *loop) saveToAnswer(ctx context.Context, into *samples, stages *timeline) timing {
	return timing{into, func() (time.Duration, error) {
		saved := time.Now()
		err := errors.Join(l.save(), l.awaitEdit(ctx))
		answered := time.Now()
		if err == nil && l.dev != nil {
			if events := <-l.results; stages != nil {
				stages.add(saved, answered, events)
			}
		}
		time.Sleep(thinkingTime)
		return answered.Sub(saved), err
	}}
}
