use super::Component;
use crate::call::Call;
use crate::engine::{plan, state};
use crate::value::Value;
use crate::{wire, wit};

impl Component {
    pub(crate) fn validate_data_resource_config(&self, request: wit::ValidateRequest) -> wit::DiagnosticsResponse {
        self.validate(self.data_source(&request.type_name).map(|source| &source.block), &request.config, true)
    }

    pub(crate) async fn read_data_source(&self, request: wit::ReadDataSourceRequest) -> wit::ReadDataSourceResponse {
        let deferral_allowed = request.client_capabilities.deferral_allowed;
        let call = self.begin_with(Call { meta: request.provider_meta, deferral_allowed, ..Call::default() });
        let read = async {
            let source = self.data_source(&request.type_name)?;
            let schema = source.block.schema;
            let planned = plan::plan(schema, &source.block.decode(&request.config)?, &Value::Null);
            match call.settle((source.read)(planned.clone(), call.clone()).await) {
                Some(object) => source.block.encode(&state::for_saving(schema, &object, &planned)),
                None if call.has_failed() => Ok(wire::null()),
                None => source.block.encode(&planned),
            }
        };
        wit::ReadDataSourceResponse {
            state: call.settle(read.await).unwrap_or_else(wire::null),
            deferred: call.deferred.get(),
            diagnostics: call.diagnostics.take(),
        }
    }
}
