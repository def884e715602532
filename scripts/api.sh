#!/usr/bin/env bash
# Fails if the exported Go API could break a program written against the last release.
set -euo pipefail
cd "$(dirname "$0")/.."

: "${PEERS:?names the folder that apidiff is installed in; run \"make api\"}"
released=4f6532d
module=$(go list -m)
apidiff=$PEERS/bin/apidiff

if ! git cat-file -e "$released^{commit}" 2>/dev/null; then
  echo "this clone lacks the released commit, $released; run \"git fetch --unshallow\"" >&2
  exit 1
fi
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
git archive --prefix=source/ "$released" | tar -x -C "$work"

# apidiff names each internal package that it skips, and exits with 0 whatever it finds.
quietly() { "$@" 2> >(grep -v '^Ignoring internal package' >&2); }
(cd "$work/source" && quietly "$apidiff" -m -w "$work/released.api" "$module")
broken=$(quietly "$apidiff" -m -incompatible "$work/released.api" "$module")
if [[ -n $broken ]]; then
  printf 'These changes break programs written against %s:\n%s\n' "$released" "$broken" >&2
  exit 1
fi
echo "The exported API is compatible with $released."
