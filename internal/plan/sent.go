package plan

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strconv"
	"strings"

	"github.com/fnwatch/fnwatch/deployer"
)

// Sent is what fnwatch last sent of the declared settings, in a form that is safe to
// publish. A key is four hex digits of its hash, and a value four more.
type Sent struct {
	// Values are keys with their values. Secrets are keys alone: the variables.
	Values, Secrets []string
	// Stamp is the function's time of modification when they all held. A variable is
	// known to be as it was sent only while that has not moved.
	Stamp string
	// Pending is set while a deploy may be under way, which may leave any of Coming.
	Pending bool
	Coming  []string
}

// TokenLength is that of a key's or a value's hash in a [Sent].
const TokenLength = 4

const (
	// sameWrite is the stamp of a record that is written with the settings themselves.
	// [deployer.Observed.Untouched] then says whether anything has happened since.
	sameWrite = "deploy"
	// ownDeploy stands for the stamp that a deploy of code alone is about to leave. A colon and
	// the earlier stamp follow, in case it never begins.
	ownDeploy = "own"
)

func token(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])[:TokenLength]
}

func pair(key, value string) string { return token(key) + token(key+"="+value) }

func (s Sent) equal(other Sent) bool {
	return slices.Equal(s.Values, other.Values) && slices.Equal(s.Secrets, other.Secrets) && s.Pending == other.Pending &&
		(s.Stamp == other.Stamp || len(s.Secrets) == 0)
}

// Stamp is the function's time of modification, as a [Sent] holds it.
func (f *Facts) Stamp() string { return strconv.FormatInt(f.Observed.Modified.UnixMilli(), 36) }

// AsLastSeen reports whether nobody has modified the function since this checkout last
// found its settings in order.
func (f *Facts) AsLastSeen() bool { return f.intact(f.Memory.Sent) }

// intact reports whether nobody has modified the function since s was true of it.
func (f *Facts) intact(s Sent) bool {
	return strings.TrimPrefix(s.Stamp, ownDeploy+":") == f.Stamp() || (s.Stamp == sameWrite && f.Observed.Untouched)
}

// failedOwn reports whether the record is that of a deploy which failed. Google keeps
// such a deploy's labels, though neither its code nor its settings may have come to hold.
func (f *Facts) failedOwn() bool { return f.Observed.Failure != "" && f.Observed.Untouched }

// declared returns the config's settings as they are once they all hold.
func (f *Facts) declared(stamp string) Sent {
	s := Sent{Stamp: stamp}
	for key, value := range f.Observed.Declared {
		if value == "" {
			s.Secrets = append(s.Secrets, token(key))
		} else {
			s.Values = append(s.Values, pair(key, value))
		}
	}
	slices.Sort(s.Values)
	slices.Sort(s.Secrets)
	return s
}

// sentBy returns what the record's Sent becomes once a deploy has landed. Going back and
// code_only send no setting, and so must not vouch for a change that someone made earlier.
func (f *Facts) sentBy(back bool, before Sent, wasIntact bool, stamp string) Sent {
	if !back && !f.Spec.CodeOnly {
		return f.declared(stamp)
	}
	if f.failedOwn() {
		return Sent{}
	}
	if !wasIntact {
		stamp = ""
	}
	return Sent{Values: slices.Concat(before.Values, before.Coming), Secrets: before.Secrets, Stamp: stamp}
}

func (f *Facts) sendsNone() bool { return f.Spec.CodeOnly || len(f.Observed.Declared) == 0 }

// sending returns what before becomes while a deploy is under way: each setting that
// it changes may then have the old value or the new.
func (f *Facts) sending(before Sent) Sent {
	if f.sendsNone() {
		// It must not excuse a change that someone made before it, nor forget what an unsealed deploy has sent.
		before.Pending = before.Pending || f.intact(before)
		return before
	}
	before.Pending, before.Coming = true, f.declared("").Values
	for _, d := range f.Observed.Differences {
		if f.Observed.Declared[d.Key] != "" {
			before.Coming = append(before.Coming, pair(d.Key, d.From))
		}
	}
	before.Coming = slices.DeleteFunc(before.Coming, func(p string) bool { return slices.Contains(before.Values, p) })
	return before
}

// Remembered returns what this checkout's Sent becomes, either as a deploy begins or
// once the cloud holds the wanted package.
func (f *Facts) Remembered(sent Sent, deploying bool) Sent {
	kind, _, _ := strings.Cut(sent.Stamp, ":")
	switch sendsNone := f.sendsNone(); {
	case sendsNone && deploying && f.intact(sent):
		sent.Stamp = ownDeploy + ":" + f.Stamp()
	case sendsNone && !deploying && kind == ownDeploy:
		sent.Stamp = f.Stamp()
	case sendsNone:
	case deploying:
		return f.sending(sent)
	case len(f.Observed.Differences) == 0:
		return f.declared(f.Stamp())
	}
	return sent
}

// changedInCloud returns the settings that someone has changed since fnwatch sent them,
// and those for which that is likely but cannot be told.
func (d judge) changedInCloud(differences []deployer.Difference) (sure, likely []string) {
	if d.AsLastSeen() || d.failedOwn() {
		return nil, nil
	}
	sent := d.Memory.Sent
	if d.Record.Exists() {
		sent = d.Record.Sent
	}
	_, named := d.Record.Names(d.Deployed)
	// Only a record that is written apart from the code can lag behind a save. One that fails is never sealed.
	unsealedSave := d.Can.Record && d.Record.Last.Kind == Saved && (!named || d.Observed.Failure != "")
	modified := !d.intact(sent) && !sent.Pending && !unsealedSave
	for _, diff := range differences {
		known := slices.ContainsFunc(sent.Values, func(p string) bool { return strings.HasPrefix(p, token(diff.Key)) })
		switch present := pair(diff.Key, diff.From); {
		case known && !slices.Contains(sent.Values, present) && !slices.Contains(sent.Coming, present):
			sure = append(sure, diff.Key)
		case modified && slices.Contains(sent.Secrets, token(diff.Key)):
			likely = append(likely, diff.Key)
		}
	}
	return sure, likely
}
