package gcp

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/lazy"
)

const (
	// sandboxLabel and ownerLabel are a sandbox's mark.
	sandboxLabel = labelPrefix + "sandbox"
	ownerLabel   = labelPrefix + "sandbox-of"
	// signatureVariable tells the Functions Framework to expect events, as a trigger would.
	signatureVariable = "FUNCTION_SIGNATURE_TYPE"
)

var sandboxName = lazy.Regexp(`^[a-z0-9]([a-z0-9-]*[a-z0-9])?$`)

func sandboxFunction(owner, sandbox string) string { return owner + "-sbx-" + sandbox }

func sandboxMark(owner, sandbox string) map[string]string {
	return map[string]string{ownerLabel: strings.ToLower(owner), sandboxLabel: sandbox}
}

// isSandbox reports whether labels mark that sandbox of owner.
func isSandbox(labels map[string]string, owner, sandbox string) bool {
	return sandbox != "" && labels[sandboxLabel] == sandbox && labels[ownerLabel] == strings.ToLower(owner)
}

// sandbox returns a sandbox of f, or with an empty name the function itself. It
// does not share the function's public access, nor its fixed object, which the
// sandbox's code would overwrite.
func (f *function) sandbox(name string) (*function, error) {
	other := *f
	other.last, other.spec.Sandbox, other.target.Name = nil, name, f.spec.Name
	if name == "" {
		return &other, nil
	}
	other.target.Name = sandboxFunction(f.spec.Name, name)
	other.spec.CodeOnly, other.spec.Settings.GCP.Public, other.spec.Settings.GCP.Object = false, false, ""
	if !sandboxName().MatchString(name) || !functionName().MatchString(other.target.Name) {
		return nil, fmt.Errorf("%q cannot name a sandbox of %s; use lower-case letters, digits and hyphens, and few enough that %s has at most 63", name, f.spec.Name, other.target.Name)
	}
	return &other, nil
}

// readOwner reads the function that the sandbox f copies, and what calls that function.
func (f *function) readOwner(ctx context.Context) (*state, trigger, error) {
	owner, _ := f.sandbox("") // only a name can be refused
	s, err := owner.read(ctx)
	if err != nil || !s.exists {
		return s, f.declaredTrigger(), err
	}
	t, err := owner.triggerOf(ctx, s)
	if hasStatus(err, http.StatusForbidden) {
		return s, f.declaredTrigger(), nil
	}
	return s, t, err
}

// readSandbox checks the mark of a sandbox, and gives one that is yet to work the
// settings of the function that it copies.
func (f *function) readSandbox(ctx context.Context, s *state) error {
	if s.exists && !isSandbox(s.labels, f.spec.Name, f.spec.Sandbox) {
		return fmt.Errorf("%s exists, and fnwatch did not make it as a sandbox of %s; choose another name for the sandbox", f.target.Name, f.spec.Name)
	}
	if !s.neverWorked() {
		return nil
	}
	owner, t, err := f.readOwner(ctx)
	if err != nil {
		return err
	}
	if !s.exists {
		s.generation, s.first, s.second, s.run = owner.generation, owner.first, owner.second, owner.run
	}
	s.settings, s.kmsKey = owner.settings, owner.kmsKey
	s.settings.handler = cmp.Or(s.settings.handler, f.spec.Name)
	s.settings.labels = maps.Clone(owner.labels)
	maps.DeleteFunc(s.settings.labels, func(name, _ string) bool {
		return slices.ContainsFunc([]string{labelPrefix, "goog-", "deployment", "firebase"}, func(tool string) bool { return strings.HasPrefix(name, tool) })
	})
	if t.isHTTP() {
		return nil
	}
	if s.generation == 1 {
		return fmt.Errorf("%s can have no sandbox: on generation 1 an event function cannot exist without its trigger; try it with --local", f.spec.Name)
	}
	s.settings.env = overlay(s.settings.env, map[string]string{signatureVariable: "cloudevent"})
	return nil
}

func (f *function) Sandboxes(ctx context.Context) (sandboxes []deployer.Sandbox, err error) {
	defer f.conceal(ctx, &err)
	consider := func(name, updated string, labels map[string]string) {
		sandbox := labels[sandboxLabel]
		function := sandboxFunction(f.spec.Name, sandbox)
		if isSandbox(labels, f.spec.Name, sandbox) && serviceID(shortName(name)) == serviceID(function) {
			sandboxes = append(sandboxes, deployer.Sandbox{Name: sandbox, Function: function, Modified: parseTime(updated), Record: readRecord(labels)})
		}
	}
	functionsErr := eachPage(func(token string) (string, error) {
		page, err := fetch(ctx, f.pace, gen2{f}.functions().List(f.location()).PageToken(token))
		for _, fn := range orZero(page).Functions {
			consider(fn.Name, fn.UpdateTime, fn.Labels)
		}
		return orZero(page).NextPageToken, err
	})
	servicesErr := eachPage(func(token string) (string, error) {
		page, err := fetch(ctx, f.pace, f.clients.run.Services.List(f.location()).PageToken(token))
		for _, service := range orZero(page).Services {
			if !managedByFunctions(service) {
				consider(service.Name, service.UpdateTime, service.Labels)
			}
		}
		return orZero(page).NextPageToken, err
	})
	// A project may have the API that the function does not use switched off.
	needed, other := functionsErr, servicesErr
	if f.generation() == onRun {
		needed, other = other, needed
	}
	if hasStatus(other, http.StatusForbidden) {
		other = nil
	}
	if err := cmp.Or(needed, other); err != nil {
		return nil, fmt.Errorf("cannot list the sandboxes of %s: %w", f.spec.Name, err)
	}
	slices.SortFunc(sandboxes, func(a, b deployer.Sandbox) int { return strings.Compare(a.Name, b.Name) })
	return sandboxes, nil
}

func (f *function) DeleteSandbox(ctx context.Context, name string) (err error) {
	defer f.conceal(ctx, &err)
	sandbox, err := f.sandbox(name)
	if err != nil {
		return err
	}
	s, err := sandbox.find(ctx)
	if err != nil {
		return err
	}
	if !isSandbox(s.labels, f.spec.Name, name) {
		return fmt.Errorf("%s has no sandbox %q; `fnwatch sandbox list` shows those that it has", f.spec.Name, name)
	}
	api := sandbox.api(s.generation)
	if err := f.perform(ctx, api.operation, func() (operation, error) { return api.delete(ctx, s) }); err != nil {
		return fmt.Errorf("cannot delete %s: %w", sandbox.target.Name, err)
	}
	return nil
}
