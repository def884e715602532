package gcp

import (
	"context"
	"path"
	"strings"

	v1 "google.golang.org/api/cloudfunctions/v1"
	v2 "google.golang.org/api/cloudfunctions/v2"
)

// The events that the config's triggers stand for.
const (
	topicEventGen1  = "google.pubsub.topic.publish"
	bucketEventGen1 = "google.storage.object.finalize"
	topicEventGen2  = "google.cloud.pubsub.topic.v1.messagePublished"
	bucketEventGen2 = "google.cloud.storage.object.v1.finalized"

	retryGen2 = "RETRY_POLICY_RETRY"
)

// trigger is what calls a deployed function.
type trigger struct {
	// summary is the same for equal triggers, whatever the generation.
	summary string
	// eventType and eventSource are a CloudEvent's, for a generation 2 event function.
	eventType, eventSource string
}

const httpTrigger = "http"

func summarize(kind, resource string, retry bool) string {
	if resource != "" {
		kind += " " + path.Base(resource)
	}
	if retry {
		kind += " with retry"
	}
	return kind
}

func (f *function) declaredTrigger() string {
	switch t := f.spec.Settings.GCP.Trigger; {
	case t != nil && t.Topic != "":
		return summarize("topic", t.Topic, t.Retry)
	case t != nil && t.Bucket != "":
		return summarize("bucket", bucketName(t.Bucket), t.Retry)
	}
	return httpTrigger
}

func (f *function) topic(name string) string {
	if strings.HasPrefix(name, "projects/") {
		return name
	}
	return "projects/" + f.target.Account + "/topics/" + name
}

func readTriggerGen1(t *v1.EventTrigger) trigger {
	if t == nil {
		return trigger{summary: httpTrigger}
	}
	kind := t.EventType
	switch kind {
	case topicEventGen1, "providers/cloud.pubsub/eventTypes/topic.publish":
		kind = "topic"
	case bucketEventGen1:
		kind = "bucket"
	}
	return trigger{summary: summarize(kind, t.Resource, t.FailurePolicy != nil && t.FailurePolicy.Retry != nil)}
}

func readTriggerGen2(t *v2.EventTrigger) trigger {
	if t == nil {
		return trigger{summary: httpTrigger}
	}
	kind, resource, source := t.EventType, "", "//fnwatch"
	for _, filter := range t.EventFilters {
		if filter.Attribute == "bucket" {
			resource, source = filter.Value, "//storage.googleapis.com/projects/_/buckets/"+filter.Value
		}
	}
	switch kind {
	case topicEventGen2:
		kind, resource, source = "topic", t.PubsubTopic, "//pubsub.googleapis.com/"+t.PubsubTopic
	case bucketEventGen2:
		kind = "bucket"
	}
	return trigger{summary: summarize(kind, resource, t.RetryPolicy == retryGen2), eventType: t.EventType, eventSource: source}
}

// eventTrigger returns the trigger to create the function with, and nil for HTTP.
func (g gen1) eventTrigger() *v1.EventTrigger {
	if g.declaredTrigger() == httpTrigger {
		return nil
	}
	want := g.spec.Settings.GCP.Trigger
	t := &v1.EventTrigger{EventType: topicEventGen1, Resource: g.topic(want.Topic)}
	if want.Topic == "" {
		t = &v1.EventTrigger{EventType: bucketEventGen1, Resource: "projects/_/buckets/" + bucketName(want.Bucket)}
	}
	if want.Retry {
		t.FailurePolicy = &v1.FailurePolicy{Retry: &v1.Retry{}}
	}
	return t
}

// eventTrigger returns the trigger to create the function with, and nil for HTTP.
func (g gen2) eventTrigger(ctx context.Context) *v2.EventTrigger {
	if g.declaredTrigger() == httpTrigger {
		return nil
	}
	want := g.spec.Settings.GCP.Trigger
	t := &v2.EventTrigger{RetryPolicy: "RETRY_POLICY_DO_NOT_RETRY"}
	if want.Retry {
		t.RetryPolicy = retryGen2
	}
	if want.Topic != "" {
		t.EventType, t.PubsubTopic = topicEventGen2, g.topic(want.Topic)
		return t
	}
	bucket := bucketName(want.Bucket)
	t.EventType, t.EventFilters = bucketEventGen2, []*v2.EventFilter{{Attribute: "bucket", Value: bucket}}
	// The trigger must be where the bucket is. Unless told, Google tries the function's region.
	if attrs, err := g.clients.storage.Bucket(bucket).Attrs(ctx); err == nil {
		t.TriggerRegion = strings.ToLower(attrs.Location)
	}
	return t
}
