//! The blocks of a module that belong to a provider.

use std::collections::HashMap;

use hcl_edit::expr::Expression;
use hcl_edit::structure::Block;
use tfwasm_contract::wit::{BlockKind, BlockType};

use super::hcl::Scope;
use super::module::Module;
use super::references;

pub struct Declaration<'a> {
    /// A position in `Module::files`.
    pub file: usize,
    pub block: &'a Block,
    pub block_type: BlockType,
    /// The provider's local name.
    pub provider: &'a str,
}

impl<'a> Declaration<'a> {
    pub fn all(module: &'a Module) -> Vec<Self> {
        let mut all = Vec::new();
        for (file, (_, body)) in module.files.iter().enumerate() {
            let in_checks = body.get_blocks("check").flat_map(|check| check.body.get_blocks("data"));
            all.extend(body.blocks().chain(in_checks).filter_map(|block| Declaration::of(file, block)));
        }
        // A block and its overrides have one provider, wherever it is named.
        let named = all.iter().filter_map(|it| Some((it.address()?, named_provider(it.block)?)));
        let named: HashMap<String, &str> = named.collect();
        for declaration in &mut all {
            let provider = declaration.address().and_then(|address| named.get(&address));
            declaration.provider = provider.unwrap_or(&declaration.provider);
        }
        all
    }

    fn of(file: usize, block: &'a Block) -> Option<Self> {
        let kind = BlockKind::of(&block.ident)?;
        let (name, provider) = match (kind, &block.labels[..]) {
            (BlockKind::Provider, [provider]) => ("", provider.as_str()),
            (_, [type_name, _]) => (type_name.as_str(), type_name.as_str().split('_').next()?),
            _ => return None,
        };
        Some(Declaration { file, block, block_type: BlockType { kind, name: name.into() }, provider })
    }

    /// `None` for a provider block.
    pub fn address(&self) -> Option<String> {
        self.address_as(&self.block_type.name)
    }

    pub fn address_as(&self, type_name: &str) -> Option<String> {
        Some(references::address(&self.block.ident, type_name, self.block.labels.get(1)?))
    }
}

fn named_provider(block: &Block) -> Option<&str> {
    match Scope::Block(block).argument("provider")? {
        Expression::Traversal(with_alias) => with_alias.expr.as_variable().map(|name| name.as_str()),
        Expression::Variable(name) => Some(name),
        quoted => quoted.as_str()?.split('.').next(),
    }
}
