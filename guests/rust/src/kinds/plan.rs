use std::ops::{Deref, DerefMut};

use super::resource::Change;
use crate::engine::compare::{Pattern, equivalent};
use crate::error::{Result, Step};
use crate::model::{Attribute, Draft, Field, Model};
use crate::value::Value;

/// The plan for one object. It dereferences to the planned state.
///
/// Only computed fields may be set. Terraform plans again during apply, and known values must come out the same.
pub struct Plan<R> {
    planned: Draft<R>,
    config: Draft<R>,
    prior: Option<R>,
    prior_value: Value,
    replacements: Vec<Vec<Step>>,
}

impl<R: Model> Plan<R> {
    pub(crate) fn new(Change { config, prior, planned, replacements }: Change) -> Result<Self> {
        let (planned, config) = (Draft::new(planned), Draft::new(config));
        Ok(Self { planned, config, prior: Option::from_value(&prior)?, prior_value: prior, replacements })
    }

    pub(crate) fn into_change(self) -> Change {
        let Self { planned, config, prior_value, replacements, .. } = self;
        Change { config: config.value, prior: prior_value, planned: planned.value, replacements }
    }

    /// The object as it is, or `None` for a create.
    pub fn prior(&self) -> Option<&R> {
        self.prior.as_ref()
    }

    /// What the user wrote, write-only values included.
    pub fn config(&self) -> &Draft<R> {
        &self.config
    }

    /// Whether the field differs from the prior state, or may once it is known.
    pub fn changes<T>(&self, field: Field<R, T>) -> bool {
        let (before, after) = (&self.prior_value[field.as_ref()], self.value(field));
        R::SCHEMA.member(field.as_ref()).is_some_and(|member| !equivalent(member, before, after))
    }

    /// Whether the object is to be replaced because of a change to its arguments.
    pub fn replaces(&self) -> bool {
        !self.replacements.is_empty()
    }

    /// Replaces the object if this field changes. An argument does not change just because an update makes its
    /// computed parts unknown.
    pub fn replace_on<T>(&mut self, field: Field<R, T>) {
        let is_untouched_argument = R::SCHEMA.member(field.as_ref()).is_some_and(|member| {
            member.is_configurable()
                && !self.value(field).is_known()
                && Pattern::Config.fits(member, self.config.value(field), &self.prior_value[member.name])
        });
        if self.prior.is_some() && self.changes(field) && !is_untouched_argument {
            self.replacements.push(vec![Step::Attribute(field.as_ref().to_owned())]);
        }
    }

    /// Shows a computed field as "known after apply".
    pub fn set_unknown<T>(&mut self, field: Field<R, T>) {
        self.set_value(field, Value::UNKNOWN);
    }
}

impl<R> Deref for Plan<R> {
    type Target = Draft<R>;

    fn deref(&self) -> &Draft<R> {
        &self.planned
    }
}

impl<R> DerefMut for Plan<R> {
    fn deref_mut(&mut self) -> &mut Draft<R> {
        &mut self.planned
    }
}
