package cmd

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/config"
	"github.com/fnwatch/fnwatch/internal/lazy"
	"github.com/fnwatch/fnwatch/internal/reconcile"
	"github.com/fnwatch/fnwatch/ui"
)

// A sandbox's name must fit after a function's in both clouds.
const maxSandboxName = 15

var sandboxSyntax = lazy.Regexp(`^[a-z0-9]([a-z0-9-]*[a-z0-9])?$`)

func checkSandboxName(name string) error {
	if len(name) > maxSandboxName || !sandboxSyntax().MatchString(name) {
		return usagef(`%q cannot name a sandbox; use up to %d lower-case letters, digits and inner "-"`, name, maxSandboxName)
	}
	return nil
}

// withSandbox gives a command the flag --sandbox.
func (a *app) withSandbox(command *cobra.Command) *cobra.Command {
	command.Flags().StringVar(&a.sandboxName, "sandbox", "", "work on your own copy of each function, which has this `name` after its own")
	return command
}

// useSandbox turns cfg's functions into their sandboxes, if one was asked for.
func (a *app) useSandbox(cfg *config.Config) error {
	if a.sandboxName == "" {
		return nil
	}
	for i := range cfg.Functions {
		spec := &cfg.Functions[i].Deploy
		spec.Sandbox, spec.CodeOnly, spec.Release = a.sandboxName, false, deployer.Release{}
	}
	return checkSandboxName(a.sandboxName)
}

// checkStage refuses a sandbox in a protected stage, and warns of a stage that was
// probably meant as one: the file does not declare it, and it leads to the shared functions.
func (a *app) checkStage(p project, cfg *config.Config) error {
	if a.sandboxName != "" && cfg.Protected {
		return usagef("%s is protected, so it can have no sandbox; choose another with --stage", cfg.Subject())
	}
	if cfg.Stage == "" || cfg.StageDeclared || a.sandboxName != "" || a.buildsOnly {
		return nil
	}
	other, err := a.load(cfg.Path, config.Options{Stage: cfg.Stage + "x", WithoutEnv: true})
	if err == nil && cfg.AWS == other.AWS && cfg.GCP == other.GCP && slices.EqualFunc(cfg.Functions, other.Functions, sameTarget) {
		p.out.Notify("", ui.Warning, "the config does not declare the stage %s, and no function's name depends on it, so this is the function that everyone shares; "+
			"for a copy of your own, use --sandbox %[1]s", cfg.Stage)
	}
	return nil
}

func sameTarget(a, b config.Function) bool {
	x, y := a.Deploy, b.Deploy
	return x.Name == y.Name && x.Stack == y.Stack && x.LogicalID == y.LogicalID && x.Region == y.Region
}

func (a *app) sandbox() *cobra.Command {
	command := &cobra.Command{
		Use:   "sandbox",
		Short: "List or delete the copies that --sandbox makes",
		Long: `A sandbox is your own copy of a function, which --sandbox NAME creates and works on.
These commands see and delete only functions that carry a sandbox's mark.`,
		Example: `  fnwatch dev --sandbox carol
  fnwatch sandbox list
  fnwatch sandbox rm carol`,
		RunE: a.group,
	}
	command.AddCommand(a.sandboxList(), a.sandboxRemove())
	return command
}

func (a *app) sandboxList() *cobra.Command {
	return &cobra.Command{
		Use:               "list [FN...]",
		Short:             "List each function's sandboxes",
		Example:           `  fnwatch sandbox list`,
		ValidArgsFunction: a.completeFunctions,
		RunE: a.actionWithoutEnv(func(ctx context.Context, args []string) error {
			return a.show(args, a.out().Sandboxes, failure, func(p project) ([]reconcile.Outcome, error) {
				return p.Sandboxes(ctx, p.fns)
			})
		}),
	}
}

func (a *app) sandboxRemove() *cobra.Command {
	return &cobra.Command{
		Use:   "rm NAME [FN...]",
		Short: "Delete a sandbox, and never the function that it copies",
		Example: `  fnwatch sandbox rm carol
  fnwatch sandbox rm carol api`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return usagef("rm needs a sandbox's name; `fnwatch sandbox list` shows them")
			}
			return checkSandboxName(args[0])
		},
		RunE: a.actionWithoutEnv(func(ctx context.Context, args []string) error {
			return a.change(ctx, args[1:], false, func(p project) ([]reconcile.Outcome, error) {
				return p.RemoveSandbox(ctx, p.fns, args[0])
			})
		}),
	}
}
