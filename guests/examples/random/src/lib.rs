//! Random values that stay as they are until their keepers change. It needs no grants, and plans no destroys.

use std::collections::BTreeMap;

use tfwasm_sdk::prelude::*;

const LOWER: &str = "abcdefghijklmnopqrstuvwxyz";
const UPPER: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";
const DIGITS: &str = "0123456789";
const SPECIAL: &str = "!#$%&*()-_=+[]{}<>:?";

/// A random identifier, for names that must be unique. Import one by its hexadecimal digits.
#[derive(Model)]
struct Id {
    /// How many random bytes it has.
    #[tf(default = 8, replace, validate = check::between(1..=1024))]
    byte_length: usize,
    /// Goes before the digits in `id`.
    #[tf(replace)]
    prefix: Option<String>,
    /// Any change to this map makes a new identifier.
    #[tf(replace)]
    keepers: Option<BTreeMap<String, Option<String>>>,
    /// The bytes, as hexadecimal digits.
    #[tf(computed)]
    hex: String,
    /// The prefix and the digits.
    #[tf(computed)]
    id: String,
}

impl Resource for Id {
    const TYPE_NAME: &str = "demo_id";

    async fn create(&mut self, _: &Context) -> Result {
        self.hex = (0..self.byte_length).map(|_| Ok(format!("{:02x}", below(256)?))).collect::<Result<_>>()?;
        self.id = format!("{}{}", self.prefix.as_deref().unwrap_or_default(), self.hex);
        Ok(())
    }

    async fn delete(&mut self, _: &Context) -> Result {
        Ok(())
    }

    async fn import(&mut self, id: &str, _: &Context) -> Result {
        if id.is_empty() || !id.len().is_multiple_of(2) || !id.bytes().all(|digit| digit.is_ascii_hexdigit()) {
            return Err(Error::new("Invalid import id").detail("Give an even number of hexadecimal digits."));
        }
        (self.byte_length, self.hex, self.id) = (id.len() / 2, id.to_owned(), id.to_owned());
        Ok(())
    }
}

/// A random password, with at least one character of each kind that it may hold. It is stored in the state.
#[derive(Model)]
struct Password {
    /// How many characters it has.
    #[tf(default = 24, replace, validate = check::between(4..=1024))]
    length: usize,
    /// Whether it holds punctuation as well as letters and digits.
    #[tf(default = true, replace)]
    special: bool,
    /// Any change to this map makes a new password.
    #[tf(replace)]
    keepers: Option<BTreeMap<String, Option<String>>>,
    /// The password.
    #[tf(computed, sensitive)]
    result: String,
}

impl Resource for Password {
    const TYPE_NAME: &str = "demo_password";

    async fn create(&mut self, _: &Context) -> Result {
        let kinds: &[&str] = if self.special { &[LOWER, UPPER, DIGITS, SPECIAL] } else { &[LOWER, UPPER, DIGITS] };
        let alphabet: Vec<char> = kinds.concat().chars().collect();
        // Drawing again, unlike planting the missing kinds, leaves every valid password equally likely.
        while !kinds.iter().all(|kind| self.result.contains(|character| kind.contains(character))) {
            self.result = (0..self.length).map(|_| Ok(alphabet[below(alphabet.len())?])).collect::<Result<_>>()?;
        }
        Ok(())
    }

    async fn delete(&mut self, _: &Context) -> Result {
        Ok(())
    }
}

/// A random number under `limit`. With 64 bits to draw from, the bias is too small to matter.
fn below(limit: usize) -> Result<usize> {
    let random = getrandom::u64().map_err(|_| "The host has no random numbers")?;
    Ok((random % limit as u64) as usize)
}

/// Turns text into lower-case words joined by hyphens, fit for use in a name.
#[function]
fn slug(
    /// Any text with a letter or a digit in it.
    text: String,
) -> Result<String> {
    let words: Vec<_> = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    if words.is_empty() {
        return Err(Error::new("The text has no letters or digits").at("text"));
    }
    Ok(words.join("-").to_lowercase())
}

export! {
    resources: [Id, Password],
    functions: [slug],
}
