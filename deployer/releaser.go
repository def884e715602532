package deployer

import (
	"context"
	"io"
	"time"
)

// Latest stands for whatever was deployed last, where a version is expected.
const Latest = "$LATEST"

// Releaser is a [Function] with versions and aliases. Its methods follow an
// Observe that found the function.
type Releaser interface {
	// Releases reads every version and alias.
	Releases(ctx context.Context) (Releases, error)

	// CheckAlias says why name cannot be an alias of this function, if it
	// cannot. It makes no call, and may come before the function exists.
	CheckAlias(name string) error

	// SetAlias creates or replaces an alias, once its versions are ready to
	// serve, and waits until the cloud has accepted it. An alias that was read
	// earlier keeps its Revision; if that is stale, the error is ErrChanged.
	SetAlias(ctx context.Context, alias Alias) error

	// RemoveAlias removes an alias, and none of its versions.
	RemoveAlias(ctx context.Context, name string) error
}

// Publisher is a [Releaser] whose versions are made on request, rather than by
// every deploy.
type Publisher interface {
	// Publish makes a version of the function as it is at base, and waits until
	// it can serve. It fails with ErrChanged if the function has moved on.
	Publish(ctx context.Context, base Observed, digest, commit string) (Version, error)
}

// Releases are a function's versions and aliases.
type Releases struct {
	Versions []Version // newest first
	Aliases  []Alias
	// Current is the newest version's ID if it has the function's present code
	// and settings, and otherwise empty.
	Current string
	// Notes is whether an [Alias.Note] is sure to last. Where it is not, every
	// deploy makes a version, and [Latest] is the newest of them.
	Notes bool
	// Billed is whether each new version costs money, used or not.
	Billed bool
}

// Version is an immutable snapshot of a function.
type Version struct {
	ID          string // "7", or a Cloud Run revision's short name
	Number      int    // from 1, rising with each version
	QualifiedID string
	Created     time.Time
	// Digest is what fnwatch labelled the version with, if anything. It is for
	// showing and searching, and proves nothing about the code.
	Digest string
	Code   Code
	// Commit and By are what fnwatch noted of its origin, if anything: the commit,
	// ending in "-dirty" if files differed from it, and who deployed it.
	Commit, By string
	// Failed marks a version that is known to be unable to serve.
	Failed bool
}

// Alias is a name that routes to versions.
type Alias struct {
	Name string
	// Routes has the primary first, and its percents add up to 100.
	Routes []Route
	// Note is the free text kept with the alias, and written in the same call as its
	// routes: its description on Lambda, and an annotation of the Cloud Run service
	// on Google, where another tool's deploy may drop it.
	Note string
	// Revision is opaque, and empty for an alias that is yet to be created.
	Revision string
	// Busy marks an alias whose weights are the cloud's own, and temporary.
	Busy bool
	URL  string
}

// Route is a share of an alias's traffic.
type Route struct {
	Version string // a [Version.ID], or [Latest]
	Percent float64
}

// Pruner is a [Function] whose leftovers can be deleted.
type Pruner interface {
	// Pinned maps each version that something other than an alias needs to the
	// reason.
	Pinned(ctx context.Context) (map[string]string, error)
	// DeleteVersion deletes one version, and can never delete the function.
	DeleteVersion(ctx context.Context, id string) error
	// Archives lists, newest first, what fnwatch itself stored for this function.
	Archives(ctx context.Context) ([]Archive, error)
	// DeleteArchive deletes one of them.
	DeleteArchive(ctx context.Context, a Archive) error
}

// ArchiveReader is a [Pruner] that can hand its archives back.
type ArchiveReader interface {
	// DownloadArchive writes a's zip to w.
	DownloadArchive(ctx context.Context, a Archive, w io.Writer) error
}

// Archive is a zip that fnwatch stored in the cloud: a bucket object or a layer
// version.
type Archive struct {
	ID      string // for a layer, as in [Code.Layer]
	Layer   bool
	Digest  string
	Created time.Time
	// Follows is the digest that was in service when the object was stored, or "nothing".
	// It is empty for an object from a release that did not record it.
	Follows string
	// InUse marks one that the cloud may still read.
	InUse bool
}
