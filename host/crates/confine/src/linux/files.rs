//! Which files and sockets the confined processes may use.

use std::env;
use std::path::{Path, PathBuf};

use super::programs::Programs;
use crate::Allowance;
use tfwasm_machine::paths::{is_beneath_any, is_in_git_folder};
use tfwasm_machine::real_path;

/// Libraries, locales, time zones, CA roots and name resolution. Not all of /etc, which holds keys.
const SYSTEM: &str = "/lib /lib64 /usr/lib /usr/lib64 /usr/local/lib /usr/share /nix/store \
    /etc/ld.so.cache /etc/localtime /etc/os-release /etc/mime.types \
    /etc/host.conf /etc/resolv.conf /etc/nsswitch.conf /etc/gai.conf /etc/services /etc/protocols \
    /etc/ssl/certs /etc/ssl/cert.pem /etc/ssl/ca-bundle.pem /etc/ssl/openssl.cnf /etc/ca-certificates \
    /etc/pki/ca-trust /etc/pki/tls/certs /etc/pki/tls/cacert.pem /etc/pki/tls/openssl.cnf /etc/gnutls \
    /etc/crypto-policies /usr/local/share/ca-certificates /var/lib/ca-certificates \
    /dev/urandom /dev/random /sys/devices/system/cpu /sys/kernel/mm/transparent_hugepage";

/// What exists here says nothing of the operator.
const PUBLIC: [&str; 8] = ["/proc", "/sys", "/dev", "/bin", "/usr", "/etc/ssl", "/etc/pki", "/system"];

/// Every path is a real one, but those of `public`.
pub struct Files {
    pub read: Vec<PathBuf>,
    pub write: Vec<PathBuf>,
    pub sockets: Vec<PathBuf>,
    pub settings: PathBuf,
    pub checkout: PathBuf,
    pub cli: PathBuf,
    public: Vec<PathBuf>,
    /// Folders whose entries may be looked at, though not read.
    searched: Vec<PathBuf>,
    /// Packages that were verified by hash, and may lie in a writable folder.
    sealed: Vec<PathBuf>,
    /// Where `.git` folders are the CLI's own downloads, or were named by the operator.
    open_repositories: Vec<PathBuf>,
    writable_repositories: Vec<PathBuf>,
}

impl Files {
    pub fn new(allowance: &Allowance, programs: &Programs) -> Files {
        let Allowance { places, private, providers, .. } = allowance;
        let system = SYSTEM.split_whitespace().map(PathBuf::from).chain(programs.support_files());
        let packages = providers.components.iter().map(|launcher| launcher.folder().to_owned());
        let read = [places.read.clone(), providers.mirrors(), providers.native.clone(), programs.executables()];
        let named = |paths: &[PathBuf]| paths.iter().filter(|path| is_in_git_folder(path)).cloned().collect();
        let writable_repositories = [vec![places.data_dir.clone(), private.tmp()], named(&places.write)].concat();
        Files {
            read: system.filter_map(|path| path.canonicalize().ok()).chain(packages).chain(read.concat()).collect(),
            write: [places.write.clone(), vec![private.tmp(), "/dev/null".into()]].concat(),
            sockets: [allowance.sockets.clone(), vec![private.tmp()]].concat(),
            settings: private.settings(),
            checkout: places.checkout.clone(),
            cli: allowance.cli.clone(),
            public: PUBLIC.into_iter().chain(SYSTEM.split_whitespace()).map(PathBuf::from).collect(),
            searched: allowance
                .environment
                .iter()
                .filter(|(name, _)| *name == "PATH")
                .flat_map(|(_, all)| env::split_paths(all))
                .map(|it| real_path(&it))
                .collect(),
            sealed: providers.native.clone(),
            open_repositories: [writable_repositories.clone(), named(&places.read)].concat(),
            writable_repositories,
        }
    }

    /// CI systems keep their token in `.git/config`. Git may read other repositories, since they are module sources.
    pub fn may_read(&self, real: &Path, by_git: impl Fn() -> bool) -> bool {
        let is_source = || !real.starts_with(self.checkout.join(".git")) && by_git();
        let is_hidden = is_in_git_folder(real) && !is_beneath_any(real, &self.open_repositories) && !is_source();
        (is_beneath_any(real, &self.read) || is_beneath_any(real, &self.write)) && (!is_hidden || real.is_dir())
    }

    /// Whether the configuration may learn if something is at `real`.
    pub fn may_know_of(&self, real: &Path) -> bool {
        let meets = |real: &Path| {
            let allowed = self.read.iter().chain(&self.write).chain(&self.sockets).chain([&self.settings]);
            allowed.chain(&self.public).any(|known| real.starts_with(known) || known.starts_with(real))
        };
        meets(real) || self.searched.iter().any(|folder| real.parent() == Some(folder)) || meets(&real_path(real))
    }

    /// The next `git` that the operator runs would obey what it finds in `.git`.
    pub fn may_write(&self, real: &Path) -> bool {
        is_beneath_any(real, &self.write)
            && !is_beneath_any(real, &self.sealed)
            && (!is_in_git_folder(real) || is_beneath_any(real, &self.writable_repositories))
    }

    /// Whether the configuration's author could have put something at `real`.
    pub fn is_untrusted(&self, real: &Path) -> bool {
        real.starts_with(&self.checkout) || is_beneath_any(real, &self.write)
    }
}
