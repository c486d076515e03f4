//! Judges each of a guest's requests.

use std::net::IpAddr;

use http::Method;
use tfwasm_contract::text;
use tfwasm_policy::audit::Event;
use tfwasm_policy::{Destination, Grant, Phase, PostUrl, Refusal, Rule};

use super::request::{Head, METHOD_BYTES, Route};
use super::secrets::{Watch, fill};
use crate::capabilities::network::{Failure, address_needs, grant};
use crate::monitor::{Denial, Monitor};

/// Fills in the secrets of a request that is allowed. `body` is given if all of it is at hand.
pub(crate) fn admit(
    monitor: &Monitor,
    route: &Route,
    head: &mut Head,
    body: Option<&mut Vec<u8>>,
) -> Result<Watch, Failure> {
    if let Some(socket) = &route.socket {
        return socket.admit_request(monitor, head).map(|()| Watch::default());
    }
    let (phase, path) = (monitor.phase(), head.path().to_owned());
    let url = format!("{}{path}", head.origin);
    let record = |method: &Method, is_allowed, needs: &dyn Fn() -> Vec<Grant>| {
        monitor.audit(|| Event {
            method: Some(text::clip(method.as_str(), METHOD_BYTES).into()),
            ..Event::access("http", &url, is_allowed, &needs())
        })
    };
    let Some(method) = head.effective_method() else {
        record(&head.method, false, &Vec::new);
        let reason = "its method, or the one in a method-override header, is unclear";
        monitor.deny_and_doubt(Denial::new(&head.origin, format!("send a request to {}", head.origin), reason));
        return Err(Failure::REFUSED);
    };
    // Anything may pass through a WebSocket.
    let judged = if head.is_websocket && method == Method::GET { Method::POST } else { method.clone() };
    let reads = matches!(judged, Method::GET | Method::HEAD);
    // Reads go on until apply, so that the provider comes to its other variables too.
    if monitor.is_stopped() && (phase == Phase::Apply || !reads) {
        record(&method, false, &Vec::new);
        return Err(Failure::STOPPED);
    }
    let attempt = if head.is_websocket { format!("open a WebSocket to {url}") } else { format!("send {method} {url}") };
    let plan_post = |to: &Destination| {
        (judged == Method::POST && phase == Phase::Plan).then(|| PostUrl::parse(&format!("{to}{path}")).ok()).flatten()
    };

    let mut origins = vec![head.origin.clone()];
    origins.extend([&route.to].into_iter().chain(&route.through).filter(|to| **to != head.origin).cloned());
    let verdict = |to: &Destination| monitor.grants().check_request(to, &judged, &path, phase);
    origins.retain(|to| !route.is_unrestricted || verdict(to) != Err(Refusal::NotGranted));
    let mut refusals = origins.iter().filter_map(|to| Some((to, verdict(to).err()?))).peekable();
    let outcome = refusals.peek().map_or(Ok(()), |_| Err(Failure::NEEDS_HTTP));
    for (to, refusal) in refusals {
        let denial = match (refusal, plan_post(to)) {
            (Refusal::NotGranted, _) => Denial::refused(to, &attempt, refusal).needing(grant(to)),
            (_, Some(url)) => {
                let mut denial = Denial::refused(format!("POST {url}"), &attempt, refusal);
                denial.reason.extend(url.caution().map(|caution| format!(". {caution}")));
                denial.needing(Rule::PlanPost(url))
            }
            (_, None) => Denial::refused(format!("{method} {to}"), &attempt, refusal).needing(grant(to)),
        };
        monitor.deny_and_doubt(denial);
    }
    let outcome = outcome.and_then(|()| fill(monitor, route, head, body));

    let is_recorded = record(&method, outcome.is_ok(), &|| {
        let needs = origins.iter().flat_map(|to| {
            let post = plan_post(to).map(|url| Grant::from(Rule::PlanPost(url)));
            [grant(to).marked(phase == Phase::Apply || reads || post.is_some(), false)].into_iter().chain(post)
        });
        needs.collect()
    });
    outcome.and_then(|watch| is_recorded.then_some(watch).ok_or(Failure::REFUSED))
}

/// Whether any request at all may go to `to`.
pub(crate) fn is_granted(monitor: &Monitor, to: &Destination) -> bool {
    monitor.grants().check_request(to, &Method::GET, "", monitor.phase()).is_ok()
}

/// Refuses a connection that is wanted for `attempt`, whose requests are not known.
pub(crate) fn refuse_origin(monitor: &Monitor, to: &Destination, attempt: String) -> Failure {
    monitor.audit(|| Event::access("connect", to, false, &[grant(to).marked(true, false)]));
    monitor.deny_and_doubt(Denial::refused(to, attempt, Refusal::NotGranted).needing(grant(to)));
    Failure::NEEDS_HTTP
}

/// Records a connection whose requests will each be judged.
pub(crate) fn record_connection(monitor: &Monitor, to: &Destination, ip: Option<IpAddr>) -> Result<(), Failure> {
    let is_recorded = monitor.audit(|| {
        let mut needs = vec![grant(to).marked(true, false)];
        needs.extend(ip.into_iter().flat_map(|ip| address_needs(to, ip)));
        Event { address: ip.map(|ip| ip.to_string()), ..Event::access("connect", to, true, &needs) }
    });
    is_recorded.then_some(()).ok_or(Failure::REFUSED)
}
