//! A provider's components that upgrade configuration.

use anyhow::{Context, Result, bail};
use tfwasm_contract::wit::{BlockType, GetSchemaResponse, Schema, UpgradeBlockRequest, UpgradeBlockResponse};

use super::block::{Draft, Types};
use super::shapes::schema_of;

const MAX_ROUNDS: usize = 8;

/// Answers for one component.
pub trait Guest {
    fn name(&self) -> &str;
    fn types(&self) -> &[BlockType];
    fn upgrade(&self, request: UpgradeBlockRequest) -> impl Future<Output = Result<UpgradeBlockResponse>>;
}

pub struct Upgrader<G> {
    pub guests: Vec<G>,
    pub schema: GetSchemaResponse,
    /// The resource types whose component has the `move-resource-state` capability.
    pub move_targets: Vec<String>,
}

impl<G: Guest> Upgrader<G> {
    pub(crate) fn types(&self) -> impl Iterator<Item = &BlockType> {
        self.guests.iter().flat_map(Guest::types)
    }

    /// Asks until the block stays as it is, which is also why a second run changes nothing.
    pub(crate) async fn upgrade(&self, draft: &mut Draft<'_>) -> Result<()> {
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
        schema_of(&self.schema, block_type)
    }

    fn accepts_moves(&self, name: &str) -> bool {
        self.move_targets.iter().any(|target| target == name)
    }
}
