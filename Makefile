# "make help" lists the targets. build, demo, test and install need only Go.

# Where "make peers" puts the independent tools that the tests check fnwatch against.
PEERS ?= $(HOME)/.cache/fnwatch-peers
VERSION ?= $(shell git describe --tags --dirty 2>/dev/null || echo dev)
COMMIT ?= $(shell git rev-parse --short HEAD 2>/dev/null)
DIST_TARGETS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64
PACKAGES ?= ./...
# The soak's checkouts are kept in memory where that is possible.
SOAK_DIR ?= $(firstword $(wildcard /dev/shm) $(TMPDIR) /tmp)

# disable_grpc_modules leaves out a part of Google's storage client that fnwatch never calls.
BUILD_FLAGS = -tags disable_grpc_modules -trimpath -ldflags \
	"-s -w -X github.com/fnwatch/fnwatch/cmd.version=$(VERSION) -X github.com/fnwatch/fnwatch/cmd.commit=$(COMMIT)"
TEST_FLAGS = $(if $(filter 1,$(RACE)),-race -timeout 60m)
INSTALL_PEERS = PEERS="$(PEERS)" scripts/peers.sh
WITH_PEERS = PEERS="$(PEERS)" scripts/with-peers.sh

.PHONY: build demo install dist test test-peers test-cloud soak lint api peers bench screenshot clean help

build: ## Build bin/fnwatch
	CGO_ENABLED=0 go build $(BUILD_FLAGS) -o bin/ ./cmd/fnwatch

demo: build ## Open "fnwatch dev --local" on an example project in ./demo
	@scripts/demo.sh $(ARGS)

install: ## Install fnwatch in Go's bin folder
	CGO_ENABLED=0 go install $(BUILD_FLAGS) ./cmd/fnwatch

dist: ## Write release archives and checksums to dist/ (DIST_TARGETS=linux/amd64 narrows it)
	VERSION="$(VERSION)" TARGETS="$(DIST_TARGETS)" scripts/dist.sh $(BUILD_FLAGS)

test: ## Run the tests (RACE=1 adds the race detector)
	go test $(TEST_FLAGS) $(PACKAGES) $(ARGS)

test-peers: peers ## Run them along with those against moto, aws, gcloud, Terraform and the rest
	$(WITH_PEERS) go test -tags peers $(TEST_FLAGS) $(PACKAGES) $(ARGS)

test-cloud: ## Test against a real AWS account or Google project, after asking (ARGS=-help lists the options)
	go run ./internal/cloudtest/run $(ARGS)

soak: ## Run the model and crash tests at length
	GOGC=400 TMPDIR=$(SOAK_DIR) go test $(TEST_FLAGS) ./e2e -run 'TestModel|TestCrash' -timeout 0 -schedules 100000 -teams 10000 -crashes 500

lint: ## Run golangci-lint, and go vet for Linux, macOS and Windows
	@$(INSTALL_PEERS) golangci-lint
	"$(PEERS)/bin/golangci-lint" run --allow-serial-runners --build-tags peers $(PACKAGES)
	for os in linux darwin windows; do GOOS=$$os go vet -tags peers $(PACKAGES) || exit; done

api: ## Check that the exported Go API still serves programs written against the last release
	@$(INSTALL_PEERS) apidiff
	@PEERS="$(PEERS)" scripts/api.sh

peers: ## Install whatever test-peers and lint need and do not have yet
	@$(INSTALL_PEERS)

bench: build ## Measure fnwatch beside zip and the aws CLI (ARGS=-help lists the options)
	@$(INSTALL_PEERS) system aws npm-tree functions-framework dev-servers released
	@$(WITH_PEERS) go run ./bench $(ARGS)

screenshot: ## Redraw the README's picture of the panel
	@$(INSTALL_PEERS) system
	$(WITH_PEERS) go test -tags peers ./e2e -run TestScreenshot -screenshot

clean: ## Remove bin/ and dist/. The demo, which may hold your edits, and the peers stay
	rm -rf bin dist

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "%-12s%s\n", $$1, $$2 }' Makefile
