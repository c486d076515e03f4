//! Go source for a test to change and build.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use support::{Run, repository, tfwasm_binary};
use tempfile::TempDir;

/// A module that holds the `raw` fixture, in a folder whose name has a space.
pub struct Tree(TempDir);

impl Tree {
    pub fn new() -> Tree {
        let tree = Tree(tempfile::Builder::new().prefix("go tree").tempdir().unwrap());
        for name in ["go.mod", "go.sum", "raw/main.go"] {
            tree.write(name, &fs::read_to_string(repository().join("tests/guests/go").join(name)).unwrap());
        }
        tree
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    /// It keeps this user's Go caches, which `make` has filled, and may not download.
    pub fn command(&self, program: impl AsRef<Path>, args: &[&str]) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(self.0.path()).args(args).env("GOPROXY", "off");
        command.env("TFWASM_CACHE_DIR", repository().join("target/test-cache"));
        command
    }

    pub fn go(&self, args: &[&str]) {
        Run::of(&mut self.command("go", args)).ok();
    }

    pub fn build(&self, flags: &[&str]) -> Run {
        Run::of(self.command(tfwasm_binary(), &["build", "raw", "-o", "out.wasm"]).args(flags))
    }

    /// Makes `example.com/dep` a module beside the provider, and has the provider import it.
    pub fn depend_on(&self, files: &[(&str, &str)]) {
        self.write("dep/go.mod", "module example.com/dep\n\ngo 1.21\n");
        files.iter().for_each(|(name, text)| self.write(&format!("dep/{name}"), text));
        self.write("raw/dep.go", "package main\n\nimport _ \"example.com/dep\"\n");
    }

    pub fn require_dep(&self) {
        self.go(&["mod", "edit", "-require=example.com/dep@v1.0.0", "-replace=example.com/dep=./dep"]);
    }
}
