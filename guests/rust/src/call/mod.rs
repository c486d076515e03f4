//! The state of one call, and of the provider behind it, free of the author's types.

mod exchanges;
mod stop;

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

pub(crate) use exchanges::{Exchanges, Speaker};
pub(crate) use stop::Stop;

use crate::error::{Deferral, Error, Kind, Result};
use crate::value::Value;
use crate::wit;

/// How far the provider block has come.
#[derive(Clone, Default)]
pub(crate) enum Configured {
    #[default]
    NotYet,
    /// The arguments that are not known until apply.
    Unknown(Vec<&'static str>),
    Ready(Rc<dyn Any>),
}

#[derive(Default)]
pub(crate) struct Call {
    pub provider: Configured,
    pub terraform_version: Rc<str>,
    pub stop: Rc<Stop>,
    pub meta: Option<wit::Value>,
    pub deferral_allowed: bool,
    pub private: RefCell<Vec<u8>>,
    pub saved: RefCell<Option<Value>>,
    /// What this call last did that may have made an object. It completes "The create had".
    pub sign_of_change: RefCell<Option<String>>,
    pub exchanges: RefCell<Exchanges>,
    /// An open ephemeral resource, as the author's code left it.
    pub lease: RefCell<Option<Box<dyn Any>>>,
    pub also_imported: RefCell<Vec<(&'static str, Value)>>,
    pub missed_provider: Cell<bool>,
    pub deferred: Cell<Option<wit::Deferred>>,
    pub diagnostics: RefCell<Vec<wit::Diagnostic>>,
}

impl Call {
    pub fn provider(&self) -> Result<&dyn Any> {
        let error = match &self.provider {
            Configured::Ready(provider) => return Ok(&**provider),
            Configured::NotYet => Error::new("The provider is not configured")
                .detail("Validation, moves and upgrades can run before the provider block is read."),
            Configured::Unknown(names) => unknown_arguments(names).defer(Deferral::ProviderConfigUnknown),
        };
        self.missed_provider.set(true);
        Err(error)
    }

    pub fn warn(&self, warning: Error) {
        self.diagnostics.borrow_mut().push(warning.into_diagnostic(wit::Severity::Warning));
    }

    pub fn fail(&self, error: Error) {
        self.diagnostics.borrow_mut().push(error.into_diagnostic(wit::Severity::Error));
    }

    pub fn has_failed(&self) -> bool {
        self.diagnostics.borrow().iter().any(|diagnostic| diagnostic.severity == wit::Severity::Error)
    }

    /// Turns an error into a deferral or a diagnostic.
    pub fn settle<T>(&self, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.defer_or_fail(error)).ok()
    }

    fn defer_or_fail(&self, error: Error) {
        match error.kind() {
            Kind::Deferred(reason) if self.deferral_allowed => self.deferred.set(Some(match reason {
                Deferral::ProviderConfigUnknown => wit::Deferred::ProviderConfigUnknown,
                Deferral::ResourceConfigUnknown => wit::Deferred::ResourceConfigUnknown,
                Deferral::AbsentPrerequisite => wit::Deferred::AbsentPrereq,
            })),
            _ => self.fail(error),
        }
    }

    pub fn finish(&self, result: Result) -> wit::DiagnosticsResponse {
        self.settle(result);
        wit::DiagnosticsResponse { diagnostics: self.diagnostics.take() }
    }
}

pub(crate) fn unknown_arguments(names: &[&str]) -> Error {
    Error::new("The provider's configuration is not known yet").detail(format!(
        "In the provider block, `{}` will not be known until apply. Apply what it depends on first, with -target.",
        names.join("`, `")
    ))
}
