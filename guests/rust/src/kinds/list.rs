use std::marker::PhantomData;

use super::context::Context;
use super::provider::Provider;
use super::resource::Resource;
use super::{Block, Hook, Pending, block, hook};
use crate::error::{Error, Kind, Result};
use crate::model::{Draft, Model};
use crate::value::Value;

/// A search for existing objects, for `terraform query`. The model is the `config` block of a `list` block.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a list of the provider `{P}`",
    label = "write `impl List<{P}> for {Self}`"
)]
pub trait List<P: Provider = ()>: Model {
    /// What is listed. It gives the list its name, and needs an identity.
    type Resource: Resource<P>;

    async fn list(&self, results: &mut Results<Self::Resource>, ctx: &Context<P>) -> Result;

    /// Checks what the field options cannot.
    fn validate(config: &Draft<Self>, ctx: &Context<P>) -> Result {
        Ok(())
    }
}

/// Where a [`List`] sends what it finds.
pub struct Results<R> {
    sink: Sink,
    resource: PhantomData<R>,
}

/// Takes a display name and an object, and says whether the CLI wants more.
type Deliver = Box<dyn Fn(String, Value) -> Pending<'static, Result<bool>>>;

pub(crate) struct Sink {
    pub wants_objects: bool,
    pub remaining: u64,
    pub deliver: Deliver,
}

impl<R: Model> Results<R> {
    /// Sends one result. Once the CLI has enough, this is an error: pass it on with `?`, and nobody sees it.
    pub async fn send(&mut self, display_name: impl Into<String>, object: &R) -> Result {
        if self.sink.remaining > 0 {
            let wants_more = (self.sink.deliver)(display_name.into(), object.to_value()).await?;
            self.sink.remaining = if wants_more { self.sink.remaining - 1 } else { 0 };
        }
        if self.sink.remaining == 0 { Err(Error::new("The list is full").with_kind(Kind::Enough)) } else { Ok(()) }
    }

    /// Whether whole objects are wanted. If not, only their identity fields need values.
    pub fn wants_objects(&self) -> bool {
        self.sink.wants_objects
    }

    /// How many more results the CLI will take.
    pub fn remaining(&self) -> u64 {
        self.sink.remaining
    }
}

pub struct ListType {
    pub(crate) block: Block,
    pub(crate) list: Hook<(Value, Sink)>,
}

impl ListType {
    pub fn new<P: Provider, L: List<P>>() -> Self {
        const { <L::Resource as Model>::SCHEMA.check_listable() };
        Self {
            block: block!(L as Settings, <L::Resource as Resource<P>>::TYPE_NAME),
            list: hook!(|(config, sink), ctx| {
                L::from_value(&config)?.list(&mut Results { sink, resource: PhantomData }, ctx).await
            }),
        }
    }
}
