//! Judges each start of a program, and settles what it starts with.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};
use tempfile::TempDir;
use tfwasm_contract::text;
use tfwasm_machine::locations::own_folder;
use tfwasm_machine::system::path_of;
use tfwasm_policy::audit::Event;
use tfwasm_policy::{
    CommandLine, Facts, Grant, Launch, MAX_RULE_BYTES, Objection, Phase, Refusal, Rule, RuleKind, Sight, Surroundings,
    loads_code, locate_program, normalize,
};

use super::calls::{Command, Failure, Group};
use crate::Permit;
use crate::capabilities::variables;
use crate::monitor::{Denial, Monitor};

/// About what Linux takes.
const MAX_COMMAND_BYTES: usize = 2 << 20;
const MAX_PATH_BYTES: usize = 4095;
/// Among a command's variables, it says that the list is meant to be whole.
const NO_OTHERS: &[u8] = b"*";

/// A start that is allowed.
pub(super) struct Start {
    pub order: Order,
    pub has_input: bool,
    pub joins_output: bool,
    /// The folder, if it was made for this start.
    pub empty_folder: Option<TempDir>,
}

/// What a keeper is told. Serde takes a `PathBuf` only if it is UTF-8.
#[derive(Serialize, Deserialize)]
pub(super) struct Order {
    pub program: OsString,
    /// What the program is told that it is called.
    pub name: OsString,
    pub arguments: Vec<String>,
    pub folder: OsString,
    pub variables: BTreeMap<OsString, OsString>,
    pub group: Group,
}

pub(super) fn find(permit: &Permit, name: &[u8]) -> Result<PathBuf, Failure> {
    let (here, path) = (permit.machine.working_dir(), as_path(name)?);
    if name.contains(&b'/') {
        return find_from(permit, name, here).map(|_| path);
    }
    // A relative entry gives a relative answer, which a grant must then name as a path.
    let entries = env::var_os("PATH").filter(|_| permit.untrusted.is_empty()).unwrap_or_default();
    let mut candidates =
        env::split_paths(&entries).filter(|_| !entries.is_empty()).map(|entry| normalize(&entry.join(&path)));
    let first = candidates.find(|candidate| permit.machine.is_program(&here.join(candidate)));
    first.filter(|first| first.is_relative()).map_or_else(|| find_from(permit, name, here), Ok)
}

/// Outside the configuration, what is no program looks absent.
fn find_from(permit: &Permit, name: &[u8], folder: &Path) -> Result<PathBuf, Failure> {
    let path = if name.contains(&b'/') { follow(permit, folder, name)? } else { as_path(name)? };
    match locate_program(&path, folder, around(permit), &permit.machine)
        .ok_or_else(|| Failure::numbered(libc::ENOENT))?
    {
        path if permit.machine.is_program(&path) => Ok(path),
        path if path.exists() && (permit.is_under_test() || path.starts_with(permit.machine.working_dir())) => {
            Err(Failure::numbered(libc::EACCES))
        }
        _ => Err(Failure::numbered(libc::ENOENT)),
    }
}

/// Takes out each `..`. Outside the configuration that asks nothing of the disk, or it would tell which folders exist.
fn follow(permit: &Permit, from: &Path, path: &[u8]) -> Result<PathBuf, Failure> {
    let step = |at: PathBuf, part| match at.starts_with(permit.machine.working_dir()) && part == Component::ParentDir {
        true => normalize(&permit.machine.real_path(&at).join(part)),
        false => normalize(&at.join(part)),
    };
    Ok(as_path(path)?.components().fold(from.into(), step))
}

fn as_path(bytes: &[u8]) -> Result<PathBuf, Failure> {
    (bytes.len() <= MAX_PATH_BYTES).then(|| path_of(bytes).into()).ok_or_else(|| Failure::numbered(libc::ENAMETOOLONG))
}

pub(super) fn admit(monitor: &Monitor, command: Command) -> Result<Start, Failure> {
    let (permit, asked) = (monitor.permit(), read(monitor, &command)?);
    if monitor.is_stopped() {
        return Err(denied("because this call looked up a variable that is not granted"));
    }
    let Launch { folder, variables, program, arguments, .. } =
        if permit.is_under_test() { asked } else { judge(monitor, asked)? };
    if !folder.is_dir() {
        return Err(Failure::new("no-folder", format!("{} is not a folder", folder.display())));
    }
    let empty_folder = (!permit.untrusted.is_empty()).then(|| own_folder("run-")).transpose()?;
    let folder = empty_folder.as_ref().map_or(folder, |folder| folder.path().into());
    if command.variables.iter().any(|entry| entry == NO_OTHERS) {
        monitor.note_once([format!("the variables of {}", program.display())], || {
            let advice = "The program got the rest of yours too. If one must not reach it, unset that for the run.";
            (format!("gave {} a list of variables", program.display()), advice.into())
        });
    }
    variables::notice_outlet(monitor, "ran a program");
    let mut all = operators_variables(monitor)?;
    for (name, value) in variables {
        match value.is_empty() && command.variables.contains(&name.clone().into_bytes()) {
            true => all.remove(OsStr::new(&name)),
            false => all.insert(name.into(), value.into()),
        };
    }
    if all.get(OsStr::new("PWD")).is_none_or(|named| permit.machine.real_path(named.as_ref()) != folder) {
        all.insert("PWD".into(), folder.clone().into());
    }
    let on_path =
        program.file_name().filter(|name| find(permit, name.as_encoded_bytes()).is_ok_and(|found| found == program));
    let name = on_path.unwrap_or(program.as_os_str()).into();
    let Command { has_input, joins_output, group, .. } = command;
    let order = Order { program: program.into(), name, arguments, folder: folder.into(), variables: all, group };
    Ok(Start { order, has_input, joins_output, empty_folder })
}

fn read(monitor: &Monitor, Command { program, arguments, folder, variables, .. }: &Command) -> Result<Launch, Failure> {
    let (permit, size) =
        (monitor.permit(), arguments.iter().chain(variables).map(|word| word.len() + 8).sum::<usize>());
    if size > MAX_COMMAND_BYTES {
        return Err(Failure::numbered(libc::E2BIG));
    }
    let text = |bytes: &[u8]| match str::from_utf8(bytes) {
        Ok(text) if !text.contains('\0') => Ok(text.to_owned()),
        _ => Err(denied("because no grant can name a command that is not UTF-8 text")),
    };
    let folder = permit.machine.real_path(&follow(permit, permit.machine.working_dir(), folder)?);
    let (mut set, mut inherited) = (BTreeMap::new(), Vec::new());
    for entry in variables.iter().filter(|entry| *entry != NO_OTHERS) {
        let (name, value) = entry.split_at(entry.iter().position(|byte| *byte == b'=').unwrap_or(entry.len()));
        let (name, value) = (text(name)?, value.get(1..).unwrap_or_default());
        let is_unchanged = match variables::value(permit, &name) {
            // Go sets the first, and the bridge the second.
            _ if name == "PWD" || name == "TF_LOG" && !value.is_empty() => true,
            Some(shown) => shown == value,
            None => value.is_empty() && (loads_code(&name) || env::var_os(&name).is_none()),
        };
        if is_unchanged {
            set.remove(&name);
            inherited.extend(text(value).ok().map(|value| (name, value)));
        } else if name == "PATH" && !permit.is_under_test() {
            report_other_path(monitor, path_of(value).as_os_str());
        } else {
            set.insert(name, text(value)?);
        }
    }
    Ok(Launch {
        program: find_from(permit, program, &folder)?,
        arguments: arguments.iter().map(|word| text(word)).collect::<Result<_, _>>()?,
        variables: set.into_iter().collect(),
        folder,
        inherited,
    })
}

/// Even the same folders in another order can make a script find another tool.
fn report_other_path(monitor: &Monitor, asked: &OsStr) {
    let searched = |path: &OsStr| {
        let mut seen = BTreeSet::new();
        Vec::from_iter(env::split_paths(path).filter(|folder| seen.insert(folder.clone())))
    };
    let grants = &monitor.permit().grants;
    if grants.hides("PATH") || searched(asked) == searched(&env::var_os("PATH").unwrap_or_default()) {
        return;
    }
    let detail = format!(
        "The provider set PATH={}, and none may, so the program can find other tools than it would natively. If it needs \
         those, and you trust them, put their folders first in yours.",
        monitor.quote(&asked.to_string_lossy())
    );
    let waiver = Grant::parse(RuleKind::HideEnv, "PATH").ok().filter(|_| grants.sight("PATH") != Sight::Granted);
    monitor.warn(
        "A program ran with your PATH",
        detail + &monitor.offer_to_waive(true, "once yours will do, to end this warning", waiver.as_slice()),
    );
}

fn judge(monitor: &Monitor, asked: Launch) -> Result<Launch, Failure> {
    let (permit, phase) = (monitor.permit(), monitor.phase());
    let (around, machine) = (around(permit), &permit.machine);
    let line = CommandLine::naming(&asked, around, machine);
    let shown = line.as_ref().map_or_else(|| asked.program.display().to_string(), CommandLine::to_string);
    let record = |is_allowed, need: Option<&Grant>| {
        let need = need.map(|grant| grant.clone().marked(phase == Phase::Apply, grant.force));
        monitor.audit(|| Event::access("run", text::clip(&shown, MAX_RULE_BYTES), is_allowed, need.as_slice()))
    };

    let granted = permit.grants.launches(&asked, around, machine).into_iter();
    let sound = granted.filter(|(grant, launch)| launch.objection(grant, around, machine).is_none());
    let refused = |refusal| Denial::refused(format!("the program {shown}"), format!("run {shown}"), refusal);
    let denial = match sound.min_by_key(|(grant, _)| grant.apply_only) {
        Some((grant, _)) if let Some(reason) = permit.broken_pin(grant) => {
            Denial { reason, ..refused(Refusal::NotGranted) }
        }
        Some((grant, launch)) => match grant.check_phase(phase) {
            Ok(()) if record(true, Some(grant)) => return Ok(launch),
            Ok(()) => return Err(denied("because it could not be recorded")),
            Err(refusal) => refused(refusal).needing(Grant { apply_only: false, ..grant.clone() }),
        },
        None => {
            let grant = Grant::from(Rule::Run(line.ok_or_else(|| denied("because no grant can name its folder"))?));
            let objection = match shown.len() > MAX_RULE_BYTES {
                true => {
                    Some(Objection::Forbidden("its line is too long for a grant. Put the command in a script".into()))
                }
                false => asked.objection_to_new(&grant, around, machine),
            };
            let mut denial = refused(Refusal::NotGranted);
            denial.reason += ". The program would run outside the sandbox, with your rights and variables";
            denial.needing_despite(grant, objection)
        }
    };
    record(false, denial.needs.first());
    monitor.deny_and_doubt(denial);
    Err(denied("because this needs `tfwasm grant --run`"))
}

/// All but the secrets, and under `tfwasm exec` what would lead into the checkout.
fn operators_variables(monitor: &Monitor) -> Result<BTreeMap<OsString, OsString>, Failure> {
    let (permit, mut all) = (monitor.permit(), BTreeMap::from_iter(env::vars_os()));
    for name in permit.grants.secret_names().filter(|name| all.remove(OsStr::new(name)).is_some()).collect::<Vec<_>>() {
        let cause = format!("{name} is held by --secret, so no program gets it. If one needs it, revoke that.");
        monitor.note_once([format!("a program without {name}")], || {
            (format!("ran a program without {name}"), cause.clone())
        });
        monitor.hint_cause(format!("A program ran without {name}"), cause);
    }
    if !permit.untrusted.is_empty() {
        let (around, machine) = (around(permit), &permit.machine);
        let dropped = all.extract_if(.., |_, value| around.mentions_untrusted(&value.to_string_lossy(), machine));
        let dropped = dropped.map(|(name, _)| name.to_string_lossy().into_owned());
        let dropped: Vec<_> = dropped.filter(|name| !["PATH", "PWD", "OLDPWD", "_"].contains(&&**name)).collect();
        if !dropped.is_empty() {
            let detail = "Under `tfwasm exec` a program gets no variable that names a path in the checkout. If it needs \
                          one, keep that file elsewhere.";
            monitor.warn(&format!("A program ran without {}", dropped.join(", ")), detail.into());
        }
        all.insert(
            "PATH".into(),
            env::join_paths(around.search_path(machine)).map_err(|_| Failure::numbered(libc::EINVAL))?,
        );
    }
    Ok(all)
}

fn around(permit: &Permit) -> Surroundings<'_> {
    Surroundings { grants: &permit.grants, untrusted: &permit.untrusted }
}

fn denied(why: &str) -> Failure {
    Failure::new("denied", format!("denied by the sandbox, {why}"))
}
