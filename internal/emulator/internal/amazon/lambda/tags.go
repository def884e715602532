package lambda

import (
	"cmp"
	"maps"
	"strings"

	"github.com/fnwatch/fnwatch/internal/emulator/internal/amazon/wire"
)

type tagSet struct{ Tags map[string]string }

var taggableARN = matching(`arn:(aws[a-zA-Z-]*):lambda:` + regionPattern + `:\d{12}:(function:` + namePattern + `(:(\$LATEST|` + namePattern + `))?` +
	`|layer:(` + namePattern + `)|code-signing-config:csc-[a-z0-9]{17}` +
	`|event-source-mapping:[0-9a-fA-F]{8}-[0-9a-fA-F]{4}-[0-9a-fA-F]{4}-[0-9a-fA-F]{4}-[0-9a-fA-F]{12}|capacity-provider:` + namePattern + `)`)

// taggable returns the tags of the resource in the request, and what saves a change to them.
func (c *call) taggable() (tags map[string]string, save func() error, err error) {
	arn := c.r.PathValue("function")
	if err := checkText("resource", arn, taggableARN); err != nil {
		return nil, nil, err
	}
	switch parts := strings.Split(arn, ":"); parts[5] {
	case "function":
		return c.functionTags()
	case "event-source-mapping":
		m, err := mappings.In(c.region).Get(c.tx, parts[6])
		if m == nil {
			return nil, nil, cmp.Or(err, notFound("Event source mapping not found: %s", arn))
		}
		if m.Tags == nil {
			m.Tags = map[string]string{}
		}
		return m.Tags, func() error { return mappings.In(c.region).Put(c.tx, m.UUID, m) }, nil
	case "capacity-provider":
		return nil, nil, notFound("Capacity provider not found: %s", arn)
	}
	return nil, nil, wire.Unsupported(c.r, "the tags of "+arn)
}

func (c *call) functionTags() (tags map[string]string, save func() error, err error) {
	f, qualifier, err := c.target()
	if qualifier != "" {
		return nil, nil, invalid("Tags on function aliases and versions are not supported. Please specify a function ARN.")
	} else if err != nil {
		return nil, nil, err
	}
	return f.Tags, func() error {
		if f.Latest.Status.LastUpdateStatus == "InProgress" {
			return f.checkIdle()
		}
		f.Latest.RevisionID = wire.NewID()
		return c.save(f)
	}, nil
}

func (c *call) listTags() (tagSet, error) {
	tags, _, err := c.taggable()
	return tagSet{tags}, err
}

func (c *call) tag(in tagSet) (none, error) {
	if len(in.Tags) == 0 {
		return none{}, invalid("An error occurred and the request cannot be processed.")
	}
	return none{}, c.changeTags(func(tags map[string]string) { maps.Copy(tags, in.Tags) })
}

func (c *call) untag() error {
	keys := c.r.URL.Query()["tagKeys"]
	if len(keys) == 0 {
		return missingField("tagKeys")
	}
	return c.changeTags(func(tags map[string]string) {
		for _, key := range keys {
			delete(tags, key)
		}
	})
}

func (c *call) changeTags(change func(map[string]string)) error {
	tags, save, err := c.taggable()
	if err != nil {
		return err
	}
	change(tags)
	return cmp.Or(save(), checkTags(tags))
}

const maxTags = 50

var tagText = matching(`[\p{L}\p{Z}\p{N}_.:/=+\-@]*`)

func checkTags(tags map[string]string) error {
	if len(tags) > maxTags {
		return invalid("Number of tags exceeds resource tag limit.")
	}
	for key, value := range tags {
		if err := firstFault(checkText("tags", key, atMost(128), atLeast(1), tagText), checkText("tags", value, atMost(256), tagText)); err != nil {
			return err
		}
	}
	return nil
}
