package plan

import "github.com/fnwatch/fnwatch/deployer"

// Step is one thing to do. It is a value, so it can be shown as well as taken.
type Step interface{ step() }

// NewVersion stands, in a later step, for the version that an earlier one will make.
const NewVersion = "the new version"

// These steps change nothing, and so a preview takes them too.
type (
	// Read learns a fact.
	Read struct {
		Fact Fact
		// Of names the commit for [Lineage], and for [Releases] the aliases that must stop moving first.
		Of []string
	}
	// Fetch makes an earlier package the wanted one. It tries each source in turn.
	Fetch struct {
		Sources []Source
		Origin  string // names the package in a sentence
		IfGone  error
	}
)

// These steps end a round, and those that follow them are only for showing.
type (
	// Stop is drift: a reason to take no step without --force.
	Stop struct {
		Reason string
		// Foreign is set if the deployed code is someone else's.
		Foreign bool
		// Hotfix is set if the record shows that it is not fnwatch's at all.
		Hotfix bool
	}
	// Retry starts again from a fresh look, as the facts do not agree with each other.
	Retry struct{ Reason string }
)

// These steps write to the cloud, or call the function.
type (
	// Deploy creates the function, or sends it code and settings.
	Deploy struct {
		Create, Code bool
		Settings     []deployer.Difference
		// NewCode is set if Code replaces other content, rather than sends the same again.
		NewCode bool
		// Back is set if the package is an earlier one.
		Back bool
		// Displaces is the package that it replaces, and so takes out of service if Back is set.
		Displaces deployer.Content
		// SaveFirst keeps the deployed package for restore, as it is someone else's.
		SaveFirst bool
		// Publishes is set if the deploy also makes the version that a release wants.
		Publishes bool
		Force     bool
		// Failure and Unfinished are what an earlier deploy left, as in [deployer.Observed].
		Failure, Unfinished string
		// Unchecked is set if the new code will serve before its checks have passed.
		Unchecked bool

		// Entry describes this deploy, and Replaces the one before, if that is known.
		Entry, Replaces Entry
		// Record is set if the record goes in the same write.
		Record *Record
		// WasIntact is set if nobody else has changed a setting since the record was written.
		WasIntact bool
	}
	// Attach changes the function's layers alone.
	Attach struct{ Layers deployer.Difference }
	// Announce writes the record of a deploy that is about to begin.
	Announce struct{ Record Record }
	// Seal writes the record of one that has ended.
	Seal struct{ Record Record }
	// Hold pins an alias that would otherwise follow a deploy before it has passed.
	Hold struct{ deployer.Move }
	// MakeVersion publishes the deployed code and settings.
	MakeVersion struct{ Commit string }
	// Check calls a version or, if that is empty, the function itself.
	Check struct {
		Version string
		Checks  []deployer.Check
	}
	// Shift gives a version a share of an alias's traffic, or takes it back.
	Shift struct {
		Alias   deployer.Alias
		Version string
	}
	// Watch follows the version's health for one step of a canary.
	Watch struct {
		Aliases []string
		Version string
		Percent float64
		Canary  deployer.Canary
	}
	// Move creates an alias or changes its routes.
	Move struct {
		From deployer.Alias
		deployer.Move
	}
	// Remove deletes an alias.
	Remove struct{ Alias deployer.Alias }
	// Delete removes old tags, versions and archives. Behind other steps it names
	// none yet, as those steps decide which.
	Delete struct {
		deployer.Pruning
		Keep int
	}
)

func (Read) step()        {}
func (Fetch) step()       {}
func (Stop) step()        {}
func (Retry) step()       {}
func (Deploy) step()      {}
func (Attach) step()      {}
func (Announce) step()    {}
func (Seal) step()        {}
func (Hold) step()        {}
func (Check) step()       {}
func (Shift) step()       {}
func (Watch) step()       {}
func (MakeVersion) step() {}
func (Move) step()        {}
func (Remove) step()      {}
func (Delete) step()      {}
