//! What was refused, and how the operator can allow it.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

use tfwasm_contract::text;
use tfwasm_policy::Destination;

use crate::Allowance;
use crate::providers::has_provider_name;
use tfwasm_machine::paths::PROC;

const MAX_SHOWN: usize = 10;

/// Go's libraries and the C library's resolver may look at these at any time, and do without.
const ROUTINE: &str = "/proc/self/cgroup /proc/self/exe /proc/self/maps /proc/sys/net/core/somaxconn /dev/tty \
    /etc/mdns.allow /etc/apache2/mime.types /etc/apache/mime.types /etc/httpd/conf/mime.types /run/nscd /run/systemd";
/// So do programs as they start.
const ROUTINE_AT_START: &str = "/proc/self/mountinfo /proc/self/mounts /proc/self/auxv /proc/mounts /proc/filesystems \
    /proc/sys /proc/stat /proc/meminfo /proc/cpuinfo /sys /etc/passwd /etc/group /etc/locale.alias /etc/gitattributes";
/// The settings of the CLIs and of git, which `exec` replaces.
const SETTINGS_IN_HOME: [&str; 4] = [".terraform.d", ".config/git", ".config/opentofu", ".netrc"];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Asker {
    /// For needs of its own.
    Cli,
    /// The CLI, when it may be for the configuration.
    Configuration,
    /// Git or a native provider, for example.
    Program,
}

/// Every path is a real one, but for the `path` that was asked for.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Refusal {
    Read(PathBuf),
    /// It was given another file for `/etc/hosts`.
    Hosts,
    Write(PathBuf),
    Start {
        path: PathBuf,
        real: PathBuf,
    },
    Library(PathBuf),
    Connect(PathBuf),
    Reach(Destination),
    /// Or any other use of UDP.
    Lookup,
    /// The supervisor could not look into the calling process.
    Unseen,
}

/// Whoever was refused may have carried on with another result, as under `try`. Git does not: it fetches the module or fails.
pub fn explain(
    refusals: impl Iterator<Item = (Asker, Refusal)>,
    status: ExitStatus,
    allowance: &Allowance,
) -> Vec<String> {
    let is_grave =
        |refusal: &Refusal| matches!(refusal, Refusal::Start { .. } | Refusal::Library(_) | Refusal::Reach(_));
    let has_fetched = |asker| asker == Asker::Program && allowance.fetches_modules && status.success();
    let shown =
        refusals.filter(|(asker, it)| (is_grave(it) || !has_fetched(*asker)) && !it.is_routine(*asker, allowance));
    let mut seen = HashSet::new();
    let mut shown: Vec<_> = shown.map(|(_, refusal)| refusal).filter(|refusal| seen.insert(refusal.clone())).collect();
    // Resolvers read that file, and also use UDP to choose among addresses.
    if shown.iter().any(|refusal| matches!(refusal, Refusal::Reach(_) | Refusal::Lookup)) {
        shown.retain(|refusal| *refusal != Refusal::Hosts);
    }
    if shown.iter().any(|refusal| matches!(refusal, Refusal::Reach(_))) {
        shown.retain(|refusal| *refusal != Refusal::Lookup);
    }
    shown.sort_by_key(|refusal| !is_grave(refusal));
    let mut messages: Vec<_> = shown.iter().take(MAX_SHOWN).map(|refusal| refusal.message(allowance)).collect();
    if shown.len() > MAX_SHOWN {
        messages.push(format!("exec refused {} more things", shown.len() - MAX_SHOWN));
    }
    messages
}

impl Refusal {
    fn is_routine(&self, asker: Asker, allowance: &Allowance) -> bool {
        match self {
            Refusal::Read(path) | Refusal::Write(path) | Refusal::Connect(path) => {
                let is_in = |list: &str| list.split_whitespace().any(|routine| path.starts_with(routine));
                let is_at_home = |name: &&str| dirs::home_dir().is_some_and(|home| path.starts_with(home.join(name)));
                let seeks_settings =
                    asker == Asker::Cli || allowance.fetches_modules || matches!(self, Refusal::Write(_));
                let checkout = &allowance.places.checkout;
                let is_around = |folder: &Path| checkout.starts_with(folder) && checkout != folder;
                is_in(ROUTINE)
                    || asker != Asker::Configuration && is_in(ROUTINE_AT_START)
                    || seeks_settings && SETTINGS_IN_HOME.iter().any(is_at_home)
                    // The CLIs look for provisioners there and beside their own binary, and git for a repository around it.
                    || is_at_home(&".terraform.d/plugins")
                    || allowance.cli.parent() == Some(path)
                    || path.ends_with(".git/HEAD") && path.ancestors().nth(2).is_some_and(is_around)
            }
            // A library in Terraform asks for the system's name.
            Refusal::Start { real, path } => path.ends_with("uname") && !allowance.places.is_untrusted(real),
            Refusal::Hosts => asker != Asker::Configuration || allowance.network.has_names(),
            Refusal::Library(_) | Refusal::Reach(_) | Refusal::Lookup | Refusal::Unseen => false,
        }
    }

    fn message(&self, allowance: &Allowance) -> String {
        let flag =
            |flag: &str, path: &Path| format!("To allow it, add {flag} {}", text::shell_word(&path.to_string_lossy()));
        let own_git = allowance.places.checkout.join(".git");
        let (action, path, advice) = match self {
            Refusal::Read(path) | Refusal::Write(path) if path.starts_with(PROC) => {
                ("open", path, "Nothing in /proc can be allowed. To pass a variable, add --env TF_VAR_name".into())
            }
            Refusal::Read(path) if *path == allowance.private.settings() => {
                ("read", path, "It holds the CLI's credentials, which configuration may use but not read.".into())
            }
            Refusal::Read(path) if path.starts_with(&own_git) => {
                ("read", path, format!("{} (if no CI token is kept there)", flag("--allow-read", &own_git)))
            }
            // Git gives up on a repository at its first file.
            Refusal::Read(path) if path.ends_with("HEAD") => {
                let repository = path.ancestors().skip(1).find(|folder| !folder.ends_with(".git"));
                ("read", path, flag("--allow-read", repository.unwrap_or(path)))
            }
            Refusal::Read(path) => ("read", path, flag("--allow-read", path)),
            Refusal::Write(path) => {
                let folder = path.ancestors().find(|folder| folder.is_dir()).unwrap_or(path);
                ("write", path, flag("--allow-write", folder))
            }
            Refusal::Start { path, real } if has_provider_name(path) => {
                ("run", path, allowance.providers.advice(path, real))
            }
            Refusal::Start { real, .. } if !allowance.places.is_untrusted(real) => {
                ("run", real, format!("{} (the configuration then chooses its arguments)", flag("--allow-exec", real)))
            }
            Refusal::Start { real, .. } | Refusal::Library(real) => (
                "run",
                real,
                "Code from the checkout never runs. Install a copy elsewhere and add --allow-exec.".into(),
            ),
            Refusal::Connect(path) => {
                ("connect to", path, "Local sockets cannot be allowed; use a TCP address, with --allow-net.".into())
            }
            Refusal::Reach(to) => {
                let risk = if to.host.is_on_the_link() {
                    " (that may hand over this machine's cloud credentials)"
                } else {
                    ""
                };
                return format!(
                    "exec refused to connect to {to}\n{}{risk}",
                    flag("--allow-net", to.to_string().as_ref())
                );
            }
            Refusal::Hosts => {
                return "exec showed the CLI an /etc/hosts of its own, with only the names of --allow-net\n\
                        If the configuration needs yours, give it a copy under another name."
                    .into();
            }
            Refusal::Lookup => {
                return "exec refused to look up a name, or to use UDP\n\
                        To allow a name, add --allow-net HOST:PORT with no wildcard. UDP cannot be allowed."
                    .into();
            }
            Refusal::Unseen => {
                return "exec could not inspect a process that it started, and so refused its calls.\n\
                        It needs kernel.yama.ptrace_scope at 0 or 1. Otherwise there is only --unconfined."
                    .into();
            }
        };
        format!("exec refused to {action} {}\n{advice}", text::line(&path.to_string_lossy()))
    }
}
