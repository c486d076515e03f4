//! Why a call got no answer, in words for the user.

use std::fmt::Write;

use tfwasm_contract::wit::Diagnostic;
use tfwasm_contract::{Address, MAX_MESSAGE, text};
use wasmtime::component::ResourceTableError;
use wasmtime::{Trap, WasmBacktrace};

use super::engine;
use super::limits::Exceeded;

const BACKTRACE_FRAMES: usize = 20;
const RAISE_ULIMIT: &str = "Each component gets a quarter of `ulimit -v`. Raise that, or lift it.";
const REPORT_IT: &str = "This is a fault in the component, not in your configuration. Report it to its author.";

#[derive(Clone, Debug)]
pub struct Fault {
    pub diagnostic: Diagnostic,
    /// Whether the guest may have begun the call, and so may have changed something.
    pub reached_guest: bool,
}

impl Fault {
    pub(super) fn before_call(summary: String, detail: String) -> Self {
        Fault { diagnostic: Diagnostic::error(summary, detail), reached_guest: false }
    }

    /// The guest answered, with something that must not be passed on.
    pub fn bad_reply(component: &str, problem: impl std::fmt::Display) -> Self {
        let summary = format!("Component {component:?} gave an invalid reply");
        Fault { diagnostic: Diagnostic::error(summary, format!("{problem}.\n\n{REPORT_IT}")), reached_guest: true }
    }

    /// The instance ended with `error`, after printing `last_words`.
    pub(super) fn ended(component: &str, address: &Address, error: &wasmtime::Error, last_words: &str) -> Self {
        let exceeded = error.downcast_ref::<Exceeded>();
        let mut detail = match exceeded {
            Some(limit) => limit.to_string(),
            None => describe(error),
        };
        if !last_words.is_empty() {
            detail += "\n\nIts last output:";
            last_words.lines().for_each(|line| _ = write!(detail, "\n  {line}"));
        }
        // A Go panic prints a better stack than the WebAssembly one.
        if let Some(backtrace) = error.downcast_ref::<WasmBacktrace>().filter(|_| !last_words.contains("\ngoroutine "))
        {
            detail += &frames(backtrace);
        }
        let grant = |flag: &str, amount: String| {
            format!("If it really needs more, raise the limit:\n  tfwasm grant {address} {flag} {amount}")
        };
        let advice = match exceeded {
            Some(Exceeded::Memory(limit)) => grant("--memory", format!("{}MiB", limit.as_u64().div_ceil(1 << 19))),
            Some(Exceeded::Disk(limit)) => grant("--disk", format!("{}MiB", limit.as_u64().div_ceil(1 << 19))),
            Some(Exceeded::AddressSpace(_)) => RAISE_ULIMIT.into(),
            None if engine::small_reservation().is_some() && format!("{error:#}").contains("(os error 12)") => {
                RAISE_ULIMIT.into()
            }
            Some(Exceeded::Compute(limit)) => {
                grant("--compute", format!("{}s", limit.as_secs().saturating_mul(2).max(1)))
            }
            None => REPORT_IT.into(),
        };
        let summary = format!("Component {component:?} {}", if exceeded.is_some() { "was ended" } else { "crashed" });
        Fault { diagnostic: Diagnostic::error(summary, format!("{detail}\n\n{advice}")), reached_guest: true }
    }
}

impl std::fmt::Display for Fault {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}: {}", self.diagnostic.summary, text::paragraphs(&self.diagnostic.detail))
    }
}

impl std::error::Error for Fault {}

fn describe(error: &wasmtime::Error) -> String {
    if let Some(exit) = error.downcast_ref::<wasmtime_wasi::I32Exit>() {
        return format!("It exited with status {}.", exit.0);
    }
    if let Some(ResourceTableError::Full) = error.downcast_ref() {
        return "It reached the limit on open handles and running tasks.".into();
    }
    let cause = error.root_cause().to_string();
    match error.downcast_ref::<Trap>() {
        Some(Trap::UnreachableCodeReached) => "It panicked or aborted.".into(),
        // wasmtime has no public type for this error.
        _ if cause.contains("fuel allocated for hostcalls") => {
            format!("It handed over more than {MAX_MESSAGE} at once.")
        }
        _ => format!("It failed with: {cause}."),
    }
}

fn frames(backtrace: &WasmBacktrace) -> String {
    let named = backtrace.frames().iter().filter_map(|frame| {
        let mut line = format!("\n  {:#}", rustc_demangle::demangle(frame.func_name()?));
        if let Some((file, number)) = frame.symbols().iter().find_map(|symbol| symbol.file().zip(symbol.line())) {
            let _ = write!(line, " at {file}:{number}");
        }
        Some(text::clip(&line, 300).into_owned())
    });
    let lines: String = named.take(BACKTRACE_FRAMES).collect();
    if lines.is_empty() { lines } else { format!("\n\nBacktrace:{lines}") }
}
