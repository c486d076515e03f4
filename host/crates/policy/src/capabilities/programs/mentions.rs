//! The paths that a word of a command line could stand for.

use std::path::{Path, PathBuf};

use crate::Facts;

/// No longer text is a path.
const MAX_PATH_BYTES: usize = 4095;

/// The text itself, and its parts, as in `--file=x`, `-I/x`, `file:///x`, `a:b` and code for a shell.
pub(super) fn paths_in(text: &str, facts: &impl Facts) -> Vec<PathBuf> {
    let parts = text.split(|c: char| c.is_whitespace() || "=:,;@'\"`()<>|&".contains(c));
    let after_flags = parts.clone().filter_map(|part| part.strip_prefix('-')?.get(1..));
    let all = [text].into_iter().chain(parts).chain(after_flags);
    all.filter(|part| (1..=MAX_PATH_BYTES).contains(&part.len())).map(|part| expanded(part.as_ref(), facts)).collect()
}

/// Shells do this, and so do many programs.
fn expanded(path: &Path, facts: &impl Facts) -> PathBuf {
    let below = |names: &[&str]| names.iter().find_map(|name| path.strip_prefix(name).ok());
    match (below(&["~", "$HOME", "${HOME}"]).zip(facts.home()), below(&["$PWD", "${PWD}"])) {
        (Some((rest, home)), _) => home.join(rest),
        (_, Some(rest)) => Path::new(".").join(rest),
        _ => path.into(),
    }
}

/// Whether the way to the absolute `path` passes one of these real paths, or something below one.
pub(super) fn leads_through(path: &Path, places: &[PathBuf], facts: &impl Facts) -> bool {
    !places.is_empty() && facts.way_to(path).iter().any(|step| places.iter().any(|place| step.starts_with(place)))
}
