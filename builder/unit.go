package builder

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fnwatch/fnwatch/builder/internal/disk"
	"github.com/fnwatch/fnwatch/builder/internal/ignore"
	"github.com/fnwatch/fnwatch/builder/internal/pack"
	"github.com/fnwatch/fnwatch/builder/internal/recipe"
	"github.com/fnwatch/fnwatch/builder/internal/recipe/node"
	"github.com/fnwatch/fnwatch/builder/internal/shelf"
	"github.com/fnwatch/fnwatch/internal/lock"
)

const (
	// manyPaths is where looking at everything is as quick as being selective,
	// and where so much was read that a Rebuild saves the index after all.
	manyPaths = 256
	// scans is how often a build starts over because a file vanished under it.
	scans = 3
)

// unit is the build that functions with the same files share.
type unit struct {
	spec     Spec
	cache    *cacheDir
	name     string
	bundlers *node.Pool

	inputs  atomic.Pointer[Inputs]
	running atomic.Pointer[run]
	// behind is set when a change may have gone unseen.
	behind atomic.Bool

	inspectorsMu sync.Mutex
	inspectors   map[string]*inspector

	turn        chan struct{} // a lock that can be given up on; guards the rest
	files       *pack.Cache
	scannedKey  string // the ignore rules that the parts were listed under
	parts       map[string]*part
	code, layer merged
	ready       readyZip
	last        *Artifact
	recipe      recipe.Recipe
	learned     recipe.Inputs // by the last run, even if it failed
	ran         time.Time     // when the recipe last finished here
	output      string        // the run whose output the parts describe
	failed      failedRun
	cancelled   int // runs in a row
}

type request struct {
	everything bool
	at         time.Time // when everything was asked for
	changed    []string
}

func (u *unit) path(name string) string { return filepath.Join(u.cache.folder(u.name), name) }

func (u *unit) shelf() shelf.Shelf { return shelf.Shelf(u.path("zips")) }

func (u *unit) build(ctx context.Context, req request) (*Artifact, error) {
	select {
	case u.turn <- struct{}{}:
		defer func() { <-u.turn }()
	case <-ctx.Done():
		u.behind.Store(true)
		return nil, ctx.Err()
	}
	everything := u.behind.Swap(false) || req.everything || u.last == nil || len(req.changed) > manyPaths
	if !everything && len(req.changed) == 0 {
		same := *u.last
		same.Rewrote = nil
		return &same, nil
	}
	artifact, err := u.refresh(ctx, req, everything)
	u.last = artifact
	return artifact, err
}

func (u *unit) refresh(ctx context.Context, req request, everything bool) (*Artifact, error) {
	held, err := u.lockFolder(ctx)
	if err != nil {
		return nil, err
	}
	defer held.Unlock()
	if u.files == nil {
		u.files = pack.Load(u.path(""))
	}
	for scan := 1; ; scan++ {
		p := &pass{unit: u, parts: map[string]*part{}, gitignores: map[string]ignore.List{}}
		artifact, err := p.build(ctx, req, everything)
		u.publish(p, err != nil)
		if err == nil {
			u.parts = p.parts
			// The cache was not asked for what was carried over, so its sweep waits for a build that looks at everything.
			if !p.carried {
				u.files.Sweep()
			}
			if req.everything || u.files.Unsaved() > manyPaths {
				_ = u.files.Save() // Close tries again, and reports it
			}
			return artifact, nil
		}
		if !errors.As(err, new(vanishedError)) || scan == scans {
			return nil, err
		}
		everything, req.at = true, time.Time{}
	}
}

// errTryElsewhere asks for a build to be made again, in another folder of the cache.
var errTryElsewhere = errors.New("a suspended command holds the build's folder")

// lockFolder locks the unit's folder. Only a command needs that very lock, which also
// keeps two runs of it out of its source.
func (u *unit) lockFolder(ctx context.Context) (*lock.Lock, error) {
	if _, isCommand := u.spec.Recipe.(Command); isCommand {
		return u.cache.open(ctx, u.name)
	}
	held, err := u.cache.open(lock.UnlessSuspended(ctx), u.name)
	if errors.Is(err, lock.ErrSuspended) {
		return nil, errTryElsewhere
	}
	return held, err
}

// vanishedError marks a file that was listed, but gone when it was read.
type vanishedError struct{ error }

func (e vanishedError) Unwrap() error { return e.error }

// readFailure marks or explains a failure to read one of the user's files.
func (u *unit) readFailure(err error) error {
	denied, _ := errors.AsType[*fs.PathError](err)
	switch {
	case disk.Absent(err):
		return vanishedError{err}
	case denied == nil || !errors.Is(denied, fs.ErrPermission):
		return err
	case disk.Within(u.cache.path, denied.Path):
		return u.cache.unusable(err)
	}
	return fmt.Errorf("%w; make it readable, or exclude it", err)
}

// publish makes what a pass learned the unit's inputs. One that failed may not
// have met them all, so it only adds.
func (u *unit) publish(p *pass, failed bool) {
	if failed {
		p.watch.merge(u.currentInputs().watch)
		p.watch.merge(foreseeInputs(u.spec, u.cache.path).watch)
	}
	inputs := p.watch.freeze()
	u.inputs.Store(&inputs)
}

func (u *unit) currentInputs() Inputs {
	if inputs := u.inputs.Load(); inputs != nil {
		return *inputs
	}
	return foreseeInputs(u.spec, u.cache.path)
}

func (u *unit) close() error {
	u.turn <- struct{}{}
	defer func() { <-u.turn }()
	u.saveInspections()
	var errs []error
	if u.files != nil {
		if err := u.files.Save(); err != nil && !disk.Absent(err) {
			errs = append(errs, u.cache.unusable(err))
		}
		errs = append(errs, u.files.Close())
	}
	if u.recipe != nil {
		errs = append(errs, u.recipe.Close())
	}
	u.files, u.recipe, u.last, u.code, u.layer = nil, nil, nil, merged{}, merged{}
	return errors.Join(errs...)
}

// pass is one attempt at a build.
type pass struct {
	*unit
	*rules
	watch      *watchSet
	gitignores map[string]ignore.List // by folder
	replaced   []string               // the paths at which an include took another file's place
	parts      map[string]*part       // those of the unit's that are still in use
	carried    bool                   // set if a part has started from its last build
}

func (p *pass) build(ctx context.Context, req request, everything bool) (*Artifact, error) {
	p.files.Begin()
	var err error
	p.rules, err = loadRules(p.spec, p.cache.path)
	if p.watch = p.watchIgnoreFiles(); err != nil {
		return nil, err
	}
	if everything || p.ignoreKey != p.scannedKey {
		p.unit.parts, p.scannedKey = nil, p.ignoreKey
	}
	if len(req.changed) <= manyPaths {
		p.forget(req.changed)
	}
	if err := checkNamed(p.spec); err != nil {
		return nil, err
	}
	if p.spec.Recipe != nil {
		return p.cook(ctx, req)
	}
	p.watchAsInputs(p.watch, p.spec.Inputs)
	artifact, _, err := p.collect(ctx, []mount{p.sourceMount()})
	return artifact, err
}

func (p *pass) forget(changed []string) {
	paths := spellings(p.names, changed)
	for _, path := range paths {
		p.files.Distrust(path)
	}
	for _, part := range p.unit.parts {
		part.tree.Forget(paths)
	}
}

// spellings returns each path as it is found, and what it leads to if a link.
func spellings(names disk.Resolver, paths []string) []string {
	var all []string
	for _, path := range paths {
		found := names.Locate(filepath.Clean(path))
		all = append(all, found)
		if target := names.Resolve(found); target != found {
			all = append(all, target)
		}
	}
	return all
}
