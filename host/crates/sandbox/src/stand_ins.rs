//! Go's name for the system is fixed when a provider is built, and is not the machine's.

use std::sync::atomic::Ordering::Relaxed;

use memchr::memmem;
use tfwasm_contract::wit::Value;

use crate::Permit;
use crate::capabilities::texts_in;
use crate::monitor::Denial;

const GOOS: &str = "wasip1";
/// A longer text is rather a document that the provider has fetched.
const MAX_NAME_OR_URL: usize = 256;

pub(crate) fn names_the_platform(value: &Value) -> bool {
    let holds_it = |bytes: &[u8]| memmem::find(bytes, GOOS.as_bytes()).is_some();
    let is_rusts = |text: &[u8]| memmem::find(text, b"wasm32-wasip1").is_some();
    matches!(value, Value::Msgpack(bytes) if holds_it(bytes))
        && texts_in(value).any(|text| text.len() <= MAX_NAME_OR_URL && holds_it(text) && !is_rusts(text))
}

/// For a result that has the name, though no configuration or state had.
pub(crate) fn platform_in(result: &Value, permit: &Permit) -> Option<Denial> {
    let reason = "a component's runtime.GOOS and GOARCH are not the machine's, and no grant changes them. Give the system in \
                  the configuration, if the provider takes it, or run the provider natively";
    let denial = || Denial::new("the name of this system", format!("return a text with {GOOS} in it"), reason);
    (!permit.was_given_the_platform.load(Relaxed) && names_the_platform(result)).then(denial)
}
