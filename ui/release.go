package ui

import "time"

// Deployment says who deployed which code, and when.
type Deployment struct {
	// Kind is "push", "save" for one by dev, or "rollback". In a history it may also be
	// "release" for a version, "unreleased" for one that no alias has moved to yet, or
	// "alias" for an alias that was set by hand.
	Kind string `json:"kind"`
	// Time is zero if nothing has kept it.
	Time   time.Time `json:"time,omitzero"`
	By     string    `json:"by,omitempty"`
	Commit string    `json:"commit,omitempty"`
	Dirty  bool      `json:"dirty,omitempty"` // files differed from the commit

	// The rest are set only in a history.
	Subject string `json:"subject,omitempty"` // the commit's, if this clone has it
	Digest  string `json:"digest,omitempty"`
	Version string `json:"version,omitempty"`
	Alias   string `json:"alias,omitempty"` // that was moved to Version
}

// ReleaseCheck is how a version answered one of release.checks.
type ReleaseCheck struct {
	Check        string `json:"check"`
	Version      string `json:"version,omitempty"`
	Passed       bool   `json:"passed"`
	Status       int    `json:"status,omitempty"`
	Milliseconds int64  `json:"milliseconds"`

	// The rest are set only for a failure.
	Error string `json:"error,omitempty"`
	Body  string `json:"body,omitempty"`
	Logs  string `json:"logs,omitempty"`
}

// CanaryStep is how a version did while it had a share of the traffic.
type CanaryStep struct {
	Version string   `json:"version"`
	Percent float64  `json:"percent"`
	Calls   int64    `json:"calls"`
	Errors  int64    `json:"errors"`
	Alarms  []string `json:"alarms,omitempty"` // that went off
	Passed  bool     `json:"passed"`
	Error   string   `json:"error,omitempty"`
}

// Sandbox is one person's copy of a function.
type Sandbox struct {
	Name     string    `json:"sandbox"`
	Function string    `json:"name"` // in the cloud
	Modified time.Time `json:"modified"`
	By       string    `json:"by,omitempty"`
}
