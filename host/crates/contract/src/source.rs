//! A component's bytes, and the checks that come before compiling them.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use bytesize::ByteSize;
use serde::de::DeserializeOwned;
use wasmparser::{KnownCustom, Parser, Payload};

use crate::{Digest, Provenance, Request, text, wit};

pub const MAX_COMPONENT_SIZE: ByteSize = ByteSize::gib(1);

/// A provider component. Clones share its bytes.
#[derive(Clone)]
pub struct Source {
    /// What messages call it.
    pub name: String,
    pub digest: Digest,
    origin: Origin,
}

#[derive(Clone)]
enum Origin {
    Memory(Arc<Vec<u8>>),
    File(PathBuf),
}

impl Source {
    /// Reads a component and names it after its file.
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = read_bounded(path)?;
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        Self::checked(&name, &path.display().to_string(), bytes)
    }

    pub fn from_bytes(name: impl AsRef<str>, bytes: Vec<u8>) -> Result<Self> {
        Self::checked(name.as_ref(), name.as_ref(), bytes)
    }

    /// A component whose file is read, and compared with `digest`, only if the cache has no code for that digest.
    pub fn pinned(name: impl AsRef<str>, path: impl Into<PathBuf>, digest: Digest) -> Self {
        Self::new(name.as_ref(), digest, Origin::File(path.into()))
    }

    fn checked(name: &str, shown_as: &str, bytes: Vec<u8>) -> Result<Self> {
        check_contract(&text::line(shown_as), &bytes)?;
        Ok(Self::new(name, Digest::of(&bytes), Origin::Memory(Arc::new(bytes))))
    }

    fn new(name: &str, digest: Digest, origin: Origin) -> Self {
        Source { name: text::line(name).into(), digest, origin }
    }

    /// The names of the component's imports, and of its exports.
    pub fn imports_and_exports(&self) -> Result<(Vec<String>, Vec<String>)> {
        imports_and_exports(&self.bytes()?)
    }

    pub fn function_count(&self) -> Result<u64> {
        let (bytes, mut total) = (self.bytes()?, 0);
        for payload in Parser::new(0).parse_all(&bytes) {
            if let Payload::CodeSectionStart { count, .. } = payload? {
                total += u64::from(count);
            }
        }
        Ok(total)
    }

    /// Each run of capitals, digits and underscores in its data, between line feeds. The variables that it names are in those.
    pub fn capitals(&self) -> Result<Vec<u8>> {
        // The largest providers have a few thousand.
        const MAX_RUNS: usize = 100_000;
        const MAX_RUN: usize = 1024;
        let (bytes, mut runs) = (self.bytes()?, BTreeSet::new());
        for payload in Parser::new(0).parse_all(&bytes) {
            let Payload::DataSection(segments) = payload? else { continue };
            for segment in segments {
                let all = segment?.data.split(|byte| !matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_'));
                let mut all =
                    all.filter(|run| (3..=MAX_RUN).contains(&run.len()) && run.iter().any(u8::is_ascii_uppercase));
                while let Some(run) = all.next().filter(|_| runs.len() < MAX_RUNS) {
                    runs.insert(run);
                }
            }
        }
        Ok(runs.into_iter().flat_map(|run| [b"\n", run]).flatten().chain(b"\n").copied().collect())
    }

    /// The requests that its build added.
    pub fn requests(&self) -> Result<Vec<Request>> {
        Ok(self.sections::<Vec<Request>>(Request::SECTION)?.concat())
    }

    /// `None` if it has none that can be read.
    pub fn provenance(&self) -> Option<Provenance> {
        self.sections(Provenance::SECTION).ok()?.pop()
    }

    fn sections<T: DeserializeOwned>(&self, name: &str) -> Result<Vec<T>> {
        let (bytes, mut found) = (self.bytes()?, Vec::new());
        for payload in Parser::new(0).parse_all(&bytes) {
            if let Payload::CustomSection(section) = payload?
                && section.name() == name
            {
                let damaged = || format!("the section {name} of component {:?} is damaged; build it again", self.name);
                found.push(serde_json::from_slice(section.data()).with_context(damaged)?);
            }
        }
        Ok(found)
    }

    /// What the component says it was compiled from.
    pub fn language(&self) -> Option<String> {
        language(&self.bytes().ok()?)
    }

    /// The bytes, which are sure to match the digest.
    pub fn bytes(&self) -> Result<Arc<Vec<u8>>> {
        let path = match &self.origin {
            Origin::Memory(bytes) => return Ok(bytes.clone()),
            Origin::File(path) => path,
        };
        let bytes = read_bounded(path)?;
        let (shown, found) = (path.display(), Digest::of(&bytes));
        ensure!(
            found == self.digest,
            "{shown} has the digest {found}, but its package says {}. It was changed after it was installed; \
             install the provider again",
            self.digest
        );
        check_contract(&shown.to_string(), &bytes)?;
        Ok(Arc::new(bytes))
    }
}

fn read_bounded(path: &Path) -> Result<Vec<u8>> {
    let read = || {
        let file = File::open(path)?;
        let size = ByteSize(file.metadata()?.len());
        ensure!(size <= MAX_COMPONENT_SIZE, "it is {size}, and a component may be at most {MAX_COMPONENT_SIZE}");
        let mut bytes = Vec::with_capacity(size.as_u64() as usize);
        file.take(MAX_COMPONENT_SIZE.as_u64()).read_to_end(&mut bytes)?;
        Ok(bytes)
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}

fn check_contract(file: &str, bytes: &[u8]) -> Result<()> {
    const REBUILD: &str = "Build the provider with `tfwasm build`";
    ensure!(!Parser::is_core_wasm(bytes), "{file} is a core WebAssembly module, not a component. {REBUILD}");
    ensure!(Parser::is_component(bytes), "{file} is not a WebAssembly component. {REBUILD}");
    let (_, exports) = imports_and_exports(bytes)
        .with_context(|| format!("{file} is a damaged or cut-off component. Fetch or build it again"))?;
    match exports.iter().find_map(|name| name.strip_prefix("tfwasm:provider/provider@")) {
        None => bail!("{file} is a component but not a provider: it does not export tfwasm:provider. {REBUILD}"),
        Some(wit::VERSION) => Ok(()),
        Some(other) => bail!(
            "{file} was built for version {} of the tfwasm:provider WIT, and this tfwasm has {}. \
             Upgrade tfwasm, or rebuild the provider with this one",
            text::line(other),
            wit::VERSION
        ),
    }
}

/// The names of the outermost component's imports, and of its exports.
fn imports_and_exports(bytes: &[u8]) -> Result<(Vec<String>, Vec<String>)> {
    let (mut depth, mut imports, mut exports) = (0, Vec::new(), Vec::new());
    for payload in Parser::new(0).parse_all(bytes) {
        match payload? {
            Payload::Version { .. } => depth += 1,
            Payload::End(_) => depth -= 1,
            Payload::ComponentImportSection(section) if depth == 1 => {
                section.into_iter().try_for_each(|import| import.map(|it| imports.push(it.name.name.into())))?;
            }
            Payload::ComponentExportSection(section) if depth == 1 => {
                section.into_iter().try_for_each(|export| export.map(|it| exports.push(it.name.name.into())))?;
            }
            _ => {}
        }
    }
    Ok((imports, exports))
}

/// What the largest core module says it was compiled from. The others are adapters.
fn language(component: &[u8]) -> Option<String> {
    let modules = Parser::new(0).parse_all(component).filter_map(|payload| match payload.ok()? {
        Payload::ModuleSection { unchecked_range, .. } => component.get(unchecked_range),
        _ => None,
    });
    let mut languages = Vec::new();
    for payload in Parser::new(0).parse_all(modules.max_by_key(|module| module.len())?) {
        if let Payload::CustomSection(section) = payload.ok()?
            && let KnownCustom::Producers(fields) = section.as_known()
        {
            let values = fields.into_iter().flatten().filter(|field| field.name == "language");
            languages.extend(values.flat_map(|field| field.values).flatten().map(|value| value.name));
        }
    }
    // Rust links the C library, which adds its own language.
    let own = languages.iter().find(|name| !matches!(**name, "C" | "C99" | "C11" | "C17"));
    own.or(languages.first()).map(|name| text::clip(name, 64).into())
}
