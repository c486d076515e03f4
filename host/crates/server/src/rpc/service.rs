//! The table of the 36 RPCs.

use std::sync::Arc;

use futures::future::{BoxFuture, Shared};
use futures::{FutureExt, StreamExt, TryStreamExt, stream};
use tfwasm_contract::text;
use tfwasm_contract::wit::Diagnostic;
use tfwasm_proto::Wire;
use tfwasm_proto::*;
use tfwasm_sandbox::{ChunkSource, exports};
use tokio::sync::mpsc;

use super::convert::Convert;
use super::grpc::{self, Request, Response};
use super::messages::Bare;
use super::{protocol5, schemas};
use crate::mux::{Outcome, Provider, Session, Streaming};

/// A session that may still be loading. If it fails to, every RPC reports why.
#[derive(Clone)]
pub struct Backend(Shared<BoxFuture<'static, Outcome<Arc<Session>>>>);

impl Backend {
    pub fn new(provider: impl Future<Output = anyhow::Result<Arc<Provider>>> + Send + 'static) -> Self {
        let session = provider.map(|loaded| match loaded {
            Ok(provider) => Ok(Arc::new(Session::new(provider))),
            Err(error) => {
                let detail = text::for_a_schema_error(&text::paragraphs(&format!("{error:#}")));
                Err(vec![Diagnostic::error("tfwasm cannot load the provider", detail)])
            }
        });
        Backend(session.boxed().shared())
    }

    /// Loads the provider now, and not when the first RPC needs it.
    pub fn load_in_background(&self) {
        tokio::spawn(self.0.clone().map(drop));
    }

    /// It does not wait for a provider that is still loading.
    pub async fn finish(self) {
        if let Some(Ok(session)) = self.0.peek() {
            session.finish().await;
        }
    }

    fn answer<O: Bare, F: Future<Output = Outcome<O>> + Send>(
        self,
        call: impl FnOnce(Arc<Session>) -> F + Send + 'static,
    ) -> BoxFuture<'static, O> {
        Box::pin(async move { async { call(self.0.await?).await }.await.unwrap_or_else(O::bare) })
    }
}

/// Answers a request for `/tfplugin5.Provider/<method>`.
pub fn handle_protocol5(backend: Backend, method: &str, request: Request) -> BoxFuture<'static, Response> {
    match method {
        "GetSchema" => Box::pin(grpc::unary(request, |()| {
            backend.answer(async |session| protocol5::provider_schema(session.provider()))
        })),
        "PrepareProviderConfig" => Box::pin(grpc::unary(request, |input: validate_provider_config::Request| {
            backend.answer(async |session| {
                let prepared_config = input.config.clone();
                let diagnostics = session.validate_provider(input.convert()).await?.diagnostics.convert();
                Ok(v5::prepare_provider_config::Response { prepared_config, diagnostics })
            })
        })),
        _ => handle(backend, protocol5::twin_of(method).unwrap_or_default(), request),
    }
}

/// Answers a request for `/tfplugin6.Provider/<method>`.
pub fn handle(backend: Backend, method: &str, request: Request) -> BoxFuture<'static, Response> {
    macro_rules! unary {
        ($rpc:ident, |$session:ident, $input:pat_param| $call:expr) => {
            Box::pin(grpc::unary::<$rpc::Request, $rpc::Response>(request, |$input| {
                backend.answer(move |$session| async move { $call })
            }))
        };
    }
    macro_rules! table {
        (routed { $($export:ident $rpc:ident,)* } $($name:literal => $other:expr,)*) => {
            match method {
                $(stringify!($export) => unary!($rpc, |session, input| {
                    session.call::<exports::$export>(input.convert(), ()).await.map(Convert::convert)
                }),)*
                $($name => $other,)*
                _ => Box::pin(async { grpc::unimplemented() }),
            }
        };
    }
    table! {
        routed {
            ValidateResourceConfig validate_resource_config,
            UpgradeResourceState upgrade_resource_state,
            UpgradeResourceIdentity upgrade_resource_identity,
            ReadResource read_resource,
            PlanResourceChange plan_resource_change,
            ApplyResourceChange apply_resource_change,
            ImportResourceState import_resource_state,
            MoveResourceState move_resource_state,
            GenerateResourceConfig generate_resource_config,
            ValidateDataResourceConfig validate_data_resource_config,
            ReadDataSource read_data_source,
            CallFunction call_function,
            ValidateEphemeralResourceConfig validate_ephemeral_resource_config,
            OpenEphemeralResource open_ephemeral_resource,
            RenewEphemeralResource renew_ephemeral_resource,
            CloseEphemeralResource close_ephemeral_resource,
            ValidateListResourceConfig validate_list_resource_config,
            ValidateActionConfig validate_action_config,
            PlanAction plan_action,
            ValidateStateStoreConfig validate_state_store_config,
            LockState lock_state,
            UnlockState unlock_state,
            GetStates get_states,
            DeleteState delete_state,
        }
        "GetMetadata" => unary!(get_metadata, |session, _| Ok(schemas::metadata(session.provider()))),
        "GetProviderSchema" => unary!(get_provider_schema, |session, _| schemas::provider_schema(session.provider())),
        "GetFunctions" => unary!(get_functions, |session, _| Ok(schemas::functions(session.provider()))),
        "GetResourceIdentitySchemas" => unary!(get_resource_identity_schemas, |session, _| {
            Ok(schemas::identity_schemas(session.provider()))
        }),
        "ValidateProviderConfig" => unary!(validate_provider_config, |session, input| {
            session.validate_provider(input.convert()).await.map(Convert::convert)
        }),
        "ConfigureProvider" => unary!(configure_provider, |session, input| {
            session.configure_provider(input.convert()).await.map(Convert::convert)
        }),
        "StopProvider" => unary!(stop_provider, |session, _| Ok(stop_provider::Response { error: session.stop().await })),
        "ConfigureStateStore" => unary!(configure_state_store, |session, input| {
            session.configure_state_store(input.convert()).await.map(Convert::convert)
        }),
        "ListResource" => events::<exports::ListResource, list_resource::Request, list_resource::Event>(
            backend, request, Closing::WithDiagnostics,
        ),
        "InvokeAction" => events::<exports::InvokeAction, invoke_action::Request, invoke_action::Event>(
            backend, request, Closing::Always,
        ),
        "ReadStateBytes" => events::<exports::ReadStateBytes, read_state_bytes::Request, read_state_bytes::ResponseChunk>(
            backend, request, Closing::WithDiagnostics,
        ),
        "WriteStateBytes" => Box::pin(grpc::client_stream(request, |chunks| {
            backend.answer(|session| write_state(session, chunks))
        })),
    }
}

/// When a stream ends with an event that holds the call's diagnostics.
#[derive(PartialEq)]
enum Closing {
    Always,
    WithDiagnostics,
}

fn events<S, I, O>(backend: Backend, request: Request, closing: Closing) -> BoxFuture<'static, Response>
where
    S: Streaming<Event: Convert<O>>,
    I: Wire + Convert<S::Request>,
    O: Wire + Bare,
{
    Box::pin(grpc::server_stream(request, |input: I| {
        let (out, mut events) = mpsc::channel(1);
        tokio::spawn(async move {
            let diagnostics = match backend.0.await {
                Ok(session) => session.stream::<S, O>(input.convert(), &out, Convert::convert).await,
                Err(diagnostics) => diagnostics,
            };
            if closing == Closing::Always || !diagnostics.is_empty() {
                // The CLI may have hung up, having seen enough.
                let _ = out.send(O::bare(diagnostics)).await;
            }
        });
        stream::poll_fn(move |context| events.poll_recv(context))
    }))
}

async fn write_state(
    session: Arc<Session>,
    mut chunks: tonic::Streaming<write_state_bytes::RequestChunk>,
) -> Outcome<write_state_bytes::Response> {
    let mut first = chunks.message().await.ok().flatten().unwrap_or_default();
    let Some(meta) = first.meta.take() else {
        let detail = "The first chunk must name the state store and the state. Nothing was written.";
        return Err(vec![Diagnostic::error("Incomplete request to write a state", detail)]);
    };
    let chunks = stream::iter([Ok(first)]).chain(chunks).map_ok(Convert::convert).map_err(|status| status.to_string());
    session.call::<exports::WriteStateBytes>(meta.convert(), ChunkSource::new(chunks)).await.map(Convert::convert)
}
