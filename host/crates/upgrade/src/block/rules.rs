//! What a guest may ask for. An edit holds only names and terms, never HCL, so these checks cover all that it can say.

use anyhow::{Result, bail, ensure};
use tfwasm_contract::text;
use tfwasm_contract::wit::{BlockKind, Edit, Term};

use super::terms::is_number;

const MAX_PATH: usize = 16;
const MAX_NAME: usize = 128;
const MAX_TERM_DEPTH: usize = 32;

/// They compute from their arguments alone: no files, no clock, no templates, no change to what is sensitive.
const FUNCTIONS: &str = "coalesce compact concat element flatten format join jsondecode jsonencode keys length lookup \
    lower merge one replace split tobool tolist tomap tonumber toset tostring trimprefix trimspace trimsuffix upper values";

pub fn check(edit: &Edit, kind: BlockKind) -> Result<()> {
    for path in edit.paths() {
        ensure!((1..=MAX_PATH).contains(&path.len()), "a path has {} names, and must have 1 to {MAX_PATH}", path.len());
        path.iter().enumerate().try_for_each(|(depth, name)| check_name(name, (depth == 0).then_some(kind)))?;
    }
    match edit {
        Edit::RenameType(name) => check_name(name, None),
        Edit::Set(edit) => check_terms(&edit.value, (edit.path.len() == 1).then_some(kind)),
        _ => Ok(()),
    }
}

/// `top_of` is set for a name at the top level of a block.
fn check_name(name: &str, top_of: Option<BlockKind>) -> Result<()> {
    let is_name = name.len() <= MAX_NAME
        && name.starts_with(|c: char| c.is_ascii_lowercase())
        && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'));
    ensure!(is_name, "{:?} is not a name", text::clip(name, MAX_NAME));
    let is_reserved = name == "dynamic" || top_of.is_some_and(|kind| kind.is_meta_argument(name));
    ensure!(!is_reserved, "`{name}` belongs to the language, and no provider may touch it");
    Ok(())
}

fn check_terms(terms: &[Term], top_of: Option<BlockKind>) -> Result<()> {
    ensure!(!terms.is_empty(), "an expression is empty");
    let mut depths = vec![0; terms.len()];
    for (index, term) in terms.iter().enumerate() {
        match term {
            Term::Number(number) => ensure!(is_number(number), "{:?} is not a number", text::clip(number, MAX_NAME)),
            Term::Argument(name) => check_name(name, top_of)?,
            Term::Call((name, _)) => ensure!(
                FUNCTIONS.split_whitespace().any(|allowed| allowed == name),
                "{:?} is not a function that an upgrade may call",
                text::clip(name, MAX_NAME)
            ),
            _ => {}
        }
        let depth = depths[index] + 1;
        ensure!(depth <= MAX_TERM_DEPTH, "an expression nests more than {MAX_TERM_DEPTH} deep");
        for part in parts(term) {
            match depths.get_mut(part as usize) {
                Some(unused @ 0) if part as usize > index => *unused = depth,
                _ => bail!("term {index} refers to term {part}, which is missing, earlier or already used"),
            }
        }
    }
    Ok(())
}

fn parts(term: &Term) -> Vec<u32> {
    match term {
        Term::Sequence(parts) | Term::Call((_, parts)) => parts.clone(),
        Term::Object(members) => members.iter().map(|(_, part)| *part).collect(),
        Term::Conditional(parts) => <[u32; 3]>::from(*parts).into(),
        Term::IsNull(part) => vec![*part],
        Term::Null | Term::Boolean(_) | Term::Number(_) | Term::Text(_) | Term::Argument(_) => Vec::new(),
    }
}
