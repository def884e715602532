package store

import "time"

// Record is what a checkout remembers of one target. Its JSON form is the stored
// format: fields may be added, and any other change needs a new schema version
// and a migration.
type Record struct {
	// Baseline is what this checkout last pushed, or found equal to its own build.
	Baseline Content `json:"baseline,omitzero"`
	// Found marks a baseline that someone else deployed.
	Found bool `json:"found,omitempty"`
	// Attempts are the uploads begun since the baseline, oldest first.
	Attempts []Content `json:"attempts,omitempty"`
	// Displaced are the digests that rollbacks and restores have taken out of
	// service since the last push.
	Displaced []string `json:"displaced,omitempty"`

	// Sightings spare downloading a package to learn its digest. Oldest first.
	Sightings []Sighting `json:"sightings,omitempty"`
	// Executable are the patterns that the sightings were made under. They decide
	// whether an entry's mode counts, in a zip that another tool made.
	Executable []string `json:"executable,omitempty"`
	// History lists the packages served, ending with the baseline.
	History []Content `json:"history,omitempty"`
	// Overwritten is the last package replaced that someone else had deployed.
	Overwritten Content `json:"overwritten,omitzero"`

	Aliases  map[string]AliasHistory `json:"aliases,omitempty"`
	LastPush Push                    `json:"last_push,omitzero"`

	Sent Sent `json:"sent,omitzero"`
	// Unchecked is set while code serves that has yet to pass a release's checks. It is
	// the package that served before.
	Unchecked *Content `json:"unchecked,omitempty"`
	// Journal lists this checkout's latest deploys and rollbacks, oldest first.
	Journal []Event `json:"journal,omitempty"`
}

// Sent holds short hashes of the declared settings as they were last sent. Of a
// variable it has only the name's.
type Sent struct {
	Values  []string `json:"values,omitempty"`
	Secrets []string `json:"secrets,omitempty"`
	Stamp   string   `json:"stamp,omitempty"`
	Pending bool     `json:"pending,omitempty"`
	Coming  []string `json:"coming,omitempty"`
}

// Event is a deploy or, if it names an alias, a move by hand.
type Event struct {
	Time    time.Time `json:"time"`
	Kind    string    `json:"kind"`
	By      string    `json:"by,omitempty"`
	Commit  string    `json:"commit,omitempty"`
	Digest  string    `json:"digest,omitempty"`
	Alias   string    `json:"alias,omitempty"`
	Version string    `json:"version,omitempty"`
}

// Content is a package's digests.
type Content struct {
	Code  string `json:"code"`
	Layer string `json:"layer,omitempty"`
}

// Sighting ties what the cloud says about a package to its content. Either of the
// first two fields may be empty.
type Sighting struct {
	Fingerprint string  `json:"fingerprint,omitempty"`
	ZipSHA256   string  `json:"zip_sha256,omitempty"`
	Content     Content `json:"content"`
}

// AliasHistory records an alias's moves.
type AliasHistory struct {
	Newest  int      `json:"newest"`
	Targets []string `json:"targets,omitempty"`
	Tag     bool     `json:"tag,omitempty"`
	// Owed are the digests sent since the last move, one of which the alias is yet to follow.
	Owed []string `json:"owed,omitempty"`
}

// Push is when a push ended, and how long it took.
type Push struct {
	Time time.Time     `json:"time"`
	Took time.Duration `json:"took_ns"`
}

// archives returns the digests whose saved zips r still has a use for.
func (r Record) archives() map[string]bool {
	needed := map[string]bool{}
	add := func(contents ...Content) {
		for _, c := range contents {
			needed[c.Code], needed[c.Layer] = true, true
		}
	}
	add(r.Baseline, r.Overwritten)
	add(r.History...)
	if r.Unchecked != nil {
		add(*r.Unchecked)
	}
	if n := len(r.Attempts); n > 0 {
		add(r.Attempts[n-1])
	}
	if n := len(r.Sightings); n > 0 {
		add(r.Sightings[n-1].Content)
	}
	return needed
}
