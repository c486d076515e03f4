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
const MAX_KEPT: usize = 64;

/// Shows a label and a message beside the CLI's output, and says whether it could.
pub type Print = Box<dyn Fn(&str, &str) -> bool + Send + Sync>;

pub(crate) struct Asides {
    pub print: Print,
    cache: Option<&'static Cache>,
    /// Stands for the provider and the folder in the cache's keys.
    place: String,
    /// The topics that this process has met, and how many notes came of them.
    met: Mutex<(HashSet<Digest>, usize)>,
}

impl Asides {
    pub fn new(address: &Address, working_dir: &Path, print: Print) -> Asides {
        let place = Digest::of(format!("{address} {working_dir:?}").as_bytes()).hex();
        Asides { print, cache: Cache::get().ok(), place, met: Mutex::default() }
    }

    #[cfg(test)]
    pub fn forgetful() -> Asides {
        Asides { print: Box::new(|_, _| false), cache: None, place: String::new(), met: Mutex::default() }
    }

    /// Whether the operator has yet to hear of any of these `topics`. From now on they count as heard of.
    pub fn is_news(&self, component: Digest, topics: impl IntoIterator<Item: AsRef<str>>) -> bool {
        let (met, notes) = &mut *lock(&self.met);
        let digests = topics.into_iter().map(|topic| Digest::of(format!("{component} {}", topic.as_ref()).as_bytes()));
        let fresh = digests.filter(|topic| *notes < MAX_NOTES && met.len() < MAX_TOPICS && met.insert(*topic));
        let mut fresh = Vec::from_iter(fresh.map(|topic| topic.hex()));
        if fresh.is_empty() {
            return false;
        }
        self.edit("noted", |heard: &mut Vec<String>| {
            fresh.retain(|topic| !heard.contains(topic));
            heard.splice(..0, fresh.iter().cloned());
            heard.truncate(MAX_TOPICS);
        });
        *notes += usize::from(!fresh.is_empty());
        !fresh.is_empty()
    }

    /// For what no reply has carried, once none will.
    pub fn deliver(&self, mut unsent: Vec<Diagnostic>) {
        unsent.retain(|it| !(self.print)("warning", &format!("{}\n{}", it.summary, it.detail)));
        if !unsent.is_empty() {
            self.edit("unsent", |kept: &mut Vec<Diagnostic>| {
                unsent.retain(|it| kept.iter().all(|kept| kept.summary != it.summary));
                kept.extend(unsent);
                kept.truncate(MAX_KEPT);
            });
        }
    }

    /// What an earlier process could not deliver.
    pub fn take_unsent(&self) -> Vec<Diagnostic> {
        let mut unsent = Vec::new();
        if self.cache.is_some_and(|cache| cache.find(&self.key("unsent")).is_some()) {
            self.edit("unsent", |kept| unsent = std::mem::take(kept));
        }
        unsent
    }

    /// With no cache, the list starts empty each time.
    fn edit<T>(&self, kind: &str, change: impl FnOnce(&mut Vec<T>))
    where
        T: serde::Serialize + serde::de::DeserializeOwned + Clone + PartialEq,
    {
        let (Some(cache), key) = (self.cache, self.key(kind)) else { return change(&mut Vec::new()) };
        let _lock = cache.lock(&key);
        let before: Vec<T> = cache.read(&key).and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default();
        let mut after = before.clone();
        change(&mut after);
        if after.is_empty() {
            cache.remove(&key);
        } else if after != before {
            serde_json::to_vec(&after).iter().for_each(|bytes| _ = cache.store(&key, bytes));
        }
    }

    fn key(&self, kind: &str) -> String {
        format!("{}.{kind}", self.place)
    }
}
