//! Follows one HTTP/1 reply to its end, so that it is known when the next request may go.

use http::header::{CONNECTION, TRANSFER_ENCODING, UPGRADE};
use http::{HeaderValue, Method, StatusCode};
use tokio::io::{AsyncRead, DuplexStream};

use super::wire::{Body, Fields, Piece, REPLY_HEAD_BYTES, ReplyHead, parse_reply};
use crate::capabilities::http::relay::input::{Halt, Input};
use crate::capabilities::http::relay::send;
use crate::capabilities::http::secrets::Reply;

/// What a connection is good for after a reply.
#[derive(PartialEq)]
pub(super) enum After {
    Requests,
    Nothing,
    /// The tunnel or the WebSocket that was asked for.
    Switched,
}

pub(super) struct Download<'a, R> {
    pub input: &'a mut Input<R>,
    pub output: &'a mut DuplexStream,
    pub method: Method,
    pub is_websocket: bool,
    pub is_on_socket: bool,
    pub watch: Option<&'a mut Reply>,
    /// For errors only.
    pub proxys_watch: Option<Reply>,
}

impl<R: AsyncRead + Unpin> Download<'_, R> {
    pub async fn run(mut self) -> Result<After, Halt> {
        loop {
            let (length, mut head) = self.input.peek(REPLY_HEAD_BYTES, parse_reply).await?;
            let (status, is_upgrade) = (head.status, head.status == StatusCode::SWITCHING_PROTOCOLS);
            if is_upgrade && !(self.is_websocket && (self.is_on_socket || head.fields.words(UPGRADE) == ["websocket"]))
            {
                return Err(Halt::Malformed("it switches to a protocol that was not asked for"));
            }
            let is_switch = is_upgrade || self.method == Method::CONNECT && status.is_success();
            let is_empty = is_switch || self.method == Method::HEAD || matches!(status.as_u16(), 100..200 | 204 | 304);
            let declared = if is_empty { Some(Body::NONE) } else { head.body().map_err(Halt::Malformed)? };
            let (body, spelt) = (declared.unwrap_or(Body::UntilClose), self.input.take(length));
            let may_be_proxys = Reply::may_be_a_proxys(status, &head.fields.map);
            match (self.watch.take(), self.proxys_watch.take_if(|_| may_be_proxys)) {
                (None, None) => self.pass(&spelt, body).await?,
                (None, Some(mut watch)) => self.rewrite(head, body, &mut watch).await?,
                (Some(watch), _) => {
                    self.rewrite(head, body, watch).await?;
                    self.watch = Some(watch);
                }
            }
            match body {
                _ if is_switch => return Ok(After::Switched),
                _ if status.is_informational() => {}
                Body::UntilClose => return Ok(After::Nothing),
                _ => return Ok(After::Requests),
            }
        }
    }

    async fn pass(&mut self, head: &[u8], mut body: Body) -> Result<(), Halt> {
        send(self.output, head).await?;
        while let Some((_, bytes)) = body.next(self.input).await? {
            send(self.output, &bytes).await?;
        }
        Ok(())
    }

    /// The body's length may change, so it goes in chunks.
    async fn rewrite(&mut self, head: ReplyHead, mut body: Body, watch: &mut Reply) -> Result<(), Halt> {
        let (ReplyHead { status, reason, minor_version, mut fields }, has_body) = (head, body != Body::NONE);
        watch.head(status, &mut fields.map, has_body)?;
        if has_body {
            fields.map.insert(TRANSFER_ENCODING, HeaderValue::from_static("chunked"));
        }
        if minor_version == 0 || body == Body::UntilClose {
            fields.map.insert(CONNECTION, HeaderValue::from_static("close"));
        }
        let mut out = format!("HTTP/1.1 {} {reason}\r\n", status.as_u16()).into_bytes();
        fields.write(&mut out);
        send(self.output, &watch.text(&out)).await?;
        if !has_body {
            return Ok(());
        }
        let mut trailers = Fields::default();
        while let Some((piece, bytes)) = body.next(self.input).await? {
            match piece {
                Piece::Data => send(self.output, &chunk(&watch.piece(&bytes)?)).await?,
                Piece::Trailers(fields) => trailers = fields,
                Piece::ChunkStart(_) | Piece::ChunkEnd => {}
            }
        }
        let mut end = b"0\r\n".to_vec();
        trailers.write(&mut end);
        Ok(send(self.output, &[chunk(&watch.end()?), watch.text(&end)].concat()).await?)
    }
}

fn chunk(data: &[u8]) -> Vec<u8> {
    if data.is_empty() { Vec::new() } else { [format!("{:x}\r\n", data.len()).as_bytes(), data, b"\r\n"].concat() }
}
