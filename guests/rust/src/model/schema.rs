//! What `#[derive(Model)]` writes. Schemas are constants, so the compiler can check them.

use super::Attribute;
use super::changes::Change;
use crate::error::Result;
use crate::value::{Type, Value};

pub type Validator = fn(&Value) -> Result;
pub type Comparison = fn(&Value, &Value) -> bool;

/// A block or a nested object.
pub struct Schema {
    pub description: &'static str,
    pub deprecated: Option<&'static str>,
    pub members: &'static [Member],
    pub rules: &'static [Rule],
    /// They see the whole object, once all of it is known.
    pub validators: &'static [Validator],
    pub changes: &'static [Change],
}

/// An attribute or a nested block: one field of a model.
pub struct Member {
    pub name: &'static str,
    pub description: &'static str,
    pub deprecated: Option<&'static str>,
    pub shape: Shape,
    pub ty: fn() -> Type,
    /// Takes a value to the field's Rust type and back. It fails on one that the type cannot hold.
    pub canonical: fn(&Value) -> Result<Value>,
    pub empty: fn() -> Value,
    pub block: bool,
    pub min_items: i64,
    pub max_items: i64,
    /// The provider supplies the value, unless the field is `optional` and the user does.
    pub computed: bool,
    pub optional: bool,
    pub sensitive: bool,
    pub write_only: bool,
    /// A computed value stays as it is through an update.
    pub keep: bool,
    /// An empty computed value is no sign that the code forgot it.
    pub may_be_empty: bool,
    pub replace: bool,
    pub replace_if: Option<Comparison>,
    pub identity: bool,
    /// An import's id goes here.
    pub import: bool,
    pub default: Option<fn() -> Value>,
    pub equivalent: Option<Comparison>,
    pub validators: &'static [Validator],
}

/// A constraint on which members of one object are set.
pub enum Rule {
    ExactlyOneOf(&'static [&'static str]),
    AtLeastOneOf(&'static [&'static str]),
    AtMostOneOf(&'static [&'static str]),
    /// The first needs the second.
    Requires(&'static str, &'static str),
}

/// What the compiler knows about an [`Attribute`] type.
#[derive(Clone, Copy)]
pub struct Shape {
    pub nullable: bool,
    /// Set for a model, and for a collection whose elements are models.
    pub nested: Option<(Nesting, &'static Schema)>,
    /// Set for a model that lies deeper, where Terraform sees a plain object type.
    pub buried: Option<&'static Schema>,
    pub scalar: bool,
    pub list_of_scalars: bool,
    /// Whether a dynamic value lies anywhere inside.
    pub dynamic: bool,
    pub dynamic_in_set: bool,
    pub is_timeouts: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Nesting {
    Single,
    List,
    Set,
    Map,
}

impl Shape {
    pub const OPAQUE: Self = Self {
        nullable: false,
        nested: None,
        buried: None,
        scalar: false,
        list_of_scalars: false,
        dynamic: false,
        dynamic_in_set: false,
        is_timeouts: false,
    };
    pub const SCALAR: Self = Self { scalar: true, ..Self::OPAQUE };

    pub const fn nested(nesting: Nesting, schema: &'static Schema) -> Self {
        Self { nested: Some((nesting, schema)), dynamic: schema.holds_dynamic(), ..Self::OPAQUE }
    }

    /// The shape of a collection of this.
    pub const fn collected(self, nesting: Nesting) -> Self {
        let (nested, buried) = match self.nested {
            Some((Nesting::Single, schema)) if !self.nullable => (Some((nesting, schema)), None),
            Some((_, schema)) => (None, Some(schema)),
            None => (None, self.buried),
        };
        Self {
            nested,
            buried,
            list_of_scalars: self.scalar && matches!(nesting, Nesting::List),
            dynamic: self.dynamic,
            dynamic_in_set: self.dynamic_in_set || (self.dynamic && matches!(nesting, Nesting::Set)),
            ..Self::OPAQUE
        }
    }
}

impl Schema {
    pub const EMPTY: Self =
        Self { description: "", deprecated: None, members: &[], rules: &[], validators: &[], changes: &[] };

    pub fn ty(&self) -> Type {
        Type::object(self.members.iter().map(|member| (member.name, (member.ty)())))
    }

    pub(crate) fn member(&self, name: &str) -> Option<&Member> {
        self.members.iter().find(|member| member.name == name)
    }

    pub(crate) fn identity(&self) -> impl Iterator<Item = &Member> {
        self.members.iter().filter(|member| member.identity)
    }
}

impl Member {
    /// A field of type `T` with no options.
    pub const fn of<T: Attribute>(name: &'static str) -> Self {
        Self {
            name,
            description: "",
            deprecated: None,
            shape: T::SHAPE,
            ty: T::ty,
            canonical: |value| T::from_value(value).map(|typed| typed.to_value()),
            empty: || T::empty().to_value(),
            block: false,
            min_items: 0,
            max_items: 0,
            computed: false,
            optional: false,
            sensitive: false,
            write_only: false,
            keep: false,
            may_be_empty: false,
            replace: false,
            replace_if: None,
            identity: false,
            import: false,
            default: None,
            equivalent: None,
            validators: &[],
        }
    }

    pub(crate) const fn is_configurable(&self) -> bool {
        !self.computed || self.optional
    }

    pub(crate) const fn is_required(&self) -> bool {
        !(self.computed || self.shape.nullable || self.default.is_some() || self.is_repeated_block())
    }

    /// Such a block is empty, never null, when the user writes none.
    pub(crate) const fn is_repeated_block(&self) -> bool {
        self.block && !matches!(self.shape.nested, Some((Nesting::Single, _)))
    }

    /// The value that the member has when the user leaves it out.
    pub(crate) fn absent(&self) -> Value {
        match self.shape.nested {
            Some((Nesting::List, _)) if self.block => Value::List(Vec::new()),
            Some((Nesting::Set, _)) if self.block => Value::Set(Default::default()),
            Some((Nesting::Map, _)) if self.block => Value::Map(Default::default()),
            _ => Value::Null,
        }
    }
}
