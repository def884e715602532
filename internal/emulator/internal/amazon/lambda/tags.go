package lambda

import (
	"maps"
	"strings"

	"github.com/fnwatch/fnwatch/internal/emulator/internal/amazon/wire"
)

type tagSet struct{ Tags map[string]string }

// taggable returns the function in the request, which must name it by its unqualified ARN.
func (c *call) taggable() (*function, error) {
	resource := c.r.PathValue("function")
	if !strings.HasPrefix(resource, "arn:") {
		return nil, violation("resource", resource, "be the ARN of a function")
	}
	f, qualifier, err := c.target()
	if qualifier != "" {
		return nil, invalid("Tags on function aliases and versions are not supported. Please specify a function ARN.")
	}
	return f, err
}

func (c *call) listTags() (tagSet, error) {
	f, err := c.taggable()
	if err != nil {
		return tagSet{}, err
	}
	return tagSet{f.Tags}, nil
}

func (c *call) tag(in tagSet) (none, error) {
	return none{}, c.changeTags(func(tags map[string]string) { maps.Copy(tags, in.Tags) })
}

func (c *call) untag() error {
	return c.changeTags(func(tags map[string]string) {
		for _, key := range c.r.URL.Query()["tagKeys"] {
			delete(tags, key)
		}
	})
}

func (c *call) changeTags(change func(map[string]string)) error {
	f, err := c.taggable()
	if err != nil {
		return err
	}
	if f.Latest.Status.LastUpdateStatus == "InProgress" {
		return f.checkIdle()
	}
	change(f.Tags)
	f.Latest.RevisionID = wire.NewID()
	return c.save(f)
}
