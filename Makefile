VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
RELEASE_FLAGS = -ldflags "-s -w -X main.version=$(VERSION)"

.PHONY: build test integration race faults sweep fuzz lint bench docs dist clean

build:
	CGO_ENABLED=0 go build $(RELEASE_FLAGS) -o bin/ ./cmd/...

test:
	go test ./...

# This and bench need the programs that docs/testing.md lists.
integration:
	go test -tags integration -timeout 20m ./...

race:
	CGO_ENABLED=1 GOFLAGS=-race go test -timeout 60m ./...

faults:
	go test -timeout 0 ./test/faults -seeds 1000 -every-fault
	go test -timeout 0 ./test/e2e -run Seeded -seeds 300
	go test -timeout 0 ./move -seeds 3000

# Fails each of the mover's calls in turn, on real controllers. SLICE=K/N runs a part.
SLICE ?= 1/1
sweep:
	go test -tags integration -timeout 0 ./audit/internal/proof -v -run TestTheRunbook -sweep $(SLICE)

fuzz:
	@for package in $$(go list ./...); do \
		for target in $$(go test -list '^Fuzz' $$package | grep '^Fuzz'); do \
			go test -run '^$$' -fuzz "^$$target$$" -fuzztime 30s $$package || exit; \
		done; \
	done

# The linter's cache holds absolute paths, so one that two checkouts share reports false issues.
lint:
	go vet -tags integration ./...
	go vet -C test/googlesql ./...
	cd test/googlesql && GOLANGCI_LINT_CACHE="$(CURDIR)/.cache/golangci-lint" golangci-lint run
	GOLANGCI_LINT_CACHE="$(CURDIR)/.cache/golangci-lint" golangci-lint run

bench:
	go test -tags integration -run '^$$' -bench . -benchtime 1x -timeout 60m -p 1 ./test/bench ./audit/internal/proof

docs:
	go test ./test/demo -update
	go test ./cmd/fleetaudit -run TestChecksPage -update

# One archive a platform, with the Terraform module, the manual and the files that it links to.
SHIPPED = README.md CHANGELOG.md CONTRIBUTING.md docs examples deploy/*.tf deploy/*.yaml audit/internal/table/*.yaml
dist:
	rm -rf dist
	@set -e; for platform in $(PLATFORMS); do \
		name=fleetaudit_$(VERSION)_$${platform%/*}_$${platform#*/}; \
		echo dist/$$name.tar.gz; \
		CGO_ENABLED=0 GOOS=$${platform%/*} GOARCH=$${platform#*/} go build -trimpath $(RELEASE_FLAGS) -o dist/$$name/ ./cmd/...; \
		tar -cf - $(SHIPPED) | tar -xf - -C dist/$$name; \
		tar -czf dist/$$name.tar.gz -C dist $$name; \
		rm -r dist/$$name; \
	done
	cd dist && shasum -a 256 *.tar.gz > SHA256SUMS

clean:
	rm -rf .cache bin dist fleetaudit-demo
