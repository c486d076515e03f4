//! The traits that authors implement, one for each kind of thing that a provider offers.
//!
//! Beside each trait is its erased form: plain functions over [`Value`]. The code that serves the protocol uses only
//! those, so it is compiled once and not once for each type.
//!
//! `Context` is here too, because the traits take it and its methods are bounded by them.

pub(crate) mod action;
pub(crate) mod context;
pub(crate) mod data_source;
pub(crate) mod ephemeral;
pub(crate) mod function;
pub(crate) mod list;
pub(crate) mod migration;
pub(crate) mod plan;
pub(crate) mod provider;
pub(crate) mod resource;
pub(crate) mod state_store;

use std::cell::OnceCell;
use std::pin::Pin;
use std::rc::Rc;

use crate::call::Call;
use crate::error::Result;
use crate::model::schema::Schema;
use crate::model::{Model, Role};
use crate::upgrade::History;
use crate::value::{Type, Value};
use crate::{wire, wit};

pub(crate) type Pending<'a, T> = Pin<Box<dyn Future<Output = T> + 'a>>;
pub(crate) type Hook<In, Out = ()> = fn(In, Rc<Call>) -> Pending<'static, Result<Out>>;

/// What every kind with a block has.
pub(crate) struct Block {
    pub name: &'static str,
    pub role: Role,
    pub schema: &'static Schema,
    pub validate: fn(Value, Rc<Call>) -> Result,
    pub history: Option<History>,
    ty: OnceCell<Type>,
}

impl Block {
    pub fn new<M: Model>(name: &'static str, role: Role, validate: fn(Value, Rc<Call>) -> Result) -> Self {
        Self { name, role, schema: M::SCHEMA, validate, history: History::of::<M>(), ty: OnceCell::new() }
    }

    pub fn ty(&self) -> &Type {
        self.ty.get_or_init(|| self.schema.ty())
    }

    pub fn former_types(&self) -> impl Iterator<Item = &'static str> {
        self.history.into_iter().flat_map(History::former_types)
    }

    pub fn decode(&self, value: &wit::Value) -> Result<Value> {
        wire::decode(value, self.ty())
    }

    /// As `decode`, for a block that the user may leave out altogether.
    pub fn decode_config(&self, config: &wit::Value) -> Result<Value> {
        self.decode(config).map(|config| if config.is_null() { Value::Map(Default::default()) } else { config })
    }

    pub fn encode(&self, value: &Value) -> Result<wit::Value> {
        wire::encode(value, self.ty())
    }
}

/// The [`Block`] of `$model`, which is checked for its role when it is compiled.
macro_rules! block {
    ($model:ident as $role:ident, $name:expr) => {{
        const { <$model as crate::model::Model>::SCHEMA.check_role(crate::model::Role::$role) };
        crate::kinds::Block::new::<$model>($name, crate::model::Role::$role, |config, call| {
            $model::validate(&crate::model::Draft::new(config), &crate::kinds::context::Context::new(call))
        })
    }};
}

/// A [`Hook`] that runs `$body` with the call's [`Context`](crate::Context).
macro_rules! hook {
    (|$input:pat_param, $context:ident| $body:expr) => {
        |$input, call| {
            Box::pin(async move {
                let $context = &crate::kinds::context::Context::<P>::new(call);
                $body
            })
        }
    };
}

use {block, hook};
