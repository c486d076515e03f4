//! The type that a call is about, and the checks on values of that type.

use std::sync::OnceLock;

use anyhow::{Context, Result, bail};
use tfwasm_contract::cty::{self, Need, Salvaged, Type, TypeExt};
use tfwasm_contract::wit::{Diagnostic, Schema, Value};
use tfwasm_contract::{TypeKind, text};
use tfwasm_sandbox::Permit;

use super::provider::Route;
use super::{Member, Provider};

pub struct Target<'a> {
    provider: &'a Provider,
    pub(super) route: &'a Route,
    pub kind: TypeKind,
}

impl<'a> Target<'a> {
    pub(super) fn find(provider: &'a Provider, kind: TypeKind, name: &str) -> Result<Self, Diagnostic> {
        provider.route(kind, name).map(|route| Target { provider, route, kind }).ok_or_else(|| {
            let components: Vec<_> = provider.components().iter().map(Member::name).collect();
            let detail = format!(
                "None of this provider's components ({}) defines the {} \"{}\". Check the name, or install the \
                 component that defines it.",
                components.join(", "),
                kind.noun(),
                text::line(name)
            );
            Diagnostic::error(format!("Unknown {}", kind.noun()), detail)
        })
    }

    pub(super) fn component(&self) -> &'a Member {
        &self.provider.components()[self.route.component]
    }

    pub(super) fn permit(&self) -> &'a Permit {
        &self.provider.permit
    }

    /// Not for functions.
    pub(super) fn schema(&self) -> &'a Schema {
        &self.kind.schemas(self.component().schema())[self.route.index].1
    }

    /// A resource that this target's component must own too.
    pub(super) fn sibling_resource(&self, name: &str) -> Result<Target<'a>> {
        match self.provider.route(TypeKind::Resource, name) {
            Some(route) if route.component == self.route.component => {
                Ok(Target { route, kind: TypeKind::Resource, ..*self })
            }
            _ => bail!("It returned an object of type {:?}, which is not one of its resources", text::clip(name, 256)),
        }
    }

    /// A component without a `provider_meta` schema could not decode its siblings'.
    pub(super) fn filter_meta(&self, meta: &mut Option<Value>) {
        meta.take_if(|_| self.component().schema().provider_meta.is_none());
    }

    /// Checks an object of this type, or a function's result, and returns its msgpack.
    pub(super) fn check_value<'v>(&self, value: &'v mut Value) -> Result<&'v [u8]> {
        self.value_as(value, Need::Any)
    }

    pub(super) fn value_as<'v>(&self, value: &'v mut Value, need: Need) -> Result<&'v [u8]> {
        cty::check(value, self.value_type()?, need).context("A value does not fit its schema")
    }

    pub(super) fn salvage(&self, flawed: &Value, prior: Value) -> Result<Salvaged> {
        cty::salvage(flawed, self.value_type()?, prior)
    }

    fn value_type(&self) -> Result<&'a Type> {
        cached(&self.route.value_type, || match self.kind {
            TypeKind::Function => Type::parse(&self.component().schema().functions[self.route.index].1.return_type),
            _ => Type::of_block(self.schema(), 0),
        })
    }

    pub(super) fn check_identity(&self, identity: &mut Option<Value>) -> Result<()> {
        self.identity_as(identity, Need::Any)
    }

    pub(super) fn identity_as(&self, identity: &mut Option<Value>, need: Need) -> Result<()> {
        match (identity.as_mut(), self.route.identity) {
            (Some(value), Some(index)) => {
                let schema = &self.component().schema().identities[index].1;
                let ty = cached(&self.route.identity_type, || Type::of_identity(schema))?;
                cty::check(value, ty, need).context("An identity does not fit its schema")?;
            }
            (Some(_), None) if need == Need::Complete => bail!("It returned an identity for a type that has none"),
            // OpenTofu ignores an identity for a type that has none, and Terraform can panic on one.
            _ => *identity = None,
        }
        Ok(())
    }

    pub(super) fn check_object(&self, state: &mut Value, identity: &mut Option<Value>) -> Result<()> {
        self.check_value(state)?;
        self.check_identity(identity)
    }
}

fn cached(cell: &OnceLock<Type>, make: impl FnOnce() -> Result<Type>) -> Result<&Type> {
    match cell.get() {
        Some(ty) => Ok(ty),
        None => make().map(|ty| cell.get_or_init(|| ty)),
    }
}
