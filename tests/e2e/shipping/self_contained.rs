//! The binary and its crate carry everything. `make test-install` proves it in full, by installing both ways.

use std::collections::BTreeSet;
use std::process::Command;

use tfwasm::assets;

use super::*;
use crate::harness::repository;

fn lines_of(program: &str, args: &[&str]) -> BTreeSet<PathBuf> {
    Run::of(Command::new(program).args(args).current_dir(repository())).ok().stdout.lines().map(PathBuf::from).collect()
}

#[test]
fn the_crate_holds_all_that_the_binary_is_built_from() {
    let packaged = lines_of(env!("CARGO"), &["package", "--list", "--offline", "--allow-dirty", "-p", "tfwasm"]);
    for folder in ["assets", "proto", "src", "wit"].map(Path::new) {
        let files = tree(repository().join("host").join(folder));
        assert!(!files.is_empty(), "host/{} is empty", folder.display());
        for file in files.into_keys().map(|file| folder.join(file)) {
            assert!(packaged.contains(&file), "cargo package leaves out host/{}", file.display());
        }
    }
}

#[test]
fn the_binary_embeds_the_guest_libraries() {
    for folder in ["wit", "guests/go", "guests/rust/src", "guests/rust/macros/src"] {
        let embedded = assets::files(folder).into_iter().map(|(path, bytes)| (path, Digest::of(bytes).to_string()));
        assert_eq!(embedded.collect::<BTreeMap<_, _>>(), tree(repository().join(folder)), "{folder}");
    }
    assert!(assets::files("guests/rust").iter().any(|(path, _)| path == Path::new("macros/Cargo.toml")));
}
