//! The providers that `install` has pinned, which no `.tfwasm.toml` decides.

use anyhow::Result;
use tfwasm_contract::Address;

use super::Pin;
use crate::Project;

impl Project {
    /// An entry of the file takes the place of one.
    pub fn pins(&self) -> Result<Vec<Pin>> {
        Ok(self.fence()?.pins.iter().filter(|pin| !self.file.decides(&pin.address)).cloned().collect())
    }

    /// The one that holds for `address`, under either CLI.
    pub fn pin_of(&self, address: &Address) -> Result<Option<Pin>> {
        let pins = self.pins()?;
        Ok(pins.iter().find(|pin| self.names_pinned_by(pin, &pins).iter().any(|name| address.covers(name))).cloned())
    }

    /// What each CLI calls its provider, unless something else decides that name.
    pub(super) fn names_pinned_by(&self, pin: &Pin, all: &[Pin]) -> Vec<Address> {
        let is_free = |twin: &Address| !self.file.decides(twin) && all.iter().all(|other| other.address != *twin);
        pin.address.qualified().into_iter().chain(pin.address.in_the_other_registry().filter(is_free)).collect()
    }

    /// The locked providers that it holds for.
    pub fn locked_under(&self, pin: &Pin) -> Result<Vec<Address>> {
        let names = self.names_pinned_by(pin, &self.pins()?).into_iter();
        Ok(names.filter(|name| self.lock.providers.contains_key(name)).collect())
    }

    /// The pins, with `new` in the place of its provider's. That of the other registry stays only while it is locked too.
    pub fn pins_with(&self, new: Pin) -> Result<Vec<Pin>> {
        let twin = new.address.in_the_other_registry().filter(|twin| !self.lock.providers.contains_key(twin));
        let mut pins = self.pins()?;
        pins.retain(|pin| !pin.address.overlaps(&new.address) && Some(&pin.address) != twin.as_ref());
        pins.push(new);
        pins.sort_by(|a, b| a.address.cmp(&b.address));
        Ok(pins)
    }
}
