use std::any::Any;
use std::cell::RefCell;
use std::rc::Rc;

use super::context::Context;
use super::provider::Provider;
use super::{Block, Hook, block, hook};
use crate::error::{Error, Result};
use crate::model::{Draft, Model};
use crate::value::Value;

/// A backend that the provider `P` supplies. Only experimental builds of Terraform use one.
///
/// `id` names a workspace. The SDK does the chunking.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a state store of the provider `{P}`",
    label = "write `impl StateStore<{P}> for {Self}`"
)]
pub trait StateStore<P: Provider = ()>: Model {
    const TYPE_NAME: &str;

    /// Runs once, before the other calls.
    async fn configure(&mut self, ctx: &Context<P>) -> Result {
        Ok(())
    }

    /// `None` for a state that does not exist.
    async fn read(&self, id: &str, ctx: &Context<P>) -> Result<Option<Vec<u8>>>;

    /// Called only with a whole state.
    async fn write(&self, id: &str, state: Vec<u8>, ctx: &Context<P>) -> Result;

    async fn delete(&self, id: &str, ctx: &Context<P>) -> Result;

    async fn ids(&self, ctx: &Context<P>) -> Result<Vec<String>>;

    /// Takes the lock and returns its id, or `None` if the store has no locks.
    async fn lock(&self, id: &str, operation: &str, ctx: &Context<P>) -> Result<Option<String>> {
        Ok(None)
    }

    async fn unlock(&self, id: &str, lock_id: &str, ctx: &Context<P>) -> Result {
        Ok(())
    }

    /// Checks what the field options cannot.
    fn validate(config: &Draft<Self>, ctx: &Context<P>) -> Result {
        Ok(())
    }
}

pub(crate) type Store = Rc<dyn Any>;

pub struct StateStoreType {
    pub(crate) block: Block,
    /// The store, and the agreed chunk size.
    pub(crate) configured: RefCell<Option<(Store, usize)>>,
    pub(crate) configure: Hook<Value, Store>,
    pub(crate) read: Hook<(Store, String), Option<Vec<u8>>>,
    pub(crate) write: Hook<(Store, String, Vec<u8>)>,
    pub(crate) delete: Hook<(Store, String)>,
    pub(crate) ids: Hook<Store, Vec<String>>,
    pub(crate) lock: Hook<(Store, String, String), Option<String>>,
    pub(crate) unlock: Hook<(Store, String, String)>,
}

impl StateStoreType {
    pub fn new<P: Provider, S: StateStore<P>>() -> Self {
        Self {
            block: block!(S as Settings, S::TYPE_NAME),
            configured: RefCell::new(None),
            configure: hook!(|config, ctx| {
                let mut store = S::from_value(&config)?;
                store.configure(ctx).await.map(|()| Rc::new(store) as Store)
            }),
            read: hook!(|(store, id), ctx| typed::<S>(&store)?.read(&id, ctx).await),
            write: hook!(|(store, id, state), ctx| typed::<S>(&store)?.write(&id, state, ctx).await),
            delete: hook!(|(store, id), ctx| typed::<S>(&store)?.delete(&id, ctx).await),
            ids: hook!(|store, ctx| typed::<S>(&store)?.ids(ctx).await),
            lock: hook!(|(store, id, operation), ctx| typed::<S>(&store)?.lock(&id, &operation, ctx).await),
            unlock: hook!(|(store, id, lock_id), ctx| typed::<S>(&store)?.unlock(&id, &lock_id, ctx).await),
        }
    }
}

fn typed<S: 'static>(store: &Store) -> Result<&S> {
    store.downcast_ref().ok_or_else(|| Error::new("The state store is of another type"))
}
