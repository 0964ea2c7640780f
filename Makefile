.PHONY: build test test-apps measure-planted lint bench demo clean
.NOTPARALLEL:

# Narrow a run with: make test PACKAGES=./proxy TESTFLAGS='-v -run Redirect'
PACKAGES ?= ./...
TESTFLAGS ?=

build:
	CGO_ENABLED=0 go build -trimpath -o bin/sallyport ./cmd/sallyport

# The end-to-end tests run one binary, built here with the race detector.
# -p 1 keeps the browser suites from competing for cores; -count=1 because
# Go's test cache cannot see that binary change. make lint runs vet.
test: export CGO_ENABLED = 1
test: export GORACE = halt_on_error=1 atexit_sleep_ms=0
test: export SALLYPORT_TEST_BINARY = $(CURDIR)/bin/race/sallyport
test: export SALLYPORT_TEST_STRICT = 1
test:
	@scripts/setup.sh test
	go build -race -o bin/race/sallyport ./cmd/sallyport
	go test -race -vet=off -p 1 -count=1 -timeout 10m $(TESTFLAGS) $(PACKAGES)

test-apps: export SALLYPORT_TEST_APPS = 1
test-apps: export SALLYPORT_TEST_BINARY = $(CURDIR)/bin/sallyport
test-apps: export SALLYPORT_TEST_STRICT = 1
test-apps: build
	@scripts/setup.sh apps
	go test -count=1 -timeout 15m $(TESTFLAGS) ./internal/e2e/apps

measure-planted:
	python3 scripts/agentdojo.py | go run ./internal/planted/measure

lint:
	@scripts/setup.sh lint
	@scripts/lint.sh

bench: export SALLYPORT_TEST_BINARY = $(CURDIR)/bin/sallyport
bench: export SALLYPORT_TEST_STRICT = 1
bench: build
	@scripts/setup.sh test
	go test -run '^$$' -bench . -benchtime 1x ./internal/e2e/bench

demo: build
	@scripts/setup.sh demo
	@CGO_ENABLED=0 go run -trimpath ./internal/demo bin/sallyport .tools/venv/bin/python

clean:
	rm -rf bin .tools testdata/clients/node_modules .mypy_cache .ruff_cache
