//! End-to-end tests: the built host and guests, under the real CLIs. `make test` builds what they need.

mod access;
mod exec;
mod go;
mod harness;
mod host;
mod sdk;
mod shipping;
mod upgrade;
