//! What `#[upgrade(...)]` declares. One list of changes upgrades both stored objects and users' configuration.

mod config;
mod state;
mod terms;
#[cfg(test)]
mod tests;

use crate::kinds::Block;
use crate::model::schema::{Member, Nesting, Schema};
use crate::wit::config_upgrades::exports::tfwasm::provider::config_upgrades as wit;
use crate::{Attribute, Component, Model, Result, Stored, Type, Value};

pub(crate) use wit::{BlockType, Guest as ConfigUpgrades, UpgradeBlockRequest, UpgradeBlockResponse};

pub struct Change {
    /// The first schema version that has it.
    pub version: i64,
    /// For users whose configuration has the old form.
    pub note: Option<&'static str>,
    pub kind: ChangeKind,
}

/// Paths are relative to the model, as in `limits.port` or `../port`.
pub enum ChangeKind {
    /// The type's former name.
    Type(&'static str),
    Removed(&'static str),
    /// The member that is now called `name` went from one path to another, or changed form in place.
    Member {
        name: &'static str,
        from: &'static str,
        to: &'static str,
        form: Form,
    },
}

pub enum Form {
    Same,
    Converted {
        old_type: fn() -> Type,
        convert: fn(Value) -> Result<Value>,
    },
    /// It held one value, and now holds a collection.
    WasSingle,
    WasArgument,
    WasBlock,
}

pub fn old_type<Old: Attribute, New>(_: impl Fn(Old) -> New) -> Type {
    Old::ty()
}

pub fn convert<Old: Attribute, New: Attribute>(function: impl Fn(Old) -> New, old: Value) -> Result<Value> {
    Ok(function(Old::from_value(&old.conform(&Old::ty())?)?).to_value())
}

/// Stops an author from upgrading the state but not the configuration:
///
/// ```compile_fail,E0080
/// use tfwasm_sdk::prelude::*;
///
/// #[derive(Model)]
/// #[upgrade(version = 1, removed = "region")]
/// struct Cloud {}
/// impl Provider for Cloud {}
///
/// export! { provider: Cloud }
/// # fn main() {}
/// ```
pub const fn expect_no_changes<M: Model>() {
    assert!(M::SCHEMA.last_change() == 0, "this model has an `#[upgrade]`: add `upgrade_config: true` to `export!`");
}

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
    kind: wit::BlockKind,
    name: &'static str,
    history: Option<History>,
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
    fn names(self) -> impl Iterator<Item = &'static str> {
        self.history.into_iter().flat_map(move |history| [self.name].into_iter().chain(history.former_types()))
    }
}

/// A model that has changes. The code is reached through pointers, so a component with none does not carry it.
#[derive(Clone, Copy)]
pub(crate) struct History {
    schema: &'static Schema,
    state: fn(&'static Schema, i64, &mut Value) -> Result,
    config: fn(&'static Schema, &[wit::Node]) -> UpgradeBlockResponse,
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
    pub fn upgrade_state(self, from: i64, stored: &mut Stored) -> Result {
        (self.state)(self.schema, from + 1, &mut stored.0)
    }

    fn former_types(self) -> impl Iterator<Item = &'static str> {
        self.schema.changes.iter().filter_map(|change| match change.kind {
            ChangeKind::Type(name) => Some(name),
            _ => None,
        })
    }
}

impl Block {
    pub fn former_types(&self) -> impl Iterator<Item = &'static str> {
        self.history.into_iter().flat_map(History::former_types)
    }
}

impl Schema {
    /// The highest version that a change names, at any depth, or 0.
    pub(crate) const fn last_change(&self) -> i64 {
        let (mut last, mut changes, mut members) = (0, self.changes, self.members);
        while let [change, others @ ..] = changes {
            last = if change.version > last { change.version } else { last };
            changes = others;
        }
        while let [member, others @ ..] = members {
            if let Some((_, inner)) = member.shape.nested {
                let version = inner.last_change();
                last = if version > last { version } else { last };
            }
            members = others;
        }
        last
    }
}

impl Component {
    fn upgrades(&self) -> Vec<Upgrade> {
        use wit::BlockKind::*;
        let offers = &self.offers;
        let own = |kind, block: &Block| Upgrade { kind, name: block.name, history: block.history };
        let mut all = offers.upgrades.clone();
        all.push(Upgrade { name: "", ..own(Provider, &self.provider.block) });
        offers.resources.iter().for_each(|entry| all.push(own(Resource, &entry.block)));
        offers.data_sources.iter().for_each(|entry| all.push(own(DataSource, &entry.block)));
        offers.ephemeral_resources.iter().for_each(|entry| all.push(own(EphemeralResource, &entry.block)));
        all
    }

    pub(crate) fn get_upgraded_types(&self) -> Vec<BlockType> {
        let mut types = Vec::new();
        for upgrade in self.upgrades() {
            upgrade.names().for_each(|name| types.push(BlockType { kind: upgrade.kind, name: name.into() }));
        }
        types
    }

    pub(crate) fn upgrade_block(&self, request: UpgradeBlockRequest) -> UpgradeBlockResponse {
        let BlockType { kind, name } = &request.block_type;
        let is_meant = |upgrade: &Upgrade| upgrade.kind == *kind && upgrade.names().any(|known| known == name);
        let Some(Upgrade { name: current, history: Some(history), .. }) = self.upgrades().into_iter().find(is_meant)
        else {
            return UpgradeBlockResponse { edits: Vec::new(), notes: Vec::new() };
        };
        let mut response = (history.config)(history.schema, &request.nodes);
        if current != name {
            response.edits.insert(0, wit::Edit::RenameType(current.into()));
        }
        response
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
