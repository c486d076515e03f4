use std::path::PathBuf;

use super::*;
use crate::{Facts, GrantedPath, Guarded, has_confidential_name, is_confidential, vet};

/// A project in `/code/project`, whose `out` is a link to `/srv/out`.
pub(super) struct Machine;

impl Facts for Machine {
    fn working_dir(&self) -> &Path {
        Path::new("/code/project")
    }

    fn home(&self) -> Option<PathBuf> {
        Some("/home/me".into())
    }

    fn real_path(&self, path: &Path) -> PathBuf {
        path.strip_prefix("/code/project/out").map_or(path.into(), |rest| Path::new("/srv/out").join(rest))
    }

    fn is_folder(&self, path: &Path) -> bool {
        path.ends_with("data")
    }

    fn is_program(&self, path: &Path) -> bool {
        path.parent() == Some(Path::new("/opt/bin")) || path.ends_with("tool")
    }

    fn exists(&self, path: &Path) -> bool {
        !path.ends_with("absent")
    }

    fn way_to(&self, path: &Path) -> Vec<PathBuf> {
        let path = crate::normalize(path);
        path.ancestors().map(PathBuf::from).chain([self.real_path(&path)]).collect()
    }

    fn kernel_folders(&self) -> Vec<PathBuf> {
        vec!["/mnt/host/proc".into()]
    }

    fn own_files(&self) -> Vec<Guarded> {
        vec![("the policy", "/home/me/.config/tfwasm/policy.toml".into())]
    }

    fn module_folders(&self) -> Vec<PathBuf> {
        vec!["/code/project".into(), "/code/modules/network".into()]
    }

    fn cli_files(&self) -> Vec<Guarded> {
        vec![("the CLI's settings", "/home/me/.terraformrc".into())]
    }

    fn program_folders(&self) -> Vec<PathBuf> {
        vec!["/opt/bin".into()]
    }

    fn contents(&self, folder: &Path) -> impl Iterator<Item = PathBuf> {
        let endless =
            std::iter::repeat(PathBuf::from("/srv/endless/file")).take_while(move |path| path.starts_with(folder));
        [PathBuf::from("/srv/other/main.tf")].into_iter().filter(move |path| path.starts_with(folder)).chain(endless)
    }
}

#[test]
fn a_grant_that_would_undo_the_sandbox_is_refused_or_needs_force() {
    for (typed, cause, force_helps) in [
        ("read /mnt", "the secrets of every process", false),
        ("write ~/.config", "the policy", false),
        ("write out", "a symbolic link leads it out", false),
        ("write .", "the configuration (/code/project)", true),
        ("write ../modules", "the configuration (/code/modules/network)", true),
        ("read ~", "your whole home folder", true),
        ("read /home", "your whole home folder", true),
        ("write extra.tf", "the configuration", true),
        ("write ~/.terraformrc", "the CLI's settings", true),
        ("write /opt/bin/terraform", "the programs on PATH", true),
        ("write /opt", "the programs on PATH", true),
        ("write /srv/other", "the configuration (/srv/other/main.tf)", true),
        ("write /srv/endless", "too many to search", true),
    ] {
        let refusal = vet(&grant(typed), &grants(&[]), &Machine).unwrap_err().to_string();
        assert!(refusal.contains(cause), "{typed}: {refusal}");
        assert_eq!(vet(&grant(typed).marked(false, true), &grants(&[]), &Machine).is_ok(), force_helps, "{typed}");
    }
    for typed in [
        "read ~/.config",
        "read ../modules",
        "write data",
        "write inventory.ini",
        "write /opt/bin/data",
        "write /srv/out",
    ] {
        vet(&grant(typed), &grants(&[]), &Machine).unwrap();
    }
}

#[test]
fn a_path_is_named_as_it_would_be_in_another_checkout() {
    let name = |path: &str| GrantedPath::naming(Path::new(path), &Machine).map(|name| name.to_string());
    assert_eq!(name("/code/project/a/b").unwrap(), "a/b");
    assert_eq!(name("/home/me/.vault-token").unwrap(), "~/.vault-token");
    assert_eq!(name("/code/project/~x").unwrap(), "./~x");
    assert_eq!(name("/code/project/~/x").unwrap(), "/code/project/~/x");
    assert_eq!(name("/code/project/ a").unwrap(), "/code/project/ a");
    assert_eq!([name("/srv/a*"), name("/srv/a\nb"), name("/srv/a ")], [None, None, None]);
}

#[test]
fn states_plans_and_variable_files_are_known_by_name_or_by_their_start() {
    let names = "terraform.tfstate a/B.TFSTATE.backup x.tfstate.17.backup .git/config a.auto.tfvars.json x.tfplan \
        prod.s3.tfbackend .terraformrc a/credentials.tfrc.json tmp/tfwasm~aB1/bin/tfwasm";
    assert!(names.split(' ').all(|name| has_confidential_name(Path::new(name))));
    let others = "main.tf .gitignore .github/x tfstate.md tfwasm-notes terraform.tfvars.example";
    assert!(!others.split(' ').any(|name| has_confidential_name(Path::new(name))));

    let zip = |name: &str| [b"PK\x03\x04", &[0; 22][..], &[name.len() as u8, 0, 9, 0], name.as_bytes(), b"UT"].concat();
    let state = "\u{feff}{\r\n  \"version\": 4,\r\n  \"terraform_version\": \"1.15.5\"";
    assert!(is_confidential(&zip("tfplan")) && is_confidential(state.as_bytes()));
    assert!(is_confidential(br#"{"format_version":"1.2","terraform_version":"1.15.5""#));
    assert!(!is_confidential(&zip("tfplan2")) && !is_confidential(b"PK\x03\x04"));
    assert!(!is_confidential(br#"{"version": 4, "name": "x"}"#));
    assert!(!grants(&["read ."]).covers(&grant("read terraform.tfstate")));
}
