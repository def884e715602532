package gcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/deployer/internal/setting"
)

// function is one Cloud Function, of any generation.
type function struct {
	provider *Provider
	clients  *clients
	pace     *pace
	spec     deployer.Spec
	target   deployer.Target
	// last is the latest read, and nil before the first.
	last *state
}

var _ interface {
	deployer.Function
	deployer.Releaser
	deployer.Pruner
	deployer.ArchiveReader
	deployer.Invoker
	deployer.Caller
	deployer.Monitor
	deployer.SandboxOwner
} = (*function)(nil)

func (f *function) Target() deployer.Target { return f.target }

func (f *function) location() string {
	return "projects/" + f.target.Account + "/locations/" + f.target.Region
}

func (f *function) id() string { return f.location() + "/functions/" + f.target.Name }

// qualifiedID returns the resource name of the version that s found, if any.
func (f *function) qualifiedID(s *state) string {
	switch {
	case s.version == "":
		return ""
	case s.generation == 1:
		return f.id() + "/versions/" + s.version
	}
	return f.service() + "/revisions/" + s.version
}

// service returns the resource name of the Cloud Run service that the function
// has, or would have.
func (f *function) service() string {
	if f.last != nil && f.last.service != "" {
		return f.last.service
	}
	return f.location() + "/services/" + serviceID(f.target.Name)
}

// serviceID is the name that Cloud Run knows a function by.
func serviceID(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "-")) }

// generation returns the one that the function was last seen with, or would be
// created with.
func (f *function) generation() int {
	f.provider.mu.Lock()
	defer f.provider.mu.Unlock()
	return cmp.Or(f.provider.generations[f.target], f.spec.Settings.GCP.Generation, 2)
}

func (f *function) api(generation int) api {
	switch generation {
	case 1:
		return gen1{f}
	case onRun:
		return cloudRun{f}
	}
	return gen2{f}
}

// searchOrder lists the APIs to ask for a function that is expected to be of a
// generation. That of generation 2 finds generation 1 as well.
var searchOrder = map[int][]int{1: {1, 2, onRun}, 2: {2, onRun}, onRun: {onRun, 2}}

// find asks each API for the function, starting with the one that should have it.
func (f *function) find(ctx context.Context) (*state, error) {
	var denied, taken error
	for i, generation := range searchOrder[f.generation()] {
		s, err := f.api(generation).get(ctx)
		switch {
		case err == nil:
			return s, nil
		case hasStatus(err, http.StatusNotFound):
		case errors.Is(err, errManaged): // it may also have been created between two of these reads
			taken = deployer.Errorf(deployer.ErrChanged, "the Cloud Run service %s belongs to another function; give this one another name", shortName(f.service()))
		case errors.Is(err, errNoFunction):
			return nil, err
		case !hasStatus(err, http.StatusForbidden):
			return nil, fmt.Errorf("cannot read %s: %w", f.target.Name, err)
		case i == 0: // a project may have the other APIs switched off
			denied = fmt.Errorf("cannot read %s: %w", f.target.Name, err)
		}
	}
	return &state{generation: cmp.Or(f.spec.Settings.GCP.Generation, 2)}, cmp.Or(denied, taken)
}

// read gets the function, and remembers it for the calls that follow.
func (f *function) read(ctx context.Context) (*state, error) {
	s, err := f.find(ctx)
	if err == nil && f.spec.Sandbox != "" {
		err = f.readSandbox(ctx, s)
	}
	if err != nil {
		return nil, err
	}
	if s.healthy() && s.keptFailedDeploy() {
		s.failure = "the last deploy did not take effect"
	}
	f.last = s
	f.provider.mu.Lock()
	defer f.provider.mu.Unlock()
	f.provider.generations[f.target] = s.generation
	return s, nil
}

// observed returns the read that found the function.
func (f *function) observed() (*state, error) {
	if f.last == nil || !f.last.exists {
		return nil, fmt.Errorf("%s is not deployed; push it first", f.target.Name)
	}
	return f.last, nil
}

// secrets lists the values that no message may show.
func (f *function) secrets() []string {
	var have settings
	if f.last != nil {
		have = f.last.settings
	}
	return slices.Concat(setting.Values(have.env, f.spec.Settings.Env), setting.Values(have.buildEnv, f.spec.Settings.GCP.BuildEnv))
}

// conceal is deferred by every method that returns an error from the cloud.
func (f *function) conceal(ctx context.Context, err *error) {
	*err = conceal(ctx, *err, f.secrets())
}
