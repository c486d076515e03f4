//! The variables that the CLI gets.

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::net::SocketAddr;

use anyhow::{Result, ensure};
use tfwasm_machine::GIT_PROTOCOLS;
use tfwasm_policy::{Policy, Variables, looks_meant_for};

use super::backends;
use super::places::Places;
use super::{Private, path_in, relay, settings};

/// Passed on unasked. None of them holds a secret that configuration could read.
const HARMLESS: &str = "HOME USER LOGNAME LANG LC_* TZ TERM COLORTERM COLUMNS NO_COLOR CI \
    HTTP_PROXY HTTPS_PROXY NO_PROXY http_proxy https_proxy no_proxy SSL_CERT_FILE SSL_CERT_DIR \
    TF_LOG* TF_INPUT TF_IN_AUTOMATION TF_WORKSPACE TF_DATA_DIR TF_CLOUD_HOSTNAME TF_CLOUD_ORGANIZATION \
    TF_CLOUD_PROJECT TF_REGISTRY_* TF_STATE_PERSIST_INTERVAL TF_APPEND_USER_AGENT";

/// Set unless the operator passes another value.
const DEFAULTS: [(&str, &str); 5] = [
    ("CHECKPOINT_DISABLE", "1"),
    ("GIT_CONFIG_GLOBAL", "/dev/null"),
    ("GIT_CONFIG_NOSYSTEM", "1"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GIT_ALLOW_PROTOCOL", GIT_PROTOCOLS),
];

/// A shorter secret turns up inside other values by chance.
const MIN_TRACEABLE_SECRET: usize = 8;

pub struct Environment(BTreeMap<OsString, OsString>);

impl Environment {
    pub fn new(
        named: &[Variables],
        policy: &Policy,
        places: &Places,
        private: &Private,
        proxy: Option<SocketAddr>,
        warn: &impl Fn(String),
    ) -> Result<Environment> {
        let secrets = policy.secret_names();
        let native =
            Vec::from_iter(policy.addresses().into_iter().filter(|address| !policy.native(address).is_empty()));
        for name in named.iter().map(Variables::to_string) {
            ensure!(!secrets.contains(&name), "--env {name}: the policy makes it a --secret, which the CLI never gets");
        }
        let of_backends = LazyCell::new(|| backends::prefixes_in_use(places));
        let harmless = HARMLESS.split_whitespace().map(Variables::parse).collect::<Result<Vec<_>>>()?;
        let values = secrets.iter().filter_map(|name| env::var(name).ok());
        let values: Vec<_> = values.filter(|value| value.len() >= MIN_TRACEABLE_SECRET).collect();
        let fixed: [(&str, OsString); 5] = [
            ("PATH", env::join_paths([private.bin()].into_iter().chain(places.search_path()))?),
            ("TMPDIR", private.tmp().into()),
            ("TF_CLI_CONFIG_FILE", private.settings().into()),
            // A relay only copies bytes. Its socket is in a folder that no other user can enter.
            ("TF_DISABLE_PLUGIN_TLS", "1".into()),
            (relay::VARIABLE, private.relays().into()),
        ];

        let mut variables: BTreeMap<_, _> = DEFAULTS.map(|(name, value)| (name.into(), value.into())).into();
        // Git does not read the variable that the CLI does.
        variables.extend(path_in("SSL_CERT_FILE").map(|file| ("GIT_SSL_CAINFO".into(), file.into())));
        for (name, value) in env::vars_os() {
            let Some(text) = name.to_str().filter(|name| !secrets.contains(*name)) else { continue };
            let is_replaced = fixed.iter().any(|(name, _)| *name == text) || text.starts_with(settings::TOKEN_PREFIX);
            if text == "TF_REATTACH_PROVIDERS" {
                warn(format!("{text} is ignored: exec gives the CLI only installed packages"));
            } else if !harmless.iter().chain(named).any(|pattern| pattern.matches(text)) {
                // Without a word, the plan would silently differ from the plain CLI's.
                let is_read = text.starts_with("TF_")
                    || backends::may_read(text) && of_backends.iter().any(|prefix| text.starts_with(prefix))
                    || native.iter().any(|provider| looks_meant_for(provider, text));
                if is_read && !is_replaced && Variables::parse(text).is_ok() {
                    warn(format!("{text} is kept from the CLI; if the configuration may have it, add --env {text}"));
                }
            } else if values.iter().any(|secret| value.to_string_lossy().contains(secret)) {
                warn(format!("{text} is kept from the CLI, because it holds the value of a --secret"));
            } else {
                variables.insert(name, value);
            }
        }
        variables.extend(fixed.map(|(name, value)| (name.into(), value)));
        if let Some(proxy) = proxy {
            let is_of_a_proxy = |name: &OsString| {
                ["http_proxy", "https_proxy", "all_proxy", "no_proxy"].iter().any(|it| name.eq_ignore_ascii_case(it))
            };
            variables.retain(|name, _| !is_of_a_proxy(name));
            let names = ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"];
            variables.extend(names.map(|name| (name.into(), format!("http://{proxy}").into())));
        }
        Ok(Environment(variables))
    }

    pub fn iter(&self) -> impl Iterator<Item = (&OsString, &OsString)> {
        self.0.iter()
    }
}
