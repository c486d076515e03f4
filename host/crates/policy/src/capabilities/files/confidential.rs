//! The files that the grant of a folder does not reach: states, saved plans, variable files, the CLIs' logins,
//! `.git`, a project's file, and tfwasm's temporary folders.

use std::path::Path;

const SUFFIXES: [&str; 8] =
    [".tfstate", ".tfplan", ".tfvars", ".tfvars.json", ".tofuvars", ".tfbackend", ".tfrc", ".tfrc.json"];
const NAMES: [&str; 5] = [".git", "tfplan", ".terraformrc", ".tofurc", crate::PROJECT_FILE];

/// Starts the name of each temporary folder of tfwasm's. They hold other providers' scratch, and code that is to run.
pub const OWN_FOLDER: &str = "tfwasm~";

/// How much of a file [`is_confidential`] needs.
pub const CONFIDENTIAL_HEAD: usize = 128;

/// Whether any step of `path` is named as such a file is. Case does not count, as on some file systems.
pub fn has_confidential_name(path: &Path) -> bool {
    path.iter().map(|name| name.to_string_lossy().to_lowercase()).any(|name| {
        NAMES.contains(&name.as_str())
            || name.starts_with(OWN_FOLDER)
            || SUFFIXES.iter().any(|suffix| name.ends_with(suffix))
            || name.contains(".tfstate.") && name.ends_with(".backup")
    })
}

/// Whether a file that starts with `head` is a state or a saved plan, which can have any name.
pub fn is_confidential(head: &[u8]) -> bool {
    /// Where a zip has the length of its first entry's name. The length of another field follows, and then the name.
    const ZIP_NAME_LENGTH: usize = 26;
    if head.starts_with(b"PK\x03\x04") {
        let Some([length, 0, _, _, name @ ..]) = head.get(ZIP_NAME_LENGTH..) else { return false };
        return name.get(..usize::from(*length)) == Some(b"tfplan");
    }
    // A state, or what `show -json` makes of a state or a plan: a version, and then the CLI's.
    let json: String = String::from_utf8_lossy(head).trim_start_matches('\u{feff}').split_whitespace().collect();
    json.split_once(',').is_some_and(|(first, rest)| {
        (first.starts_with("{\"version\":") || first.starts_with("{\"format_version\":"))
            && rest.starts_with("\"terraform_version\":")
    })
}
