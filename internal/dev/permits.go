package dev

import (
	"context"
	"errors"
	"sync"
)

// ErrProtected is the refusal to push on save to a protected stage.
var ErrProtected = errors.New("protected")

// permits keeps what may be pushed at the moment.
type permits struct {
	lookOnly bool

	mu     sync.Mutex
	paused bool
	// open has ended while the config on disk calls the stage protected.
	open  context.Context
	close context.CancelFunc
}

func (p *permits) current() permit {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.open.Err() != nil:
		return barred
	case p.paused || p.lookOnly:
		return keysOnly
	}
	return allowed
}

func (p *permits) pause(paused bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.paused = paused
}

// protect stops the writes that are under way and all later ones, or allows them again.
func (p *permits) protect(protected bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.open == nil || p.open.Err() != nil {
		p.open, p.close = context.WithCancel(context.Background())
	}
	if protected {
		p.close()
	}
}

// writing returns the context for a write, which ends if the stage is or becomes protected.
func (p *permits) writing(ctx context.Context) (_ context.Context, done func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	ctx, cancel := context.WithCancel(ctx)
	if p.open.Err() != nil {
		cancel()
	}
	stop := context.AfterFunc(p.open, cancel)
	return ctx, func() { stop(); cancel() }
}
