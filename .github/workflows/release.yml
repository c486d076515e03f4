name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      matrix:
        include:
          # The oldest images, so that the binaries need no recent C library.
          - { platform: linux_amd64, runner: ubuntu-22.04 }
          - { platform: linux_arm64, runner: ubuntu-22.04-arm }
          - { platform: darwin_amd64, runner: macos-15-intel }
          - { platform: darwin_arm64, runner: macos-15 }
    runs-on: ${{ matrix.runner }}
    env:
      BINARY: target/release/tfwasm
      RUSTUP_TOOLCHAIN: "1.95"
    steps:
      - name: Check out the same bytes everywhere
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Build
        run: |
          rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
          cargo build --release --locked -p tfwasm
      - name: Check that the tag is the binary's version
        run: test "$("$BINARY" --version)" = "tfwasm ${GITHUB_REF_NAME#v}"
      - name: Pack
        run: scripts/archive.sh
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: target/dist

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum tfwasm_*.tar.gz > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes tfwasm_*.tar.gz SHA256SUMS
