//! Who may start which program, and with what.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::git::Git;
use crate::Allowance;
use crate::providers::executable;

/// What the CLIs add to the environment of a provider or of git. Configuration can add anything to that of a helper.
const ADDED_BY_THE_CLI: [&str; 4] = ["PWD=", "TF_PLUGIN_MAGIC_COOKIE=", "PLUGIN_", "GIT_SSH_COMMAND="];

/// Every path is a real one.
pub struct Programs {
    cli: PathBuf,
    tfwasm: PathBuf,
    /// The first line of a launcher names it.
    env: Option<PathBuf>,
    providers: Vec<PathBuf>,
    /// Those of `--allow-exec`.
    named: Vec<PathBuf>,
    git: Option<Git>,
    /// The CLI's own, as `NAME=value`.
    variables: BTreeSet<OsString>,
}

/// One call of `execve`.
pub struct Start<'a> {
    /// The program that the calling process is running.
    pub caller: &'a Path,
    pub real: &'a Path,
    /// The path runs through a folder where a link could be swapped once it has been checked.
    pub is_steered: bool,
    pub arguments: &'a [OsString],
    pub variables: &'a [OsString],
}

impl Programs {
    pub fn new(allowance: &Allowance) -> Result<Programs> {
        let launchers = allowance.providers.components.iter().map(|launcher| launcher.folder());
        let packages = launchers.chain(allowance.providers.native.iter().map(PathBuf::as_path));
        let variables =
            allowance.environment.iter().map(|(name, value)| [name.as_os_str(), value].join(OsStr::new("=")));
        Ok(Programs {
            cli: allowance.cli.clone(),
            tfwasm: std::env::current_exe()?,
            env: Path::new("/usr/bin/env").canonicalize().ok(),
            providers: packages.filter_map(executable).collect(),
            named: allowance.programs.clone(),
            git: allowance.fetches_modules.then(|| Git::find(allowance.places)).flatten(),
            variables: variables.collect(),
        })
    }

    /// Every file that the kernel must be able to execute. `allows` lets none of the interpreters be started by name.
    pub fn executables(&self) -> Vec<PathBuf> {
        let programs = [&self.cli, &self.tfwasm].into_iter().chain(&self.providers).chain(&self.named);
        let programs = programs.chain(self.git.iter().flat_map(Git::executables));
        // At most a script, its interpreter, and that one's dynamic loader.
        let chain = |program: &PathBuf| std::iter::successors(Some(program.clone()), |file| interpreter(file)).take(3);
        programs.flat_map(chain).collect::<BTreeSet<_>>().into_iter().collect()
    }

    pub fn support_files(&self) -> Vec<PathBuf> {
        self.git.iter().flat_map(|git| git.support_files.clone()).collect()
    }

    pub fn is_git(&self, real: &Path) -> bool {
        self.git.as_ref().is_some_and(|git| git.is_binary(real))
    }

    pub fn allows(&self, start: &Start) -> bool {
        let Start { caller, real, arguments, .. } = *start;
        let is_plain = |variable: &OsString| {
            self.variables.contains(variable)
                || ADDED_BY_THE_CLI.iter().any(|prefix| variable.as_bytes().starts_with(prefix.as_bytes()))
        };
        let by_cli = caller == self.cli && start.variables.iter().all(is_plain);
        if self.providers.iter().any(|provider| provider == real) {
            return by_cli && arguments.len() == 1;
        }
        let is_relay = real == self.tfwasm && self.env.as_deref() == Some(caller);
        let is_git = |git: &Git| by_cli && git.is_fetch(real, arguments) || git.is_step(caller, real, arguments);
        !start.is_steered && (is_relay || self.named.iter().any(|named| named == real) || self.git.iter().any(is_git))
    }
}

/// The file that the kernel runs `program` with: that of a script's first line, or a 64-bit ELF file's loader.
fn interpreter(program: &Path) -> Option<PathBuf> {
    const PT_INTERP: usize = 3;
    let mut head = Vec::new();
    File::open(program).ok()?.take(16 << 10).read_to_end(&mut head).ok()?;
    let number = |at: usize, size: usize| {
        Some(head.get(at..at.checked_add(size)?)?.iter().rev().fold(0, |number, &byte| number << 8 | usize::from(byte)))
    };
    let text = match head.strip_prefix(b"#!") {
        Some(line) => line.trim_ascii_start(),
        None => {
            let (table, entry_size, entries) = (number(32, 8)?.min(head.len()), number(54, 2)?, number(56, 2)?);
            let entry =
                (0..entries).map(|index| table + index * entry_size).find(|&at| number(at, 4) == Some(PT_INTERP))?;
            head.get(number(entry + 8, 8)?..).filter(|_| head.starts_with(b"\x7fELF\x02\x01"))?
        }
    };
    let path = Path::new(OsStr::from_bytes(text.split(|byte| *byte == 0 || byte.is_ascii_whitespace()).next()?));
    path.canonicalize().ok().filter(|_| path.is_absolute())
}
