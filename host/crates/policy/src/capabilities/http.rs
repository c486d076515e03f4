//! `--http`, `--plan-post` and `--secret`.

use std::fmt;

use anyhow::{Context, Result, ensure};
use http::Method;

use super::variables::check_name;
use crate::rules::Target;
use crate::{Destination, Grant, Grants, Pattern, Phase, Protocol, Refusal, Rule};

impl Grants {
    pub fn check_request(&self, to: &Destination, method: &Method, path: &str, phase: Phase) -> Result<(), Refusal> {
        let is_plan_post =
            |grant: &Grant| matches!(&grant.rule, Rule::PlanPost(url) if url.origin == *to && url.path == path);
        let reads = match *method {
            Method::GET | Method::HEAD => true,
            Method::POST => self.iter().any(is_plan_post),
            _ => false,
        };
        self.check(|pattern| pattern.matches(to), if reads { Phase::Apply } else { phase })
    }

    pub fn secrets(&self) -> impl Iterator<Item = &Secret> {
        self.iter().filter_map(|grant| match &grant.rule {
            Rule::Secret(secret) => Some(secret),
            _ => None,
        })
    }
}

/// The one URL of a `--plan-post` rule.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PostUrl {
    pub origin: Destination,
    /// Compared byte for byte, because only the server knows what `..` or `%2F` mean to it.
    pub path: String,
}

impl PostUrl {
    pub fn parse(text: &str) -> Result<PostUrl> {
        ensure!(!text.contains(['?', '#']), "leave out the query; the rule holds for any query");
        let host_start = text.find("://").map_or(0, |at| at + 3);
        let (origin, path) = text[host_start..].find('/').map_or((text, "/"), |at| text.split_at(host_start + at));
        ensure!(!path.contains(['*', ' ']), "write the exact path, with no wildcard or space");
        Ok(PostUrl { origin: Destination::parse_origin(origin)?, path: path.into() })
    }
}

impl fmt::Display for PostUrl {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}{}", self.origin, self.path)
    }
}

impl Target for PostUrl {}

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
        ensure!(
            origin.protocol == Protocol::Https || origin.is_loopback(),
            "a secret is sent only over https, or to a loopback address"
        );
        Ok(Secret { name: name.into(), origin })
    }
}

impl fmt::Display for Secret {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}={}", self.name, self.origin)
    }
}

impl Target for Secret {}
