//! Rewrites a JSON value as msgpack, so that there is one form to check.
//!
//! A part that does not fit its type is written so that it still does not, which leaves the checker to say where it is.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use rmp::encode;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{MAX_DEPTH, Type, TypeExt, json_text};

pub fn to_msgpack(text: &[u8], ty: &Type) -> Result<Vec<u8>> {
    let mut out = Vec::new();
    if !text.is_empty() {
        let text = json_text::to_unicode(text);
        // Like the CLI, this does not look past the first value.
        let json = <&RawValue>::deserialize(&mut serde_json::Deserializer::from_str(&text));
        write(&mut out, json.context("it is not JSON")?, ty, 0)?;
    }
    Ok(out)
}

fn write(out: &mut Vec<u8>, json: &RawValue, ty: &Type, depth: usize) -> Result<()> {
    // Null attributes are filled in, so a short text can stand for a vast value.
    ensure!(out.len() <= crate::MAX_MESSAGE.as_u64() as usize, "it is too large");
    let (text, depth) = (json.get(), depth + 1);
    let string = || serde_json::from_str::<String>(text);
    let array = || serde_json::from_str::<Vec<&RawValue>>(text);
    let object = || serde_json::from_str::<BTreeMap<String, &RawValue>>(text);
    match (text.as_bytes().first(), ty) {
        // The checker refuses anything at this depth.
        _ if text == "null" || depth > MAX_DEPTH => encode::write_nil(out)?,
        (Some(b't' | b'f'), Type::Bool) => encode::write_bool(out, text == "true")?,
        (Some(b'"'), Type::Bool) => match &*string()? {
            "true" | "1" => encode::write_bool(out, true)?,
            "false" | "0" => encode::write_bool(out, false)?,
            _ => write_misfit(out, ty)?,
        },
        (Some(b'"'), Type::String | Type::Number) => encode::write_str(out, &string()?)?,
        // As text, no digit is lost.
        (Some(b'-' | b'0'..=b'9'), Type::String | Type::Number) | (Some(b't' | b'f'), Type::String) => {
            encode::write_str(out, text)?
        }
        (Some(b'{'), Type::Dynamic) => {
            let parts = object()?;
            let (Some(ty), Some(value), 2) = (parts.get("type"), parts.get("value"), parts.len()) else {
                return write_misfit(out, ty);
            };
            encode::write_array_len(out, 2)?;
            encode::write_bin(out, ty.get().as_bytes())?;
            match Type::parse_concrete(ty.get().as_bytes()) {
                Ok(ty) => write(out, value, &ty, depth)?,
                Err(_) => encode::write_nil(out)?,
            }
        }
        (Some(b'['), Type::List(element) | Type::Set(element)) => {
            let items = array()?;
            encode::write_array_len(out, items.len() as u32)?;
            items.into_iter().try_for_each(|item| write(out, item, element, depth))?;
        }
        (Some(b'['), Type::Tuple(types)) => {
            let items = array()?;
            encode::write_array_len(out, items.len() as u32)?;
            for (index, item) in items.into_iter().enumerate() {
                write(out, item, types.get(index).unwrap_or(&Type::Bool), depth)?;
            }
        }
        (Some(b'{'), Type::Map(element)) => {
            let entries = object()?;
            encode::write_map_len(out, entries.len() as u32)?;
            for (key, value) in entries {
                encode::write_str(out, &key)?;
                write(out, value, element, depth)?;
            }
        }
        (Some(b'{'), Type::Object(attributes)) => {
            let mut extras = object()?;
            let values: Vec<_> = attributes.iter().map(|(name, _)| extras.remove(name)).collect();
            encode::write_map_len(out, (attributes.len() + extras.len()) as u32)?;
            for ((name, ty), value) in attributes.iter().zip(values) {
                encode::write_str(out, name)?;
                write(out, value.unwrap_or(RawValue::NULL), ty, depth)?;
            }
            for name in extras.keys() {
                encode::write_str(out, name)?;
                encode::write_nil(out)?;
            }
        }
        _ => write_misfit(out, ty)?,
    }
    Ok(())
}

fn write_misfit(out: &mut Vec<u8>, ty: &Type) -> Result<()> {
    match ty {
        Type::Bool => encode::write_pfix(out, 0)?,
        _ => encode::write_bool(out, false)?,
    }
    Ok(())
}
