//! `--secret`, `--secret-header` and `--token-url`.

use std::fmt;

use anyhow::{Context, Result, anyhow, ensure};
use http::HeaderName;

use super::variables::check_name;
use crate::rules::Target;
use crate::{Bound, Destination, Grants, Pattern, PostUrl, Protocol, Rule};

/// Servers take these as credentials, and so do not store or show them as they may any other header.
const CREDENTIAL_HEADERS: &str = "authorization api-key apikey x-api-key x-api-token x-access-token x-auth-key \
    x-auth-token x-vault-token x-consul-token x-nomad-token private-token job-token x-goog-api-key dd-api-key \
    dd-application-key fastly-key circle-token x-jfrog-art-api x-octopus-apikey ocp-apim-subscription-key \
    cf-access-client-secret";

/// These say where a request goes or where it ends.
const STRUCTURAL_HEADERS: [&str; 5] = ["host", "content-length", "transfer-encoding", "connection", "upgrade"];

impl Grants {
    pub fn secrets(&self) -> impl Iterator<Item = &Secret> {
        self.iter().filter_map(|grant| match &grant.rule {
            Rule::Secret(secret) => Some(secret),
            _ => None,
        })
    }

    /// The rule by which the variable `name` may go to `to`.
    pub fn secret_for(&self, name: &str, to: &Destination) -> Option<&Secret> {
        self.secrets().find(|secret| secret.name == name && secret.origin.matches(to))
    }

    pub fn is_credential_header(&self, name: &str, to: &Destination, header: &HeaderName) -> bool {
        let names_it = |rule: &Rule| {
            matches!(rule, Rule::SecretHeader(Bound { value, anchor })
                if value == header && anchor.name == name && anchor.origin.matches(to))
        };
        CREDENTIAL_HEADERS.split_whitespace().any(|known| header == known) || self.iter().any(|it| names_it(&it.rule))
    }

    pub fn token_urls(&self, name: &str) -> impl Iterator<Item = &PostUrl> {
        self.iter().filter_map(move |grant| match &grant.rule {
            Rule::TokenUrl(Bound { value, anchor }) if anchor.name == name => Some(value),
            _ => None,
        })
    }

    /// Whether `to` may have been given the variable `name`, and so could give it back.
    pub fn is_keeper_of(&self, name: &str, to: &Destination) -> bool {
        self.secret_for(name, to).is_some() || self.token_urls(name).any(|url| url.origin == *to)
    }
}

/// `NAME=ORIGIN`: a variable whose value goes to one origin and never to the guest.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Secret {
    pub name: String,
    pub origin: Pattern,
}

impl Secret {
    pub fn parse(text: &str) -> Result<Secret> {
        let form = "write NAME=ORIGIN, such as API_TOKEN=https://api.example.com";
        let (name, origin) = text.split_once('=').context(form)?;
        // Without the scheme, a secret's value typed here by mistake would pass for a host, and be saved.
        ensure!(origin.contains("://"), form);
        let (name, origin) = (name.trim(), Pattern::parse_origin(origin.trim())?);
        check_name(name)?;
        ensure!(!origin.is_any_host(), "name the host that may receive the secret");
        check_private(&origin)?;
        Ok(Secret { name: name.into(), origin })
    }
}

impl fmt::Display for Secret {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}={}", self.name, self.origin)
    }
}

impl Target for Secret {}

pub(crate) fn parse_header(text: &str) -> Result<Bound<HeaderName, Secret>> {
    let header = |text: &str| {
        let name = HeaderName::try_from(text).map_err(|_| anyhow!("write a header's name, such as X-Acme-Key"))?;
        ensure!(!STRUCTURAL_HEADERS.contains(&name.as_str()), "that header cannot carry a secret");
        Ok(name)
    };
    Bound::parse(text, header, Secret::parse)
}

pub(crate) fn parse_token_url(text: &str) -> Result<Bound<PostUrl, Secret>> {
    let url = |text: &str| PostUrl::parse(text).and_then(|url| check_private(&(&url.origin).into()).map(|()| url));
    Bound::parse(text, url, Secret::parse)
}

fn check_private(origin: &Pattern) -> Result<()> {
    let is_private = origin.protocol == Protocol::Https || origin.is_loopback();
    ensure!(is_private, "a secret is sent only over https, or to a loopback address");
    Ok(())
}
