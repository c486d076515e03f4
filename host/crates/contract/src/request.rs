//! Access that a component would like. It is shown to the operator, and grants nothing.

use serde::{Deserialize, Serialize};

use crate::text;
use crate::wit::GrantRequest;

#[derive(Clone, Serialize, Deserialize)]
pub struct Request {
    /// A flag of `tfwasm grant`.
    pub kind: String,
    pub target: String,
    pub reason: String,
}

impl Request {
    /// A custom section of the outermost component, with a JSON list of these. The WIT's list of kinds is closed.
    pub const SECTION: &str = "tfwasm:requests";

    /// The reason, to follow the grant on its line.
    pub fn aside(&self) -> String {
        if self.reason.is_empty() { String::new() } else { format!("  ({})", text::line(&self.reason)) }
    }
}

impl From<&GrantRequest> for Request {
    fn from(GrantRequest { kind, target, reason }: &GrantRequest) -> Request {
        let kind = format!("{kind:?}").rsplit(':').next().unwrap_or_default().to_lowercase();
        Request { kind, target: target.clone(), reason: reason.clone() }
    }
}
