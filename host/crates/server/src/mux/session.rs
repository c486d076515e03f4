//! One configuration of a provider: its components' instances, and the calls that go to them.

use std::sync::Arc;

use futures::future::join_all;
use tfwasm_contract::wit::{self, Diagnostic, DiagnosticsResponse, Value};
use tfwasm_sandbox::exports::{ConfigureProvider, ConfigureStateStore, ValidateProviderConfig};
use tfwasm_sandbox::{Called, Fault, Given, Supervisor};

use super::diagnostics::{self, Reply};
use super::rules::{Routed, Step};
use super::{Member, Outcome, Provider, Target};

/// Dropping it frees the instances.
pub struct Session {
    provider: Arc<Provider>,
    /// In the order of the provider's components.
    supervisors: Vec<Supervisor>,
}

impl Session {
    pub fn new(provider: Arc<Provider>) -> Self {
        let supervise = |component: &Member| {
            Supervisor::new(component.runnable().clone(), provider.permit.clone(), component.variables_read().clone())
        };
        Session { supervisors: provider.components().iter().map(supervise).collect(), provider }
    }

    pub fn provider(&self) -> &Provider {
        &self.provider
    }

    /// Sends a call to the component that owns its type.
    pub async fn call<R: Routed>(&self, mut request: R::Request, stream: R::Stream) -> Outcome<R::Response> {
        let target = self.target::<R>(&request)?;
        let asked = match R::prepare(&mut request, &target) {
            Step::Forward(asked) => asked,
            Step::Answer(outcome) => return outcome,
        };
        let objects = Vec::from_iter(R::objects(&request));
        let given = Given::notice(objects, target.kind, &self.provider.permit);
        let mut called = self.supervisors[target.route.component].call::<R>(request, stream).await;
        called.outcome.iter().filter_map(R::result).for_each(|object| called.report.notice_result(object, &given));

        let mut explanation = Vec::new();
        if let Ok(response) = &mut called.outcome
            && let Err(problem) = R::check(response, &target, &asked)
        {
            // The guest's own errors may be the real story.
            response.with_diagnostics(|diagnostics| explanation = std::mem::take(diagnostics));
            called.outcome = Err(Fault::bad_reply(target.component().name(), format_args!("{problem:#}")));
        }
        if let Ok(response) = &mut called.outcome
            && let Some(doubt) = R::claim(response, &asked).and_then(|claim| called.report.doubt(claim))
        {
            response.with_diagnostics(|diagnostics| explanation = std::mem::take(diagnostics));
            called.outcome = Err(doubt);
        }
        if asked.creates && called.outcome.as_ref().is_err_and(|fault| fault.reached_guest) {
            explanation.push(Diagnostic::warning(
                "An object may have been left behind",
                "The component failed while it was creating this object, so nothing is recorded in the state. Check \
                 whether the object exists, and import or delete it before you apply again.",
            ));
        }
        self.conclude(called, explanation)
    }

    pub(super) fn target<R: Routed>(&self, request: &R::Request) -> Outcome<Target<'_>> {
        Target::find(&self.provider, R::KIND, R::type_name(request)).map_err(|unknown| vec![unknown])
    }

    /// Adds what the guest was refused, and makes every diagnostic safe to show.
    fn conclude<R: Reply>(&self, called: Called<R>, mut explanation: Vec<Diagnostic>) -> Outcome<R> {
        let finish = |diagnostics: &mut Vec<Diagnostic>| {
            diagnostics::sanitise(diagnostics, &self.provider.permit);
            called.report.add_to(diagnostics, R::CAN_WARN);
        };
        match called.outcome {
            Ok(mut response) => {
                response.with_diagnostics(finish);
                Ok(response)
            }
            Err(fault) => {
                explanation.insert(0, fault.diagnostic);
                finish(&mut explanation);
                Err(explanation)
            }
        }
    }

    pub async fn validate_provider(&self, request: wit::ValidateProviderConfigRequest) -> Outcome<DiagnosticsResponse> {
        let mut calls = Vec::new();
        for (supervisor, config) in self.configs(&request.config) {
            calls.push(supervisor.call::<ValidateProviderConfig>(wit::ValidateProviderConfigRequest { config }, ()));
        }
        Ok(merged(join_all(calls).await.into_iter().map(|called| self.diagnostics_of(called)).collect()))
    }

    pub async fn configure_provider(&self, request: wit::ConfigureProviderRequest) -> Outcome<DiagnosticsResponse> {
        self.provider.permit.notice_configuration(&request.config);
        let mut calls = Vec::new();
        for (supervisor, config) in self.configs(&request.config) {
            calls.push(self.configure(supervisor, wit::ConfigureProviderRequest { config, ..request.clone() }));
        }
        Ok(merged(join_all(calls).await))
    }

    async fn configure(&self, supervisor: &Supervisor, request: wit::ConfigureProviderRequest) -> Vec<Diagnostic> {
        let diagnostics = self.diagnostics_of(supervisor.call::<ConfigureProvider>(request.clone(), ()).await);
        if !diagnostics.iter().any(Diagnostic::is_error) {
            supervisor.remember_provider(request).await;
        }
        diagnostics
    }

    pub async fn configure_state_store(
        &self,
        request: wit::ConfigureStateStoreRequest,
    ) -> Outcome<wit::ConfigureStateStoreResponse> {
        let owner = self.target::<ConfigureStateStore>(&request)?.route.component;
        let response = self.call::<ConfigureStateStore>(request.clone(), ()).await?;
        if !response.diagnostics.iter().any(Diagnostic::is_error) {
            self.supervisors[owner].remember_state_store(request).await;
        }
        Ok(response)
    }

    /// Tells every running call to end. Returns the components' complaints, one to a line.
    pub async fn stop(&self) -> String {
        let complaints = join_all(self.supervisors.iter().map(Supervisor::stop)).await.into_iter().flatten();
        complaints.map(|text| diagnostics::safe_line(text, &self.provider.permit)).collect::<Vec<_>>().join("\n")
    }

    /// For when the CLI is done with the provider.
    pub async fn finish(&self) {
        join_all(self.supervisors.iter().map(Supervisor::finish)).await;
    }

    /// A component without a provider schema could not decode its siblings' configuration.
    fn configs(&self, config: &Value) -> Vec<(&Supervisor, Value)> {
        let config_of = |c: &Member| if c.schema().provider.is_some() { config.clone() } else { Value::null() };
        self.supervisors.iter().zip(self.provider.components().iter().map(config_of)).collect()
    }

    fn diagnostics_of(&self, called: Called<DiagnosticsResponse>) -> Vec<Diagnostic> {
        self.conclude(called, Vec::new()).map_or_else(|diagnostics| diagnostics, |response| response.diagnostics)
    }
}

fn merged(of_each_component: Vec<Vec<Diagnostic>>) -> DiagnosticsResponse {
    DiagnosticsResponse { diagnostics: diagnostics::distinct(of_each_component.into_iter().flatten()) }
}
