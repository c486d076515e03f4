//! Not a command: what the binary does when a CLI starts it as a package's provider.

use std::path::PathBuf;

use anyhow::Result;

use crate::package::Launcher;
use crate::plugin;
use crate::policy::Policy;
use crate::sandbox::access::Access;

pub fn run(manifest: PathBuf) -> Result<()> {
    #[cfg(unix)]
    if let Some(relayed) = crate::confine::relay::run_if_confined(&manifest) {
        return relayed;
    }
    plugin::run(move || {
        let launcher = Launcher::read(&manifest)?;
        let grants = Policy::load()?.grants(&launcher.address, &launcher.digests());
        Ok((launcher.sources()?, Access::new(&launcher.address, grants)?))
    })
}
