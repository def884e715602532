package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/config/yamlfile"
	"github.com/fnwatch/fnwatch/internal/event"
)

type release struct {
	Publish *bool          `key:"publish" jsonschema_description:"Publish a version when the function has changed. Implied by aliases."`
	Aliases []string       `key:"aliases" jsonschema_description:"Aliases to move to each new version."`
	Keep    int64          `key:"keep" jsonschema_description:"Versions to keep after a release. By default, all."`
	OnSave  bool           `key:"on_save" jsonschema_description:"Release from dev too."`
	Checks  []releaseCheck `key:"checks" jsonschema_description:"Calls that a new version must answer well before any alias or traffic moves."`
	Canary  *canary        `key:"canary" jsonschema_description:"Move traffic in steps, and send it back if the new version fails."`
}

type releaseCheck struct {
	Event  filePath    `key:"event" jsonschema_description:"An event file to call the version with, relative to this file."`
	HTTP   requestLine `key:"http" jsonschema_description:"A request to send it, such as GET /health."`
	Expect expectation `key:"expect" jsonschema_description:"What the reply must be. By default, anything but an error."`
}

// parse refuses a check that is only text, and shows the form.
func (*releaseCheck) parse(string) error {
	return errors.New(`must list maps, such as [{http: GET /health}, {event: events/order.json}]`)
}

type expectation struct {
	Status   int64    `key:"status" jsonschema_description:"The HTTP status. By default, any below 400."`
	Contains string   `key:"contains" jsonschema_description:"Text that the reply must hold."`
	JSON     jsonText `key:"json" jsonschema_description:"Keys and values that the reply must include."`
}

type canary struct {
	Steps        []percent `key:"steps" jsonschema_description:"The rising shares of traffic that the new version gets. By default, 10."`
	Hold         *duration `key:"hold" jsonschema_description:"How long each step lasts. By default, 2m."`
	MaxErrorRate *rate     `key:"max_error_rate" jsonschema_description:"The share of its calls that may fail. By default, 1%."`
	MinCalls     int64     `key:"min_calls" jsonschema_description:"How many calls each step must see."`
	Alarms       []string  `key:"alarms" jsonschema_description:"Alarms that end the canary if they go off."`
}

// percent is kept as text, so that a list does not drop 0 as an empty item.
type percent string

func (p *percent) parse(text string) error {
	*p = percent(strings.TrimSpace(strings.TrimSuffix(text, "%")))
	if n, err := strconv.ParseFloat(string(*p), 64); err != nil || math.IsNaN(n) || n < 0 || n > 100 {
		return errors.New("must be a percentage from 0 to 100, such as 10 or 0.5%")
	}
	return nil
}

// rate is a percentage that needs its sign below 1, where it could be meant as a fraction.
type rate struct{ percent }

func (r *rate) parse(text string) error {
	if err := r.percent.parse(text); err != nil || r.value() == 0 || r.value() >= 1 || strings.HasSuffix(text, "%") {
		return err
	}
	return errors.New("could be a fraction or a percentage; write it with %, such as 0.5%")
}

func (p percent) value() float64 {
	n, _ := strconv.ParseFloat(string(p), 64) // parse has checked it
	return n
}

// requestLine is a method in upper case, a space, and a path with its query.
type requestLine string

func (r *requestLine) parse(text string) error {
	request, err := event.ParseRequest(text, nil)
	if err != nil {
		return errors.New(`must be a method and a path, such as "GET /health"`)
	}
	*r = requestLine(request.Method + " " + strings.TrimSpace(text[strings.Index(text, "/"):])) // the path as it was written
	return nil
}

// jsonText is any YAML value, as JSON.
type jsonText string

// asJSON converts n, reading its variables. What is not in quotes and reads as JSON, such
// as 1 or true, keeps that type. So does a whole value that is JSON in quotes.
func (d decoder) asJSON(n *yamlfile.Node, key string, whole bool) json.RawMessage {
	var data []byte
	switch n.Kind {
	case yamlfile.Map:
		fields := map[string]json.RawMessage{}
		for _, p := range n.Pairs {
			fields[p.Key.Text] = d.asJSON(p.Value, key, false)
		}
		data, _ = json.Marshal(fields) // its values are valid
	case yamlfile.List:
		items := []json.RawMessage{}
		for _, item := range n.Items {
			items = append(items, d.asJSON(item, key, false))
		}
		data, _ = json.Marshal(items)
	case yamlfile.Scalar:
		text := decodeAs[string](d, n, key)
		if data = []byte(text); !json.Valid(data) || (n.Quoted && !whole) {
			data, _ = json.Marshal(text)
		}
	default:
		data = []byte("null")
	}
	return data
}

func (e *entry) release(dir string) deployer.Release {
	r := deployer.Release{
		Publish: valueOf(e.Release.Publish) || len(e.Release.Aliases) > 0,
		Aliases: e.Release.Aliases,
		Keep:    int(e.Release.Keep),
		OnSave:  e.Release.OnSave,
	}
	for _, c := range e.Release.Checks {
		method, path, _ := strings.Cut(string(c.HTTP), " ")
		r.Checks = append(r.Checks, deployer.Check{
			Event: c.Event.from(dir), Method: method, Path: path,
			Status: int(c.Expect.Status), Contains: c.Expect.Contains, JSON: string(c.Expect.JSON),
		})
	}
	if c := e.Release.Canary; c != nil {
		r.Canary = &deployer.Canary{
			Steps: c.steps(), Hold: time.Duration(*cmp.Or(c.Hold, new(duration(2*time.Minute)))),
			MaxErrorRate: cmp.Or(c.MaxErrorRate, &rate{"1"}).value(), MinCalls: c.MinCalls, Alarms: c.Alarms,
		}
	}
	return r
}

// steps leaves out a last step of 100, which every canary ends with anyway.
func (c *canary) steps() []float64 {
	if len(c.Steps) == 0 {
		return []float64{10}
	}
	var steps []float64
	for i, step := range c.Steps {
		if ending := i > 0 && i == len(c.Steps)-1; !ending || step.value() < 100 {
			steps = append(steps, step.value())
		}
	}
	return steps
}

func (e *entry) checkGate() {
	for _, item := range e.node.Get("release", "checks").Elements() {
		if item.Is(yamlfile.Map) && item.Get("event").Is(yamlfile.Null) == item.Get("http").Is(yamlfile.Null) {
			e.failAt(item, `a check needs either "event: FILE" or "http: GET /path"`)
		}
	}
	for _, c := range e.Release.Checks {
		if status := c.Expect.Status; status != 0 && (status < 100 || status > 599) {
			e.fail("a check's status must be from 100 to 599", "release", "checks")
		}
	}
	c := e.Release.Canary
	if c == nil {
		return
	}
	steps := c.steps()
	switch rising := slices.IsSorted(steps) && len(slices.Compact(slices.Clone(steps))) == len(steps); {
	case !rising || steps[0] <= 0 || steps[len(steps)-1] >= 100:
		e.fail("a canary's steps must rise, and lie between 0 and 100, such as [10, 50]", "release", "canary", "steps")
	case e.cloud == builder.GCP && slices.ContainsFunc(steps, func(step float64) bool { return step != math.Trunc(step) }):
		e.fail("Google splits traffic in whole percents; round the canary's steps", "release", "canary", "steps")
	case e.cloud == builder.AWS && len(e.Release.Aliases) == 0:
		e.fail(`a canary splits an alias's traffic; add "aliases: [live]" beside it`, "release", "canary")
	case e.Generation == "1":
		e.fail("generation 1 cannot split traffic; remove the canary, or use generation 2", "release", "canary")
	}
}
