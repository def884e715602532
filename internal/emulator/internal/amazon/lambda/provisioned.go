package lambda

import (
	"cmp"
	"maps"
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
	Ready        bool
	DoneAt       time.Time
}

type provisionedInput struct{ ProvisionedConcurrentExecutions int }

type provisionedReply struct {
	FunctionArn, Status, LastModified string

	RequestedProvisionedConcurrentExecutions int
	AllocatedProvisionedConcurrentExecutions int
	AvailableProvisionedConcurrentExecutions int
}

func (f *function) describeProvisioned(qualifier string) *provisionedReply {
	p := f.Provisioned[qualifier]
	if !p.Ready {
		return &provisionedReply{f.qualified(qualifier), "IN_PROGRESS", p.LastModified, p.Requested, 0, 0}
	}
	return &provisionedReply{f.qualified(qualifier), "READY", p.LastModified, p.Requested, p.Requested, p.Requested}
}

func (c *call) putProvisioned(in provisionedInput) (*provisionedReply, error) {
	f, v, qualifier, err := c.targetVersion()
	if err := cmp.Or(err, checkRange("provisionedConcurrentExecutions", in.ProvisionedConcurrentExecutions, 1, 1000)); err != nil {
		return nil, err
	}
	if v.Version == latest {
		return nil, errProvisionedLatest
	}
	f.Provisioned[qualifier] = &provisioned{Requested: in.ProvisionedConcurrentExecutions, LastModified: c.timestamp(), DoneAt: c.doneAt()}
	return f.describeProvisioned(qualifier), c.save(f)
}

func (c *call) getProvisioned() (*provisionedReply, error) {
	f, _, qualifier, err := c.targetVersion()
	if err != nil {
		return nil, err
	}
	if f.Provisioned[qualifier] == nil {
		return nil, wire.Errorf(http.StatusNotFound, "ProvisionedConcurrencyConfigNotFoundException",
			"No Provisioned Concurrency Config found for this function")
	}
	return f.describeProvisioned(qualifier), nil
}

func (c *call) deleteProvisioned() error {
	f, _, qualifier, err := c.targetVersion()
	if err != nil {
		return err
	}
	delete(f.Provisioned, qualifier)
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
		out.ProvisionedConcurrencyConfigs = append(out.ProvisionedConcurrencyConfigs, f.describeProvisioned(qualifier))
	}
	return out, err
}
