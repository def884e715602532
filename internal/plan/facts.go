package plan

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/fnwatch/fnwatch/deployer"
)

// Facts are all that a decision may rest on.
type Facts struct {
	// What is wanted.
	Spec           deployer.Spec
	OverwriteDrift bool
	Package        deployer.Content // unknown for a goal that ships none, or before a Fetch
	Fetched        string           // names a package that was fetched
	Gone           []Source         // those of a Fetch that found nothing

	// What is observed.
	Target   deployer.Target
	Observed deployer.Observed
	Can      Abilities
	Local    bool // the target is in the local cloud
	Readings
	Gate Gate
	Now  time.Time

	// What is remembered, by this checkout and on the function itself.
	Memory Memory
	Record Record
	// RecordRefused is set once the cloud has refused to write the record.
	RecordRefused bool

	// Begun are the writes that this command has started, any of which may have landed
	// without a reply. Done are those known to have, since Observed was first read.
	Begun, Done []Step
}

// Abilities say what this kind of function offers.
type Abilities struct {
	// CheckAlias is as in [deployer.Releaser], and nil if there are no aliases.
	CheckAlias func(name string) error
	// Publish is false where every deploy makes a version.
	Publish, Prune bool
	// Record is set if the record is written apart from the code.
	Record bool
	// ReadArchives is set if whole packages can be had from the bucket.
	ReadArchives bool
}

// Fact names one of the [Readings].
type Fact int

// The facts that cost a call or a download, and so are read only when asked for.
const (
	Deployed Fact = 1 << iota
	Losses
	Fit
	Releases
	Archives
	Inventory // Archives and Pinned
	Checkout  // Author, and Spec.By in a preview
	Lineage   // Kinship
	Maker     // MadeByFnwatch
)

// Readings are the facts that have been read since the function was observed.
type Readings struct {
	Known Fact
	// Deployed stays unknown if the cloud will not hand the package over.
	Deployed deployer.Content
	// Losses are as in [deployer.State].
	Losses   []string
	Fit      Fitness
	Releases deployer.Releases
	Archives []deployer.Archive
	Pinned   map[string]string
	Author   Author
	Kinship  Kinship
	// MadeByFnwatch is set if the deployed zip is one that fnwatch wrote.
	MadeByFnwatch bool
}

// Knows reports whether fact has been read.
func (r Readings) Knows(fact Fact) bool { return r.Known&fact != 0 }

// Fitness is how the wanted package suits the function as it will be.
type Fitness struct {
	Architecture string
	Warnings     []string
	// Err is why the package cannot work there, if it cannot.
	Err error
	// Checks is why release.checks cannot be made, if they cannot.
	Checks error
}

// Memory is what this checkout remembers of the function.
type Memory struct {
	deployer.Memory
	// Served lists the packages served, ending with the baseline.
	Served []deployer.Content
	// Overwritten is the last package replaced that someone else had deployed.
	Overwritten deployer.Content
	// Found marks a baseline that someone else deployed.
	Found bool
	// Pushed is set once this checkout has changed the function.
	Pushed bool
	Sent   Sent
	// Unchecked is set while code serves that has yet to pass its checks. It is the
	// package that served before, which is unknown for a new function.
	Unchecked *deployer.Content
}

// ErrMissing is the failure of a goal that needs the function to exist.
var ErrMissing = errors.New("does not exist")

// MustExist fails with [ErrMissing] if the function does not exist.
func (f *Facts) MustExist() error {
	if !f.Observed.Exists {
		return fmt.Errorf("%s %w in %s; `fnwatch push` creates it", f.Target.Name, ErrMissing, f.Target.Region)
	}
	return nil
}

// Holds reports whether the cloud has confirmed that it holds the wanted package.
func (f *Facts) Holds() bool {
	return f.Package.Known() && f.Deployed == f.Package && f.Observed.Failure == "" && f.Observed.Busy == ""
}

// Alias returns an alias, which has no routes if it is missing, and its history.
func (f *Facts) Alias(name string) (deployer.Alias, deployer.History) {
	alias, _ := f.Releases.Alias(name)
	alias, _ = unmarked(alias)
	return alias, f.Releases.History(alias, f.Memory.Aliases[name])
}

// Landed returns this command's last move of an alias, if it has come about.
func (f *Facts) Landed(name string) (Move, bool) {
	alias, _ := f.Releases.Alias(name)
	for _, move := range slices.Backward(All[Move](f.Begun)) {
		if move.Alias.Name == name {
			return move, sameRoutes(alias, move.Alias)
		}
	}
	return Move{}, false
}

func sameRoutes(a, b deployer.Alias) bool {
	return slices.EqualFunc(a.Routes, b.Routes, func(a, b deployer.Route) bool {
		return a.Version == b.Version && math.Abs(a.Percent-b.Percent) < 1e-6
	})
}
