//! Applies what `#[upgrade(...)]` declares. One list of changes upgrades both stored objects and users' configuration.

mod config;
mod state;
mod terms;
#[cfg(test)]
mod tests;

use crate::error::Result;
use crate::model::Model;
use crate::model::changes::{Change, ChangeKind, Form};
use crate::model::schema::{Member, Nesting, Schema};
use crate::value::Value;
pub(crate) use crate::wit::config_upgrades::exports::tfwasm::provider::config_upgrades as wit;

/// Upgrades the configuration of a type that another component of the provider serves, such as one written in Go.
///
/// The model needs only the fields that changed. That component must still upgrade its own state.
///
/// ```
/// use tfwasm_sdk::{Upgrade, prelude::*};
///
/// #[derive(Model)]
/// struct Bucket {
///     #[upgrade(version = 1, was = "name")]
///     bucket_name: String,
/// }
///
/// export! { upgrades: [Upgrade::resource::<Bucket>("cloud_bucket")] }
/// # fn main() {}
/// ```
#[derive(Clone, Copy)]
pub struct Upgrade {
    pub(crate) kind: wit::BlockKind,
    pub(crate) name: &'static str,
    pub(crate) history: Option<History>,
}

impl Upgrade {
    pub fn resource<M: Model>(type_name: &'static str) -> Self {
        Self { kind: wit::BlockKind::Resource, name: type_name, history: History::of::<M>() }
    }

    pub fn data_source<M: Model>(type_name: &'static str) -> Self {
        Self { kind: wit::BlockKind::DataSource, ..Self::resource::<M>(type_name) }
    }

    pub fn ephemeral<M: Model>(type_name: &'static str) -> Self {
        Self { kind: wit::BlockKind::EphemeralResource, ..Self::resource::<M>(type_name) }
    }

    pub fn provider<M: Model>() -> Self {
        Self { kind: wit::BlockKind::Provider, ..Self::resource::<M>("") }
    }

    /// The current name, then the former ones. None if nothing changed.
    pub(crate) fn names(self) -> impl Iterator<Item = &'static str> {
        self.history.into_iter().flat_map(move |history| [self.name].into_iter().chain(history.former_types()))
    }
}

/// A model that has changes. The code is reached through pointers, so a component with none does not carry it.
#[derive(Clone, Copy)]
pub(crate) struct History {
    schema: &'static Schema,
    state: fn(&'static Schema, i64, &mut Value) -> Result,
    config: fn(&'static Schema, &[wit::Node]) -> wit::UpgradeBlockResponse,
}

impl History {
    pub fn of<M: Model>() -> Option<Self> {
        const {
            match M::SCHEMA.last_change() {
                0 => None,
                _ => Some(Self { schema: M::SCHEMA, state: state::upgrade, config: config::upgrade }),
            }
        }
    }

    /// Takes a stored object from version `from` to the next.
    pub fn upgrade_state(self, from: i64, stored: &mut Value) -> Result {
        (self.state)(self.schema, from + 1, stored)
    }

    pub fn upgrade_config(self, nodes: &[wit::Node]) -> wit::UpgradeBlockResponse {
        (self.config)(self.schema, nodes)
    }

    pub fn former_types(self) -> impl Iterator<Item = &'static str> {
        self.schema.changes.iter().filter_map(|change| match change.kind {
            ChangeKind::Type(name) => Some(name),
            _ => None,
        })
    }
}

/// One name of a path.
#[derive(Clone, Copy)]
struct Step {
    name: &'static str,
    /// Known for the members that lead to the model which declares a change.
    nesting: Option<Nesting>,
}

/// A change, with its paths from the top of the block.
struct Located {
    change: &'static Change,
    source: Vec<Step>,
    /// Missing for a removal.
    target: Option<(Vec<Step>, &'static Member, &'static Form)>,
}

/// Parents come before what they hold and are named as in `version`. Removals come last, once all has moved out.
fn locate(schema: &'static Schema, version: i64) -> Vec<Located> {
    let mut all = Vec::new();
    collect(schema, version, &[], &mut all);
    let (mut kept, removed): (Vec<_>, Vec<_>) = all.into_iter().partition(|located| located.target.is_some());
    kept.extend(removed);
    kept
}

fn collect(schema: &'static Schema, version: i64, parent: &[Step], all: &mut Vec<Located>) {
    for change in schema.changes {
        match &change.kind {
            ChangeKind::Type(_) => {}
            ChangeKind::Removed(path) => all.push(Located { change, source: resolve(parent, path), target: None }),
            ChangeKind::Member { name, from, to, form } => {
                let target = schema.member(name).map(|member| (resolve(parent, to), member, form));
                all.push(Located { change, source: resolve(parent, from), target });
            }
        }
    }
    for member in schema.members {
        let Some((nesting, inner)) = member.shape.nested else { continue };
        let former = schema.changes.iter().find_map(|change| match change.kind {
            ChangeKind::Member { name, from, .. } if name == member.name && change.version > version => Some(from),
            _ => None,
        });
        let mut path = resolve(parent, former.unwrap_or(member.name));
        path.last_mut().into_iter().for_each(|step| step.nesting = Some(nesting));
        collect(inner, version, &path, all);
    }
}

fn resolve(parent: &[Step], relative: &'static str) -> Vec<Step> {
    let names = relative.trim_start_matches("../");
    let parent = &parent[..parent.len().saturating_sub((relative.len() - names.len()) / "../".len())];
    parent.iter().copied().chain(names.split('.').map(|name| Step { name, nesting: None })).collect()
}

/// How many parents two paths have in common.
fn shared(source: &[Step], target: &[Step]) -> usize {
    let parents = source.len().min(target.len()) - 1;
    source.iter().zip(target).take(parents).take_while(|(a, b)| a.name == b.name).count()
}
