package google

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"net/http"

	v1 "google.golang.org/api/cloudfunctions/v1"
)

// Policies are kept and never enforced: the emulator's secret admits a caller
// to everything. All the APIs give them the same form.

// unsetPolicy is what a resource has until someone sets one.
var unsetPolicy = &v1.Policy{Etag: "ACAB"}

// policyOwner returns the record that holds the resource of an IAM request.
func (c *call) policyOwner(r *http.Request) (*record, error) {
	if r.PathValue("kind") == "services" {
		return c.readService(refOf(r))
	}
	return c.readFunction(r)
}

func (rec *record) policy(r *http.Request) **v1.Policy {
	if r.PathValue("kind") == "services" {
		return &rec.ServicePolicy
	}
	return &rec.FunctionPolicy
}

func (c *call) getPolicy(r *http.Request) (*v1.Policy, error) {
	rec, err := c.policyOwner(r)
	if err != nil {
		return nil, err
	}
	return cmp.Or(*rec.policy(r), unsetPolicy), nil
}

func (c *call) setPolicy(r *http.Request) (*v1.Policy, error) {
	request, err := decode[v1.SetIamPolicyRequest](r.Body)
	if err != nil {
		return nil, err
	}
	policy := request.Policy
	if policy == nil {
		return nil, invalidArgument.errorf("policy is required")
	}
	rec, err := c.policyOwner(r)
	if err != nil {
		return nil, err
	}
	if policy.Etag != "" && policy.Etag != cmp.Or(*rec.policy(r), unsetPolicy).Etag {
		return nil, aborted.errorf("There were concurrent policy changes. Please retry the whole read-modify-write.")
	}
	policy.Version, policy.Etag = cmp.Or(policy.Version, 1), base64.StdEncoding.EncodeToString([]byte(rand.Text()[:9]))
	*rec.policy(r) = policy
	return policy, c.save(rec)
}
