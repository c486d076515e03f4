//! Environment variables: a guest sees those that were granted.

use std::env;

use tfwasm_policy::{Grant, Refusal, RuleKind};
use wasmtime_wasi::WasiCtxBuilder;

use super::{Broker, Import, Shared};
use crate::Permit;
use crate::monitor::{Denial, Monitor};

pub(super) struct Variables;

impl Broker for Variables {
    const IMPORTS: &[Import] = &[("wasi:cli/environment", "", |_| Ok(()))];

    fn new(shared: &Shared, wasi: &mut WasiCtxBuilder) -> Variables {
        wasi.envs(&visible_variables(shared.monitor.permit()));
        Variables
    }
}

/// Exactly what a guest sees, sorted by name.
pub fn visible_variables(Permit { grants, secrets, .. }: &Permit) -> Vec<(String, String)> {
    // WASI can carry only Unicode.
    let all = env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    let visible = all.filter_map(|(name, value)| match secrets.placeholder(&name) {
        Some(placeholder) => Some((name, placeholder.to_owned())),
        None => grants.shows_variable(&name).then(|| (name, secrets.redact(value))),
    });
    let mut variables: Vec<_> = visible.collect();
    variables.sort();
    variables
}

/// The host cannot see a guest look for a variable. It can see an error that names one which is set and hidden.
pub(crate) fn notice_error(monitor: &Monitor, message: &str) {
    let words = message.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let visible = visible_variables(monitor.permit());
    let is_shown = |name: &str| visible.iter().any(|(shown, _)| shown == name);
    let names = words.filter(|word| word.len() > 2 && !word.contains(char::is_lowercase)).take(1000);
    for name in names.filter(|name| env::var_os(name).is_some() && !is_shown(name)) {
        if let Ok(grant) = Grant::parse(RuleKind::Env, name) {
            let attempt = format!("read the variable {name}, which its error mentions");
            monitor.hint(Denial::refused(format!("the variable {name}"), attempt, Refusal::NotGranted).needing(grant));
        }
    }
}
