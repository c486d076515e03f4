//! `METHOD URL [name:value]...`, where `basic:USER:PASSWORD`, `body:TEXT`, `zeros:COUNT` and `patience:MS` are no headers.

use base64::prelude::{BASE64_STANDARD, Engine as _};

use crate::Outcome;

#[derive(Default)]
pub struct Request {
    method: String,
    is_https: bool,
    authority: String,
    path: String,
    headers: Vec<(String, Vec<u8>)>,
    body: Vec<u8>,
    /// Nanoseconds to wait for the first byte, and between bytes.
    patience: Option<u64>,
}

impl Request {
    pub fn parse(method: &str, url: &str, options: &[&str]) -> Outcome<Request> {
        let (scheme, rest) = url.split_once("://").ok_or("no scheme")?;
        let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let (method, authority, path) = (method.into(), authority.into(), path.into());
        let mut request = Request { method, is_https: scheme == "https", authority, path, ..Request::default() };
        for option in options {
            match option.split_once(':').ok_or("no colon")? {
                ("body", text) => request.body = text.into(),
                ("zeros", count) => request.body = vec![b'0'; count.parse()?],
                ("patience", millis) => request.patience = Some(millis.parse::<u64>()? * 1_000_000),
                ("basic", login) => {
                    request
                        .headers
                        .push(("authorization".into(), format!("Basic {}", BASE64_STANDARD.encode(login)).into()));
                }
                (name, value) => request.headers.push((name.into(), value.into())),
            }
        }
        Ok(request)
    }

    pub fn send_p2(self) -> Outcome {
        use wasip2::http::outgoing_handler::handle;
        use wasip2::http::types::{Fields, Method, OutgoingBody, OutgoingRequest, RequestOptions, Scheme};
        use wasip2::io::streams::StreamError;

        let request = OutgoingRequest::new(Fields::from_list(&self.headers)?);
        request.set_method(&Method::Other(self.method)).map_err(|()| "bad method")?;
        request
            .set_scheme(Some(if self.is_https { &Scheme::Https } else { &Scheme::Http }))
            .map_err(|()| "bad scheme")?;
        request.set_authority(Some(&self.authority)).map_err(|()| "bad authority")?;
        request.set_path_with_query(Some(&self.path)).map_err(|()| "bad path")?;
        let options = RequestOptions::new();
        (options.set_first_byte_timeout(self.patience).and(options.set_between_bytes_timeout(self.patience)))
            .map_err(|()| "bad timeout")?;
        let body = (!self.body.is_empty()).then(|| request.body()).transpose().map_err(|()| "no body")?;
        let pending = handle(request, Some(options))?;
        if let Some(body) = body {
            let stream = body.write().map_err(|()| "no stream")?;
            // A refused request closes the stream, and the response says why.
            let _ = self.body.chunks(4096).try_for_each(|chunk| stream.blocking_write_and_flush(chunk));
            drop(stream);
            let _ = OutgoingBody::finish(body, None);
        }
        pending.subscribe().block();
        let response = pending.get().and_then(Result::ok).ok_or("no response")??;
        let body = response.consume().map_err(|()| "no body")?;
        let (stream, mut bytes) = (body.stream().map_err(|()| "no stream")?, Vec::new());
        loop {
            match stream.blocking_read(1 << 16) {
                Ok(piece) => bytes.extend(piece),
                Err(StreamError::Closed) => {
                    return Ok(describe(response.status(), response.headers().entries(), &bytes));
                }
                Err(StreamError::LastOperationFailed(error)) => {
                    return Err(format!("{:?}", wasip2::http::types::http_error_code(&error)).into());
                }
            }
        }
    }

    pub async fn send_p3(self) -> Outcome {
        use wasip3::http::types::{Fields, Method, Request, RequestOptions, Response, Scheme};
        use wasip3::{wit_future, wit_stream};

        let options = RequestOptions::new();
        options.set_first_byte_timeout(self.patience).and(options.set_between_bytes_timeout(self.patience))?;
        let (writer, contents) = (!self.body.is_empty()).then(wit_stream::new::<u8>).unzip();
        let (_, trailers) = wit_future::new(|| Ok(None));
        let (request, _) = Request::new(Fields::from_list(&self.headers)?, contents, trailers, Some(options));
        request.set_method(&Method::Other(self.method)).map_err(|()| "bad method")?;
        request
            .set_scheme(Some(if self.is_https { &Scheme::Https } else { &Scheme::Http }))
            .map_err(|()| "bad scheme")?;
        request.set_authority(Some(&self.authority)).map_err(|()| "bad authority")?;
        request.set_path_with_query(Some(&self.path)).map_err(|()| "bad path")?;
        let upload = async {
            if let Some(mut writer) = writer {
                writer.write_all(self.body).await;
            }
        };
        let response = futures::future::join(wasip3::http::client::send(request), upload).await.0?;
        let (status, headers) = (response.get_status_code(), response.get_headers().copy_all());
        let (_consumed, outcome) = wit_future::new(|| Ok(()));
        let (stream, trailers) = Response::consume_body(response, outcome);
        let bytes = stream.collect().await;
        trailers.await?;
        Ok(describe(status, headers, &bytes))
    }
}

fn describe(status: u16, headers: Vec<(String, Vec<u8>)>, body: &[u8]) -> String {
    let headers: String =
        headers.iter().map(|(name, value)| format!("{name}: {}\n", String::from_utf8_lossy(value))).collect();
    format!("{status}\n{headers}\n{}", String::from_utf8_lossy(body))
}
