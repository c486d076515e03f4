//! The signs that a guest has used a secret's placeholder for the value, where the host could not fill it in.

use tfwasm_policy::Phase;

use crate::monitor::Monitor;

/// A provider that signs with a secret, or checks its form, fails without its placeholder ever being seen.
pub(crate) fn notice_failure(monitor: &Monitor) {
    for name in unsent(monitor) {
        monitor.hint_cause(format!("tfwasm has not sent the secret {name}"), why_unsent(name));
    }
}

/// Or what it applies or answers rests on the placeholder.
pub(crate) fn notice_end(monitor: &Monitor) {
    let has_worked = monitor.phase() == Phase::Apply || monitor.lookups().has_answered;
    for name in unsent(monitor).filter(|_| has_worked) {
        monitor
            .note_once([format!("unsent {name}")], || (format!("did without the value of {name}"), why_unsent(name)));
    }
}

/// For a `deed` by which bytes leave unread.
pub(crate) fn notice_outlet(monitor: &Monitor, deed: &str) {
    for name in read(monitor) {
        monitor.note_once([format!("{deed} with {name}")], || {
            let advice = format!("If the value was to go there, revoke --secret and grant --env {name}.");
            (format!("{deed}, and has only a placeholder for {name}"), advice)
        });
    }
}

fn read(monitor: &Monitor) -> impl Iterator<Item = &String> {
    let names = monitor.permit().secrets.variables.iter().map(|variable| &variable.name);
    names.filter(|name| {
        let read = &monitor.lookups().read;
        read.is_scanned || read.names.contains(*name)
    })
}

fn unsent(monitor: &Monitor) -> impl Iterator<Item = &String> {
    read(monitor).filter(|name| !monitor.permit().secrets.was_sent(name))
}

fn why_unsent(name: &str) -> String {
    format!(
        "The provider read {name} and was given a placeholder, which no request has carried since. --secret cannot \
         work if the provider signs with the value, checks its form, or sends it other than by HTTP. Then revoke it, \
         and grant --env {name}."
    )
}
