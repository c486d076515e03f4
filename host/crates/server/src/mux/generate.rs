//! Configuration from an imported state, for components that leave that to the host.
//!
//! Terraform stops doing this itself, for every type, as soon as one component declares the capability.

use anyhow::{Context, Result};
use tfwasm_contract::cty::msgpack::{NULL, Reader, Token};
use tfwasm_contract::wit::{
    Attribute, AttributeType, Diagnostic, GenerateResourceConfigResponse, Nesting, Schema, Value,
};

use super::{Outcome, Target};

pub fn from_state(state: &mut Value, target: &Target) -> Outcome<GenerateResourceConfigResponse> {
    let mut rewrite = || -> Result<_> {
        let state = target.check_value(state)?;
        let mut copier = Copier { schema: target.schema(), reader: Reader(state), out: Vec::new() };
        copier.nested(0, Nesting::Single)?;
        Ok(GenerateResourceConfigResponse { config: Value::Msgpack(copier.out), diagnostics: Vec::new() })
    };
    rewrite().map_err(|error| vec![Diagnostic::error("Cannot generate configuration", format!("{error:#}."))])
}

/// Copies a checked state, with null for whatever a person would not write.
struct Copier<'a> {
    schema: &'a Schema,
    reader: Reader<'a>,
    out: Vec<u8>,
}

impl<'a> Copier<'a> {
    fn copy_token(&mut self) -> Result<Token<'a>> {
        let (token, bytes) = self.reader.spelled_token()?;
        self.out.extend(bytes);
        Ok(token)
    }

    fn nested(&mut self, block: u32, nesting: Nesting) -> Result<()> {
        let is_collection = matches!(nesting, Nesting::List | Nesting::Set | Nesting::Map);
        match self.copy_token()? {
            // A dynamic collection of blocks: its type, then its value.
            Token::Array(2) if matches!(Reader(self.reader.0).token()?, Token::Bin(_)) => {
                self.copy_token()?;
                self.nested(block, nesting)
            }
            Token::Array(length) => (0..length).try_for_each(|_| self.nested(block, Nesting::Single)),
            Token::Map(length) => (0..length).try_for_each(|_| match self.copy_token()? {
                Token::Str(name) if !is_collection => self.member(block, name),
                _ => self.nested(block, Nesting::Single),
            }),
            _ => Ok(()),
        }
    }

    fn member(&mut self, index: u32, name: &[u8]) -> Result<()> {
        let block = &self.schema.blocks[index as usize];
        if let Some(nested) = block.block_types.iter().find(|nested| nested.type_name.as_bytes() == name) {
            return match self.schema.blocks[nested.block as usize].deprecated {
                true => self.replace_with_null(),
                false => self.nested(nested.block, nested.nesting),
            };
        }
        let attribute = block.attributes.iter().find(|attribute| attribute.name.as_bytes() == name);
        let attribute = attribute.context("The state has an attribute that the schema lacks")?;
        if is_left_out(attribute, index == 0, Reader(self.reader.0).token()?) {
            return self.replace_with_null();
        }
        match &attribute.type_ {
            AttributeType::Nested(nested) => self.nested(nested.block, nested.nesting),
            AttributeType::Cty(_) => {
                self.out.extend(self.reader.value()?);
                Ok(())
            }
        }
    }

    fn replace_with_null(&mut self) -> Result<()> {
        self.out.push(NULL);
        self.reader.value()?;
        Ok(())
    }
}

fn is_left_out(attribute: &Attribute, top_level: bool, value: Token) -> bool {
    // SDKv2 marks every `id` optional, and stores an unset string as an empty one.
    let is_legacy_id = top_level && attribute.name == "id";
    attribute.deprecated
        || attribute.computed && (!attribute.optional || is_legacy_id)
        || attribute.optional && value == Token::Str(b"")
}
