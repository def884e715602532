package google

import (
	"cmp"
	"net/http"
	"slices"

	v2 "google.golang.org/api/cloudfunctions/v2"
	"google.golang.org/api/eventarc/v1"

	"github.com/fnwatch/fnwatch/internal/emulator/internal/state"
)

// Triggers are kept, and no event ever fires one.
var triggerTable = state.NewTable[eventarc.Trigger]("google-triggers")

func (c *call) createTrigger(r *http.Request) (*eventarc.GoogleLongrunningOperation, error) {
	t, err := decode[eventarc.Trigger](r.Body)
	if err != nil {
		return nil, err
	}
	at := refOf(r)
	at.ID = r.URL.Query().Get("triggerId")
	hasType := slices.ContainsFunc(t.EventFilters, func(f *eventarc.EventFilter) bool { return f.Attribute == "type" })
	if !hasType || t.ServiceAccount == "" || t.Destination == nil || t.Destination.CloudRun == nil {
		return nil, invalidArgument.errorf("A trigger needs a filter on type, a service account and a Cloud Run destination")
	}
	if _, err := c.readService(ref{at.Project, t.Destination.CloudRun.Region, t.Destination.CloudRun.Service}); err != nil {
		return nil, err
	}
	if old, err := triggerTable.In(at.Project).Get(c.tx, at.key()); old != nil || err != nil {
		return nil, cmp.Or(err, alreadyExists.errorf("Resource '%s' already exists", at.ID))
	}
	t.Name, t.Uid, t.CreateTime = at.location()+"/triggers/"+at.ID, uuid(), stamp(c.now)
	op := &eventarc.GoogleLongrunningOperation{Name: at.location() + "/operations/trigger-" + at.ID}
	return op, triggerTable.In(at.Project).Put(c.tx, at.key(), t)
}

func (c *call) listTriggers(r *http.Request) (*eventarc.ListTriggersResponse, error) {
	at, prefix := refOf(r), ""
	if at.Region != "-" {
		prefix = at.key()
	}
	all, err := triggerTable.In(at.Project).All(c.tx, prefix)
	if err != nil {
		return nil, err
	}
	triggers, next, err := listed(r, "", all, func(t *eventarc.Trigger) string { return t.Name })
	return &eventarc.ListTriggersResponse{Triggers: triggers, NextPageToken: next}, err
}

func (c *call) getTriggerOperation(r *http.Request) (*v2.Operation, error) {
	at := refOf(r)
	t, err := triggerTable.In(at.Project).Get(c.tx, at.key())
	if t == nil {
		return nil, cmp.Or(err, missing(r.URL.Path))
	}
	return overAtOnce(r, "cloud.eventarc.v1.Trigger", t), nil
}
