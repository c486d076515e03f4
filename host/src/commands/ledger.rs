//! Where `grant` and `revoke` write: the policy, or a project's file along with its approval.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tfwasm_contract::Address;
use tfwasm_machine::{Machine, PolicyEditor, settle};
use tfwasm_policy::{Facts, Grant, Grants, Place, Policy, Rule};
use tfwasm_project::{Project, Switch};

#[derive(clap::Args)]
pub struct PlaceFlags {
    /// In the project's .tfwasm.toml, which is shared, with the change approved on this machine
    #[arg(long, value_name = "DIR", num_args = 0..=1, default_missing_value = ".")]
    project: Option<PathBuf>,
    /// Only for a CLI that runs in this folder, and only on this machine
    #[arg(long = "in", value_name = "DIR", conflicts_with = "project")]
    folder: Option<PathBuf>,
}

pub struct Ledger {
    editor: PolicyEditor,
    machine: Machine,
    is_for_one_folder: bool,
    project: Option<Project>,
}

impl Ledger {
    pub fn open(PlaceFlags { project, folder }: &PlaceFlags) -> Result<Ledger> {
        let (editor, named) =
            (PolicyEditor::open()?, project.as_deref().or(folder.as_deref()).unwrap_or(Path::new(".")));
        let machine = Machine::at(named).with_context(|| format!("cannot open {}", named.display()))?;
        let project = project.as_deref().map(Project::open).transpose()?;
        project.iter().try_for_each(|project| project.ensure_approved(editor.policy()))?;
        Ok(Ledger { editor, machine, is_for_one_folder: folder.is_some(), project })
    }

    /// In a project, a component goes by the address that it was adopted under, whichever CLI runs it.
    pub fn name_of(&self, address: &Address) -> Address {
        if address.host().is_none() {
            return address.clone();
        }
        let of_the_folder = self.is_for_one_folder.then(|| Project::open(self.machine.working_dir()).ok()).flatten();
        let project = self.project.as_ref().or(of_the_folder.as_ref());
        let entry = project.and_then(|project| project.file.find(address));
        entry.filter(|(_, origin)| origin.pinned().is_some()).map_or(address, |(listed, _)| listed).clone()
    }

    pub fn is_a_projects(&self) -> bool {
        self.project.is_some()
    }

    /// Whether `grant` would hold in every folder.
    pub fn is_everywhere(&self, grant: &Grant) -> bool {
        !self.is_a_projects() && !self.is_for_one_folder && !grant.is_relative(&self.machine)
    }

    /// As a CLI in the ledger's folder sees it.
    pub fn policy(&self) -> Policy {
        self.editor.policy().clone().at(self.machine.working_dir())
    }

    pub fn held(&self, address: &Address) -> Result<Grants> {
        if let Some(project) = &self.project {
            return Ok(project.settled_grants(address)?.into_iter().collect());
        }
        let (places, entries) = (self.places(), self.editor.policy().entries());
        let own = entries.filter(|(place, entry, _)| places.contains(place) && entry.overlaps(address));
        Ok(own.flat_map(|(.., grants)| grants).cloned().collect())
    }

    /// Returns whether anything changed.
    pub fn grant(&mut self, address: &Address, grant: &Grant) -> Result<bool> {
        match &mut self.project {
            Some(project) => project.file.grant(address, &project.portable(grant.clone())),
            None => self.editor.grant(address, grant, &self.machine, self.is_for_one_folder),
        }
    }

    pub fn revoke(&mut self, address: &Address, unwanted: impl Fn(&Rule) -> bool) -> Result<Vec<Grant>> {
        let Some(project) = &mut self.project else { return self.revoke_in(self.places(), address, unwanted) };
        let machine = &self.machine;
        let names_it = |rule: &Rule| {
            settle(rule.clone().into(), machine).is_ok_and(|it| unwanted(&it.rule))
                || rule.path().and_then(|path| path.absolute(machine).ok()).is_some_and(|path| {
                    Grant::parse(rule.kind(), &path.to_string_lossy()).is_ok_and(|it| unwanted(&it.rule))
                })
        };
        project.file.revoke(address, names_it)?.into_iter().map(|grant| settle(grant, machine)).collect()
    }

    /// With no place named, that is from every folder and every approval.
    pub fn revoke_all(&mut self, address: &Address) -> Result<Vec<Grant>> {
        if self.is_a_projects() || self.is_for_one_folder {
            return self.revoke(address, Rule::is_access);
        }
        let places = self.editor.policy().entries().map(|(place, ..)| place.clone()).collect();
        self.revoke_in(places, address, Rule::is_access)
    }

    fn revoke_in(
        &mut self,
        places: Vec<Place>,
        address: &Address,
        unwanted: impl Fn(&Rule) -> bool,
    ) -> Result<Vec<Grant>> {
        let revoked = places.iter().map(|place| self.editor.revoke(place, address, &unwanted));
        Ok(revoked.collect::<Result<Vec<_>>>()?.concat())
    }

    /// Returns the policy, as a CLI in the ledger's folder now sees it.
    pub fn save(mut self) -> Result<Policy> {
        match self.project.take() {
            None => self.editor.save()?,
            Some(project) => {
                let review = project.review(self.editor.policy())?;
                project.vet(&review)?;
                Switch::of(project)?.commit(&mut self.editor, Some(&review.request))?;
            }
        }
        Ok(self.policy())
    }

    fn places(&self) -> Vec<Place> {
        let here = Place::Folder(self.machine.working_dir().into());
        if self.is_for_one_folder { vec![here] } else { vec![Place::Everywhere, here] }
    }
}
