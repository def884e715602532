#!/bin/sh
# Shows that the model test can fail: plants one bug at a time, through go's
# -overlay so that the tree is left alone, and expects the test to catch each.
set -eu
cd "$(dirname "$0")/.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# plant DESCRIPTION FILE SED-SCRIPT [TEST]
plant() {
	test=${4:-TestModel}
	sed "$3" "$2" >"$scratch/planted.go"
	if cmp -s "$2" "$scratch/planted.go"; then
		echo "$1: $2 has changed, and the bug no longer fits; update $0" >&2
		exit 1
	fi
	printf '{"Replace": {"%s": "%s"}}' "$PWD/$2" "$scratch/planted.go" >"$scratch/overlay.json"
	go test ./e2e -overlay "$scratch/overlay.json" -failfast -run "^$test\$" -schedules 2000 -teams 200 >"$scratch/log" 2>&1 || true

	# Seeds start at 1, so the lowest that fails is how many schedules it took.
	seed=$(sed -n "s|.*--- FAIL: $test/seed=\\([0-9]*\\) .*|\\1|p" "$scratch/log" | sort -n | head -n 1)
	if [ -z "$seed" ]; then
		cat "$scratch/log" >&2
		echo "$1: not caught" >&2
		exit 1
	fi
	echo "$1: caught by schedule $seed"
	sed -n "\\|--- FAIL: $test/seed=$seed |{n;p;}" "$scratch/log"
}

plant "A failed update counts as deployed" deployer/plan.go \
	'/s.Code = s.Code || state.Failure != ""/d'
plant "An upload is not recorded before it begins" internal/ledger/memory.go \
	'/m.Attempts = appendLast(m.Attempts, store.Content(f.Package)/d'
plant "A code update is not guarded by revision id" deployer/aws/deploy.go \
	's/FunctionName: &f.target.Name, RevisionId: before.RevisionId,/FunctionName: \&f.target.Name,/'
plant "A deploy is not announced in the record" internal/plan/record.go \
	's/d.add(Announce{r})/_ = r/' TestModelOfATeam
plant "A sandbox is reported as deleted, and stays" internal/reconcile/sandbox.go \
	's/return owner.DeleteSandbox(ctx, name)/_ = owner; return nil/'
plant "A sandbox is sent its code on every push" internal/plan/ship.go \
	's/d.needed, err = deployer.Plan(d.want, state, memory)/&; d.needed.Code = d.needed.Code || d.Spec.Sandbox != ""/'
