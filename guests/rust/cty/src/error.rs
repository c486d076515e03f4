use std::fmt;

/// Text that cannot be read. It displays a headline and its source gives the detail, which is how the SDK's `?`
/// fills the two parts of a diagnostic.
#[derive(Debug)]
pub struct Error {
    summary: &'static str,
    detail: Detail,
}

#[derive(Debug)]
struct Detail(String);

impl Error {
    pub(crate) fn new(summary: &'static str, detail: String) -> Self {
        Self { summary, detail: Detail(detail) }
    }

    /// The headline and the detail. Going by `dyn Error` would add the formatting of `Debug` to every component.
    pub fn into_parts(self) -> (&'static str, String) {
        (self.summary, self.detail.0)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.summary)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(&self.detail)
    }
}

impl fmt::Display for Detail {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Detail {}
