#!/usr/bin/env bash
# Installs the tools that the tests check fnwatch against, under $PEERS, unless
# they are there already. With no arguments it installs them all.
set -euo pipefail

: "${PEERS:?names the folder to install into; run \"make peers\"}"
repo=$(cd "$(dirname "$0")/.." && pwd)
golangci_lint=2.15.0
x_exp=v0.0.0-20261009195045-ca0d7ba23607

say() { echo "peers: $*" >&2; }
fail() { say "$@"; exit 1; }
have() { command -v "$1" >/dev/null; }

# Everyday tools come from the system, so that the tests meet the ones people have.
system() {
  local tool missing=()
  for tool in git node npm pipenv tmux unzip zip; do
    have "$tool" || missing+=("${tool/node/nodejs}")
  done
  python3 -m pip --version >/dev/null 2>&1 || missing+=(python3-pip)
  ((${#missing[@]})) || return 0
  if ((EUID != 0)) || ! have apt-get; then
    fail "install these with your package manager, then try again: ${missing[*]}"
  fi
  say "installing ${missing[*]}"
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# expose links programs into $PEERS/path. Their own folders stay off PATH, since
# each conda environment brings a python that would hide the machine's.
expose() {
  local program link
  mkdir -p "$PEERS/path"
  for program; do
    link=$PEERS/path/${program##*/}
    [[ -x $link ]] || ln -sf "../$program" "$link"
  done
}

# conda NAME PACKAGE... makes the environment NAME, which has a program of that name.
conda() {
  local name=$1 dir=$PEERS/$1
  shift
  if [[ ! -x $dir/bin/$name ]]; then
    have micromamba ||
      fail "micromamba is needed to install $name; get it with \"brew install micromamba\" or as the mamba project's manual describes, and put it on PATH"
    say "installing $*"
    # An environment cannot be moved into place, so a half-made one is removed instead.
    rm -rf "$dir"
    if ! micromamba create --yes --quiet --prefix "$dir" --override-channels --channel conda-forge "$@"; then
      rm -rf "$dir"
      fail "micromamba could not install $*"
    fi
  fi
  expose "$name/bin/$name"
}

functions_framework() {
  local program=node/node_modules/.bin/functions-framework
  if [[ ! -x $PEERS/$program || ! -d $PEERS/node/node_modules/serverless-http ]]; then
    say "installing the Functions Framework and serverless-http"
    mkdir -p "$PEERS/node"
    npm install --prefix "$PEERS/node" --no-audit --no-fund --ignore-scripts @google-cloud/functions-framework@5 serverless-http@4
  fi
  expose "$program"
}

# The development servers that the benchmark compares dev --local with. No test needs them.
dev_servers() {
  [[ -x $PEERS/dev-servers/node_modules/.bin/nodemon ]] && return
  say "installing serverless-offline and nodemon"
  mkdir -p "$PEERS/dev-servers"
  npm install --prefix "$PEERS/dev-servers" --no-audit --no-fund --ignore-scripts \
    serverless@3 serverless-offline@13 serverless-esbuild@1 esbuild@0.28 nodemon@3
}

# What the sample projects in e2e/testdata/projects depend on. Their tests are offline.
sample_projects() {
  local projects=$repo/e2e/testdata/projects
  if [[ ! -d $PEERS/firebase/node_modules/firebase-functions ]]; then
    say "installing firebase-functions"
    mkdir -p "$PEERS/firebase"
    npm install --prefix "$PEERS/firebase" --no-audit --no-fund --ignore-scripts --omit=optional firebase-functions@6 firebase-admin@13
  fi
  go -C "$projects/sam-go/hello-world" mod download
  # The function does not import the framework's server, so its go.mod lacks what that needs.
  # From cold, the server also takes longer to compile than a test waits.
  local server=github.com/GoogleCloudPlatform/functions-framework-go/funcframework
  mkdir -p "$PEERS/google-go"
  cp "$projects"/google-go/* "$PEERS/google-go"
  go -C "$PEERS/google-go" build -mod=mod . "$server"
}

npm_tree() {
  local dir=$PEERS/npm-tree file current=true
  for file in index.js package.json package-lock.json; do
    cmp -s "$repo/bench/tree/$file" "$dir/$file" || current=false
  done
  $current && return
  say "installing the npm tree of bench/tree"
  rm -rf "$dir.new"
  mkdir -p "$dir.new"
  cp "$repo"/bench/tree/{index.js,package.json,package-lock.json} "$dir.new"
  (cd "$dir.new" && npm ci --no-audit --no-fund --ignore-scripts)
  rm -rf "$dir"
  mv "$dir.new" "$dir"
}

# The first release, built as the Makefile builds today's. The benchmark compares their start-up.
released() {
  local commit=4f6532d dir=$PEERS/released
  [[ -x $dir/fnwatch ]] && return
  say "building fnwatch $commit"
  mkdir -p "$dir/source"
  git -C "$repo" archive "$commit" | tar -x -C "$dir/source"
  CGO_ENABLED=0 go -C "$dir/source" build -buildvcs=false -tags disable_grpc_modules -trimpath -ldflags "-s -w" -o "$dir/" ./cmd/fnwatch
  rm -rf "$dir/source"
}

linter() {
  [[ $("$PEERS/bin/golangci-lint" version --short 2>/dev/null) == "$golangci_lint" ]] && return
  say "installing golangci-lint $golangci_lint"
  GOBIN=$PEERS/bin go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$golangci_lint"
}

apidiff() {
  [[ -x $PEERS/bin/apidiff ]] && return
  say "installing apidiff"
  GOBIN=$PEERS/bin go install "golang.org/x/exp/cmd/apidiff@$x_exp"
}

(($#)) || set -- system aws gcloud terraform uv poetry functions-framework sample-projects npm-tree golangci-lint
mkdir -p "$PEERS"
PEERS=$(cd "$PEERS" && pwd)
for peer; do
  case $peer in
  system) system ;;
  aws)
    conda aws awscli moto flask flask-cors docker-py joserfc
    expose aws/bin/moto_server
    ;;
  gcloud) conda gcloud google-cloud-sdk ;;
  terraform) conda terraform terraform terraform-provider-{aws,archive,external} ;;
  uv) conda uv uv ;;
  poetry) conda poetry poetry poetry-plugin-export ;;
  functions-framework) functions_framework ;;
  dev-servers) dev_servers ;;
  sample-projects) sample_projects ;;
  npm-tree) npm_tree ;;
  released) released ;;
  golangci-lint) linter ;;
  apidiff) apidiff ;;
  *) fail "there is no peer named $peer" ;;
  esac
done
