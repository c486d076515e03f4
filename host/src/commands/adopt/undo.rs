//! `tfwasm adopt --undo`.

use std::io::{self, Write};

use anyhow::{Result, ensure};
use tfwasm_contract::text;
use tfwasm_machine::PolicyEditor;
use tfwasm_policy::{Entries, Rule};
use tfwasm_project::{Project, Switch};

pub fn run(project: Project) -> Result<()> {
    let (mut editor, cli) = (PolicyEditor::open()?, project.lock.cli().command());
    // The approval is written first, so it also knows of a move that was killed.
    let (approval, has_file) = (editor.policy().approval(project.folder()), project.file.exists());
    ensure!(
        has_file || !approval.is_empty(),
        "there is no {}, so there is nothing to undo",
        project.file.path.display()
    );
    let is_moved = |address: &&_| {
        project.file.find(address).is_some_and(|(_, origin)| origin.digest.is_some())
            || approval
                .get(*address)
                .is_some_and(|grants| grants.iter().any(|it| matches!(it.rule, Rule::Component(_))))
    };
    let moved: Vec<_> = project.lock.providers.keys().filter(is_moved).cloned().collect();

    let mut switch = Switch::of(project)?;
    let outcomes = moved.iter().map(|address| switch.back(address)).collect::<Result<Vec<_>>>()?;
    let copy = has_file.then(|| switch.remove_file()).transpose()?;
    switch.commit(&mut editor, Some(&Entries::new()))?;

    let mut out = io::stdout();
    for (address, is_installed) in moved.iter().zip(outcomes) {
        writeln!(
            out,
            "{address} is native again{}.",
            if is_installed { String::new() } else { format!(", once you run `{cli} init`") }
        )?;
    }
    Ok(copy.iter().try_for_each(|copy| {
        writeln!(out, "Removed .tfwasm.toml. A copy is in {}", text::line(&copy.to_string_lossy()))
    })?)
}
