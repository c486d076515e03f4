//! The HTTP proxy through which the confined processes reach what `--allow-net` allows.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use tfwasm_policy::{Destination, Protocol, Proxies};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::{JoinSet, spawn_blocking};

use crate::network::{Network, resolve};

const MAX_HEAD_BYTES: u64 = 256 << 10;
const REFUSED: &str = "refused by tfwasm exec";

pub struct Proxy {
    pub network: Network,
    /// The operator's own, which come after this one.
    pub next: Proxies,
    pub refused: Sender<Destination>,
}

impl Proxy {
    pub async fn serve(self: Arc<Self>, listener: TcpListener) {
        let mut connections = JoinSet::new();
        loop {
            match listener.accept().await {
                Ok((client, _)) => drop(connections.spawn(self.clone().attend(BufReader::new(client)))),
                Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
            }
            while connections.try_join_next().is_some() {}
        }
    }

    async fn attend(self: Arc<Self>, mut client: BufReader<TcpStream>) -> std::io::Result<()> {
        match self.open(&mut client).await {
            Ok(mut server) => copy_bidirectional(&mut client, &mut server).await.map(drop),
            // Go shows the reason of a failed CONNECT, and nothing else.
            Err(error) => {
                let reason = tfwasm_contract::text::line(&format!("{error:#}")).into_owned();
                let status = if reason.starts_with(REFUSED) { 403 } else { 502 };
                let reply = format!("HTTP/1.1 {status} {reason}\r\nConnection: close\r\nContent-Length: 0\r\n\r\n");
                client.write_all(reply.as_bytes()).await
            }
        }
    }

    /// Reads the head of the first request, and returns the connection that the rest goes to.
    async fn open(&self, client: &mut BufReader<TcpStream>) -> Result<TcpStream> {
        let mut lines = (&mut *client).take(MAX_HEAD_BYTES).lines();
        let request = lines.next_line().await?.unwrap_or_default();
        let mut headers = String::new();
        while let line = lines.next_line().await?.context("the request is too long")?
            && !line.is_empty()
        {
            let name = line.split(':').next().unwrap_or_default().to_ascii_lowercase();
            headers.extend((name != "connection" && !name.starts_with("proxy-")).then(|| line + "\r\n"));
        }
        let [method, target, version] = request.split(' ').collect::<Vec<_>>()[..] else { bail!("this is no request") };
        let (is_tunnel, uri) = (method == "CONNECT", target.parse::<http::Uri>()?);
        let origin = if is_tunnel { Destination::parse_origin(target) } else { Destination::of_uri(&uri) }?;
        let to = origin.by(Protocol::Tcp);

        if !self.network.allows(&to) {
            return Err(self.refuse(to));
        }
        let host = to.host.clone();
        let found = spawn_blocking(move || resolve(&host)).await?;
        let (usable, beyond): (Vec<_>, Vec<_>) = found.iter().copied().partition(|ip| self.network.reaches(&to, *ip));
        let wanted = beyond.first().map_or(to.clone(), |ip| to.at(*ip));
        // A later request on the same connection would go unchecked.
        let closing = if is_tunnel { "" } else { "Connection: close\r\n" };

        if let Some(next) = self.next.choose(&origin).filter(|_| !to.host.is_loopback()) {
            if !self.network.reaches_by_proxy(&to, &found) {
                return Err(self.refuse(wanted));
            }
            let at = next.at.as_ref().filter(|at| at.protocol == Protocol::Http);
            let at = at.with_context(|| format!("under tfwasm exec, {} must be an http:// proxy", next.variable))?;
            let mut server = TcpStream::connect(at.by(Protocol::Tcp).to_string()).await?;
            let login =
                next.authorization.iter().flat_map(|it| it.to_str()).map(|it| format!("Proxy-Authorization: {it}\r\n"));
            server
                .write_all(format!("{request}\r\n{headers}{}{closing}\r\n", String::from_iter(login)).as_bytes())
                .await?;
            return Ok(server);
        }
        ensure!(!found.is_empty(), "{} does not resolve", to.host);
        if usable.is_empty() {
            return Err(self.refuse(wanted));
        }
        let mut server =
            TcpStream::connect(&*Vec::from_iter(usable.iter().map(|ip| SocketAddr::new(*ip, to.port)))).await?;
        server.set_nodelay(true).and(client.get_ref().set_nodelay(true))?;
        let path = uri.path_and_query().map_or("/", |it| it.as_str());
        match is_tunnel {
            true => client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?,
            false => {
                server.write_all(format!("{method} {path} {version}\r\n{headers}{closing}\r\n").as_bytes()).await?
            }
        }
        Ok(server)
    }

    fn refuse(&self, to: Destination) -> anyhow::Error {
        let error = anyhow::anyhow!("{REFUSED}, which has no --allow-net {to}");
        _ = self.refused.send(to);
        error
    }
}
