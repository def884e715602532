package ui

import "time"

// Outcome is how a function came out of a command.
type Outcome string

// The outcomes, as JSON spells them.
const (
	Created   Outcome = "created"
	Updated   Outcome = "updated"
	Unchanged Outcome = "unchanged"
	Drifted   Outcome = "drifted"
	Failed    Outcome = "failed"
	Pending   Outcome = "pending"
	Built     Outcome = "built"
)

// Change is a kind of thing that a push changes.
type Change string

// The changes, in the order in which a push makes them.
const (
	ChangeCode     Change = "code"
	ChangeSettings Change = "settings"
	ChangeVersion  Change = "version"
	ChangeAliases  Change = "aliases"
)

// Result is what a command has to say about one function. Its JSON form is what
// scripts read, so fields are only ever added.
type Result struct {
	Function string   `json:"function"`
	Provider string   `json:"provider"`
	Name     string   `json:"name,omitempty"`
	Outcome  Outcome  `json:"result"`
	Changes  []Change `json:"changes,omitzero"`
	Reason   string   `json:"reason,omitempty"`
	Error    string   `json:"error,omitempty"`
	Warnings []string `json:"warnings,omitempty"`

	Digest         string `json:"digest,omitempty"`
	DeployedDigest string `json:"deployed_digest,omitempty"`

	ID          string           `json:"id,omitempty"`
	QualifiedID string           `json:"qualified_id,omitempty"`
	Version     string           `json:"version,omitempty"`
	URL         string           `json:"url,omitempty"`
	Aliases     map[string]Alias `json:"aliases,omitzero"`
	Versions    []Version        `json:"versions,omitzero"` // newest first
	LastPush    *Push            `json:"last_push,omitempty"`
	// Record is what the function's record says of the deployed code, if it names it.
	Record *Deployment `json:"record,omitempty"`

	// From a release that has a gate.
	Checks []ReleaseCheck `json:"checks,omitempty"`
	Canary []CanaryStep   `json:"canary,omitempty"`

	// From diff, and for drift.
	Files    *Files    `json:"files,omitempty"`
	Settings []Setting `json:"settings,omitzero"`
	Patch    string    `json:"patch,omitempty"` // a unified diff
	Steps    []string  `json:"steps,omitempty"` // what a push would do, in words

	// From build.
	Zip       string    `json:"zip,omitempty"`
	ZipSHA256 string    `json:"zip_sha256,omitempty"`
	ZipSize   int64     `json:"zip_size,omitempty"`
	LayerZip  string    `json:"layer_zip,omitempty"`
	Shipped   []string  `json:"shipped,omitempty"`
	LeftOut   []LeftOut `json:"left_out,omitempty"`

	// From prune, and from a push with release.keep.
	Pruned *Pruned `json:"pruned,omitempty"`

	// From history, newest first, and from sandbox.
	History   []Deployment `json:"history,omitzero"`
	Sandboxes []Sandbox    `json:"sandboxes,omitzero"`
}

// Alias is where an alias routes.
type Alias struct {
	Targets []Target `json:"targets"` // primary first
	Behind  bool     `json:"behind"`
	Tag     bool     `json:"tag,omitempty"` // made by push --tag, so never moved or behind
	URL     string   `json:"url,omitempty"`
}

// Target is a share of an alias's traffic.
type Target struct {
	Version string  `json:"version"`
	Percent float64 `json:"percent"`
}

// Version is a published version.
type Version struct {
	Version string    `json:"version"`
	Digest  string    `json:"digest"`
	Created time.Time `json:"created"`
}

// Push is when this checkout last changed a function, and how long that took.
type Push struct {
	Time         time.Time `json:"time"`
	Milliseconds int64     `json:"milliseconds"`
}

// Files are the paths that a push would add to, change in and remove from the
// deployed package. The first three lists are never nil.
type Files struct {
	Added   []string `json:"added"`
	Changed []string `json:"changed"`
	Removed []string `json:"removed"`
	// LineEndings lists those of Changed that differ in line endings alone.
	LineEndings []string `json:"line_endings_only,omitempty"`
}

// Setting is a setting that a push would change. Environment values are masked.
type Setting struct {
	Key  string `json:"key"`
	From string `json:"from"`
	To   string `json:"to"`
}

// LeftOut is a file or folder that does not ship, and the rule that says so.
type LeftOut struct {
	Path string `json:"path"`
	Rule string `json:"rule"`
}

// Pruned is what prune deleted or, in a dry run, would delete.
type Pruned struct {
	Tags     []string `json:"tags,omitempty"`
	Versions []string `json:"versions,omitempty"`
	Archives []string `json:"archives,omitempty"`
	// Spared lists old versions that stay.
	Spared []Spared `json:"spared,omitempty"`
}

// Spared is an old version that something still needs.
type Spared struct {
	Version string `json:"version"`
	Reason  string `json:"reason"`
}

// Response is a function's answer to an invocation.
type Response struct {
	Function     string `json:"function"`
	Version      string `json:"version,omitempty"`
	Body         string `json:"body"`
	Error        string `json:"error,omitempty"`  // the kind of error that it raised
	Status       int    `json:"status,omitempty"` // of an HTTP request
	Milliseconds int64  `json:"milliseconds"`
}

// Check is one finding of doctor.
type Check struct {
	Subject string `json:"subject"`
	Level   Level  `json:"level"`
	Message string `json:"message"`
}

// Level is how much a message matters.
type Level string

// The levels, as JSON spells them.
const (
	Info    Level = "info"
	Warning Level = "warning"
	Error   Level = "error"
)
