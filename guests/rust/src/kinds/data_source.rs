use super::context::Context;
use super::provider::Provider;
use super::{Block, Hook, block, hook};
use crate::error::Result;
use crate::model::{Draft, Model};
use crate::value::Value;

/// A data source of the provider `P`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a data source of the provider `{P}`",
    label = "write `impl DataSource<{P}> for {Self}`"
)]
pub trait DataSource<P: Provider = ()>: Model {
    const TYPE_NAME: &str;

    /// Fills in the computed fields.
    async fn read(&mut self, ctx: &Context<P>) -> Result;

    /// Checks what the field options cannot.
    fn validate(config: &Draft<Self>, ctx: &Context<P>) -> Result {
        Ok(())
    }
}

pub struct DataSourceType {
    pub(crate) block: Block,
    pub(crate) read: Hook<Value, Value>,
}

impl DataSourceType {
    pub fn new<P: Provider, D: DataSource<P>>() -> Self {
        Self {
            block: block!(D as Query, D::TYPE_NAME),
            read: hook!(|config, ctx| {
                let mut object = D::from_value(&config)?;
                object.read(ctx).await.map(|()| object.to_value())
            }),
        }
    }
}
