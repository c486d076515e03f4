//! Makes one provider of several components, and checks all that they say.

mod applied;
mod diagnostics;
mod generate;
mod member;
mod provider;
mod rules;
mod schema_check;
mod schema_diff;
mod session;
mod streaming;
mod target;

pub use diagnostics::as_text;
pub use member::Member;
pub use provider::Provider;
pub use session::Session;
pub use streaming::Streaming;
use target::Target;
use tfwasm_contract::wit::Diagnostic;

/// A reply, or the errors that stand in for one. Sent alone they leave every value null, which keeps the prior state.
pub type Outcome<R> = Result<R, Vec<Diagnostic>>;
