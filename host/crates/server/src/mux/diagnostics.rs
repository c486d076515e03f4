//! Makes a guest's messages safe to show.

use tfwasm_contract::text;
use tfwasm_contract::wit::{self, Diagnostic, FunctionError, PathStep};
use tfwasm_sandbox::Permit;

const MAX_DIAGNOSTICS: usize = 1000;
const MAX_LINE: usize = 4 * 1024;
const MAX_TEXT: usize = 64 * 1024;
const MAX_PATH_STEPS: usize = 200;

/// A response that can carry diagnostics.
pub trait Reply {
    const CAN_WARN: bool = true;

    fn with_diagnostics(&mut self, edit: impl FnOnce(&mut Vec<Diagnostic>));
}

macro_rules! replies {
    ($($response:ident)*) => {$(
        impl Reply for wit::$response {
            fn with_diagnostics(&mut self, edit: impl FnOnce(&mut Vec<Diagnostic>)) {
                edit(&mut self.diagnostics)
            }
        }
    )*};
}

replies! {
    DiagnosticsResponse UpgradeResourceStateResponse UpgradeResourceIdentityResponse ReadResourceResponse
    PlanResourceChangeResponse ApplyResourceChangeResponse ImportResourceStateResponse MoveResourceStateResponse
    GenerateResourceConfigResponse ReadDataSourceResponse OpenEphemeralResourceResponse RenewEphemeralResourceResponse
    PlanActionResponse ConfigureStateStoreResponse LockStateResponse GetStatesResponse
}

/// A function has one error text in place of diagnostics, and no way to warn.
impl Reply for wit::CallFunctionResponse {
    const CAN_WARN: bool = false;

    fn with_diagnostics(&mut self, edit: impl FnOnce(&mut Vec<Diagnostic>)) {
        let function_argument = self.error.as_ref().and_then(|error| error.function_argument);
        let mut diagnostics = Vec::from_iter(self.error.take().map(|error| Diagnostic::error("", error.text)));
        edit(&mut diagnostics);
        if diagnostics.iter().any(Diagnostic::is_error) {
            self.error = Some(FunctionError { text: as_text(&diagnostics), function_argument });
        }
    }
}

/// For places that take text and not diagnostics.
pub fn as_text(diagnostics: &[Diagnostic]) -> String {
    let one = |diagnostic: &Diagnostic| {
        let parts = [&diagnostic.summary, &diagnostic.detail].into_iter().filter(|part| !part.is_empty());
        parts.cloned().collect::<Vec<_>>().join(": ")
    };
    diagnostics.iter().map(one).collect::<Vec<_>>().join("\n")
}

/// One line from a guest, without secrets or control characters.
pub fn safe_line(line: String, permit: &Permit) -> String {
    text::line(&text::clip(&permit.redact(line), MAX_LINE)).into()
}

/// The same for text of several lines.
pub fn safe_paragraphs(paragraphs: String, permit: &Permit) -> String {
    text::paragraphs(&text::clip(&permit.redact(paragraphs), MAX_TEXT)).into()
}

pub fn sanitise(diagnostics: &mut Vec<Diagnostic>, permit: &Permit) {
    if diagnostics.len() > MAX_DIAGNOSTICS {
        // Errors first, so that a failure cannot be cut off and pass for success.
        diagnostics.sort_by_key(|diagnostic| !diagnostic.is_error());
        let dropped = diagnostics.drain(MAX_DIAGNOSTICS..).count();
        diagnostics.push(Diagnostic::warning("Too many diagnostics", format!("{dropped} more were left out.")));
    }
    for Diagnostic { summary, detail, attribute, .. } in diagnostics {
        // SDKv2 puts the whole of an error in the summary, however many lines it has.
        *summary = safe_paragraphs(std::mem::take(summary), permit);
        *detail = safe_paragraphs(std::mem::take(detail), permit);
        attribute.truncate(MAX_PATH_STEPS);
        for step in attribute {
            if let PathStep::AttributeName(name) | PathStep::ElementKeyString(name) = step {
                *name = safe_line(std::mem::take(name), permit);
            }
        }
    }
}

/// Keeps the first of each set of equal diagnostics.
pub fn distinct(diagnostics: impl IntoIterator<Item = Diagnostic>) -> Vec<Diagnostic> {
    let mut kept = Vec::new();
    for diagnostic in diagnostics {
        if !kept.contains(&diagnostic) {
            kept.push(diagnostic);
        }
    }
    kept
}
