use super::Component;
use crate::kinds::Block;
use crate::upgrade::Upgrade;
use crate::upgrade::wit::{BlockKind, BlockType, Edit, UpgradeBlockRequest, UpgradeBlockResponse};

impl Component {
    fn upgrades(&self) -> Vec<Upgrade> {
        use BlockKind::*;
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
        let mut response = history.upgrade_config(&request.nodes);
        if current != name {
            response.edits.insert(0, Edit::RenameType(current.into()));
        }
        response
    }
}
