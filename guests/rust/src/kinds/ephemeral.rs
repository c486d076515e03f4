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

    /// Extends the lease. Later calls see changes to `self`, but the configuration does not.
    ///
    /// `#[tf(skip)]` fields start afresh in every call. Keep what `renew` or `close` needs, such as the id of a lease,
    /// with [`Context::set_private`].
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
}

impl EphemeralType {
    pub fn new<P: Provider, E: Ephemeral<P>>() -> Self {
        Self {
            block: block!(E as Query, E::TYPE_NAME),
            open: hook!(|config, ctx| {
                let mut object = E::from_value(&config)?;
                object.open(ctx).await.map(|()| (object.to_value(), object.renew_after()))
            }),
            renew: hook!(|open, ctx| {
                let mut object = E::from_value(&open)?;
                object.renew(ctx).await.map(|()| (object.to_value(), object.renew_after()))
            }),
            close: hook!(|open, ctx| E::from_value(&open)?.close(ctx).await),
        }
    }
}
