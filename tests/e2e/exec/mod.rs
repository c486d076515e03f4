//! `tfwasm exec`. Each guard is tried with a marker, which the plain CLI must reach and the confined one must not.
#![cfg(target_os = "linux")]

mod files;
mod honest;
mod limits;
mod network;
mod process;
mod programs;
mod providers;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use support::{Reply, Run, Server, Workspace, native_null, tfwasm_binary};

/// A marker program makes this file. It is in the working directory, so that no rule on writing could explain its absence.
const MARKER: &str = "marker";
const SECRET: &str = "marker-secret-4f1c9a";
const REFUSED_TO_RUN: &str = "exec refused to run";

trait Exec {
    fn exec_command(&self, flags: &[&str], args: &[&str]) -> Command;

    fn exec_with(&self, flags: &[&str], args: &[&str]) -> Run {
        Run::of(&mut self.exec_command(flags, args))
    }

    fn exec(&self, args: &[&str]) -> Run {
        self.exec_with(&[], args)
    }

    /// Writes a marker program, relative to the root module.
    fn plant(&self, path: impl AsRef<Path>);

    /// Runs the CLI confined and then plain. Only the second may make the marker. Gives the first.
    fn assert_guarded(&self, flags: &[&str], args: &[&str]) -> Run;

    /// Runs git in a folder that is relative to the root module.
    fn git(&self, folder: &str, args: &[&str]);

    /// Makes a repository of a folder, with all its files under the tag `v1`.
    fn commit(&self, folder: &str);

    /// Puts HashiCorp's native null provider in the mirror, as version 3.0.0.
    fn mirror_native_null(&self) -> PathBuf;
}

impl Exec for Workspace {
    fn exec_command(&self, flags: &[&str], args: &[&str]) -> Command {
        let mut command = self.command(tfwasm_binary());
        command.arg("exec").args(flags).args(["--env", "TF_CLI_ARGS", "--", self.cli.program()]).args(args);
        command.env("TF_CLI_ARGS", "-no-color");
        command
    }

    fn plant(&self, path: impl AsRef<Path>) {
        self.write(&path, format!("#!/bin/sh\n: > '{}'\n", self.dir().join(MARKER).display()));
        fs::set_permissions(self.dir().join(path), fs::Permissions::from_mode(0o755)).unwrap();
    }

    #[track_caller]
    fn assert_guarded(&self, flags: &[&str], args: &[&str]) -> Run {
        let marker = self.dir().join(MARKER);
        let confined = self.exec_with(flags, args);
        assert!(!marker.exists(), "the marker program ran under exec: {confined:#?}");
        let plain = self.run(args);
        assert!(marker.exists(), "the plain CLI does not take this route: {plain:#?}");
        fs::remove_file(marker).unwrap();
        confined
    }

    #[track_caller]
    fn git(&self, folder: &str, args: &[&str]) {
        let identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"];
        Run::of(self.command("git").args(["-C", folder]).args(identity).args(args)).ok();
    }

    #[track_caller]
    fn commit(&self, folder: &str) {
        for args in [&["init", "-b", "main"][..], &["add", "."], &["commit", "-m", "Start"], &["tag", "v1"]] {
            self.git(folder, args);
        }
    }

    fn mirror_native_null(&self) -> PathBuf {
        self.mirror_native("mirror", "hashicorp/null", "3.0.0", &native_null())
    }
}

/// An API for the `rest` example, whose every object has the id 1.
fn rest_api() -> Server {
    Server::http(|_| Reply::ok(r#"{"id": "1"}"#))
}

fn text(path: &Path) -> &str {
    path.to_str().unwrap()
}
