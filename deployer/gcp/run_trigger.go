package gcp

import (
	"cmp"
	"context"
	"fmt"

	"google.golang.org/api/eventarc/v1"
)

// triggerOf returns what calls the function. A Cloud Run service does not say, so
// there it is the Eventarc trigger that leads to it: the declared one, if several do.
func (f *function) triggerOf(ctx context.Context, s *state) (trigger, error) {
	if s.generation != onRun {
		return s.trigger, nil
	}
	found, declared := trigger{}, f.declaredTrigger().String()
	err := eachPage(func(token string) (string, error) {
		page, err := fetch(ctx, f.pace, f.clients.eventarc.Triggers.List(f.project()+"/locations/-").PageToken(token))
		for _, raw := range orZero(page).Triggers {
			to := orZero(orZero(raw.Destination).CloudRun)
			leadsHere := shortName(to.Service) == shortName(f.service()) && to.Region == f.target.Region
			if t := readTriggerRun(raw); leadsHere && (found.isHTTP() || t.String() == declared) {
				found = t
			}
		}
		return orZero(page).NextPageToken, err
	})
	if err != nil {
		return trigger{}, fmt.Errorf("cannot list the Eventarc triggers of %s: %w", f.target.Name, err)
	}
	return found, nil
}

func readTriggerRun(raw *eventarc.Trigger) trigger {
	t := trigger{filters: map[string]string{}, retry: raw.RetryPolicy == nil}
	for _, filter := range raw.EventFilters {
		t.filters[filter.Attribute] = filter.Value
	}
	t.eventType = t.filters["type"]
	delete(t.filters, "type")
	if t.eventType == topicEvent {
		t.topic = orZero(orZero(raw.Transport).Pubsub).Topic
	}
	return t
}

// createTrigger gives a Cloud Run function its declared trigger, which runs as the
// function's own account.
func (g cloudRun) createTrigger(ctx context.Context, s *state) error {
	want, id := g.declaredTrigger(), shortName(g.service())
	parent := "projects/" + g.target.Account + "/locations/" + cmp.Or(g.triggerRegion(ctx), g.target.Region)
	t := &eventarc.Trigger{
		Name: parent + "/triggers/" + id, ServiceAccount: s.settings.serviceAccount,
		Destination:  &eventarc.Destination{CloudRun: &eventarc.CloudRun{Service: id, Region: g.target.Region}},
		EventFilters: []*eventarc.EventFilter{{Attribute: "type", Value: want.eventType}},
	}
	for _, filter := range want.eventFilters() {
		t.EventFilters = append(t.EventFilters, &eventarc.EventFilter{Attribute: filter.Attribute, Value: filter.Value, Operator: filter.Operator})
	}
	if want.topic != "" {
		t.Transport = &eventarc.Transport{Pubsub: &eventarc.Pubsub{Topic: want.topic}}
	}
	if want.isFirestore() {
		t.EventDataContentType = "application/protobuf" // the only form that Firestore sends
	}
	if !want.retry { // Eventarc would otherwise retry for a day
		t.RetryPolicy = &eventarc.RetryPolicy{MaxAttempts: 1}
	}
	err := g.perform(ctx, g.eventarcOperation, func() (operation, error) {
		return readOperationEventarc(once(ctx, g.clients.eventarc.Triggers.Create(parent, t).TriggerId(id)))
	})
	if err != nil {
		return fmt.Errorf("%s is deployed, but its trigger cannot be created: %v", g.target.Name, err) //nolint:errorlint // A name that is taken is not ErrChanged.
	}
	return nil
}

func (g cloudRun) eventarcOperation(ctx context.Context, name string) (operation, error) {
	return readOperationEventarc(fetch(ctx, g.pace, g.clients.eventarc.Operations.Get(name)))
}

func readOperationEventarc(raw *eventarc.GoogleLongrunningOperation, err error) (operation, error) {
	if err != nil {
		return operation{}, err
	}
	failure := orZero(raw.Error)
	return operation{name: raw.Name, done: raw.Done, code: failure.Code, message: failure.Message}, nil
}
