//! Rewrites a JSON value as msgpack, so that there is one form to check.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use rmp::encode;
use serde_json::value::RawValue;

use super::{MAX_DEPTH, Type, TypeExt};

pub fn to_msgpack(text: &[u8], ty: &Type) -> Result<Vec<u8>> {
    let mut out = Vec::new();
    if !text.trim_ascii().is_empty() {
        write(&mut out, serde_json::from_slice(text).context("it is not JSON")?, ty, 0)?;
    }
    Ok(out)
}

fn write(out: &mut Vec<u8>, json: &RawValue, ty: &Type, depth: usize) -> Result<()> {
    ensure!(depth <= MAX_DEPTH, "it is nested more than {MAX_DEPTH} deep");
    // Null attributes are filled in, so a short text can stand for a vast value.
    ensure!(out.len() <= crate::MAX_MESSAGE.as_u64() as usize, "it is too large");
    let (text, depth) = (json.get(), depth + 1);
    let array = || serde_json::from_str::<Vec<&RawValue>>(text);
    let object = || serde_json::from_str::<BTreeMap<String, &RawValue>>(text);
    match ty {
        _ if text == "null" => encode::write_nil(out)?,
        Type::Bool => encode::write_bool(out, serde_json::from_str(text)?)?,
        Type::String => encode::write_str(out, &serde_json::from_str::<String>(text)?)?,
        // As text, no digit is lost.
        Type::Number => encode::write_str(out, text)?,
        Type::Dynamic => {
            let parts = object()?;
            let (Some(ty), Some(value), 2) = (parts.get("type"), parts.get("value"), parts.len()) else {
                bail!("expected {}", ty.name());
            };
            encode::write_array_len(out, 2)?;
            encode::write_bin(out, ty.get().as_bytes())?;
            write(out, value, &Type::parse_concrete(ty.get().as_bytes())?, depth)?;
        }
        Type::List(element) | Type::Set(element) => {
            let items = array()?;
            encode::write_array_len(out, items.len() as u32)?;
            items.into_iter().try_for_each(|item| write(out, item, element, depth))?;
        }
        Type::Tuple(types) => {
            let items = array()?;
            ensure!(items.len() == types.len(), "expected {} elements, not {}", types.len(), items.len());
            encode::write_array_len(out, items.len() as u32)?;
            items.into_iter().zip(types.iter()).try_for_each(|(item, ty)| write(out, item, ty, depth))?;
        }
        Type::Map(element) => {
            let entries = object()?;
            encode::write_map_len(out, entries.len() as u32)?;
            for (key, value) in entries {
                encode::write_str(out, &key)?;
                write(out, value, element, depth)?;
            }
        }
        Type::Object(attributes) => {
            let mut entries = object()?;
            encode::write_map_len(out, attributes.len() as u32)?;
            for (name, ty) in attributes.iter() {
                encode::write_str(out, name)?;
                write(out, entries.remove(&**name).unwrap_or(RawValue::NULL), ty, depth)?;
            }
            if let Some(extra) = entries.keys().next() {
                bail!("the schema has no attribute {extra:?}");
            }
        }
    }
    Ok(())
}
