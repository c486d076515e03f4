//! Says what on this machine would keep `init` or `plan` from using a package that was just installed.

use std::path::Path;
use std::{env, fs};

use tfwasm_contract::{Address, Platform, text};
use tfwasm_machine::locations::path_in;
use tfwasm_package::cli_config::{Cli, Finding, quote};
use tfwasm_package::{Mirror, Package};

use crate::terminal::{note, warn};

/// `again` is the command that moves a project to it.
pub fn give(package: &Package, mirror: &Mirror, replaced: bool, again: &str) {
    check_path();
    let present: Vec<_> = Cli::ALL.into_iter().filter(|cli| which::which(cli.command()).is_ok()).collect();
    let clis = if present.is_empty() { Cli::ALL.into() } else { present };
    let others = match replaced {
        true => "a project that locked the replaced contents fails".into(),
        false => format!("another project that has locked a native {} keeps running that", package.address),
    };
    note(format_args!("{others} until you run this there:\n  {again}"));
    let mut findings: Vec<_> =
        clis.iter().map(|cli| (cli.check(&package.address, mirror.root()), vec![cli.command()])).collect();
    findings.dedup_by(|later, earlier| {
        let same = later.0 == earlier.0;
        if same {
            earlier.1.append(&mut later.1);
        }
        same
    });
    for (finding, commands) in findings {
        if let Some(finding) = finding {
            explain(finding, &commands, &package.address, mirror.root());
        }
    }
}

/// The launcher names `tfwasm`, and the system looks for it on PATH.
pub fn check_path() {
    let Some(this) = env::current_exe().ok().filter(|_| !Platform::current().is_windows()) else { return };
    let folder = text::shell_word(&this.parent().unwrap_or(&this).to_string_lossy());
    match which::which("tfwasm") {
        Err(_) => warn(format_args!(
            "tfwasm is not on PATH, so the provider cannot start. Run:\nexport PATH={folder}:\"$PATH\""
        )),
        Ok(found) if fs::canonicalize(&found).ok() != fs::canonicalize(&this).ok() => {
            note(format_args!("the provider will run under {}, the first tfwasm on PATH", found.display()));
        }
        Ok(_) => {}
    }
}

pub fn explain(finding: Finding, commands: &[&str], address: &Address, mirror: &Path) {
    let (who, path) = (commands.join(" and "), quote(&mirror.to_string_lossy()));
    let filesystem_mirror =
        format!("  filesystem_mirror {{\n    path    = {path}\n    include = [\"{address}\"]\n  }}");
    let exclude = format!("exclude = [\"{address}\"]");
    let tofurc = path_in("XDG_CONFIG_HOME").map(|base| base.join("opentofu/tofurc")).filter(|file| file.exists());
    if let (Finding::NotSearchedByDefault { file }, Some(tofurc)) = (&finding, tofurc)
        && !file.exists()
        && file.ends_with(".terraformrc")
    {
        note(format_args!(
            "once {} exists, tofu reads that in place of {}; move the latter to ~/.tofurc",
            file.display(),
            tofurc.display()
        ));
    }
    match finding {
        Finding::HidesRegistry => note(format_args!(
            "while it is in this mirror, {who} will not see any registry release of {address}; \
             `tfwasm uninstall {address}` brings them back"
        )),
        Finding::NotSearchedByDefault { file } => warn(format_args!(
            "{who} will not search this mirror. Add this to {}:\n\
             provider_installation {{\n{filesystem_mirror}\n  direct {{\n    {exclude}\n  }}\n}}",
            file.display()
        )),
        Finding::NotListed { file } => warn(format_args!(
            "{who} will not search this mirror for {address}. Add this to the provider_installation block of {}, \
             and `{exclude}` to any direct block there:\n{filesystem_mirror}",
            file.display()
        )),
        Finding::AlsoDirect { file } => warn(format_args!(
            "{who} will also ask the registry for {address}, and may pick a native release from it. \
             Add `{exclude}` to the direct block of {}",
            file.display()
        )),
        Finding::Overridden { file } => warn(format_args!(
            "{who} will not run this package while the dev_overrides block of {} names {address}",
            file.display()
        )),
        Finding::Unreadable { why } => warn(format_args!(
            "cannot tell whether {who} will search this mirror: {why}. \
             Its provider_installation block needs:\n{filesystem_mirror}"
        )),
    }
}
