//! The SDK's modules depend one way. rustc allows circles inside a crate, so this reads the sources.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

/// The names that each top-level module takes from the crate's root.
type Imports = BTreeMap<String, BTreeSet<String>>;

fn files(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| files(&entry.unwrap().path())).collect(),
        Err(_) => vec![path.to_owned()],
    }
}

/// What follows the root in the paths of a module that lies `depth` below it. `$crate` is for other crates' code.
fn names_from_root(source: &str, depth: usize) -> BTreeSet<String> {
    let code: Vec<_> = source.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
    let code = code.join("\n").replace("$crate::", "").replace(&"super::".repeat(depth), "crate::");
    code.split("crate::").skip(1).flat_map(first_names).collect()
}

/// `a` of `a::b`, or `a` and `d` of `{a::{b, c}, d}`.
fn first_names(path: &str) -> Vec<String> {
    let name =
        |path: &str| path.trim_start().chars().take_while(|c| c.is_alphanumeric() || "_*".contains(*c)).collect();
    let (mut names, mut depth) = (vec![name(path)], 0);
    for (index, character) in path.char_indices() {
        depth += i32::from(character == '{') - i32::from(character == '}');
        match (depth, character) {
            (..=0, _) => break,
            (1, '{' | ',') => names.push(name(&path[index + 1..])),
            _ => {}
        }
    }
    names.retain(|name: &String| !name.is_empty());
    names
}

fn imports() -> Imports {
    let (root, mut imports) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), Imports::new());
    for file in files(&root) {
        let path = file.strip_prefix(&root).unwrap().with_extension("");
        let modules: Vec<_> = path.iter().filter_map(|name| name.to_str()).filter(|name| *name != "mod").collect();
        let mut names = names_from_root(&fs::read_to_string(&file).unwrap(), modules.len());
        names.remove(modules[0]);
        imports.entry(modules[0].into()).or_default().extend(names);
    }
    imports.remove("lib");
    imports
}

/// The modules that are in a circle, or that depend on one.
fn tangled(mut imports: Imports) -> Imports {
    while let Some((bottom, _)) = imports.iter().find(|(_, used)| used.iter().all(|name| !imports.contains_key(name))) {
        imports.remove(&bottom.clone());
    }
    imports
}

#[test]
fn no_modules_form_a_circle() {
    assert_eq!(tangled(imports()), Imports::new());
}

#[test]
fn no_import_hides_behind_a_re_export() {
    let imports = imports();
    assert!(imports["serve"].contains("kinds"), "the sources were not understood");
    for (module, used) in &imports {
        for name in used {
            assert!(imports.contains_key(name), "`{module}` takes `{name}` from the root: name its module");
        }
    }
}

#[test]
fn a_circle_is_found_however_it_is_spelled() {
    let module = |name: &str, source| (name.to_owned(), names_from_root(source, 1));
    let circle = |source| tangled([module("a", "use crate::b::B;"), module("b", source)].into()).len();
    for source in ["use crate::a;", "use crate::{\n    c::{C, D},\n    a::A,\n};", "fn f() { super::a::f() }"] {
        assert_eq!(circle(source), 2, "{source}");
    }
    assert_eq!(circle("/// [`A`](crate::a::A)\nuse crate::{c::{C, a}, d};"), 0);
}
