#!/usr/bin/env bash
# Installs the last commit with `cargo install`, from a checkout and from a git URL, and unpacks the release archive.
# Then, with those sources gone, each binary must build a Go provider, install it and apply it.
# Usage: test-install.sh [CARGO-INSTALL-FLAG...]
set -euo pipefail
repository=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# Cargo names its own copies of a repository after the URL's last part.
checkout=$scratch/tfwasm-$(basename "$scratch")
git clone --quiet "$repository" "$checkout"

# A copy of the build folder spares compiling wasmtime again.
mkdir target
cp -a "$repository/target/release" target/
install=(cargo install --locked --target-dir "$scratch/target" "$@")
(cd "$checkout" && "${install[@]}" --root "$scratch/from-path" --path host)
"${install[@]}" --root from-git --git "file://$checkout" tfwasm
mkdir -p from-archive/bin
tar -xzf "$repository"/target/dist/tfwasm_*.tar.gz -C from-archive/bin
rm -rf "$checkout" target "${CARGO_HOME:-$HOME/.cargo}"/git/{db,checkouts}/"${checkout##*/}"-*

check() (
  local origin=$scratch/$1 cli=$2
  export PATH=$origin/bin:$PATH TFWASM_CACHE_DIR=$origin/cache TFWASM_POLICY=$origin/policy.toml
  export CHECKPOINT_DISABLE=1 TF_CLI_CONFIG_FILE=$origin/cli.tfrc
  cd "$origin"
  echo "provider_installation {
    filesystem_mirror { path = \"$origin/mirror\" }
  }" > cli.tfrc
  cp -r "$repository/tests/guests/go" go
  tfwasm build go/small -o fixture.wasm
  tfwasm install test/fixture --version 1.0.0 fixture.wasm --mirror mirror
  cat > main.tf <<'HCL'
terraform {
  required_providers {
    fixture = { source = "test/fixture" }
  }
}
resource "fixture_null" "it" {}
HCL
  "$cli" init -input=false
  "$cli" apply -auto-approve
  "$cli" plan -detailed-exitcode
)

check from-path terraform
check from-git tofu
check from-archive terraform
echo "All three build, install and apply a Go provider."
