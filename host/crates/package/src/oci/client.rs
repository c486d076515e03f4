//! Requests to one repository of a registry. A credential goes only to its own host, and never in the clear.

use std::net::Ipv4Addr;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use bytesize::ByteSize;
use http_auth::{ChallengeParser, ChallengeRef};
use reqwest::header::{LOCATION, WWW_AUTHENTICATE};
use reqwest::{Method, RequestBuilder, Response, StatusCode, Url, redirect};
use serde_json::Value;
use tfwasm_contract::text;

use super::logins::{Login, TOKEN_HOSTS_VARIABLE, is_token_host, login_for};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// For a manifest, a token or a download that has stalled. An upload has no such signal, since the reply comes after it.
pub const STALL_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_REDIRECTS: usize = 10;
const MAX_REPLY: ByteSize = ByteSize::mib(1);

pub struct Client {
    proxied: reqwest::Client,
    direct: reqwest::Client,
    /// Ends in the repository's name and a slash.
    base: Url,
    scope: String,
    login: Option<Login>,
    credential: Option<Credential>,
    /// The token service that was not given the login.
    stranger: Option<String>,
}

#[derive(Clone)]
enum Credential {
    Basic(Login),
    Bearer(String),
}

impl Client {
    /// `actions` are those of the token's scope, such as `pull,push`.
    pub async fn connect(registry: &str, repository: &str, actions: &str) -> Result<Client> {
        let builder = || reqwest::Client::builder().redirect(redirect::Policy::none()).connect_timeout(CONNECT_TIMEOUT);
        let mut client = Client {
            proxied: builder().build()?,
            direct: builder().no_proxy().build()?,
            base: format!("https://{registry}/v2/{repository}/").parse()?,
            scope: format!("repository:{repository}:{actions}"),
            login: login_for(registry)?,
            credential: None,
            stranger: None,
        };
        if is_loopback(&client.base)
            && let Err(error) = client.greet().await
        {
            client.base = format!("http://{registry}/v2/{repository}/").parse()?;
            // A registry that does not answer in plain HTTP either is better explained by the first error.
            client.greet().await.map_err(|_| error)?;
        }
        Ok(client)
    }

    async fn greet(&self) -> Result<()> {
        within(self.follow(&Method::GET, self.base.join("/v2/")?, None, &|request| request)).await.map(drop)
    }

    /// `path` starts at the repository. Any status but success is an error.
    pub async fn send(
        &mut self,
        method: Method,
        path: &str,
        fill: impl Fn(RequestBuilder) -> RequestBuilder,
    ) -> Result<Response> {
        let url = self.base.join(path)?;
        let is_own = url.origin() == self.base.origin();
        let credential = |client: &Client| client.credential.clone().filter(|_| is_own);
        let mut response = self.follow(&method, url.clone(), credential(self), &fill).await?;
        if response.status() == StatusCode::UNAUTHORIZED && response.url().origin() == self.base.origin() {
            self.credential = within(self.answer(&response)).await?;
            response = self.follow(&method, url, credential(self), &fill).await?;
        }
        self.check(response).await
    }

    async fn check(&self, response: Response) -> Result<Response> {
        let (status, registry) = (response.status(), self.base.authority());
        if status.is_success() {
            return Ok(response);
        }
        let body: Value =
            serde_json::from_slice(&read(response, MAX_REPLY).await.unwrap_or_default()).unwrap_or_default();
        let said = format!("{status} {}", text::clip(body["errors"][0]["message"].as_str().unwrap_or_default(), 500));
        let said = text::line(said.trim_end());
        Err(match (status, &self.stranger) {
            (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN, Some(host)) => anyhow!(
                "{registry} refused access. Its token service is at another host, {host}, which was not given your \
                 login. If you trust that host with it, set {TOKEN_HOSTS_VARIABLE}={}={host} ({said})",
                self.base.host_str().unwrap_or_default()
            ),
            (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN, None) => {
                anyhow!(
                    "{registry} refused access. Run `docker login {registry}`, or check Docker's config.json ({said})"
                )
            }
            _ => anyhow!("the registry answered {said}"),
        })
    }

    /// `credential` is for the origin of `url`, and is left out from the first redirect to another.
    async fn follow(
        &self,
        method: &Method,
        mut url: Url,
        mut credential: Option<Credential>,
        fill: &impl Fn(RequestBuilder) -> RequestBuilder,
    ) -> Result<Response> {
        for _ in 0..MAX_REDIRECTS {
            let (place, is_local) = (url.origin().ascii_serialization(), is_loopback(&url));
            ensure!(
                url.scheme() == "https" || url.scheme() == "http" && is_local && self.base.scheme() == "http",
                "the registry points to {place}, and plain HTTP is only for a registry that is plain and on loopback"
            );
            ensure!(!is_local || is_loopback(&self.base), "the registry points to {place}, which is this machine");
            let request =
                fill(if is_local { &self.direct } else { &self.proxied }.request(method.clone(), url.clone()));
            let request = match &credential {
                Some(Credential::Basic((user, password))) => request.basic_auth(user, Some(password)),
                Some(Credential::Bearer(token)) => request.bearer_auth(token),
                None => request,
            };
            // The URL may be signed.
            let failed = |error: reqwest::Error| {
                anyhow!("cannot connect to {place}: {}", anyhow!(error.without_url()).root_cause())
            };
            let response = request.send().await.map_err(failed)?;
            let Some(next) = location(&response).filter(|_| response.status().is_redirection()) else {
                return Ok(response);
            };
            credential = credential.filter(|_| next.origin() == url.origin());
            url = next;
        }
        bail!("the registry redirects more than {MAX_REDIRECTS} times")
    }

    async fn answer(&mut self, refusal: &Response) -> Result<Option<Credential>> {
        let headers = refusal.headers().get_all(WWW_AUTHENTICATE).iter().flat_map(|it| it.to_str());
        let is_bearer = |challenge: &ChallengeRef| challenge.scheme.eq_ignore_ascii_case("bearer");
        let Some(challenge) = headers.flat_map(ChallengeParser::new).flatten().find(is_bearer) else {
            return Ok(self.login.clone().map(Credential::Basic));
        };
        let parameter = |name: &str| {
            challenge.params.iter().find(|it| it.0.eq_ignore_ascii_case(name)).map(|it| it.1.to_unescaped())
        };
        let mut url: Url =
            parameter("realm").and_then(|it| it.parse().ok()).context("the registry names no token service")?;
        url.query_pairs_mut()
            .append_pair("scope", &self.scope)
            .extend_pairs(parameter("service").map(|it| ("service", it)));

        let hosts = (self.base.host_str().unwrap_or_default(), url.host_str().unwrap_or_default());
        // Never that host's own login, whose token would then go to this registry.
        let login = self.login.clone().filter(|_| is_token_host(hosts.0, hosts.1));
        self.stranger = (login.is_none() && self.login.is_some()).then(|| text::line(hosts.1).into());
        let response = self.follow(&Method::GET, url, login.map(Credential::Basic), &|request| request).await?;
        let reply: Value =
            serde_json::from_slice(&read(self.check(response).await?, MAX_REPLY).await?).unwrap_or_default();
        let token =
            reply["token"].as_str().or(reply["access_token"].as_str()).context("its token service gave no token")?;
        Ok(Some(Credential::Bearer(token.into())))
    }
}

pub fn location(response: &Response) -> Option<Url> {
    response.url().join(response.headers().get(LOCATION)?.to_str().ok()?).ok()
}

pub async fn read(response: Response, most: ByteSize) -> Result<Vec<u8>> {
    ensure!(response.content_length().is_none_or(|it| it <= most.as_u64()), "the registry sent more than {most}");
    read_with(response, most.as_u64(), &|_| {}).await
}

/// `progress` is told the bytes so far.
pub async fn read_with(mut response: Response, most: u64, progress: &dyn Fn(u64)) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let next = async |response: &mut Response| response.chunk().await.map_err(|_| anyhow!("the download is cut off"));
    while let Some(chunk) = within(next(&mut response)).await? {
        ensure!((bytes.len() + chunk.len()) as u64 <= most, "the registry sent more than {most} bytes");
        bytes.extend_from_slice(&chunk);
        progress(bytes.len() as u64);
    }
    Ok(bytes)
}

pub async fn within<T>(step: impl Future<Output = Result<T>>) -> Result<T> {
    within_limit(STALL_TIMEOUT, step).await
}

pub async fn within_limit<T>(limit: Duration, step: impl Future<Output = Result<T>>) -> Result<T> {
    let late = |_| anyhow!("gave up on the registry after {}", humantime::format_duration(limit));
    tokio::time::timeout(limit, step).await.map_err(late)?
}

fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    ["localhost", "[::1]"].contains(&host) || host.parse::<Ipv4Addr>().is_ok_and(|ip| ip.is_loopback())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_may_use_plain_http() {
        let is_loopback = |registry| is_loopback(&format!("http://{registry}/").parse().unwrap());
        for registry in ["localhost", "LOCALHOST:5000", "127.0.0.1:5000", "127.8.0.1"] {
            assert!(is_loopback(registry), "{registry}");
        }
        for registry in ["localhost.example.com", "127.0.0.1.example.com", "10.0.0.1:5000", "0.0.0.0:5000"] {
            assert!(!is_loopback(registry), "{registry}");
        }
    }
}
