//! No input may cause a panic, and what is accepted must read back the same.

use std::fs;
use std::path::{Path, PathBuf};

use tfwasm_contract::cty::{self, Need, Type, TypeExt};
use tfwasm_contract::wit::Value;
use tfwasm_package::Launcher;
use tfwasm_package::cli_config::Node;
use tfwasm_policy::{Dialect, Draft, Policy};
use tfwasm_project::{FENCE_FILES, Project};

pub struct Target {
    pub name: &'static str,
    pub seeds: fn() -> Vec<Vec<u8>>,
    pub accepts: fn(&[u8]) -> bool,
}

macro_rules! targets {
    ($($name:ident: $($seed:expr),+;)*) => {
        pub static TARGETS: &[Target] = &[$(Target {
            name: stringify!($name),
            seeds: || vec![$($seed.into()),+],
            accepts: |input| $name(input).is_some(),
        }),*];
    };
}

const TYPE: &[u8] = br#"["object",{"a":["list","number"],"b":"dynamic","c":["map",["tuple",["bool","string"]]]}]"#;

targets! {
    cty:
        [TYPE, b"\n\x83\xa1a\x93\x01\xa31.5\xc7\x03\x0c\x81\x01\xc2\xa1b\x92\xc4\x06\"bool\"\xc3\xa1c\x81\xa1k\x92\xc2\xd4\0\0"].concat(),
        [TYPE, b"\n", br#"{"a":[1e3,null],"b":{"type":["set","string"],"value":["\u00e9"]},"c":{"k":[true,""]}}"#].concat();
    launcher: include_str!("../seeds/launcher.toml");
    policy: include_str!("../seeds/policy.toml");
    project: include_str!("../seeds/project.toml");
    settings: include_str!("../seeds/settings.tfrc"), r#"{"credentials": {"a": {"token": "\u00e9"}}, "b": [1, null, true]}"#;
    optimiser: wat::parse_str(include_str!("../seeds/go.wat")).expect("the seed is valid");
}

/// A type on the first line, and then a value in JSON or msgpack.
fn cty(input: &[u8]) -> Option<()> {
    let (ty, value) = input.split_at(input.iter().position(|byte| *byte == b'\n')? + 1);
    let ty = Type::parse_concrete(ty).ok()?;
    assert_eq!(Type::parse_concrete(ty.to_json().as_bytes()).expect("a type reads back"), ty);
    let mut value = if value.starts_with(b"{") { Value::Json(value.into()) } else { Value::Msgpack(value.into()) };
    let passes = |mut value: Value| cty::check(&mut value, &ty, Need::Storable).is_ok();
    match cty::check(&mut value, &ty, Need::Storable) {
        Ok(checked) => assert!(passes(Value::Msgpack(checked.into())), "what passed once fails"),
        Err(_) => {
            assert!(passes(cty::salvage(&value, &ty, Value::null()).ok()?.value), "what was salvaged fails");
            return None;
        }
    }
    Some(())
}

fn launcher(input: &[u8]) -> Option<()> {
    let launcher = Launcher::read(&saved("launcher", input)).ok()?;
    let stays_inside =
        |file: &str| Path::new(file).components().all(|it| matches!(it, std::path::Component::Normal(_)));
    assert!(launcher.components.iter().all(|component| stays_inside(&component.file)));
    assert_eq!(launcher.address.to_string().parse::<tfwasm_contract::Address>().ok(), Some(launcher.address));
    Some(())
}

/// Each grant is written to an empty policy, which must then hold just that.
fn policy(input: &[u8]) -> Option<()> {
    let parse = |text: &str| Policy::parse(text, Path::new("policy"), Dialect::Policy);
    for (place, address, grants) in parse(str::from_utf8(input).ok()?).ok()?.entries() {
        for grant in grants {
            let mut draft = Draft::parse("", Path::new("draft"), Dialect::Policy).expect("an empty policy is valid");
            draft.grant(place, address, grant).expect("what was read can be written");
            let again = parse(&draft.changed_text()?).expect("what was written can be read");
            assert_eq!(Vec::from_iter(again.entries()), [(place, address, std::slice::from_ref(grant))]);
        }
    }
    Some(())
}

/// It is the project's file and its module at once, since the module's records are comments.
fn project(input: &[u8]) -> Option<()> {
    saved(FENCE_FILES[1], input);
    let project = Project::open(saved(".tfwasm.toml", input).parent()?).ok()?;
    for pin in project.pins().unwrap_or_default() {
        assert!(!pin.to_string().contains(['"', '$', '%', '\\', '\n']), "a record is more than text in HCL");
    }
    let mut file = project.file;
    for (address, origin) in file.providers.clone() {
        let grants = file.grants(&address);
        file.set_origin(&address, origin).expect("what was read can be written");
        assert_eq!(file.grants(&address), grants);
    }
    Some(())
}

fn settings(input: &[u8]) -> Option<()> {
    let written = Node::parse(str::from_utf8(input).ok()?).ok()?.to_hcl();
    let again = Node::parse(&written[1..written.len() - 1]).expect("what was written can be read");
    assert_eq!(again.to_hcl(), written);
    Some(())
}

/// It validates its own output.
fn optimiser(input: &[u8]) -> Option<()> {
    tfwasm_optimise::optimise(input, Some(26)).ok().map(drop)
}

fn saved(name: &str, contents: &[u8]) -> PathBuf {
    thread_local!(static FOLDER: tempfile::TempDir = tempfile::tempdir().expect("there is a temporary folder"));
    let file = FOLDER.with(|folder| folder.path().join(name));
    file.parent()
        .map_or(Ok(()), fs::create_dir_all)
        .and_then(|()| fs::write(&file, contents))
        .expect("it can be written");
    file
}
