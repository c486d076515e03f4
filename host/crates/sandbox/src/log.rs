//! Log records on standard error: hclog JSON for the CLI that started us, or plain lines for a person.

use std::env;
use std::fmt::Write as _;
use std::io::Write as _;
use std::sync::OnceLock;
use std::time::SystemTime;

use tfwasm_contract::text;

/// The CLIs split a longer line than 64 KiB and read each piece as a record of its own, which a guest could forge.
/// JSON at most doubles text that is already escaped.
const MAX_RECORD_TEXT: usize = 24 * 1024;
const MAX_FIELDS: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Trace,
    Debug,
    Info,
    Warn,
    Error,
}

impl Level {
    pub(crate) const ALL: [Level; 5] = [Level::Trace, Level::Debug, Level::Info, Level::Warn, Level::Error];

    pub(crate) fn name(self) -> &'static str {
        ["trace", "debug", "info", "warn", "error"][self as usize]
    }

    pub(crate) fn named(name: &str) -> Option<Level> {
        Level::ALL.into_iter().find(|level| level.name().eq_ignore_ascii_case(name))
    }
}

#[derive(Clone, Copy)]
pub enum Format {
    Hclog,
    Terminal,
}

static SINK: OnceLock<(Format, Option<Level>)> = OnceLock::new();

/// Starts logging at the level that `TF_LOG_PROVIDER` or `TF_LOG` names, or else at `default`.
pub fn init(format: Format, default: Option<Level>) {
    let asked =
        ["TF_LOG_PROVIDER", "TF_LOG"].into_iter().find_map(|name| env::var(name).ok().filter(|v| !v.is_empty()));
    let level = match asked {
        None => default,
        Some(name) if name.eq_ignore_ascii_case("off") => None,
        // As in the CLIs, `JSON` and misspellings mean everything.
        Some(name) => Level::named(&name).or(Some(Level::Trace)),
    };
    SINK.get_or_init(|| (format, level));
}

pub(crate) fn min_level() -> Option<Level> {
    SINK.get()?.1
}

/// An author at a terminal wants to see what the guest prints; the CLIs file such lines under debug.
pub(crate) fn level_of_plain_output() -> Level {
    match SINK.get() {
        Some((Format::Terminal, _)) => Level::Info,
        _ => Level::Debug,
    }
}

pub(crate) fn enabled(level: Level) -> bool {
    min_level().is_some_and(|min| level >= min)
}

/// Writes one record from the host.
pub fn host(level: Level, message: impl std::fmt::Display) {
    if enabled(level) {
        record(level, "tfwasm", &message.to_string(), &[]);
    }
}

/// Writes one record. All of its text may be hostile.
pub(crate) fn record(level: Level, module: &str, message: &str, fields: &[(String, String)]) {
    if let Some(&(format, _)) = SINK.get().filter(|_| enabled(level)) {
        // With standard error gone there is nobody left to tell.
        let _ = std::io::stderr().write_all(render(format, level, module, message, fields).as_bytes());
    }
}

fn render(format: Format, level: Level, module: &str, message: &str, fields: &[(String, String)]) -> String {
    let mut room = MAX_RECORD_TEXT;
    let mut fit = |raw: &str| {
        // Clipped first as well, so that a vast record costs no more than a full one.
        let fitted = text::clip(&text::line(&text::clip(raw, room)), room).into_owned();
        room = room.saturating_sub(fitted.len());
        fitted
    };
    // The module leads, because the CLIs report any message that starts with `panic: ` as a crash of the plugin.
    let message = format!("{}: {}", fit(module), fit(message));
    // Keys that start with `@` are hclog's own.
    let fields = fields.iter().take(MAX_FIELDS).map(|(key, value)| (fit(key.trim_start_matches('@')), fit(value)));
    match format {
        Format::Hclog => {
            let mut record: serde_json::Map<_, _> = fields.map(|(key, value)| (key, value.into())).collect();
            let timestamp = humantime::format_rfc3339_micros(SystemTime::now()).to_string();
            let own = [("@level", level.name()), ("@message", &message), ("@timestamp", &timestamp)];
            record.extend(own.map(|(key, value)| (key.into(), value.into())));
            format!("{}\n", serde_json::Value::Object(record))
        }
        Format::Terminal => {
            let mut line = format!("[{}] {message}", level.name().to_uppercase());
            for (key, value) in fields {
                let _ = write!(line, " {key}={value}");
            }
            text::defuse(&line) + "\n"
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hostile_record_stays_one_short_line_with_our_own_keys() {
        let fields: Vec<_> = (0..1000).map(|n| (format!("@level{}", "\"".repeat(n)), "\\".repeat(9000))).collect();
        let line = render(Format::Hclog, Level::Info, "guest", "a\npanic: b", &fields);
        assert!(line.len() < 64 * 1024 && line.lines().count() == 1);
        let record: serde_json::Value = serde_json::from_str(&line).unwrap();
        assert_eq!((&record["@level"], &record["@message"]), (&"info".into(), &"guest: a\\npanic: b".into()));
    }
}
