package ledger

import (
	"slices"

	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/plan"
	"github.com/fnwatch/fnwatch/store"
)

// What bounds a memory, and with it the zips saved for a function.
const (
	maxAttempts  = 32
	maxSightings = 8
	maxJournal   = 50
	maxPackages  = 6 // the present one, and five rollbacks
)

// Memory is what the store holds of a function, with the rules for changing it.
type Memory struct{ store.Record }

// Facts returns m as a plan reads it.
func (m *Memory) Facts() plan.Memory {
	aliases := map[string]deployer.History{}
	for name, h := range m.Aliases {
		aliases[name] = deployer.History{Recorded: true, Newest: h.Newest, Targets: h.Targets, Tag: h.Tag, Owed: h.Owed}
	}
	return plan.Memory{
		Memory: deployer.Memory{Baseline: deployer.Content(m.Baseline), Attempts: contents(m.Attempts), Displaced: m.Displaced, Aliases: aliases},
		Served: contents(m.History), Overwritten: deployer.Content(m.Overwritten), Found: m.Found, Pushed: !m.LastPush.Time.IsZero(),
		Sent: plan.Sent(m.Sent), Unchecked: (*deployer.Content)(m.Unchecked),
	}
}

func contents(stored []store.Content) (list []deployer.Content) {
	for _, c := range stored {
		list = append(list, deployer.Content(c))
	}
	return list
}

// Recall returns the content behind a fingerprint, if it has been seen.
func (m *Memory) Recall(fingerprint string) deployer.Content {
	for _, s := range slices.Backward(m.Sightings) {
		if fingerprint != "" && s.Fingerprint == fingerprint {
			return deployer.Content(s.Content)
		}
	}
	return deployer.Content{}
}

// RecallZip returns the code digest behind a zip's hash, if it has been seen.
func (m *Memory) RecallZip(sha256 string) string {
	for _, s := range slices.Backward(m.Sightings) {
		if sha256 != "" && s.ZipSHA256 == sha256 {
			return s.Content.Code
		}
	}
	return ""
}

// Sighted notes that the package which the cloud describes as code holds c.
func (m *Memory) Sighted(code deployer.Code, c deployer.Content) {
	if described := code.Fingerprint != "" || code.ZipSHA256 != ""; !described || !c.Known() {
		return
	}
	// This replaces the sighting that was made before the upload, which had no fingerprint.
	m.Sightings = without(m.Sightings, store.Sighting{ZipSHA256: code.ZipSHA256, Content: store.Content(c)})
	m.Sightings = appendLast(m.Sightings, store.Sighting{Fingerprint: code.Fingerprint, ZipSHA256: code.ZipSHA256, Content: store.Content(c)}, maxSightings)
}

// Renamed notes that the package known as was now has another digest.
func (m *Memory) Renamed(was, now deployer.Content) {
	if m.Baseline == store.Content(was) {
		m.Baseline = store.Content(now)
	}
	for _, list := range [][]store.Content{m.Attempts, m.History} {
		for i := range list {
			if list[i] == store.Content(was) {
				list[i] = store.Content(now)
			}
		}
	}
}

// Deploying notes a deploy before it begins, as it may land without a reply.
func (m *Memory) Deploying(f *plan.Facts, step plan.Deploy, zipSHA256 string) {
	if !step.Create && !step.Back {
		m.Owing(f)
	}
	if step.NewCode {
		m.replacing(f.Observed, f.Deployed, step)
	}
	if step.Code {
		m.Attempts = appendLast(m.Attempts, store.Content(f.Package), maxAttempts)
		m.Sighted(deployer.Code{ZipSHA256: zipSHA256}, f.Package)
	}
	if step.Unchecked && m.Unchecked == nil {
		m.Unchecked = new(store.Content(f.Deployed))
	}
	m.Sent = store.Sent(f.Remembered(plan.Sent(m.Sent), true))
}

// replacing notes the package that an upload is about to replace. Going back takes
// it out of service. Otherwise a rollback can return to it, if it had deployed well.
func (m *Memory) replacing(seen deployer.Observed, c deployer.Content, step plan.Deploy) {
	// Noting it again keeps it from ageing out behind a run of failed uploads.
	m.Sighted(seen.Code, c)
	if slices.Contains(m.Attempts, store.Content(c)) {
		m.Attempts = appendLast(m.Attempts, store.Content(c), maxAttempts)
	}
	if step.Back {
		m.Displaced = appendLast(m.Displaced, step.Displaces.Digest(), maxAttempts)
	} else if seen.Failure == "" {
		m.served(c)
	}
}

// Deployed notes a deploy that has ended, and has left the function as f observes it.
func (m *Memory) Deployed(f *plan.Facts, step plan.Deploy) {
	event := store.Event{Time: f.Now, Kind: string(step.Entry.Kind), By: f.Spec.By, Commit: step.Entry.Label(), Digest: f.Package.Digest()}
	if step.Back {
		// After a failed check, the entry is that of the deploy which is being put back.
		event.Kind, event.Commit = string(plan.RolledBack), ""
	} else if step.Code && !step.Unchecked {
		m.Displaced = nil
	}
	if !step.Unchecked {
		m.Unchecked = nil
	}
	m.Log(event)
	m.Sighted(f.Observed.Code, f.Package)
	m.Holding(f, step.Back)
}

// Passed notes that c has passed its checks. If it is new code that served meanwhile, only
// now does it free what rollbacks had taken out of service.
func (m *Memory) Passed(c deployer.Content) {
	if m.Unchecked != nil && *m.Unchecked != store.Content(c) {
		m.Displaced = nil
	}
	m.Unchecked = nil
}

// Undone notes that c failed its checks and is out of service. It may be pushed, and checked, again.
func (m *Memory) Undone(c deployer.Content) { m.Displaced = without(m.Displaced, c.Digest()) }

// Holding notes that the cloud holds the wanted package, with the settings that f observes.
func (m *Memory) Holding(f *plan.Facts, back bool) {
	m.Confirmed(f.Package, back)
	m.Sent = store.Sent(f.Remembered(plan.Sent(m.Sent), false))
}

// Confirmed moves the baseline to c, which the cloud holds. Going back also rewinds
// the history to c, and drops what was displaced so that no later rollback returns to it.
func (m *Memory) Confirmed(c deployer.Content, back bool) {
	content := store.Content(c)
	if back {
		m.History = slices.DeleteFunc(m.History, func(h store.Content) bool { return slices.Contains(m.Displaced, deployer.Content(h).Digest()) })
		for i, h := range slices.Backward(m.History) {
			if h == content {
				m.History = m.History[:i]
				break
			}
		}
		m.served(c)
	}
	if m.Baseline == content && len(m.Attempts) == 0 {
		return
	}
	if m.Baseline != content {
		m.Found = !slices.Contains(m.Attempts, content)
	}
	m.Baseline, m.Attempts, m.Displaced = content, nil, without(m.Displaced, c.Digest())
	m.served(c)
}

// served adds c to the packages that a rollback can return to.
func (m *Memory) served(c deployer.Content) {
	if c.Known() {
		m.History = last(slices.Compact(append(m.History, store.Content(c))), maxPackages)
	}
}

// Owing notes that the config's aliases are to follow the wanted package, before the
// version that holds it is made. A later push can then finish what this one, or dev,
// leaves undone, even for an alias that carries no note or is still being created.
func (m *Memory) Owing(f *plan.Facts) {
	for _, name := range f.Spec.Release.Aliases {
		_, history := f.Alias(name)
		// What was owed already stays so, since this deploy may fail and leave their version in place.
		if len(history.Owed) == 0 {
			history.Newest = f.Releases.Newest()
		}
		history.Owed = appendLast(slices.Clone(history.Owed), f.Package.Digest(), maxAttempts)
		m.Moved(name, history)
	}
}

// Moved replaces an alias's history.
func (m *Memory) Moved(name string, h deployer.History) {
	if m.Aliases == nil {
		m.Aliases = map[string]store.AliasHistory{}
	}
	m.Aliases[name] = store.AliasHistory{Newest: h.Newest, Targets: h.Targets, Tag: h.Tag, Owed: h.Owed}
}

// Log adds an event to the journal, where a run of saves is kept as its last.
func (m *Memory) Log(event store.Event) {
	if n := len(m.Journal); n > 0 && event.Kind == string(plan.Saved) && m.Journal[n-1].Kind == event.Kind {
		m.Journal = m.Journal[:n-1]
	}
	m.Journal = last(append(m.Journal, event), maxJournal)
}

// appendLast moves item to the end of items, of which it keeps the last n.
func appendLast[T comparable](items []T, item T, n int) []T {
	return last(append(without(items, item), item), n)
}

func without[T comparable](items []T, item T) []T {
	return slices.DeleteFunc(items, func(other T) bool { return other == item })
}

func last[T any](items []T, n int) []T { return items[max(0, len(items)-n):] }
