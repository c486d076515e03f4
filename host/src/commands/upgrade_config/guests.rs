//! Runs the components that upgrade configuration.

use anyhow::Result;
use tfwasm_contract::wit::{BlockType, UpgradeBlockRequest, UpgradeBlockResponse, interface_name};
use tfwasm_contract::{Address, Source};
use tfwasm_machine::Machine;
use tfwasm_sandbox::exports::{Export, GetUpgradedTypes, UpgradeBlock};
use tfwasm_sandbox::{Instance, Runnable};
use tfwasm_server::Assembly;
use tfwasm_upgrade::{Guest, Upgrader};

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
        Ok(self.instance.call::<UpgradeBlock>(request, ()).await.outcome?)
    }
}

/// The guests get no grants, whatever the policy says: what they are shown can go nowhere.
pub async fn start(address: &Address, sources: Vec<Source>) -> Result<Upgrader<Running>> {
    let provider = Assembly::ungranted(address, sources.into_iter().map(Runnable::from).collect(), Machine::here()?)
        .assemble()
        .await?;
    let (mut guests, mut move_targets) = (Vec::new(), Vec::new());
    for component in provider.components() {
        if component.exports().contains(&interface_name(UpgradeBlock::INTERFACE)) {
            let instance = provider.start(component).await?;
            let types = instance.call::<GetUpgradedTypes>((), ()).await.outcome?;
            guests.push(Running { name: component.name().into(), types, instance });
        }
        if component.schema().capabilities.move_resource_state {
            move_targets.extend(component.schema().resources.iter().map(|(name, _)| name.clone()));
        }
    }
    Ok(Upgrader { guests, schema: provider.schema(), move_targets })
}
