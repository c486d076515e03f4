//! Tells the operator of a refused path, and of the grant that would allow it.

use std::path::Path;

use tfwasm_policy::audit::Event;
use tfwasm_policy::{Facts, Folder, Grant, Objection, Phase, Refusal, Rule, objection};

use super::Files;
use super::routing::{Intent, Refused, is_under_any, may_look_at};
use crate::monitor::Denial;

const MAX_REPORTED_FOLDERS: usize = 256;
/// Language runtimes probe these and manage without, so a miss is worth a word only when a call fails.
const OFTEN_PROBED: [&str; 18] = [
    "/etc/localtime",
    "/usr/share/zoneinfo",
    "/usr/share/mime",
    "/etc/mime.types",
    "/etc/apache2/mime.types",
    "/etc/ssl/cert.pem",
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/passwd",
    "/etc/group",
    "/etc/hosts",
    "/etc/resolv.conf",
    "/etc/nsswitch.conf",
    "/etc/services",
    "/etc/protocols",
    "/etc/os-release",
    "/usr/lib/os-release",
    "/etc/machine-id",
];

impl Files {
    pub(super) fn refuse(&mut self, named: &Path, real: &Path, intent: Intent, refusal: Refusal) -> Refused {
        let writes = intent.writes();
        let may_look = may_look_at(real);
        let is_folder = intent == Intent::MakeDirectory || (may_look && real.is_dir());
        let folder = if is_folder { real } else { real.parent().unwrap_or(real) };
        let within_grant = self.mounts.iter().any(|mount| named.starts_with(&mount.named));
        let hides_file = !writes && may_look && !is_under_any(named, &OFTEN_PROBED) && real.symlink_metadata().is_ok();
        if hides_file {
            self.monitor.count_hidden_file();
        }
        if !(writes || within_grant || hides_file) {
            self.monitor.hint(self.explain(named, real, folder, writes, refusal));
        } else if self.reported.len() < MAX_REPORTED_FOLDERS && self.reported.insert((folder.into(), writes)) {
            let denial = self.explain(named, real, folder, writes, refusal);
            let applying = self.monitor.phase() == Phase::Apply;
            let needs: Vec<_> = denial.needs.iter().map(|grant| grant.clone().marked(applying, grant.force)).collect();
            self.monitor.audit(|| Event::access(if writes { "write" } else { "read" }, real.display(), false, &needs));
            self.monitor.deny(denial);
        }
        // The answer must not depend on whether the file exists.
        if writes || within_grant { Refused::NotPermitted } else { Refused::NoEntry }
    }

    fn explain(&self, named: &Path, real: &Path, folder: &Path, writes: bool, refusal: Refusal) -> Denial {
        let verb = if writes { "write" } else { "read" };
        let mut attempt = format!("{verb} {}", named.display());
        if real != named {
            attempt += &format!(", which leads to {}", real.display());
        }
        let subject = format!("{}{}", folder.display(), if writes { " for writing" } else { "" });
        let mut denial = Denial::refused(subject, attempt, refusal);
        let machine = &self.monitor.permit().machine;
        let Ok(name) = Folder::naming(folder, machine.working_dir()) else { return denial };
        let mut needed = Grant::from(if writes { Rule::Write(name) } else { Rule::Read(name) });
        let mut objected = objection(&needed, folder, machine);
        let meant = self.mounts.iter().filter(|mount| named.starts_with(&mount.named) && (mount.is_write() || !writes));
        if let Some(mount) = meant.max_by_key(|mount| mount.named.iter().count()) {
            match &mount.place {
                Err(Objection::Forbidden(why)) => {
                    denial.reason = format!("its grant {} is ignored here, because {why}", mount.grant);
                    return denial;
                }
                Err(needs_force) => (needed, objected) = (mount.grant.clone(), Some(needs_force.clone())),
                Ok(_) if refusal == Refusal::UntilApply => {
                    (needed, objected) = (Grant { apply_only: false, ..mount.grant.clone() }, None);
                }
                Ok(_) => {}
            }
        }
        match objected {
            None => denial.needing(needed),
            Some(Objection::Forbidden(why)) => {
                Denial { reason: format!("that cannot be granted, because {why}"), ..denial }
            }
            Some(Objection::NeedsForce(why)) => {
                denial.reason = format!("that needs a grant with --force, because {why}");
                denial.needing(Grant { force: true, ..needed })
            }
        }
    }
}
