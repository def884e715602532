#!/bin/sh
# Runs bin/fnwatch on a copy of examples/demo, so that edits leave the checkout
# clean. Arguments go to "fnwatch dev".
set -eu
cd "$(dirname "$0")/.."

[ -d demo ] || cp -R examples/demo demo

echo "Edit and save $PWD/demo/hello/main.go, and watch it deploy." >&2
echo "Call it with: curl http://127.0.0.1:3000/hello/ (dev shows the port, if that one is taken)" >&2
[ ! -t 1 ] || sleep 2 # The panel is about to cover those lines.
cd demo
exec ../bin/fnwatch dev --local "$@"
