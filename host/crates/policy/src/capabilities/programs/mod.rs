//! `--run`: a command line, and the starts of a program that it allows.

mod guards;
mod interpreters;
mod mentions;
mod variables;
mod words;

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

pub use self::guards::Surroundings;
pub use self::variables::loads_code;
use self::words::Word;
use crate::rules::Target;
use crate::{Facts, Grant, GrantedPath, Grants, Objection, Rule};

/// As a last word, any further arguments. As a variable's value, any value.
const ANY: &str = "...";

/// `[cd FOLDER &&] [NAME=VALUE]... PROGRAM [ARGUMENT]... [...]`, quoted as for a shell. No shell is involved.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CommandLine {
    folder: Option<GrantedPath>,
    /// Sorted. One with no value may have any, or be left out.
    variables: Vec<(String, Option<String>)>,
    program: String,
    arguments: Vec<String>,
    is_open: bool,
}

/// One start of a program.
#[derive(Clone, Debug, Default)]
pub struct Launch {
    /// A real path.
    pub folder: PathBuf,
    /// Those that the provider sets.
    pub variables: Vec<(String, String)>,
    /// Those that it only passes on, which the program gets anyway.
    pub inherited: Vec<(String, String)>,
    /// Absolute, with its last link left in: some programs go by the name that they are called by.
    pub program: PathBuf,
    pub arguments: Vec<String>,
}

/// Where `name` leads: from `folder` if it has a slash, and otherwise to the first program of that name on PATH.
pub fn locate_program(name: &Path, folder: &Path, around: Surroundings, facts: &impl Facts) -> Option<PathBuf> {
    if name.as_os_str().as_encoded_bytes().contains(&b'/') {
        let path = folder.join(name);
        return Some(facts.real_path(path.parent()?).join(path.file_name()?));
    }
    let folders = around.search_path(facts).into_iter();
    folders.map(|folder| facts.real_path(&folder).join(name)).find(|path| facts.is_program(path))
}

impl CommandLine {
    pub fn parse(text: &str) -> Result<CommandLine> {
        let all = words::split(text)?;
        let (folder, mut words) = match &all[..] {
            [cd, folder, and, rest @ ..] if cd.is("cd") && and.is("&&") => {
                (Some(GrantedPath::parse(&folder.text)?), rest)
            }
            words => (None, words),
        };
        if let Some(word) = words.iter().find(|word| word.has_operator) {
            bail!("no shell is involved, so {} has no meaning. Quote it, or name a script", word.text);
        }
        let mut variables = Vec::new();
        while let Some((name, value)) = words.first().and_then(Word::assignment) {
            ensure!(!loads_code(name), "{name} can make a program load other code, so a provider may never set it");
            ensure!(variables.iter().all(|(other, _)| other != name), "it sets {name} twice");
            variables.push((name.to_owned(), (!words[0].is(&format!("{name}={ANY}"))).then(|| value.into())));
            words = &words[1..];
        }
        variables.sort();
        let is_open = words.last().is_some_and(|word| word.is(ANY));
        let mut words = words[..words.len() - usize::from(is_open)].iter().map(|word| word.text.clone());
        let program = words.next().filter(|program| !program.is_empty()).context("name the program")?;
        Ok(CommandLine { folder, variables, program, arguments: words.collect(), is_open })
    }

    /// The narrowest line that allows `launch`, in a spelling that keeps its meaning in another checkout or home.
    pub fn naming(launch: &Launch, around: Surroundings, facts: &impl Facts) -> Option<CommandLine> {
        let name = Path::new(launch.program.file_name()?);
        let program = match (launch.program.strip_prefix(&launch.folder), GrantedPath::naming(&launch.program, facts)) {
            _ if locate_program(name, &launch.folder, around, facts).as_ref() == Some(&launch.program) => name.into(),
            (Ok(below), _) if launch.folder.starts_with(facts.working_dir()) => Path::new(".").join(below),
            (_, Some(in_home)) if in_home.to_string().starts_with("~/") => in_home.to_string().into(),
            _ => launch.program.clone(),
        };
        let folder = Some(&launch.folder).filter(|folder| *folder != facts.working_dir());
        let variables = launch.variables.iter();
        let mut line = CommandLine {
            folder: folder.map(|folder| GrantedPath::naming(folder, facts)).map_or(Some(None), |it| it.map(Some))?,
            variables: variables.map(|(name, value)| (name.clone(), variables::fit_to_show(name, value))).collect(),
            program: program.to_str()?.into(),
            arguments: launch.arguments.clone(),
            is_open: false,
        };
        line.variables.sort();
        Some(line)
    }

    /// What the line itself would start.
    fn launch(&self, around: Surroundings, facts: &impl Facts) -> Result<Launch> {
        let folder =
            self.folder.as_ref().map_or(Ok(facts.working_dir().into()), |it| it.locate(facts).map(|it| it.real))?;
        let name = match (self.program.strip_prefix("~/"), facts.home()) {
            (Some(rest), Some(home)) => home.join(rest),
            _ => self.program.clone().into(),
        };
        let program = locate_program(&name, &folder, around, facts).unwrap_or(name);
        let variables = self.variables.iter().filter_map(|(name, value)| Some((name.clone(), value.clone()?)));
        Ok(Launch {
            folder,
            variables: variables.collect(),
            inherited: Vec::new(),
            program,
            arguments: self.arguments.clone(),
        })
    }

    /// `asked`, if this line allows it. A folder that the line names holds too if the provider asked for none.
    fn allows(&self, asked: &Launch, around: Surroundings, facts: &impl Facts) -> Option<Launch> {
        let further = asked.arguments.strip_prefix(&self.arguments[..])?;
        let own = self.launch(around, facts).ok()?;
        let is_named = |(name, value): &(String, String)| {
            self.variables.iter().any(|(named, only)| named == name && only.as_ref().is_none_or(|only| only == value))
        };
        let is_allowed = (further.is_empty() || self.is_open)
            && own.program == asked.program
            && (own.folder == asked.folder || asked.folder == facts.working_dir())
            && asked.variables.iter().all(is_named)
            && own.variables.iter().all(|set| asked.variables.contains(set) || asked.inherited.contains(set));
        is_allowed.then(|| Launch { folder: own.folder, ..asked.clone() })
    }

    pub(crate) fn scripts(&self, around: Surroundings, facts: &impl Facts) -> Vec<(PathBuf, bool)> {
        self.launch(around, facts).map(|launch| launch.scripts(around, facts)).unwrap_or_default()
    }

    /// Whether it would run other code, or on other files, in another working directory.
    pub(crate) fn is_relative(&self, facts: &impl Facts) -> bool {
        let around = Surroundings { grants: &Grants::default(), untrusted: &[] };
        self.folder.as_ref().map_or_else(
            || {
                self.program.contains('/') && !self.program.starts_with(['/', '~'])
                    || self.launch(around, facts).is_ok_and(|it| it.names_a_file_from_its_folder(around, facts))
            },
            GrantedPath::is_relative,
        )
    }

    pub(crate) fn objection_to_new(
        &self,
        grant: &Grant,
        around: Surroundings,
        facts: &impl Facts,
    ) -> Option<Objection> {
        match self.launch(around, facts) {
            Ok(launch) => launch.objection_to_new(grant, around, facts),
            Err(why) => Some(Objection::Forbidden(why.to_string())),
        }
    }
}

impl Grants {
    /// Each grant whose line allows `asked`, with what it would start.
    pub fn launches(&self, asked: &Launch, around: Surroundings, facts: &impl Facts) -> Vec<(&Grant, Launch)> {
        let allowing = self.iter().filter_map(|grant| match &grant.rule {
            Rule::Run(line) => Some((grant, line.allows(asked, around, facts)?)),
            _ => None,
        });
        allowing.collect()
    }
}

impl Target for CommandLine {
    fn covers(&self, other: &CommandLine) -> bool {
        let is_longer = self.is_open && other.arguments.starts_with(&self.arguments);
        *self == *other
            || is_longer && *self == CommandLine { arguments: self.arguments.clone(), is_open: true, ..other.clone() }
    }
}

impl fmt::Display for CommandLine {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if let Some(folder) = &self.folder {
            write!(f, "cd {} && ", words::quote(&folder.to_string()))?;
        }
        for (name, value) in &self.variables {
            write!(f, "{name}={} ", value.as_deref().map_or(ANY.into(), words::quote))?;
        }
        f.write_str(&if self.program.contains('=') {
            words::always_quote(&self.program)
        } else {
            words::quote(&self.program)
        })?;
        self.arguments.iter().try_for_each(|argument| write!(f, " {}", words::quote(argument)))?;
        if self.is_open { write!(f, " {ANY}") } else { Ok(()) }
    }
}
