package builder

import "context"

// Rescan is Build for a caller that has been watching and may have missed
// something: it looks at everything, but runs a command that declares no inputs
// only if its source has changed.
func (b *Builder) Rescan(ctx context.Context, spec Spec) (*Artifact, error) {
	return b.build(ctx, spec, request{everything: true})
}
