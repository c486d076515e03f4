//! What the CLI's own arguments say about the places it will use.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

#[derive(Debug, Default, PartialEq)]
pub struct Invocation {
    pub chdir: Option<PathBuf>,
    subcommand: String,
    /// Files that the operator named, relative to the folder of `-chdir`. Some may not be files at all.
    pub inputs: Vec<PathBuf>,
    pub outputs: Vec<PathBuf>,
    /// It prints a value as it is, for another program to use.
    pub is_raw: bool,
    pub takes_no_lock: bool,
}

impl Invocation {
    pub fn parse(arguments: &[OsString]) -> Invocation {
        let path = |bytes: &[u8]| PathBuf::from(OsStr::from_bytes(bytes));
        let mut invocation = Invocation::default();
        let mut arguments = arguments.iter().map(|argument| argument.as_bytes());
        for argument in arguments.by_ref() {
            if let Some(folder) = argument.strip_prefix(b"-chdir=") {
                invocation.chdir = Some(path(folder));
            } else if !argument.starts_with(b"-") {
                invocation.subcommand = String::from_utf8_lossy(argument).into();
                break;
            }
        }
        while let Some(argument) = arguments.next() {
            let Some(flag) = argument.strip_prefix(b"--").or(argument.strip_prefix(b"-")) else {
                if matches!(invocation.subcommand.as_str(), "apply" | "show") {
                    invocation.inputs.push(path(argument));
                }
                continue;
            };
            invocation.is_raw |= matches!(flag, b"raw" | b"raw=true");
            invocation.takes_no_lock |= flag == b"lock=false";
            let mut parts = flag.splitn(2, |&byte| byte == b'=');
            let files = match parts.next() {
                Some(b"var-file" | b"backend-config") => &mut invocation.inputs,
                Some(b"out") => &mut invocation.outputs,
                _ => continue,
            };
            files.extend(parts.next().or_else(|| arguments.next()).map(path));
        }
        invocation
    }

    pub fn installs(&self) -> bool {
        self.subcommand == "init"
    }

    pub fn is_console(&self) -> bool {
        self.subcommand == "console"
    }

    pub fn fetches_modules(&self) -> bool {
        self.installs() || self.subcommand == "get"
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Invocation {
        Invocation::parse(&line.split(' ').map(OsString::from).collect::<Vec<_>>())
    }

    #[test]
    fn chdir_counts_only_before_the_subcommand() {
        assert_eq!(parse("-chdir=a init").chdir, Some("a".into()));
        assert!(parse("-chdir=a init").installs());
        assert_eq!(parse("plan -chdir=a").chdir, None);
    }

    #[test]
    fn files_are_found_in_each_spelling_of_a_flag() {
        let plan = parse("plan -var-file=a --var-file b -var x=c -out d=e");
        assert_eq!((plan.inputs, plan.outputs), (vec!["a".into(), "b".into()], vec!["d=e".into()]));
        assert_eq!(parse("apply -no-color saved").inputs, [PathBuf::from("saved")]);
    }
}
