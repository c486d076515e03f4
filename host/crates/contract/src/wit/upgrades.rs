//! What the types of the `config-upgrades` interface mean.

use super::{BlockKind, Edit, MoveEdit, SetEdit};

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
