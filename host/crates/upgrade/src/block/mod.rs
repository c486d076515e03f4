//! Applies a guest's edits to one block. It works on that block's text alone, so no edit can reach another.

mod edits;
mod forms;
mod iterators;
mod moves;
mod rules;
mod terms;
mod tree;

use anyhow::{Context, Result, bail, ensure};
use edits::Editor;
use hcl_edit::structure::Block;
use tfwasm_contract::text;
use tfwasm_contract::wit::{BlockKind, BlockType, Edit, Schema, UpgradeBlockRequest, UpgradeBlockResponse};

use super::hcl;
use super::shapes::Shapes;
pub use iterators::iterator_name;

const MAX_EDITS: usize = 1000;
const MAX_GROWTH: usize = 1 << 20;
const MAX_NOTE: usize = 1000;

/// The types that a block's provider has now.
pub trait Types {
    fn schema(&self, block_type: &BlockType) -> Option<&Schema>;
    /// Whether a `moved` block may lead to this resource type.
    fn accepts_moves(&self, name: &str) -> bool;
}

/// An edit that references must follow.
pub struct Change {
    pub edit: Edit,
    /// Whether the block had what the edit is about.
    pub took_effect: bool,
    /// Whether that was one literal object.
    pub was_object: bool,
}

impl Change {
    /// An edit comes back in every round, and for every file that defines the block, but is followed once.
    pub fn add_to(self, changes: &mut Vec<Change>) {
        match changes.iter_mut().find(|known| known.edit == self.edit) {
            Some(known) if self.took_effect => *known = self,
            Some(_) => {}
            None => changes.push(self),
        }
    }
}

/// A block on its way through an upgrade.
pub struct Draft<'a> {
    pub block_type: BlockType,
    pub text: String,
    pub changes: Vec<Change>,
    /// Each with its line in the original block.
    pub notes: Vec<(usize, String)>,
    original: &'a str,
    block: Block,
    /// The paths that edits have written to.
    written: Vec<Vec<String>>,
    types: &'a dyn Types,
    newline: &'static str,
    is_override: bool,
}

impl<'a> Draft<'a> {
    pub fn new(
        original: &'a str,
        block_type: BlockType,
        types: &'a dyn Types,
        newline: &'static str,
        is_override: bool,
    ) -> Result<Self> {
        let (text, block) = (original.to_owned(), parse_block(original)?);
        let (changes, notes, written) = Default::default();
        Ok(Draft { block_type, text, changes, notes, original, block, written, types, newline, is_override })
    }

    pub fn request(&self) -> UpgradeBlockRequest {
        let nodes = tree::nodes(&self.text, &self.block, self.block_type.kind);
        UpgradeBlockRequest { block_type: self.block_type.clone(), nodes }
    }

    /// Fails if the guest broke a rule.
    pub fn apply(&mut self, response: UpgradeBlockResponse) -> Result<()> {
        ensure!(response.edits.len() + response.notes.len() <= MAX_EDITS, "it sent over {MAX_EDITS} edits and notes");
        response.edits.iter().try_for_each(|edit| rules::check(edit, self.block_type.kind))?;
        for note in response.notes {
            let offset = self.editor().find(&note.path).map_or(0, |item| item.span.start);
            self.note(offset, text::clip(&note.text, MAX_NOTE).into_owned());
        }
        // A later edit may count on a skipped one: removing a block whose argument was to move out, say.
        let mut skipped: Vec<String> = Vec::new();
        for edit in response.edits {
            let names: Vec<String> = edit.paths().iter().map(|path| path[0].clone()).collect();
            let source = edit.paths().first().and_then(|path| self.editor().find(path));
            let (existed, was_object) =
                (source.is_some(), source.and_then(|item| item.value()).is_some_and(|value| value.is_object()));
            let outcome = if names.iter().any(|name| skipped.contains(name)) { None } else { self.apply_one(&edit)? };
            if outcome.is_none() {
                skipped.extend(names);
            }
            if outcome == Some(true) {
                self.written.extend(edit.paths().pop().map(Vec::from));
            }
            Change { edit, took_effect: existed && outcome == Some(true), was_object }.add_to(&mut self.changes);
        }
        Ok(())
    }

    /// Fails if an edit left something that the provider would reject.
    pub fn check_against_schema(&self) -> Result<()> {
        let editor = self.editor();
        match self.written.iter().find(|path| editor.find(path).is_some() && editor.shapes.at(path).is_none()) {
            Some(path) => bail!("it writes `{}`, which is not in the schema", path.join(".")),
            None => Ok(()),
        }
    }

    pub fn shapes(&self) -> Shapes<'a> {
        Shapes(self.types.schema(&self.block_type))
    }

    /// Whether the text changed, or `None` if the edit had to be skipped.
    fn apply_one(&mut self, edit: &Edit) -> Result<Option<bool>> {
        if let Edit::RenameType(name) = edit {
            self.block_type = self.renamed_type(name)?;
        }
        if let Some(path) = edit.paths().first() {
            let hidden = self.editor().reach(Editor::parent(edit)).hidden;
            for offset in hidden {
                self.note(offset, format!("this value is not written out. Check it by hand: {}", describe(edit, path)));
            }
        }
        let text = match self.editor().apply(edit) {
            Ok(splices) => hcl::splice(&self.text, splices),
            Err(obstacle) => {
                self.note(obstacle.offset, obstacle.reason);
                return Ok(None);
            }
        };
        if text == self.text {
            return Ok(Some(false));
        }
        ensure!(text.len() <= self.original.len() + MAX_GROWTH, "its edits add over 1 MiB to the block");
        self.block = parse_block(&text).context("its edits do not give a valid block")?;
        self.text = text;
        Ok(Some(true))
    }

    fn renamed_type(&self, name: &str) -> Result<BlockType> {
        let BlockType { kind, name: old } = &self.block_type;
        let renamed = BlockType { kind: *kind, name: name.to_owned() };
        ensure!(*kind != BlockKind::Provider, "a provider block has no type to rename");
        ensure!(self.types.schema(&renamed).is_some(), "`{name}` is not one of this provider's types");
        // The prefix chooses the provider, and without the `_` a reference could turn into `var.x` or `local.x`.
        let prefix = format!("{}_", old.split('_').next().unwrap_or_default());
        ensure!(name.starts_with(&prefix), "`{name}` does not start with `{prefix}`, so another provider could get it");
        ensure!(
            *kind != BlockKind::Resource || name == old || self.types.accepts_moves(name),
            "`{name}` cannot take over the state of `{old}`: its component lacks the move-resource-state capability"
        );
        Ok(renamed)
    }

    fn editor(&self) -> Editor<'_> {
        let (newline, is_override) = (self.newline, self.is_override);
        Editor { text: &self.text, block: &self.block, shapes: self.shapes(), newline, is_override }
    }

    fn note(&mut self, offset: usize, text: String) {
        let note = (hcl::line_map(&self.text, self.original)(hcl::line_of(&self.text, offset)), text);
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }
}

/// What an edit of `path` means to someone who must follow it by hand.
pub fn describe(edit: &Edit, path: &[String]) -> String {
    let path = path.join(".");
    match edit {
        Edit::Move(edit) if edit.same_value => format!("`{path}` is now `{}`", edit.target.join(".")),
        Edit::Move(edit) => format!("`{path}` is now `{}`, with a value of another form", edit.target.join(".")),
        Edit::Remove(_) => format!("`{path}` was removed"),
        Edit::ToBlock(_) => format!("`{path}` is now a block"),
        Edit::ToArgument(_) => format!("`{path}` is now an argument"),
        Edit::Set(_) | Edit::RenameType(_) => format!("the value of `{path}` has changed form"),
    }
}

fn parse_block(text: &str) -> Result<Block> {
    let body = hcl::parse(text)?;
    let block = (body.len() == 1).then(|| body.into_blocks().next()).flatten();
    block.context("expected exactly one block")
}
