#!/usr/bin/env bash
# Puts each tool that is missing or too old in .tools/, from conda-forge or Debian.
# Usage: setup.sh build|platforms|test|full    (all include build, and full includes test)
set -euo pipefail
tools=$(cd "$(dirname "$0")/.." && pwd)/.tools
mkdir -p "$tools/bin"
export PATH=$tools/bin:$PATH CHECKPOINT_DISABLE=1 TF_CLI_CONFIG_FILE=/dev/null

# at_least MINIMUM COMMAND...: whether the first version number that COMMAND prints is new enough.
at_least() {
  local minimum=$1 found
  shift
  found=$("$@" 2>/dev/null | grep -oE '[0-9]+\.[0-9]+(\.[0-9]+)?' | sed -n 1p) || return 1
  printf '%s\n' "$minimum" "$found" | sort -C -V
}

# conda NAME SPEC...: installs packages in .tools/NAME.
conda() {
  local name=$1 installer
  shift
  if ! installer=$(type -P micromamba mamba conda | sed -n 1p; true) || [[ -z $installer ]]; then
    echo "setup: $* is needed. Install it, or install micromamba so that this script can." >&2
    exit 1
  fi
  echo "setup: installing $*" >&2
  rm -rf "${tools:?}/$name"
  "$installer" create --quiet --yes --prefix "$tools/$name" --override-channels --channel conda-forge "$@" >/dev/null
}

# expose NAME PROGRAM...: puts programs from .tools/NAME on the PATH.
expose() {
  local name=$1 program
  shift
  for program; do ln -sf "../$name/bin/$program" "$tools/bin/$program"; done
  hash -r
}

# debian PACKAGE: unpacks a Debian package in .tools/PACKAGE, without installing it.
debian() {
  echo "setup: unpacking $1" >&2
  local apt=$tools/apt
  local options=(-qq -o "Dir::State::Lists=$apt/lists" -o "Dir::Cache=$apt" -o "APT::Sandbox::User=$(id -un)")
  if [[ ! -e $apt/updated ]]; then
    mkdir -p "$apt/lists/partial"
    apt-get "${options[@]}" update
    touch "$apt/updated"
  fi
  (cd "$apt" && apt-get "${options[@]}" download "$1" && dpkg-deb -x "$1"_*.deb "$tools/$1" && rm "$1"_*.deb)
}

has_wasm_target() {
  [[ -d $(rustc --print target-libdir --target wasm32-wasip2) ]]
}

# Where rustup cannot add the target: conda-forge's Rust, its standard library built from source, and Debian's libc.
rust_with_wasm_target() {
  conda rust rust=1.96.0 rust-src=1.96.0
  expose rust cargo cargo-clippy cargo-fmt clippy-driver rustc rustdoc rustfmt
  local compiler lib=$tools/rust/lib/rustlib/wasm32-wasip2/lib scratch
  # This Rust links with conda-forge's own C compiler.
  for compiler in "$tools"/rust/bin/*-conda-*-cc; do expose rust "${compiler##*/}"; done
  debian wasi-libc
  scratch=$(mktemp -d)
  cargo new --quiet --lib --vcs none "$scratch/nothing"
  RUSTC_BOOTSTRAP=1 RUSTFLAGS=-Cembed-bitcode=yes cargo build --quiet --release --target wasm32-wasip2 \
    --manifest-path "$scratch/nothing/Cargo.toml" --target-dir "$scratch/out" -Zbuild-std=std,panic_abort
  mkdir -p "$lib/self-contained"
  find "$scratch/out/wasm32-wasip2" -name 'lib*.r[lm]*' ! -name 'libnothing*' -exec cp -t "$lib" {} +
  cp "$tools"/wasi-libc/usr/lib/wasm32-wasi/{libc.a,crt1-command.o,crt1-reactor.o} "$lib/self-contained"
  rm -rf "$scratch"
}

if ! at_least 1.95 rustc --version || ! { has_wasm_target || timeout 120 rustup target add wasm32-wasip2; }; then
  rust_with_wasm_target
fi
# A project's tfwasm.tf needs Terraform 1.15; ephemeral resources need OpenTofu 1.11.
at_least 1.15 terraform version || { conda terraform terraform=1.15.5 && expose terraform terraform; }
at_least 1.11 tofu version || { conda opentofu opentofu=1.11.5 && expose opentofu tofu; }

[[ ${1:?usage: setup.sh build|platforms|test|full} != build ]] || exit 0

cargo clippy --version >/dev/null 2>&1 || rustup component add clippy
if [[ $1 == platforms ]]; then
  at_least 0.15 zig version || { conda zig zig=0.15.2 && expose zig zig; }
  exit 0
fi
cargo fmt --version >/dev/null 2>&1 || rustup component add rustfmt
at_least 1.25 go version || { conda go go-nocgo && expose go go gofmt; }
at_least 0.9 shellcheck --version || { conda shellcheck shellcheck && expose shellcheck shellcheck; }
at_least 1.7 actionlint -version || { conda actionlint actionlint && expose actionlint actionlint; }
# The tests need both of its formats, and flags that keep it offline.
[[ -x $tools/bin/cosign ]] || { conda cosign cosign=3.0.4 && expose cosign cosign; }
if ! type -P docker-registry >/dev/null; then
  debian docker-registry
  ln -sf ../docker-registry/usr/bin/docker-registry "$tools/bin/"
fi
# Two that speak only protocol 5, and one that takes only a constant for a module's source.
for version in 0.12.31 0.13.7 1.5.7; do
  [[ -d $tools/terraform-$version ]] || conda "terraform-$version" "terraform=$version"
done
# The native provider that a test migrates from. Its plugins folder is a mirror.
[[ -d $tools/native-null ]] || conda native-null --no-deps terraform-provider-null
# The tests compare proto/ with the definitions in these.
(cd "$tools" && go mod download github.com/hashicorp/terraform-plugin-go@v0.31.0 github.com/hashicorp/go-plugin@v1.8.0)

[[ $1 == full ]] || exit 0

type -P kube-apiserver >/dev/null || { conda kubernetes kubernetes-server && expose kubernetes kube-apiserver; }
type -P etcd >/dev/null || { conda etcd etcd && expose etcd etcd; }
type -P vault >/dev/null || { conda vault vault && expose vault vault; }
