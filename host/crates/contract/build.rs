//! Writes the macro `with_wit_types!`, which lists the records, variants and enums of `wit/provider`.

use std::error::Error;
use std::path::Path;
use std::{env, fs};

use heck::{ToSnakeCase, ToUpperCamelCase};
use wit_parser::{Resolve, Type, TypeDef, TypeDefKind};

const WIT: &str = "../../../wit/provider";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={WIT}");
    let mut resolve = Resolve::default();
    resolve.push_dir(WIT)?;
    let types: String = resolve.types.iter().filter_map(|(_, definition)| declare(&resolve, definition)).collect();
    let code = format!(
        "/// Calls the macro `$each` with the attributes, kind, name and members of each named type of the WIT.
        #[macro_export]
        macro_rules! with_wit_types {{ ($each:ident) => {{ {types} }} }}"
    );
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("wit.rs"), code)?)
}

fn declare(resolve: &Resolve, definition: &TypeDef) -> Option<String> {
    let case = |name: &str| format!("{name:?} {}", name.to_upper_camel_case());
    let (kind, derives, members): (_, _, Vec<_>) = match &definition.kind {
        TypeDefKind::Record(record) => {
            let is_small = record.fields.iter().all(|field| !matches!(field.ty, Type::String | Type::Id(_)));
            let fields = record.fields.iter().map(|field| {
                let name = if field.name == "type" { "type_".into() } else { field.name.to_snake_case() };
                format!("{:?} {name}: {}", field.name, spell(resolve, field.ty))
            });
            ("record", if is_small { "Copy" } else { "" }, fields.collect())
        }
        TypeDefKind::Variant(variant) => {
            let payload = |ty| format!("(payload: {})", spell(resolve, ty));
            let cases = variant.cases.iter().map(|it| case(&it.name) + &it.ty.map(payload).unwrap_or_default());
            ("variant", "", cases.collect())
        }
        TypeDefKind::Enum(cases) => ("enum", "Copy, Eq", cases.cases.iter().map(|it| case(&it.name)).collect()),
        _ => return None,
    };
    let name = definition.name.as_ref()?.to_upper_camel_case();
    Some(format!("$each! {{ [{derives}] {kind} {name} {{ {} }} }}\n", members.join(", ")))
}

fn spell(resolve: &Resolve, ty: Type) -> String {
    let definition = match ty {
        Type::Id(id) => &resolve.types[id],
        Type::String => return "String".into(),
        scalar => return format!("{scalar:?}").replace('S', "i").to_lowercase(),
    };
    match &definition.kind {
        TypeDefKind::Type(ty) => spell(resolve, *ty),
        TypeDefKind::List(ty) => format!("Vec<{}>", spell(resolve, *ty)),
        TypeDefKind::Option(ty) => format!("Option<{}>", spell(resolve, *ty)),
        TypeDefKind::Tuple(tuple) => {
            format!("({})", tuple.types.iter().map(|ty| spell(resolve, *ty)).collect::<Vec<_>>().join(", "))
        }
        _ => definition.name.as_ref().expect("the WIT's other types have names").to_upper_camel_case(),
    }
}
