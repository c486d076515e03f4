//! The paths that providers use by the way: their caches and their scratch. Missing a cached file is no cause for a denial,
//! unless a configuration or a state names it.

use std::collections::HashSet;
use std::env;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use tfwasm_contract::wit::Value;
use tfwasm_machine::Machine;
use tfwasm_machine::paths::is_beneath_any;
use tfwasm_policy::{Facts, GrantedPath, Rule, normalize};

use super::SCRATCH;
use crate::capabilities::texts_in;
use crate::monitor::Denial;
use crate::{Permit, lock};

const CACHE_VARIABLE: &str = "XDG_CACHE_HOME";
const CACHES_IN_HOME: [&str; 4] = [".cache", ".kube/cache", ".kube/http-cache", "Library/Caches"];

pub(super) const A_LASTING_ONE: &str =
    "To give it a real one, set TMPDIR to a folder, and grant --env TMPDIR and --write for that folder";

const MAX_PATH_BYTES: usize = 4095;
const MAX_REMEMBERED: usize = 10_000;

pub(crate) struct Incidental {
    caches: Vec<PathBuf>,
    /// The incidental paths that values have named.
    named: Mutex<HashSet<PathBuf>>,
    /// The paths in caches whose writes went to scratch.
    diverted: Mutex<HashSet<PathBuf>>,
    /// The [`first_word`] of each path that was written in scratch.
    written: Mutex<HashSet<Vec<u8>>>,
}

impl Incidental {
    pub fn new(machine: &Machine) -> Incidental {
        let in_home = machine.home().into_iter().flat_map(|home| CACHES_IN_HOME.map(|name| home.join(name)));
        let chosen = env::var_os(CACHE_VARIABLE).map(PathBuf::from).filter(|path| path.is_absolute());
        let (named, diverted, written) = Default::default();
        Incidental { caches: in_home.chain(chosen).collect(), named, diverted, written }
    }

    pub(super) fn cache_holding(&self, path: &Path) -> Option<&Path> {
        let cache = self.caches.iter().find(|cache| path.starts_with(cache) && !path.starts_with(SCRATCH))?;
        (!self.is_named(path)).then_some(cache)
    }

    pub(super) fn note_diverted(&self, path: &Path) {
        let mut diverted = lock(&self.diverted);
        let room = MAX_REMEMBERED.saturating_sub(diverted.len());
        diverted.extend(path.ancestors().take(room).map(PathBuf::from));
    }

    pub(super) fn note_scratch_written(&self, path: &Path) {
        let (rest, mut written) = (path.strip_prefix(SCRATCH).unwrap_or(path), lock(&self.written));
        if written.len() < MAX_REMEMBERED {
            written.insert(first_word(rest.as_os_str().as_encoded_bytes()).into());
        }
    }

    pub fn note_named(&self, value: &Value, machine: &Machine) {
        self.note_paths(texts_in(value), machine);
    }

    /// The same for a variable that the operator has granted, unless it only says where caches or programs are.
    pub fn note_variable(&self, name: &str, value: &[u8], machine: &Machine) {
        if ![CACHE_VARIABLE, "PATH"].contains(&name) {
            self.note_paths(value.split(|byte| *byte == b':'), machine);
        }
    }

    /// Returns the paths that nothing earlier had named.
    fn note_paths<'a>(&self, texts: impl Iterator<Item = &'a [u8]>, machine: &Machine) -> Vec<PathBuf> {
        let paths = texts
            .filter(|text| text.len() <= MAX_PATH_BYTES && text.contains(&b'/'))
            .map(|text| absolute(text, machine));
        let incidental = paths.filter(|path| is_beneath_any(path, &self.caches));
        let mut named = lock(&self.named);
        incidental.filter(|path| named.len() < MAX_REMEMBERED && named.insert(path.clone())).collect()
    }

    /// A path is named along with all below it, and the folders within its cache that must be made for it.
    fn is_named(&self, path: &Path) -> bool {
        let is_above = |it: &Path| it.starts_with(path) && self.caches.iter().all(|cache| cache != path);
        let named = lock(&self.named);
        named.len() == MAX_REMEMBERED || named.iter().any(|it| is_above(it) || path.starts_with(it))
    }
}

/// The files that a reply points to, and that will not outlast the run.
pub(crate) fn lost_files_in(value: &Value, Permit { incidental, machine, .. }: &Permit) -> Vec<Denial> {
    if lock(&incidental.written).is_empty() {
        return Vec::new();
    }
    let paths = Vec::from_iter(texts_in(value).filter(|text| text.contains(&b'/')));
    let cached = incidental
        .note_paths(paths.iter().copied(), machine)
        .into_iter()
        .filter(|it| lock(&incidental.diverted).contains(it));
    // It may be part of a URL or a command, whose other parts may be sensitive.
    let within = format!("{SCRATCH}/");
    let was_written = |rest: &[u8]| {
        let written = lock(&incidental.written);
        written.len() == MAX_REMEMBERED || written.contains(first_word(rest))
    };
    let names_one =
        |text: &[u8]| memchr::memmem::find_iter(text, &within).any(|at| was_written(&text[at + within.len()..]));
    let in_scratch = paths.into_iter().any(names_one).then(|| lost_scratch(format!("return a path in {SCRATCH}")));
    cached.map(|path| lost_write(&path, machine)).chain(in_scratch).collect()
}

pub(crate) fn lost_scratch(attempt: String) -> Denial {
    let reason = format!("no other program sees that folder, and it is gone when this run ends. {A_LASTING_ONE}");
    Denial::new("a temporary folder that lasts", attempt, reason)
}

/// A text does not show where a path in it ends.
fn first_word(text: &[u8]) -> &[u8] {
    text.split(|byte| !byte.is_ascii_alphanumeric()).find(|word| !word.is_empty()).unwrap_or_default()
}

/// For a path in a cache.
pub(crate) fn lost_write(path: &Path, machine: &Machine) -> Denial {
    let (shown, needed) = (path.display(), GrantedPath::naming(path, machine));
    let reason = "it has no grant for that, so what it wrote is gone when this run ends";
    let denial = Denial::new(format!("{shown} for writing"), format!("write {shown}"), reason);
    Denial { needs: needed.into_iter().map(|name| Rule::Write(name).into()).collect(), ..denial }
}

fn absolute(text: &[u8], machine: &Machine) -> PathBuf {
    let path = &*tfwasm_machine::system::path_of(text);
    let in_home = path.strip_prefix("~").ok().and_then(|rest| Some(machine.home()?.join(rest)));
    normalize(&in_home.unwrap_or_else(|| machine.working_dir().join(path)))
}
