GOLANGCI_VERSION := v2.15.0
GOLANGCI := bin/golangci-lint
PLATFORMS := linux/amd64 linux/arm64 darwin/amd64 darwin/arm64

BENCH ?= .
BENCHTIME ?= 1s

.DEFAULT_GOAL := help
.PHONY: help build run demo generate test lint linter interop bench install dist

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / { printf "  make %-9s %s\n", $$1, $$2 }' Makefile

build: ## Build bin/countersign
	go build -o bin/countersign ./cmd/countersign

run: build ## Serve the console, on a private database unless DATABASE_URL is set
	@exec bin/countersign serve $(ARGS)

demo: build ## Serve a sample org on throwaway data
	@exec bin/countersign demo $(ARGS)

generate: ## Turn the templ files into Go
	go tool templ generate -path views

test: ## Run the tests, with the race detector
	go test -race -timeout 30m ./...

lint: linter ## Check formatting, generated files, import layers and the linters
	go tool templ fmt -fail views
	go tool templ generate -check -path views
	$(GOLANGCI) run ./...
	cd e2e/bench && ../../$(GOLANGCI) run ./...

linter:
	@go version -m $(GOLANGCI) 2>/dev/null | grep -q 'golangci-lint/v2.$(GOLANGCI_VERSION)' || \
		GOBIN="$(CURDIR)/bin" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_VERSION)

interop: e2e/interop/node_modules/.package-lock.json ## Test with outside clients (needs Node.js and Chromium)
	go test -tags interop -count 1 -timeout 20m ./e2e/interop/...

e2e/interop/node_modules/.package-lock.json: e2e/interop/package-lock.json
	cd e2e/interop && npm ci --no-audit --no-fund

bench: ## Run the benchmarks; BENCH=regexp picks some
	go test -p 1 -run '^$$' -bench '$(BENCH)' -benchmem -timeout 60m ./internal/markdown ./internal/textdiff
	cd e2e/bench && go test -p 1 -run '^$$' -bench '$(BENCH)' -benchtime $(BENCHTIME) -benchmem -timeout 60m ./...

install: ## Install countersign in Go's bin directory
	go install ./cmd/countersign

dist: ## Build static binaries for Linux and macOS in dist/
	for platform in $(PLATFORMS); do \
		os=$${platform%/*} arch=$${platform#*/}; \
		CGO_ENABLED=0 GOOS=$$os GOARCH=$$arch \
			go build -trimpath -ldflags '-s -w' -o dist/countersign-$$os-$$arch ./cmd/countersign || exit 1; \
	done
