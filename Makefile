# The entry points. Each sets up the tools that it needs, in .tools/.

export PATH := $(CURDIR)/.tools/bin:$(PATH)
export CHECKPOINT_DISABLE := 1
# Make looks simple commands up in the PATH that it was started with, unless they go through a shell of our choice.
SHELL := /bin/bash
.SHELLFLAGS := -euo pipefail -c
.DELETE_ON_ERROR:
.PHONY: demo build archive test test-full test-install check-platforms e2e fuzz lint lint-host lint-guests lint-go generate bench host guests always

TFWASM := target/release/tfwasm
JOBS := $(shell echo $$(($$(getconf _NPROCESSORS_ONLN) + 1)))

# Cargo chooses a library's features by the packages that it is asked for. Always naming the same ones, in the same
# profile, compiles wasmtime once.
NATIVE := tfwasm $(addprefix tfwasm-,$(notdir $(wildcard host/crates/* tools/*)) proto tests)
NATIVE_PACKAGES := --release --locked $(addprefix -p ,$(NATIVE))
GUEST_PACKAGES := --locked --workspace $(addprefix --exclude ,$(NATIVE))
# Optimising our own crates a second time, for their tests, would take minutes.
UNOPTIMISED := $(foreach package,$(NATIVE),--config profile.release.package.$(package).opt-level=0)
# Vetting needs only the dependencies' types. For packages that no build shares.
HASTY := -gcflags='all=-N -l -dwarf=false'
LINTED := RUSTC_WORKSPACE_WRAPPER="$(CURDIR)/scripts/rustc-with-clippy.sh"

# Folders count too, so that a deleted file is noticed.
sources = $(shell find $(1) -name target -prune -o -print)
components = $(patsubst %,target/guests/%.wasm,$(notdir $(patsubst %/,%,$(dir $(wildcard $(1))))))
EXAMPLES := $(call components,guests/examples/*/Cargo.toml)
TEST_GUESTS := $(call components,tests/guests/rust/*/Cargo.toml)
GO_FIXTURES := $(patsubst tests/guests/go/%/main.go,target/guests/go-%.wasm,$(wildcard tests/guests/go/*/main.go))
GO_NATIVE := $(patsubst %,target/native/go-%,framework sdkv2 large muxed small own-plugin narrow-tls)
GO_FIXTURE_SOURCES := $(call sources,tests/guests/go) target/toolchains
# All of tfwasm that decides a component's bytes. The rest of it can change without every guest being built again.
BUILDER := $(call sources,host/crates/build host/crates/optimise wit) host/build.rs host/src/commands/build.rs Cargo.toml Cargo.lock \
	target/toolchains
RUST_SDK := $(call sources,guests/rust)

demo: build
	scripts/demo.sh

build: host $(EXAMPLES)

archive: host
	scripts/archive.sh

bench: guests
	cargo bench --locked -p tfwasm -p tfwasm-tests --bench bench -- $(SECTIONS)

# Each compiler has stretches on one core, and each end-to-end test has waits, so both run with more jobs than cores.
# Go's tools and the CLIs get more memory, to spend less time collecting garbage.
test: export GOGC := 400
test: .tools/ready-test
	$(MAKE) --jobs $$(($(JOBS) + 1)) --output-sync --no-print-directory lint guests
	$(LINTED) cargo test $(NATIVE_PACKAGES) $(UNOPTIMISED) --no-fail-fast -- --test-threads $(JOBS) $(TEST_FLAGS)
	$(LINTED) cargo test $(GUEST_PACKAGES) --no-fail-fast
	go -C guests/go test -trimpath ./...

# With the soaks, the repeats, and the real Kubernetes and Vault.
test-full: TEST_FLAGS := --include-ignored
test-full: .tools/ready-full test

# The end-to-end tests whose names hold ONLY.
e2e: guests
	cargo test $(NATIVE_PACKAGES) $(UNOPTIMISED) --test e2e -- $(ONLY)

# Apart from `test`, because it builds the host twice more.
test-install: archive .tools/ready-test
	scripts/test-install.sh

# Clippy for macOS, Windows and Linux on Arm, or for the Rust targets in TARGETS.
check-platforms: .tools/ready-platforms
	scripts/check-platforms.sh $(TARGETS)

# Ten minutes for each of the parsers in TARGETS, or for all.
fuzz: .tools/ready-build
	scripts/fuzz.sh 600 $(TARGETS)

lint: lint-host lint-guests lint-go

lint-host: .tools/ready-test
	cargo fmt --all --check
	shellcheck .ci/run scripts/*.sh
	actionlint
	$(LINTED) cargo test $(NATIVE_PACKAGES) $(UNOPTIMISED) --all-targets --no-run

lint-guests: .tools/ready-test
	$(LINTED) cargo test $(GUEST_PACKAGES) --all-targets --no-run
	cargo clippy $(GUEST_PACKAGES) --target wasm32-wasip2 -- -D warnings

# No build waits for it, so it takes the cores that the compilers leave idle.
lint-go: .tools/ready-test
	! gofmt -l guests/go guests/rust/tests tests/guests/go | grep .
	nice go -C guests/rust/tests/go_cty vet -trimpath .
	GOOS=wasip1 GOARCH=wasm nice go -C guests/go vet -trimpath $(HASTY) ./...
	nice go -C tests/guests/go vet -trimpath ./...
	nice go -C tests/guests/go/oldest vet -trimpath .
	nice go -C tests/guests/go/sdkv1 vet -trimpath $(HASTY) -gcflags=std= .

generate: .tools/ready-test
	cargo run --locked -p tfwasm-go-bindings

host: .tools/ready-build
	cargo build --release --locked -p tfwasm

guests: .tools/ready-test $(GO_FIXTURES) build $(TEST_GUESTS) $(GO_NATIVE)

.tools/ready-%: scripts/setup.sh
	scripts/setup.sh $*
	touch $@
.PRECIOUS: .tools/ready-%
# Two at once would install the same tools over each other.
.tools/ready-test .tools/ready-platforms: | .tools/ready-build
.tools/ready-full: | .tools/ready-test

# Changes only when a compiler does.
target/toolchains: always | .tools/ready-build
	@mkdir -p $(@D) && { rustc --version; go version 2>&1 || true; } >$@.new
	@if cmp -s $@.new $@; then rm $@.new; else mv $@.new $@; fi

$(GO_FIXTURES): target/guests/go-%.wasm: $(GO_FIXTURE_SOURCES) $(call sources,guests/go) $(BUILDER) | host
	$(TFWASM) build tests/guests/go/$* -o $@

# `muxed` has most of the others' packages, which builds that ran at once would each compile.
$(filter-out %/go-muxed.wasm,$(GO_FIXTURES)): | target/guests/go-muxed.wasm
$(filter-out %/go-muxed,$(GO_NATIVE)): | target/native/go-muxed

# The download is for the fixtures' own suite, which the tests run with no network.
$(GO_NATIVE): target/native/go-%: $(GO_FIXTURE_SOURCES) | .tools/ready-test
	go -C tests/guests/go mod download
	go -C tests/guests/go build -trimpath -buildvcs=false -ldflags="-s -w" -o "$(CURDIR)/$@" ./$(if $(wildcard tests/guests/go/cmd/$*),cmd/)$*
	touch $@

.SECONDEXPANSION:
$(EXAMPLES): target/guests/%.wasm: $$(call sources,guests/examples/$$*) $(RUST_SDK) $(BUILDER) | host
	$(TFWASM) build guests/examples/$* -o $@

$(TEST_GUESTS): target/guests/%.wasm: $$(call sources,tests/guests/rust/$$*) $(RUST_SDK) $(BUILDER) | host
	$(TFWASM) build tests/guests/rust/$* -o $@
