//! The table of the kinds of rule. The policy file, `grant`, `revoke` and the audit log all follow it.

use std::fmt::Display;

use anyhow::{Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine as _};
use http::HeaderName;
use tfwasm_contract::Digest;

use crate::capabilities::{secrets, tls};
use crate::limits::{Size, Span};
use crate::{
    Authority, Bound, CommandLine, GrantedPath, Pattern, PemFile, Pin, PostUrl, Secret, Signed, Signer, SocketPath,
    Variables,
};

pub const ASK: &str = "ask";

/// What sets a kind of rule apart.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Trait {
    /// It can be marked `--apply-only`.
    ApplyOnly,
    /// It can be marked `--force`.
    Force,
    /// A provider has one value of it, and a list of every other kind.
    Limit,
    /// It says which code an address stands for, and gives no access.
    Identity,
    /// Only tfwasm writes it. It is no flag, and no key of a project's file.
    Recorded,
    /// It reaches nothing outside the process, so it holds while a component gives its schema.
    Inert,
    /// The audit log may say that a run needed it. A log that was tampered with can propose no other kind.
    Audited,
    /// A component can request it.
    Requested,
    /// It qualifies an `--http`.
    WithHttp,
    /// It qualifies a `--secret`.
    WithSecret,
}

/// A rule's argument.
pub(crate) trait Target: Display + PartialEq {
    /// Whether a grant of this makes one of `other` needless.
    fn covers(&self, other: &Self) -> bool {
        self == other
    }
}

/// Declares each kind of rule: its flag, which is also its key in the file, its argument, parser, traits and help.
macro_rules! rules {
    ($($variant:ident($target:ty) = $name:literal $argument:literal, $parse:expr, [$($trait:ident),*], $help:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum RuleKind { $($variant),* }

        #[derive(Clone, Debug, PartialEq, Eq)]
        pub enum Rule { $($variant($target)),* }

        impl RuleKind {
            pub const ALL: &[RuleKind] = &[$(RuleKind::$variant),*];

            pub fn name(self) -> &'static str {
                [$($name),*][self as usize]
            }

            /// What `--help` calls the flag's argument.
            pub fn argument(self) -> &'static str {
                [$($argument),*][self as usize]
            }

            pub fn help(self) -> &'static str {
                [$($help),*][self as usize]
            }

            pub fn is(self, wanted: Trait) -> bool {
                match self { $(RuleKind::$variant => [$(Trait::$trait),*].contains(&wanted)),* }
            }

            pub(crate) fn parse(self, text: &str) -> Result<Rule> {
                match self { $(RuleKind::$variant => ($parse)(text).map(Rule::$variant)),* }
            }
        }

        impl Rule {
            pub fn kind(&self) -> RuleKind {
                match self { $(Rule::$variant(_) => RuleKind::$variant),* }
            }

            /// The flag's argument, in its normal spelling.
            pub fn target(&self) -> String {
                match self { $(Rule::$variant(target) => target.to_string()),* }
            }

            pub(crate) fn covers(&self, other: &Rule) -> bool {
                match (self, other) {
                    $((Rule::$variant(held), Rule::$variant(wanted)) => Target::covers(held, wanted),)*
                    _ => false,
                }
            }
        }
    };
}

rules! {
    Component(Digest) = "component" "DIGEST", str::parse, [Identity, Audited],
        "A component that the address's grants apply to";
    Native(String) = "native" "HASH", parse_native_hash, [Identity],
        "A native package that `tfwasm exec` may run, by its h1: hash from the lock file";
    SignedBy(Signer) = "signed-by" "KEY.pub", Signer::parse, [Identity],
        "A public key. The address's grants apply to any component that it signed with cosign";
    Signed(Signed) = "signed" "DIGEST by DIGEST", Signed::parse, [Identity, Recorded],
        "A component that `install` found signed, and the digest of the key";
    NewBytes(String) = "new-bytes" "ask", parse_ask, [Identity, Recorded, Limit],
        "The grants were given to a component that is no longer listed";
    Origin(String) = "origin" "TEXT", |text: &str| anyhow::Ok(text.to_owned()), [Identity, Recorded],
        "Where a project's file says that the provider comes from";
    Pin(Pin) = "pin" "DIGEST FILE", Pin::parse, [Identity, Recorded],
        "What a key, a root or a script of a project's grants held";
    Http(Pattern) = "http" "ORIGIN", Pattern::parse_origin, [ApplyOnly, Audited, Requested],
        "HTTP requests to an origin, such as https://api.example.com or https://*.example.com:8443";
    PlanPost(PostUrl) = "plan-post" "URL", PostUrl::parse, [Audited],
        "POST to this URL during a plan although its origin is --apply-only, as for a login";
    Ca(Bound<Authority, Pattern>) = "ca" "FILE|sha256:HEX", tls::parse_authority, [WithHttp],
        "With --http: the roots to trust for that origin, or one root's fingerprint";
    ClientCert(Bound<PemFile, Pattern>) = "client-cert" "FILE", tls::parse_identity, [WithHttp],
        "With --http: a certificate that tfwasm presents to that origin";
    ClientKey(Bound<PemFile, Pattern>) = "client-key" "FILE", tls::parse_identity, [WithHttp],
        "With --http: that certificate's key, which the provider never sees";
    Tcp(Pattern) = "tcp" "HOST:PORT", Pattern::parse_endpoint, [ApplyOnly, Audited, Requested],
        "Raw TCP connections, such as db.example.com:5432";
    Read(GrantedPath) = "read" "PATH", GrantedPath::parse, [Force, Audited, Requested],
        "Reading a file, or a folder and all below it. A relative path holds only for a CLI that runs in this folder";
    Write(GrantedPath) = "write" "PATH", GrantedPath::parse, [ApplyOnly, Force, Audited, Requested],
        "Reading and writing a file, or a folder and all below it";
    HideFile(GrantedPath) = "hide-file" "PATH", GrantedPath::parse, [],
        "A file or folder that the provider may look for, and is told is not there";
    Unix(SocketPath) = "unix" "PATH", SocketPath::parse, [ApplyOnly, Force, Audited, Requested],
        "Connections to one Unix socket";
    Run(CommandLine) = "run" "'PROGRAM ARG...'", CommandLine::parse, [ApplyOnly, Force, Audited, Requested],
        "Starting that exact command line, outside the sandbox. A last word ... allows any further arguments";
    Env(Variables) = "env" "NAME", Variables::parse, [Inert, Requested],
        "An environment variable, or all that match PREFIX_*";
    HideEnv(Variables) = "hide-env" "NAME", Variables::parse, [Inert],
        "A variable that the provider may look for, and is told is unset";
    Secret(Secret) = "secret" "NAME=ORIGIN", Secret::parse, [Inert, Requested],
        "A variable that the provider reads as a placeholder, and whose value goes only into credential headers for ORIGIN";
    SecretHeader(Bound<HeaderName, Secret>) = "secret-header" "NAME", secrets::parse_header, [WithSecret],
        "With --secret: one more header that may carry it";
    TokenUrl(Bound<PostUrl, Secret>) = "token-url" "URL", secrets::parse_token_url, [WithSecret],
        "With --secret: the OAuth endpoint whose client_secret it is. Plans may log in, and the tokens are held too";
    Memory(Size) = "memory" "SIZE", Size::parse, [Limit, Inert],
        "The memory limit, in place of 2GiB";
    Disk(Size) = "disk" "SIZE", Size::parse, [Limit, Inert],
        "The limit on what it adds to the disk, in place of 10GiB";
    Compute(Span) = "compute" "DURATION", Span::parse, [Limit, Inert],
        "The limit on computing without a pause, in place of 5m";
}

impl RuleKind {
    /// The kinds that a person can write.
    pub fn grantable() -> impl Iterator<Item = RuleKind> {
        RuleKind::ALL.iter().copied().filter(|kind| !kind.is(Trait::Recorded))
    }

    pub(crate) fn named(name: &str) -> Option<RuleKind> {
        RuleKind::ALL.iter().copied().find(|kind| kind.name() == name)
    }
}

impl Rule {
    /// The one that it lists, for good or while a key is trusted.
    pub fn component(&self) -> Option<Digest> {
        match self {
            Rule::Component(component) | Rule::Signed(Signed { component, .. }) => Some(*component),
            _ => None,
        }
    }

    /// False for the rules that say which code an address stands for.
    pub fn is_access(&self) -> bool {
        !self.kind().is(Trait::Identity)
    }
}

impl Target for Digest {}
impl Target for String {}

fn parse_ask(text: &str) -> Result<String> {
    ensure!(text == ASK, "its only value is {ASK:?}");
    Ok(text.into())
}

fn parse_native_hash(text: &str) -> Result<String> {
    let hash = text.strip_prefix("h1:").and_then(|hash| BASE64_STANDARD.decode(hash).ok());
    ensure!(hash.is_some_and(|hash| hash.len() == 32), "copy the hash that starts with h1: from .terraform.lock.hcl");
    Ok(text.into())
}
