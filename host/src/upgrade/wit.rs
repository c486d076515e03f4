//! The types and functions of the `config-upgrades` interface.

use wasmtime::component::ResourceTable;

use crate::sandbox::exports::Export;

mod generated {
    wasmtime::component::bindgen!({ path: "wit", world: "config-upgrader", additional_derives: [PartialEq] });
}

pub use generated::exports::tfwasm::provider::config_upgrades::{
    BlockKind, BlockType, Edit, MoveEdit, Node, SetEdit, Term, UpgradeBlockRequest, UpgradeBlockResponse,
};

pub const INTERFACE: &str = "config-upgrades";

pub struct GetUpgradedTypes;

impl Export for GetUpgradedTypes {
    const INTERFACE: &'static str = INTERFACE;
    const NAME: &'static str = "get-upgraded-types";
    type Request = ();
    type Stream = ();
    type Params = ();
    type Response = Vec<BlockType>;

    fn params((): (), (): (), _: &mut ResourceTable) -> wasmtime::Result<()> {
        Ok(())
    }
}

pub struct UpgradeBlock;

impl Export for UpgradeBlock {
    const INTERFACE: &'static str = INTERFACE;
    const NAME: &'static str = "upgrade-block";
    type Request = UpgradeBlockRequest;
    type Stream = ();
    type Params = (UpgradeBlockRequest,);
    type Response = UpgradeBlockResponse;

    fn params(request: Self::Request, (): (), _: &mut ResourceTable) -> wasmtime::Result<Self::Params> {
        Ok((request,))
    }
}

impl BlockKind {
    /// The kind of block that starts with `keyword`.
    pub fn of(keyword: &str) -> Option<Self> {
        match keyword {
            "resource" => Some(Self::Resource),
            "data" => Some(Self::DataSource),
            "ephemeral" => Some(Self::EphemeralResource),
            "provider" => Some(Self::Provider),
            _ => None,
        }
    }

    /// Whether the CLI, and not the provider, gives meaning to this name in such a block.
    pub fn is_meta_argument(self, name: &str) -> bool {
        match name {
            "count" | "for_each" | "provider" | "depends_on" | "lifecycle" | "provisioner" | "connection" => true,
            "locals" | "_" => true,
            "alias" | "version" | "source" => self == Self::Provider,
            _ => false,
        }
    }
}

impl Edit {
    /// What the edit is about, then where it takes that.
    pub fn paths(&self) -> Vec<&[String]> {
        match self {
            Edit::RenameType(_) => Vec::new(),
            Edit::Move(edit) => vec![&edit.source, &edit.target],
            Edit::Set(SetEdit { path, .. }) | Edit::Remove(path) | Edit::ToBlock(path) | Edit::ToArgument(path) => {
                vec![path]
            }
        }
    }
}

impl MoveEdit {
    /// How many parents the source and the target have in common.
    pub fn shared(&self) -> usize {
        let parents = self.source.len().min(self.target.len()).saturating_sub(1);
        self.source.iter().zip(&self.target).take(parents).take_while(|(a, b)| a == b).count()
    }

    pub fn is_rename(&self) -> bool {
        self.source.len() == self.target.len() && self.shared() + 1 == self.source.len()
    }
}
