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
	mappingReply
	Tags map[string]string `json:",omitempty"`
}

type mappingReply struct {
	UUID, FunctionArn, State string
	LastModified             int64

	EventSourceMappingArn, StateTransitionReason, LastProcessingResult string `json:",omitempty"`
	mappingSettings
}

var mappings = state.NewTable[mapping]("lambda-mappings")

type mappingInput struct {
	FunctionName string
	Enabled      *bool
	Tags         map[string]string
	mappingSettings
}

func (c *call) createMapping(in mappingInput) (*mappingReply, error) {
	name, qualifier, err := c.parseRef(in.FunctionName)
	if err := cmp.Or(in.check(), checkTags(in.Tags), err); err != nil {
		return nil, err
	}
	f, err := c.load(name, qualifier)
	if err == nil {
		_, err = f.resolve(qualifier)
	}
	if isNotFound(err) {
		return nil, invalid("Function does not exist")
	} else if err != nil {
		return nil, err
	}
	id := wire.NewID()
	m := &mapping{Tags: in.Tags, mappingReply: mappingReply{
		UUID: id, EventSourceMappingArn: c.arn("event-source-mapping", id), FunctionArn: f.qualified(qualifier),
		State: "Enabled", LastModified: c.now.Unix(), mappingSettings: in.mappingSettings,
	}}
	if m.fillDefaults(); in.Enabled != nil && !*in.Enabled {
		m.State = "Disabled"
	}
	others, err := mappings.In(c.region).All(c.tx, "")
	for _, other := range others {
		err = cmp.Or(err, m.checkAgainst(other))
	}
	err = cmp.Or(err, mappings.In(c.region).Put(c.tx, id, m))
	m.State = "Creating" // only in this reply
	return &m.mappingReply, err
}

func (c *call) getMapping() (*mappingReply, error) {
	m, err := mappings.In(c.region).Get(c.tx, c.r.PathValue("uuid"))
	if m == nil {
		return nil, cmp.Or(err, errNoResource)
	}
	return &m.mappingReply, nil
}

func (c *call) deleteMapping() (*mappingReply, error) {
	m, err := c.getMapping()
	if err != nil {
		return nil, err
	}
	m.State = "Deleting"
	return m, mappings.In(c.region).Delete(c.tx, m.UUID)
}

type mappingList struct {
	EventSourceMappings []mappingReply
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
	out := &mappingList{[]mappingReply{}, next}
	for _, m := range page {
		out.EventSourceMappings = append(out.EventSourceMappings, m.mappingReply)
	}
	return out, err
}
