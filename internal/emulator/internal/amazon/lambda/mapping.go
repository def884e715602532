package lambda

import (
	"cmp"
	"slices"

	"github.com/fnwatch/fnwatch/internal/emulator/internal/amazon/wire"
	"github.com/fnwatch/fnwatch/internal/emulator/internal/state"
)

const mappingsPerPage = 100

// mapping is an event source mapping. It delivers nothing, and outlives its function.
type mapping struct {
	UUID, FunctionArn, EventSourceArn, State string

	BatchSize    int
	LastModified int64
}

var mappings = state.NewTable[mapping]("lambda-mappings")

type mappingInput struct {
	FunctionName, EventSourceArn string

	BatchSize int
	Enabled   *bool
}

func (c *call) createMapping(in mappingInput) (*mapping, error) {
	f, qualifier, err := c.load(in.FunctionName)
	if err != nil {
		return nil, err
	}
	if _, err := f.resolve(qualifier); err != nil {
		return nil, err
	}
	m := &mapping{
		UUID: wire.NewID(), FunctionArn: f.qualified(qualifier), EventSourceArn: in.EventSourceArn,
		State: "Enabled", BatchSize: cmp.Or(in.BatchSize, 10), LastModified: c.now.Unix(),
	}
	if in.Enabled != nil && !*in.Enabled {
		m.State = "Disabled"
	}
	return m, mappings.In(c.region).Put(c.tx, m.UUID, m)
}

func (c *call) getMapping() (*mapping, error) {
	m, err := mappings.In(c.region).Get(c.tx, c.r.PathValue("uuid"))
	if m == nil {
		return nil, cmp.Or(err, notFound("The resource you requested does not exist."))
	}
	return m, nil
}

func (c *call) deleteMapping() (*mapping, error) {
	m, err := c.getMapping()
	if err != nil {
		return nil, err
	}
	m.State = "Deleting"
	return m, mappings.In(c.region).Delete(c.tx, m.UUID)
}

type mappingList struct {
	EventSourceMappings []*mapping
	paged
}

// listMappings does not find, by a function's bare name, the mappings of its versions and aliases.
// Lambda is not known to.
func (c *call) listMappings() (*mappingList, error) {
	all, err := mappings.In(c.region).All(c.tx, "")
	if err != nil {
		return nil, err
	}
	if ref := c.query("FunctionName"); ref != "" {
		name, qualifier, err := c.parseRef(ref)
		if err != nil {
			return nil, err
		}
		arn := qualify(c.arn("function", name), qualifier)
		all = slices.DeleteFunc(all, func(m *mapping) bool { return m.FunctionArn != arn })
	}
	if source := c.query("EventSourceArn"); source != "" {
		all = slices.DeleteFunc(all, func(m *mapping) bool { return m.EventSourceArn != source })
	}
	page, next, err := paginate(c, all, mappingsPerPage, func(m *mapping) string { return m.UUID })
	return &mappingList{page, next}, err
}
