package e2e_test

import (
	"cmp"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/fnwatch/fnwatch/ui"
)

// oracle is what the model knows, from the cloud and from fnwatch's results alone.
// It never reads the store. Its users hold the model's mu.
type oracle struct {
	// seen is the function once the update in progress has ended.
	seen      sighting
	busyUntil time.Time
	// unsound is set while the function shows an update that failed. codeInDoubt
	// lasts until code has been sent again.
	unsound, codeInDoubt bool
	// layers maps each layer version that exists to its digest.
	layers map[string]string
	// served holds every code digest that was deployed, and every target of live.
	served map[string]bool

	// foreign is set from a colleague's deploy until a push has dealt with it, and
	// strange while the code deployed is such as this checkout never had.
	foreign, strange bool
	// touched is like foreign, but for the settings, which a rollback leaves alone. The record
	// guards them too, and there touchedInRecord lasts until a push has deployed.
	touched, touchedInRecord bool
	// pinned is set from a rollback of live until there is a new version, and
	// maybePinned likewise from one that may not have been recorded.
	pinned, maybePinned bool
	// pinOutgrown is set while Google's main URL is held from before the newest version, so that a push may free it.
	pinOutgrown bool
	// newest is the digest of the newest version. shunned are those that it had at
	// each rollback of live since a push last moved it.
	newest  string
	shunned []string

	// displaced is what the last rollback took out of service, and maybeDisplaced
	// what any may have. The record knows them even without a store.
	displaced      shipment
	maybeDisplaced []string

	// tag is the one that `push --tag` asks for, and tagged what each was made for.
	tag    string
	tagged map[string]shipment
	// theirs are the versions that a colleague made.
	theirs []string
	// settled is what the last push of the sandbox, and of the shared layer, delivered, if it succeeded.
	settled map[verb]serving

	remembered remembered
	running    running
}

// remembered is what the store must know, or may.
type remembered struct {
	baseline bool
	// made is the newest version that this checkout's own update made.
	made string
}

// running is what has happened during the present command.
type running struct {
	verb   verb
	before sighting
	// When it began, there was nothing to do, and an update was in progress.
	idle, busy bool
	// troubled and overtaken are set by a mishap and by a colleague's deploy.
	troubled, overtaken bool
	alterations, moves  int
	// deployed is set once it has made a version that works.
	deployed bool
	last     ui.Result
}

func (m *model) began(v verb) {
	m.running = running{verb: v, before: m.seen, idle: m.holdsTree() && m.released() && !m.keep && !m.pinOutgrown, busy: m.clock.Before(m.busyUntil)}
}

func (m *model) storeLost() {
	m.remembered, m.foreign, m.touched = remembered{}, m.strange, m.touchedInRecord
}

func (m *model) foreignDeployed(after sighting, strange bool) {
	m.foreign, m.strange, m.unsound, m.codeInDoubt = true, strange, false, false
	m.running.overtaken, m.touched, m.touchedInRecord, m.displaced = true, true, true, shipment{}
	if m.running.verb == rollingBack && m.running.last.Outcome == "" { // it is this that the rollback will find
		m.maybeDisplaced = append(m.maybeDisplaced, after.serving.shipment.digest())
	}
	m.theirs = append(m.theirs, after.current)
	m.advance(after)
}

func (m *model) advance(after sighting) {
	if slices.ContainsFunc(after.versions, func(v string) bool { return !slices.Contains(m.seen.versions, v) }) {
		m.pinned, m.maybePinned, m.newest = false, false, after.serving.shipment.digest()
		m.pinOutgrown = true
	}
	stillOutgrown := m.pinOutgrown && after.pin == m.seen.pin
	m.pinOutgrown = after.pin != "" && (stillOutgrown || m.running.overtaken)
	if m.served == nil {
		m.served, m.layers = map[string]bool{}, map[string]string{}
	}
	m.served[after.serving.shipment.code], m.served[after.aliases["live"]] = true, true
	m.seen, m.busyUntil = after, m.clock.Add(m.latency)
}

// holdsTree reports whether the function runs the last saved tree and config.
func (m *model) holdsTree() bool {
	return !m.unsound && m.seen.serving == serving{m.wanted(), m.declared.timeout, m.declared.mode, m.seen.serving.owner}
}

// released reports whether a version holds the function, with live on it.
func (m *model) released() bool {
	return (!m.publish || m.seen.current != "") && (!m.alias || m.seen.aliases["live"] == m.seen.current)
}

// mayLag reports whether live is allowed to be behind: after a rollback, and on
// Google, which keeps no notes, behind a version that the store knows nothing of.
func (m *model) mayLag() bool {
	return m.seen.current != "" && m.seen.aliases["live"] != "" && (m.maybePinned || (m.platform != onLambda && m.seen.current != m.remembered.made))
}

// judgeWrite is called for each write that the cloud has accepted.
func (m *model) judgeWrite(made call, reply []byte, doom string) {
	m.counts.add("writes judged")
	run := &m.running
	if run.verb.isAside() {
		m.judgeWriteAside(made)
		return
	}
	if run.verb == looking || (run.idle && !run.overtaken && (run.verb == pushing || run.verb == forcing)) {
		m.broken("needless write: %s, with nothing to do", made.name)
	}
	if !made.alters() {
		m.note("    %s %s", made.name, path.Base(made.path))
		return
	}
	run.alterations++
	before, after := m.seen, m.foresee()
	if made.name == deployService {
		doom = doomOnRun(before, after)
	}
	if doom != "" && m.platform != onLambda && before.exists {
		after.serving = before.serving // whatever the function's fields now say
	}
	m.note("    %s leaves %v, versions %v, aliases %v", made.name, after.serving, after.versions, after.aliases)

	m.judgeSurvival(before, after)
	m.judgeTags(before, after)
	if before.aliases["live"] != after.aliases["live"] {
		m.judgeMove(after.aliases["live"])
	}
	switch made.name {
	case "lambda:PublishVersion":
		if before.current != "" {
			m.broken("needless write: version %s held the function already", before.current)
		}
	case "lambda:CreateAlias", "lambda:UpdateAlias", "run.services.update":
		if maps.Equal(before.aliases, after.aliases) && before.pin == after.pin {
			m.broken("needless write: %s moved no alias", made.name)
		}
	case "lambda:PublishLayerVersion":
		var layer struct{ LayerVersionArn, Version json.RawMessage }
		check(m.t, json.Unmarshal(reply, &layer))
		digest := m.witness.layerDigest(strings.Trim(string(layer.LayerVersionArn), `"`))
		if slices.Contains(slices.Collect(maps.Values(m.layers)), digest) {
			m.broken("needless write: a layer version held those dependencies already")
		}
		m.advance(after)
		m.layers[string(layer.Version)] = digest
	case "lambda:DeleteLayerVersion":
		delete(m.layers, path.Base(made.path))
	default:
		if made.updates() {
			m.judgeUpdate(made, before, after, doom)
		}
	}
	m.advance(after)
}

// judgeSurvival holds every write to the promise that nothing is lost.
func (m *model) judgeSurvival(before, after sighting) {
	if before.exists && !after.exists {
		m.broken("the function was deleted")
	}
	if before.serving.owner != after.serving.owner {
		m.broken("an undeclared setting went from %q to %q", before.serving.owner, after.serving.owner)
	}
	if len(after.aliases) < len(before.aliases) {
		m.broken("an alias was lost: %v became %v", before.aliases, after.aliases)
	}
	for name, version := range after.aliases {
		if !slices.Contains(after.versions, version) {
			m.broken("the alias %s dangles: there is no working version %s", name, version)
		}
	}
}

func (m *model) judgeTags(before, after sighting) {
	for name, version := range after.aliases {
		switch was, existed := before.aliases[name]; {
		case !strings.HasPrefix(name, "tag-"):
		case existed && was != version:
			m.broken("the tag %s moved from version %s to %s", name, was, version)
		case !existed && (m.running.verb != tagging || name != m.tag):
			m.broken("the tag %s was made unasked", name)
		case !existed:
			m.counts.add("tags made")
			m.tagged[name] = m.wanted()
			if version != after.current && !m.running.overtaken {
				m.broken("the tag %s names version %s, and the function is in %q", name, version, after.current)
			}
		}
	}
}

// tagTaken reports whether the tag that is being asked for names other content, or may.
// Google does not hand over the source of a colleague's old revision.
func (m *model) tagTaken() bool {
	content, taken := m.tagged[m.tag]
	unknowable := m.platform != onLambda && slices.Contains(m.theirs, m.seen.aliases[m.tag])
	return m.running.verb == tagging && taken && (content != m.wanted() || unknowable)
}

func (m *model) judgeMove(to string) {
	switch m.running.moves++; {
	case m.running.verb == rollingBack:
		m.maybePinned, m.shunned = true, append(m.shunned, m.newest)
		if !m.served[to] || m.running.moves > 1 {
			m.broken("a rollback moved live to %s, which is not what it served before", to)
		}
	case m.pinned:
		m.broken("a push undid a rollback, with no new version")
	default:
		m.shunned = nil
	}
}

func (m *model) judgeUpdate(made call, before, after sighting, doom string) {
	from, to := before.serving.shipment, after.serving.shipment
	switch {
	case m.strange && m.remembered.baseline && m.running.verb != forcing:
		m.broken("%s went over a colleague's deploy", made.name)
	case before.serving == after.serving && doom == "" && !m.unsound && !m.codeInDoubt:
		m.broken("needless write: %s changed nothing", made.name)
	case m.running.verb == rollingBack:
		if from.code != to.code && !m.running.overtaken {
			m.running.moves++
		}
		if !m.served[to.code] || m.running.moves > 1 {
			m.broken("a rollback deployed %v, which is not what was served before", to)
		}
	case to == m.displaced && to == m.wanted() && from != to && m.running.verb != forcing:
		m.broken("a push brought back what a rollback took out of service")
	}
	if from != to {
		m.displaced = shipment{}
	}
	if from.code != to.code {
		m.strange = false
	}
	switch {
	case doom == "":
		m.unsound, m.codeInDoubt = false, m.codeInDoubt && !made.sendsCode()
		m.remembered.made, m.running.deployed = after.current, true
	case m.platform == onLambda || !before.exists || strings.HasSuffix(doom, storedMark):
		m.unsound, m.codeInDoubt = true, true
	}
}

// judgeResult is called with each result that the user would see.
func (m *model) judgeResult(r ui.Result) {
	m.counts.add("result: " + string(r.Outcome))
	m.note("  => %s %.7s %v %s%s %s", r.Outcome, r.Digest, r.Changes, r.Reason, r.Error, strings.Join(r.Warnings, "; "))
	run := &m.running
	if run.verb == rollingBack {
		m.maybeDisplaced = append(m.maybeDisplaced, run.before.serving.shipment.digest())
	} else if run.verb != developing && r.Outcome != ui.Failed && r.Digest != m.wanted().digest() {
		m.broken("the digest is %.7s, and the tree's is %v", r.Digest, m.wanted())
	}
	switch r.Outcome {
	case ui.Failed:
		// A rollback may have nothing to go back to, and dev may meet a file half saved.
		if !run.troubled && !m.tagTaken() && run.verb != rollingBack && run.verb != developing {
			m.broken("failed, though the cloud behaved: %s", r.Error)
		}
	case ui.Drifted:
		overSettings := m.touched && slices.Contains(r.Changes, "settings")
		if run.verb == forcing || (!m.foreign && !overSettings && !slices.Contains(slices.Concat(m.maybeDisplaced, m.shunned), r.Digest)) {
			m.broken("drift, though nobody else deployed: %s", r.Reason)
		}
	case ui.Pending:
		if run.idle && !run.busy && !run.overtaken && !run.troubled {
			m.broken("pending, with nothing to do: %s", r.Reason)
		}
	default:
		m.judgeSuccess(r)
	}
	run.last, run.overtaken, run.moves, run.deployed = r, false, 0, false
}

func (m *model) judgeSuccess(r ui.Result) {
	run := m.running
	if run.verb == rollingBack && m.alias {
		m.pinned = m.maybePinned && !run.overtaken
		if run.moves == 0 {
			m.broken("a rollback succeeded, and live has not moved")
		}
		return
	}
	if run.overtaken {
		return // what fnwatch said may have been true a moment ago
	}
	switch {
	case run.verb == rollingBack && r.Digest == "": // Google no longer has the package, so the main URL goes back
		if to := slices.Index(m.seen.versions, m.seen.pin); to < 0 || to >= slices.Index(m.seen.versions, cmp.Or(run.before.pin, run.before.current)) {
			m.broken("a rollback succeeded, and the main URL went from %q to %q", run.before.pin, m.seen.pin)
		}
		return
	case run.deployed && m.seen.pin != "" && run.verb != developing:
		m.broken("%s, but the main URL is still held on %s", r.Outcome, m.seen.pin)
	case m.unsound || r.Digest != m.seen.serving.shipment.digest():
		m.broken("%s with %.7s, but the cloud holds %v (failed: %t)", r.Outcome, r.Digest, m.seen.serving, m.unsound)
	case run.verb == developing: // the config may have changed since
	case run.verb == rollingBack:
		if left := run.before.serving.shipment; left != m.seen.serving.shipment {
			m.displaced = left
		}
	case run.verb == tagging && m.tagged[m.tag] != m.wanted():
		m.broken("%s, but the tag %s names %v", r.Outcome, m.tag, m.tagged[m.tag])
	case !m.holdsTree():
		m.broken("%s, but the cloud holds %v", r.Outcome, m.seen.serving)
	case !m.released() && !m.mayLag():
		m.broken("%s, but the release is unfinished: versions %v, aliases %v", r.Outcome, m.seen.versions, m.seen.aliases)
	case !m.released() && !r.Aliases["live"].Behind && !run.busy: // a move in progress does not show yet
		m.broken("%s, without saying that live is behind", r.Outcome)
	case r.Outcome == ui.Unchanged && run.alterations > 0:
		m.broken("unchanged, after %d writes", run.alterations)
	}
	m.foreign, m.strange, m.remembered.baseline = false, false, true
	if run.verb != rollingBack {
		m.touched, m.touchedInRecord = false, m.touchedInRecord && !run.deployed
	}
}

// delivered reports whether dev has done all that it owes for the last save.
func (m *model) delivered() bool {
	switch last := m.running.last; {
	case last.Digest != m.wanted().digest():
		return false
	case last.Outcome == ui.Failed:
		return strings.Contains(last.Error, doomed) // retried only after an edit
	default:
		return last.Outcome == ui.Drifted || m.foreign || (m.holdsTree() && (m.released() || m.mayLag()))
	}
}
