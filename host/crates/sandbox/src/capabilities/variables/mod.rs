//! Environment variables: `--env` and `--hide-env`.

mod calls;
mod missed;
mod placeholders;

use std::env;
use std::ffi::OsString;
use std::path::Path;

use tfwasm_contract::Digest;
use tfwasm_contract::wit::Value;
use tfwasm_policy::{Facts, Grant, Proxy, Refusal, RuleKind, Sight, Usage, looks_meant_for};
use wasmtime_wasi::WasiCtxBuilder;

use self::missed::NamedInCode;
pub(crate) use self::missed::missing_from_list_in;
pub(crate) use self::placeholders::{notice_end, notice_failure, notice_outlet};
use super::files::SCRATCH;
use super::{Broker, Import, Shared, texts_in};
use crate::monitor::{Denial, Monitor};
use crate::{Permit, VariablesRead};

/// What a schema is told of a variable that will stop the run. SDKv2 would otherwise make its argument required, and
/// the CLI would complain of that before the provider could name the variable.
const STAND_IN: &[u8] = b"1";

/// A scan has these besides the granted ones, because a guest on WASI alone can only scan.
const ALWAYS_SCANNED: [&str; 2] = ["HOME", "TMPDIR"];

pub(crate) struct Variables {
    monitor: Monitor,
    named_in_code: NamedInCode,
}

impl Broker for Variables {
    const IMPORTS: &[Import] = &[
        ("wasi:cli/environment", "0.2.", calls::link_p2),
        ("wasi:cli/environment", "0.3.", calls::link_p3),
        ("tfwasm:host/variables", "0.1.", calls::link_host),
    ];

    fn new(shared: &Shared, _: &mut WasiCtxBuilder) -> Variables {
        Variables { monitor: shared.monitor.clone(), named_in_code: NamedInCode::default() }
    }
}

impl Variables {
    pub fn get(&self, name: &str) -> Option<Vec<u8>> {
        // The C library would match `A=b` to the start of A's value, and return the rest.
        if name.contains('=') {
            return None;
        }
        self.monitor.lookups().read.add(name);
        report_if_hidden(&self.monitor, name);
        let is_beyond_the_host = |proxy: &&Proxy| proxy.at.is_none() && proxy.authorization.is_some();
        if self.monitor.permit().proxies.iter().filter(is_beyond_the_host).any(|proxy| proxy.variable == name)
            && sight(self.monitor.permit(), name) == Sight::Harmless
        {
            self.monitor
                .deny(denial(name, format!("read the password in {name}, which tfwasm adds only for an HTTP proxy")));
        }
        value(self.monitor.permit(), name).inspect(|value| self.note_paths(name, value))
    }

    fn note_paths(&self, name: &str, value: &[u8]) {
        let permit = self.monitor.permit();
        if matches!(sight(permit, name), Sight::Granted | Sight::Watched) {
            permit.incidental.note_variable(name, value, &permit.machine);
        }
    }

    fn scan(&self) -> Vec<(String, Vec<u8>)> {
        let (monitor, permit) = (&self.monitor, self.monitor.permit());
        monitor.note_scan();
        let is_meant = |name: &String| looks_meant_for(permit.address(), name);
        set_names()
            .filter(|name| is_meant(name) && sight(permit, name) == Sight::Watched)
            .for_each(|name| report_if_hidden(monitor, &name));
        match missed::by_scan(monitor, &self.named_in_code) {
            Some(denial) => monitor.deny(denial),
            None => missed::note_scan(monitor),
        }
        scanned(permit).into_iter().inspect(|(name, value)| self.note_paths(name, value)).collect()
    }
}

fn sight(Permit { grants, secrets, .. }: &Permit, name: &str) -> Sight {
    if secrets.placeholder(name).is_some() { Sight::Granted } else { grants.sight(name) }
}

/// What a guest is told.
pub(crate) fn value(permit: &Permit, name: &str) -> Option<Vec<u8>> {
    if let Some(placeholder) = permit.secrets.placeholder(name) {
        return Some(placeholder.into());
    }
    let set = env::var_os(name);
    // Programs prefer it to the real path, so that a project behind a link keeps its name.
    let is_working_dir =
        |path: &OsString| Path::new(path).canonicalize().is_ok_and(|real| real == permit.machine.working_dir());
    let shown = match (sight(permit, name), name) {
        (Sight::Granted | Sight::Harmless, "TMPDIR") => set.or(Some(SCRATCH.into())),
        // There is no /etc/localtime.
        #[cfg(windows)]
        (Sight::Granted | Sight::Harmless, "TZ") => set.or_else(|| iana_time_zone::get_timezone().ok().map(Into::into)),
        // The host adds the credentials to what it sends there.
        (Sight::Harmless, _) if let Some(proxy) = permit.proxies.iter().find(|proxy| proxy.variable == name) => {
            Some(proxy.url.clone().into())
        }
        (Sight::Granted | Sight::Harmless | Sight::Watched, _) => set,
        (_, "TMPDIR") => Some(SCRATCH.into()),
        (_, "PWD") => set.filter(is_working_dir),
        (Sight::StopsTheRun, _) if permit.is_describing => return set.map(|_| STAND_IN.into()),
        _ => None,
    };
    shown.map(|value| permit.secrets.held().scrubber.scrub(value.as_encoded_bytes()))
}

/// Sorted by name.
fn scanned(permit: &Permit) -> Vec<(String, Vec<u8>)> {
    let is_shown = |name: &String| match sight(permit, name) {
        Sight::Watched => looks_meant_for(permit.address(), name),
        sight => sight == Sight::Granted,
    };
    let mut names: Vec<_> = set_names().filter(is_shown).collect();
    names.extend(ALWAYS_SCANNED.map(String::from));
    names.sort();
    names.dedup();
    names.into_iter().filter_map(|name| value(permit, &name).map(|value| (name, value))).collect()
}

fn set_names() -> impl Iterator<Item = String> {
    env::vars_os().filter_map(|(name, _)| name.into_string().ok())
}

fn report_if_hidden(monitor: &Monitor, name: &str) {
    match env::var_os(name).map(|_| sight(monitor.permit(), name)) {
        Some(Sight::StopsTheRun) => monitor.stop_for(name),
        Some(Sight::UnsetWithWarning) => monitor.deny(denial(name, format!("look up the variable {name}"))),
        Some(Sight::Watched) => return monitor.note_need(Grant::parse(RuleKind::Env, name), Usage::Allowed),
        Some(Sight::ProbedAtStart) if monitor.is_starting() => return,
        Some(Sight::ProbedAtStart | Sight::UnsetWithNote) => return note_lookup(monitor, name),
        Some(Sight::Probed) if value(monitor.permit(), name).is_none() => return monitor.note_probed(name),
        _ => return,
    }
    monitor.note_need(Grant::parse(RuleKind::Env, name), Usage::Refused);
}

fn note_lookup(monitor: &Monitor, name: &str) {
    let advice = || format!("It was told that that is unset. If it needs the value, grant --env {name}.");
    monitor.note_once([name], || (format!("looked up {name}"), advice()));
}

/// Notes each variable that a call has `probed`, if the configuration may have asked for it.
pub(crate) fn notice_probed(monitor: &Monitor, probed: &[String], result: &Value, arguments: &[Value]) {
    let texts = || arguments.iter().chain([result]).flat_map(texts_in);
    let words = || texts().flat_map(|text| text.split(|byte| is_between_names(char::from(*byte))));
    let is_named = |name: &&String| words().any(|word| word == name.as_bytes());
    probed.iter().filter(is_named).for_each(|name| note_lookup(monitor, name));
}

fn is_between_names(c: char) -> bool {
    !c.is_ascii_alphanumeric() && c != '_'
}

fn denial(name: &str, attempt: String) -> Denial {
    let needs = Grant::parse(RuleKind::Env, name).into_iter().collect();
    Denial { needs, ..Denial::refused(format!("the variable {name}"), attempt, Refusal::NotGranted) }
}

/// Holds what another instance looked up against this one, which works by that one's schema.
pub(crate) fn look_up_again(monitor: &Monitor, read: &VariablesRead) {
    read.names.iter().for_each(|name| report_if_hidden(monitor, name));
    if read.is_scanned {
        missed::note_scan(monitor);
    }
}

/// A scan does not say which variable was wanted, but an error that names one which is set and hidden does.
pub(crate) fn notice_error(monitor: &Monitor, message: &str) {
    if !monitor.lookups().read.is_scanned {
        return;
    }
    let words = message.split(is_between_names);
    let names = words.filter(|word| word.len() > 2 && !word.contains(char::is_lowercase)).take(1000);
    for name in names.filter(|name| env::var_os(name).is_some() && value(monitor.permit(), name).is_none()) {
        let denial = denial(name, format!("read the variable {name}, which its error mentions"));
        if !denial.needs.is_empty() {
            monitor.hint(denial);
        }
    }
}

impl VariablesRead {
    /// Differs between any two permits under which a guest that reads these would see different things.
    pub fn fingerprint(&self, permit: &Permit) -> Digest {
        let values: Vec<_> = self.names.iter().map(|name| (name, value(permit, name))).collect();
        Digest::of(format!("{:?}", (values, self.is_scanned.then(|| scanned(permit)))).as_bytes())
    }
}
