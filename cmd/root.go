// Package cmd is fnwatch's command line. Each command parses its arguments, names a
// goal for package reconcile, and hands the report to ui.
package cmd

import (
	"context"
	"io"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/fnwatch/fnwatch/internal/reconcile"
	"github.com/fnwatch/fnwatch/ui"
)

// app is what every command shares: the streams and the global flags.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer

	configPath, stage    string
	sandboxName          string
	local, json, verbose bool
	yes, wake            bool

	// interrupted is closed by Ctrl-C, or another signal to end.
	interrupted <-chan struct{}
	// running is set once the command line has been understood.
	running bool
	// withoutEnv is set by a command that sends no setting.
	withoutEnv bool
	// buildsOnly is set for the one command that loads the config and reaches no cloud.
	buildsOnly bool
	// serves is set by a command that serves the local address, and inspected has its debuggers' ports.
	serves bool
	// latency is how long the local cloud takes over each creation or update.
	latency   time.Duration
	inspected map[string]int
	printer   *ui.Printer
}

// Main runs the process's command line, and returns its exit code.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	context.AfterFunc(ctx, stop) // a second interrupt ends the process at once
	a := &app{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr}
	return a.run(ctx, os.Args[1:])
}

func (a *app) run(ctx context.Context, args []string) int {
	a.interrupted = ctx.Done()
	root := a.root()
	root.SetArgs(args)
	command, err := root.ExecuteContextC(ctx)
	if err != nil && !a.running {
		// Parsing may have stopped before it reached --json.
		a.json = a.json || slices.Contains(args, "--json")
		err = usagef("%w\nSee `%s --help`.", err, command.CommandPath())
	}
	return a.exit(ctx, err)
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "fnwatch",
		Short: "Push functions to AWS Lambda and Google Cloud Functions on save",
		Long: `fnwatch builds a deterministic zip of each function, and pushes it in place when,
and only when, its content differs from what is deployed.

FN is a key under "functions" in fnwatch.yaml, or a glob of keys; none means all.

Exit codes: 0 done; 1 a build, deploy or invocation failed; 2 bad usage or config;
3 changes pending (diff --exit-code); 4 stopped on drift; 130 interrupted.`,
		Example: `  fnwatch init --example && fnwatch dev --local   # try it, with no account
  fnwatch init --from-aws orders-api              # adopt a function that you have
  fnwatch push --stage prod`,
		Version:           releaseVersion(),
		RunE:              a.group,
		PersistentPreRunE: refuseEmptyFlags,
		SilenceErrors:     true,
		SilenceUsage:      true,
	}
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	flags := root.PersistentFlags()
	flags.StringVarP(&a.configPath, "config", "c", "", "the config `file` (default: the nearest fnwatch.yaml or .yml upward)")
	flags.StringVar(&a.stage, "stage", "", "the stage to use, by `name` (default: $FNWATCH_STAGE)")
	flags.BoolVar(&a.local, "local", false, "use the built-in local cloud")
	flags.BoolVar(&a.json, "json", false, "print only JSON on stdout")
	flags.BoolVarP(&a.verbose, "verbose", "v", false, "show every stage, and lists in full")
	flags.BoolVarP(&a.yes, "yes", "y", false, "write to a protected stage without asking")
	must(root.MarkPersistentFlagFilename("config", "yaml", "yml"))
	must(root.RegisterFlagCompletionFunc("stage", a.completeStages))

	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Deploying:", []*cobra.Command{a.withSandbox(a.dev()), a.withSandbox(a.push()), a.withSandbox(a.diff()), a.withSandbox(a.status()), a.build(), a.sandbox()}},
		{"Releasing:", []*cobra.Command{a.promote(), a.alias(), a.rollback(), a.restore(), a.history(), a.prune()}},
		{"Running:", []*cobra.Command{a.withSandbox(a.invoke()), a.withSandbox(a.logs()), a.emulator()}},
		{"Setting up:", []*cobra.Command{a.init(), a.doctor(), a.version()}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, command := range group.commands {
			command.GroupID = group.title
			root.AddCommand(command)
		}
	}
	root.InitDefaultCompletionCmd()
	completion, _, err := root.Find([]string{"completion"})
	must(err)
	completion.RunE, completion.Example = a.group, "  source <(fnwatch completion bash)"
	return root
}

// action adapts a command's work to cobra.
func (a *app) action(work func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		a.running, a.buildsOnly = true, command.Name() == "build"
		return work(command.Context(), args)
	}
}

// actionWithoutEnv is action for a command that needs no function's env, nor the
// variables that fill it.
func (a *app) actionWithoutEnv(work func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return a.action(func(ctx context.Context, args []string) error {
		a.withoutEnv = true
		return work(ctx, args)
	})
}

// out returns the printer, which can be made only once the flags are known.
func (a *app) out() *ui.Printer {
	if a.printer == nil {
		a.printer = ui.NewPrinter(a.untilInterrupted(a.stdout), a.untilInterrupted(a.stderr), ui.Options{
			JSON:    a.json,
			Verbose: a.verbose,
			Color:   isScreen(a.stdout) && os.Getenv("NO_COLOR") == "",
			Live:    isScreen(a.stderr) && !reconcile.InCI(),
		})
	}
	return a.printer
}

// interactive reports whether there is someone at stdin to ask.
func (a *app) interactive() bool {
	file, ok := a.stdin.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// isScreen reports whether w is a terminal that can be drawn on.
func isScreen(w io.Writer) bool { return isTerminal(w) && os.Getenv("TERM") != "dumb" }

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// must is for cobra's calls that fail only on a misspelt name.
func must(err error) {
	if err != nil {
		panic(err)
	}
}
