package config

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/buildpack"
	"github.com/fnwatch/fnwatch/internal/config/yamlfile"
	"github.com/fnwatch/fnwatch/internal/lazy"
)

const (
	runGeneration generation = "run"

	firestoreEvents = "google.cloud.firestore.document.v1."
)

func (g generation) resolve() int {
	if g == runGeneration {
		return deployer.GenerationRun
	}
	number, _ := strconv.Atoi(string(g)) // zero if omitted
	return number
}

// triggerKinds are the keys that say what kind a trigger is.
var triggerKinds = []string{"topic", "bucket", "firestore", "event"}

func namesTrigger(n *yamlfile.Node) bool {
	return slices.ContainsFunc(triggerKinds, func(key string) bool { return n.Get(key) != nil })
}

func (t *trigger) resolve() *deployer.Trigger {
	if t == nil {
		return nil
	}
	resolved := &deployer.Trigger{Topic: t.Topic, Bucket: t.Bucket, Retry: t.Retry}
	if t.Event == "" && t.Firestore == "" {
		return resolved
	}
	event := &deployer.Event{Type: t.Event, Filters: map[string]string{}, Region: t.Region}
	if t.Firestore != "" {
		event.Filters["database"], event.Filters["document"] = "(default)", strings.Trim(t.Firestore, "/")
		if !strings.Contains(t.Event, ".") {
			event.Type = firestoreEvents + cmp.Or(t.Event, "written")
		}
	}
	maps.Copy(event.Filters, valuesOf(t.Filters))
	resolved.Event = event
	return resolved
}

// valuesOf returns the entries of env that are not null.
func valuesOf(env deployer.Env) map[string]string {
	values := map[string]string{}
	for name, value := range env {
		if value != nil {
			values[name] = *value
		}
	}
	return values
}

func (e *entry) checkGoogle() {
	e.checkTrigger()
	e.checkLabels()
	if most := valueOf(e.MaxInstances); most > 0 && valueOf(e.MinInstances) > most {
		e.fail("min_instances is more than max_instances", "min_instances")
	}
	if e.VPCEgress != nil && e.VPCConnector == nil {
		e.fail(`vpc_egress says which traffic uses the connector; add "vpc_connector:"`, "vpc_egress")
	}
	if e.BuildEnv["GOOGLE_FUNCTION_SOURCE"] != nil && buildpack.Language(string(valueOf(e.Runtime))) == "nodejs" {
		e.fail(`GOOGLE_FUNCTION_SOURCE fails Google's build of a Node function; remove it, and name the entry file as "main" in package.json`, "build_env", "GOOGLE_FUNCTION_SOURCE")
	}
}

func (e *entry) checkTrigger() {
	t := valueOf(e.Trigger)
	short, general := t.Topic != "" || t.Bucket != "", t.Firestore != "" || t.Event != ""
	hasOptions := len(t.Filters) > 0 || t.Region != ""
	isChange := slices.Contains([]string{"", "written", "created", "updated", "deleted"}, t.Event)
	switch {
	case t.Topic != "" && t.Bucket != "":
		e.fail("trigger takes a topic or a bucket, not both", "trigger")
	case short && (general || hasOptions):
		e.fail(`a topic or a bucket takes only "retry"; for other events, remove it and give "event" and "filters"`, "trigger")
	case !short && !general && (t.Retry || hasOptions || namesTrigger(e.node.Get("trigger"))):
		e.fail(`trigger names no topic or bucket, and no firestore or event; name one, or write "trigger: http"`, "trigger")
	case t.Firestore != "" && !isChange && !strings.HasPrefix(t.Event, firestoreEvents):
		e.fail("beside firestore, event must be written, created, updated or deleted", "trigger", "event")
	case t.Firestore == "" && t.Event != "" && !strings.Contains(t.Event, "."):
		e.fail("event must be a whole event type, such as google.cloud.audit.log.v1.written", "trigger", "event")
	}
}

// Google also takes letters of other alphabets, and is left to judge those.
var (
	labelNames  = naming{lazy.Regexp(`^[a-z[:^ascii:]][a-z0-9_[:^ascii:]-]*$`), 63, `up to 63 lower-case letters, digits, "-" and "_", starting with a letter`}
	labelValues = naming{lazy.Regexp(`^[a-z0-9_[:^ascii:]-]*$`), 63, `up to 63 lower-case letters, digits, "-" and "_"`}
)

func (e *entry) checkLabels() {
	for _, name := range slices.Sorted(maps.Keys(e.Labels)) {
		switch {
		case !labelNames.allows(name):
			e.fail("a label's name must be "+labelNames.rule, "labels", name)
		case strings.HasPrefix(name, "fnwatch-"), strings.HasPrefix(name, "goog-"):
			e.fail(`labels that start with "fnwatch-" or "goog-" are set by those tools; choose another name`, "labels", name)
		case !labelValues.allows(valueOf(e.Labels[name])):
			e.fail("a label's value must be "+labelValues.rule, "labels", name)
		}
	}
}
