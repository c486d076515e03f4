//! The providers that `install` has pinned, which no `.tfwasm.toml` decides.

use anyhow::Result;
use tfwasm_contract::Address;

use super::{FENCE_FILES, Pin};
use crate::Project;
use crate::lock_file::NAME as LOCK_FILE;

impl Project {
    /// An entry of the file takes the place of one.
    pub fn pins(&self) -> Result<Vec<Pin>> {
        Ok(self.fence()?.pins.iter().filter(|pin| !self.file.decides(&pin.address)).cloned().collect())
    }

    /// The one that holds for `address`, under either CLI.
    pub fn pin_of(&self, address: &Address) -> Result<Option<Pin>> {
        let pins = self.pins()?;
        Ok(pins.iter().find(|pin| self.names_pinned_by(pin, &pins).contains(address)).cloned())
    }

    /// Its address, and then what the other CLI calls its provider, unless something else decides that.
    pub fn names_pinned_by(&self, pin: &Pin, all: &[Pin]) -> Vec<Address> {
        let is_free = |twin: &Address| !self.file.decides(twin) && all.iter().all(|other| other.address != *twin);
        [pin.address.clone()].into_iter().chain(pin.address.in_the_other_registry().filter(is_free)).collect()
    }

    /// The pins, with `new` in the place of those that `replaced` stands for. One that says as much already stays, so
    /// that a teammate on the other CLI changes nothing.
    pub fn pins_with(&self, new: Pin, replaced: &Address) -> Result<Vec<Pin>> {
        let mut pins = self.pins()?;
        let is_alike = |pin: &Pin| pin.is_of(&new.version, &new.hash);
        pins.retain(|pin| !replaced.covers(&pin.address) || is_alike(pin));
        if !pins.iter().any(|pin| is_alike(pin) && self.names_pinned_by(pin, &pins).contains(&new.address)) {
            pins.push(new);
            pins.sort_by(|a, b| a.address.cmp(&b.address));
        }
        Ok(pins)
    }

    pub(super) fn pin_faults(&self, pins: &[Pin]) -> Vec<String> {
        let is_broken = |pin: &&Pin| {
            let names = self.names_pinned_by(pin, pins);
            let locked = Vec::from_iter(names.iter().filter_map(|name| self.lock.providers.get(name)));
            locked.is_empty() || locked.iter().any(|it| it.version != pin.version || it.hashes != [pin.hash.clone()])
        };
        let describe = |Pin { address, version, .. }: &Pin| {
            format!(
                "{address} is pinned to one package of {version} in {}, and not in {LOCK_FILE}. {}",
                FENCE_FILES[1],
                advice(address)
            )
        };
        pins.iter().filter(is_broken).map(describe).collect()
    }
}

pub(super) fn advice(address: &Address) -> String {
    format!("Run `tfwasm install --relock` here, or leave the sandbox with `tfwasm uninstall {address} --only-here`")
}
