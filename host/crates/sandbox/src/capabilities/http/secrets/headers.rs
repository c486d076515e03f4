//! Secrets in a request's headers.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use http::header::AUTHORIZATION;
use http::{HeaderMap, HeaderName, HeaderValue};
use memchr::memmem;
use tfwasm_policy::{Grant, Rule, RuleKind};

use super::{Reply, refuse_unfilled};
use crate::capabilities::http::request::{Head, is_trace};
use crate::capabilities::network::Failure;
use crate::monitor::{Denial, Monitor};
use crate::secrets::Variable;

/// The first header that holds a placeholder of `variable`.
pub(super) fn find<'a>(variable: &Variable, headers: &'a HeaderMap) -> Option<&'a HeaderName> {
    let holds = |(name, value): &(&HeaderName, &HeaderValue)| {
        [name.as_str().as_bytes(), value.as_bytes()].iter().any(|text| variable.placeholders.finds(text))
    };
    headers.iter().find(holds).map(|(name, _)| name)
}

/// Fills the credential headers with the variable `name` and its tokens, and says whether there was any to fill.
pub(super) fn fill(monitor: &Monitor, name: &str, head: &mut Head, reply: &mut Reply) -> Result<bool, Failure> {
    let (grants, held, mut has_filled) = (monitor.grants(), monitor.permit().secrets.held(), false);
    if grants.secret_for(name, &head.origin).is_none() || is_trace(&head.method) {
        return Ok(false);
    }
    // Sent anywhere else, a client secret could bring tokens that nothing holds.
    let is_for_logins = grants.token_urls(name).next().is_some();
    for (header, value) in head.headers.iter_mut().filter(|(it, _)| grants.is_credential_header(name, &head.origin, it))
    {
        let basic = decode_basic(value).filter(|_| header == AUTHORIZATION);
        let given = basic.as_deref().unwrap_or(value.as_bytes());
        let mut filled = given.to_owned();
        for secret in held.values.iter().filter(|secret| secret.name == name && (secret.is_token || !is_for_logins)) {
            if let Some(at) = memmem::find(&filled, secret.placeholder.as_bytes()) {
                filled.splice(at..at + secret.placeholder.len(), secret.text.bytes());
            }
        }
        if filled == given {
            continue;
        }
        let filled = if basic.is_some() { encode_basic(&filled, value, reply) } else { filled };
        *value = sensitive(&filled).ok_or_else(|| {
            let reason = "its value has a line break or another character that no header may hold";
            monitor.deny_and_doubt(Denial::new(
                format!("the secret {name}"),
                format!("send {name} to {}", head.origin),
                reason,
            ));
            Failure::REFUSED
        })?;
        has_filled = true;
    }
    Ok(has_filled)
}

/// Refuses a request whose `header` still holds a placeholder.
pub(super) fn refuse(monitor: &Monitor, name: &str, head: &Head, header: &HeaderName) -> Failure {
    let grants = monitor.grants();
    let secret =
        grants.secret_for(name, &head.origin).filter(|_| !grants.is_credential_header(name, &head.origin, header));
    let needed = secret.and_then(|secret| {
        Grant::parse_bound(RuleKind::SecretHeader, header.as_str(), &Rule::Secret(secret.clone()).into()).ok()
    });
    refuse_unfilled(monitor, name, &head.origin, &format!("the header {header}"), needed)
}

pub(super) fn decode_basic(header: &HeaderValue) -> Option<Vec<u8>> {
    let (scheme, encoded) = header.as_bytes().split_at_checked("basic ".len())?;
    BASE64_STANDARD.decode(encoded.trim_ascii()).ok().filter(|_| scheme.eq_ignore_ascii_case(b"basic "))
}

/// An echo of the result is turned back into `given`.
pub(super) fn encode_basic(credentials: &[u8], given: &HeaderValue, reply: &mut Reply) -> Vec<u8> {
    let encoded = BASE64_STANDARD.encode(credentials);
    reply.echoes.push((encoded.clone().into(), given.as_bytes()["basic ".len()..].trim_ascii().into()));
    format!("Basic {encoded}").into()
}

pub(super) fn sensitive(text: &[u8]) -> Option<HeaderValue> {
    let mut value = HeaderValue::from_bytes(text).ok()?;
    value.set_sensitive(true);
    Some(value)
}
