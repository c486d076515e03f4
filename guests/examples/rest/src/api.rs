use std::time::Duration;

use http::{Method, Request, StatusCode, header};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::DeserializeOwned;
use tfwasm_sdk::prelude::*;

/// How much of a failure's body is shown.
const MAX_QUOTED_CHARS: usize = 500;

/// A JSON API.
#[derive(Model)]
pub struct Api {
    /// The URL that paths are added to, such as `https://api.example.com/v1`.
    #[tf(validate = check::url(["https", "http"]), validate = check::matches("^[^?#]*$"))]
    endpoint: String,
    /// A bearer token. If unset, the variable `REST_TOKEN` is used, if it is granted.
    #[tf(sensitive)]
    token: Option<String>,
    /// How long one operation may take, with its retries.
    #[tf(default = "2m")]
    timeout: Duration,
}

impl Provider for Api {
    async fn configure(&mut self, _: &Context<Self>) -> Result {
        self.token = self.token.take().or_else(|| std::env::var("REST_TOKEN").ok());
        Ok(())
    }
}

/// What a module says about itself.
#[derive(Model)]
pub struct Meta {
    /// Added to the `User-Agent` of the requests for the module's objects.
    user_agent: Option<String>,
}

/// Makes one request. A 404 is [`Error::gone`], and an empty answer is null.
pub async fn call<T: DeserializeOwned>(ctx: &Context<Api>, method: Method, path: &str, body: &str) -> Result<T> {
    let answer = call_untyped(ctx, method, path, body).await?.to_json()?;
    serde_json::from_str(&answer).context(format!("Cannot read the answer from {path}"))
}

/// The same, for JSON of any shape. Its numbers stay exact.
pub async fn call_untyped(ctx: &Context<Api>, method: Method, path: &str, body: &str) -> Result<Value> {
    let api = ctx.provider()?;
    let module = ctx.meta::<Meta>()?.and_then(|meta| meta.user_agent).unwrap_or_default();
    let attempt = async || {
        let mut request = Request::builder()
            .method(&method)
            .uri(format!("{}{path}", api.endpoint.trim_end_matches('/')))
            .header(header::ACCEPT, "application/json")
            .header(header::USER_AGENT, format!("tfwasm-rest {module}").trim_end());
        if !body.is_empty() {
            request = request.header(header::CONTENT_TYPE, "application/json");
        }
        if let Some(token) = &api.token {
            request = request.header(header::AUTHORIZATION, format!("Bearer {token}"));
        }
        let response = match ctx.send(request.body(body)?).await {
            // A POST that broke off may have made an object, and another would make a second.
            Err(error) if method == Method::POST => return Err(error.permanent()),
            response => response?,
        };
        answer(&method, path, response.status(), response.body())
    };
    ctx.timeout(api.timeout, ctx.retry(api.timeout, attempt)).await
}

fn answer(method: &Method, path: &str, status: StatusCode, body: &[u8]) -> Result<Value> {
    let text = String::from_utf8_lossy(body);
    let quoted: String = text.chars().take(MAX_QUOTED_CHARS).collect();
    let failure = Error::new(format!("{method} {path} failed with {status}")).detail(quoted);
    match status {
        _ if status.is_success() && text.trim().is_empty() => Ok(Value::Null),
        _ if status.is_success() => {
            Value::from_json(body).context(format!("Cannot read the answer to {method} {path}"))
        }
        StatusCode::NOT_FOUND | StatusCode::GONE if matches!(*method, Method::GET | Method::DELETE) => {
            Err(Error::gone())
        }
        StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => Err(failure.transient()),
        _ => Err(failure),
    }
}

/// Makes `text` one segment of a path.
pub fn escape(text: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
    utf8_percent_encode(text, RESERVED).to_string()
}
