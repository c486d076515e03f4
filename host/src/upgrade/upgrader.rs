//! A provider's components that upgrade configuration, running.

use std::sync::Arc;

use anyhow::{Context, Result, bail};

use super::block::{Draft, Types};
use super::wit::{
    BlockKind, BlockType, GetUpgradedTypes, INTERFACE, UpgradeBlock, UpgradeBlockRequest, UpgradeBlockResponse,
};
use crate::address::Address;
use crate::mux::Provider;
use crate::policy::Grants;
use crate::sandbox::access::Access;
use crate::sandbox::wit::{GetSchemaResponse, Schema, interface_name};
use crate::sandbox::{Instance, Source};

const MAX_ROUNDS: usize = 8;

/// Answers for one component.
pub trait Guest {
    fn name(&self) -> &str;
    fn types(&self) -> &[BlockType];
    async fn upgrade(&self, request: UpgradeBlockRequest) -> Result<UpgradeBlockResponse>;
}

pub struct Upgrader<G> {
    pub guests: Vec<G>,
    pub schema: GetSchemaResponse,
    /// The resource types whose component has the `move-resource-state` capability.
    pub move_targets: Vec<String>,
}

pub struct Running {
    name: String,
    types: Vec<BlockType>,
    instance: Instance,
}

impl Guest for Running {
    fn name(&self) -> &str {
        &self.name
    }

    fn types(&self) -> &[BlockType] {
        &self.types
    }

    async fn upgrade(&self, request: UpgradeBlockRequest) -> Result<UpgradeBlockResponse> {
        Ok(self.instance.call::<UpgradeBlock>(request, ()).await?)
    }
}

impl Upgrader<Running> {
    /// The guests get no grants, whatever the policy says: what they are shown can go nowhere.
    pub async fn start(address: &Address, sources: Vec<Source>) -> Result<Self> {
        let access = || Access::new(address, Grants::default());
        let provider = Provider::load(sources, access()?).await?;
        let (mut guests, mut move_targets) = (Vec::new(), Vec::new());
        for component in provider.components() {
            if component.exports().contains(&interface_name(INTERFACE)) {
                let instance = Instance::start(component.source(), &Arc::new(access()?)).await?;
                let types = instance.call::<GetUpgradedTypes>((), ()).await?;
                guests.push(Running { name: component.name().into(), types, instance });
            }
            if component.schema().capabilities.move_resource_state {
                move_targets.extend(component.schema().resources.iter().map(|(name, _)| name.clone()));
            }
        }
        Ok(Upgrader { guests, schema: provider.schema(), move_targets })
    }
}

impl<G: Guest> Upgrader<G> {
    pub fn types(&self) -> impl Iterator<Item = &BlockType> {
        self.guests.iter().flat_map(Guest::types)
    }

    /// Asks until the block stays as it is, which is also why a second run changes nothing.
    pub async fn upgrade(&self, draft: &mut Draft<'_>) -> Result<()> {
        let refusal = |name: &str| format!("refused the edits of component {name:?}, which its author must fix");
        let mut last_editor = "";
        for _ in 0..MAX_ROUNDS {
            let mut is_settled = true;
            for guest in &self.guests {
                if guest.types().contains(&draft.block_type) {
                    let before = draft.text.clone();
                    draft.apply(guest.upgrade(draft.request()).await?).with_context(|| refusal(guest.name()))?;
                    if draft.text != before {
                        (is_settled, last_editor) = (false, guest.name());
                    }
                }
            }
            if is_settled {
                return draft.check_against_schema().with_context(|| refusal(last_editor));
            }
        }
        bail!("{}: it still changes the block after {MAX_ROUNDS} rounds", refusal(last_editor))
    }
}

impl<G> Types for Upgrader<G> {
    fn schema(&self, block_type: &BlockType) -> Option<&Schema> {
        let table = match block_type.kind {
            BlockKind::Resource => &self.schema.resources,
            BlockKind::DataSource => &self.schema.data_sources,
            BlockKind::EphemeralResource => &self.schema.ephemeral_resources,
            BlockKind::Provider => return self.schema.provider.as_ref(),
        };
        table.iter().find(|(name, _)| *name == block_type.name).map(|(_, schema)| schema)
    }

    fn accepts_moves(&self, name: &str) -> bool {
        self.move_targets.iter().any(|target| target == name)
    }
}
