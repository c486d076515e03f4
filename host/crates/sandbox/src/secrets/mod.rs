//! `--secret`: the guest holds a placeholder, and the host puts the value into requests for one origin.

mod scrubber;

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine as _};
use tfwasm_contract::Digest;
use tfwasm_policy::{Destination, Grants, Pattern};

pub(crate) use self::scrubber::Scrubber;

pub(crate) struct Secrets {
    held: Vec<Held>,
    /// Replaces every secret.
    pub scrubber: Scrubber,
}

pub(crate) struct Held {
    pub name: String,
    origin: Pattern,
    pub value: String,
    pub placeholder: String,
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
        let scrubber = Scrubber::new(held.iter().flat_map(|secret| {
            spellings(&secret.value).into_iter().map(|spelling| (spelling.into(), secret.placeholder.clone().into()))
        }));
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

    pub fn sent_to(&self, to: &Destination) -> Vec<&Held> {
        self.held.iter().filter(|secret| secret.origin.matches(to)).collect()
    }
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
