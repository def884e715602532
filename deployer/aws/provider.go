// Package aws deploys to AWS Lambda.
package aws

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/deployer"
)

// Options choose the account. What they leave empty, the SDK's chain fills in.
type Options struct {
	Region, Profile string
	// Account, if set, is the only account whose credentials are ever used.
	Account string
	// Local, if set, replaces the environment, the profile and the account.
	Local *Local
}

// Local is the way into fnwatch's own emulator.
type Local struct {
	Endpoint, Secret string
}

// Provider is a [deployer.Provider] and a [deployer.LogReader].
type Provider struct {
	opts    Options
	account accountPin
	limits  limits
	stacks  stackNames
	// inline bounds the bytes of the direct uploads under way, so that on a slow link each ends before its signature expires.
	inline *semaphore.Weighted
	// slowLink is set once a direct upload has proved too slow for the five minutes that Lambda
	// allows it. From then on, every zip goes through a bucket if there is one.
	slowLink atomic.Bool
	now      func() time.Time

	mu      sync.Mutex
	session *session
}

// New returns a provider that reads no credentials until it is used.
func New(opts Options) *Provider {
	p := &Provider{opts: opts, now: time.Now, inline: semaphore.NewWeighted(maxInlineZip)}
	if opts.Local == nil {
		p.account.declared = opts.Account
	}
	return p
}

// Open implements [deployer.Provider].
func (p *Provider) Open(ctx context.Context, spec deployer.Spec) (deployer.Function, error) {
	s, err := p.connect(ctx, spec.Region)
	if err != nil {
		return nil, err
	}
	region := cmp.Or(spec.Region, s.region)
	if region == "" {
		return nil, deployer.Errorf(deployer.ErrNoRegion, `no AWS region is set; add "aws: {region: …}" to fnwatch.yaml, or set AWS_REGION`)
	}
	f := &function{provider: p, session: s, clients: s.clientsIn(region), spec: spec}
	if _, err := f.clients.credentials.Retrieve(ctx); err != nil {
		return nil, f.explain(ctx, "sign in", err)
	}
	f.target = deployer.Target{Cloud: builder.AWS, Endpoint: f.clients.endpoint, Account: p.account.get(), Region: region, Name: spec.Name}
	switch {
	case p.opts.Local != nil:
		f.adaptToLocal()
	case spec.Stack != "":
		f.target.Name, err = p.stacks.resolve(ctx, f)
	}
	if err != nil {
		return nil, err
	}
	if spec.Layer != nil {
		f.target.Name = sharedLayerTarget(spec.Name)
		return &sharedLayer{f: f}, nil
	}
	if f.owner = f.target.Name; spec.Sandbox != "" {
		if f, err = f.sandbox(spec.Sandbox); err != nil {
			return nil, err
		}
	}
	return f, nil
}
