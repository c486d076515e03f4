//! `--token-url`: an OAuth client's secret goes in, and the tokens that come back are held too.

use http::Method;
use http::header::{AUTHORIZATION, CONTENT_TYPE};
use tfwasm_policy::{Grant, Rule, RuleKind};

use super::Reply;
use super::fields::{Format, encode};
use super::headers::{decode_basic, encode_basic, sensitive};
use crate::capabilities::http::request::Head;
use crate::monitor::Monitor;
use crate::secrets::Secrets;

const SECRET_FIELD: &str = "client_secret";
const REFRESH_FIELD: &str = "refresh_token";
const TOKEN_FIELDS: [&str; 3] = ["access_token", REFRESH_FIELD, "id_token"];

pub(super) fn is_login(monitor: &Monitor, name: &str, head: &Head) -> bool {
    let mut urls = monitor.grants().token_urls(name);
    head.method == Method::POST && urls.any(|url| url.origin == head.origin && url.path == head.target)
}

/// Whether it could be a login at a URL that no rule names yet.
pub(super) fn looks_like_one(head: &Head) -> bool {
    head.method == Method::POST && format_of(head).is_some()
}

/// Says whether there was anything to fill.
pub(super) fn fill(
    monitor: &Monitor,
    name: &str,
    head: &mut Head,
    body: Option<&mut Vec<u8>>,
    reply: &mut Reply,
) -> bool {
    let (held, mut has_filled) = (monitor.permit().secrets.held(), false);
    let mut value_for = |field: &str, given: &str| {
        let secret = held.values.iter().find(|secret| secret.name == name && secret.placeholder == given)?;
        let is_its_field = field == if secret.is_token { REFRESH_FIELD } else { SECRET_FIELD };
        has_filled |= is_its_field;
        is_its_field.then(|| secret.text.clone())
    };
    if let Some((body, format)) = body.zip(format_of(head))
        && let Some(filled) = format.rewrite(body, &mut value_for)
    {
        *body = filled;
    }
    // OAuth's other way to send the same field.
    if let Some(header) = head.headers.get_mut(AUTHORIZATION)
        && let Some(credentials) = decode_basic(header).and_then(|both| String::from_utf8(both).ok())
        && let Some((client, given)) = credentials.split_once(':')
        && let Some(secret) = value_for(SECRET_FIELD, given)
        && let Some(filled) =
            sensitive(&encode_basic(format!("{client}:{}", encode(&secret)).as_bytes(), header, reply))
    {
        *header = filled;
    }
    has_filled
}

/// The `--token-url` by which this request would be a login.
pub(super) fn advise(monitor: &Monitor, name: &str, head: &Head, body: &[u8]) -> Option<Grant> {
    let (placeholder, mut has_field) = (monitor.permit().secrets.placeholder(name)?, false);
    format_of(head)?.rewrite(body, |field, text| {
        has_field |= field == SECRET_FIELD && text == placeholder;
        None
    });
    let secret = monitor.grants().secrets().find(|it| it.name == name && has_field && head.method == Method::POST)?;
    let url = format!("{}{}", head.origin, head.target);
    Grant::parse_bound(RuleKind::TokenUrl, &url, &Rule::Secret(secret.clone()).into()).ok()
}

/// A successful reply, with a placeholder for each token. `None` if it could hold one in some other place.
pub(super) fn hold_tokens(secrets: &Secrets, name: &str, body: &[u8]) -> Option<Vec<u8>> {
    let format = if body.trim_ascii_start().starts_with(b"{") { Format::Json } else { Format::Form };
    let (mut is_understood, mut has_failed) = (false, false);
    let rewritten = format.rewrite(body, |field, token| {
        is_understood |= field == TOKEN_FIELDS[0] || field == "error";
        let held = (TOKEN_FIELDS.contains(&field) && !token.is_empty()).then(|| secrets.hold_token(name, token))?;
        held.inspect_err(|_| has_failed = true).ok()
    });
    rewritten.filter(|_| is_understood && !has_failed)
}

fn format_of(head: &Head) -> Option<Format> {
    let mut declared = head.headers.get_all(CONTENT_TYPE).iter();
    let only = declared.next().filter(|_| declared.next().is_none())?;
    match only.to_str().ok()?.split(';').next()?.trim().to_ascii_lowercase().as_str() {
        "application/x-www-form-urlencoded" => Some(Format::Form),
        "application/json" => Some(Format::Json),
        _ => None,
    }
}
