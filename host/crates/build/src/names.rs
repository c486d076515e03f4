//! Drops the function names that tell an author nothing. They are a quarter of a small component.

use anyhow::Result;
use wasm_encoder::{Component, ComponentSectionId, Module, NameMap, NameSection, RawSection};
use wasmparser::{KnownCustom, Name, NameSectionReader, Parser, Payload};

/// The crates whose frames a backtrace can do without.
const PLUMBING: &[&str] =
    &["core", "alloc", "std", "__rustc", "wit_bindgen", "tfwasm_sdk", "tfwasm_cty", "hifijson", "rmp", "ryu"];

/// Copies a component, keeping only the names of the Rust functions outside [`PLUMBING`].
pub fn trim(bytes: &[u8]) -> Result<Vec<u8>> {
    let (mut component, mut depth) = (Component::new(), 0);
    for payload in Parser::new(0).parse_all(bytes) {
        match payload? {
            Payload::Version { .. } => depth += 1,
            Payload::End(_) => depth -= 1,
            _ if depth > 1 => {}
            Payload::CustomSection(section) if matches!(section.as_known(), KnownCustom::ComponentName(_)) => {}
            Payload::ModuleSection { unchecked_range, .. } => {
                let data = &trim_module(bytes.get(unchecked_range).unwrap_or_default())?;
                component.section(&RawSection { id: ComponentSectionId::CoreModule.into(), data });
            }
            other => {
                if let Some((id, range)) = other.as_section() {
                    component.section(&RawSection { id, data: bytes.get(range).unwrap_or_default() });
                }
            }
        }
    }
    Ok(component.finish())
}

fn trim_module(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut module = Module::new();
    for payload in Parser::new(0).parse_all(bytes) {
        let payload = payload?;
        if let Payload::CustomSection(section) = &payload
            && let KnownCustom::Name(names) = section.as_known()
        {
            module.section(&telling_names(names)?);
        } else if let Some((id, range)) = payload.as_section() {
            module.section(&RawSection { id, data: bytes.get(range).unwrap_or_default() });
        }
    }
    Ok(module.finish())
}

fn telling_names(names: NameSectionReader) -> Result<NameSection> {
    let mut kept = NameMap::new();
    for subsection in names {
        let Name::Function(functions) = subsection? else { continue };
        for function in functions {
            let function = function?;
            if let Some(name) = telling(function.name) {
                kept.append(function.index, &name);
            }
        }
    }
    let mut section = NameSection::new();
    section.functions(&kept);
    Ok(section)
}

/// The readable form of a Rust symbol, unless it is plumbing. `<Type as Trait>::method` goes by its type, or by its
/// trait if the type is a parameter or a primitive.
fn telling(symbol: &str) -> Option<String> {
    let name = format!("{:#}", rustc_demangle::try_demangle(symbol).ok()?);
    let mut paths = name.split(|c: char| !c.is_alphanumeric() && c != '_' && c != ':');
    let owner = paths.find_map(|path| path.split_once("::").filter(|(owner, _)| !owner.is_empty()))?.0;
    (!PLUMBING.contains(&owner)).then_some(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_authors_functions_keep_their_names() {
        let component = wat::parse_str(
            r#"(component $outer
                (component (core module (func $nested)))
                (core module
                    (func $_ZN4core3fmt5write17h0123456789abcdefE)
                    (func $dlmalloc)
                    (func $_ZN5hello4Note4path17h0123456789abcdefE)))"#,
        );
        let trimmed = trim(&component.unwrap()).unwrap();
        wasmparser::validate(&trimmed).unwrap();
        let text = String::from_utf8_lossy(&trimmed);
        let has = ["hello::Note::path", "nested", "fmt", "dlmalloc", "outer"].map(|name| text.contains(name));
        assert_eq!(has, [true, true, false, false, false]);
    }
}
