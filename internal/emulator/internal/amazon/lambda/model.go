package lambda

import (
	"cmp"
	"slices"
	"time"

	"github.com/fnwatch/fnwatch/internal/emulator/internal/amazon/wire"
)

const (
	latest          = "$LATEST"
	latestPublished = "$LATEST.PUBLISHED"
)

// function is the one document that holds a function, with its versions and aliases.
type function struct {
	Name, ARN string
	Latest    *version

	// Serving is what an invocation of $LATEST runs instead, while an update is in progress and
	// after one has failed.
	Serving *version `json:",omitempty"`

	Versions []*version // ascending, after $LATEST.PUBLISHED if there is one

	// PublishedAs is the last version published, unless an update has been accepted since.
	PublishedAs string

	Aliases     map[string]*alias
	Provisioned map[string]*provisioned // by qualifier
	Policies    map[string][]statement  // by qualifier
	Tags        map[string]string

	PolicyRevisions map[string]string `json:",omitempty"` // by qualifier
}

// version is $LATEST or a published version. Its fields are replaced and never changed in place,
// so a shallow copy is a snapshot.
type version struct {
	Version      string
	RevisionID   string
	LastModified string
	Status       status
	Settings     settings
	Code         code
	Layers       []attachedLayer `json:",omitempty"`
	IdleAt       time.Time       `json:",omitzero"` // when it goes Inactive, if it ever does
	Work         *work           `json:",omitempty"`
}

type status struct {
	State                      string `json:",omitempty"`
	StateReason                string `json:",omitempty"`
	StateReasonCode            string `json:",omitempty"`
	LastUpdateStatus           string `json:",omitempty"`
	LastUpdateStatusReason     string `json:",omitempty"`
	LastUpdateStatusReasonCode string `json:",omitempty"`
}

// work is a creation or update under way, with its outcome already decided.
type work struct {
	DoneAt     time.Time
	Status     status
	RevisionID string
}

// Blobs keeps the code of every version, and that of its layers even once they are deleted.
func (f *function) Blobs() []string {
	var hashes []string
	for _, v := range append(f.all(), cmp.Or(f.Serving, f.Latest)) {
		hashes = append(append(hashes, v.Code.Hash), v.layerHashes()...)
	}
	return hashes
}

func (v *version) layerHashes() []string {
	var hashes []string
	for _, layer := range v.Layers {
		if layer.Code.Hash != "" {
			hashes = append(hashes, layer.Code.Hash)
		}
	}
	return hashes
}

func (f *function) all() []*version { return append([]*version{f.Latest}, f.Versions...) }

// version returns nil if there is none of that name.
func (f *function) version(name string) *version {
	all := f.all()
	if i := slices.IndexFunc(all, func(v *version) bool { return v.Version == name }); i >= 0 {
		return all[i]
	}
	return nil
}

// resolve returns the version that a qualifier means, which for an alias is its primary one.
func (f *function) resolve(qualifier string) (*version, error) {
	name := cmp.Or(qualifier, latest)
	if a := f.Aliases[qualifier]; a != nil {
		name = a.Version
	}
	if v := f.version(name); v != nil {
		return v, nil
	}
	return nil, notFound("Function not found: %s", f.qualified(qualifier))
}

func (f *function) qualified(qualifier string) string { return qualify(f.ARN, qualifier) }

func qualify(arn, qualifier string) string {
	if qualifier == "" {
		return arn
	}
	return arn + ":" + qualifier
}

// catchUp completes the work that is due, and reports whether there was any.
func (f *function) catchUp(now time.Time) (changed bool) {
	for _, v := range f.all() {
		if v.Work != nil && !now.Before(v.Work.DoneAt) {
			v.Status, v.RevisionID, v.Work = v.Work.Status, v.Work.RevisionID, nil
			changed = true
		}
		changed = v.fallIdle(now) || changed
	}
	if f.Latest.Status.LastUpdateStatus == "Successful" {
		f.Serving = nil
	}
	for _, a := range f.Aliases {
		if a.Warming != nil && !a.Warming.Fails && !now.Before(a.Warming.DoneAt) {
			a.Warming, changed = nil, true
		}
	}
	for _, p := range f.Provisioned {
		if !p.Ready && !now.Before(p.DoneAt) {
			p.Ready, changed = true, true
		}
	}
	return changed
}

// checkIdle refuses a write while $LATEST is being created or updated.
func (f *function) checkIdle() error {
	switch {
	case f.Latest.Status.State == "Pending":
		// A write gets the state in quotes, and an invocation without.
		return conflict("The operation cannot be performed at this time. The function is currently in the following state: 'Pending'")
	case f.Latest.Work != nil:
		return conflict("The operation cannot be performed at this time. An update is in progress for resource: %s", f.ARN)
	}
	return nil
}

func notInService(v *version) error {
	return conflict("The operation cannot be performed at this time. The function is currently in the following state: %s", v.Status.State)
}

// active is the status of a version whose work has succeeded.
func (v *version) active() status {
	if v.Version == latest && v.Settings.CapacityProviderConfig != nil {
		return status{State: "ActiveNonInvocable", LastUpdateStatus: "Successful"}
	}
	return status{State: "Active", LastUpdateStatus: "Successful"}
}

// beginCreation makes v Pending. It ends Active, or Failed if there is a failure.
func (c *call) beginCreation(v *version, failure string) {
	outcome := v.active()
	if failure != "" {
		outcome = status{State: "Failed", StateReason: failure, StateReasonCode: "FunctionError"}
	}
	v.Status = status{State: "Pending", StateReason: "The function is being created.", StateReasonCode: "Creating"}
	v.Work = &work{DoneAt: c.doneAt(), Status: outcome, RevisionID: wire.NewID()}
}

// beginUpdate makes next the function's $LATEST. Reads show it at once, and keep doing so if the
// update fails, which is the reading least kind to a client that trusts the hash alone.
func (c *call) beginUpdate(f *function, next version) {
	outcome := next.active()
	if failure := c.failure(f); failure != "" {
		outcome.LastUpdateStatus, outcome.LastUpdateStatusReason, outcome.LastUpdateStatusReasonCode = "Failed", failure, "InternalError"
	}
	next.Status = status{
		State: outcome.State, LastUpdateStatus: "InProgress",
		LastUpdateStatusReason: "The function is being created.", LastUpdateStatusReasonCode: "Creating",
	}
	next.Work = &work{DoneAt: c.doneAt(), Status: outcome, RevisionID: wire.NewID()}
	next.RevisionID, next.LastModified = wire.NewID(), c.timestamp()
	f.Serving, f.Latest, f.PublishedAs = cmp.Or(f.Serving, f.Latest), &next, ""
}

func (c *call) failure(f *function) string {
	if c.FailDeploy == nil {
		return ""
	}
	return c.FailDeploy(f.Name)
}
