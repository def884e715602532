package gcp

import (
	"context"
	"fmt"
	"net/http"

	v1 "google.golang.org/api/cloudfunctions/v1"
	"google.golang.org/api/run/v2"
)

// Public access is no field of a function, but an IAM policy that can be written
// only once the function stands.
const (
	everyone = "allUsers"
	// policyVersion is the one that keeps the conditions of others' bindings.
	policyVersion = 3
)

// unfinished notices a function whose creation was interrupted before it was made
// public. One that somebody has since closed stays closed.
func (f *function) unfinished(ctx context.Context, s *state) (string, error) {
	if !f.spec.Settings.GCP.Public || f.spec.CodeOnly || !s.newlyCreated() {
		return "", nil
	}
	never, err := f.api(s.generation).neverShared(ctx)
	switch {
	case hasStatus(err, http.StatusForbidden):
	case err != nil:
		return "", fmt.Errorf("cannot read who may call %s: %w", f.target.Name, err)
	case never:
		return "it has yet to be made public", nil
	}
	return "", nil
}

func (f *function) makePublic(ctx context.Context, s *state) error {
	if err := f.pace.write(ctx, func() error { return f.api(s.generation).makePublic(ctx) }); err != nil {
		return fmt.Errorf(`%s is deployed, but cannot be made public as "public: true" asks: %w`, f.target.Name, err)
	}
	return nil
}

func (g gen1) policy(ctx context.Context) (*v1.Policy, error) {
	return fetch(ctx, g.pace, g.functions().GetIamPolicy(g.id()).OptionsRequestedPolicyVersion(policyVersion))
}

func (g gen1) neverShared(ctx context.Context) (bool, error) {
	policy, err := g.policy(ctx)
	return err == nil && policy.Version == 0 && len(policy.Bindings) == 0, err
}

func (g gen1) makePublic(ctx context.Context) error {
	policy, err := g.policy(ctx)
	if err != nil {
		return err
	}
	policy.Version = policyVersion
	policy.Bindings = append(policy.Bindings, &v1.Binding{Role: "roles/cloudfunctions.invoker", Members: []string{everyone}})
	_, err = once(ctx, g.functions().SetIamPolicy(g.id(), &v1.SetIamPolicyRequest{Policy: policy}))
	return err
}

func (g gen2) policy(ctx context.Context) (*run.GoogleIamV1Policy, error) {
	return fetch(ctx, g.pace, g.clients.run.Services.GetIamPolicy(g.service()).OptionsRequestedPolicyVersion(policyVersion))
}

func (g gen2) neverShared(ctx context.Context) (bool, error) {
	policy, err := g.policy(ctx)
	return err == nil && policy.Version == 0 && len(policy.Bindings) == 0, err
}

func (g gen2) makePublic(ctx context.Context) error {
	policy, err := g.policy(ctx)
	if err != nil {
		return err
	}
	policy.Version = policyVersion
	policy.Bindings = append(policy.Bindings, &run.GoogleIamV1Binding{Role: "roles/run.invoker", Members: []string{everyone}})
	_, err = once(ctx, g.clients.run.Services.SetIamPolicy(g.service(), &run.GoogleIamV1SetIamPolicyRequest{Policy: policy}))
	return err
}
