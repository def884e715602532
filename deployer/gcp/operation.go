package gcp

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/poll"
)

// The gRPC codes that an operation fails with.
const (
	codeUnknown           = 2
	codeAlreadyExists     = 6
	codeResourceExhausted = 8
	codeAborted           = 10
	codeUnavailable       = 14
)

// operation is one look at a write that Google has accepted.
type operation struct {
	name  string
	done  bool
	stage string
	// version is what a deploy that worked has made, if Google says.
	version  string
	buildLog string
	// code is a gRPC code, and zero unless the write failed.
	code    int64
	message string
}

// perform makes a write that is not a deploy, and waits for its operation, which look reads.
func (f *function) perform(ctx context.Context, look operationReader, write func() (operation, error)) error {
	var op operation
	err := f.pace.write(ctx, func() (err error) {
		op, err = write()
		return err
	})
	if err != nil {
		return err
	}
	return f.finish(ctx, op, look)
}

type operationReader func(ctx context.Context, name string) (operation, error)

// finish polls an operation to its end, and returns its failure.
func (f *function) finish(ctx context.Context, op operation, look operationReader) error {
	return poll.Until(ctx, f.pace.pollEvery, func() (_ bool, err error) {
		if !op.done {
			op, err = look(ctx, op.name)
		}
		if err == nil && op.code != 0 {
			err = op.err()
		}
		return op.done, err
	})
}

func (op operation) err() error {
	text := strings.TrimSpace(op.message)
	if text == "" {
		text = fmt.Sprintf("the deploy failed with code %d", op.code)
	}
	if op.buildLog != "" && !strings.Contains(text, op.buildLog) {
		text += "\nBuild log: " + op.buildLog
	}
	switch {
	case op.code == codeAlreadyExists:
		return deployer.Errorf(deployer.ErrChanged, "%s", text)
	case op.code == codeResourceExhausted, op.code == codeAborted, op.code == codeUnavailable,
		strings.Contains(text, "Failed to retrieve function source code"):
		return deployer.Errorf(deployer.ErrTransient, "%s", text)
	}
	return errors.New(text)
}

// buildLog returns the console's address for projects/P/locations/R/builds/ID.
func buildLog(build string) string {
	parts := strings.Split(build, "/")
	if len(parts) != 6 {
		return ""
	}
	return fmt.Sprintf("https://console.cloud.google.com/cloud-build/builds;region=%s/%s?project=%s", parts[3], parts[5], parts[1])
}
