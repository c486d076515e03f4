//! `tfwasm adopt --undo`.

use std::io::{self, Write};

use anyhow::{Result, ensure};
use tfwasm_contract::text;
use tfwasm_machine::PolicyEditor;
use tfwasm_policy::Entries;
use tfwasm_project::{Project, Switch};

use crate::terminal::note;

pub fn run(project: Project) -> Result<()> {
    let (mut editor, cli) = (PolicyEditor::open()?, project.lock.cli().command());
    let (approval, has_file) = (editor.policy().approval(project.folder()), project.file.exists());
    let (moved, pins) = (project.moved(&approval)?, project.pins()?);
    for pin in &pins {
        note(format_args!(
            "`install` pinned {0}, which stays. `tfwasm uninstall {0} --only-here` goes back",
            pin.address
        ));
    }
    ensure!(
        has_file || !approval.is_empty() || !moved.is_empty() || pins.is_empty() && project.has_fence()?,
        "there is no {}, so there is nothing to undo",
        project.file.path.display()
    );

    let mut switch = Switch::of(project)?;
    let outcomes = moved.iter().map(|address| switch.back(address)).collect::<Result<Vec<_>>>()?;
    switch.tidy(&moved)?;
    let copy = has_file.then(|| switch.remove_file()).transpose()?;
    switch.fence(&pins)?;
    switch.commit(&mut editor, Some(&Entries::new()))?;

    let mut out = io::stdout();
    if moved.is_empty() {
        writeln!(
            out,
            "The lock file has none of the project's components. Its approval and links are removed; run `{cli} init`."
        )?;
    }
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
