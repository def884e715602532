package discoverytest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"
)

// schema describes a value or a parameter.
type schema struct {
	Ref                         string `json:"$ref"`
	Type, Format, Location      string
	Required                    bool
	Enum                        []string
	Properties                  map[string]*schema
	AdditionalProperties, Items *schema
}

func (d *document) resolve(s *schema) *schema {
	if s != nil && s.Ref != "" {
		return d.Schemas[s.Ref]
	}
	return s
}

func (m *method) checkQuery(query url.Values) error {
	var faults []error
	for name, p := range m.Parameters {
		if p.Required && p.Location == "query" && !query.Has(name) {
			faults = append(faults, fmt.Errorf("the parameter %s is missing", name))
		}
	}
	for name := range query {
		switch p, value := cmp.Or(m.Parameters[name], m.api.Parameters[name]), query.Get(name); {
		case p == nil:
			faults = append(faults, fmt.Errorf("there is no parameter %s", name))
		case p.Format == "google-fieldmask":
			faults = append(faults, m.checkMask(value))
		case name != "alt": // Cloud Storage's description leaves out "media"
			faults = append(faults, p.checkText(name, value))
		}
	}
	return errors.Join(faults...)
}

var snakeJoint = regexp.MustCompile(`_[a-z]`)

func (m *method) checkMask(mask string) error {
	mask = snakeJoint.ReplaceAllStringFunc(mask, func(joint string) string { return strings.ToUpper(joint[1:]) })
	for path := range strings.SplitSeq(mask, ",") {
		s := m.Request
		for name := range strings.SplitSeq(path, ".") {
			if s = m.api.resolve(s).Properties[name]; s == nil {
				return fmt.Errorf("the mask has %q, which is no field", path)
			}
		}
	}
	return nil
}

func (m *method) checkBody(s *schema, body []byte) error {
	if len(body) == 0 || s == nil {
		return nil
	}
	var value any
	if err := json.Unmarshal(body, &value); err != nil {
		return err
	}
	return m.api.checkValue(s.Ref, s, value)
}

// checkValue checks decoded JSON, which is found at path.
func (d *document) checkValue(path string, s *schema, value any) error {
	if s = d.resolve(s); s.Type == "any" || value == nil {
		return nil
	}
	var faults []error
	var fits bool
	switch v := value.(type) {
	case map[string]any:
		fits = s.Type == "object"
		if name, typed := v["@type"].(string); typed && s.Properties == nil {
			return d.checkTyped(path, name, v)
		}
		for name, field := range v {
			if inner := cmp.Or(s.Properties[name], s.AdditionalProperties); inner != nil {
				faults = append(faults, d.checkValue(path+"."+name, inner, field))
			} else {
				faults = append(faults, fmt.Errorf("%s has no field %s", path, name))
			}
		}
	case []any:
		if fits = s.Type == "array"; fits {
			for _, item := range v {
				faults = append(faults, d.checkValue(path+"[]", s.Items, item))
			}
		}
	case string:
		fits, faults = s.Type == "string", []error{s.checkText(path, v)}
	case float64:
		fits = s.Type == "number" || s.Type == "integer"
	case bool:
		fits = s.Type == "boolean"
	}
	if !fits {
		return fmt.Errorf("%s is not of the type %s", path, s.Type)
	}
	return errors.Join(faults...)
}

// checkTyped checks an operation's metadata or response, which names its own type.
// Documents call google.cloud.run.v2.Service either GoogleCloudRunV2Service or Service.
func (d *document) checkTyped(path, typeURL string, fields map[string]any) error {
	var long, short string
	for word := range strings.SplitSeq(strings.TrimPrefix(typeURL, "type.googleapis.com/"), ".") {
		short = word
		long += strings.ToUpper(word[:1]) + word[1:]
	}
	if short == "Empty" {
		return nil
	}
	s := cmp.Or(d.Schemas[long], d.Schemas[short])
	if s == nil {
		return fmt.Errorf("%s has the unknown type %s", path, typeURL)
	}
	delete(fields, "@type")
	return d.checkValue(path, s, fields)
}

var textFormats = map[string]*regexp.Regexp{
	"int64":           regexp.MustCompile(`^-?\d+$`),
	"uint64":          regexp.MustCompile(`^\d+$`),
	"google-duration": regexp.MustCompile(`^\d+(\.\d+)?s$`),
}

func (s *schema) checkText(path, text string) error {
	if s.Enum != nil && !slices.Contains(s.Enum, text) {
		return fmt.Errorf("%s is %q, which is none of %q", path, text, s.Enum)
	}
	if form := textFormats[s.Format]; form != nil && !form.MatchString(text) {
		return fmt.Errorf("%s is %q, which is no %s", path, text, s.Format)
	}
	if s.Format == "google-datetime" || s.Format == "date-time" {
		if _, err := time.Parse(time.RFC3339Nano, text); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	return nil
}
