package lambda

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/fnwatch/fnwatch/internal/emulator/internal/amazon/wire"
	"github.com/fnwatch/fnwatch/internal/lazy"
)

var accountID = lazy.Regexp(`^\d{12}$`)

// statement is one permission in a function's policy. It is recorded, never evaluated.
type statement struct {
	Sid, Effect, Action, Resource string

	Principal json.RawMessage              // "*", or an object
	Condition map[string]map[string]string `json:",omitempty"`
}

func (s *statement) require(operator, key, value string) {
	if value == "" {
		return
	}
	if s.Condition[operator] == nil {
		s.Condition[operator] = map[string]string{}
	}
	s.Condition[operator][key] = value
}

type permissionInput struct {
	StatementID, Action, Principal, RevisionID string

	SourceArn, SourceAccount, PrincipalOrgID, FunctionURLAuthType, EventSourceToken string
}

type permissionReply struct{ Statement string }

func principalOf(name string) (json.RawMessage, error) {
	switch {
	case name == "*":
		return json.Marshal(name)
	case strings.HasSuffix(name, ".amazonaws.com"), strings.HasSuffix(name, ".amazon.com"):
		return json.Marshal(map[string]string{"Service": name})
	case accountID().MatchString(name):
		return json.Marshal(map[string]string{"AWS": "arn:aws:iam::" + name + ":root"})
	case strings.HasPrefix(name, "arn:"):
		return json.Marshal(map[string]string{"AWS": name})
	}
	return nil, invalid("The provided principal was invalid. Please check the principal and try again.")
}

func (c *call) addPermission(in permissionInput) (*permissionReply, error) {
	f, v, qualifier, err := c.targetResource()
	principal, principalErr := principalOf(in.Principal)
	if err := cmp.Or(checkText("statementId", in.StatementID, plainName), err, principalErr); err != nil {
		return nil, err
	}
	if qualifier == latest {
		return nil, invalid("We currently do not support adding policies for $LATEST.")
	}
	if err := f.revisePolicy(v, qualifier, in.RevisionID); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(f.Policies[qualifier], withID(in.StatementID)) {
		return nil, conflict("The statement id (%s) provided already exists. Please provide a new statement id, or remove the existing statement.", in.StatementID)
	}
	s := statement{
		Sid: in.StatementID, Effect: "Allow", Action: in.Action, Resource: f.qualified(qualifier),
		Principal: principal, Condition: map[string]map[string]string{},
	}
	s.require("ArnLike", "AWS:SourceArn", in.SourceArn)
	s.require("StringEquals", "AWS:SourceAccount", in.SourceAccount)
	s.require("StringEquals", "aws:PrincipalOrgID", in.PrincipalOrgID)
	s.require("StringEquals", "lambda:FunctionUrlAuthType", in.FunctionURLAuthType)
	s.require("StringEquals", "lambda:EventSourceToken", in.EventSourceToken)
	text, err := json.Marshal(s)
	if err != nil {
		return nil, err
	}
	f.Policies[qualifier] = append(f.Policies[qualifier], s)
	return &permissionReply{string(text)}, c.save(f)
}

// revision returns the id that guards the policy of v, or of the alias that leads to it. Until
// there is a policy, that is the version's or the alias's own.
func (f *function) revision(v *version, qualifier string) string {
	if a := f.Aliases[qualifier]; a != nil {
		return cmp.Or(f.PolicyRevisions[qualifier], a.RevisionID)
	}
	return cmp.Or(f.PolicyRevisions[qualifier], v.RevisionID)
}

// revisePolicy checks the id that the caller gave, and makes a new one.
func (f *function) revisePolicy(v *version, qualifier, given string) error {
	err := checkRevisionOf("GetPolicy", given, f.revision(v, qualifier))
	if f.PolicyRevisions == nil {
		f.PolicyRevisions = map[string]string{}
	}
	f.PolicyRevisions[qualifier] = wire.NewID()
	return err
}

type policyReply struct {
	Policy     string
	RevisionID string `json:"RevisionId"`
}

func (c *call) getPolicy() (*policyReply, error) {
	f, v, qualifier, err := c.targetVersion()
	if err != nil && !isNotFound(err) {
		return nil, err
	}
	if err != nil || len(f.Policies[qualifier]) == 0 {
		return nil, errNoResource
	}
	text, err := json.Marshal(struct {
		Version   string
		ID        string `json:"Id"`
		Statement []statement
	}{"2012-10-17", "default", f.Policies[qualifier]})
	return &policyReply{string(text), f.revision(v, qualifier)}, err
}

func (c *call) removePermission() error {
	f, v, qualifier, err := c.targetResource()
	if name, asked, invalid := c.named(); isNotFound(err) && invalid == nil && asked == "" {
		return notFound("No policy found for: %s", c.arn("function", name))
	} else if err != nil {
		return err
	}
	id := c.r.PathValue("statement")
	switch {
	case len(f.Policies[qualifier]) == 0:
		return notFound("No policy is associated with the given resource.")
	case !slices.ContainsFunc(f.Policies[qualifier], withID(id)):
		return notFound("Statement %s is not found in resource policy.", id)
	}
	f.Policies[qualifier] = slices.DeleteFunc(f.Policies[qualifier], withID(id))
	return cmp.Or(f.revisePolicy(v, qualifier, c.query("RevisionId")), c.save(f))
}

func withID(id string) func(statement) bool {
	return func(s statement) bool { return s.Sid == id }
}
