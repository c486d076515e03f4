use std::path::PathBuf;

use super::*;
use crate::{Facts, Guarded, vet};

/// A project in `/work/project`, whose `out` is a link to `/srv/out`.
struct Machine;

impl Facts for Machine {
    fn working_dir(&self) -> &Path {
        Path::new("/work/project")
    }

    fn home(&self) -> Option<PathBuf> {
        Some("/home/me".into())
    }

    fn real_path(&self, path: &Path) -> PathBuf {
        path.strip_prefix("/work/project/out").map_or(path.into(), |rest| Path::new("/srv/out").join(rest))
    }

    fn is_file(&self, _: &Path) -> bool {
        false
    }

    fn kernel_folders(&self) -> Vec<PathBuf> {
        vec!["/mnt/host/proc".into()]
    }

    fn own_files(&self) -> Vec<Guarded> {
        vec![("the policy", "/home/me/.config/tfwasm/policy.toml".into())]
    }

    fn module_folders(&self) -> Vec<PathBuf> {
        vec!["/work/project".into(), "/work/modules/network".into()]
    }

    fn cli_files(&self) -> Vec<Guarded> {
        vec![("the programs on PATH", "/opt/bin/tfwasm".into())]
    }

    fn contents(&self, folder: &Path) -> impl Iterator<Item = PathBuf> {
        [PathBuf::from("/srv/other/main.tf")].into_iter().filter(move |path| path.starts_with(folder))
    }
}

#[test]
fn a_grant_that_would_undo_the_sandbox_is_refused_or_needs_force() {
    for (typed, cause, force_helps) in [
        ("read /mnt", "the secrets of every process", false),
        ("write ~/.config", "the policy", false),
        ("write out", "a symbolic link leads it out", false),
        ("write .", "the configuration (/work/project)", true),
        ("write ../modules", "the configuration (/work/modules/network)", true),
        ("write /opt", "the programs on PATH", true),
        ("write /srv/other", "the configuration (/srv/other/main.tf)", true),
    ] {
        let refusal = vet(&grant(typed), &Machine).unwrap_err().to_string();
        assert!(refusal.contains(cause), "{typed}: {refusal}");
        assert_eq!(vet(&grant(typed).marked(false, true), &Machine).is_ok(), force_helps, "{typed}");
    }
    for typed in ["read ~/.config", "read ../modules", "write data", "write /srv/out"] {
        vet(&grant(typed), &Machine).unwrap();
    }
}
