// Package runner starts, keeps warm and calls the instances of functions on this machine.
//
// A [Spec] says what to run. Its code is unpacked into a tree, and a pool of instances serves it,
// each taking one call at a time. When a function's spec changes, the old pool is retired.
package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"
)

// ErrUnavailable wraps the reasons why this machine cannot run a function, whatever its code.
var ErrUnavailable = errors.New("this machine cannot run the function")

// Cloud is whose runtimes a function is written for.
type Cloud string

// The clouds, as the config spells them.
const (
	Lambda Cloud = "aws"
	Google Cloud = "gcp"
)

// ID names a function.
type ID struct {
	Cloud        Cloud
	Region, Name string
}

// Spec is one version of a function.
type Spec struct {
	ID
	// Version names the version, unless it is the newest, which deploys replace.
	Version string
	// AsOf is a moment before the spec was read from the cloud.
	AsOf time.Time

	Code   Code
	Layers []Code

	Runtime string
	// Handler is Lambda's handler, or Google's entry point.
	Handler   string
	Signature Signature // Google only
	Timeout   time.Duration
	Env       map[string]string
	// Labels are variables that only name an instance, such as its log stream. Unlike a change to
	// Env, a change to them replaces no instance.
	Labels map[string]string
}

func (s Spec) newest() bool { return s.Version == "" }

// Local is what a function gets from this machine, and never from a cloud.
type Local struct {
	// Source is the function's folder. Packages that the cloud would provide come from there or above.
	Source string
	// Env is laid over the spec's.
	Env map[string]string
	// Credentials passes on the user's home folder and cloud variables.
	Credentials bool
	// InspectPort, unless it is zero, is where a debugger may attach to the newest version.
	InspectPort int
	// Warnings are passed to [Options.Warn] when the function starts.
	Warnings []string
}

// Line is a line of a function's output, without its ending.
type Line struct {
	Text string
	// Stderr is set only on Google. Lambda keeps one stream, in the order written.
	Stderr bool
}

// Options set up a [Runner]. Only Dir is required.
type Options struct {
	// Dir is where code is unpacked. Any number of processes may share it. It should lie outside
	// every project, as Node looks for packages in the folders above a function.
	Dir string
	// Project tells this project's functions from others of the same name in Dir.
	Project string
	// Spares keeps an interpreter started for the next code of each recently loaded function.
	Spares bool
	// Local is asked at each call, so that a change applies at once.
	Local func(ID) (Local, error)
	// Warn is told, once each, of the ways in which a run here differs from one in the cloud.
	Warn func(ID, string)
}

// Runner runs functions. It is safe for concurrent use.
type Runner struct {
	opts    Options
	trees   *trees
	spares  spares
	warned  sync.Map
	closing context.Context
	close   context.CancelFunc
	work    sync.WaitGroup

	mu        sync.Mutex // guards every function and pool too
	functions map[ID]*function
}

// function is what a runner knows of one function.
type function struct {
	pools []*pool // oldest first, the retired ones included
	// last is the newest version as it was last called, for [Runner.Preload].
	last *Spec
	// unpacking makes one pool at a time choose its trees.
	unpacking sync.Mutex

	staged *Code
	// unstaged is when the cloud came to hold the staged code, under the id storedAs.
	unstaged time.Time
	storedAs string
}

// New returns a runner, which must be closed.
func New(opts Options) *Runner {
	r := &Runner{opts: opts, trees: &trees{dir: opts.Dir}, functions: map[ID]*function{}}
	r.closing, r.close = context.WithCancel(context.Background())
	return r
}

// Close kills every instance, and waits until they are gone. It may be called more than once.
func (r *Runner) Close() {
	r.mu.Lock()
	r.close()
	r.mu.Unlock()
	r.work.Wait()
	r.trees.close()
}

// Load returns once spec has a warm instance, which has run the code's top level and nothing
// else. If the code is at fault, the error is a [*LoadError].
func (r *Runner) Load(ctx context.Context, spec Spec) error {
	in, err := r.acquire(ctx, spec)
	if err == nil {
		in.release()
	}
	return err
}

// Preload starts to load code that is about to become a function's newest, if that function has
// been called before. It returns a channel that is closed once loading has ended, or else nil.
func (r *Runner) Preload(id ID, code Code) (ended <-chan struct{}) {
	local, err := r.local(id)
	r.mu.Lock()
	defer r.mu.Unlock()
	if f := r.function(id); err == nil && f.last != nil && r.closing.Err() == nil {
		spec := *f.last
		spec.Code = code
		p := r.pool(f, spec, local)
		p.grow(false)
		return p.loadEnded
	}
	return nil
}

// Stage runs code as a function's newest version while it is still on its way to the cloud.
func (r *Runner) Stage(id ID, code Code) {
	r.mu.Lock()
	defer r.mu.Unlock()
	f := r.function(id)
	if f.staged == nil || f.staged.ID != code.ID {
		f.storedAs = ""
	}
	f.staged, f.unstaged = &code, time.Time{}
}

// Unstage goes back to running what the cloud holds. If that is the staged code, storedAs is the
// cloud's id for it, and its instances stay warm.
func (r *Runner) Unstage(id ID, storedAs string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	f := r.function(id)
	f.unstaged, f.storedAs = time.Now(), cmp.Or(storedAs, f.storedAs)
}

// codeOf returns the code to run for spec. A spec that was read before the staged code arrived
// in the cloud may name the code before it.
func (f *function) codeOf(spec Spec) Code {
	switch {
	case f.staged == nil, !spec.newest():
	case f.unstaged.IsZero(), !spec.AsOf.After(f.unstaged):
		return *f.staged
	case spec.Code.ID == f.storedAs:
		spec.Code.ID = f.staged.ID
	}
	return spec.Code
}

func (r *Runner) function(id ID) *function {
	if r.functions[id] == nil {
		r.functions[id] = &function{}
	}
	return r.functions[id]
}

func (r *Runner) local(id ID) (Local, error) {
	if r.opts.Local == nil {
		return Local{}, nil
	}
	local, err := r.opts.Local(id)
	if err != nil {
		return local, fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	return local, nil
}

func (r *Runner) warn(id ID, format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	if _, told := r.warned.LoadOrStore(message, true); !told && r.opts.Warn != nil {
		r.opts.Warn(id, message)
	}
}

// sameInstances reports whether an instance of a can serve a call of b.
func sameInstances(a, b Spec) bool {
	sameCode := func(a, b Code) bool { return a.ID == b.ID }
	return a.Version == b.Version && a.Runtime == b.Runtime && a.Handler == b.Handler && a.Signature == b.Signature &&
		sameCode(a.Code, b.Code) && slices.EqualFunc(a.Layers, b.Layers, sameCode) && maps.Equal(a.Env, b.Env)
}

func (l Local) equal(other Local) bool {
	return l.Source == other.Source && l.Credentials == other.Credentials && l.InspectPort == other.InspectPort && maps.Equal(l.Env, other.Env)
}
