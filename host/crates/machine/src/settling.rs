//! Frees a rule from the working directory, so that the policy can hold it.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use tfwasm_policy::{Grant, GrantedPath, Rule, Signer};

use crate::{Machine, read_text};

/// Makes the path of a TLS file absolute, and puts a signing key in the place of its file's name.
pub fn settle(grant: Grant, machine: &Machine) -> Result<Grant> {
    let absolute = |file: &Path| GrantedPath::parse(&file.to_string_lossy())?.absolute(machine);
    let rule = match (&grant.rule, grant.rule.pem_file()) {
        (Rule::SignedBy(Signer::File(file)), _) => Rule::SignedBy(Signer::Key(read_key(&absolute(file)?)?)),
        (rule, Some(file)) => rule.clone().with_pem_file(absolute(file)?),
        _ => return Ok(grant),
    };
    Ok(Grant { rule, ..grant })
}

fn read_key(file: &Path) -> Result<Vec<u8>> {
    ensure!(file.exists(), "the key {} does not exist", file.display());
    let text = read_text(file).with_context(|| format!("cannot read the key {}", file.display()))?;
    let block = pem::parse(text).ok().filter(|block| block.tag() == "PUBLIC KEY");
    block.map(pem::Pem::into_contents).with_context(|| {
        format!("{} has no line BEGIN PUBLIC KEY; name the cosign.pub of `cosign generate-key-pair`", file.display())
    })
}
