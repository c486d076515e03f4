//! Follows the changes to blocks through the expressions of their module.

mod lists;
mod steps;
mod values;

use std::collections::{HashMap, HashSet};

use hcl_edit::expr::Expression;
use hcl_edit::structure::{Block, Body, Structure};
use hcl_edit::visit::Visit;
use steps::{Place, Step};
use values::{Binding, Tracked};

use super::block::{Change, iterator_name};
use super::hcl::{Scope, Span, Splice};
use super::shapes::Shapes;

/// A block that a guest was shown.
pub struct Upgraded<'a> {
    pub type_name: String,
    pub instances: Instances,
    pub changes: Vec<Change>,
    pub shapes: Shapes<'a>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Instances {
    One,
    List,
    Map,
}

impl Instances {
    pub fn of(block: &Block) -> Self {
        match (block.body.has_attribute("count"), block.body.has_attribute("for_each")) {
            (true, _) => Instances::List,
            (_, true) => Instances::Map,
            _ => Instances::One,
        }
    }
}

/// What was upgraded in one module.
#[derive(Default)]
pub struct Objects<'a> {
    /// By address.
    pub upgraded: HashMap<String, Upgraded<'a>>,
    /// From old address to new.
    pub renamed: HashMap<String, String>,
    /// The resource types that the module's providers upgrade and no longer have.
    pub former_types: HashSet<String>,
    /// The local modules that it calls, as positions among all modules.
    pub children: HashMap<String, usize>,
}

impl<'a> Objects<'a> {
    fn get(&self, address: &str) -> Option<&Upgraded<'a>> {
        self.upgraded.get(self.renamed.get(address).map_or(address, String::as_str))
    }
}

/// The address by which expressions refer to a block.
pub fn address(keyword: &str, type_name: &str, name: &str) -> String {
    match keyword {
        "resource" => format!("{type_name}.{name}"),
        _ => format!("{keyword}.{type_name}.{name}"),
    }
}

/// What one file needs. Places are offsets.
#[derive(Default)]
pub struct Found {
    pub splices: Vec<Splice>,
    pub notes: Vec<(usize, String)>,
    pub escapes: Vec<Escape>,
    /// The attributes that are read from values of unknown origin.
    pub loose_names: HashSet<String>,
}

/// An object that is passed on whole, so that readers of a changed attribute are out of sight.
pub struct Escape {
    pub offset: usize,
    pub old_name: String,
    pub took_effect: bool,
    pub change: String,
}

struct Walker<'a, 'f> {
    modules: &'a [Objects<'a>],
    objects: &'a Objects<'a>,
    locals: &'f HashMap<String, Tracked<'a>>,
    text: &'f str,
    bindings: Vec<(String, Binding<'a>)>,
    found: Found,
}

/// Walks the files of `modules[module]`, each given as text and parsed.
pub fn follow<'a>(modules: &'a [Objects<'a>], module: usize, files: &[(String, Body)]) -> Vec<Found> {
    let mut locals = HashMap::new();
    // A local value may be defined by a later one, so the walk is repeated until no more of them come to light.
    loop {
        let mut tracked = HashMap::new();
        let walk = |(text, body): &(String, Body)| {
            let (objects, bindings, found) = (&modules[module], Vec::new(), Found::default());
            let mut walker = Walker { modules, objects, locals: &locals, text, bindings, found };
            body.blocks().for_each(|block| walker.top_level(block, &mut tracked));
            walker.found
        };
        let found = files.iter().map(walk).collect();
        if tracked.len() <= locals.len() {
            return found;
        }
        locals = tracked;
    }
}

impl<'a> Walker<'a, '_> {
    fn top_level(&mut self, block: &Block, locals: &mut HashMap<String, Tracked<'a>>) {
        match block.ident.as_str() {
            // A `moved` block keeps its old addresses: the one that a rename adds continues the chain.
            "terraform" | "moved" => {}
            "locals" => {
                for local in block.body.attributes() {
                    locals.extend(self.value(&local.value).map(|value| (local.key.as_str().to_owned(), value)));
                }
            }
            "removed" => {
                let steps = Scope::Block(block).argument("from").map(|from| self.steps_of(from)).unwrap_or_default();
                if let [Step { place: Place::Written { name, .. }, .. }, ..] = &steps[..] {
                    self.check_type(&self.text[name.clone()], name.start, self.objects);
                }
            }
            _ => self.declaration(block),
        }
    }

    /// A block that may have `for_each` and `self`.
    fn declaration(&mut self, block: &Block) {
        let outside = self.bindings.len();
        let object = match &block.labels[..] {
            [type_name, name] => self.objects.get(&address(&block.ident, type_name, name)),
            _ => None,
        };
        let each = Scope::Block(block).argument("for_each").and_then(|collection| self.element_of(collection));
        self.bindings.push(("each".into(), Binding::Pair(each)));
        self.bindings.push(("self".into(), Binding::Value(object.map(Tracked::instance))));
        for item in &block.body {
            match item {
                Structure::Attribute(argument) => match argument.key.as_str() {
                    "for_each" | "provider" => {}
                    "providers" if block.has_ident("module") => {}
                    "depends_on" => self.dependencies(&argument.value),
                    "to" if block.has_ident("import") => self.import_target(&argument.value),
                    _ => self.visit_expr(&argument.value),
                },
                Structure::Block(inner) if inner.has_ident("lifecycle") => self.lifecycle(inner, object),
                Structure::Block(inner) if block.has_ident("check") => self.declaration(inner),
                Structure::Block(inner) => self.nested(inner),
            }
        }
        self.bindings.truncate(outside);
    }

    fn lifecycle(&mut self, block: &Block, object: Option<&Upgraded>) {
        block.body.blocks().for_each(|inner| self.nested(inner));
        for argument in block.body.attributes() {
            match (argument.key.as_str(), argument.value.as_array(), object) {
                ("ignore_changes", Some(list), Some(object)) => self.ignore_changes(object, list),
                ("ignore_changes", ..) => {}
                ("replace_triggered_by", ..) => self.dependencies(&argument.value),
                _ => self.visit_expr(&argument.value),
            }
        }
    }

    fn nested(&mut self, block: &Block) {
        let outside = self.bindings.len();
        let collection = Scope::Block(block).argument("for_each").filter(|_| block.has_ident("dynamic"));
        if let (Some(collection), Some(iterator)) = (collection, iterator_name(block)) {
            let element = self.element_of(collection);
            self.bindings.push((iterator.into(), Binding::Pair(element)));
        }
        for item in &block.body {
            match item {
                Structure::Attribute(argument) if collection.is_some() && argument.has_key("for_each") => {}
                Structure::Attribute(argument) => self.visit_expr(&argument.value),
                Structure::Block(inner) => self.nested(inner),
            }
        }
        self.bindings.truncate(outside);
    }

    /// A list of objects that are waited for or watched, and not read.
    fn dependencies(&mut self, list: &Expression) {
        for entry in list.as_array().into_iter().flatten() {
            match entry.as_str().and_then(|quoted| self.objects.renamed.get(quoted)) {
                Some(address) => self.found.splices.push((super::hcl::span(entry), super::hcl::quote(address))),
                None => drop(self.value(entry)),
            }
        }
    }

    /// Finds the object that a reference starts with, and respells its type. Also returns the steps that name it.
    fn rename_type(
        &mut self,
        objects: &'a Objects<'a>,
        root: &str,
        root_span: Span,
        steps: &[Step],
    ) -> Option<(&'a Upgraded<'a>, usize)> {
        let (keyword, type_name, type_span, used) = match (root, steps) {
            ("resource" | "data" | "ephemeral", [step @ Step { place: Place::Written { name, .. }, .. }, ..]) => {
                (root, step.name()?, name.clone(), 2)
            }
            _ => ("resource", root, root_span, 1),
        };
        let object = objects.get(&address(keyword, type_name, steps.get(used - 1)?.name()?))?;
        if object.type_name != type_name {
            self.found.splices.push((type_span, object.type_name.clone()));
        }
        Some((object, used))
    }

    /// For an address that has no block, so that no guest was asked about it.
    fn check_type(&mut self, type_name: &str, offset: usize, objects: &Objects) {
        if objects.former_types.contains(type_name) {
            self.note(offset, format!("the provider no longer has the type `{type_name}`. Update this block by hand"));
        }
    }

    fn note(&mut self, offset: usize, text: String) {
        self.found.notes.push((offset, text));
    }
}
