use crate::error::Result;
use crate::model::{Attribute, Model};
use crate::value::Value;
use crate::wit;

/// An object as an earlier schema, or another type, stored it. Its attributes take a type when they are read.
pub struct Stored(pub(crate) Value);

impl Stored {
    pub(crate) fn parse(raw: &wit::RawState) -> Result<Self> {
        Ok(Self(match raw {
            wit::RawState::Json(json) => Value::from_json(json)?,
            wit::RawState::Flatmap(entries) => Value::from_flatmap(entries),
        }))
    }

    /// Reads an attribute. Ask for an `Option` if it may be null or absent.
    pub fn get<T: Attribute>(&self, name: impl AsRef<str>) -> Result<T> {
        let value = self.0[name.as_ref()].clone();
        value.conform(&T::ty()).and_then(|value| T::from_value(&value)).map_err(|error| error.at(name))
    }

    pub fn set(&mut self, name: impl AsRef<str>, value: impl Into<Value>) {
        self.0.set(name.as_ref(), value);
    }

    pub fn rename(&mut self, old: &str, new: impl AsRef<str>) {
        let value = self.0.take(old);
        self.set(new, value);
    }

    /// Reads the whole object, into a model of the old schema, say.
    pub fn read<M: Model>(&self) -> Result<M> {
        M::from_value(&self.0.clone().conform(&M::ty())?)
    }

    /// Replaces the whole object.
    pub fn write(&mut self, object: &impl Model) {
        self.0 = object.to_value();
    }
}

/// The object that a `moved` block starts from. See [`MoveFrom`](crate::MoveFrom).
#[non_exhaustive]
pub struct MoveSource {
    /// `host/namespace/type` from Terraform. OpenTofu 1.11 spells it otherwise, so prefer to go by `type_name`.
    pub provider: String,
    pub type_name: String,
    pub version: i64,
    pub state: Stored,
    pub identity: Option<Stored>,
    pub identity_version: i64,
}
