// Package deployer holds the contract that each cloud fulfils, and the pure
// functions that decide what to ask of it: [Plan], [RollBack] and [Prune].
package deployer

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/fnwatch/fnwatch/builder"
)

// Provider is one cloud, reached with one set of credentials. It is safe for
// concurrent use, keeps its own calls inside the cloud's quotas, and retries
// what is throttled or transient. Its errors, and those of its functions, match
// one of this package's Err values where one applies, and never hold an
// environment value or a signed URL.
type Provider interface {
	// Open finds out where spec lives, whether or not it exists there yet. It
	// is called before every piece of work, so it must be cheap after the first
	// time, and must pick up credentials that were renewed since the last.
	Open(ctx context.Context, spec Spec) (Function, error)
}

// Function is one function as a [Spec] wants it. It is not safe for concurrent
// use. It may also be a [Releaser], [Publisher], [Pruner], [Layered], [Invoker],
// [Caller], [Monitor], [Recorder] or [SandboxOwner].
type Function interface {
	// Target identifies the function.
	Target() Target

	// Observe reads the function once, without waiting for it to be idle. A
	// missing function is no error.
	Observe(ctx context.Context) (Observed, error)

	// Download writes the zip that code describes to w. It fails with
	// ErrNoDownload if the cloud will not hand it over, and with ErrChanged if
	// it is no longer there.
	Download(ctx context.Context, code Code, w io.Writer) error

	// Deploy creates the function or updates it in place, waits until the
	// cloud has finished, and returns what it then observes. It fails with
	// ErrChanged, rather than overwrite anything, if the function is no longer
	// at d.Base. Cancelling ctx leaves the cloud's operation running.
	Deploy(ctx context.Context, d Deployment) (Observed, error)
}

// Target is a function's full address.
type Target struct {
	Cloud    builder.Cloud
	Endpoint string // empty for the real cloud
	Account  string // or project
	Region   string
	Name     string
}

// Observed is a function's state at one moment.
type Observed struct {
	Exists bool
	// ID is the ARN or resource name, never with a version.
	ID  string
	URL string
	// Version is the version that holds the deployed code: [Latest] on Lambda.
	Version string
	// QualifiedID is ID with Version in it.
	QualifiedID string
	Modified    time.Time
	// Revision is opaque, and changes with every write to the function.
	Revision string
	Code     Code

	Runtime, Handler string
	// Architecture is empty where the cloud offers no choice.
	Architecture string
	// SourceFile, Vendored and RunScripts are as in [builder.Platform], for the next build.
	SourceFile string
	Vendored   bool
	RunScripts string
	// Env holds the deployed variables, on Lambda. Its values must never be shown.
	Env Variables
	// Layers are those attached, other than the dependency layer.
	Layers []string
	// Differences lists the declared settings that do not hold. It is empty for
	// a missing function.
	Differences []Difference
	// Declared has every declared setting, whether or not it holds or the function
	// exists, by the key that a [Difference] would have. The value is what
	// [Difference.From] would read if the cloud held the setting. It is empty where
	// that is a secret, or is a default that cannot be foreseen.
	Declared map[string]string

	// Record is nil if the function has none. It has no entries with empty values.
	Record Record
	// RecordDenied is set if the credentials may not read the record or, in what
	// Deploy returns, might not write it.
	RecordDenied bool
	// Untouched is set if no other tool has changed the code or a setting since the
	// deploy that wrote Record. A [Recorder] never sets it: there, Modified tells.
	Untouched bool

	// Busy says what the function is in the middle of, if anything.
	Busy string
	// Failure is why the last deploy failed, if it did. The code must then be
	// sent again, whatever its digest.
	Failure string
	// Unfinished says what an interrupted deploy left for an empty [Deployment]
	// to complete, if anything.
	Unfinished string
	// Share is how much of the main URL's traffic reaches Version, such as "0%",
	// when a pinned split keeps that from being all of it.
	Share string
	// Warnings are facts that the user should hear whether or not anything is
	// pushed, such as a trigger that differs.
	Warnings []string
}

// Variables are a function's environment.
type Variables map[string]string

// String leaves the values out, so that printing an [Observed] shows no secret.
func (v Variables) String() string { return fmt.Sprintf("(%d variables)", len(v)) }

// Code describes a deployed package without reading it.
type Code struct {
	// Version is empty for the function's present code.
	Version string
	// Fingerprint is opaque. Two equal fingerprints of one target are the same
	// bytes, so nothing that another tool may leave behind, such as a label, can
	// be one. It is empty if the cloud gives no such proof.
	Fingerprint string
	// ZipSHA256 is the zip's hash in base64, if the cloud reports it.
	ZipSHA256 string
	// Layer identifies the attached dependency layer, if there is one.
	Layer string
}

// Difference is a declared setting that the cloud does not hold. Environment
// values are masked in it.
type Difference struct {
	Key      string // as in the config: "memory", "env.TABLE"
	From, To string
	// NeedsCode marks a setting that changes only with an upload, as Lambda's
	// architecture does.
	NeedsCode bool
}

// Deployment is one change to a function.
type Deployment struct {
	// Base is the state that the change was planned against, from the latest
	// Observe. If it does not exist, the function is created.
	Base Observed
	// Deployed is what Base holds, if that is known.
	Deployed Content
	// Artifact is the package that the function should hold. It is always set,
	// for a cloud that rebuilds on every change to use as it needs.
	Artifact *builder.Artifact
	// Code and Settings say which of the two differ.
	Code, Settings bool
	// Force allows a deploy during which the function cannot serve for a moment.
	Force bool
	// Record, unless it is nil, replaces the function's record in the same write.
	// A [Recorder] can do that only when it creates the function, and ignores it otherwise.
	Record Record
	// Commit is for [Version.Commit], where a deploy makes a version by itself.
	Commit string
	// Progress is never nil.
	Progress func(Progress)
}

// Follows returns the [Archive.Follows] of a zip that is stored for d.
func (d Deployment) Follows() string {
	if !d.Deployed.Known() || d.Base.Failure != "" {
		return "nothing"
	}
	return d.Deployed.Digest()
}

// Progress reports how far a deploy has come.
type Progress struct {
	Stage       string // a word or two: "upload", "build", "update"
	Done, Total int64  // bytes, while uploading
}

// Layered is a [Function] that can hold its dependencies in a layer.
type Layered interface {
	// LayerDigest returns the digest that [Code.Layer] was published with.
	LayerDigest(ctx context.Context, layer string) (string, error)
	// DownloadLayer is as [Function.Download], for [Code.Layer].
	DownloadLayer(ctx context.Context, layer string, w io.Writer) error
}
