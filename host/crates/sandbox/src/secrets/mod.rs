//! `--secret`: the guest holds a placeholder, and the host puts the value into requests for one origin.

mod scrubber;

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use anyhow::{Result, ensure};
use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine as _};
use tfwasm_contract::Digest;
use tfwasm_policy::{Grants, Secret};

pub(crate) use self::scrubber::Scrubber;
use crate::lock;

/// A shorter value could turn up in a reply by chance, and replacing it there would change the data.
const MIN_CHARACTERS: usize = 12;
/// The oldest tokens are forgotten beyond this. Each counts for at least 256 bytes.
const MAX_TOKEN_BYTES: usize = 64 << 10;

pub(crate) struct Secrets {
    pub variables: Vec<Variable>,
    held: Mutex<Arc<Held>>,
    /// The variables that have gone into a request.
    sent: Mutex<HashSet<String>>,
}

pub(crate) struct Variable {
    pub name: String,
    /// Finds its placeholder, and those of its tokens, in any spelling.
    pub placeholders: Scrubber,
}

/// The values at one moment: those of the variables, and then the tokens that were issued for them.
pub(crate) struct Held {
    pub values: Vec<Value>,
    /// Replaces each with its placeholder.
    pub scrubber: Scrubber,
}

#[derive(Clone)]
pub(crate) struct Value {
    pub name: String,
    pub text: String,
    pub placeholder: String,
    pub is_token: bool,
}

impl Secrets {
    /// A variable that is unset or blank is no secret, and the guest finds it unset.
    pub fn read(grants: &Grants, variable: impl Fn(&str) -> Option<String>) -> Result<Secrets> {
        let (mut variables, mut values) = (Vec::<Variable>::new(), Vec::new());
        for secret @ Secret { name, .. } in grants.secrets() {
            let Some(text) = value_of(secret, &variable)? else { continue };
            if variables.iter().all(|known| known.name != *name) {
                let placeholder = placeholder_of(name);
                let signs = [spellings(&placeholder), spellings(&token_prefix(name))].concat();
                let placeholders = Scrubber::new(signs.into_iter().map(|sign| (sign.into(), Vec::new())));
                variables.push(Variable { name: name.clone(), placeholders });
                values.push(Value { name: name.clone(), text, placeholder, is_token: false });
            }
        }
        Ok(Secrets { variables, held: Mutex::new(Held::new(values)), sent: Mutex::default() })
    }

    pub fn held(&self) -> Arc<Held> {
        lock(&self.held).clone()
    }

    pub fn placeholder(&self, name: &str) -> Option<String> {
        self.held().values.iter().find(|value| value.name == name).map(|value| value.placeholder.clone())
    }

    /// Holds a token that was issued for the variable `name`, and returns its placeholder.
    pub fn hold_token(&self, name: &str, token: &str) -> Result<String, getrandom::Error> {
        let mut held = lock(&self.held);
        if let Some(same) = held.values.iter().find(|value| value.name == name && value.text == token) {
            return Ok(same.placeholder.clone());
        }
        // Random, so that one kept from an earlier run never stands for another token.
        let placeholder = format!("{}{:016x}", token_prefix(name), getrandom::u64()?);
        let mut values = held.values.clone();
        let (first, size) = (self.variables.len(), |value: &Value| value.text.len().max(256));
        while values.len() > first && values[first..].iter().map(size).sum::<usize>() + token.len() > MAX_TOKEN_BYTES {
            values.remove(first);
        }
        values.push(Value { name: name.into(), text: token.into(), placeholder: placeholder.clone(), is_token: true });
        *held = Held::new(values);
        Ok(placeholder)
    }

    /// Replaces these secrets, and those that the variables `names` hold for other providers.
    pub fn scrubber_with<'a>(&self, names: impl Iterator<Item = &'a String>) -> Scrubber {
        let others = names.filter_map(|name| {
            let text = std::env::var(name).ok()?.trim().into();
            Some(Value { name: name.clone(), text, placeholder: placeholder_of(name), is_token: false })
        });
        Held::new(self.held().values.iter().cloned().chain(others).collect()).scrubber.clone()
    }

    pub fn note_sent(&self, name: &str) {
        lock(&self.sent).insert(name.into());
    }

    pub fn was_sent(&self, name: &str) -> bool {
        lock(&self.sent).contains(name)
    }

    pub fn redact(&self, text: String) -> String {
        match self.variables.is_empty() {
            true => text,
            false => String::from_utf8_lossy(&self.held().scrubber.scrub(text.as_bytes())).into_owned(),
        }
    }
}

impl Held {
    fn new(values: Vec<Value>) -> Arc<Held> {
        let distinct = values.iter().filter(|value| value.text.chars().count() >= MIN_CHARACTERS);
        let scrubber = Scrubber::new(distinct.flat_map(|value| {
            spellings(&value.text).into_iter().map(|spelling| (spelling.into(), value.placeholder.clone().into()))
        }));
        Arc::new(Held { values, scrubber })
    }
}

pub(crate) fn value_of(secret: &Secret, variable: impl Fn(&str) -> Option<String>) -> Result<Option<String>> {
    let name = &secret.name;
    // A token pasted from a file often ends with a line break.
    let value = variable(name).map(|value| value.trim().to_owned()).filter(|value| !value.is_empty());
    ensure!(
        value.as_ref().is_none_or(|value| value.chars().count() >= MIN_CHARACTERS),
        "the value of {name} is shorter than {MIN_CHARACTERS} characters, so --secret cannot hold it: it could occur \
         in a reply by chance, and hiding it there would change your data. Use a longer one, or revoke --secret \
         {secret} and grant --env {name}"
    );
    Ok(value)
}

/// The same in every run, so a plan does not change. The digits keep one from being the start of another.
fn placeholder_of(name: &str) -> String {
    format!("tfwasm-secret-{name}-{}", &Digest::of(name.as_bytes()).hex()[..8])
}

fn token_prefix(name: &str) -> String {
    format!("tfwasm-token-{name}-{}-", &Digest::of(name.as_bytes()).hex()[..8])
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
