#!/usr/bin/env bash
# Installs two example components as one provider, and takes them through plan, apply and destroy.
# Everything happens in a temporary folder. Usage: [CLI=tofu] demo.sh
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
cli=${CLI:-terraform}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

export PATH=$root/target/release:$root/.tools/bin:$PATH CHECKPOINT_DISABLE=1 TF_IN_AUTOMATION=1
export TF_CLI_CONFIG_FILE=$work/cli.tfrc TFWASM_POLICY=$work/policy.toml TFWASM_CACHE_DIR=$work/cache
printf 'provider_installation {\n  filesystem_mirror { path = "%s" }\n}\n' "$work/mirror" >"$TF_CLI_CONFIG_FILE"
mkdir "$work/module"
cp "$root/guests/examples/demo.tf" "$root"/target/guests/{random,files}.wasm "$work/module"
cd "$work/module"

show() {
  printf '\n$ %s\n' "$*"
  "$@"
}

refused() {
  if show "$@"; then
    echo "demo: that should have been refused" >&2
    exit 1
  fi
}

show tfwasm install example/demo --version 1.0.0 random.wasm files.wasm --mirror ../mirror
show "$cli" init
show "$cli" plan
printf '\n# The provider has no grants yet, so the sandbox refuses its write.\n'
refused "$cli" apply -auto-approve
show tfwasm grant example/demo --write out
show "$cli" apply -auto-approve
show cat out/greeting.txt
show "$cli" destroy -auto-approve
