package plan

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/deployer"
)

const (
	// digestLength is how much of a digest a record has room for.
	digestLength = 16
	maxTakenOut  = 3
)

// Record is what fnwatch keeps on the function itself, for every checkout to read.
// Other tools leave it in place when they replace the code, so it speaks only for a
// package that it names.
type Record struct {
	// Last is the last deploy known to have ended. Next is one that has been
	// announced since, and may have landed.
	Last, Next Entry
	// TakenOut are the digests that rollbacks have displaced since the last push.
	// WasOut are those that the newest deploy frees, once it is in service.
	TakenOut, WasOut []string
	Sent             Sent
}

// Entry describes one deploy. The zero value is none.
type Entry struct {
	// Code and Layer are the starts of the package's digests.
	Code, Layer string
	Kind        Kind
	At          time.Time
	By          string
	Origin
}

// Kind is why a deploy was made.
type Kind string

// The kinds, as records and JSON spell them.
const (
	Pushed     Kind = "push"
	Saved      Kind = "save"
	RolledBack Kind = "rollback"
)

// Origin is the commit that a package was built from.
type Origin struct {
	// Commit is empty outside git. Dirty is set if files differed from it.
	Commit     string
	CommitTime time.Time
	Dirty      bool
}

// Label is the commit, as a version notes it.
func (o Origin) Label() string {
	if o.Commit != "" && o.Dirty {
		return o.Commit + "-dirty"
	}
	return o.Commit
}

// Author describes the checkout that a command runs in.
type Author struct {
	// Origin is that of the wanted package, which for a promotion is not HEAD.
	Origin
	InGit, InCI bool
}

func clip(digest string) string { return digest[:min(len(digest), digestLength)] }

func (e Entry) naming(c deployer.Content) Entry {
	e.Code, e.Layer = clip(c.Code), clip(c.Layer)
	return e
}

// Exists reports whether there is a record at all.
func (r Record) Exists() bool { return r.Last.Code != "" || r.Next.Code != "" }

// Names returns the entry that accounts for a package. A deploy changes the layer
// and the code one after the other, so each may be either entry's.
func (r Record) Names(c deployer.Content) (Entry, bool) {
	code, layer := clip(c.Code), clip(c.Layer)
	switch announced := r.Next.Code != ""; {
	case !c.Known():
	case r.Last.Code == code && r.Last.Layer == layer:
		return r.Last, true
	case r.Next.Code == code && (r.Next.Layer == layer || r.Last.Layer == layer):
		return r.Next, true
	case announced && r.Last.Code == code && r.Next.Layer == layer:
		return r.Last, true
	}
	return Entry{}, false
}

// stillOut returns the starts of the digests that the record keeps out of service. A push
// writes its record before it is known to work, and frees them only once its code is in service.
func (f *Facts) stillOut() []string {
	newest := cmp.Or(f.Record.Next, f.Record.Last)
	landed := newest.naming(f.Deployed) == newest && !f.failedOwn()
	onTrial := f.Memory.Unchecked != nil && *f.Memory.Unchecked != f.Deployed
	if heldBack := f.Observed.Share != ""; landed && !onTrial && !heldBack {
		return f.Record.TakenOut
	}
	return slices.Concat(f.Record.WasOut, f.Record.TakenOut)
}

// keepsOut reports whether a rollback has displaced the package with that digest.
func (f *Facts) keepsOut(digest string) bool {
	return digest != "" && slices.ContainsFunc(f.stillOut(), func(start string) bool { return strings.HasPrefix(digest, start) })
}

// keepsRecord reports whether a deploy should leave a record.
func (f *Facts) keepsRecord() bool {
	switch {
	case f.Spec.Record == deployer.RecordNever, f.RecordRefused:
		return false
	case f.Spec.Record == deployer.RecordAlways, f.Target.Cloud == builder.GCP:
		return true
	}
	// Terraform would plan to remove the tags of a function that it owns.
	return !f.Observed.Exists || f.Record.Exists()
}

// recorder plans the writes of the record that go with a shipment.
type recorder struct {
	*decision
	shipment
}

// entry describes the deploy of the wanted package.
func (d recorder) entry() Entry {
	e := Entry{Kind: Pushed, At: d.Now, By: d.Spec.By, Origin: d.Author.Origin}
	switch {
	case d.undo:
		first, _ := Find[Deploy](d.Begun)
		e = first.Replaces
	case d.back:
		e.Kind, e.Origin = RolledBack, Origin{}
	case d.saved:
		e.Kind = Saved
	}
	return e.naming(d.Package)
}

// takenOut returns the record's two lists of displaced packages, as a deploy writes them.
func (d recorder) takenOut(deploy *Deploy) (takenOut, wasOut []string) {
	list := slices.Clone(d.stillOut())
	switch {
	case !deploy.NewCode, d.undo:
		return list, nil
	case !d.back:
		return nil, list
	}
	if out := clip(deploy.Displaces.Digest()); out != "" && !slices.Contains(list, out) {
		list = append(list, out)
	}
	list = slices.DeleteFunc(list, func(start string) bool { return strings.HasPrefix(d.Package.Digest(), start) })
	return list[max(0, len(list)-maxTakenOut):], nil
}

// begin gives a deploy its record. Where that cannot be part of the same write,
// it is announced first and sealed afterwards, so that no moment looks like a hotfix.
func (d recorder) begin(deploy *Deploy) {
	if !d.keepsRecord() {
		return
	}
	r := d.Record
	r.TakenOut, r.WasOut = d.takenOut(deploy)
	if !d.Can.Record || deploy.Create {
		r.Last, r.Next, r.Sent = deploy.Entry, Entry{}, d.sentBy(d.back, r.Sent, d.intact(r.Sent), sameWrite)
		if needsSeal := len(r.Sent.Secrets) > 0 || deploy.Unchecked; needsSeal && d.Can.Record {
			r.Sent.Pending = true
		}
		deploy.Record = &r
		return
	}
	// A save that follows one's own is not announced, as that would delay its response.
	// Readers know this: see [judge.vouched].
	ownSave := d.saved && r.Last.Kind == Saved && r.Last.By == d.Spec.By && r.Next.Code == ""
	if Has[Announce](d.Done) || (ownSave && len(deploy.Settings) == 0) {
		return
	}
	// With no record, whatever is there now must not look like a hotfix if the deploy fails.
	if present, named := r.Names(d.Deployed); named || !r.Exists() {
		r.Last = present.naming(d.Deployed)
	}
	r.Next, r.Sent = deploy.Entry, d.sending(r.Sent)
	d.add(Announce{r})
}

// seal completes the record of a deploy that has landed.
func (d recorder) seal() {
	deploys := All[Deploy](d.Begun)
	landed := len(deploys) > 0 && d.Holds()
	if sealable := d.Can.Record && d.keepsRecord() && !Has[Seal](d.Done); !landed || !sealable {
		return
	}
	last := deploys[len(deploys)-1]
	r := Record{Last: last.Entry, TakenOut: d.Record.TakenOut, Sent: d.sentBy(d.back, d.Record.Sent, last.WasIntact, d.Stamp())}
	namesIt := d.Record.Last.Code == r.Last.Code && d.Record.Last.At.Unix() == r.Last.At.Unix()
	switch complete := namesIt && d.Record.Next.Code == "" && d.Record.Sent.equal(r.Sent); {
	case complete:
	case d.saved:
		d.plan.Later = SealSave{last.Entry}
	default:
		d.add(Seal{r})
	}
}

func (g SealSave) decide(d *decision) error {
	if !d.Observed.Exists || d.lacks(Deployed) {
		return nil
	}
	stillOurs := g.Entry.naming(d.Deployed) == g.Entry && (d.Spec.CodeOnly || len(d.Observed.Differences) == 0)
	if stillOurs && d.keepsRecord() && !Has[Seal](d.Done) && !d.lacks(Checkout) {
		g.Entry.Origin = d.Author.Origin
		d.add(Seal{Record{Last: g.Entry, Sent: d.sentBy(false, d.Record.Sent, false, d.Stamp())}})
	}
	return nil
}
