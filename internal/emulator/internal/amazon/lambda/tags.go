package lambda

import (
	"cmp"
	"maps"
	"strings"
	"unicode/utf8"

	"github.com/fnwatch/fnwatch/internal/emulator/internal/amazon/wire"
	"github.com/fnwatch/fnwatch/internal/lazy"
)

type tagSet struct{ Tags map[string]string }

// taggable returns the function in the request, which must name it by its unqualified ARN.
func (c *call) taggable() (*function, error) {
	resource := c.r.PathValue("function")
	if !strings.HasPrefix(resource, "arn:") || !strings.Contains(resource, ":function:") {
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
	if len(in.Tags) == 0 {
		return none{}, invalid("An error occurred and the request cannot be processed.")
	}
	return none{}, c.changeTags(func(tags map[string]string) { maps.Copy(tags, in.Tags) })
}

func (c *call) untag() error {
	keys := c.r.URL.Query()["tagKeys"]
	if len(keys) == 0 {
		return violation("tagKeys", "null", "not be null")
	}
	return c.changeTags(func(tags map[string]string) {
		for _, key := range keys {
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
	return cmp.Or(checkTags(f.Tags), c.save(f))
}

const maxTags = 50

var tagText = lazy.Regexp(`^[\p{L}\p{Z}\p{N}_.:/=+\-@]*$`)

func checkTags(tags map[string]string) error {
	if len(tags) > maxTags {
		return invalid("Number of tags exceeds resource tag limit.")
	}
	for key, value := range tags {
		if err := cmp.Or(
			checkRange("tags.key.length", utf8.RuneCountInString(key), 1, 128),
			checkRange("tags.value.length", utf8.RuneCountInString(value), 0, 256),
			checkPattern("tags", key+value, tagText()),
		); err != nil {
			return err
		}
	}
	return nil
}
