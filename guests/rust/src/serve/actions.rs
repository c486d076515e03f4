use std::rc::Rc;

use super::Component;
use crate::call::Call;
use crate::error::{Deferral, Kind};
use crate::kinds::action::Progress;
use crate::wit;

impl Component {
    pub(crate) fn validate_action_config(&self, request: wit::ValidateRequest) -> wit::DiagnosticsResponse {
        self.validate(self.action(&request.type_name).map(|action| &action.block), &request.config, true)
    }

    pub(crate) async fn plan_action(&self, request: wit::ActionRequest) -> wit::PlanActionResponse {
        let deferral_allowed = request.client_capabilities.deferral_allowed;
        let call = self.begin_with(Call { deferral_allowed, ..Call::default() });
        let plan = async {
            let action = self.action(&request.type_name)?;
            (action.plan)(action.block.decode_config(&request.config)?, call.clone()).await
        };
        // Terraform accepts only one reason for deferring an action.
        let plan = plan.await.map_err(|error| match error.kind() {
            Kind::Deferred(Deferral::ProviderConfigUnknown) => error,
            _ => error.with_kind(Kind::Failure),
        });
        let diagnostics = call.finish(plan).diagnostics;
        wit::PlanActionResponse { deferred: call.deferred.get(), diagnostics }
    }

    pub(crate) async fn invoke_action(
        &self,
        request: wit::ActionRequest,
        sink: wit::ProgressSink,
    ) -> wit::DiagnosticsResponse {
        let (call, sink) = (self.begin(), Rc::new(sink));
        let progress = Progress(Box::new(move |message| {
            let sink = sink.clone();
            Box::pin(async move { _ = sink.send(message).await })
        }));
        let invoke = async {
            let action = self.action(&request.type_name)?;
            (action.invoke)((action.block.decode_config(&request.config)?, progress), call.clone()).await
        };
        call.finish(invoke.await)
    }
}
