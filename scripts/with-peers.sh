#!/bin/sh
# Runs a command where it can find the tools that peers.sh installed under $PEERS.
set -eu

peers=$(cd "${PEERS:?names the folder that \"make peers\" filled}" && pwd)

# They go last: the conda environments bring a python that must not hide the machine's.
for dir in aws/bin gcloud/bin terraform/bin uv/bin node/node_modules/.bin; do
  PATH=$PATH:$peers/$dir
done
export PATH
export CLOUDSDK_PYTHON="$peers/gcloud/bin/python3"
export FNWATCH_TERRAFORM_PLUGINS="$peers/terraform/plugins"
export FNWATCH_NPM_TREE="$peers/npm-tree"
exec "$@"
