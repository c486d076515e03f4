//! Puts secrets into requests for their origins, and keeps them out of the replies.

mod fields;
mod headers;
mod login;
mod reply;

use std::mem;

use http::HeaderValue;
use http::header::{ACCEPT_ENCODING, SEC_WEBSOCKET_EXTENSIONS};
use tfwasm_policy::{Destination, Grant, RuleKind};

pub(crate) use self::reply::Reply;
use super::request::{Cover, Head, Route};
use crate::capabilities::network::Failure;
use crate::monitor::{Denial, Monitor};
use crate::secrets::{Scrubber, Variable};

/// A body of up to this size is checked before any of the request is sent. It fits in HTTP/2's first window.
pub(crate) const WHOLE_BODY_BYTES: usize = 32 << 10;

const TOKEN_URL_CAUTION: &str =
    "--token-url sends the secret to that URL, during a plan too, so allow it only if that is your OAuth server";

/// What the rest of an exchange must pass through.
#[derive(Default)]
pub(crate) struct Watch {
    pub upload: Option<Upload>,
    /// For a keeper of secrets, even if the request carries none, since it may have kept an earlier one.
    pub reply: Option<Reply>,
}

/// Looks for placeholders in a body that is sent in pieces.
pub(crate) struct Upload {
    monitor: Monitor,
    origin: Destination,
    /// Each with its variable, and whether this origin keeps that secret.
    placeholders: Vec<(String, Scrubber, bool)>,
    /// The end of what has gone, where one may have begun.
    tail: Vec<u8>,
}

/// Whether to read the body before asking the gate. `length` is what the request declares.
pub(crate) fn wants_whole_body(monitor: &Monitor, route: &Route, head: &Head, length: Option<u64>) -> bool {
    let is_small = length.is_some_and(|length| length <= WHOLE_BODY_BYTES as u64);
    let is_withheld = head.headers.contains_key(http::header::EXPECT);
    let variables = &monitor.permit().secrets.variables;
    match variables.iter().any(|variable| login::is_login(monitor, &variable.name, head)) {
        true => is_small || length.is_none(),
        false if variables.is_empty() || !is_small || is_withheld => false,
        false => login::looks_like_one(head) || kept_on(monitor, route, head).next().is_some(),
    }
}

pub(super) fn fill(
    monitor: &Monitor,
    route: &Route,
    head: &mut Head,
    mut body: Option<&mut Vec<u8>>,
) -> Result<Watch, Failure> {
    let (all, kept) = (&monitor.permit().secrets.variables, Vec::from_iter(kept_on(monitor, route, head)));
    let is_kept = |variable: &Variable| kept.iter().any(|kept| kept.name == variable.name);
    for other in all.iter().filter(|it| !is_kept(it)) {
        warn_if_sent(monitor, other, head, body.as_deref().map_or(&[], Vec::as_slice));
    }
    let upload = (body.is_none() && !all.is_empty()).then(|| {
        let placeholders = all.iter().map(|it| (it.name.clone(), it.placeholders.clone(), is_kept(it))).collect();
        Upload { monitor: monitor.clone(), origin: head.origin.clone(), placeholders, tail: Vec::new() }
    });
    if kept.is_empty() {
        return Ok(Watch { upload, reply: None });
    }
    let mut reply = Reply::new(monitor, &head.origin);
    for variable @ Variable { name, .. } in &kept {
        let has_logged_in =
            login::is_login(monitor, name, head) && login::fill(monitor, name, head, body.as_deref_mut(), &mut reply);
        if headers::fill(monitor, name, head, &mut reply)? || has_logged_in {
            check_route(monitor, name, route, head)?;
            monitor.permit().secrets.note_sent(name);
            reply.tokens_for = has_logged_in.then(|| name.clone()).or(reply.tokens_for.take());
        }
        if let Some(header) = headers::find(variable, &head.headers) {
            return Err(headers::refuse(monitor, name, head, header));
        }
        if variable.placeholders.finds(head.target.as_bytes()) {
            return Err(refuse_unfilled(monitor, name, &head.origin, "the URL", None));
        }
        if let Some(body) = body.as_deref().filter(|body| variable.placeholders.finds(body)) {
            return Err(refuse_unfilled(
                monitor,
                name,
                &head.origin,
                "the body",
                login::advise(monitor, name, head, body),
            ));
        }
    }
    // A compressed reply could hide a secret.
    head.headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
    head.headers.remove(SEC_WEBSOCKET_EXTENSIONS);
    head.headers.remove("grpc-accept-encoding");
    Ok(Watch { upload, reply: Some(reply) })
}

impl Upload {
    /// Call it before `piece` is sent. A secret's own origin then never gets a whole placeholder, nor a whole request.
    pub fn check(&mut self, piece: &[u8]) -> Result<(), Failure> {
        let mut text = mem::take(&mut self.tail);
        text.extend_from_slice(piece);
        for (name, _, is_kept) in self.placeholders.iter().filter(|(_, placeholders, _)| placeholders.finds(&text)) {
            match is_kept {
                true => return Err(refuse_unfilled(&self.monitor, name, &self.origin, "the body", None)),
                false => warn_of_stranger(&self.monitor, name, &self.origin),
            }
        }
        let reach = self.placeholders.iter().map(|(_, placeholders, _)| placeholders.reach()).max().unwrap_or(0);
        self.tail = text[text.len().saturating_sub(reach)..].into();
        Ok(())
    }
}

/// The secrets that some origin on the way may have been given.
fn kept_on<'a>(monitor: &'a Monitor, route: &Route, head: &Head) -> impl Iterator<Item = &'a Variable> {
    let is_kept =
        |it: &&Variable| route.origins().chain([&head.origin]).any(|to| monitor.grants().is_keeper_of(&it.name, to));
    monitor.permit().secrets.variables.iter().filter(is_kept)
}

/// A secret goes only where every origin that could answer is one of its own, and nobody else can read it.
fn check_route(monitor: &Monitor, name: &str, route: &Route, head: &Head) -> Result<(), Failure> {
    let attempt = format!("send {name} to {}", head.origin);
    let mut ends = [&route.to].into_iter().chain(&route.server_name);
    let stranger = ends.find(|to| **to != head.origin && monitor.grants().secret_for(name, to).is_none());
    let refused = |reason: String| Denial::new(format!("the secret {name}"), &attempt, reason);
    monitor.deny_and_doubt(match (stranger, &route.cover) {
        (None, Cover::Safe) => return Ok(()),
        (Some(other), _) => refused(format!(
            "the connection is for {other}, which is not an origin of that secret. If both are one server, give --secret for each"
        )),
        (_, Cover::Unverified(doubt)) => doubt.denial(&route.to, attempt),
        (_, Cover::Nothing) => refused("it would travel unencrypted. If a proxy is in the way, name the host in NO_PROXY".into()),
    });
    Err(Failure::REFUSED)
}

fn refuse_unfilled(monitor: &Monitor, name: &str, origin: &Destination, place: &str, needed: Option<Grant>) -> Failure {
    let mut reason = "tfwasm puts no secret there, so the server would take the placeholder for your data".to_owned();
    reason += &match needed.as_ref().map(|grant| grant.rule.kind()) {
        Some(RuleKind::TokenUrl) => format!(". {TOKEN_URL_CAUTION}"),
        Some(_) => ". Allow it only if the server takes that header for a credential, and never shows it".into(),
        None => format!(". If the provider must send the value so, revoke --secret and grant --env {name}"),
    };
    let attempt = format!("send the placeholder of {name} in {place} of a request to {origin}");
    let denial = Denial::new(format!("the secret {name} in {place}"), attempt, reason);
    monitor.deny_and_doubt(Denial { needs: needed.into_iter().collect(), ..denial });
    Failure::REFUSED
}

/// An origin that is not the secret's gets the placeholder.
fn warn_if_sent(monitor: &Monitor, variable @ Variable { name, .. }: &Variable, head: &Head, body: &[u8]) {
    let (origin, is_in_body) = (&head.origin, variable.placeholders.finds(body));
    let is_in_url = || variable.placeholders.finds(head.target.as_bytes());
    if let Some(needed) = is_in_body.then(|| login::advise(monitor, name, head, body)).flatten() {
        let reason = format!("that server got only the placeholder. {TOKEN_URL_CAUTION}");
        let attempt = format!("log in at {origin}{} with {name}", head.path());
        monitor.deny(Denial::new(format!("the secret {name} for a login"), attempt, reason).needing(needed));
    } else if is_in_body || is_in_url() || headers::find(variable, &head.headers).is_some() {
        warn_of_stranger(monitor, name, origin);
    }
}

fn warn_of_stranger(monitor: &Monitor, name: &str, origin: &Destination) {
    let detail = format!(
        "The provider sent {name} to {origin}, which no rule names for it, so that server got the placeholder."
    );
    monitor.warn(&format!("--secret {name} does not apply to {origin}"), detail);
}
