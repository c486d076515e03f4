# The entry points. Each sets up the tools that it needs, in .tools/.

export PATH := $(CURDIR)/.tools/bin:$(PATH)
export CHECKPOINT_DISABLE := 1
# Make looks simple commands up in the PATH that it was started with, unless they go through a shell of our choice.
SHELL := /bin/bash
.SHELLFLAGS := -euo pipefail -c
.DELETE_ON_ERROR:
.PHONY: demo build test test-install lint bench host guests

TFWASM := target/release/tfwasm
HOST_PACKAGES := -p tfwasm -p tfwasm-tests
OTHER_PACKAGES := --workspace --exclude tfwasm --exclude tfwasm-tests

sources = $(shell find $(1) -type f -not -path '*/target/*' 2>/dev/null)
components = $(patsubst %,target/guests/%.wasm,$(notdir $(patsubst %/,%,$(dir $(wildcard $(1))))))
EXAMPLES := $(call components,guests/examples/*/Cargo.toml)
TEST_GUESTS := $(call components,tests/guests/rust/*/Cargo.toml)
RUST_SDK := $(call sources,guests/rust wit)
GO_FIXTURES := $(patsubst tests/guests/go/%/main.go,target/guests/go-%.wasm,$(wildcard tests/guests/go/*/main.go))
GO_NATIVE := $(patsubst %,target/native/go-%,framework sdkv2 muxed small)
GO_FIXTURE_SOURCES := $(call sources,tests/guests/go)

demo: build
	scripts/demo.sh

build: host $(EXAMPLES)

bench: guests .tools/ready-test
	cargo bench --locked -p tfwasm-tests --bench bench -- $(SECTIONS)

# Optimising the host a second time, for its unit tests, would take minutes.
test: lint guests
	cargo test --release --locked -p tfwasm --lib --config profile.release.package.tfwasm.opt-level=0
	cargo test --release --locked -p tfwasm-tests
	cargo test --locked $(OTHER_PACKAGES) --no-fail-fast
	go -C guests/go test -trimpath ./...

# Apart from `test`, because it builds the host twice more.
test-install: host .tools/ready-test
	scripts/test-install.sh

lint: .tools/ready-test
	cargo fmt --all --check
	cargo clippy --release --locked $(HOST_PACKAGES) --all-targets -- -D warnings
	cargo clippy --locked $(OTHER_PACKAGES) --all-targets -- -D warnings
	! gofmt -l guests/go guests/rust/tests tests/guests/go | grep .
	go -C guests/rust/tests/go_cty vet -trimpath .
	cargo clippy --locked $(OTHER_PACKAGES) --target wasm32-wasip2 -- -D warnings
	GOOS=wasip1 GOARCH=wasm go -C guests/go vet -trimpath ./...
	go -C tests/guests/go vet -trimpath ./...
	go -C tests/guests/go/oldest vet -trimpath .
	shellcheck .ci/run scripts/*.sh
	actionlint

host: .tools/ready-build
	cargo build --release --locked -p tfwasm

guests: .tools/ready-test build $(TEST_GUESTS) $(GO_FIXTURES) $(GO_NATIVE)

.tools/ready-%: scripts/setup.sh
	scripts/setup.sh $*
	touch $@
.PRECIOUS: .tools/ready-%

$(GO_FIXTURES): target/guests/go-%.wasm: $(GO_FIXTURE_SOURCES) $(call sources,guests/go host/src/build/go wit) | host
	$(TFWASM) build tests/guests/go/$* -o $@

$(GO_NATIVE): target/native/go-%: $(GO_FIXTURE_SOURCES) | .tools/ready-test
	go -C tests/guests/go build -trimpath -buildvcs=false -ldflags="-s -w" -o "$(CURDIR)/$@" ./$*

.SECONDEXPANSION:
$(EXAMPLES): target/guests/%.wasm: $$(call sources,guests/examples/$$*) $(RUST_SDK) | host
	$(TFWASM) build guests/examples/$* -o $@

$(TEST_GUESTS): target/guests/%.wasm: $$(call sources,tests/guests/rust/$$*) $(RUST_SDK) | host
	$(TFWASM) build tests/guests/rust/$* -o $@
