//! Write a Terraform or OpenTofu provider as a WebAssembly component.
//!
//! One struct is both the schema and the model. The SDK validates, plans and upgrades from it, and your code sees
//! plain Rust values:
//!
//! ```
//! use tfwasm_sdk::prelude::*;
//!
//! /// A greeting that is worked out once.
//! #[derive(Model)]
//! struct Greeting {
//!     /// Who is greeted.
//!     #[tf(replace, validate = check::length(1..))]
//!     name: String,
//!     #[tf(computed)]
//!     text: String,
//! }
//!
//! impl Resource for Greeting {
//!     const TYPE_NAME: &str = "hello_greeting";
//!
//!     async fn create(&mut self, _: &Context) -> Result {
//!         self.text = format!("Hello, {}!", self.name);
//!         Ok(())
//!     }
//!
//!     async fn delete(&mut self, _: &Context) -> Result {
//!         Ok(())
//!     }
//! }
//!
//! export! { resources: [Greeting] }
//! # fn main() {}
//! ```
//!
//! `tfwasm build` turns the crate into a component.

#![allow(async_fn_in_trait, reason = "a component has one thread, so no future needs to be Send")]

// So that the derives work in this crate's own tests.
#[cfg(test)]
extern crate self as tfwasm_sdk;

// The layers, from the bottom. A module imports only from those before it, and never through the re-exports below:
// wit, error, value, wire, platform, fs, call, model, check, engine, upgrade, kinds, serve, testing.
mod call;
pub mod check;
mod engine;
mod error;
pub mod fs;
#[allow(unused_variables, reason = "the parameters of default methods are documentation")]
mod kinds;
mod model;
mod platform;
mod serve;
#[cfg(not(target_family = "wasm"))]
pub mod testing;
mod upgrade;
pub mod value;
mod wire;
#[doc(hidden)]
pub mod wit;

pub use error::{Deferral, Error, Result, ResultExt};
#[cfg(feature = "http")]
pub use http;
pub use kinds::action::{Action, Progress};
pub use kinds::context::Context;
pub use kinds::data_source::DataSource;
pub use kinds::ephemeral::Ephemeral;
pub use kinds::list::{List, Results};
pub use kinds::migration::{MoveSource, Stored};
pub use kinds::plan::Plan;
pub use kinds::provider::{Grant, Provider, WhenUnknown};
pub use kinds::resource::{MoveFrom, PlanDestroy, Resource};
pub use kinds::state_store::StateStore;
/// Records go to `TF_LOG`, with their key-value pairs as fields.
pub use log;
pub use model::{Attribute, Draft, Field, Model, Set, Timeouts};
pub use platform::Finished;
pub use serve::Component;
pub use tfwasm_sdk_macros::{Choice, Model, export, function};
pub use upgrade::Upgrade;
pub use value::{Dynamic, Number, Type, Value};

/// What most providers need: `use tfwasm_sdk::prelude::*`.
pub mod prelude {
    #[cfg(feature = "http")]
    pub use crate::http;
    pub use crate::{
        Action, Attribute, Choice, Context, DataSource, Deferral, Draft, Dynamic, Ephemeral, Error, Grant, List, Model,
        MoveFrom, MoveSource, Number, Plan, PlanDestroy, Progress, Provider, Resource, Result, ResultExt, Results, Set,
        StateStore, Stored, Timeouts, Value, WhenUnknown, bail, check, export, function, log,
    };
}

/// What the macros' output refers to.
#[doc(hidden)]
pub mod __private {
    pub use crate::kinds::action::ActionType;
    pub use crate::kinds::data_source::DataSourceType;
    pub use crate::kinds::ephemeral::EphemeralType;
    pub use crate::kinds::function::{Function, FunctionType, Output};
    pub use crate::kinds::list::ListType;
    pub use crate::kinds::resource::{Optional, ResourceType, Unimplemented};
    pub use crate::kinds::state_store::StateStoreType;
    pub use crate::model::changes::{Change, ChangeKind, Form, convert, expect_no_changes, old_type};
    pub use crate::model::schema::{Member, Nesting, Rule, Schema, Shape};
    pub use crate::model::{expect_object, read_choice, read_field};
    pub use crate::serve::Exported;
}
