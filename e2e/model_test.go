package e2e_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
)

var (
	schedules = flag.Uint64("schedules", 120, "how many schedules TestModel runs")
	firstSeed = flag.Uint64("seed", 1, "the seed of TestModel's first schedule, and of TestCrash")
)

// TestModel plays seeded schedules of a person's doings against the real commands and
// providers, while the cloud misbehaves. An oracle that reads the cloud for itself
// judges every write and every result.
func TestModel(t *testing.T) {
	t.Parallel()
	playSeeds(t, *schedules, func(t *testing.T, seed uint64, counts *tally) { newModel(t, seed, counts).play() })
}

// playSeeds plays n schedules, or stops after a few have failed.
func playSeeds(t *testing.T, n uint64, play func(t *testing.T, seed uint64, counts *tally)) {
	const enoughFailures = 10
	var counts tally
	var failures atomic.Int32
	var group errgroup.Group
	group.SetLimit(16 * runtime.GOMAXPROCS(0)) // a schedule mostly waits out backoffs
	for seed := *firstSeed; seed < *firstSeed+n && failures.Load() < enoughFailures; seed++ {
		group.Go(func() error {
			if !t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) { play(t, seed, &counts) }) {
				failures.Add(1)
			}
			return nil
		})
	}
	check(t, group.Wait())
	t.Log(&counts)
}

// model is one schedule: a checkout, a cloud, and what should be true of them.
type model struct {
	t      *testing.T
	seed   uint64
	counts *tally

	// What the seed fixes for the whole schedule.
	platform platform
	watching bool // dev pushes, rather than push
	publish  bool
	alias    bool // releases move the alias live
	keep     bool
	bucket   bool // zips go to a bucket of the config's; on Lambda, once an upload has been too slow
	recipe   bool // a command builds the package
	sockets  bool // calls go over TCP

	// Only the test's goroutine uses these.
	choices  *rand.Rand
	checkout *project
	earlier  []files
	dev      *devRun

	// mu guards the rest. Each call to the cloud holds it from start to end.
	mu       sync.Mutex
	log      []string
	tree     files
	declared declared

	cloud   http.Handler
	witness *witness
	clock   time.Time
	latency time.Duration
	weather weather
	oracle
}

func newModel(t *testing.T, seed uint64, counts *tally) *model {
	choices := rand.New(rand.NewPCG(seed, 1))
	m := &model{t: t, seed: seed, counts: counts, choices: choices, platform: platforms[seed%uint64(len(platforms))], watching: choices.IntN(4) == 0}
	m.publish = m.platform != onGen1 && choices.IntN(3) > 0
	m.alias, m.keep = m.publish && choices.IntN(4) > 0, m.publish && choices.IntN(3) == 0
	m.declared = declared{timeout: 10, mode: "a", layer: m.platform == onLambda && choices.IntN(2) == 0}
	m.bucket, m.recipe = m.platform != onLambda && choices.IntN(3) == 0, !m.declared.layer && choices.IntN(5) == 0
	m.weather = weather{dice: rand.New(rand.NewPCG(seed, 2)), rate: pick(choices, 0, 0.05, 0.1, 0.2)}
	m.latency = pick[time.Duration](choices, 1, 1, 1, 2, 3) * callTime
	// These draw nothing, so that a seed which once failed keeps its steps.
	m.sockets, m.bucket = seed%5 == 0, m.bucket || (m.platform == onLambda && seed%3 == 0)
	m.tagged, m.settled = map[string]shipment{}, map[verb]serving{}
	m.startCloud()

	m.checkout, m.tree = newProject(t, nil, nil), files{}
	tree := source("0")
	if m.platform == onLambda {
		tree[dependencyFile] = "0"
	}
	m.save(tree)
	m.saveConfig(m.declared)
	return m
}

func pick[T any](dice *rand.Rand, options ...T) T { return options[dice.IntN(len(options))] }

// play takes random steps, lets the cloud go quiet, and checks how things stand.
func (m *model) play() {
	defer func() {
		m.stopDev()
		if m.t.Failed() {
			m.t.Logf("to repeat: go test ./e2e -run 'TestModel$' -schedules 1 -seed %d\n%v, with this config at the end:\n%s\n%s",
				m.seed, m.platform, m.config(m.declared), strings.Join(locked(&m.mu, &m.log), "\n"))
		}
	}()
	m.counts.add("schedules on " + m.platform.String())
	if m.watching {
		m.counts.add("schedules under dev")
		m.startDev()
	}
	m.deliver()
	for range 3 + m.choices.IntN(8) {
		if m.step(); m.t.Failed() {
			return
		}
	}

	m.with(func() {
		m.note("the cloud goes quiet")
		m.weather.rate = 0
	})
	if m.watching {
		m.deliver()
		m.stopDev()
	}
	m.converge()
}

// with runs change between two calls to the cloud.
func (m *model) with(change func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change()
}

// note adds to the story that a failure prints. The caller holds mu.
func (m *model) note(format string, args ...any) { m.log = append(m.log, fmt.Sprintf(format, args...)) }

// broken reports a broken promise. The caller holds mu.
func (m *model) broken(format string, args ...any) {
	m.t.Helper()
	m.note("    BROKEN: "+format, args...)
	m.t.Errorf(format, args...)
}

// tally counts what a run has covered.
type tally struct {
	mu     sync.Mutex
	counts map[string]int
}

func (t *tally) add(what string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.counts == nil {
		t.counts = map[string]int{}
	}
	t.counts[what]++
}

func (t *tally) String() string {
	var text strings.Builder
	for _, what := range slices.Sorted(maps.Keys(t.counts)) {
		fmt.Fprintf(&text, "\n%8d %s", t.counts[what], what)
	}
	return text.String()
}
