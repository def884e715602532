package deployer

import (
	"context"
	"time"
)

// SandboxOwner is a [Function] that can have sandboxes. A sandbox is a separate
// function in the same region, which is opened with [Spec.Sandbox] and is named
// "<name>-sbx-<sandbox>". It carries a mark that names its owner and itself.
type SandboxOwner interface {
	// Sandboxes lists the functions that carry the mark of a sandbox of this one,
	// which need not exist any more.
	Sandboxes(ctx context.Context) ([]Sandbox, error)
	// DeleteSandbox deletes one of them. It reads the mark again first, and never
	// deletes a function without it.
	DeleteSandbox(ctx context.Context, name string) error
}

// Sandbox is one person's copy of a function.
type Sandbox struct {
	Name     string // as given to --sandbox
	Function string // the copy's name in the cloud
	Modified time.Time
	Record   Record
}
