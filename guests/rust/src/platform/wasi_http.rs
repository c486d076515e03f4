use std::pin::pin;

use wasip3::http::client;
use wasip3::http::types::{ErrorCode, Fields, Method, Request, Response, Scheme};
use wasip3::wit_bindgen::StreamResult;
use wasip3::{wit_future, wit_stream};

use super::race;
use crate::error::{Error, Result};

const READ_SIZE: usize = 64 * 1024;

pub(crate) async fn send(request: http::Request<Vec<u8>>) -> Result<http::Response<Vec<u8>>> {
    let (head, body) = request.into_parts();
    // The query and the user name may hold secrets, so messages leave them out.
    let what = format!("{} {}{}", head.method, head.uri.host().unwrap_or_default(), head.uri.path());
    let refuse = |detail: &str| Error::new(format!("Cannot send {what}")).detail(detail);
    let scheme = match head.uri.scheme_str() {
        Some("https") => Scheme::Https,
        Some("http") => Scheme::Http,
        _ => return Err(refuse("The URL must start with https:// or http://.")),
    };

    let headers: Vec<_> =
        head.headers.iter().map(|(name, value)| (name.to_string(), value.as_bytes().into())).collect();
    let headers = Fields::from_list(&headers).map_err(|_| refuse("It sets a header that only the host may set."))?;
    let (writer, contents) = (!body.is_empty()).then(wit_stream::new::<u8>).unzip();
    let (_, trailers) = wit_future::new(|| Ok(None));
    let (request, _) = Request::new(headers, contents, trailers, None);
    (request.set_method(&method(&head.method)))
        .and(request.set_scheme(Some(&scheme)))
        .and(request.set_authority(head.uri.authority().map(|authority| authority.as_str())))
        .and(request.set_path_with_query(head.uri.path_and_query().map(|path| path.as_str())))
        .map_err(|()| refuse("The method or the URL is not valid."))?;

    // The server may answer before it has read the body, so the upload must not hold up the response.
    let upload = async move {
        if let Some(mut writer) = writer {
            writer.write_all(body).await;
        }
        std::future::pending().await
    };
    let exchange = async { receive(client::send(request).await?).await };
    race(pin!(exchange), pin!(upload)).await.map_err(|code| failure(&what, code))
}

async fn receive(response: Response) -> Result<http::Response<Vec<u8>>, ErrorCode> {
    let mut head = http::Response::builder().status(response.get_status_code());
    for (name, value) in response.get_headers().copy_all() {
        head = head.header(name, value);
    }
    let (_consumed, outcome) = wit_future::new(|| Ok(()));
    let (mut stream, trailers) = Response::consume_body(response, outcome);
    let (mut status, mut body) = (StreamResult::Complete(0), Vec::new());
    while let StreamResult::Complete(_) = status {
        body.reserve(READ_SIZE);
        (status, body) = stream.read(body).await;
    }
    // A body that broke off also ends the stream. Only this tells the two apart.
    trailers.await?;
    head.body(body).map_err(|_| ErrorCode::HttpProtocolError)
}

fn method(method: &http::Method) -> Method {
    match method.as_str() {
        "GET" => Method::Get,
        "HEAD" => Method::Head,
        "POST" => Method::Post,
        "PUT" => Method::Put,
        "PATCH" => Method::Patch,
        "DELETE" => Method::Delete,
        "OPTIONS" => Method::Options,
        other => Method::Other(other.to_owned()),
    }
}

fn failure(what: &str, code: ErrorCode) -> Error {
    use ErrorCode::*;
    let error = Error::new(format!("Cannot complete {what}"));
    match code {
        HttpRequestDenied | DestinationIpProhibited => error.detail("The sandbox does not allow this request."),
        TlsCertificateError => error.detail("The server's certificate is not trusted, or is for another name."),
        DnsError(_) | DestinationNotFound => error.detail("The host name does not resolve."),
        ConnectionRefused => error.detail("The connection was refused.").transient(),
        DestinationUnavailable | DestinationIpUnroutable => error.detail("The server cannot be reached.").transient(),
        ConnectionTerminated | HttpResponseIncomplete => error.detail("The connection broke off.").transient(),
        DnsTimeout | ConnectionTimeout | ConnectionReadTimeout | ConnectionWriteTimeout | HttpResponseTimeout => {
            error.detail("The request timed out.").transient()
        }
        InternalError(Some(reason)) => error.detail(reason),
        other => error.detail(format!("{other:?}")),
    }
}
