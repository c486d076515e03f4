//! `--tcp`.

use crate::{Destination, Grants, Host, Phase, Protocol, Refusal};

impl Grants {
    /// A guest may resolve the names that it may open a TCP connection to.
    pub fn check_lookup(&self, host: &Host, phase: Phase) -> Result<(), Refusal> {
        let ports = self.tcp_destinations(host).map(|to| self.check_connection(&to, phase));
        ports.reduce(Result::or).unwrap_or(Err(Refusal::NotGranted))
    }

    /// One destination for each `--tcp` rule that matches `host`.
    pub fn tcp_destinations(&self, host: &Host) -> impl Iterator<Item = Destination> {
        self.destinations(host).filter(|to| to.protocol == Protocol::Tcp)
    }
}
