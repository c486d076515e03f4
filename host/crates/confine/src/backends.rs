//! The variables by which the CLI finds a state: its own, or that of a `terraform_remote_state`.

use std::collections::BTreeSet;
use std::fs;

use tfwasm_machine::{Machine, read_text, real_path};
use tfwasm_policy::{Facts, is_configuration};

use super::places::Places;

const PREFIXES: [(&str, &str); 10] = [
    ("azurerm", "ARM_"),
    ("consul", "CONSUL_"),
    ("cos", "TENCENTCLOUD_"),
    ("gcs", "GOOGLE_"),
    ("kubernetes", "KUBE_"),
    ("oci", "OCI_"),
    ("oss", "ALIBABA_CLOUD_"),
    ("oss", "ALICLOUD_"),
    ("pg", "PG"),
    ("s3", "AWS_"),
];

const MAX_SEARCHED_BYTES: usize = 32 << 20;

/// Whether any backend at all reads that variable.
pub fn may_read(name: &str) -> bool {
    PREFIXES.iter().any(|(_, prefix)| name.starts_with(prefix))
}

/// Those of the backends in use, or of all where that is unclear. The configuration is only searched, since this
/// process is not confined.
pub fn prefixes_in_use(places: &Places) -> Vec<&'static str> {
    let Ok(machine) = Machine::at(&places.working_dir) else { return Vec::new() };
    let folders: BTreeSet<_> = machine.module_folders().iter().map(|folder| real_path(folder)).collect();
    let (mut found, mut room) = (Found::default(), MAX_SEARCHED_BYTES);
    let entries = folders.iter().flat_map(fs::read_dir).flatten().flatten();
    let files =
        entries.filter(|it| is_configuration(&it.file_name().to_string_lossy())).map(|it| (real_path(&it.path()), it));
    for (file, entry) in files.filter(|(file, _)| file.starts_with(&places.checkout)) {
        let Some(text) = read_text(&file).ok().filter(|text| text.len() <= room) else {
            return PREFIXES.map(|(_, prefix)| prefix).into();
        };
        room -= text.len();
        found.search(&entry.file_name().to_string_lossy(), &text);
    }
    let recorded = machine.backend();
    PREFIXES.iter().filter(|(kind, _)| recorded.as_deref() == Some(kind) || found.has(kind)).map(|it| it.1).collect()
}

#[derive(Default)]
struct Found {
    blocks: BTreeSet<&'static str>,
    /// Those of override files, which take the others' place.
    overrides: BTreeSet<&'static str>,
    remote_states: BTreeSet<&'static str>,
}

impl Found {
    fn search(&mut self, name: &str, text: &str) {
        let code = text.lines().filter(|line| !["#", "//"].iter().any(|mark| line.trim_start().starts_with(mark)));
        // What is left is the same for each way to write one thing.
        let code: String = code.flat_map(str::chars).filter(|it| !it.is_whitespace() && !"\"[".contains(*it)).collect();
        let kinds = || PREFIXES.iter().map(|(kind, _)| *kind).chain(["local"]);
        let is_override = name.starts_with("override.") || name.contains("_override.");
        for rest in code.split("backend").skip(1) {
            let is_block = |kind: &&str| {
                rest.strip_prefix(":{").unwrap_or(rest).strip_prefix(kind).is_some_and(|it| it.starts_with(['{', ':']))
            };
            if is_override { &mut self.overrides } else { &mut self.blocks }.extend(kinds().filter(is_block));
        }
        // Other blocks have a `backend` too. Only JSON names the type once for several, and a dot follows a reference.
        let most = if name.ends_with(".json") { usize::MAX } else { 1 };
        for block in code.split("terraform_remote_state").skip(1).filter(|rest| !rest.starts_with('.')) {
            for value in block.split("backend").skip(1).filter_map(|rest| rest.strip_prefix(['=', ':'])).take(most) {
                let is_computed = ["var.", "local.", "each.", "${"].iter().any(|start| value.starts_with(start));
                self.remote_states.extend(kinds().filter(|kind| is_computed || value.starts_with(kind)));
            }
        }
    }

    fn has(&self, kind: &str) -> bool {
        let own = if self.overrides.is_empty() { &self.blocks } else { &self.overrides };
        own.contains(kind) || self.remote_states.contains(kind)
    }
}

#[cfg(test)]
mod tests {
    use super::Found;

    #[test]
    fn a_backend_is_found_however_it_is_written() {
        let cases: [(&[(&str, &str)], bool); 11] = [
            (&[("a.tf", "terraform {\r\n  backend pg {}\r\n}")], true),
            (&[("a.tf", "# backend \"local\" {}\nbackend \"pg\" {}")], true),
            (&[("a.tf", "  // backend \"pg\" {}")], false),
            (&[("a.tf.json", r#"{"terraform": [{"backend": [{"pg": {}}]}]}"#)], true),
            (&[("a.tf", "backend \"local\" {}"), ("ci_override.tf", "backend \"pg\" {}")], true),
            (&[("a.tf", "backend \"pg\" {}"), ("override.tf", "backend \"local\" {}")], false),
            (&[("a.tf", "resource \"vault_role\" \"it\" { backend = \"pg\" }")], false),
            (&[("a.tf", "data \"terraform_remote_state\" \"it\" { backend = \"pg\" }")], true),
            (&[("a.tf", "data \"terraform_remote_state\" \"it\" { backend = \"s3\" } x { backend = var.y }")], false),
            (&[("a.tf.json", r#""terraform_remote_state": {"a": {"backend": "s3"}, "b": {"backend": "pg"}}"#)], true),
            (&[("a.tf", "data \"terraform_remote_state\" \"it\" { backend = var.kind }")], true),
        ];
        for (files, expected) in cases {
            let mut found = Found::default();
            files.iter().for_each(|(name, text)| found.search(name, text));
            assert_eq!(found.has("pg"), expected, "{files:?}");
        }
    }
}
