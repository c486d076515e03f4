//! Answers one gRPC request with a closure.

use std::task::{Context, Poll};

use futures::future::BoxFuture;
use futures::{FutureExt, Stream, StreamExt};
use tfwasm_contract::MAX_MESSAGE;
use tfwasm_proto::Wire;
use tonic::server::Grpc;
use tonic::{Status, Streaming};
use tonic_prost::ProstCodec;

pub type Request = http::Request<hyper::body::Incoming>;
pub type Response = http::Response<tonic::body::Body>;

pub async fn unary<I: Wire, O: Wire>(request: Request, answer: impl FnOnce(I) -> BoxFuture<'static, O>) -> Response {
    codec::<I, O>().unary(Once(Some(answer)), request).await
}

pub async fn server_stream<I: Wire, O: Wire, S: Stream<Item = O> + Send + 'static>(
    request: Request,
    answer: impl FnOnce(I) -> S,
) -> Response {
    let succeed: fn(O) -> Result<O, Status> = Ok;
    let answer = |input| std::future::ready(answer(input).map(succeed));
    codec::<I, O>().server_streaming(Once(Some(answer)), request).await
}

pub async fn client_stream<I: Wire, O: Wire>(
    request: Request,
    answer: impl FnOnce(Streaming<I>) -> BoxFuture<'static, O>,
) -> Response {
    codec::<I, O>().client_streaming(Once(Some(answer)), request).await
}

pub fn unimplemented() -> Response {
    Status::unimplemented("no such method").into_http()
}

fn codec<I: Wire, O: Wire>() -> Grpc<ProstCodec<O, I>> {
    Grpc::new(ProstCodec::default()).max_decoding_message_size(MAX_MESSAGE.as_u64() as usize)
}

/// tonic wants a service, and calls it once.
struct Once<F>(Option<F>);

impl<I, O, A: Future<Output = O>, F: FnOnce(I) -> A> tower_service::Service<tonic::Request<I>> for Once<F> {
    type Response = tonic::Response<O>;
    type Error = Status;
    type Future = futures::future::Map<A, fn(O) -> Result<Self::Response, Status>>;

    fn poll_ready(&mut self, _: &mut Context) -> Poll<Result<(), Status>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: tonic::Request<I>) -> Self::Future {
        let answer = self.0.take().expect("each request gets a service of its own");
        answer(request.into_inner()).map(|output| Ok(tonic::Response::new(output)))
    }
}
