//! The launcher: a script that the CLI runs, and the package's manifest in one.

use std::cell::LazyCell;
use std::ffi::OsStr;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use cap_std::ambient_authority;
use cap_std::fs::Dir;
use serde::Deserialize;
use tfwasm_contract::{Address, Digest, Source};
use tfwasm_policy::{Grants, Policy};

use super::{EXECUTABLE_PREFIX, Signatures, Version};

/// To TOML this line is a comment.
const INTERPRETER: &str = "#!/usr/bin/env tfwasm";
const FORMAT: u32 = 1;
const MAX_SIZE: u64 = 64 * 1024;
pub(super) const MAX_COMPONENTS: usize = 64;

/// Holds the launcher's text in a standalone package, where the host binary has the launcher's name.
pub(super) const STANDALONE_MANIFEST: &str = "tfwasm.toml";

/// A manifest as found on disk. It is untrusted: any package can claim any address.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Launcher {
    #[serde(rename = "format")]
    _format: u32,
    pub address: Address,
    pub version: Version,
    pub components: Vec<ComponentFile>,
    #[serde(skip)]
    folder: PathBuf,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ComponentFile {
    /// Relative to the package, with `/` between its parts.
    pub file: String,
    #[serde(rename = "sha256")]
    pub digest: Digest,
}

impl ComponentFile {
    pub fn name(&self) -> &str {
        self.file.rsplit('/').next().unwrap_or_default().trim_end_matches(".wasm")
    }
}

impl Launcher {
    /// The manifest to serve, if this process was started through a launcher or as a standalone package's binary.
    pub fn of_this_process() -> Option<PathBuf> {
        let mut arguments = std::env::args_os();
        let program = arguments.next()?;
        if has_executable_name(&program) {
            let binary = std::env::current_exe().and_then(fs::canonicalize).unwrap_or(program.into());
            return Some(binary.with_file_name(STANDALONE_MANIFEST));
        }
        arguments.next().filter(|first| has_executable_name(first)).map(PathBuf::from)
    }

    /// The manifest of the package in `folder`, or `None` if the package is a native provider.
    pub fn find(folder: &Path) -> Result<Option<Launcher>> {
        let standalone = folder.join(STANDALONE_MANIFEST);
        if standalone.exists() {
            return Launcher::read(&standalone).map(Some);
        }
        let Some(executable) = executable_in(folder)? else { return Ok(None) };
        let head = read_head(&executable).with_context(|| format!("cannot read {}", executable.display()))?;
        is_launcher(&String::from_utf8_lossy(&head)).then(|| Launcher::read(&executable)).transpose()
    }

    pub fn read(path: &Path) -> Result<Launcher> {
        let read = || {
            let path = fs::canonicalize(path)?;
            let head = read_head(&path)?;
            ensure!(head.len() as u64 <= MAX_SIZE, "it is larger than {} KiB", MAX_SIZE / 1024);
            let folder = path.parent().unwrap_or(&path).to_owned();
            Ok(Launcher { folder, ..Launcher::parse(str::from_utf8(&head)?)? })
        };
        read().with_context(|| format!("cannot use the launcher {}; install the provider again", path.display()))
    }

    fn parse(text: &str) -> Result<Launcher> {
        #[derive(Deserialize)]
        struct Header {
            format: u32,
        }
        ensure!(is_launcher(text), "its first line is not `{INTERPRETER}`");
        // Read alone first, because a later format may have other keys.
        let Header { format } = toml_edit::de::from_str(text)?;
        ensure!(format == FORMAT, "it has format {format} and this tfwasm reads format {FORMAT}, so upgrade tfwasm");
        let launcher: Launcher = toml_edit::de::from_str(text)?;
        ensure!(
            (1..=MAX_COMPONENTS).contains(&launcher.components.len()),
            "it must list 1 to {MAX_COMPONENTS} components"
        );
        for ComponentFile { file, .. } in &launcher.components {
            let is_plain = |part: &str| part.chars().all(is_name_char) && !part.is_empty() && !part.starts_with('.');
            ensure!(file.split('/').all(is_plain), "the component {file:?} is not a plain path inside the package");
        }
        Ok(launcher)
    }

    /// Lock files hold a hash of these bytes, so they must never change for the same input. No value needs escaping.
    pub(super) fn render(address: &Address, version: &Version, components: &[ComponentFile]) -> String {
        let mut text = format!("{INTERPRETER}\nformat = {FORMAT}\naddress = \"{address}\"\nversion = \"{version}\"\n");
        for ComponentFile { file, digest } in components {
            text += &format!("\n[[components]]\nfile = \"{file}\"\nsha256 = \"{}\"\n", digest.hex());
        }
        text
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn digests(&self) -> Vec<Digest> {
        self.components.iter().map(|component| component.digest).collect()
    }

    /// What `policy` gives this package. Its signatures are read only if the policy has a key to ask about.
    pub fn grants(&self, policy: &Policy) -> Grants {
        let signed = LazyCell::new(|| (Signatures::in_package(&self.folder), self.sources().unwrap_or_default()));
        policy.grants_of_signed(&self.address, &self.digests(), |key, digest| {
            let (signatures, sources) = &*signed;
            sources.iter().find(|source| source.digest == *digest).is_some_and(|source| signatures.vouch(key, source))
        })
    }

    /// Whether the CLIs would start the operator's tfwasm. A standalone package brings native code of its own.
    pub fn needs_a_host(&self) -> bool {
        // Which of several they start depends on the address that the package is installed under.
        executables_in(&self.folder)
            .is_ok_and(|all| !all.is_empty() && all.iter().all(|file| Launcher::read(file).is_ok()))
    }

    /// The components, unread: one that is already compiled is never opened.
    pub fn sources(&self) -> Result<Vec<Source>> {
        let package = Dir::open_ambient_dir(&self.folder, ambient_authority())
            .with_context(|| format!("cannot open the package {}", self.folder.display()))?;
        let source = |component: &ComponentFile| {
            // cap-std refuses a symlink that leads out of the package.
            ensure!(package.metadata(&component.file)?.is_file(), "it is not a regular file");
            Ok(Source::pinned(component.name(), self.folder.join(&component.file), component.digest))
        };
        let sources = self.components.iter().map(|component| {
            source(component).with_context(|| {
                format!("cannot use {} of the package {}; install it again", component.file, self.folder.display())
            })
        });
        sources.collect()
    }
}

pub(super) fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '.' | '_' | '-')
}

/// The file that the CLIs start.
pub fn executable_in(folder: &Path) -> Result<Option<PathBuf>> {
    Ok(executables_in(folder)?.into_iter().min())
}

fn executables_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = fs::read_dir(folder).with_context(|| format!("cannot read {}", folder.display()))?;
    let files = entries.filter_map(|entry| Some(entry.ok()?.path())).filter(|path| path.is_file());
    Ok(files.filter(|path| has_executable_name(path.as_os_str())).collect())
}

fn has_executable_name(path: &OsStr) -> bool {
    Path::new(path).file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(EXECUTABLE_PREFIX.as_bytes()))
}

fn is_launcher(text: &str) -> bool {
    text.trim_start_matches('\u{feff}').lines().next() == Some(INTERPRETER)
}

/// One byte more than a launcher may have.
fn read_head(path: &Path) -> Result<Vec<u8>> {
    // Opening a pipe would wait for ever.
    ensure!(path.is_file(), "it is not a regular file");
    let mut head = Vec::new();
    fs::File::open(path)?.take(MAX_SIZE + 1).read_to_end(&mut head)?;
    Ok(head)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text_with(file: &str) -> String {
        let components = [ComponentFile { file: file.into(), digest: Digest::of(b"") }];
        Launcher::render(&"acme/widgets".parse().unwrap(), &"1.0.0".parse().unwrap(), &components)
    }

    #[test]
    fn line_endings_and_a_byte_order_mark_change_nothing() {
        let clean = text_with("components/a.wasm");
        let saved = Launcher::parse(&format!("\u{feff}{}", clean.replace('\n', "\r\n"))).unwrap();
        assert_eq!(Launcher::render(&saved.address, &saved.version, &saved.components), clean);
    }

    #[test]
    fn component_paths_stay_inside() {
        for file in ["", "/etc/passwd", "../a.wasm", "a/../../b", "a//b", "C:/a", "..\\\\a", "a\\u001b"] {
            let error = Launcher::parse(&text_with(file)).unwrap_err().to_string();
            assert!(error.contains("not a plain path"), "{file}: {error}");
        }
    }

    #[test]
    fn a_later_format_asks_for_an_upgrade() {
        let error = Launcher::parse(&text_with("a").replace("format = 1", "format = 2\nnew = true")).unwrap_err();
        assert!(error.to_string().contains("upgrade tfwasm"), "{error}");
    }

    #[test]
    fn a_manifest_cannot_carry_grants() {
        let error = Launcher::parse(&text_with("a").replace("format = 1", "format = 1\nread = [\"/\"]")).unwrap_err();
        assert!(error.to_string().contains("unknown field `read`"), "{error}");
    }

    #[test]
    fn damaged_text_is_refused_or_reads_back_the_same() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..2000 {
            let mut bytes = text_with("components/a.wasm").into_bytes();
            let at = random.usize(..bytes.len());
            bytes.splice(at..at + random.usize(0..=1), random.choice(*b"\"\\/.\n[]=#a0 \xff"));
            if let Ok(read) = Launcher::parse(&String::from_utf8_lossy(&bytes)) {
                let again = Launcher::parse(&Launcher::render(&read.address, &read.version, &read.components)).unwrap();
                assert_eq!(
                    (again.address, again.version, again.components),
                    (read.address, read.version, read.components)
                );
            }
        }
    }
}
