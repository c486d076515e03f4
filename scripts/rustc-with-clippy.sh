#!/usr/bin/env bash
# Compiles a crate and lints it in one pass. `cargo clippy` would go through every dependency a second time.
exec clippy-driver "$@" -D warnings
