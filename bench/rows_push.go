package main

import (
	"context"
	"fmt"
	"time"

	"github.com/fnwatch/fnwatch/ui"
)

// noOpPush compares a push that has nothing to do with a script that cannot tell.
func (b *bench) noOpPush(ctx context.Context) ([]row, error) {
	p, err := b.treeProject(debounce, 1)
	if err != nil {
		return nil, err
	}
	m, err := startMoto(ctx, p)
	if err != nil {
		return nil, err
	}
	defer m.stop()
	p.env = append(p.env, "AWS_ENDPOINT_URL="+m.proxied, "AWS_REGION=us-east-1", "AWS_DEFAULT_REGION=us-east-1",
		"AWS_ACCESS_KEY_ID=testing", "AWS_SECRET_ACCESS_KEY=testing")
	// The CLI is spared the proxy, and has a function of its own.
	aws := func(args ...string) (execution, error) {
		return execute(p.command(ctx, "aws", append(args, "--endpoint-url", m.direct)...))
	}
	zipAndSend := func(args ...string) (time.Duration, error) {
		zip, err := p.plainZip(ctx)
		if err != nil {
			return 0, err
		}
		send, err := aws(append(args, "--function-name", "by-hand", "--zip-file", "fileb://"+peerZip)...)
		return zip.took + send.took, err
	}

	if _, err := aws("iam", "create-role", "--role-name", "bench", "--assume-role-policy-document", "{}"); err != nil {
		return nil, err
	}
	if _, err := zipAndSend("lambda", "create-function", "--runtime", "nodejs22.x", "--handler", "index.handler", "--role", role); err != nil {
		return nil, err
	}
	if _, err := p.fnwatch(ctx, "push", ui.Created); err != nil {
		return nil, err
	}
	m.take()

	var ours, theirs samples
	err = inTurns(b.runs,
		timeOf(ctx, &ours, p.noOpPush),
		timing{&theirs, func() (time.Duration, error) { return zipAndSend("lambda", "update-function-code") }},
	)
	if err != nil {
		return nil, err
	}
	calls := m.take()
	writes := count(calls, func(c call) bool { return c.writes })
	return []row{
		faster("`push` with nothing changed, on moto", ours, "`zip` and `aws`", theirs, 15),
		{
			measure: "Write calls by those pushes",
			figure:  fmt.Sprintf("%d of %d calls", writes, len(calls)),
			target:  "none",
			verdict: metIf(writes == 0),
		},
	}, nil
}

// manyFunctions measures a large project of small functions, and one a tenth its size.
func (b *bench) manyFunctions(ctx context.Context) ([]row, error) {
	tenth := b.functions / 10
	small, _, stopSmall, err := b.deployed(ctx, tenth)
	if err != nil {
		return nil, err
	}
	defer stopSmall()
	large, rec, stopLarge, err := b.deployed(ctx, b.functions)
	if err != nil {
		return nil, err
	}
	defer stopLarge()

	var pushSmall, pushLarge, coldSmall, coldLarge samples
	if err := inTurns(b.runs, timeOf(ctx, &pushSmall, small.noOpPush), timeOf(ctx, &pushLarge, large.noOpPush)); err != nil {
		return nil, err
	}
	calls := rec.take()
	reads := count(calls, func(c call) bool { return c.function() != "" && !c.writes })
	identity := count(calls, func(c call) bool { return c.operation == "sts:GetCallerIdentity" })
	noOp := row{
		measure: fmt.Sprintf("Calls by a `push` of %d functions with nothing changed", b.functions),
		figure:  fmt.Sprintf("%d reads, %d for the identity, %d others", reads/b.runs, identity/b.runs, (len(calls)-reads-identity)/b.runs),
		target:  "one read a function",
		verdict: metIf(reads == b.functions*b.runs && len(calls) == reads+identity),
	}

	oneEdit, err := b.oneEdit(ctx, large, rec)
	if err != nil {
		return nil, err
	}
	if err := inTurns(b.runs, timeOf(ctx, &coldSmall, small.coldBuild), timeOf(ctx, &coldLarge, large.coldBuild)); err != nil {
		return nil, err
	}
	base := fmt.Sprintf("%d functions", tenth)
	return []row{
		oneEdit,
		noOp,
		scales("Time of that `push`", pushLarge, base, pushSmall),
		scales(fmt.Sprintf("Cold `build` of %d functions", b.functions), coldLarge, base, coldSmall),
	}, nil
}

// deployed returns a project of small functions that has been pushed to an emulator.
func (b *bench) deployed(ctx context.Context, functions int) (p *project, rec *recorder, stop func(), err error) {
	if p, err = b.smallProject(debounce, functions); err != nil {
		return nil, nil, nil, err
	}
	if rec, stop, err = b.emulate(p); err != nil {
		return nil, nil, nil, err
	}
	if _, err := p.fnwatch(ctx, "push", ui.Created); err != nil {
		stop()
		return nil, nil, nil, err
	}
	rec.take()
	return p, rec, stop, nil
}

// oneEdit counts the calls that one save under dev causes in a large project.
func (b *bench) oneEdit(ctx context.Context, p *project, rec *recorder) (row, error) {
	dev, err := p.dev(ctx)
	if err != nil {
		return row{}, err
	}
	defer dev.stop()
	rec.take()
	if _, _, err := dev.save(p); err != nil {
		return row{}, err
	}
	dev.stop()
	calls := rec.take()
	own := count(calls, func(c call) bool { return c.function() == first })
	others := count(calls, func(c call) bool { return c.function() != first && c.function() != "" })
	return row{
		measure: fmt.Sprintf("Calls by `dev` when one of %d functions is edited", b.functions),
		figure:  fmt.Sprintf("%d for it, %d for the others", own, others),
		target:  "none for the others",
		verdict: metIf(own > 0 && others == 0),
	}, nil
}
