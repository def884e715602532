package e2e_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/fnwatch/fnwatch/ui"
)

var crashes = flag.Int("crashes", 20, "how many times TestCrash kills a release")

// crashesPerFunction keeps a function's versions to one page.
const crashesPerFunction = 5

const releaseToLive = "    release: {aliases: [live]}\n"

// gatedRelease also passes a check and a canary on its way.
const gatedRelease = "    release: {aliases: [live], checks: [{http: /}], canary: {hold: 0s}}\n"

// answerChecks stands in for the function, so that a release needs no runtime.
func answerChecks(made call, w http.ResponseWriter, _ *http.Request, _ http.Handler) bool {
	invoked := strings.HasSuffix(strings.ToLower(made.name), "invoke")
	if invoked {
		_, _ = w.Write([]byte("{}")) // fnwatch may have been killed
	}
	return invoked
}

func (c *cloud) witness(p platform) *witness {
	return newWitness(c.t, p, c.URL(), c.Secret(), c.Do)
}

// TestCrash kills releases, first ones too, and has each finished by the next push.
func TestCrash(t *testing.T) {
	t.Parallel()
	for n := 0; n*crashesPerFunction < *crashes; n++ {
		on := []platform{onLambda, onGen2, onRun, onGen1, onLambda}[n%5]
		t.Run(fmt.Sprint(on, "-", n), func(t *testing.T) {
			t.Parallel()
			crashReleases(t, on, rand.New(rand.NewPCG(*firstSeed, uint64(n))), min(crashesPerFunction, *crashes-n*crashesPerFunction))
		})
	}
}

func crashReleases(t *testing.T, on platform, dice *rand.Rand, kills int) {
	c := newCloud(t)
	p, w := c.project(api(on.config())), c.witness(on)
	calls := 24 // a guess at a release's, until one has been seen through
	for release := 1; kills > 0; release++ {
		tree, text := source(fmt.Sprint(release)), on.config()+fmt.Sprintf("    timeout: %d\n", 10+release)
		want := serving{shipment: shipment{code: treeDigest(tree)}, timeout: 10 + release}
		if on != onGen1 {
			text += gatedRelease
		}
		if on == onLambda {
			text += "    dependency_layer: true\n"
			p.write("api/"+dependencyFile, fmt.Sprint(release/2))
			want.shipment.layer = treeDigest(files{"nodejs/" + dependencyFile: fmt.Sprint(release / 2)})
		}
		p.write("fnwatch.yaml", text)
		p.write("api/index.js", tree["index.js"])

		if made, killed := killPush(c, p, dice, calls); killed {
			kills--
		} else {
			calls = made
		}
		lacks(t, p.run(0, "push").String(), "damaged")
		seen := w.look()
		equal(t, "the function", seen.serving.String(), want.String())
		if on != onGen1 {
			equal(t, "the number of versions", len(seen.versions), release)
			equal(t, "live and the version that holds the function", []string{seen.aliases["live"], seen.current}, slices.Repeat(seen.versions[release-1:], 2))
		}
		c.take()
		p.expect(ui.Unchanged, "push")
		c.wrote()
	}
	aside, err := filepath.Glob(p.path(".fnwatch/state.db.damaged-*"))
	check(t, err)
	equal(t, "stores moved aside", aside, nil)
}

// killPush runs a push and sends it SIGKILL at one of its first calls: before the
// cloud acts on it, before the reply, or up to a few milliseconds after, which lands
// among its own writes to disk. Call zero stands for the start of the process.
func killPush(c *cloud, p *project, dice *rand.Rand, calls int) (made int, killed bool) {
	const beforeCloud, beforeReply, afterReply = 0, 1, 2
	at, when := int64(dice.IntN(calls+1)), pick(dice, beforeCloud, beforeReply, afterReply, afterReply)
	delay := time.Duration(dice.Int64N(int64(3 * time.Millisecond)))

	push := p.command(p.t.Context(), "push")
	started := make(chan struct{})
	kill := func() {
		<-started
		_ = push.Process.Kill() // it may have ended, which the exit code shows
	}
	var count atomic.Int64
	c.inject(func(made call, w http.ResponseWriter, r *http.Request, next http.Handler) bool {
		if count.Add(1) != at {
			return answerChecks(made, w, r, next)
		} else if when == afterReply {
			time.AfterFunc(delay, kill)
			return answerChecks(made, w, r, next)
		} else if when == beforeReply && !answerChecks(made, httptest.NewRecorder(), r, next) {
			next.ServeHTTP(httptest.NewRecorder(), r)
		}
		kill()
		panic(http.ErrAbortHandler)
	})
	defer c.inject(answerChecks)
	check(p.t, push.Start())
	close(started)
	if at == 0 {
		time.AfterFunc(10*delay, kill)
	}
	err := push.Wait()
	if push.ProcessState.Exited() && runtime.GOOS != "windows" { // there, a kill is an exit
		check(p.t, err)
	}
	p.t.Logf("call %d of %d, moment %d, delay %v: %v", at, count.Load(), when, delay, push.ProcessState)
	return int(count.Load()), err != nil
}
