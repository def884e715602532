package gcp

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	v1 "google.golang.org/api/cloudfunctions/v1"
	v2 "google.golang.org/api/cloudfunctions/v2"
)

// Eventarc's names for the events that the config has a short form for.
const (
	topicEvent      = "google.cloud.pubsub.topic.v1.messagePublished"
	bucketEvent     = "google.cloud.storage.object.v1.finalized"
	firestoreEvents = "google.cloud.firestore.document.v1."

	retryGen2 = "RETRY_POLICY_RETRY"
)

// gen1Events maps Eventarc's names to generation 1's.
var gen1Events = map[string]string{
	topicEvent:                  "google.pubsub.topic.publish",
	bucketEvent:                 "google.storage.object.finalize",
	firestoreEvents + "written": "providers/cloud.firestore/eventTypes/document.write",
	firestoreEvents + "created": "providers/cloud.firestore/eventTypes/document.create",
	firestoreEvents + "updated": "providers/cloud.firestore/eventTypes/document.update",
	firestoreEvents + "deleted": "providers/cloud.firestore/eventTypes/document.delete",
}

// trigger is what calls a function, in Eventarc's terms. The zero value is HTTP.
type trigger struct {
	eventType string
	topic     string // its resource name, for topicEvent
	// filters has a generation 1 resource as "resource", unless it is a bucket or a document.
	filters map[string]string
	retry   bool
}

func (t trigger) isHTTP() bool      { return t.eventType == "" }
func (t trigger) isFirestore() bool { return strings.HasPrefix(t.eventType, firestoreEvents) }

// String is the same for equal triggers, whatever the generation.
func (t trigger) String() string {
	words := []string{cmp.Or(t.eventType, "http")}
	switch t.eventType {
	case topicEvent:
		words = []string{"topic", shortName(t.topic)}
	case bucketEvent:
		words = []string{"bucket", t.filters["bucket"]}
	default:
		for _, filter := range t.eventFilters() {
			if filter.Value != "(default)" { // Google may add these, or leave them out
				words = append(words, filter.Attribute+"="+filter.Value)
			}
		}
	}
	if t.retry {
		words = append(words, "with retry")
	}
	return strings.Join(words, " ")
}

// eventSource is the source of the trigger's CloudEvents.
func (t trigger) eventSource(project string) string {
	switch {
	case t.topic != "":
		return "//pubsub.googleapis.com/" + t.topic
	case t.filters["bucket"] != "":
		return "//storage.googleapis.com/projects/_/buckets/" + t.filters["bucket"]
	case t.isFirestore():
		return "//firestore.googleapis.com/projects/" + project + "/databases/" + t.filters["database"]
	}
	return "//fnwatch"
}

func (t trigger) eventFilters() (filters []*v2.EventFilter) {
	for _, attribute := range slices.Sorted(maps.Keys(t.filters)) {
		filter := &v2.EventFilter{Attribute: attribute, Value: t.filters[attribute]}
		if strings.ContainsAny(filter.Value, "*{") {
			filter.Operator = "match-path-pattern"
		}
		filters = append(filters, filter)
	}
	return filters
}

// declaredTrigger returns the config's trigger, which is HTTP if it has none.
func (f *function) declaredTrigger() trigger {
	want := orZero(f.spec.Settings.GCP.Trigger)
	switch {
	case strings.HasPrefix(want.Topic, "projects/"):
		return trigger{eventType: topicEvent, topic: want.Topic, retry: want.Retry}
	case want.Topic != "":
		return trigger{eventType: topicEvent, topic: "projects/" + f.target.Account + "/topics/" + want.Topic, retry: want.Retry}
	case want.Bucket != "":
		return trigger{eventType: bucketEvent, filters: map[string]string{"bucket": bucketName(want.Bucket)}, retry: want.Retry}
	case want.Event != nil:
		return trigger{eventType: want.Event.Type, filters: want.Event.Filters, retry: want.Retry}
	}
	return trigger{}
}

// newTrigger returns the trigger to create the function with. A sandbox gets none.
func (f *function) newTrigger() trigger {
	if f.spec.Sandbox != "" || f.spec.CodeOnly {
		return trigger{}
	}
	return f.declaredTrigger()
}

// triggerRegion returns where the declared trigger's events arise, if that is known.
// A trigger anywhere else gets none of them.
func (f *function) triggerRegion(ctx context.Context) string {
	region := orZero(orZero(f.spec.Settings.GCP.Trigger).Event).Region
	if bucket := f.declaredTrigger().filters["bucket"]; region == "" && bucket != "" {
		if attrs, err := f.clients.storage.Bucket(bucket).Attrs(ctx); err == nil {
			return strings.ToLower(attrs.Location)
		}
	}
	return region
}

func readTriggerGen1(raw *v1.EventTrigger) trigger {
	if raw == nil {
		return trigger{}
	}
	t := trigger{eventType: raw.EventType, retry: orZero(raw.FailurePolicy).Retry != nil}
	for modern, old := range gen1Events {
		if raw.EventType == old {
			t.eventType = modern
		}
	}
	switch {
	case t.eventType == topicEvent, t.eventType == "providers/cloud.pubsub/eventTypes/topic.publish":
		t.eventType, t.topic = topicEvent, raw.Resource
	case t.eventType == bucketEvent:
		t.filters = map[string]string{"bucket": shortName(raw.Resource)}
	case t.isFirestore():
		database, document, _ := strings.Cut(raw.Resource, "/documents/")
		t.filters = map[string]string{"database": shortName(database), "document": document}
	default:
		t.filters = map[string]string{"resource": raw.Resource}
	}
	return t
}

// eventTrigger returns the trigger to create the function with, and nil for HTTP.
func (g gen1) eventTrigger() *v1.EventTrigger {
	want := g.newTrigger()
	t := &v1.EventTrigger{EventType: cmp.Or(gen1Events[want.eventType], want.eventType), Resource: cmp.Or(want.topic, want.filters["resource"])}
	switch {
	case want.isHTTP():
		return nil
	case want.eventType == bucketEvent:
		t.Resource = "projects/_/buckets/" + want.filters["bucket"]
	case want.isFirestore():
		t.Resource = "projects/" + g.target.Account + "/databases/" + want.filters["database"] + "/documents/" + want.filters["document"]
	}
	if want.retry {
		t.FailurePolicy = &v1.FailurePolicy{Retry: &v1.Retry{}}
	}
	return t
}

func readTriggerGen2(raw *v2.EventTrigger) trigger {
	raw = orZero(raw)
	t := trigger{eventType: raw.EventType, filters: map[string]string{}, retry: raw.RetryPolicy == retryGen2}
	for _, filter := range raw.EventFilters {
		t.filters[filter.Attribute] = filter.Value
	}
	if t.eventType == topicEvent { // other events have a topic too, which only carries them
		t.topic = raw.PubsubTopic
	}
	return t
}

// eventTrigger returns the trigger to create the function with, and nil for HTTP.
// Unless it is given an account, it would run as Compute Engine's default one.
func (g gen2) eventTrigger(ctx context.Context, account string) *v2.EventTrigger {
	want := g.newTrigger()
	if want.isHTTP() {
		return nil
	}
	t := &v2.EventTrigger{
		EventType: want.eventType, PubsubTopic: want.topic, EventFilters: want.eventFilters(),
		TriggerRegion: g.triggerRegion(ctx), ServiceAccountEmail: account, RetryPolicy: "RETRY_POLICY_DO_NOT_RETRY",
	}
	if want.retry {
		t.RetryPolicy = retryGen2
	}
	return t
}
