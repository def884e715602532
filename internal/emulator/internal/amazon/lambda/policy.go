package lambda

import (
	"encoding/json"
	"slices"
	"strings"
)

// statement is one permission in a function's policy. It is recorded, never evaluated.
type statement struct {
	Sid, Effect, Action, Resource string

	Principal map[string]string
	Condition map[string]map[string]string `json:",omitempty"`
}

type permissionInput struct{ StatementID, Action, Principal, SourceArn, SourceAccount string }

type permissionReply struct{ Statement string }

func (c *call) addPermission(in permissionInput) (*permissionReply, error) {
	f, _, qualifier, err := c.targetVersion()
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(f.Policies[qualifier], withID(in.StatementID)) {
		return nil, conflict("The statement id (%s) provided already exists. Please provide a new statement id, or remove the existing statement.", in.StatementID)
	}
	s := statement{
		Sid: in.StatementID, Effect: "Allow", Action: in.Action, Resource: f.qualified(qualifier),
		Principal: map[string]string{"AWS": in.Principal}, Condition: map[string]map[string]string{},
	}
	if strings.HasSuffix(in.Principal, ".amazonaws.com") {
		s.Principal = map[string]string{"Service": in.Principal}
	}
	if in.SourceArn != "" {
		s.Condition["ArnLike"] = map[string]string{"AWS:SourceArn": in.SourceArn}
	}
	if in.SourceAccount != "" {
		s.Condition["StringEquals"] = map[string]string{"AWS:SourceAccount": in.SourceAccount}
	}
	text, err := json.Marshal(s)
	if err != nil {
		return nil, err
	}
	f.Policies[qualifier] = append(f.Policies[qualifier], s)
	return &permissionReply{string(text)}, c.save(f)
}

type policyReply struct {
	Policy     string
	RevisionID string `json:"RevisionId"`
}

func (c *call) getPolicy() (*policyReply, error) {
	f, v, qualifier, err := c.targetVersion()
	if err != nil {
		return nil, err
	}
	if len(f.Policies[qualifier]) == 0 {
		return nil, notFound("The resource you requested does not exist.")
	}
	text, err := json.Marshal(struct {
		Version   string
		Statement []statement
	}{"2012-10-17", f.Policies[qualifier]})
	return &policyReply{string(text), v.RevisionID}, err
}

func (c *call) removePermission() error {
	f, _, qualifier, err := c.targetVersion()
	if err != nil {
		return err
	}
	id := c.r.PathValue("statement")
	if !slices.ContainsFunc(f.Policies[qualifier], withID(id)) {
		return notFound("Statement %s is not found in resource policy.", id)
	}
	f.Policies[qualifier] = slices.DeleteFunc(f.Policies[qualifier], withID(id))
	return c.save(f)
}

func withID(id string) func(statement) bool {
	return func(s statement) bool { return s.Sid == id }
}
