#!/usr/bin/env bash
# Fuzzes tfwasm's parsers with libFuzzer. Each keeps its corpus, and whatever input fails, in target/fuzz/TARGET.
# Usage: fuzz.sh SECONDS [TARGET...]
set -euo pipefail
cd "$(dirname "$0")/.."
seconds=${1:?usage: fuzz.sh SECONDS [TARGET...]}
shift
(($#)) || set -- cty launcher policy project settings optimiser

export RUSTFLAGS=-Cpasses=sancov-module
for flag in level=4 inline-8bit-counters pc-table trace-compares; do RUSTFLAGS+=" -Cllvm-args=-sanitizer-coverage-$flag"; done
# Naming the machine keeps those flags from the build scripts.
machine=$(rustc --print host-tuple)
cargo build --locked -p tfwasm-fuzz --features engine --target "$machine" --target-dir target/fuzz/build \
  --config profile.dev.opt-level=1 --config profile.dev.debug=false

for target; do
  mkdir -p "target/fuzz/$target"
  (cd "target/fuzz/$target" && FUZZ_TARGET=$target RAYON_NUM_THREADS=1 "../build/$machine/debug/tfwasm-fuzz" . \
    -max_total_time="$seconds" -max_len=4096 -timeout=10 -rss_limit_mb=1024)
done
