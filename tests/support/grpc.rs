//! Speaks to a provider as a CLI would, for what no released CLI does.

use std::ffi::OsStr;
use std::process::Command;
use std::sync::{Arc, LazyLock};
use std::task::{Context, Poll};

use futures::future::BoxFuture;
use futures::{Stream, StreamExt};
use hyper::client::conn::http2::{self, SendRequest};
use hyper_util::rt::{TokioExecutor, TokioIo};
use tfwasm_contract::Protocol;
use tfwasm_proto::Wire;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::UnixStream;
use tokio::runtime::Runtime;
use tonic::Status;
use tonic::body::Body;
use tonic::client::Grpc;
use tonic_prost::ProstCodec;

use super::{Background, Workspace};

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());

pub const NAMES_IN_PROTOCOL_5: [(&str, &str); 6] = [
    ("GetProviderSchema", "GetSchema"),
    ("ValidateProviderConfig", "PrepareProviderConfig"),
    ("ConfigureProvider", "Configure"),
    ("StopProvider", "Stop"),
    ("ValidateResourceConfig", "ValidateResourceTypeConfig"),
    ("ValidateDataResourceConfig", "ValidateDataSourceConfig"),
];

/// Makes two tests of each of these functions: `protocol_5::NAME` and `protocol_6::NAME`.
#[macro_export]
macro_rules! under_each_protocol {
    ($($name:ident),* $(,)?) => {
        $crate::under_each_protocol!(@in protocol_5 V5 $($name)*);
        $crate::under_each_protocol!(@in protocol_6 V6 $($name)*);
    };
    (@in $module:ident $version:ident $($name:ident)*) => {
        mod $module {$(
            #[test]
            fn $name() {
                super::$name(tfwasm_contract::Protocol::$version);
            }
        )*}
    };
}

/// A provider process, started as the CLI starts one.
pub struct Plugin {
    pub process: Background,
    /// The fields of the handshake line.
    pub handshake: Vec<String>,
}

impl Plugin {
    /// The command for an installed provider, without TLS.
    pub fn command(workspace: &Workspace, provider: &str) -> Command {
        Plugin::command_for(workspace, workspace.launcher(provider))
    }

    pub fn command_for(workspace: &Workspace, program: impl AsRef<OsStr>) -> Command {
        let mut command = workspace.command(program);
        command.env("TF_PLUGIN_MAGIC_COOKIE", "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2");
        command.env("PLUGIN_PROTOCOL_VERSIONS", "6,5");
        command
    }

    #[track_caller]
    pub fn spawn(command: &mut Command) -> Plugin {
        let mut process = Background::start(command);
        Plugin { handshake: process.first_line().split('|').map(String::from).collect(), process }
    }

    /// The process lives as long as the first half of the pair.
    #[track_caller]
    pub fn start(workspace: &Workspace, provider: &str) -> (Plugin, Client) {
        let plugin = Plugin::spawn(&mut Plugin::command(workspace, provider));
        let client = Client::connect(plugin.socket());
        (plugin, client)
    }

    pub fn socket(&self) -> &str {
        &self.handshake[3]
    }
}

/// One connection. A method is named as in `tfplugin6.Provider`, or by its whole path.
#[derive(Clone)]
pub struct Client(SendRequest<Body>, Protocol);

impl Client {
    pub fn connect(socket: &str) -> Client {
        RUNTIME.block_on(async { Client::over(UnixStream::connect(socket).await.unwrap()).await.unwrap() })
    }

    pub fn speaking(self, protocol: Protocol) -> Client {
        Client(self.0, protocol)
    }

    pub fn connect_tls(socket: &str, config: rustls::ClientConfig) -> Result<Client, Box<dyn std::error::Error>> {
        RUNTIME.block_on(async {
            let connector = tokio_rustls::TlsConnector::from(Arc::new(config));
            Ok(Client::over(connector.connect("localhost".try_into()?, UnixStream::connect(socket).await?).await?)
                .await?)
        })
    }

    async fn over(io: impl AsyncRead + AsyncWrite + Unpin + Send + 'static) -> hyper::Result<Client> {
        let (sender, connection) = http2::handshake(TokioExecutor::new(), TokioIo::new(io)).await?;
        tokio::spawn(connection);
        Ok(Client(sender, Protocol::V6))
    }

    #[track_caller]
    pub fn call<O: Wire>(&self, method: &str, request: impl Wire) -> O {
        self.try_call(method, request).unwrap()
    }

    pub fn try_call<O: Wire>(&self, method: &str, request: impl Wire) -> Result<O, Status> {
        self.send(method, futures::stream::iter([request]))?.next().unwrap()
    }

    /// The events of a server stream, as they arrive. Dropping them cancels the call.
    #[track_caller]
    pub fn events<O: Wire, I: Wire>(&self, method: &str, request: I) -> impl Iterator<Item = O> + use<O, I> {
        self.send(method, futures::stream::iter([request])).unwrap().map(Result::unwrap)
    }

    #[track_caller]
    pub fn upload<O: Wire>(&self, method: &str, chunks: Vec<impl Wire>) -> O {
        self.send(method, futures::stream::iter(chunks)).unwrap().next().unwrap().unwrap()
    }

    fn send<O: Wire, S: Stream<Item: Wire> + Send + 'static>(
        &self,
        method: &str,
        requests: S,
    ) -> Result<impl Iterator<Item = Result<O, Status>> + use<O, S>, Status> {
        let renamed = NAMES_IN_PROTOCOL_5.iter().find(|names| self.1 == Protocol::V5 && names.0 == method);
        let (version, method) = (self.1.number(), renamed.map_or(method, |names| names.1));
        let path =
            if method.starts_with('/') { method.into() } else { format!("/tfplugin{version}.Provider/{method}") };
        let mut grpc =
            Grpc::with_origin(self.clone(), "http://localhost".parse().unwrap()).max_decoding_message_size(usize::MAX);
        let call = grpc.streaming(tonic::Request::new(requests), path.parse().unwrap(), ProstCodec::default());
        let mut replies = RUNTIME.block_on(call)?.into_inner();
        Ok(std::iter::from_fn(move || RUNTIME.block_on(replies.next())))
    }
}

impl tower_service::Service<http::Request<Body>> for Client {
    type Response = http::Response<hyper::body::Incoming>;
    type Error = hyper::Error;
    type Future = BoxFuture<'static, hyper::Result<Self::Response>>;

    fn poll_ready(&mut self, context: &mut Context) -> Poll<hyper::Result<()>> {
        self.0.poll_ready(context)
    }

    fn call(&mut self, request: http::Request<Body>) -> Self::Future {
        Box::pin(self.0.send_request(request))
    }
}
