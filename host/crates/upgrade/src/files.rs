//! Shows and saves rewritten files.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anstyle::{AnsiColor, Style};
use anyhow::{Context, Result, ensure};
use similar::{ChangeTag, TextDiff};
use tempfile::NamedTempFile;
use tfwasm_contract::text;

use super::module::{BYTE_ORDER_MARK, File};

/// A file's whole contents, before and after.
pub struct Rewrite {
    pub path: PathBuf,
    pub old: String,
    pub new: String,
}

impl Rewrite {
    pub(super) fn new(file: &File, text: &str) -> Self {
        let mark = if file.has_byte_order_mark { BYTE_ORDER_MARK } else { "" };
        Rewrite { path: file.path.clone(), old: format!("{mark}{}", file.text), new: format!("{mark}{text}") }
    }

    /// A unified diff, in colour. Control characters in the file are escaped.
    pub fn write_diff(&self, out: &mut impl Write) -> io::Result<()> {
        let (bold, cyan) = (Style::new().bold(), AnsiColor::Cyan.on_default());
        let path = text::line(&self.path.to_string_lossy()).into_owned();
        writeln!(out, "{bold}--- {path}{bold:#}\n{bold}+++ {path}{bold:#}")?;
        let diff = TextDiff::from_lines(&self.old, &self.new);
        for hunk in diff.unified_diff().iter_hunks() {
            writeln!(out, "{cyan}{}{cyan:#}", hunk.header())?;
            for change in hunk.iter_changes() {
                let style = match change.tag() {
                    ChangeTag::Delete => AnsiColor::Red.on_default(),
                    ChangeTag::Insert => AnsiColor::Green.on_default(),
                    ChangeTag::Equal => Style::new(),
                };
                let line = text::paragraphs(change.value());
                writeln!(out, "{style}{}{}{style:#}", change.tag(), line.trim_end_matches('\n'))?;
                if change.missing_newline() {
                    writeln!(out, "\\ No newline at end of file")?;
                }
            }
        }
        Ok(())
    }

    /// Writes the new contents beside `target`.
    fn stage(&self, target: &Path) -> Result<NamedTempFile> {
        ensure!(fs::read(target)? == self.old.as_bytes(), "it changed while it was being upgraded. Run again");
        ensure!(!fs::metadata(target)?.permissions().readonly(), "it is read-only");
        Ok(stage(target, &self.new)?)
    }
}

/// Saves all of the files or none. Each is written out in full before any is renamed into place.
pub fn save(rewrites: &[Rewrite]) -> Result<()> {
    let failure = |rewrite: &Rewrite| format!("cannot write {}, so no file was changed", rewrite.path.display());
    // A symlink stays one, and several may lead to one file.
    let mut staged: BTreeMap<PathBuf, (&Rewrite, NamedTempFile)> = BTreeMap::new();
    for rewrite in rewrites {
        let target = fs::canonicalize(&rewrite.path).with_context(|| failure(rewrite))?;
        if let Some((other, _)) = staged.get(&target) {
            let other_path = other.path.display();
            ensure!(other.new == rewrite.new, "{}: it is also {other_path}, which needs other edits", failure(rewrite));
            continue;
        }
        let file = rewrite.stage(&target).with_context(|| failure(rewrite))?;
        staged.insert(target, (rewrite, file));
    }
    let mut replaced: Vec<(PathBuf, &Rewrite)> = Vec::new();
    for (target, (rewrite, file)) in staged {
        if let Err(error) = file.persist(&target) {
            for (target, done) in replaced {
                let restore = || anyhow::Ok(stage(&target, &done.old)?.persist(&target)?);
                restore().with_context(|| {
                    format!("cannot write {}, nor undo the upgrade of {}", rewrite.path.display(), done.path.display())
                })?;
            }
            return Err(error.error).with_context(|| failure(rewrite));
        }
        replaced.push((target, rewrite));
    }
    Ok(())
}

/// The file is hidden, so the CLIs ignore one that a crash leaves behind.
fn stage(target: &Path, contents: &str) -> io::Result<NamedTempFile> {
    let mut file = NamedTempFile::with_prefix_in(".tfwasm-", target.parent().unwrap_or(target))?;
    file.write_all(contents.as_bytes())?;
    let metadata = fs::metadata(target)?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        // Only root may give a file away, and it is root, in a container, who would otherwise come to own it.
        let _ = fchown(file.as_file(), Some(metadata.uid()), Some(metadata.gid()));
    }
    file.as_file().set_permissions(metadata.permissions())?;
    file.as_file().sync_all()?;
    Ok(file)
}
