package lambda

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/fnwatch/fnwatch/internal/emulator/internal/amazon/wire"
	"github.com/fnwatch/fnwatch/internal/emulator/internal/state"
)

const mappingsPerPage = 100

// mapping is an event source mapping. It delivers nothing, and outlives its function.
type mapping struct {
	UUID, FunctionArn, EventSourceArn, State string

	EventSourceMappingArn, StartingPosition string `json:",omitempty"`

	BatchSize    int
	LastModified int64
}

var mappings = state.NewTable[mapping]("lambda-mappings")

type mappingInput struct {
	FunctionName, EventSourceArn, StartingPosition string

	SelfManagedEventSource json.RawMessage

	BatchSize int
	Enabled   *bool
}

func (in mappingInput) check() error {
	inDynamoDB := strings.Contains(in.EventSourceArn, ":dynamodb:")
	isStream := inDynamoDB || strings.Contains(in.EventSourceArn, ":kinesis:")
	switch {
	case in.EventSourceArn == "" && in.SelfManagedEventSource == nil:
		return invalid("Unrecognized event source.")
	case isStream && in.StartingPosition == "":
		return invalid("1 validation error detected: Value null at 'startingPosition' failed to satisfy constraint: Member must not be null.")
	case inDynamoDB && in.StartingPosition == "AT_TIMESTAMP":
		return invalid("Unsupported starting position for arn type: %s", in.EventSourceArn)
	}
	return checkEnum("startingPosition", cmp.Or(in.StartingPosition, "LATEST"), "LATEST", "AT_TIMESTAMP", "TRIM_HORIZON")
}

func (c *call) createMapping(in mappingInput) (*mapping, error) {
	name, qualifier, err := c.parseRef(in.FunctionName)
	if err := cmp.Or(in.check(), err); err != nil {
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
	m := mapping{
		UUID: id, EventSourceMappingArn: c.arn("event-source-mapping", id), FunctionArn: f.qualified(qualifier),
		EventSourceArn: in.EventSourceArn, StartingPosition: in.StartingPosition,
		State: "Enabled", BatchSize: cmp.Or(in.BatchSize, 10), LastModified: c.now.Unix(),
	}
	if in.Enabled != nil && !*in.Enabled {
		m.State = "Disabled"
	}
	err = mappings.In(c.region).Put(c.tx, id, &m)
	m.State = "Creating" // only in this reply
	return &m, err
}

func (c *call) getMapping() (*mapping, error) {
	m, err := mappings.In(c.region).Get(c.tx, c.r.PathValue("uuid"))
	if m == nil {
		return nil, cmp.Or(err, errNoResource)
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
