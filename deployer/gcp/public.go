package gcp

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	v1 "google.golang.org/api/cloudfunctions/v1"
	"google.golang.org/api/run/v2"
)

// Public access is no field of a function, but an IAM policy that can be written
// only once the function stands.
const (
	everyone    = "allUsers"
	invokerGen1 = "roles/cloudfunctions.invoker"
	invokerRun  = "roles/run.invoker"
	// policyVersion is the one that keeps the conditions of others' bindings.
	policyVersion = 3
)

// access says who may call a function.
type access int

const (
	// asDeclared is a public function, or one whose access fnwatch leaves alone.
	asDeclared access = iota
	// neverShared is a function whose policy has yet to be written.
	neverShared
	private
)

func accessOf(public, written bool) access {
	switch {
	case public:
		return asDeclared
	case written:
		return private
	}
	return neverShared
}

func (f *function) wantsPublic() bool { return f.spec.Settings.GCP.Public && !f.spec.CodeOnly }

// readAccess makes a call only if the config asks for a public function.
func (f *function) readAccess(ctx context.Context, s *state) (access, error) {
	if !f.wantsPublic() || s.version == "" {
		return asDeclared, nil
	}
	a, err := f.api(s.generation).access(ctx, s)
	switch {
	case hasStatus(err, http.StatusForbidden), hasStatus(err, http.StatusNotFound):
		return asDeclared, nil
	case err != nil:
		return a, fmt.Errorf("cannot read who may call %s: %w", f.target.Name, err)
	}
	return a, nil
}

// meantPublic reports whether the last deploy of ours was to leave the function public.
func (s *state) meantPublic() bool { return s.labels[publicLabel] != "" }

// open makes a function public if the config asks for that. Somebody may have closed it
// for a reason, so a policy that they wrote gives way only to force.
func (f *function) open(ctx context.Context, s *state, force bool) error {
	switch a, err := f.readAccess(ctx, s); {
	case err != nil, a == asDeclared:
		return err
	case a == private && !force:
		return fmt.Errorf(`somebody has restricted who may call %s, and the config says "public: true"; remove that, or push with --force to let anyone call it`, f.target.Name)
	}
	return f.makePublic(ctx, s)
}

func (f *function) makePublic(ctx context.Context, s *state) error {
	if err := f.pace.write(ctx, func() error { return f.api(s.generation).makePublic(ctx) }); err != nil {
		return fmt.Errorf(`%s cannot be made public as "public: true" asks: %w`, f.target.Name, err)
	}
	return nil
}

func (g gen1) policy(ctx context.Context) (*v1.Policy, error) {
	return fetch(ctx, g.pace, g.functions().GetIamPolicy(g.id()).OptionsRequestedPolicyVersion(policyVersion))
}

func (g gen1) access(ctx context.Context, _ *state) (access, error) {
	policy, err := g.policy(ctx)
	if err != nil {
		return private, err
	}
	public := slices.ContainsFunc(policy.Bindings, func(b *v1.Binding) bool { return b.Role == invokerGen1 && slices.Contains(b.Members, everyone) })
	return accessOf(public, policy.Version != 0 || len(policy.Bindings) > 0), nil
}

func (g gen1) makePublic(ctx context.Context) error {
	policy, err := g.policy(ctx)
	if err != nil {
		return err
	}
	policy.Version = policyVersion
	policy.Bindings = append(policy.Bindings, &v1.Binding{Role: invokerGen1, Members: []string{everyone}})
	_, err = once(ctx, g.functions().SetIamPolicy(g.id(), &v1.SetIamPolicyRequest{Policy: policy}))
	return err
}

func (g cloudRun) policy(ctx context.Context) (*run.GoogleIamV1Policy, error) {
	return fetch(ctx, g.pace, g.clients.run.Services.GetIamPolicy(g.service()).OptionsRequestedPolicyVersion(policyVersion))
}

func (g cloudRun) access(ctx context.Context, s *state) (access, error) {
	if orZero(s.run).InvokerIamDisabled {
		return asDeclared, nil
	}
	policy, err := g.policy(ctx)
	if err != nil {
		return private, err
	}
	public := slices.ContainsFunc(policy.Bindings, func(b *run.GoogleIamV1Binding) bool {
		return b.Role == invokerRun && slices.Contains(b.Members, everyone)
	})
	return accessOf(public, policy.Version != 0 || len(policy.Bindings) > 0), nil
}

func (g cloudRun) makePublic(ctx context.Context) error {
	policy, err := g.policy(ctx)
	if err != nil {
		return err
	}
	policy.Version = policyVersion
	policy.Bindings = append(policy.Bindings, &run.GoogleIamV1Binding{Role: invokerRun, Members: []string{everyone}})
	_, err = once(ctx, g.clients.run.Services.SetIamPolicy(g.service(), &run.GoogleIamV1SetIamPolicyRequest{Policy: policy}))
	return err
}

// A generation 2 function is called through its service, so that policy is the one that counts.
func (g gen2) access(ctx context.Context, s *state) (access, error) {
	return cloudRun(g).access(ctx, s)
}
func (g gen2) makePublic(ctx context.Context) error { return cloudRun(g).makePublic(ctx) }
