use std::any::Any;
use std::rc::Rc;

use super::context::Context;
use super::{Block, Hook, block, hook};
use crate::error::Result;
use crate::model::{Draft, Model};
use crate::value::Value;
use crate::wit;

/// The provider block. Resources reach it through [`Context::provider`].
///
/// Keep what `configure` works out, such as a token or a cache, in fields marked `#[tf(skip)]`.
#[diagnostic::on_unimplemented(label = "write `impl Provider for {Self} {{}}`")]
pub trait Provider: Model {
    /// What to do at plan time when an argument depends on something not yet created.
    const WHEN_UNKNOWN: WhenUnknown = WhenUnknown::Continue;

    /// Checks what the field options cannot.
    fn validate(config: &Draft<Self>, ctx: &Context<Self>) -> Result {
        Ok(())
    }

    /// Runs once for each provider block, and only when every argument is known.
    async fn configure(&mut self, ctx: &Context<Self>) -> Result {
        Ok(())
    }
}

/// A component that leaves the provider block to the others, or has none.
impl Provider for () {}

/// See [`Provider::WHEN_UNKNOWN`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WhenUnknown {
    /// Plan all that does not call [`Context::provider`].
    Continue,
    /// The same, with a warning.
    Warn,
    Fail,
}

/// Access that a component asks for. `tfwasm install` shows it to the operator; it grants nothing.
///
/// Each constructor takes the argument of the `tfwasm grant` flag of the same name, and the reason for asking.
pub struct Grant(pub(crate) wit::GrantRequest);

macro_rules! grants {
    ($($flag:ident $kind:ident),*) => {
        impl Grant {$(
            pub fn $flag(target: &str, reason: &str) -> Self {
                Self(wit::GrantRequest { kind: wit::GrantKind::$kind, target: target.into(), reason: reason.into() })
            }
        )*}
    };
}

grants!(http Http, tcp Tcp, read Read, write Write, env Env, secret Secret);

pub(crate) struct ProviderType {
    pub block: Block,
    pub when_unknown: WhenUnknown,
    pub configure: Hook<Value, Rc<dyn Any>>,
}

impl ProviderType {
    pub fn new<P: Provider>() -> Self {
        Self {
            block: block!(P as Provider, "provider"),
            when_unknown: P::WHEN_UNKNOWN,
            configure: hook!(|config, ctx| {
                let mut provider = P::from_value(&config)?;
                provider.configure(ctx).await?;
                Ok(Rc::new(provider) as Rc<dyn Any>)
            }),
        }
    }
}
