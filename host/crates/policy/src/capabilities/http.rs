//! `--http` and `--plan-post`.

use std::fmt;

use anyhow::{Result, ensure};
use http::Method;

use crate::rules::Target;
use crate::{Bound, Destination, Grant, Grants, Phase, Refusal, Rule};

impl Grants {
    pub fn check_request(&self, to: &Destination, method: &Method, path: &str, phase: Phase) -> Result<(), Refusal> {
        let is_plan_post = |grant: &Grant| match &grant.rule {
            Rule::PlanPost(url) | Rule::TokenUrl(Bound { value: url, .. }) => url.origin == *to && url.path == path,
            _ => false,
        };
        let reads = match *method {
            Method::GET | Method::HEAD => true,
            Method::POST => self.iter().any(is_plan_post),
            _ => false,
        };
        match self.check(|pattern| pattern.matches(to), if reads { Phase::Apply } else { phase }) {
            Err(Refusal::NotGranted) if self.is_watched && reads && !to.host.is_on_the_link() => Ok(()),
            verdict => verdict,
        }
    }
}

/// Words in the paths of Vault, Kubernetes, OAuth servers and the clouds' token services.
const ISSUING: &str = "token tokens accesstoken access_tokens generateaccesstoken generateidtoken creds credential \
    credentials key keys api_keys apikeys issue sign sts secret-id login session sessions unwrap";

/// The one URL of a `--plan-post` or `--token-url` rule.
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

    /// What to tell an operator who is about to let plans post here.
    pub fn caution(&self) -> Option<&'static str> {
        let is_issuing = |part: &str| ISSUING.split_whitespace().any(|word| word.eq_ignore_ascii_case(part));
        self.path.split(['/', ':', '.']).any(is_issuing).then_some(
            "That URL looks as if it issues credentials. The provider would see them, even if its own are held by \
             --secret, and could keep them to make changes after the plan",
        )
    }
}

impl fmt::Display for PostUrl {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}{}", self.origin, self.path)
    }
}

impl Target for PostUrl {}
