#!/bin/sh
# Runs a command where it can find the tools that peers.sh installed under $PEERS.
set -eu

peers=$(cd "${PEERS:?names the folder that \"make peers\" filled}" && pwd)

# The peers go first, so that another aws or terraform on the machine is not tested in their place.
export PATH="$peers/path:$PATH"
export CLOUDSDK_PYTHON="$peers/gcloud/bin/python3"
export FNWATCH_TERRAFORM_PLUGINS="$peers/terraform/plugins"
export FNWATCH_FIREBASE_MODULES="$peers/firebase/node_modules"
export FNWATCH_NPM_TREE="$peers/npm-tree"
export FNWATCH_DEV_SERVERS="$peers/dev-servers"
export FNWATCH_RELEASED="$peers/released/fnwatch"
exec "$@"
