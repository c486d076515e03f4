//! End-to-end tests: the built host and guests, under the real CLIs. `make test` builds what they need.

mod capabilities;
mod exec;
mod go;
mod host;
mod projects;
mod released;
mod sdk;
mod shipping;
mod upgrade;
