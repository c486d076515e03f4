//! The paths that providers use by the way: their caches, and what runtimes probe. Missing one is no cause for a denial,
//! unless a configuration or a state names it.

use std::collections::HashSet;
use std::env;
use std::iter::from_fn;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use tfwasm_contract::cty::msgpack::{Reader, Token};
use tfwasm_contract::wit::Value;
use tfwasm_machine::Machine;
use tfwasm_policy::{Facts, GrantedPath, Rule, normalize};

use super::SCRATCH;
use crate::lock;
use crate::monitor::{CallId, Denial, Monitor};

const CACHES_IN_HOME: [&str; 4] = [".cache", ".kube/cache", ".kube/http-cache", "Library/Caches"];

/// Language runtimes probe these and manage without.
const OFTEN_PROBED: [&str; 14] = [
    "/proc",
    "/sys",
    "/etc/ssl/cert.pem",
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/passwd",
    "/etc/group",
    "/etc/resolv.conf",
    "/etc/nsswitch.conf",
    "/etc/services",
    "/etc/protocols",
    "/etc/os-release",
    "/usr/lib/os-release",
    "/etc/machine-id",
];

const MAX_PATH_BYTES: usize = 4095;
const MAX_REMEMBERED: usize = 10_000;

pub(crate) struct Incidental {
    caches: Vec<PathBuf>,
    /// The incidental paths that values have named.
    named: Mutex<HashSet<PathBuf>>,
    /// The paths in caches whose writes went to scratch.
    diverted: Mutex<HashSet<PathBuf>>,
}

impl Incidental {
    pub fn new(machine: &Machine) -> Incidental {
        let in_home = machine.home().into_iter().flat_map(|home| CACHES_IN_HOME.map(|name| home.join(name)));
        let chosen = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
        Incidental { caches: in_home.chain(chosen).collect(), named: Mutex::default(), diverted: Mutex::default() }
    }

    pub(super) fn cache_holding(&self, path: &Path) -> Option<&Path> {
        let cache = self.caches.iter().find(|cache| path.starts_with(cache) && !path.starts_with(SCRATCH))?;
        (!self.is_named(path)).then_some(cache)
    }

    pub(super) fn is_often_probed(&self, path: &Path) -> bool {
        OFTEN_PROBED.iter().any(|probed| path.starts_with(probed)) && !self.is_named(path)
    }

    pub(super) fn note_diverted(&self, path: &Path) {
        let mut diverted = lock(&self.diverted);
        let room = MAX_REMEMBERED.saturating_sub(diverted.len());
        diverted.extend(path.ancestors().take(room).map(PathBuf::from));
    }

    /// Returns the paths that no earlier value had named.
    pub fn note_named(&self, value: &Value, machine: &Machine) -> Vec<PathBuf> {
        let Value::Msgpack(bytes) = value else { return Vec::new() };
        let mut reader = Reader(bytes);
        let paths = from_fn(|| reader.token().ok()).filter_map(|token| match token {
            Token::Str(text) if text.len() <= MAX_PATH_BYTES && text.contains(&b'/') => Some(absolute(text, machine)),
            _ => None,
        });
        let roots = || self.caches.iter().map(PathBuf::as_path).chain(OFTEN_PROBED.map(Path::new));
        let incidental = paths.filter(|path| roots().any(|root| path.starts_with(root)));
        let mut named = lock(&self.named);
        incidental.filter(|path| named.len() < MAX_REMEMBERED && named.insert(path.clone())).collect()
    }

    /// A path is named along with the folders above it, which must be made for it, and all below it.
    fn is_named(&self, path: &Path) -> bool {
        let named = lock(&self.named);
        named.len() == MAX_REMEMBERED || named.iter().any(|it| it.starts_with(path) || path.starts_with(it))
    }
}

/// Tells the operator of each file that a reply points to, and that will not outlast the run.
pub(crate) fn notice_result(monitor: &Monitor, call: CallId, value: &Value) {
    let (incidental, machine) = (&monitor.permit().incidental, &monitor.permit().machine);
    if lock(&incidental.diverted).is_empty() {
        return;
    }
    for path in incidental.note_named(value, machine) {
        if lock(&incidental.diverted).contains(&path) {
            let (shown, needed) = (path.display(), GrantedPath::naming(&path, machine));
            let reason = "it has no grant for that, so what it wrote is gone when this run ends";
            let denial = Denial::new(format!("{shown} for writing"), format!("write {shown}"), reason);
            let needs = needed.into_iter().map(|name| Rule::Write(name).into()).collect();
            monitor.deny_to(call, Denial { needs, ..denial });
        }
    }
}

fn absolute(text: &[u8], machine: &Machine) -> PathBuf {
    let path = &*tfwasm_machine::system::path_of(text);
    let in_home = path.strip_prefix("~").ok().and_then(|rest| Some(machine.home()?.join(rest)));
    normalize(&in_home.unwrap_or_else(|| machine.working_dir().join(path)))
}
