//! Reads a root module and the local modules that it calls.

use std::collections::HashMap;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use hcl_edit::structure::{Block, Body};
use serde_json::Value as Json;
use tfwasm_contract::Address;

use super::hcl::{self, Scope, SyntaxError};

const MAX_FILE_SIZE: u64 = 16 << 20;
pub const BYTE_ORDER_MARK: &str = "\u{feff}";
/// The source of the module that `tfwasm sync` writes. It only repeats the project's file, so it is not read.
pub const OWN_MODULE: &str = "./.tfwasm";

#[derive(Default)]
pub struct Module {
    pub files: Vec<(File, Body)>,
    pub json_files: Vec<(File, Json)>,
    pub test_files: Vec<File>,
    /// By local name.
    pub requirements: HashMap<String, Requirement>,
    /// The local modules that it calls, as positions among all modules.
    pub children: HashMap<String, usize>,
}

pub struct File {
    pub path: PathBuf,
    pub has_byte_order_mark: bool,
    /// Without the mark.
    pub text: String,
}

#[derive(Default)]
pub struct Requirement {
    source: Option<String>,
    pub constraints: Vec<String>,
}

/// The root comes first. A folder is read once, however many calls lead to it.
pub fn read_tree(root: &Path) -> Result<Vec<Module>> {
    let locate = |folder: &Path| fs::canonicalize(folder).with_context(|| format!("cannot read {}", folder.display()));
    let mut folders = vec![(locate(root)?, root.to_owned())];
    let mut modules = Vec::new();
    while let Some((_, folder)) = folders.get(modules.len()).cloned() {
        let mut module = Module::read(&folder)?;
        for (name, source) in module.local_calls() {
            let path: PathBuf = folder.join(source.replace('\\', "/")).components().collect();
            let real = locate(&path).with_context(|| format!("cannot find the module {name:?}"))?;
            let position = folders.iter().position(|(known, _)| *known == real).unwrap_or(folders.len());
            if position == folders.len() {
                folders.push((real, path));
            }
            module.children.insert(name, position);
        }
        modules.push(module);
    }
    let is_empty = modules[0].files.is_empty() && modules[0].json_files.is_empty();
    ensure!(!is_empty, "{} has no .tf or .tofu files. Name the folder of a module", root.display());
    Ok(modules)
}

impl Module {
    pub fn read(folder: &Path) -> Result<Module> {
        let mut module = Module::default();
        for path in files_in(folder)? {
            if has_suffix(&path, &[".tf", ".tofu"]) {
                let file = File::read(path)?;
                let body = hcl::parse(&file.text).map_err(|error| file.syntax_error(error))?;
                module.files.push((file, body));
            } else if has_suffix(&path, &[".tf.json", ".tofu.json"]) {
                let file = File::read(path)?;
                let json =
                    serde_json::from_str(&file.text).map_err(|error| file.syntax_error(SyntaxError::in_json(error)))?;
                module.json_files.push((file, json));
            }
        }
        for folder in [folder.to_owned(), folder.join("tests")].iter().filter(|folder| folder.is_dir()) {
            let tests =
                files_in(folder)?.into_iter().filter(|path| has_suffix(path, &[".tftest.hcl", ".tofutest.hcl"]));
            module.test_files.extend(tests.map(File::read).collect::<Result<Vec<_>>>()?);
        }
        module.requirements = module.read_requirements();
        Ok(module)
    }

    /// `None` for what cannot be a tfwasm provider, such as the built-in one.
    pub fn provider_address(&self, local_name: &str) -> Option<Address> {
        match self.requirements.get(local_name).and_then(|requirement| requirement.source.as_deref()) {
            Some(source) if source.contains('/') => source.parse().ok(),
            source => format!("hashicorp/{}", source.unwrap_or(local_name)).parse().ok(),
        }
    }

    /// The local names that its JSON files use.
    pub fn providers_in_json(&self) -> Vec<&str> {
        let typed = ["resource", "data", "ephemeral"].into_iter().flat_map(|kind| self.json_blocks(&[kind]));
        let used = typed.flat_map(|(kind, named)| {
            let bodies = json_members(named, &[]).into_iter();
            bodies.filter_map(move |(_, body)| {
                body["provider"].as_str().map_or(kind.split('_').next(), |it| it.split('.').next())
            })
        });
        used.chain(self.json_blocks(&["provider"]).into_iter().map(|(name, _)| name)).collect()
    }

    fn json_blocks(&self, path: &[&str]) -> Vec<(&str, &Json)> {
        self.json_files.iter().flat_map(|(_, json)| json_members(json, path)).collect()
    }

    fn read_requirements(&self) -> HashMap<String, Requirement> {
        let mut entries = Vec::new();
        for (file, body) in &self.files {
            let lists =
                body.get_blocks("terraform").flat_map(|settings| settings.body.get_blocks("required_providers"));
            entries.extend(lists.flat_map(|list| list.body.attributes()).map(|entry| {
                let field = |name| Scope::Object(entry.value.as_object()?).argument(name)?.as_str();
                (file, entry.key.as_str(), field("source"), field("version").or(entry.value.as_str()))
            }));
        }
        for (file, json) in &self.json_files {
            for (name, entry) in json_members(json, &["terraform", "required_providers"]) {
                entries.push((file, name, entry["source"].as_str(), entry["version"].as_str().or(entry.as_str())));
            }
        }
        // An override file replaces the whole entry.
        entries.sort_by_key(|(file, ..)| (file.is_override(), &file.path));
        let mut requirements = HashMap::new();
        for (_, name, source, version) in entries {
            let constraints = version.into_iter().map(String::from).collect();
            requirements.insert(name.into(), Requirement { source: source.map(String::from), constraints });
        }
        requirements
    }

    /// Each `module` block's file, name and source.
    pub fn calls(&self) -> impl Iterator<Item = (&File, &str, Option<&str>)> {
        let native = self.files.iter().flat_map(|(file, body)| {
            let calls = body.get_blocks("module");
            calls.filter_map(move |call| Some((file, call.labels.first()?.as_str(), source_of(call))))
        });
        native.chain(self.json_files.iter().flat_map(|(file, json)| {
            json_members(json, &["module"]).into_iter().map(move |(name, call)| (file, name, call["source"].as_str()))
        }))
    }

    /// Other modules are downloaded, and are not this user's to edit.
    fn local_calls(&self) -> Vec<(String, String)> {
        self.calls().filter_map(|(_, name, source)| Some((name.into(), source.filter(is_local)?.into()))).collect()
    }

    /// The sources of the local modules that its tests run.
    pub fn run_by_tests(&self) -> Result<Vec<String>> {
        let mut sources = Vec::new();
        for file in &self.test_files {
            let body = hcl::parse(&file.text).map_err(|error| file.syntax_error(error))?;
            let calls = body.get_blocks("run").flat_map(|run| run.body.get_blocks("module"));
            sources.extend(calls.filter_map(source_of).filter(is_local).map(|source| source.replace('\\', "/")));
        }
        Ok(sources)
    }
}

fn is_local(source: &&str) -> bool {
    *source != OWN_MODULE && ["./", "../", ".\\", "..\\"].iter().any(|start| source.starts_with(start))
}

pub fn source_of(call: &Block) -> Option<&str> {
    Scope::Block(call).argument("source")?.as_str()
}

/// The members of the objects at `path`. At any level, an array may stand for its elements.
pub fn json_members<'a>(json: &'a Json, path: &[&str]) -> Vec<(&'a str, &'a Json)> {
    match (json, path) {
        (Json::Array(elements), _) => elements.iter().flat_map(|element| json_members(element, path)).collect(),
        (Json::Object(members), []) => members.iter().map(|(name, value)| (name.as_str(), value)).collect(),
        (_, [name, rest @ ..]) => json.get(name).map(|inner| json_members(inner, rest)).unwrap_or_default(),
        _ => Vec::new(),
    }
}

impl File {
    fn read(path: PathBuf) -> Result<File> {
        let read = || {
            let mut bytes = Vec::new();
            fs::File::open(&path)?.take(MAX_FILE_SIZE + 1).read_to_end(&mut bytes)?;
            ensure!(bytes.len() as u64 <= MAX_FILE_SIZE, "it is over {} MiB. Split it", MAX_FILE_SIZE >> 20);
            String::from_utf8(bytes).ok().context("it is not UTF-8 text. Save it in that encoding")
        };
        let text = read().with_context(|| format!("cannot read {}", path.display()))?;
        let unmarked = text.strip_prefix(BYTE_ORDER_MARK).map(String::from);
        Ok(File { path, has_byte_order_mark: unmarked.is_some(), text: unmarked.unwrap_or(text) })
    }

    pub fn is_override(&self) -> bool {
        let name = self.path.file_name().unwrap_or_default().to_string_lossy();
        let stem = name.trim_end_matches(".json").rsplit_once('.').map_or("", |(stem, _)| stem);
        stem == "override" || stem.ends_with("_override")
    }

    fn syntax_error(&self, error: SyntaxError) -> anyhow::Error {
        anyhow!("{}:{error}\nNo file was changed. Fix the syntax and run again.", self.path.display())
    }
}

/// In name order, and without the hidden files that the CLIs skip too.
fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let list = || fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>();
    let mut paths = list().with_context(|| format!("cannot read {}", folder.display()))?;
    paths.retain(|path| path.is_file() && !path.file_name().unwrap_or_default().as_encoded_bytes().starts_with(b"."));
    paths.sort();
    Ok(paths.iter().map(|path| path.strip_prefix(".").unwrap_or(path).to_owned()).collect())
}

fn has_suffix(path: &Path, suffixes: &[&str]) -> bool {
    suffixes.iter().any(|suffix| path.as_os_str().as_encoded_bytes().ends_with(suffix.as_bytes()))
}
