VERSION ?= 0.1.0

# One set of build flags, so that every target shares one build cache.
export CGO_ENABLED := 0
export GOFLAGS += -trimpath

# Where hack/tools.sh unpacks the node's programs that the machine lacks.
export PATH := $(PATH):/usr/sbin:/sbin:$(CURDIR)/.tools/debian/bin
export CNI_PATH ?= $(CURDIR)/.tools/debian/root/usr/lib/cni

MODULES := $(dir $(wildcard go.mod e2e/go.mod hack/*/go.mod))
include internal/testing/apiserver/versions.env
LINTER := $(CURDIR)/.tools/golangci-lint-$(GOLANGCI_LINT)/bin/golangci-lint

.PHONY: help
help: ## List the targets
	@awk -F':.*## ' '/^[a-z0-9-]+:.*## / {printf "  %-12s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

.PHONY: build
build: ## Build bin/lbshim
	go build -ldflags '-X main.version=$(VERSION)' -o bin/lbshim ./cmd/lbshim

.PHONY: lint
lint: ## Run go vet and golangci-lint on every module, and actionlint on the workflows
	@hack/tools.sh lint
	.tools/actionlint-$(ACTIONLINT)/bin/actionlint
	@set -e; for module in $(MODULES); do \
		echo "lint $$module"; \
		(cd $$module && go vet ./... && $(LINTER) run --config $(CURDIR)/.golangci.yml ./...); \
	done

.PHONY: test
test: tools ## Run the unit tests and those against a real API server (no root)
	CGO_ENABLED=1 go test -race -timeout 20m ./...
	go test -C hack/image ./...
	go test -C e2e ./sarif

.PHONY: tools
tools: ## Fetch the programs that `make test` needs into .tools
	@hack/tools.sh control-plane old-api-servers helm helm3 promtool test-data

IMAGE ?= localhost:5000/lbshim
ARCHS ?= amd64,arm64
IMAGE_BUILDER = go run -C hack/image . -version $(VERSION) -repository '$(IMAGE)' -arch $(ARCHS)

.PHONY: image
image: ## Build dist/lbshim-image-VERSION.tar, an OCI archive for amd64 and arm64
	$(IMAGE_BUILDER) -archive '$(CURDIR)/dist/lbshim-image-$(VERSION).tar'

.PHONY: push
push: ## Build the image and push it: make push IMAGE=registry.example.com/lbshim
	$(if $(filter file,$(origin IMAGE)),$(error name your registry: make push IMAGE=registry.example.com/lbshim))
	$(IMAGE_BUILDER) -push

HELM := $(CURDIR)/.tools/helm-$(HELM4)/bin/helm
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64

.PHONY: dist
dist: image ## Build the binaries, the image, the chart and their checksums into dist/
	@hack/tools.sh helm
	VERSION=$(VERSION) PLATFORMS='$(PLATFORMS)' HELM='$(HELM)' \
		CHART_IMAGE='$(if $(filter file,$(origin IMAGE)),,$(IMAGE))' hack/dist.sh

RELEASE ?= lbshim
NAMESPACE ?= lbshim

.PHONY: deploy
deploy: ## Push the image and install it in the current kube context: make deploy IMAGE=... [VALUES=values.yaml]
	$(if $(filter file,$(origin IMAGE)),$(error name your registry: make deploy IMAGE=registry.example.com/lbshim))
	@hack/tools.sh helm
	IMAGE='$(IMAGE)' VERSION=$(VERSION) RELEASE='$(RELEASE)' NAMESPACE='$(NAMESPACE)' VALUES='$(VALUES)' HELM='$(HELM)' \
		hack/deploy.sh $(IMAGE_BUILDER) -push

.PHONY: e2e
e2e: ## Run the tests on a real cluster (Linux, root); RUN=TestName picks some
	@hack/tools.sh control-plane helm node backends old-kubernetes
	@go mod download # The upgrade test builds the released commit where there is no network.
	go test -C e2e -count=1 -timeout 30m -v -run '$(RUN)' .

.PHONY: conformance
conformance: ## Run the vendors' real controllers (Linux, root): make conformance CONTROLLERS=DIR [RUN=TestName] [RECORD=true]
	$(if $(CONTROLLERS),,$(error name the folder that holds the controllers: make conformance CONTROLLERS=DIR))
	@hack/tools.sh control-plane helm node
	@# The suite builds these where there is no network, so fetch their modules now.
	@{ go list -deps ./cmd/lbshim && go list -C hack/image -deps . && go list -C e2e -deps ./cmd/workload; } >/dev/null
	go test -C e2e -count=1 -timeout 60m -v -run '$(RUN)' ./conformance -controllers '$(abspath $(CONTROLLERS))' -record=$(or $(RECORD),false)

.PHONY: demo
demo: ## Show the fault and its cure on a cluster of its own; with real packets on Linux as root
	@hack/tools.sh control-plane helm
	@if [ "$$(uname)" = Linux ] && [ "$$(id -u)" = 0 ]; then hack/tools.sh node || true; fi
	@echo "Building the demo (a few minutes the first time)"
	@go build -C e2e -o ../bin/demo ./cmd/demo
	@bin/demo

SOAK ?= 20m

.PHONY: soak
soak: ## Roll the pods under load for SOAK (20m) and check every stored revision (Linux, root)
	@hack/tools.sh control-plane helm node
	go test -C e2e -count=1 -timeout 0 -v -run TestSoak . -soak $(SOAK)

.PHONY: bench
bench: tools ## Measure latency, repair time, memory and `lbshim check` (about 15 minutes, on a quiet Linux machine)
	go test -p 1 -run '^$$' -bench . -benchmem -count 3 ./webhook ./internal/cli/check
	go run -C e2e ./cmd/bench
