//! Errors, which reach the user as diagnostics.

use std::fmt;

use crate::wit;

pub type Result<T = (), E = Error> = std::result::Result<T, E>;

/// A problem to show the user: a summary, a detail, and the attribute at fault.
///
/// `?` converts strings and every standard error into one.
#[derive(Clone)]
pub struct Error(Box<Parts>);

#[derive(Clone)]
struct Parts {
    summary: String,
    detail: String,
    path: Vec<Step>,
    kind: Kind,
}

/// What an error means to the SDK, beyond its text.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Failure,
    Gone,
    Transient,
    Interrupted,
    /// The CLI wants no more results from a list.
    Enough,
    Deferred(Deferral),
}

/// Why an operation has to wait for a later run. See [`Error::defer`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Deferral {
    ProviderConfigUnknown,
    ResourceConfigUnknown,
    AbsentPrerequisite,
}

/// One step of the path to a place inside a value.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Step {
    Attribute(String),
    Key(String),
    Index(usize),
    /// Into a set. Terraform's paths cannot go there, so they end at the set.
    Element,
}

impl Error {
    /// `summary` is the headline: a few words, with no full stop.
    pub fn new(summary: impl Into<String>) -> Self {
        Self(Box::new(Parts { summary: summary.into(), detail: String::new(), path: Vec::new(), kind: Kind::Failure }))
    }

    /// A value that cannot be accepted. `detail` says what was expected.
    pub fn invalid(detail: impl Into<String>) -> Self {
        Self::new("Invalid value").detail(detail)
    }

    /// The remote object does not exist. From `read`, this removes it from the state; from `delete`, it is success.
    /// Anywhere else it is an ordinary error.
    pub fn gone() -> Self {
        Self::new("The object does not exist").with_kind(Kind::Gone)
    }

    /// Says, in sentences, what happened and what to do next.
    pub fn detail(mut self, detail: impl Into<String>) -> Self {
        self.0.detail = detail.into();
        self
    }

    /// Points at an attribute, such as `Self::PORT`, or at a function's parameter by name.
    ///
    /// A path is built from the inside out: `error.at(Rule::PORT).at_index(2).at(Self::RULES)`.
    pub fn at(self, attribute: impl AsRef<str>) -> Self {
        self.under(Step::Attribute(attribute.as_ref().to_owned()))
    }

    /// Points into a list. See [`at`](Self::at).
    pub fn at_index(self, index: usize) -> Self {
        self.under(Step::Index(index))
    }

    /// Points into a map. See [`at`](Self::at).
    pub fn at_key(self, key: impl Into<String>) -> Self {
        self.under(Step::Key(key.into()))
    }

    /// Marks the error as worth another try by [`Context::retry`](crate::Context::retry).
    pub fn transient(self) -> Self {
        self.with_kind(Kind::Transient)
    }

    /// Undoes [`transient`](Self::transient), for an operation that is not safe to repeat.
    pub fn permanent(self) -> Self {
        if self.kind() == Kind::Transient { self.with_kind(Kind::Failure) } else { self }
    }

    /// Postpones the operation to a later run where the CLI allows that. Where it does not, this is an error.
    pub fn defer(self, reason: Deferral) -> Self {
        self.with_kind(Kind::Deferred(reason))
    }

    pub fn is_gone(&self) -> bool {
        self.kind() == Kind::Gone
    }

    /// Whether the user pressed Ctrl-C.
    pub fn is_interrupted(&self) -> bool {
        self.kind() == Kind::Interrupted
    }

    pub(crate) fn unreadable(error: tfwasm_cty::Error) -> Self {
        let (summary, detail) = error.into_parts();
        Self::new(summary).detail(detail)
    }

    /// Puts a new summary on top. The old text becomes the detail.
    pub(crate) fn wrap(mut self, summary: String) -> Self {
        self.0.detail = self.text();
        self.0.summary = summary;
        self
    }

    pub(crate) fn kind(&self) -> Kind {
        self.0.kind
    }

    pub(crate) fn with_kind(mut self, kind: Kind) -> Self {
        self.0.kind = kind;
        self
    }

    pub(crate) fn under(mut self, step: Step) -> Self {
        self.0.path.insert(0, step);
        self
    }

    pub(crate) fn under_all(self, path: &[Step]) -> Self {
        path.iter().rev().cloned().fold(self, Self::under)
    }

    /// Removes the outermost attribute from the path, if `find` knows it.
    pub(crate) fn take_root<T>(&mut self, find: impl FnOnce(&str) -> Option<T>) -> Option<T> {
        let Some(Step::Attribute(name)) = self.0.path.first() else { return None };
        find(name).inspect(|_| drop(self.0.path.remove(0)))
    }

    fn text(&self) -> String {
        let Parts { summary, detail, .. } = &*self.0;
        if detail.is_empty() { summary.clone() } else { format!("{summary}: {detail}") }
    }

    pub(crate) fn into_diagnostic(self, severity: wit::Severity) -> wit::Diagnostic {
        let Parts { summary, detail, path, .. } = *self.0;
        wit::Diagnostic { severity, summary, detail, attribute: wire_path(&path) }
    }
}

pub(crate) fn wire_path(path: &[Step]) -> wit::AttributePath {
    let lower = |step: &Step| match step {
        Step::Attribute(name) => Some(wit::PathStep::AttributeName(name.clone())),
        Step::Key(key) => Some(wit::PathStep::ElementKeyString(key.clone())),
        Step::Index(index) => Some(wit::PathStep::ElementKeyInt(*index as i64)),
        Step::Element => None,
    };
    path.iter().map_while(lower).collect()
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, step) in self.0.path.iter().enumerate() {
            match step {
                Step::Attribute(name) if position == 0 => f.write_str(name)?,
                Step::Attribute(name) => write!(f, ".{name}")?,
                Step::Key(key) => write!(f, "[\"{key}\"]")?,
                Step::Index(index) => write!(f, "[{index}]")?,
                Step::Element => f.write_str("[*]")?,
            }
        }
        write!(f, "{}{}", if self.0.path.is_empty() { "" } else { ": " }, self.text())
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl<E: Into<Box<dyn std::error::Error>>> From<E> for Error {
    fn from(error: E) -> Self {
        let error = error.into();
        let causes = std::iter::successors(error.source(), |cause| cause.source());
        Self::new(error.to_string()).detail(causes.map(ToString::to_string).collect::<Vec<_>>().join(": "))
    }
}

/// Adds a headline to the error of a `Result`.
pub trait ResultExt<T> {
    /// Makes `summary` the error's summary, and what it said before its detail.
    fn context(self, summary: impl Into<String>) -> Result<T>;
}

impl<T, E: Into<Error>> ResultExt<T> for Result<T, E> {
    fn context(self, summary: impl Into<String>) -> Result<T> {
        self.map_err(|error| error.into().wrap(summary.into()))
    }
}

/// Returns an [`Error`] whose summary is formatted as by `format!`.
#[macro_export]
macro_rules! bail {
    ($($format:tt)*) => {
        return ::core::result::Result::Err($crate::Error::new(::std::format!($($format)*)))
    };
}
