use std::any::Any;
use std::cell::RefCell;
use std::time::Duration;

use super::context::Context;
use super::provider::Provider;
use super::{Block, Hook, block, hook};
use crate::error::Result;
use crate::model::{Draft, Model};
use crate::value::Value;

/// An ephemeral resource of the provider `P`: a value that lasts for one run and is never stored.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an ephemeral resource of the provider `{P}`",
    label = "write `impl Ephemeral<{P}> for {Self}`"
)]
pub trait Ephemeral<P: Provider = ()>: Model {
    const TYPE_NAME: &str;

    /// Fills in the computed fields.
    async fn open(&mut self, ctx: &Context<P>) -> Result;

    /// How long after `open` or `renew` to renew the value, if it is still in use.
    fn renew_after(&self) -> Option<Duration> {
        None
    }

    /// Extends the lease. Later calls see changes to `self`, `#[tf(skip)]` fields too, but the configuration does not.
    async fn renew(&mut self, ctx: &Context<P>) -> Result {
        Ok(())
    }

    async fn close(&mut self, ctx: &Context<P>) -> Result {
        Ok(())
    }

    /// Checks what the field options cannot.
    fn validate(config: &Draft<Self>, ctx: &Context<P>) -> Result {
        Ok(())
    }
}

/// An open object, and when to renew it.
pub(crate) type Lease = (Value, Option<Duration>);

pub struct EphemeralType {
    pub(crate) block: Block,
    pub(crate) open: Hook<Value, Lease>,
    pub(crate) renew: Hook<Value, Lease>,
    pub(crate) close: Hook<Value>,
    /// The open objects, by their tickets.
    pub(crate) leases: RefCell<Vec<(String, Box<dyn Any>)>>,
}

impl EphemeralType {
    pub fn new<P: Provider, E: Ephemeral<P>>() -> Self {
        Self {
            block: block!(E as Query, E::TYPE_NAME),
            open: hook!(|config, ctx| {
                let mut object = E::from_value(&config)?;
                object.open(ctx).await.map(|()| keep(object, ctx))
            }),
            renew: hook!(|open, ctx| {
                let mut object = kept::<P, E>(&open, ctx)?;
                let (outcome, lease) = (object.renew(ctx).await, keep(object, ctx));
                outcome.map(|()| lease)
            }),
            close: hook!(|open, ctx| kept::<P, E>(&open, ctx)?.close(ctx).await),
            leases: RefCell::default(),
        }
    }
}

fn keep<P: Provider, E: Ephemeral<P>>(object: E, ctx: &Context<P>) -> Lease {
    let lease = (object.to_value(), object.renew_after());
    ctx.call.lease.replace(Some(Box::new(object)));
    lease
}

/// After a crash, which the user has been told of, only the attributes are left.
fn kept<P: Provider, E: Ephemeral<P>>(open: &Value, ctx: &Context<P>) -> Result<E> {
    ctx.call.lease.take().and_then(|object| object.downcast().ok()).map_or_else(|| E::from_value(open), |it| Ok(*it))
}
