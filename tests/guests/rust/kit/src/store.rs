use std::cell::RefCell;
use std::collections::BTreeMap;

use tfwasm_sdk::prelude::*;

use crate::Kit;

/// Keeps states for as long as the instance lives.
#[derive(Model)]
pub struct Memory {
    #[tf(validate = check::length(1..))]
    name: String,
    #[tf(skip)]
    states: RefCell<BTreeMap<String, Vec<u8>>>,
    #[tf(skip)]
    lock: RefCell<Option<String>>,
}

impl StateStore<Kit> for Memory {
    const TYPE_NAME: &str = "kit_memory";

    async fn read(&self, id: &str, _: &Context<Kit>) -> Result<Option<Vec<u8>>> {
        Ok(self.states.borrow().get(id).cloned())
    }

    async fn write(&self, id: &str, state: Vec<u8>, _: &Context<Kit>) -> Result {
        self.states.borrow_mut().insert(id.into(), state);
        Ok(())
    }

    async fn delete(&self, id: &str, _: &Context<Kit>) -> Result {
        self.states.borrow_mut().remove(id).map(drop).ok_or_else(Error::gone)
    }

    async fn ids(&self, _: &Context<Kit>) -> Result<Vec<String>> {
        Ok(self.states.borrow().keys().cloned().collect())
    }

    async fn lock(&self, id: &str, operation: &str, _: &Context<Kit>) -> Result<Option<String>> {
        match &mut *self.lock.borrow_mut() {
            Some(holder) => bail!("Locked by {holder}"),
            free => Ok(Some(free.insert(format!("{}/{id}/{operation}", self.name)).clone())),
        }
    }

    async fn unlock(&self, _: &str, lock_id: &str, _: &Context<Kit>) -> Result {
        self.lock.borrow_mut().take_if(|holder| holder == lock_id).map(drop).ok_or("That is not the lock".into())
    }
}
