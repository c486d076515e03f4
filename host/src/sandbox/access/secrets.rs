//! `--secret`: the guest holds a placeholder, and the host puts the value into requests for one origin.

use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD, Engine as _};
use http::header::{ACCEPT_ENCODING, AUTHORIZATION};
use http::{HeaderMap, HeaderValue};
use memchr::memmem;

use super::scrubber::Scrubber;
use crate::digest::Digest;
use crate::policy::{Destination, Grants, Pattern};

pub(super) struct Secrets {
    held: Vec<Held>,
    /// Replaces every secret.
    scrubber: Scrubber,
}

struct Held {
    name: String,
    origin: Pattern,
    value: String,
    placeholder: String,
}

impl Secrets {
    /// A variable that is unset or blank is no secret, and the guest finds it unset.
    pub fn read(grants: &Grants, variable: impl Fn(&str) -> Option<String>) -> Secrets {
        let held = grants.secrets().filter_map(|secret| {
            // A token pasted from a file often ends with a line break.
            let value =
                variable(&secret.name).map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())?;
            // The same in every run, so a plan does not change. The digits keep one from being the start of another.
            let placeholder =
                format!("tfwasm-secret-{}-{}", secret.name, &Digest::of(secret.name.as_bytes()).hex()[..8]);
            Some(Held { name: secret.name.clone(), origin: secret.origin.clone(), value, placeholder })
        });
        let held: Vec<_> = held.collect();
        let mut scrubber = Scrubber::default();
        for secret in &held {
            for spelling in spellings(&secret.value) {
                scrubber.add(spelling.as_bytes(), secret.placeholder.as_bytes());
            }
        }
        Secrets { held, scrubber }
    }

    pub fn placeholder(&self, name: &str) -> Option<&str> {
        self.held.iter().find(|secret| secret.name == name).map(|secret| secret.placeholder.as_str())
    }

    pub fn redact(&self, text: String) -> String {
        match self.held.is_empty() {
            true => text,
            false => String::from_utf8_lossy(&self.scrubber.scrub(text.as_bytes())).into_owned(),
        }
    }

    /// Swaps in the secrets of `to`. If it has any, returns what the response must pass through, even when this
    /// request carries none, since the origin may have kept an earlier one. The error is the name of a secret that
    /// cannot be sent.
    pub fn fill_in(&self, headers: &mut HeaderMap, to: &Destination) -> Result<Option<Scrubber>, &str> {
        let secrets: Vec<_> = self.held.iter().filter(|secret| secret.origin.matches(to)).collect();
        if secrets.is_empty() {
            return Ok(None);
        }
        let (mut filler, mut scrubber) = (Scrubber::default(), self.scrubber.clone());
        secrets.iter().for_each(|secret| filler.add(secret.placeholder.as_bytes(), secret.value.as_bytes()));
        for (name, header) in headers.iter_mut() {
            let given = header.as_bytes();
            let (plain, encoded) = match basic_credentials(given).filter(|_| name == AUTHORIZATION) {
                Some((plain, encoded)) => (plain, Some(encoded)),
                None => (given.to_owned(), None),
            };
            let is_used = |secret: &&&Held| memmem::find(&plain, secret.placeholder.as_bytes()).is_some();
            let Some(used) = secrets.iter().find(is_used) else { continue };
            let mut filled = filler.scrub(&plain);
            if let Some(encoded) = encoded {
                let real = BASE64_STANDARD.encode(filled);
                scrubber.add(real.as_bytes(), encoded);
                filled = format!("Basic {real}").into();
            }
            *header = HeaderValue::from_bytes(&filled).map_err(|_| used.name.as_str())?;
            header.set_sensitive(true);
        }
        headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        Ok(Some(scrubber))
    }
}

/// The decoded and the encoded credentials of a Basic header.
fn basic_credentials(header: &[u8]) -> Option<(Vec<u8>, &[u8])> {
    let (scheme, rest) = header.split_at_checked("basic ".len())?;
    let encoded = scheme.eq_ignore_ascii_case(b"basic ").then(|| rest.trim_ascii())?;
    Some((BASE64_STANDARD.decode(encoded).ok()?, encoded))
}

/// The forms in which servers commonly echo a value.
fn spellings(value: &str) -> Vec<String> {
    let json = serde_json::Value::from(value).to_string();
    let json = &json[1..json.len() - 1];
    let form: String = url::form_urlencoded::byte_serialize(value.as_bytes()).collect();
    let mut spellings = vec![
        value.to_owned(),
        json.to_owned(),
        json.replace('/', "\\/"),
        json.replace('<', "\\u003c").replace('>', "\\u003e").replace('&', "\\u0026"),
        form.replace('+', "%20"),
        form,
    ];
    // Inside longer base64, such as stored Basic credentials, the value starts at one of three offsets.
    for offset in 0..3 {
        let encoded = BASE64_STANDARD_NO_PAD.encode([&[0; 2][..offset], value.as_bytes()].concat());
        // Only the characters that do not depend on the bytes around the value.
        let own = encoded.get((offset * 4).div_ceil(3)..(offset + value.len()) * 4 / 3);
        spellings.extend(own.filter(|own| own.len() >= 8).map(String::from));
    }
    spellings
}
