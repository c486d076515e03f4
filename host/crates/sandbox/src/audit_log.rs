//! Appends to the file that `TFWASM_AUDIT` names.

use std::fs::File;
use std::io::{self, Seek, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use tfwasm_machine::locations::path_in;

pub(crate) struct AuditLog {
    path: PathBuf,
    file: File,
}

impl AuditLog {
    pub fn open() -> Result<Option<AuditLog>> {
        let Some(path) = path_in("TFWASM_AUDIT") else {
            return Ok(None);
        };
        let open = || {
            // The working directory may hold a link of that name, to any file that the operator can write.
            let is_linked = path.ancestors().any(|step| step.is_symlink());
            ensure!(path.is_absolute() || !is_linked, "it is reached through a symbolic link; give an absolute path");
            let mut options = File::options();
            #[cfg(unix)]
            std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
            Ok(options.append(true).create(true).open(&path)?)
        };
        let file = open().with_context(|| format!("cannot open the audit log {} (TFWASM_AUDIT)", path.display()))?;
        Ok(Some(AuditLog { path, file }))
    }

    /// One write in append mode, so that the lines of different processes never mix.
    pub fn append(&self, line: String) -> Result<()> {
        let line = line + "\n";
        let written = (&self.file).write(line.as_bytes()).and_then(|count| match count == line.len() {
            true => Ok(()),
            false => self.take_back(count as u64).and(Err(io::ErrorKind::StorageFull.into())),
        });
        written.with_context(|| format!("cannot write the audit log {}", self.path.display()))
    }

    /// Removes the half of a line that fitted, unless another process has written since.
    fn take_back(&self, count: u64) -> io::Result<()> {
        let end = (&self.file).stream_position()?;
        if self.file.metadata()?.len() == end { self.file.set_len(end.saturating_sub(count)) } else { Ok(()) }
    }
}
