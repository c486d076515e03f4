#!/usr/bin/env bash
# A C compiler for the platform that ZIG_TARGET names. Cargo's build scripts name it too, in words that zig does not know.
set -euo pipefail
arguments=()
for argument; do
  case $argument in
    --target=* | -mmacosx-version-min=* | -Wl,--fix-cortex-a53-843419) ;;
    *) arguments+=("$argument") ;;
  esac
done
exec zig cc -target "${ZIG_TARGET:?}" -fno-sanitize=undefined "${arguments[@]}"
