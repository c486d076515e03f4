//! The ways to the operator besides a reply: the CLI's standard error, and the provider's next process in the same folder.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Mutex;

use tfwasm_contract::wit::Diagnostic;
use tfwasm_contract::{Address, Digest};

use crate::{Cache, lock};

/// A guest chooses some topics. Those beyond these wait for another process.
const MAX_TOPICS: usize = 4096;
const MAX_NOTES: usize = 16;
/// For one component, in all folders.
const MAX_REMEMBERED: usize = 4 * MAX_TOPICS;
const MAX_KEPT: usize = 64;

const FROM_EARLIER: &str = "This is from an earlier start of the provider, which had no call left to show it in.";

/// Shows a label and a message beside the CLI's output, and says whether it could.
pub type Print = Box<dyn Fn(&str, &str) -> bool + Send + Sync>;

pub(crate) struct Asides {
    pub print: Print,
    cache: Option<&'static Cache>,
    /// Stands for the provider and the folder in the cache's keys.
    place: String,
    /// The topics that this process has met, and how many notes came of them.
    met: Mutex<(HashSet<u64>, usize)>,
}

impl Asides {
    /// A run for a stranger has a place of its own, since the stranger may read its log and the operator may not.
    pub fn new(address: &Address, working_dir: &Path, is_a_strangers: bool, print: Print) -> Asides {
        let place = Digest::of(format!("{address} {working_dir:?} {is_a_strangers}").as_bytes()).hex();
        Asides { print, cache: Cache::get().ok(), place, met: Mutex::default() }
    }

    #[cfg(test)]
    pub fn forgetful() -> Asides {
        Asides { print: Box::new(|_, _| false), cache: None, place: String::new(), met: Mutex::default() }
    }

    /// Whether the operator has yet to hear of any of these `topics`. From now on they count as heard of.
    pub fn is_news(&self, component: Digest, topics: impl IntoIterator<Item: AsRef<str>>) -> bool {
        let (met, notes) = &mut *lock(&self.met);
        let ids = topics.into_iter().map(|topic| id_of(&format!("{component} {} {}", self.place, topic.as_ref())));
        let mut fresh =
            Vec::from_iter(ids.filter(|id| *notes < MAX_NOTES && met.len() < MAX_TOPICS && met.insert(*id)));
        if fresh.is_empty() {
            return false;
        }
        self.edit(&format!("{}.noted", component.hex()), |heard: &mut Vec<u64>| {
            fresh.retain(|topic| !heard.contains(topic));
            heard.splice(..0, fresh.iter().copied());
            heard.truncate(MAX_REMEMBERED);
        });
        *notes += usize::from(!fresh.is_empty());
        !fresh.is_empty()
    }

    /// For what no reply has carried, once none will.
    pub fn deliver(&self, mut unsent: Vec<Diagnostic>) {
        unsent.retain(|it| !(self.print)("warning", &format!("{}\n{}", it.summary, it.detail)));
        if !unsent.is_empty() {
            self.edit(&self.key_of_unsent(), |kept: &mut Vec<Diagnostic>| {
                unsent.retain(|it| kept.iter().all(|kept| kept.summary != it.summary));
                kept.extend(unsent.into_iter().map(from_earlier));
                kept.truncate(MAX_KEPT);
            });
        }
    }

    /// What an earlier process could not deliver.
    pub fn take_unsent(&self) -> Vec<Diagnostic> {
        let (key, mut unsent) = (self.key_of_unsent(), Vec::new());
        if self.cache.is_some_and(|cache| cache.find(&key).is_some()) {
            self.edit(&key, |kept| unsent = std::mem::take(kept));
        }
        unsent
    }

    /// With no cache, the list starts empty each time.
    fn edit<T>(&self, key: &str, change: impl FnOnce(&mut Vec<T>))
    where
        T: serde::Serialize + serde::de::DeserializeOwned + Clone + PartialEq,
    {
        let Some(cache) = self.cache else { return change(&mut Vec::new()) };
        let _lock = cache.lock("asides");
        let before: Vec<T> = cache.read(key).and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default();
        let mut after = before.clone();
        change(&mut after);
        if after.is_empty() {
            cache.remove(key);
        } else if after != before {
            serde_json::to_vec(&after).iter().for_each(|bytes| _ = cache.store(key, bytes));
        }
    }

    fn key_of_unsent(&self) -> String {
        format!("{}.unsent", self.place)
    }
}

fn id_of(topic: &str) -> u64 {
    u64::from_le_bytes(Digest::of(topic.as_bytes()).as_bytes().as_chunks().0[0])
}

/// It may have been granted since.
fn from_earlier(unsent: Diagnostic) -> Diagnostic {
    match unsent.detail.starts_with(FROM_EARLIER) {
        true => unsent,
        false => Diagnostic { detail: format!("{FROM_EARLIER}\n\n{}", unsent.detail), ..unsent },
    }
}
