//! The operator's machine: where tfwasm keeps things, the policy file, and the facts that the policy's rules ask for.

mod facts;
pub mod locations;
pub mod paths;
mod policy_file;
mod process;
mod settling;
pub mod system;

pub use self::facts::{Machine, real_path};
pub use self::paths::clear;
pub use self::policy_file::{PolicyEditor, load_policy, read_text};
pub use self::process::Process;
pub use self::settling::settle;

/// For `GIT_ALLOW_PROTOCOL`. It leaves out `ext::`, whose address is a command line.
pub const GIT_PROTOCOLS: &str = "file:git:http:https:ssh";
