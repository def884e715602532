package runner

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"time"
)

const (
	// maxInstances bounds one version's instances. Further calls wait their turn.
	maxInstances = 16
	// maxWarm is how many instances there may be in all before idle ones make room.
	maxWarm = 32
	// maxVersions is how many of a function's versions stay warm: the newest and a canary's two.
	maxVersions = 3
	idleLimit   = 10 * time.Minute
	// patience is how long a call waits for a busy instance before another is started. A start
	// takes about as long, so a burst of quick calls is served sooner by the instances there are.
	patience = 100 * time.Millisecond
)

var errClosed = errors.New("fnwatch is stopping")

// pool is the instances of one spec. The runner's lock guards it.
type pool struct {
	runner   *Runner
	function *function
	spec     Spec
	local    Local

	instances []*instance
	idle      []*instance // The most recently used is last.
	waiters   []chan turn // The longest waiting is first.
	// stopLoading is set while an instance loads, which one at a time does.
	stopLoading context.CancelFunc
	// loadEnded is closed once the last load to begin has ended.
	loadEnded <-chan struct{}
	// retired is set once the pool serves only the calls that it already has.
	retired bool
	// vacated is closed once other code may have the pool's trees.
	vacated chan struct{}
	vacate  func()

	// Only the goroutine that is loading sets these.
	task, layers *tree
	otherVersion bool
}

// turn is what a waiting call is given.
type turn struct {
	instance *instance
	err      error
}

// acquire returns an instance of spec, which is the caller's until it releases it.
func (r *Runner) acquire(ctx context.Context, spec Spec) (*instance, error) {
	local, err := r.local(spec.ID)
	if err != nil {
		return nil, err
	}
	r.mu.Lock()
	if r.closing.Err() != nil {
		r.mu.Unlock()
		return nil, errClosed
	}
	f := r.function(spec.ID)
	if spec.Code = f.codeOf(spec); spec.newest() {
		f.last = &spec
	}
	p, mine := r.pool(f, spec, local), make(chan turn, 1)
	p.waiters = append(p.waiters, mine)
	if last := len(p.idle) - 1; last >= 0 {
		in := p.idle[last]
		p.idle = p.idle[:last]
		p.offer(in)
	}
	p.grow(false)
	r.mu.Unlock()
	return p.await(ctx, mine)
}

func (p *pool) await(ctx context.Context, mine chan turn) (*instance, error) {
	for {
		select {
		case t := <-mine:
			return t.instance, t.err
		case <-time.After(patience):
			p.locked(func() { p.grow(slices.Contains(p.waiters, mine)) })
		case <-ctx.Done():
			p.locked(func() {
				p.waiters = without(p.waiters, mine)
				if len(mine) > 0 {
					if t := <-mine; t.instance != nil {
						p.offer(t.instance)
					}
				}
			})
			return nil, ctx.Err()
		}
	}
}

// pool returns the pool for spec. A new one retires the pool that it replaces.
func (r *Runner) pool(f *function, spec Spec, local Local) *pool {
	if !spec.newest() {
		local.InspectPort = 0
	}
	var others []*pool
	for _, p := range f.pools {
		switch {
		case p.retired:
		case sameInstances(p.spec, spec) && p.local.equal(local):
			return p
		case p.spec.Version == spec.Version:
			p.retire()
		default:
			others = append(others, p)
		}
	}
	if len(others) == maxVersions {
		others[0].retire()
	}
	p := &pool{runner: r, function: f, spec: spec, local: local, vacated: make(chan struct{})}
	p.vacate = sync.OnceFunc(func() {
		r.trees.release(p.task, p.layers)
		close(p.vacated)
	})
	f.pools = append(f.pools, p)
	return p
}

func (p *pool) inspected() bool { return p.local.InspectPort != 0 }

func (p *pool) retire() {
	p.retired = true
	if p.stopLoading != nil && len(p.waiters) == 0 {
		p.stopLoading()
	}
	doomed := p.idle
	if p.inspected() {
		doomed = p.instances // One that is paused at a breakpoint would keep the debugger's port.
	}
	for _, in := range doomed {
		in.kill()
	}
	p.idle = nil
	p.handOver()
}

// handOver vacates a retired pool as soon as its last instance is killed, since Node takes longer
// to end than new code takes to unpack. Only its end frees a debugger's port, or a file on Windows.
func (p *pool) handOver() {
	busy := p.stopLoading != nil || len(p.waiters) > 0 || slices.ContainsFunc(p.instances, func(in *instance) bool { return !in.ending() })
	if !busy && !p.inspected() && runtime.GOOS != "windows" {
		p.vacate()
	}
}

// grow starts an instance if the pool has none, or if its calls have waited too long.
func (p *pool) grow(overdue bool) {
	hasRoom := len(p.instances) < maxInstances && !p.inspected()
	first := len(p.instances) == 0 && slices.Contains(p.function.pools, p)
	wanted := first || (overdue && hasRoom)
	if !wanted || p.stopLoading != nil || p.runner.closing.Err() != nil {
		return
	}
	p.runner.makeRoom()
	ctx, cancel := context.WithCancel(p.runner.closing)
	p.stopLoading, p.loadEnded = cancel, ctx.Done()
	p.runner.work.Go(func() {
		in, err := p.load(ctx)
		p.locked(func() { p.loaded(in, err) })
		if cancel(); err == nil {
			p.watch(in)
		}
	})
}

func (p *pool) loaded(in *instance, err error) {
	p.stopLoading = nil
	switch {
	case err == nil:
		p.instances = append(p.instances, in)
		p.offer(in)
	case len(p.instances) == 0:
		p.fail(err)
	}
	p.tidy()
}

// watch takes an instance out of the pool once it has ended, for whatever reason.
func (p *pool) watch(in *instance) {
	if <-in.exited; p.inspected() {
		<-in.gone // A debugger's helper process holds the port too.
	}
	in.close()
	p.locked(func() {
		p.instances, p.idle = without(p.instances, in), without(p.idle, in)
		p.tidy()
	})
}

// offer gives a free instance to the call that has waited longest, or else keeps it warm.
func (p *pool) offer(in *instance) {
	switch {
	case in.ending():
	case len(p.waiters) > 0:
		in.expiry.Stop()
		p.waiters[0] <- turn{instance: in}
		p.waiters = p.waiters[1:]
	case p.retired:
		in.kill()
		p.handOver()
	default:
		p.idle, in.idleSince = append(p.idle, in), time.Now()
		if !p.inspected() {
			in.expiry.Reset(idleLimit)
		}
	}
}

func (p *pool) fail(err error) {
	for _, waiter := range p.waiters {
		waiter <- turn{err: err}
	}
	p.waiters = nil
}

// tidy deals with a pool that has no instance: it starts one if calls wait, and else removes the pool.
func (p *pool) tidy() {
	if len(p.instances) > 0 || p.stopLoading != nil {
		return
	}
	if p.runner.closing.Err() != nil {
		p.fail(errClosed)
	}
	if len(p.waiters) > 0 {
		p.grow(false)
		return
	}
	p.function.pools = without(p.function.pools, p)
	p.vacate()
}

// makeRoom ends the instance that has been idle longest, if there are too many in all.
func (r *Runner) makeRoom() {
	var count int
	var oldest *instance
	for _, f := range r.functions {
		for _, p := range f.pools {
			count += len(p.instances)
			if len(p.idle) == 0 || p.inspected() {
				continue
			}
			if oldest == nil || p.idle[0].idleSince.Before(oldest.idleSince) {
				oldest = p.idle[0]
			}
		}
	}
	if count >= maxWarm && oldest != nil {
		oldest.pool.idle = oldest.pool.idle[1:]
		oldest.kill()
	}
}

func (p *pool) locked(do func()) {
	p.runner.mu.Lock()
	defer p.runner.mu.Unlock()
	do()
}

func without[T comparable](all []T, one T) []T {
	return slices.DeleteFunc(all, func(v T) bool { return v == one })
}
