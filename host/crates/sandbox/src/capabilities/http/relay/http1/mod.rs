//! HTTP/1. A request is read only once the reply before it has ended, so each is judged, however they were written.

mod reply;
mod request;
mod wire;

use std::pin::pin;
use std::time::Duration;

use http::Method;

use self::reply::{After, Download};
pub(crate) use self::request::Request;
use self::request::upload;
use self::wire::{REQUEST_HEAD_BYTES, parse_request};
use super::input::Halt;
use super::{Link, send};
use crate::capabilities::http::secrets::{Reply, Watch};
use crate::capabilities::network::Failure;
use crate::monitor::{Denial, Monitor};

/// Another protocol may send a word and wait for the answer.
const PATIENCE_FOR_A_LINE: Duration = Duration::from_secs(5);

/// Why no more requests can be relayed.
pub(crate) enum Turn {
    End,
    /// It is not judged or sent yet.
    Tunnel(Box<Request>),
    /// To the WebSocket or the tunnel that was asked for.
    Switched(Option<Box<Reply>>),
    /// The guest's next bytes cannot be checked, for this reason. They are still waiting.
    Opaque(&'static str),
}

pub(crate) async fn relay(link: &mut Link) -> Result<Turn, Failure> {
    loop {
        let mut request = match read_request(link).await {
            Ok(request) if request.head.method == Method::CONNECT => return Ok(Turn::Tunnel(request.into())),
            Ok(request) => request,
            Err(Halt::Malformed(why)) => return Ok(Turn::Opaque(why)),
            Err(halt) => return conclude(halt, &link.caller(), link).map(|()| Turn::End),
        };
        link.guest.input.take(request.length);
        let monitor = link.caller();
        let watch = match request.admit(link, &monitor).await {
            Ok(watch) => watch,
            Err(halt) => return conclude(halt, &monitor, link).map(|()| Turn::End),
        };
        if let Some(turn) = exchange(link, &monitor, &request, watch).await? {
            return Ok(turn);
        }
        // A server that speaks out of turn, or leaves, has ended the connection.
        tokio::select! {
            biased;
            has_more = link.server.input.has_more() => return has_more.map(|_| Turn::End),
            has_more = link.guest.input.has_more() => has_more?,
            () = link.crowded.notified() => return Ok(Turn::End),
        };
    }
}

/// Sends a `CONNECT` that has been allowed, and says whether the proxy agreed.
pub(crate) async fn open_tunnel(link: &mut Link, mut request: Request) -> Result<bool, Failure> {
    link.guest.input.take(request.length);
    request.write_head(link).await?;
    Ok(matches!(exchange(link, &link.caller(), &request, Watch::default()).await?, Some(Turn::Switched(_))))
}

async fn read_request(link: &mut Link) -> Result<Request, Halt> {
    let input = &mut link.guest.input;
    if !input.has_more().await? {
        return Err(Halt::Ended);
    }
    let (length, head) =
        match tokio::time::timeout(PATIENCE_FOR_A_LINE, input.peek(REQUEST_HEAD_BYTES, parse_request)).await {
            Ok(parsed) => parsed?,
            Err(_) if !input.waiting().contains(&b' ') => return Err(Halt::Malformed("it is not HTTP")),
            Err(_) => input.peek(REQUEST_HEAD_BYTES, parse_request).await?,
        };
    Request::new(head, length, &link.route).map_err(|why| match &link.route.socket {
        // Unparsed, it and those after it would reach the same server with no record.
        Some(socket) => Halt::Failed(socket.refuse_request(&link.caller(), why)),
        None => Halt::Malformed(why),
    })
}

/// Sends the body while the reply comes. `None` says that another request may follow.
async fn exchange(
    link: &mut Link,
    monitor: &Monitor,
    request: &Request,
    watch: Watch,
) -> Result<Option<Turn>, Failure> {
    let Watch { upload: watched_upload, mut reply } = watch;
    let proxys_watch = request.proxys_credentials.as_ref().map(|it| Reply::of_proxy(monitor, &link.route.to, it));
    let Link { guest, server, route, .. } = &mut *link;
    let outcome = {
        let mut sending = pin!(upload(request.body, &mut guest.input, &mut server.output, watched_upload));
        let (method, is_websocket) = (request.head.method.clone(), request.is_websocket);
        let download = Download {
            input: &mut server.input,
            output: &mut guest.output,
            method,
            is_websocket,
            is_on_socket: route.socket.is_some(),
            watch: reply.as_mut(),
            proxys_watch,
        };
        let mut receiving = pin!(download.run());
        tokio::select! {
            biased;
            sent = &mut sending => match sent {
                Ok(is_whole) => guest.closed.run_until_cancelled(receiving).await.map(|after| (after, is_whole)).ok_or(Halt::Ended),
                Err(halt) => Err(halt),
            },
            after = &mut receiving => match after {
                Ok(After::Requests | After::Switched) => sending.await.map(|is_whole| (after, is_whole)),
                _ => Ok((after, false)),
            },
        }
    };
    let halt = match outcome {
        Err(halt) => return conclude(halt, monitor, link).map(|()| Some(Turn::End)),
        Ok((Ok(After::Requests), true)) => return Ok(None),
        Ok((Ok(After::Switched), _)) => return Ok(Some(Turn::Switched(reply.map(Box::new)))),
        Ok((Ok(_), _)) => return Ok(Some(Turn::End)),
        Ok((Err(halt), _)) => halt,
    };
    if reply.is_none() {
        send(&mut link.guest.output, &link.server.input.take_all()).await?;
    }
    match (halt, reply) {
        (Halt::Ended, _) => Ok(Some(Turn::End)),
        (Halt::Failed(failure), _) => Err(failure),
        (Halt::Malformed(why), Some(reply)) => Err(reply.refuse(&format!("{why}, so it could hide a secret"))),
        (Halt::Malformed(_), None) => pass_the_rest(link).await.map(Some),
    }
}

/// The guest's client makes what it can of a reply that the host cannot follow. No request may come after it.
async fn pass_the_rest(Link { guest, server, .. }: &mut Link) -> Result<Turn, Failure> {
    loop {
        tokio::select! {
            has_more = server.input.has_more() => match has_more? {
                true => send(&mut guest.output, &server.input.take_all()).await?,
                false => return Ok(Turn::End),
            },
            has_more = guest.input.has_more() => {
                return Ok(if has_more? { Turn::Opaque("it follows a reply that is not well-formed") } else { Turn::End });
            }
        }
    }
}

/// Ends a connection in the middle of a request.
fn conclude(halt: Halt, monitor: &Monitor, link: &Link) -> Result<(), Failure> {
    match halt {
        Halt::Ended => Ok(()),
        Halt::Failed(failure) => Err(failure),
        Halt::Malformed(why) => {
            let to = &link.route.to;
            monitor.deny_and_doubt(Denial::new(to, format!("send a request's body to {to}"), why));
            Err(Failure::REFUSED)
        }
    }
}
