//! Plans with the new components, which this process serves, so that the project needs no change to try them.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::io::{self, Write};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Map, Value};
use tfwasm_contract::{Address, text};
use tfwasm_machine::load_policy;
use tfwasm_policy::{Grant, Grants, Need, Rule};
use tfwasm_project::{Plan, Planner, Project, Proposal};
use tfwasm_sandbox::Watch;
use tfwasm_server::{Assembly, Unmanaged};
use tokio::task::JoinSet;

use super::candidates::Candidate;
use crate::block_on;
use crate::terminal::{ask, spinner, warn};

/// A provider that wants something new in each plan would never be done.
const MAX_PLANS: usize = 12;
const MAX_SHOWN: usize = 20;

pub struct Trial<'a> {
    project: &'a mut Project,
    planner: &'a Planner,
    candidates: &'a [Candidate],
    may_ask: bool,
    refused: Vec<(&'a Address, Grant)>,
}

impl<'a> Trial<'a> {
    pub fn new(project: &'a mut Project, planner: &'a Planner, candidates: &'a [Candidate], may_ask: bool) -> Self {
        Trial { project, planner, candidates, may_ask, refused: Vec::new() }
    }

    /// Adds the grants to the project's file. The last plan has those alone, and must match the native one.
    pub fn run(mut self) -> Result<()> {
        let is_comparable = !self.candidates.iter().any(|candidate| candidate.is_upgrade);
        // Before an upgrade the configuration may not suit the installed version any more.
        let native = if is_comparable { Some(self.native_plan()?) } else { self.native_plan().ok() };
        let mut is_watched = true;
        for _ in 0..MAX_PLANS {
            let (plan, needs) = self.plan(is_watched)?;
            let (has_routine, has_singular) = self.grant(&needs, native.as_ref())?;
            match (is_watched, plan) {
                _ if has_singular => {}
                (true, Ok(_)) => is_watched = false,
                _ if has_routine => {}
                (_, plan) => return self.conclude(plan, native.filter(|_| is_comparable)),
            }
        }
        bail!(
            "the providers still ask for more after {MAX_PLANS} plans; grant a folder or a wildcard first, with `tfwasm grant --project`"
        )
    }

    fn native_plan(&self) -> Result<Plan> {
        let _planning = spinner("Planning with the installed providers");
        self.planner.plan(None).context("the project must plan before it can move. Flags for the plan go after --")
    }

    fn plan(&self, is_watched: bool) -> Result<(Result<Plan>, Vec<Vec<Need>>)> {
        let _planning = spinner(if is_watched {
            "Watching a plan in the sandbox"
        } else {
            "Planning with the proposed grants alone"
        });
        let granted = |candidate: &'a Candidate| {
            let grants = held(self.project, &candidate.address)?;
            Ok((candidate, if is_watched { grants.watched() } else { grants }))
        };
        serve(self.project, self.candidates.iter().map(granted).collect::<Result<_>>()?, |served| {
            self.planner.plan(served)
        })
    }

    /// Returns whether any routine grant was new, and whether any singular one was.
    fn grant(&mut self, needs: &[Vec<Need>], plan: Option<&Plan>) -> Result<(bool, bool)> {
        let (mut has_routine, mut has_singular) = (false, false);
        for (Candidate { address, .. }, needs) in self.candidates.iter().zip(needs) {
            let texts = plan.map(|plan| plan.texts_of(address)).unwrap_or_default();
            let Proposal { routine, singular } = self.project.propose(needs, &held(self.project, address)?, &texts);
            for grant in routine {
                has_routine |= self.project.file.grant(address, &grant)?;
            }
            for grant in singular {
                if self.refused.contains(&(address, grant.clone())) {
                    continue;
                }
                match self.may_ask && ask(format_args!("{address} was refused {grant}\n{}. Grant it?", risk_of(&grant)))
                {
                    true => has_singular |= self.project.file.grant(address, &grant)?,
                    false => self.refused.push((address, grant)),
                }
            }
        }
        Ok((has_routine, has_singular))
    }

    fn conclude(&self, plan: Result<Plan>, native: Option<Plan>) -> Result<()> {
        let folder = text::shell_word(&self.project.folder().to_string_lossy());
        let commands =
            self.refused.iter().map(|(address, grant)| format!("tfwasm grant {address} {grant} --project {folder}"));
        let commands = shortened(&Vec::from_iter(commands));
        let (uncompared, plan) = match plan.and_then(|plan| Ok((self.compare(&plan, native.as_ref())?, plan))) {
            Err(error) if !self.refused.is_empty() => bail!(
                "{error:#}\n\nThe providers were refused what does more than read, which takes an answer on a terminal. \
                 Or run these first, or leave a provider out with --native:\n{commands}"
            ),
            plan => plan?,
        };
        if !self.refused.is_empty() {
            warn(format_args!("the plan did without these. To allow them:\n{commands}"));
        }
        if !uncompared.is_empty() {
            warn(format_args!(
                "two native plans differ in these too, so they were not compared:\n{}",
                shortened(&uncompared)
            ));
        }
        let likeness = match (native, uncompared.is_empty()) {
            (None, _) => "",
            (Some(_), true) => ", and is the same as before",
            (Some(_), false) => ", and is otherwise the same as before",
        };
        Ok(writeln!(io::stdout(), "The plan in the sandbox changes {} resources{likeness}.", plan.size())?)
    }

    /// Returns the differences that two native plans have too, such as a time or a server's request ID.
    fn compare(&self, plan: &Plan, native: Option<&Plan>) -> Result<Vec<String>> {
        let Some(native) = native else { return Ok(Vec::new()) };
        let found = native.differences(plan);
        let unsteady = if found.is_empty() { BTreeSet::new() } else { native.differences(&self.native_plan()?) };
        let (excused, found): (Vec<_>, Vec<_>) = found.into_iter().partition(|path| unsteady.contains(path));
        ensure!(found.is_empty(), "the plan in the sandbox differs from the native one, at:\n{}", shortened(&found));
        Ok(excused)
    }
}

/// Only the file's, since teammates have no others.
pub fn held(project: &Project, address: &Address) -> Result<Grants> {
    let mut grants = load_policy()?.at(project.folder()).ungranted().on_trial();
    grants.extend(project.settled_grants(address)?.into_iter().filter(|grant| grant.rule.is_access()));
    Ok(grants)
}

fn risk_of(grant: &Grant) -> &'static str {
    match &grant.rule {
        Rule::Run(_) => "The program would run outside the sandbox, with your rights and variables",
        _ if grant.force => "With that it could leave the sandbox",
        Rule::PlanPost(url) => url.caution().unwrap_or("A POST can make changes during a plan"),
        Rule::Read(_) | Rule::Env(_) => "That may hold secrets",
        _ => "With that it could make changes during a plan",
    }
}

/// Serves the candidates while `work` runs, which is given their `TF_REATTACH_PROVIDERS`. Returns what each needed too.
pub fn serve<T>(
    project: &Project,
    granted: Vec<(&Candidate, Grants)>,
    work: impl FnOnce(Option<&str>) -> T,
) -> Result<(T, Vec<Vec<Need>>)> {
    block_on(async {
        let (mut entries, mut watches, mut servers) = (Map::new(), Vec::new(), JoinSet::new());
        for (Candidate { address, component, .. }, grants) in granted {
            let (server, watch) = (Unmanaged::bind()?, Arc::new(Watch::default()));
            entries.extend(server.reattach_entries(address));
            watches.push(watch.clone());
            let (address, component, machine) = (address.clone(), component.clone(), project.machine.clone());
            let load = move |_| Ok(Assembly::on_trial(&address, component, grants, watch, machine));
            servers.spawn(async move { server.serve(load).await });
        }
        // The servers run on the runtime's other threads.
        let outcome = work((!entries.is_empty()).then(|| Value::from(entries).to_string()).as_deref());
        servers.shutdown().await;
        Ok((outcome, watches.iter().map(|watch| watch.needs()).collect()))
    })
}

/// One to a line.
pub fn shortened(all: &[impl Display]) -> String {
    let lines = all.iter().take(MAX_SHOWN).map(|it| format!("  {}", text::line(&it.to_string())));
    Vec::from_iter(lines.chain((all.len() > MAX_SHOWN).then(|| format!("  and {} more", all.len() - MAX_SHOWN))))
        .join("\n")
}
