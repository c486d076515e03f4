//! libFuzzer supplies `main`.
#![no_main]

use tfwasm_fuzz as _;
