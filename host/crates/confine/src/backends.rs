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

/// Whether any backend at all reads that variable.
pub fn may_read(name: &str) -> bool {
    PREFIXES.iter().any(|(_, prefix)| name.starts_with(prefix))
}

/// Those of the backends that the configuration names. It is only searched, since this process is not confined.
pub fn prefixes_in_use(places: &Places) -> Vec<&'static str> {
    let folders = Machine::at(&places.working_dir).map(|machine| machine.module_folders()).unwrap_or_default();
    let folders: BTreeSet<_> = folders.iter().map(|folder| real_path(folder)).collect();
    let entries = folders.iter().flat_map(fs::read_dir).flatten().flatten();
    let files =
        entries.filter(|it| is_configuration(&it.file_name().to_string_lossy())).map(|it| real_path(&it.path()));
    let (mut own, mut remote, mut is_local) = (Vec::new(), Vec::new(), false);
    for text in files.filter(|file| file.starts_with(&places.checkout)).flat_map(|file| read_text(&file)) {
        let text: String = text.split_whitespace().collect();
        let has =
            |starts: [&str; 2], kind: &str| starts.iter().any(|start| text.contains(&format!("{start}\"{kind}\"")));
        let has_block = |kind| has(["backend", "\"backend\":{"], kind);
        let is_asked = |kind| text.contains("terraform_remote_state") && has(["backend=", "\"backend\":"], kind);
        is_local |= has_block("local");
        own.extend(PREFIXES.iter().filter(|(kind, _)| has_block(kind)));
        remote.extend(PREFIXES.iter().filter(|(kind, _)| is_asked(kind)));
    }
    // An override file can put a local state in the backend's place.
    own.into_iter().filter(|_| !is_local).chain(remote).map(|(_, prefix): &(_, _)| *prefix).collect()
}
