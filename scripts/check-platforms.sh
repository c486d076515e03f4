#!/usr/bin/env bash
# Runs clippy on the host as it would be compiled for other platforms. Nothing is linked or run.
set -euo pipefail
cd "$(dirname "$0")/.."
declare -A zig_names=(
  [aarch64-apple-darwin]=aarch64-macos
  [aarch64-unknown-linux-gnu]=aarch64-linux-gnu
  [x86_64-pc-windows-gnu]=x86_64-windows-gnu
)
(($#)) || set -- "${!zig_names[@]}"

for target; do
  [[ -d $(rustc --print target-libdir --target "$target") ]] || rustup target add "$target"
  ZIG_TARGET=${zig_names[$target]} TARGET_CC=$PWD/scripts/zig-cc.sh TARGET_AR="zig ar" \
    cargo clippy --locked -p tfwasm --target "$target" --keep-going \
    --config profile.dev.debug=false -- -D warnings
done
