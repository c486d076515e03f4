//! Schema mistakes that depend on types, which a macro cannot see. A panic here is a compile error.

use super::schema::{Member, Nesting, Schema};

/// What a model is used as.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Resource,
    /// A data source or an ephemeral resource.
    Query,
    Action,
    Provider,
    /// Any other block that is only configuration.
    Settings,
}

/// Whether `$test` holds for any member of a schema, at any depth.
macro_rules! anywhere {
    ($($name:ident: |$member:ident| $test:expr;)*) => {$(
        pub(super) const fn $name(&self) -> bool {
            let mut rest = self.members;
            while let [$member, others @ ..] = rest {
                if $test || matches!($member.shape.nested, Some((_, schema)) if schema.$name()) {
                    return true;
                }
                rest = others;
            }
            false
        }
    )*};
}

impl Schema {
    anywhere! {
        holds_dynamic: |member| member.shape.dynamic;
        holds_write_only: |member| member.write_only;
        holds_block: |member| member.block;
        holds_computed: |member| member.computed;
        holds_default: |member| member.default.is_some();
        holds_identity: |member| member.identity || member.import;
        holds_options: |member| member.computed
            || member.sensitive
            || member.write_only
            || member.replace
            || member.block
            || !member.validators.is_empty();
    }

    pub(crate) const fn check_role(&self, role: Role) {
        assert!(
            matches!(role, Role::Resource | Role::Action) || !self.holds_write_only(),
            "only a resource or an action can have a `write_only` field: write `sensitive` instead"
        );
        assert!(
            matches!(role, Role::Resource | Role::Query) || !self.holds_computed(),
            "this block is only configuration, so nothing in it can be `computed`: make the field an `Option`, or give it a `default`"
        );
        let mut rest = self.members;
        while let [member, others @ ..] = rest {
            let reserved = match (role, member.name.as_bytes()) {
                (Role::Settings, _) => false,
                (Role::Provider, name) => matches!(name, b"alias" | b"version" | b"count" | b"for_each" | b"source"),
                (Role::Resource, b"connection" | b"provisioner") => true,
                (_, name) => matches!(name, b"count" | b"for_each" | b"depends_on" | b"lifecycle" | b"provider"),
            };
            assert!(
                !reserved,
                "a field has the name of a meta-argument of its block, such as `count`, `provider` or `version`: rename it, or write `#[tf(name = \"...\")]`"
            );
            rest = others;
        }
    }

    pub(crate) const fn check_listable(&self) {
        let mut rest = self.members;
        while let [member, others @ ..] = rest {
            if member.identity {
                return;
            }
            rest = others;
        }
        panic!("a resource that is listed needs an identity: mark the fields that name it `#[tf(identity)]`");
    }
}

impl Member {
    /// Returns the reason why this field cannot be, if there is one.
    pub const fn misuse(&self) -> Option<&'static str> {
        let shape = &self.shape;
        let (nesting, inner) = match shape.nested {
            Some((nesting, schema)) => (Some(nesting), schema),
            None => (None, &Schema::EMPTY),
        };
        Some(if self.block && nesting.is_none() {
            "a `block` is a struct that derives `Model`, or an `Option`, `Vec`, `Set` or `BTreeMap` of one: change the type, or remove `block`"
        } else if self.is_repeated_block() && shape.nullable {
            "a repeated block is empty when absent, never null: remove the `Option`"
        } else if self.is_repeated_block() && shape.dynamic {
            "a repeated block cannot hold a `Dynamic`: remove `block` to make it a nested attribute"
        } else if (self.min_items > 0 || self.max_items > 0) && !matches!(nesting, Some(Nesting::List | Nesting::Set)) {
            "`min_items` and `max_items` are for a `Vec` or `Set` of blocks; a block of at most one item is an `Option`"
        } else if !self.block && inner.holds_block() {
            "a nested attribute cannot hold a block: mark this field `#[tf(block)]` too"
        } else if shape.dynamic_in_set {
            "a set cannot hold a `Dynamic`: use a `Vec`"
        } else if matches!(nesting, Some(Nesting::Set)) && (self.write_only || inner.holds_write_only()) {
            "a set cannot hold a `write_only` field: use a `Vec` or a `BTreeMap`"
        } else if self.computed && inner.holds_write_only() {
            "a `computed` attribute cannot hold a `write_only` field: remove one of the two"
        } else if self.write_only && (inner.holds_computed() || inner.holds_default()) {
            "a `write_only` attribute is never stored, so nothing in it can be `computed` or have a `default`: use an `Option`"
        } else if inner.holds_identity() {
            "`identity` and `import` are for the fields of the resource itself: remove them from the nested struct"
        } else if matches!(shape.buried, Some(schema) if schema.holds_options()) {
            "options such as `sensitive` and `computed` are lost on a struct this deep in collections: wrap the inner collection in a struct that derives `Model`"
        } else if self.identity && !shape.scalar && !shape.list_of_scalars {
            "an `identity` field is a string, number or bool, or a `Vec` of one"
        } else if self.import && !shape.scalar {
            "an `import` field is a string or a number: for anything else, implement `Resource::import`"
        } else if self.default.is_some() && shape.nullable {
            "a field with a `default` always has a value: remove the `Option`"
        } else if self.optional && !shape.nullable {
            "an `optional, computed` field is `None` when the user leaves it to the provider: make it an `Option`"
        } else {
            return None;
        })
    }
}
