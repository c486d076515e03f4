//! Texts that a guest has in place of the real ones, and that must not pass for data: Go's name for the system, which is fixed
//! when a provider is built, and a secret's placeholder.

use memchr::memmem;
use tfwasm_contract::wit::Value;

use crate::capabilities::texts_in;
use crate::monitor::{Denial, Monitor};
use crate::{Permit, lock};

const GOOS: &str = "wasip1";
/// A longer text is rather a document that the provider has fetched.
const MAX_NAME_OR_URL: usize = 256;
const NOT_THE_MACHINES: &str = "runtime.GOOS and GOARCH are not the machine's, and no grant changes them. Give the system in the \
    configuration, if the provider takes it, or run the provider natively";

#[derive(PartialEq)]
pub(crate) enum StandIn {
    Platform,
    Secret(String),
}

pub(crate) fn found_in(value: &Value, permit: &Permit) -> Vec<StandIn> {
    let Value::Msgpack(bytes) = value else { return Vec::new() };
    let secrets = permit.secrets.variables.iter().filter(|variable| variable.placeholders.finds(bytes));
    let platform = with_the_platform(value).next().map(|_| StandIn::Platform);
    secrets.map(|variable| StandIn::Secret(variable.name.clone())).chain(platform).collect()
}

fn with_the_platform(value: &Value) -> impl Iterator<Item = &[u8]> {
    let count = |bytes: &[u8], word: &str| memmem::find_iter(bytes, word).count();
    let is_gos = move |text: &&[u8]| count(text, GOOS) > count(text, "wasm32-wasip1");
    matches!(value, Value::Msgpack(bytes) if memmem::find(bytes, GOOS.as_bytes()).is_some())
        .then(|| texts_in(value))
        .into_iter()
        .flatten()
        .filter(is_gos)
}

/// Tells of those in `result` that neither the call nor the `provider` block was `given`. Returns what puts it in doubt.
pub(crate) fn judge(result: &Value, given: &[StandIn], monitor: &Monitor) -> Option<Denial> {
    let (permit, mut doubt) = (monitor.permit(), None);
    let is_configured = |it: &StandIn| lock(&permit.configuration).iter().any(|all| found_in(all, permit).contains(it));
    for found in found_in(result, permit).iter().filter(|it| !given.contains(it) && !is_configured(it)) {
        match found {
            StandIn::Secret(name) => monitor.warn(
                &format!("A result holds the placeholder of {name}"),
                format!(
                    "The provider never has the value. If the result needs it, revoke --secret and grant --env {name}."
                ),
            ),
            StandIn::Platform if !monitor.runnable().is_go() => {}
            StandIn::Platform if with_the_platform(result).any(|text| text.len() <= MAX_NAME_OR_URL) => {
                let attempt = format!("return a text with {GOOS} in it");
                doubt = Some(Denial::new("the name of this system", attempt, format!("its {NOT_THE_MACHINES}")));
            }
            StandIn::Platform => monitor.note_once([GOOS], || {
                (format!("returned a long text with {GOOS} in it"), format!("Its {NOT_THE_MACHINES}."))
            }),
        }
    }
    doubt
}
