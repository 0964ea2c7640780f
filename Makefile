.PHONY: build install deb rpm tarball packages cross-build test test-slow test-full test-apps test-deploy test-vm test-node measure-planted docs lint bench bench-load fuzz demo clean
.NOTPARALLEL:

# Narrow a run with: make test PACKAGES=./proxy TESTFLAGS='-v -run Redirect'
PACKAGES ?=
TESTFLAGS ?=

# Taken from the command line only: these names are common in the environment.
VERSION := $(shell scripts/version.sh)
ARCH := $(shell go env GOHOSTARCH)
DIST := bin/dist
PREFIX := $(if $(filter 0,$(shell id -u))$(DESTDIR),/usr/local,$(HOME)/.local)
SOURCE_DATE_EPOCH ?= $(shell git log -1 --format=%ct 2>/dev/null || date +%s)

GO_BUILD = CGO_ENABLED=0 go build -trimpath -ldflags '-X main.version=$(VERSION)'
STRICT_TEST = CGO_ENABLED=0 go run -trimpath ./internal/testenv/strict

build:
	$(GO_BUILD) -o bin/sallyport ./cmd/sallyport

install: build
	@PREFIX='$(PREFIX)' DESTDIR='$(DESTDIR)' SOURCE_DATE_EPOCH=$(SOURCE_DATE_EPOCH) scripts/install.sh bin/sallyport
	@echo 'Installed $(DESTDIR)$(PREFIX)/bin/sallyport. Next: sallyport doctor'

cross-build:
	$(if $(filter amd64 arm64,$(ARCH)),,$(error ARCH must be amd64 or arm64))
	GOOS=linux GOARCH=$(ARCH) $(GO_BUILD) -o bin/$(ARCH)/sallyport ./cmd/sallyport

deb rpm tarball: build cross-build
	@$(if $(filter tarball,$@),,scripts/setup.sh packages)
	@VERSION='$(VERSION)' ARCH=$(ARCH) DIST='$(DIST)' SOURCE_DATE_EPOCH=$(SOURCE_DATE_EPOCH) scripts/package.sh $@ bin/$(ARCH)/sallyport

packages:
	$(MAKE) deb rpm tarball ARCH=amd64 VERSION='$(VERSION)'
	$(MAKE) deb rpm tarball ARCH=arm64 VERSION='$(VERSION)'
	cd '$(DIST)' && sha256sum sallyport* >SHA256SUMS

test-full: export SALLYPORT_TEST_FULL = 1
test-slow: export SALLYPORT_TEST_SLOW = 1
test test-slow test-full:
	@scripts/setup.sh test
	@PACKAGES='$(PACKAGES)' scripts/test.sh $(TESTFLAGS)

test-apps: export SALLYPORT_TEST_APPS = 1
test-apps: export SALLYPORT_TEST_BINARY = $(CURDIR)/bin/sallyport
test-apps: build
	@scripts/setup.sh apps
	$(STRICT_TEST) -trimpath -count=1 -timeout 15m $(TESTFLAGS) ./internal/e2e/apps

test-deploy: export SALLYPORT_TEST_DEPLOY = 1
test-deploy: export SALLYPORT_TEST_BINARY = $(CURDIR)/bin/deploy/sallyport
test-deploy: export PATH := $(PATH):$(CURDIR)/.tools/bin
test-deploy:
	@scripts/setup.sh deploy
	$(GO_BUILD) -o bin/deploy/sallyport ./cmd/sallyport
	$(STRICT_TEST) -trimpath -count=1 -timeout 10m $(TESTFLAGS) ./internal/e2e/deploy/...
	$(STRICT_TEST) -C internal/e2e/deploy/kubernetes/schema -count=1 $(TESTFLAGS) ./...

# Narrow a run with: make test-vm TESTFLAGS="-test.run '/(install|demo)'"
test-vm:
	@scripts/setup.sh vm
	@scripts/vm-image.sh vm
	@rm -rf bin/vm
	$(MAKE) deb ARCH=amd64 DIST=bin/vm
	@scripts/test-vm.sh bin/vm/*.deb $(TESTFLAGS)

test-node: export SALLYPORT_TEST_BINARY = $(CURDIR)/bin/sallyport
test-node: build
	@scripts/setup.sh node
	@scripts/node-images.sh .tools/node/images.tar
	@scripts/vm-image.sh node
	@scripts/test-node.sh $(TESTFLAGS)

measure-planted:
	python3 scripts/agentdojo.py | go run ./internal/guard/injection/measure

docs:
	go run ./internal/layout/reference

lint:
	@scripts/setup.sh lint
	@scripts/lint.sh

# Narrow a run with: make bench BENCHFLAGS='-bench PageLoad -rounds 40'
bench bench-load: export SALLYPORT_TEST_BINARY = $(CURDIR)/bin/sallyport
bench bench-load: export SALLYPORT_TEST_STRICT = 1
bench: build
	@scripts/setup.sh bench
	go test ./internal/e2e/bench -run '^$$' -bench . -benchtime 1x -timeout 120m $(BENCHFLAGS)
	$(if $(BENCHFLAGS),,go test ./policy -run '^$$' -bench DecisionScale -benchtime 3x)
	$(if $(BENCHFLAGS),,go test ./internal/e2e/console -run '^$$' -bench . -benchtime 11x)

bench-load: build
	@scripts/setup.sh test
	go test ./internal/e2e/load -v -run '^$$' -bench . -benchtime 1x -timeout 90m $(BENCHFLAGS)

# Narrow a run with: make fuzz FUZZ=Host FUZZTIME=5m
fuzz:
	@scripts/fuzz.sh '$(FUZZ)'

demo: build
	@scripts/setup.sh demo
	@CGO_ENABLED=0 go run -trimpath ./internal/demo bin/sallyport .tools/venv/bin/python

clean:
	rm -rf bin .tools testdata/clients/node_modules .mypy_cache .ruff_cache
