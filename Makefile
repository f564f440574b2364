# make demo and make test need only Go. make lint needs shellcheck, Node.js and npm too; its other tools, and those of make generate, are built into .bin.

GO ?= go
BIN := $(CURDIR)/.bin
PREFIX ?= /usr/local

# Each tool's file carries its version, so that a new version is built anew.
BUF := $(BIN)/buf@v1.75.0/buf
PROTOC_GEN_GO := $(BIN)/protoc-gen-go@v1.36.12/protoc-gen-go
PROTOC_GEN_GRPC := $(BIN)/protoc-gen-go-grpc@v1.6.2/protoc-gen-go-grpc
GOLANGCI_LINT := $(BIN)/golangci-lint@v2.15.0/golangci-lint

$(BUF): PACKAGE := github.com/bufbuild/buf/cmd
$(PROTOC_GEN_GO): PACKAGE := google.golang.org/protobuf/cmd
$(PROTOC_GEN_GRPC): PACKAGE := google.golang.org/grpc/cmd
$(GOLANGCI_LINT): PACKAGE := github.com/golangci/golangci-lint/v2/cmd

GENERATORS := $(BUF) $(PROTOC_GEN_GO) $(PROTOC_GEN_GRPC)
GENERATE := cd proto && PATH="$(dir $(PROTOC_GEN_GO)):$(dir $(PROTOC_GEN_GRPC)):$$PATH" $(BUF) generate

# The race detector needs cgo, which Go turns off where there is no C compiler.
RACE = $(if $(filter 1,$(shell $(GO) env CGO_ENABLED)),-race,$(warning no C compiler, so the race detector is off))

# make test-hadoop runs these parts.
PARTS ?= scheduler wire cli amrm spark failover rest
# The part scheduler compares this many random scenarios, and the files in the folder CONFIGS if it exists.
SCENARIOS ?= 100
CONFIGS ?=

# make fuzz gives each target this long.
FUZZTIME ?= 20s

# make dist builds for these.
PLATFORMS ?= linux/amd64 linux/arm64 darwin/arm64 darwin/amd64

# Go stamps the version, from the clone's tag or commit.
BUILD := CGO_ENABLED=0 $(GO) build -trimpath -buildvcs=auto

.PHONY: build demo test test-hosts test-manual test-browser test-monitoring test-deploy test-hadoop fuzz lint generate bench install dist

build:
	$(BUILD) -o capstan ./cmd/capstan

demo: build
	$(GO) run ./test/demo ./capstan

test:
	$(GO) test $(RACE) ./...

# This needs root, iproute2 and nftables.
test-hosts:
	$(GO) test -tags hosts -count=1 ./test/hosts

# This needs bash, curl and jq.
test-manual:
	$(GO) test $(RACE) -tags manual -count=1 -run TestTheCommandsOfTheManualWork ./test/e2e

# This needs Chromium.
test-browser:
	cd test/browser && $(GO) test -count=1 ./...

# This needs Prometheus and promtool.
test-monitoring:
	$(GO) test -tags monitoring -count=1 ./test/monitoring

# This needs Debian, root, iproute2, systemd, openssh-server, sudo, prometheus, lintian, zsh and fish.
test-deploy: dist
	$(GO) test -tags deploy -count=1 ./test/deploy

# This needs JDK 17, Maven, iproute2, and root or unprivileged user namespaces.
test-hadoop:
	@status=0; for part in $(PARTS); do \
		if [ $$part = scheduler ]; then $(GO) run ./test/hadoop/compare -random $(SCENARIOS) -configs "$(CONFIGS)"; \
		else GO="$(GO)" test/hadoop/part $$part; \
		fi && echo "ok $$part" || { echo "FAIL $$part"; status=1; }; \
	done; exit $$status

fuzz:
	@set -e; grep -ro --include='*_test.go' '^func Fuzz[A-Za-z]*' . | sed 's|/[^/]*:func | |' | while read -r package target; do \
		echo "$$package $$target"; $(GO) test $$package -run - -fuzz "^$$target$$" -fuzztime $(FUZZTIME); \
	done

lint: $(GOLANGCI_LINT) $(GENERATORS)
	$(GO) vet ./...
	$(GOLANGCI_LINT) run ./...
	$(GO) mod tidy -diff
	cd test/bench/yunikorn && $(GOLANGCI_LINT) run ./... && $(GO) mod tidy -diff
	cd test/browser && $(GOLANGCI_LINT) run ./... && $(GO) mod tidy -diff
	test/browser/check-scripts
	git grep -lIE '^#!.*[/ ](ba)?sh$$' -- ':!*.go' ':!*.md' | xargs shellcheck
	GOOS=darwin GOARCH=arm64 $(BUILD) -o /dev/null ./cmd/capstan
	@echo "checking that the generated code is up to date"
	@fresh=$$(mktemp -d) && trap 'rm -r "$$fresh"' EXIT && $(GENERATE) --output "$$fresh" && \
		diff -r --exclude='*.proto' --exclude='*.yaml' --exclude=doc.go "$$fresh" . || { echo "run make generate"; exit 1; }

generate: $(GENERATORS)
	$(GENERATE)

bench: build
	./capstan bench --nodes 5000 --queues 100 --apps 1000

# This needs GNU tar and dpkg-deb.
dist:
	BUILD='$(BUILD)' deploy/dist dist $(PLATFORMS)

# Under sudo, which may have no Go, this installs what make build has made.
install: $(if $(and $(SUDO_USER),$(wildcard capstan)),,build)
	install -d $(DESTDIR)$(PREFIX)/bin
	install capstan $(DESTDIR)$(PREFIX)/bin/capstan

$(GENERATORS) $(GOLANGCI_LINT):
	GOBIN=$(@D) $(GO) install $(PACKAGE)/$(notdir $(@D))
