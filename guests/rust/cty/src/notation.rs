//! cty's JSON notation for types, such as `["list","string"]`.

use std::fmt;

use crate::error::Error;
use crate::json::{self, Json};
use crate::ty::Type;

impl Type {
    /// Reads cty's JSON notation, such as `["list","string"]`.
    pub fn from_json(json: &[u8]) -> Result<Self, Error> {
        read(&json::parse(json)?, view, Extras::Ignored)
            .map_err(|_| Error::new("Invalid value", "Expected a Terraform type.".into()))
    }

    pub fn to_json(&self) -> String {
        let mut json = String::new();
        write(self, &mut json);
        json
    }
}

/// The top of a JSON tree of type `J`. A notation often lies inside a document that its reader has already parsed.
pub enum Node<'a, J> {
    Text(&'a str),
    Array(&'a [J]),
    /// Sorted by name, with no name twice.
    Object(Vec<(&'a str, &'a J)>),
    Other,
}

/// What may follow the two elements of a compound type. It does not affect values, so it is never kept.
#[derive(Clone, Copy, PartialEq)]
pub enum Extras {
    Refused,
    /// For an object, the names of those of its attributes that may be left out.
    OptionalAttributes,
    Ignored,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Flaw {
    Unrecognised,
    MisplacedOptional,
}

impl fmt::Display for Flaw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Unrecognised => "expected string, number, bool, dynamic, list, set, map, tuple or object",
            Self::MisplacedOptional => "misplaced optional attributes",
        })
    }
}

impl std::error::Error for Flaw {}

/// Recurses as deep as `tree` goes, so whatever parsed it must have bounded that.
pub fn read<J>(tree: &J, view: fn(&J) -> Node<'_, J>, extras: Extras) -> Result<Type, Flaw> {
    let inner = |tree| read(tree, view, extras);
    let (kind, argument, rest) = match view(tree) {
        Node::Text("bool") => return Ok(Type::Bool),
        Node::Text("number") => return Ok(Type::Number),
        Node::Text("string") => return Ok(Type::String),
        Node::Text("dynamic") => return Ok(Type::Dynamic),
        Node::Array([kind, argument, rest @ ..]) => {
            (kind, argument, if extras == Extras::Ignored { &[] } else { rest })
        }
        _ => return Err(Flaw::Unrecognised),
    };
    Ok(match (view(kind), view(argument), rest) {
        (Node::Text("list"), _, []) => Type::List(inner(argument)?.into()),
        (Node::Text("set"), _, []) => Type::Set(inner(argument)?.into()),
        (Node::Text("map"), _, []) => Type::Map(inner(argument)?.into()),
        (Node::Text("tuple"), Node::Array(items), []) => {
            Type::Tuple(items.iter().map(inner).collect::<Result<_, _>>()?)
        }
        (Node::Text("object"), Node::Object(attributes), _) => {
            let position = |name| attributes.binary_search_by_key(&name, |(name, _)| *name);
            let is_declared = |name| matches!(view(name), Node::Text(name) if position(name).is_ok());
            let are_declared = |names| matches!(view(names), Node::Array(names) if names.iter().all(is_declared));
            match rest {
                [] => {}
                [optional] if extras == Extras::OptionalAttributes && are_declared(optional) => {}
                _ => return Err(Flaw::MisplacedOptional),
            }
            let mut types = Vec::with_capacity(attributes.len());
            for &(name, tree) in &attributes {
                types.push((name.to_owned(), inner(tree)?));
            }
            Type::Object(types)
        }
        _ => return Err(Flaw::Unrecognised),
    })
}

fn view<'a, 'text>(json: &'a Json<'text>) -> Node<'a, Json<'text>> {
    match json {
        Json::String(text) => Node::Text(text),
        Json::Array(items) => Node::Array(items),
        Json::Object(entries) => {
            // Of two with one name, the last counts. A map or a sorting routine would add kilobytes to a component.
            let mut sorted = Vec::<(&str, _)>::new();
            for (name, json) in entries.iter().rev() {
                if let Err(position) = sorted.binary_search_by_key(&&**name, |(name, _)| *name) {
                    sorted.insert(position, (name, json));
                }
            }
            Node::Object(sorted)
        }
        _ => Node::Other,
    }
}

fn write(ty: &Type, out: &mut String) {
    let open = |bracket, out: &mut String| out.extend(["[\"", keyword(ty), "\",", bracket]);
    match ty {
        Type::Bool | Type::Number | Type::String | Type::Dynamic => json::quote(keyword(ty), out),
        Type::List(element) | Type::Set(element) | Type::Map(element) => {
            open("", out);
            write(element, out);
            out.push(']');
        }
        Type::Tuple(items) => {
            open("[", out);
            for (index, item) in items.iter().enumerate() {
                out.push_str(if index == 0 { "" } else { "," });
                write(item, out);
            }
            out.push_str("]]");
        }
        Type::Object(attributes) => {
            open("{", out);
            for (index, (name, attribute)) in attributes.iter().enumerate() {
                out.push_str(if index == 0 { "" } else { "," });
                json::quote(name, out);
                out.push(':');
                write(attribute, out);
            }
            out.push_str("}]");
        }
    }
}

/// The word that the notation of `ty` begins with.
pub fn keyword(ty: &Type) -> &'static str {
    match ty {
        Type::Bool => "bool",
        Type::Number => "number",
        Type::String => "string",
        Type::Dynamic => "dynamic",
        Type::List(_) => "list",
        Type::Set(_) => "set",
        Type::Map(_) => "map",
        Type::Tuple(_) => "tuple",
        Type::Object(_) => "object",
    }
}
