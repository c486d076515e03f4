//! `/.tfwasm`, the files that every guest has with no grant. They hold nothing of the operator's.

use std::path::Path;
use std::{fs, io};

use pem::{EncodeConfig, LineEnding, Pem};
use tempfile::TempDir;
use wasmtime::component::ResourceTable;

use super::mount::Opened;
use crate::capabilities::network::TLS;

pub(super) const ROOT: &str = "/.tfwasm";
/// An empty folder that only this instance sees, for temporary files.
pub(super) const SCRATCH: &str = "/.tfwasm/scratch";
/// The roots that the host trusts, for a guest that does its own TLS over a `--tcp` grant.
pub(super) const CA_ROOTS: &str = "/.tfwasm/ca-roots.pem";
pub(super) const CA_ROOTS_NAME: &str = "ca-roots.pem";

/// Each part is made at its first use, and removed with the instance.
#[derive(Default)]
pub(super) struct Private {
    scratch: Option<(Opened, TempDir)>,
    roots: Option<(Opened, TempDir)>,
}

impl Private {
    pub fn has_scratch(&self) -> bool {
        self.scratch.is_some()
    }

    pub fn scratch(&mut self, table: &mut ResourceTable) -> io::Result<&Opened> {
        made(&mut self.scratch, table, |_| Ok(()))
    }

    /// The folder that holds [`CA_ROOTS_NAME`].
    pub fn roots(&mut self, table: &mut ResourceTable) -> io::Result<&Opened> {
        made(&mut self.roots, table, |folder| fs::write(folder.join(CA_ROOTS_NAME), roots_as_pem()))
    }
}

fn made<'a>(
    slot: &'a mut Option<(Opened, TempDir)>,
    table: &mut ResourceTable,
    fill: impl FnOnce(&Path) -> io::Result<()>,
) -> io::Result<&'a Opened> {
    let made = match slot.take() {
        Some(made) => made,
        None => {
            let mut builder = tempfile::Builder::new();
            #[cfg(unix)]
            builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
            let folder = builder.prefix("tfwasm-").tempdir()?;
            fill(folder.path())?;
            (Opened::at(table, folder.path())?, folder)
        }
    };
    Ok(&slot.insert(made).0)
}

fn roots_as_pem() -> String {
    let roots: Vec<_> = TLS.roots.iter().map(|root| Pem::new("CERTIFICATE", root.to_vec())).collect();
    pem::encode_many_config(&roots, EncodeConfig::new().set_line_ending(LineEnding::LF))
}
