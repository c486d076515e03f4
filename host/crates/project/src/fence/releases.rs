//! The CLIs that start providers before they work out anything, and so are past the module's check too late.

use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::Result;
use tfwasm_package::Version;

use crate::Project;

/// The first releases that work out a module's `source`, as `version` names them.
const FIRST: [(&str, &str); 2] = [("Terraform v", "1.15.0"), ("OpenTofu v", "1.8.0")];

const RISK: &str = "tfwasm.tf lets in Terraform before 1.15 and OpenTofu before 1.8. Under them it stops a plan with a \
                    rewritten lock file, but only once the native provider has started. Until everyone has upgraded, make \
                    `tfwasm check` a condition of merging. Then put local.bars_older_clis back for the true in the source in \
                    .tfwasm/versions.tf";

impl Project {
    /// Keeps a new module from shutting out the operator's own `cli`. That is asked in the project's folder only if the
    /// caller `runs_it_there` anyway, since a stranger's files could tell a version manager what to start.
    pub fn fit_fence_to(&mut self, cli: &Path, runs_it_there: bool) -> Result<()> {
        if !self.has_fence()? {
            let folder = if runs_it_there { self.folder() } else { Path::new("/") };
            let mut command = Command::new(cli);
            command.arg("version").env("CHECKPOINT_DISABLE", "1").current_dir(folder).stdin(Stdio::null());
            self.has_older_cli = command.output().is_ok_and(|said| is_older(&String::from_utf8_lossy(&said.stdout)));
        }
        Ok(())
    }

    /// A warning, if the module lets them in.
    pub fn fence_risk(&self) -> Option<&'static str> {
        self.fence().is_ok_and(|fence| super::module::admits_older_clis(&fence.module)).then_some(RISK)
    }
}

fn is_older(said: &str) -> bool {
    let release = |text: &str| text.split(['-', '+']).next()?.trim().parse::<Version>().ok();
    FIRST.iter().any(|(name, first)| {
        said.lines().find_map(|line| release(line.strip_prefix(name)?)).is_some_and(|it| Some(it) < release(first))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_cli_is_held_to_its_own_release() {
        for said in
            ["Terraform v1.14.9\non linux_amd64\n", "Using 1.7\r\nOpenTofu v1.7.10\r\n", "Terraform v0.14.0-rc1"]
        {
            assert!(is_older(said), "{said}");
        }
        for said in
            ["Terraform v1.15.0-rc1", "Terraform v2.0.0", "OpenTofu v1.8.0", "OpenTofu v1.11.5", "Terraform v", ""]
        {
            assert!(!is_older(said), "{said}");
        }
    }
}
