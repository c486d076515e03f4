#!/usr/bin/env bash
# Packs the built binary as the release archive for this platform, in target/dist/.
set -euo pipefail
cd "$(dirname "$0")/.."

binary=tfwasm
case $(uname -s) in
  Linux) system=linux ;;
  Darwin) system=darwin ;;
  *) system=windows binary=tfwasm.exe ;;
esac
case $(uname -m) in
  x86_64) machine=amd64 ;;
  aarch64) machine=arm64 ;;
  *) machine=$(uname -m) ;;
esac
version=$("target/release/$binary" --version)
archive=target/dist/tfwasm_${version#tfwasm }_${system}_$machine.tar.gz

rm -rf target/dist
mkdir target/dist
tar -czf "$archive" LICENSE CHANGELOG.md -C target/release "$binary"
echo "Packed $archive"
