//! A guest that tests the host. Its replies mirror its requests, and an object's `do` map says what else it does
//! at each stage.
#![cfg(target_family = "wasm")]

mod behaviour;
mod object;
mod others;
mod resource;
mod schema;
mod settings;

use std::cell::{Cell, RefCell};
use std::fmt::Debug;

use exports::tfwasm::provider::provider::*;
use object::Object;
use tfwasm::provider::types::Severity;

wit_bindgen::generate!({ path: "../../../../wit/provider", world: "full" });

struct Raw;
export!(Raw);

thread_local! {
    static LABEL: RefCell<String> = const { RefCell::new(String::new()) };
    static CONFIGURED: Cell<u32> = const { Cell::new(0) };
    static STOPPED: Cell<bool> = const { Cell::new(false) };
}

fn warning(summary: &str, detail: String) -> Diagnostic {
    Diagnostic { severity: Severity::Warning, summary: summary.into(), detail, attribute: Vec::new() }
}

fn error(summary: &str, detail: String) -> Diagnostic {
    Diagnostic { severity: Severity::Error, ..warning(summary, detail) }
}

/// With the `echo` setting, every reply says who received what.
fn echo(request: &impl Debug) -> Vec<Diagnostic> {
    let echo = || warning(&format!("echo from {}", settings::name()), format!("{request:?}"));
    settings::get("echo").map(|_| echo()).into_iter().collect()
}

fn acknowledge(request: &impl Debug) -> DiagnosticsResponse {
    DiagnosticsResponse { diagnostics: echo(request) }
}

impl Guest for Raw {
    async fn get_schema() -> GetSchemaResponse {
        schema::describe()
    }

    async fn validate_provider_config(request: ValidateProviderConfigRequest) -> DiagnosticsResponse {
        acknowledge(&request)
    }

    async fn configure_provider(request: ConfigureProviderRequest) -> DiagnosticsResponse {
        let label = Object::decode(&request.config).text("label").to_owned();
        let mut response = acknowledge(&request);
        if label == "warn" {
            response.diagnostics.push(warning("The label is poor", "Every component says so.".into()));
        }
        if label == "reject" {
            response.diagnostics.push(error("The label is refused", String::new()));
        }
        LABEL.set(label);
        CONFIGURED.set(CONFIGURED.get() + 1);
        response
    }

    async fn stop_provider() -> StopProviderResponse {
        STOPPED.set(true);
        let error = settings::get("echo").map(|_| format!("{} stopped", settings::name()));
        StopProviderResponse { error: error.unwrap_or_default() }
    }
}
