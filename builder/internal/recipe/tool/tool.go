// Package tool runs the programs that recipes need, so that nothing they start
// outlives the build.
package tool

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"strings"

	"github.com/fnwatch/fnwatch/internal/proc"
)

// Program is an installed compiler or installer.
type Program struct {
	Path string
	// Args precede those of every call, as "-m pip" does.
	Args []string
	Dir  string
	// Env is added to the environment.
	Env []string
}

// Run calls the program and returns its standard output. If it fails, the
// error is a [*Failure], or the context's.
func (p Program) Run(ctx context.Context, args ...string) ([]byte, error) {
	var stdout bytes.Buffer
	var stderr Log
	cmd := exec.CommandContext(ctx, p.Path, p.Args...)
	cmd.Args = append(cmd.Args, args...)
	cmd.Dir = p.Dir
	cmd.Env = append(cmd.Environ(), p.Env...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	switch err := proc.Run(cmd); {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil:
		return nil, &Failure{Output: stderr.String(), Err: err}
	}
	return stdout.Bytes(), nil
}

// Failure is a program's own account of why it failed.
type Failure struct {
	Output string
	Err    error
}

// Error returns what the program printed, or how it ended if it was silent.
func (f *Failure) Error() string {
	if f.Output == "" {
		return f.Err.Error()
	}
	return f.Output
}

// Unwrap returns how the program ended.
func (f *Failure) Unwrap() error { return f.Err }

// Environ returns the environment's entries whose names start with a prefix.
func Environ(prefixes ...string) []string {
	var entries []string
	for _, entry := range os.Environ() {
		for _, prefix := range prefixes {
			if strings.HasPrefix(entry, prefix) {
				entries = append(entries, entry)
			}
		}
	}
	return entries
}
