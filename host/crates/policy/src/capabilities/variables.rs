//! The rules that name environment variables.

use std::fmt;

use anyhow::{Result, ensure};
use tfwasm_contract::Address;

use crate::rules::Target;
use crate::{Grants, Rule};

/// What the CLI tells the plugin process, and tfwasm's own settings.
const PLUGIN_VARIABLES: [&str; 7] = [
    "TF_PLUGIN_MAGIC_COOKIE",
    "TF_REATTACH_PROVIDERS",
    "PLUGIN_CLIENT_CERT",
    "PLUGIN_MIN_PORT",
    "PLUGIN_MAX_PORT",
    "PLUGIN_PROTOCOL_VERSIONS",
    "PLUGIN_MULTIPLEX_GRPC",
];
const PLUGIN_PREFIXES: [&str; 2] = ["PLUGIN_UNIX_SOCKET_", "TFWASM_"];

/// Whether `name` belongs to the plugin process. No grant shows such a variable to a guest.
fn is_plugin_variable(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    PLUGIN_VARIABLES.contains(&name.as_str()) || PLUGIN_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}

/// These only say who the operator is, where things are and how to behave, so a provider that looks one up needs no grant.
const HARMLESS: &str = "HOME USER LOGNAME TZ CI XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME XDG_STATE_HOME \
    XDG_RUNTIME_DIR XDG_CONFIG_DIRS XDG_DATA_DIRS \
    GODEBUG TF_APPEND_USER_AGENT HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy";

/// What runtimes and loggers probe at any time, and what the host acts on in the provider's place.
const PROBED: &str = "PWD TMPDIR RUST_BACKTRACE RUST_LIB_BACKTRACE RUST_LOG RUST_LOG_STYLE \
    GOPROTODEBUG GOGC GOMEMLIMIT GOMAXPROCS GOTRACEBACK GOCOVERDIR GOLANG_PROTOBUF_REGISTRATION_CONFLICT \
    GRPC_GO_* GRPC_EXPERIMENTAL_* GRPC_ALTS_* GRPC_BINARY_LOG_FILTER GRPC_ENFORCE_ALPN_ENABLED GRPC_RING_HASH_CAP \
    LOCALDOMAIN RES_OPTIONS HOSTALIASES DEBUG_HTTP2_* SSL_CERT_FILE SSL_CERT_DIR \
    TF_DISABLE_PLUGIN_TLS TF_LOG TF_LOG_PATH TF_LOG_CORE TF_LOG_PROVIDER* TF_LOG_SDK* TF_TEMP_LOG_PATH";

/// What libraries probe as they start, mostly to write to a terminal. To show these would cut a Go provider's snapshot short.
const PROBED_AT_START: &str = "TERM TERM_PROGRAM TERM_PROGRAM_VERSION COLORTERM COLORFGBG COLUMNS LINES NO_COLOR \
    FORCE_COLOR CLICOLOR CLICOLOR_FORCE TMUX WT_SESSION LANG LANGUAGE LC_* GOROOT GOPATH";

/// The rest of what shells and the CLIs set. A provider seldom depends on these, but it may.
const NOTED: &str = "PATH SHELL TMP TEMP XDG_* TERM_* CLICOLOR* RUST_* GOFLAGS GOLANG_* REQUEST_METHOD \
    CHECKPOINT_DISABLE TF_ACC TF_ACC_* TF_CLI_ARGS* TF_INPUT TF_IN_AUTOMATION TF_LOG_* TF_PLUGIN_* \
    TF_PROVIDER_DOWNLOAD_RETRY TF_REGISTRY_* TF_STATE_PERSIST_INTERVAL";

/// These never stop a run either, but some providers take their settings from them, and the host does not.
const WARNED_OF: &str = "CURL_CA_BUNDLE REQUESTS_CA_BUNDLE ZONEINFO GRPC_* \
    TF_VAR_* TF_TOKEN_* TF_CLOUD_* TF_WORKSPACE TF_ENCRYPTION \
    TF_CLI_CONFIG_FILE TERRAFORM_CONFIG TF_DATA_DIR OTEL_* TRACEPARENT TRACESTATE";

/// Providers whose variables do not start as their names do.
const OTHER_PREFIXES: [(&str, &str); 6] = [
    ("aws", "AWS_"),
    ("azapi", "ARM_"),
    ("azure", "ARM_"),
    ("google", "CLOUDSDK_"),
    ("helm", "KUBE"),
    ("postgres", "PG"),
];

/// What comes of looking up a variable that is set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sight {
    Granted,
    /// It is shown with no grant, less any password, but a scan leaves it out.
    Harmless,
    /// It is shown to a watched plan, whose proposal will name it.
    Watched,
    /// As the operator has chosen, or because no grant could name it.
    Unset,
    /// Unset, with a note only if the call that looked it up names it.
    Probed,
    /// Unset, with a note unless the guest is still starting.
    ProbedAtStart,
    UnsetWithNote,
    UnsetWithWarning,
    StopsTheRun,
}

impl Grants {
    /// No grants, and no variable's absence is worth a word: for a component that is only being looked at.
    pub fn nothing() -> Grants {
        Grants::from_iter([Rule::HideEnv(Variables("*".into())).into()])
    }

    /// Of an `--env` and a `--hide-env`, the one that says more of the name holds, and `--env` if they say as much.
    fn shows(&self, name: &str) -> Option<bool> {
        let rules = self.iter().filter_map(|grant| match &grant.rule {
            Rule::Env(names) => Some((names, true)),
            Rule::HideEnv(names) => Some((names, false)),
            _ => None,
        });
        let matching = rules.filter(|(names, _)| names.matches(name));
        let ranked =
            matching.map(|(Variables(names), shows)| (names.trim_end_matches('*').len(), names == name, shows));
        ranked.max().map(|(.., shows)| shows)
    }

    /// Whether the operator has said that the provider is to do without.
    pub fn hides(&self, name: &str) -> bool {
        self.shows(name) == Some(false)
    }

    pub fn sight(&self, name: &str) -> Sight {
        let is_in = |list: &str| list.split_whitespace().any(|pattern| matches(pattern, name));
        match self.shows(name) {
            Some(true) => Sight::Granted,
            Some(false) => Sight::Unset,
            None if is_in(HARMLESS) => Sight::Harmless,
            None if check_name(name).is_err() => Sight::Unset,
            None if is_in(PROBED) => Sight::Probed,
            None if is_in(PROBED_AT_START) => Sight::ProbedAtStart,
            None if is_in(NOTED) => Sight::UnsetWithNote,
            None if self.is_watched && !self.secret_names.contains(name) => Sight::Watched,
            None if is_in(WARNED_OF) => Sight::UnsetWithWarning,
            None => Sight::StopsTheRun,
        }
    }

    /// Whether the operator has said anything about which variables it sees.
    pub fn chooses_variables(&self) -> bool {
        self.iter().any(|grant| matches!(grant.rule, Rule::Env(_) | Rule::HideEnv(_)))
    }

    /// Whether a variable of the same family is granted, as `AWS_REGION` is to `AWS_PROFILE`.
    pub fn has_kin_of(&self, name: &str) -> bool {
        let is_kin = |other: &str| other.find('_').is_some_and(|end| name.starts_with(&other[..=end]));
        self.iter().any(|grant| matches!(&grant.rule, Rule::Env(names) if is_kin(&names.0)))
            || self.secrets().any(|secret| is_kin(&secret.name))
    }
}

/// Whether a variable is named as this provider's would be, such as `KUBE_CTX` for `kubernetes`.
pub fn looks_meant_for(provider: &Address, name: &str) -> bool {
    let kind = provider.type_name().split('-').next().unwrap_or_default();
    let first_word = name.split('_').next().unwrap_or_default().to_ascii_lowercase();
    first_word.starts_with(kind) && (kind.len() > 3 || first_word == kind)
        || first_word.len() > 3 && kind.starts_with(&first_word)
        || OTHER_PREFIXES.iter().any(|(start, prefix)| kind.starts_with(start) && name.starts_with(prefix))
}

fn matches(pattern: &str, name: &str) -> bool {
    pattern.strip_suffix('*').map_or(pattern == name, |prefix| name.starts_with(prefix))
}

/// `NAME` or `PREFIX_*`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variables(String);

impl Variables {
    pub fn parse(text: &str) -> Result<Variables> {
        ensure!(!text.contains('='), "give only the name; the value comes from the environment of the CLI");
        check_name(text.strip_suffix('*').unwrap_or(text))?;
        Ok(Variables(text.into()))
    }

    pub fn matches(&self, name: &str) -> bool {
        matches(&self.0, name) && !is_plugin_variable(name)
    }
}

impl Target for Variables {
    fn covers(&self, other: &Variables) -> bool {
        self.matches(&other.0)
    }
}

impl fmt::Display for Variables {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

pub(super) fn check_name(name: &str) -> Result<()> {
    ensure!(
        !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte)),
        "write a variable's name, such as API_TOKEN; --env also takes a prefix, such as AWS_*"
    );
    ensure!(!is_plugin_variable(name), "that variable belongs to the plugin process and never reaches a provider");
    Ok(())
}
