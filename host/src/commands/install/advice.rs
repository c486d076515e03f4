//! Says what on this machine would keep `init` or `plan` from using a package that was just installed.

use std::path::Path;
use std::{env, fs};

use hcl_edit::expr::Expression;
use tfwasm_contract::{Platform, text};
use tfwasm_package::cli_config::{Cli, Finding};
use tfwasm_package::{Mirror, Package};

use crate::terminal::{note, warn};

pub fn give(package: &Package, mirror: &Mirror, replaced: bool) {
    check_path();
    let present: Vec<_> = Cli::ALL.into_iter().filter(|cli| which::which(cli.command()).is_ok()).collect();
    let clis = if present.is_empty() { Cli::ALL.into() } else { present };
    if replaced {
        let command = lock_command(clis[0].command(), package, mirror.root());
        note(format_args!("a project that locked the replaced contents fails until you run this there:\n  {command}"));
    }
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
            explain(finding, &commands, package, mirror.root());
        }
    }
}

/// The launcher names `tfwasm`, and the system looks for it on PATH.
fn check_path() {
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

fn explain(finding: Finding, commands: &[&str], package: &Package, mirror: &Path) {
    let (address, who) = (&package.address, commands.join(" and "));
    let path = Expression::from(mirror.to_string_lossy().as_ref());
    let filesystem_mirror =
        format!("  filesystem_mirror {{\n    path    = {path}\n    include = [\"{address}\"]\n  }}");
    let exclude = format!("exclude = [\"{address}\"]");
    match finding {
        Finding::HidesRegistry => note(format_args!(
            "while it is in this mirror, {who} will not see any registry release of {address}; \
             `tfwasm uninstall {address}` brings them back.\n\
             If a project's lock file already names {address}, run this there before `init -upgrade`:\n  {}",
            lock_command(commands[0], package, mirror)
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
        Finding::Unreadable { file, why } => warn(format_args!(
            "cannot tell from {} whether {who} will search this mirror: {why}. \
             Its provider_installation block needs:\n{filesystem_mirror}",
            file.display()
        )),
    }
}

fn lock_command(cli: &str, package: &Package, mirror: &Path) -> String {
    format!("{cli} providers lock -fs-mirror={} {}", text::shell_word(&mirror.to_string_lossy()), package.address)
}
