use super::context::Context;
use super::provider::Provider;
use super::{Block, Hook, Pending, block, hook};
use crate::error::Result;
use crate::model::{Draft, Model};
use crate::value::Value;

/// An action of the provider `P`: a side effect that leaves no state.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an action of the provider `{P}`",
    label = "write `impl Action<{P}> for {Self}`"
)]
pub trait Action<P: Provider = ()>: Model {
    const TYPE_NAME: &str;

    async fn invoke(&self, progress: &Progress, ctx: &Context<P>) -> Result;

    /// Warns about the action, or refuses it, at plan time.
    async fn plan(config: &Draft<Self>, ctx: &Context<P>) -> Result {
        Ok(())
    }

    /// Checks what the field options cannot.
    fn validate(config: &Draft<Self>, ctx: &Context<P>) -> Result {
        Ok(())
    }
}

/// Shows the user how an [`Action`] is going.
pub struct Progress(pub(crate) Box<dyn Fn(String) -> Pending<'static, ()>>);

impl Progress {
    pub async fn send(&self, message: impl Into<String>) {
        (self.0)(message.into()).await;
    }
}

pub struct ActionType {
    pub(crate) block: Block,
    pub(crate) plan: Hook<Value>,
    pub(crate) invoke: Hook<(Value, Progress)>,
}

impl ActionType {
    pub fn new<P: Provider, A: Action<P>>() -> Self {
        Self {
            block: block!(A as Action, A::TYPE_NAME),
            plan: hook!(|config, ctx| A::plan(&Draft::new(config), ctx).await),
            invoke: hook!(|(config, progress), ctx| A::from_value(&config)?.invoke(&progress, ctx).await),
        }
    }
}
