//! The crates keep to their layers. `make test-install` shows that the binary carries all that it needs.

use std::process::Command;

use support::{Run, repository};

#[test]
fn only_the_crates_that_run_components_link_wasmtime() {
    let tree =
        ["tree", "--offline", "--locked", "--prefix=none", "--edges=normal,build", "--invert=wasmtime", "-p", "tfwasm"];
    let users = Run::of(Command::new(env!("CARGO")).args(tree).current_dir(repository())).ok().stdout;
    let mut ours: Vec<_> =
        users.lines().filter_map(|line| line.split(' ').next()).filter(|name| name.starts_with("tfwasm")).collect();
    ours.sort();
    ours.dedup();
    assert_eq!(ours, ["tfwasm", "tfwasm-sandbox", "tfwasm-server"]);
}
