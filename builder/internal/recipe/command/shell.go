package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"

	"github.com/fnwatch/fnwatch/builder/internal/recipe/tool"
	"github.com/fnwatch/fnwatch/internal/proc"
)

// The statuses that shells give to a program that they could not run.
const (
	cannotRun interp.ExitStatus = 126
	notFound  interp.ExitStatus = 127
)

// execute runs the command in a built-in shell, which is the same on every OS.
func (r *Recipe) execute(ctx context.Context) error {
	script, err := parse(r.Command)
	if err != nil {
		return err
	}
	group, err := proc.NewGroup(proc.SpareDaemons)
	if err != nil {
		return err
	}
	defer group.Close()

	var log tool.Log
	env := append(os.Environ(),
		"FNWATCH_RUNTIME="+r.Runtime,
		"FNWATCH_ARCHITECTURE="+cmp.Or(r.Architecture, "x86_64"))
	if r.Stage != "" {
		env = append(env, "STAGE="+r.Stage, "FNWATCH_STAGE="+r.Stage)
	}
	shell, err := interp.New(
		interp.Dir(r.Src),
		interp.Env(expand.ListEnviron(env...)),
		interp.StdIO(nil, &log, &log),
		interp.Params("-e", "-o", "pipefail"), // half a build must not ship because its last step worked
		interp.ExecHandlers(func(interp.ExecHandlerFunc) interp.ExecHandlerFunc {
			return func(ctx context.Context, args []string) error { return spawn(ctx, group, args) }
		}),
	)
	if err != nil {
		return err
	}

	timeout := cmp.Or(r.Timeout, defaultTimeout)
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err = shell.Run(limited, script)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case limited.Err() != nil:
		err = fmt.Errorf("the command was stopped after %s; if it needs longer, raise \"timeout\" under \"build\"", timeout)
	case err != nil:
		err = fmt.Errorf("the command failed (%w)", err)
	default:
		return nil
	}
	if output := log.String(); output != "" {
		return fmt.Errorf("%w:\n%s", err, output)
	}
	return err
}

func parse(command string) (*syntax.File, error) {
	script, err := syntax.NewParser().Parse(strings.NewReader(command), "command")
	if err != nil {
		return nil, fmt.Errorf("the command is not valid shell: %w", err)
	}
	return script, nil
}

// namedVariables returns, as NAME=value, the environment that the command's text reads.
func (r *Recipe) namedVariables() []string {
	script, err := parse(r.Command)
	if err != nil {
		return nil // running it reports that
	}
	var named []string
	for node := range syntax.Preorder(script) {
		if use, ok := node.(*syntax.ParamExp); ok && use.Param != nil {
			named = append(named, use.Param.Value+"="+os.Getenv(use.Param.Value))
		}
	}
	return named
}

// spawn runs one of the shell's programs inside group.
func spawn(ctx context.Context, group *proc.Group, args []string) error {
	shell := interp.HandlerCtx(ctx)
	program, err := interp.LookPathDir(shell.Dir, shell.Env, args[0])
	if err != nil {
		fmt.Fprintln(shell.Stderr, missing(args[0], err))
		return notFound
	}
	run := func(program string, args ...string) error {
		cmd := exec.CommandContext(ctx, program)
		cmd.Args, cmd.Dir, cmd.Env = args, shell.Dir, exported(shell.Env)
		cmd.Stdin, cmd.Stdout, cmd.Stderr = shell.Stdin, shell.Stdout, shell.Stderr
		return group.Run(cmd)
	}
	err = run(program, args...)
	if errors.Is(err, syscall.ENOEXEC) { // a script with no #! line
		err = run("/bin/sh", append([]string{"sh", program}, args[1:]...)...)
	}
	if err == nil || ctx.Err() != nil {
		return ctx.Err()
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && uint8(exit.ExitCode()) != 0 {
		return interp.ExitStatus(exit.ExitCode())
	}
	fmt.Fprintln(shell.Stderr, err)
	return cannotRun
}

// exported returns the variables that programs inherit.
func exported(env expand.Environ) []string {
	// Each also yields values that an inner scope has since replaced or unset.
	entries := []string{}
	for name := range env.Each {
		if v := env.Get(name); v.IsSet() && v.Exported && v.Kind == expand.String {
			entries = append(entries, name+"="+v.String())
		}
	}
	return entries
}

// missing explains a program that the shell did not find.
func missing(program string, err error) error {
	if strings.ContainsAny(program, `/\`) {
		return err
	}
	return fmt.Errorf("%s is not on PATH; install it, or add its folder to PATH", program)
}

// Toolchain returns the program that the command starts with, and an error if
// it is not installed. The name is empty if only running the command would tell.
func (r *Recipe) Toolchain() (string, error) {
	script, err := parse(r.Command)
	if err != nil {
		return "command", err
	}
	var first string
	for node := range syntax.Preorder(script) {
		if _, defines := node.(*syntax.FuncDecl); defines {
			break
		}
		if call, ok := node.(*syntax.CallExpr); ok {
			if len(call.Assigns) == 0 { // an assignment could be to PATH
				first = call.Args[0].Lit()
			}
			break
		}
	}
	if first == "" || interp.IsBuiltin(first) {
		return "", nil
	}
	if _, err := interp.LookPathDir(r.Src, expand.ListEnviron(os.Environ()...), first); err != nil {
		return first, missing(first, err)
	}
	return first, nil
}
