package lambda

import (
	"cmp"
	"maps"
	"math"
	"net/http"
	"slices"
	"time"

	"github.com/fnwatch/fnwatch/internal/emulator/internal/amazon/wire"
)

var errProvisionedLatest = invalid("Provisioned Concurrency Configs cannot be applied to unpublished function versions.")

// provisioned is the provisioned concurrency of a version or alias. It keeps nothing warm.
type provisioned struct {
	Requested    int
	LastModified string
	Ready        bool // whether the work has ended, well or not
	DoneAt       time.Time
	Failure      string `json:",omitempty"`
}

func (p *provisioned) failed() bool { return p != nil && p.Ready && p.Failure != "" }

type provisionedInput struct{ ProvisionedConcurrentExecutions int }

type provisionedReply struct {
	Status, LastModified      string
	FunctionArn, StatusReason string `json:",omitempty"`

	RequestedProvisionedConcurrentExecutions int
	AllocatedProvisionedConcurrentExecutions int
	AvailableProvisionedConcurrentExecutions int
}

func (p *provisioned) describe() *provisionedReply {
	out := &provisionedReply{Status: "IN_PROGRESS", LastModified: p.LastModified, RequestedProvisionedConcurrentExecutions: p.Requested}
	switch {
	case p.failed():
		out.Status, out.StatusReason = "FAILED", p.Failure
	case p.Ready:
		out.Status = "READY"
		out.AllocatedProvisionedConcurrentExecutions, out.AvailableProvisionedConcurrentExecutions = p.Requested, p.Requested
	}
	return out
}

func (c *call) putProvisioned(in provisionedInput) (*provisionedReply, error) {
	f, v, qualifier, err := c.targetResource()
	if err := cmp.Or(checkRange("provisionedConcurrentExecutions", in.ProvisionedConcurrentExecutions, 1, math.MaxInt32), err); err != nil {
		return nil, err
	}
	switch {
	case v.Version == latest:
		return nil, errProvisionedLatest
	case in.ProvisionedConcurrentExecutions > accountConcurrency:
		return nil, invalid("Specified ConcurrentExecutions for function is greater than account's unreserved concurrency [%d].", accountConcurrency)
	case in.ProvisionedConcurrentExecutions > accountConcurrency-leastUnreserved:
		return nil, invalid("Specified ConcurrentExecutions for function decreases account's UnreservedConcurrentExecution below its minimum value of [%d].", leastUnreserved)
	}
	if qualifier != v.Version && f.Provisioned[v.Version] != nil {
		return nil, conflict("Alias can't be used for Provisioned Concurrency configuration on an already Provisioned version")
	}
	for name, a := range f.Aliases {
		if a.Version == qualifier && f.Provisioned[name] != nil {
			return nil, conflict("Version is pointed by a Provisioned Concurrency alias")
		}
	}
	p := &provisioned{Requested: in.ProvisionedConcurrentExecutions, LastModified: c.timestamp(), DoneAt: c.doneAt()}
	f.Provisioned[qualifier] = p
	return p.describe(), c.save(f)
}

// provisionable returns the function and the alias or published version that the request names.
func (c *call) provisionable() (*function, string, error) {
	f, _, qualifier, err := c.targetResource()
	if err == nil && cmp.Or(qualifier, latest) == latest {
		err = invalid("The function resource provided must be an alias or a published version.")
	}
	return f, qualifier, err
}

func (c *call) getProvisioned() (*provisionedReply, error) {
	f, qualifier, err := c.provisionable()
	if err != nil {
		return nil, err
	}
	if f.Provisioned[qualifier] == nil {
		return nil, wire.Errorf(http.StatusNotFound, "ProvisionedConcurrencyConfigNotFoundException",
			"No Provisioned Concurrency Config found for this function")
	}
	return f.Provisioned[qualifier].describe(), nil
}

func (c *call) deleteProvisioned() error {
	f, qualifier, err := c.provisionable()
	if err != nil {
		return err
	}
	delete(f.Provisioned, qualifier)
	if a := f.Aliases[qualifier]; a != nil {
		a.Warming = nil
	}
	return c.save(f)
}

type provisionedList struct {
	ProvisionedConcurrencyConfigs []*provisionedReply
	paged
}

func (c *call) listProvisioned() (*provisionedList, error) {
	f, err := c.wholeFunction()
	if err != nil {
		return nil, err
	}
	qualifiers, next, err := paginate(c, slices.Sorted(maps.Keys(f.Provisioned)), pageSize, byKey)
	out := &provisionedList{[]*provisionedReply{}, next}
	for _, qualifier := range qualifiers {
		row := f.Provisioned[qualifier].describe()
		row.FunctionArn = f.qualified(qualifier)
		out.ProvisionedConcurrencyConfigs = append(out.ProvisionedConcurrencyConfigs, row)
	}
	return out, err
}
