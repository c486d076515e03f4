//! The starts of a program that would hand the provider more than the line shows.

use std::path::{Path, PathBuf};

use super::interpreters::{Code, code_of};
use super::mentions::{leads_through, paths_in};
use super::{CommandLine, Launch, loads_code};
use crate::{Facts, Grant, GrantedPath, Grants, Objection, Rule, is_configuration};

/// A provider's own temporary folder, which has this name only for it.
const SCRATCH: &str = "/.tfwasm";
/// Through these a program reaches its own input, and any folder under another name.
const ALIASES: [&str; 3] = ["/proc", "/dev/fd", "/dev/stdin"];
const SCRIPT_SUFFIXES: &str = "sh bash zsh py pyc pl pm rb js mjs cjs ts php lua ps1 awk jar mk so";
const CODE_BESIDE_A_SCRIPT: [&str; 3] = ["node_modules", "__pycache__", "package.json"];
/// An interpreter's own arguments come early.
const WORDS_LOOKED_AT: usize = 256;

/// What decides whether a file is the provider's own word, or a stranger's.
#[derive(Clone, Copy)]
pub struct Surroundings<'a> {
    pub grants: &'a Grants,
    /// Under `tfwasm exec`: the checkout, and all else that the CLI may write. Real paths.
    pub untrusted: &'a [PathBuf],
}

impl Surroundings<'_> {
    /// PATH, less what is relative or a stranger's.
    pub fn search_path(self, facts: &impl Facts) -> Vec<PathBuf> {
        facts.program_folders().into_iter().filter(|folder| !leads_through(folder, self.untrusted, facts)).collect()
    }

    /// Whether `text` names a stranger's file by its full path.
    pub fn mentions_untrusted(self, text: &str, facts: &impl Facts) -> bool {
        paths_in(text, facts).iter().any(|path| path.has_root() && leads_through(path, self.untrusted, facts))
    }

    fn writable(self, facts: &impl Facts) -> Vec<PathBuf> {
        let located = self.grants.writes().filter_map(|(path, _)| path.locate(facts).ok());
        located.flat_map(|located| [located.real, located.entry]).collect()
    }
}

/// One start, and what the guards have found out about it.
struct Case<'a, F> {
    launch: &'a Launch,
    code: Code<'a>,
    /// What its arguments could name, as they spell it.
    mentioned: Vec<PathBuf>,
    writable: Vec<PathBuf>,
    around: Surroundings<'a>,
    facts: &'a F,
}

impl Launch {
    /// Checks a start under `grant`, whose line allows it.
    pub fn objection(&self, grant: &Grant, around: Surroundings, facts: &impl Facts) -> Option<Objection> {
        let case = self.case(around, facts);
        let prohibition = case.folder_fault().or_else(|| case.variable_fault()).or_else(|| case.code_fault());
        let risk = || case.risk(grant).filter(|_| !grant.force).map(Objection::NeedsForce);
        prohibition.map(Objection::Forbidden).or_else(risk)
    }

    /// The files that it may take code from, less what is installed on PATH, and whether each plainly is code.
    /// Any that is named from its folder counts, since no list knows every `make -f`.
    pub(super) fn scripts(&self, around: Surroundings, facts: &impl Facts) -> Vec<(PathBuf, bool)> {
        let case = self.case(around, facts);
        let installed: Vec<_> = facts.program_folders().iter().map(|folder| facts.real_path(folder)).collect();
        let is_installed = |path: &Path| path.parent().is_some_and(|up| installed.contains(&facts.real_path(up)));
        let named = case.program().into_iter().chain(&case.mentioned);
        let code = named.filter(|path| case.is_code(path) || path.is_relative() && !case.is_writable(path));
        let files = code.map(|path| (self.folder.join(path).components().collect::<PathBuf>(), case.is_code(path)));
        files.filter(|(path, _)| facts.exists(path) && !facts.is_folder(path) && !is_installed(path)).collect()
    }

    /// Whether an argument names a file from the folder in which it starts.
    pub(super) fn names_a_file_from_its_folder(&self, around: Surroundings, facts: &impl Facts) -> bool {
        let case = self.case(around, facts);
        let mut relative = case.mentioned.iter().filter(|path| path.is_relative());
        relative.any(|path| case.is_code(path) || facts.exists(&self.folder.join(path)))
    }

    fn case<'a, F: Facts>(&'a self, around: Surroundings<'a>, facts: &'a F) -> Case<'a, F> {
        let real_program = facts.real_path(&self.program);
        let [as_called, by_target] = [&self.program, &real_program].map(|program| {
            let arguments = self.arguments.iter().map(String::as_str).take(WORDS_LOOKED_AT);
            code_of(program.to_str().unwrap_or_default(), &Vec::from_iter(arguments))
        });
        // A link to busybox is whatever its name says, and one to a shell is a shell.
        let code = if as_called != Code::None || real_program.ends_with("busybox") { as_called } else { by_target };
        let modules = self.arguments.windows(2).filter(|pair| pair[0] == "-m").map(|pair| pair[1].replace('.', "/"));
        let modules = modules.flat_map(|module| [format!("{module}.py"), module]).filter(|_| code == Code::Inline);
        let mentioned = self.arguments.iter().cloned().chain(modules).flat_map(|text| paths_in(&text, facts)).collect();
        Case { launch: self, code, mentioned, writable: around.writable(facts), around, facts }
    }

    /// [`Launch::objection`], for a grant that is not in the policy yet. A `--write` cannot have been forced for its sake.
    pub fn objection_to_new(&self, grant: &Grant, around: Surroundings, facts: &impl Facts) -> Option<Objection> {
        let beside_writes = || around.grants.writes().find_map(|(path, _)| dot_file_risk(path, facts));
        self.objection(grant, around, facts)
            .or_else(|| beside_writes().filter(|_| !grant.force).map(Objection::NeedsForce))
    }
}

impl<F: Facts> Case<'_, F> {
    fn is_writable(&self, path: &Path) -> bool {
        leads_through(&self.launch.folder.join(path), &self.writable, self.facts)
    }

    /// A program that starts in an empty folder finds nothing by a bare word, such as a subcommand.
    fn is_untrusted(&self, path: &Path) -> bool {
        let (untrusted, full) = (self.around.untrusted, self.launch.folder.join(path));
        let is_script = matches!(self.code, Code::Script(script) if Path::new(script) == path);
        let is_path = is_script || path != Path::new(".") && path.to_string_lossy().contains(['/', '.']);
        let climbs = !untrusted.is_empty() && (path.iter().any(|part| part == "..") || is_alias(path));
        climbs
            || (path.has_root() || is_path && self.facts.exists(&full)) && leads_through(&full, untrusted, self.facts)
    }

    fn folder_fault(&self) -> Option<String> {
        let (folder, shown) = (&self.launch.folder, self.launch.folder.display());
        match self.around.untrusted {
            [] if folder.starts_with(SCRATCH) || self.is_writable(folder) => Some(format!(
                "the provider can write {shown}, where the program would start and may load code. Start the grant with \
                 `cd / &&` if another folder will do"
            )),
            [_, ..] if folder != self.facts.working_dir() && self.is_untrusted(folder) => {
                Some(format!("under `tfwasm exec` a program starts in an empty folder, and not in {shown}"))
            }
            _ => None,
        }
    }

    /// A value may be private, so none is shown.
    fn variable_fault(&self) -> Option<String> {
        self.launch.variables.iter().find_map(|(name, value)| {
            let is_unsafe = |path: &PathBuf| {
                path.starts_with(SCRATCH) || is_alias(path) || self.is_writable(path) || self.is_untrusted(path)
            };
            let why = match () {
                () if loads_code(name) => "which can make a program load other code",
                () if value == "-" || paths_in(value, self.facts).iter().any(is_unsafe) => {
                    "and its value names a file that the provider or an untrusted checkout controls"
                }
                () => return None,
            };
            Some(format!("the provider set {name}, {why}"))
        })
    }

    fn program(&self) -> Option<&PathBuf> {
        Some(&self.launch.program).filter(|program| program.has_root())
    }

    fn is_code(&self, path: &PathBuf) -> bool {
        Some(path) == self.program()
            || has_script_suffix(path)
            || is_configuration(&path.to_string_lossy())
            || self.facts.is_program(&self.launch.folder.join(path))
            || self.code == Code::Inline && path.iter().count() > 1
            || matches!(self.code, Code::Script(script) if Path::new(script) == path)
    }

    fn code_fault(&self) -> Option<String> {
        self.program().into_iter().chain(&self.mentioned).find_map(|path| {
            let shown = path.display();
            Some(match () {
                () if path.starts_with(SCRATCH) => {
                    format!("{shown} is in the provider's own temporary folder, which no program sees")
                }
                () if self.is_untrusted(path) => {
                    format!("under `tfwasm exec` nothing in the checkout can be run or loaded, and it names {shown}")
                }
                () if self.is_writable(path) && self.is_code(path) => {
                    format!("the provider can write {shown}, and so could make it run anything")
                }
                () => return None,
            })
        })
    }

    /// Why it needs `--force`.
    fn risk(&self, grant: &Grant) -> Option<String> {
        if matches!(grant.rule, Rule::Run(CommandLine { is_open: true, .. })) {
            return Some("with arguments of its own choice, a provider can make most programs run any other".into());
        }
        if self.code == Code::Input {
            return Some("it would take its code from the provider's input, and so run anything".into());
        }
        let script = match self.code {
            Code::Script(script) => self.facts.real_path(&self.launch.folder.join(script)),
            _ => self.facts.real_path(&self.launch.program),
        };
        let is_loaded_beside = |path: &&PathBuf| {
            let is_code = has_script_suffix(path) || CODE_BESIDE_A_SCRIPT.iter().any(|name| path.ends_with(name));
            is_code && path.parent() == script.parent()
        };
        let read = self.mentioned.iter().find(|path| self.is_writable(path) || is_alias(path));
        if let Some(path) = read.or_else(|| self.writable.iter().find(is_loaded_beside)) {
            return Some(format!("the provider controls {}, and the program may run what it reads", path.display()));
        }
        // The whole home takes --force for another reason.
        let is_whole_home = |path: &GrantedPath| {
            self.facts.home().zip(path.absolute(self.facts).ok()).is_some_and(|(home, path)| home.starts_with(path))
        };
        let mut unforced = self.around.grants.writes().filter(|(path, is_forced)| !is_forced || is_whole_home(path));
        unforced.find_map(|(path, _)| dot_file_risk(path, self.facts))
    }
}

impl Grants {
    /// Each `--write`, and whether it is forced.
    fn writes(&self) -> impl Iterator<Item = (&GrantedPath, bool)> {
        self.iter()
            .filter_map(|grant| if let Rule::Write(path) = &grant.rule { Some((path, grant.force)) } else { None })
    }

    /// Checks a new grant beside the `--run`s among these.
    pub fn objection_beside_programs(&self, new: &Grant, facts: &impl Facts) -> Option<Objection> {
        let (Rule::Write(path), false) = (&new.rule, new.force) else { return None };
        self.iter().find(|grant| matches!(grant.rule, Rule::Run(_)) && !grant.force)?;
        dot_file_risk(path, facts).map(Objection::NeedsForce)
    }
}

/// Programs take their settings from the home's dot-files, and those can name code to run.
fn dot_file_risk(written: &GrantedPath, facts: &impl Facts) -> Option<String> {
    let (home, paths) = (facts.home()?, [written.absolute(facts).ok()?, written.locate(facts).ok()?.real]);
    let reaches = |path: &PathBuf, home: &PathBuf| {
        home.starts_with(path) || path.strip_prefix(home).is_ok_and(|rest| rest.to_string_lossy().starts_with('.'))
    };
    paths
        .iter()
        .any(|path| reaches(path, &home) || reaches(path, &facts.real_path(&home)))
        .then(|| format!("the provider could put settings in {written} that make a program of its --run run anything"))
}

fn is_alias(path: &Path) -> bool {
    ALIASES.iter().any(|alias| crate::normalize(path).starts_with(alias))
}

fn has_script_suffix(path: &Path) -> bool {
    let suffix = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    SCRIPT_SUFFIXES.split(' ').any(|known| known == suffix)
}
