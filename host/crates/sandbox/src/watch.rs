//! What a plan needed, for `tfwasm adopt` to propose.

use std::sync::Mutex;

use tfwasm_policy::{Grant, Need, Usage};

use crate::lock;

/// A provider chooses what it asks for.
const MAX_NEEDS: usize = 5000;

#[derive(Default)]
pub struct Watch(Mutex<Vec<Need>>);

impl Watch {
    pub(crate) fn note(&self, grants: impl IntoIterator<Item = Grant>, usage: Usage) {
        let mut needs = lock(&self.0);
        for need in grants.into_iter().map(|grant| Need { grant, usage }) {
            if needs.len() < MAX_NEEDS && !needs.contains(&need) {
                needs.push(need);
            }
        }
    }

    pub fn needs(&self) -> Vec<Need> {
        lock(&self.0).clone()
    }
}
