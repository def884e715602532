package plan

import "github.com/fnwatch/fnwatch/deployer"

// Step is one thing to do. It is a value, so it can be shown as well as taken.
type Step interface{ step() }

// NewVersion stands, in a later step, for the version that an earlier one will make.
const NewVersion = "the new version"

// These steps change nothing, and so a preview takes them too.
type (
	// Read learns a fact. For [Releases], it waits until Aliases have stopped moving.
	Read struct {
		Fact    Fact
		Aliases []string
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
	}
	// Retry starts again from a fresh look, as the facts do not agree with each other.
	Retry struct{ Reason string }
)

// These steps write to the cloud.
type (
	// Deploy creates the function, or sends it code and settings.
	Deploy struct {
		Create, Code bool
		Settings     []deployer.Difference
		// NewCode is set if Code replaces other content, rather than sends the same again.
		NewCode bool
		// SaveFirst keeps the deployed package for restore, as it is someone else's.
		SaveFirst bool
		// Publishes is set if the deploy also makes the version that a release wants.
		Publishes bool
		Force     bool
		// Failure and Unfinished are what an earlier deploy left, as in [deployer.Observed].
		Failure, Unfinished string
	}
	// MakeVersion publishes the deployed code and settings.
	MakeVersion struct{}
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
func (MakeVersion) step() {}
func (Move) step()        {}
func (Remove) step()      {}
func (Delete) step()      {}
