//! Every family but managed resources.

use std::cell::RefCell;

use crate::behaviour::{perform, sleep};
use crate::exports::tfwasm::provider::{
    actions, data_sources, ephemeral_resources as ephemeral, functions, list_resources as list, state_stores as stores,
};
use crate::object::{Object, identity_or};
use crate::resource::deferral;
use crate::tfwasm::provider::logging::{self, Level};
use crate::tfwasm::provider::streams::*;
use crate::tfwasm::provider::types::{DiagnosticsResponse, Timestamp, ValidateRequest};
use crate::{Raw, STOPPED, acknowledge, echo, error};

thread_local! {
    static STATE: RefCell<Vec<StateChunk>> = const { RefCell::new(Vec::new()) };
}

const RENEW_AT: Option<Timestamp> = Some(Timestamp { seconds: 4_000_000_000, nanos: 7 });

impl data_sources::Guest for Raw {
    async fn validate_data_resource_config(request: ValidateRequest) -> DiagnosticsResponse {
        acknowledge(&request)
    }

    async fn read_data_source(request: data_sources::ReadDataSourceRequest) -> data_sources::ReadDataSourceResponse {
        let (mut diagnostics, mut object) = (echo(&request), Object::decode(&request.config));
        perform(&object.order("read"), &mut object, &mut diagnostics).await;
        let deferred = deferral(request.client_capabilities);
        data_sources::ReadDataSourceResponse { state: object.encode(), deferred, diagnostics }
    }
}

impl functions::Guest for Raw {
    async fn call_function(mut request: functions::CallFunctionRequest) -> functions::CallFunctionResponse {
        let error = match &request.arguments[0] {
            Value::Msgpack(bytes) if bytes == b"\xa4trap" => panic!("the function gave up"),
            Value::Msgpack(bytes) if bytes == b"\xa4fail" => Some("no \x1b[31mgood".into()),
            _ => None,
        };
        let error = error.map(|text| functions::FunctionError { text, function_argument: Some(0) });
        functions::CallFunctionResponse { result: request.arguments.remove(0), error }
    }
}

impl ephemeral::Guest for Raw {
    async fn validate_ephemeral_resource_config(request: ValidateRequest) -> DiagnosticsResponse {
        acknowledge(&request)
    }

    async fn open_ephemeral_resource(
        request: ephemeral::OpenEphemeralResourceRequest,
    ) -> ephemeral::OpenEphemeralResourceResponse {
        let (mut diagnostics, mut object) = (echo(&request), Object::decode(&request.config));
        perform(&object.order("open"), &mut object, &mut diagnostics).await;
        ephemeral::OpenEphemeralResourceResponse {
            diagnostics,
            result: object.encode(),
            private: b"lease".into(),
            renew_at: RENEW_AT,
            deferred: deferral(request.client_capabilities),
        }
    }

    async fn renew_ephemeral_resource(request: ephemeral::LeaseRequest) -> ephemeral::RenewEphemeralResourceResponse {
        ephemeral::RenewEphemeralResourceResponse {
            diagnostics: echo(&request),
            private: request.private,
            renew_at: RENEW_AT,
        }
    }

    async fn close_ephemeral_resource(request: ephemeral::LeaseRequest) -> DiagnosticsResponse {
        acknowledge(&request)
    }
}

impl list::Guest for Raw {
    async fn validate_list_resource_config(request: list::ValidateListResourceConfigRequest) -> DiagnosticsResponse {
        acknowledge(&request)
    }

    /// Ignores the limit, and goes on until it is turned away.
    async fn list_resource(request: list::ListResourceRequest, results: ListSink) -> DiagnosticsResponse {
        let (mut response, mut object) = (acknowledge(&request), Object::decode(&request.config));
        for n in 0.. {
            if n == 1 {
                perform(&object.order("list"), &mut object, &mut response.diagnostics).await;
            }
            let event = ListEvent {
                identity: identity_or(Some(Object::identity(&n.to_string()))),
                display_name: format!("result\t{n}"),
                resource_object: request.include_resource_object.then(|| object.encode()),
                diagnostics: Vec::new(),
            };
            if !results.send(event).await {
                break;
            }
        }
        logging::log(Level::Warn, "the list was turned away", &[]);
        response
    }
}

impl actions::Guest for Raw {
    async fn validate_action_config(request: ValidateRequest) -> DiagnosticsResponse {
        acknowledge(&request)
    }

    async fn plan_action(request: actions::ActionRequest) -> actions::PlanActionResponse {
        actions::PlanActionResponse { diagnostics: echo(&request), deferred: deferral(request.client_capabilities) }
    }

    /// Ends only once stopped, so its progress can only be seen if that arrives live.
    async fn invoke_action(request: actions::ActionRequest, progress: ProgressSink) -> DiagnosticsResponse {
        let (mut response, mut object) = (acknowledge(&request), Object::decode(&request.config));
        progress.send("half\rway".into()).await;
        let order = object.text("note").to_owned();
        perform(&order, &mut object, &mut response.diagnostics).await;
        while !STOPPED.get() {
            sleep(10).await;
        }
        response
    }
}

impl stores::Guest for Raw {
    async fn validate_state_store_config(request: ValidateRequest) -> DiagnosticsResponse {
        acknowledge(&request)
    }

    async fn configure_state_store(request: stores::ConfigureStateStoreRequest) -> stores::ConfigureStateStoreResponse {
        stores::ConfigureStateStoreResponse { diagnostics: echo(&request), chunk_size: request.chunk_size / 2 }
    }

    async fn read_state_bytes(request: stores::StateRequest, chunks: ChunkSink) -> DiagnosticsResponse {
        for chunk in STATE.with_borrow(Clone::clone) {
            chunks.send(chunk).await;
        }
        acknowledge(&request)
    }

    async fn write_state_bytes(request: stores::StateRequest, chunks: ChunkSource) -> DiagnosticsResponse {
        let mut received = Vec::new();
        loop {
            match chunks.next().await {
                Ok(Some(chunk)) => received.push(chunk),
                Ok(None) => break,
                Err(why) => return DiagnosticsResponse { diagnostics: vec![error("The upload broke off", why)] },
            }
        }
        STATE.set(received);
        acknowledge(&request)
    }

    async fn lock_state(request: stores::LockStateRequest) -> stores::LockStateResponse {
        stores::LockStateResponse { diagnostics: echo(&request), lock_id: request.operation }
    }

    async fn unlock_state(request: stores::UnlockStateRequest) -> DiagnosticsResponse {
        acknowledge(&request)
    }

    async fn get_states(request: stores::GetStatesRequest) -> stores::GetStatesResponse {
        stores::GetStatesResponse { diagnostics: echo(&request), state_ids: vec!["default".into()] }
    }

    async fn delete_state(request: stores::StateRequest) -> DiagnosticsResponse {
        acknowledge(&request)
    }
}
