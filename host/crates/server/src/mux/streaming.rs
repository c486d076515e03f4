//! The calls that send events while they run. Each event is checked on its way through.

use std::ops::ControlFlow;
use std::pin::pin;

use anyhow::{Context, Result, ensure};
use tfwasm_contract::cty::Need;
use tfwasm_contract::wit::{Diagnostic, DiagnosticsResponse, ListEvent, StateChunk};
use tfwasm_sandbox::exports::{InvokeAction, ListResource, ReadStateBytes};
use tfwasm_sandbox::{Fault, Sink};
use tokio::sync::mpsc;

use super::diagnostics::{safe_line, safe_paragraphs, sanitise};
use super::rules::Routed;
use super::{Session, Target};

pub trait Streaming: Routed<Stream = Sink<Self::Event>, Response = DiagnosticsResponse> {
    type Event: Send + 'static;

    /// Returns the check for this call's events. It breaks after the last one that is wanted.
    fn checker<'a>(
        request: &Self::Request,
        target: &'a Target,
    ) -> impl FnMut(&mut Self::Event) -> Result<ControlFlow<()>> + Send + use<'a, Self>;
}

impl Streaming for ListResource {
    type Event = ListEvent;

    fn checker<'a>(
        request: &Self::Request,
        target: &'a Target,
    ) -> impl FnMut(&mut ListEvent) -> Result<ControlFlow<()>> + Send + use<'a> {
        let (name, limit, mut results) = (request.type_name.clone(), request.limit, 0);
        let wants_objects = request.include_resource_object;
        move |event| {
            sanitise(&mut event.diagnostics, target.permit());
            event.display_name = safe_line(std::mem::take(&mut event.display_name), target.permit());
            event.resource_object.take_if(|_| !wants_objects);
            // The CLI stops at an error, and reads no more of an event that has no identity.
            if event.diagnostics.iter().any(Diagnostic::is_error) || event.identity.is_none() {
                ensure!(!event.diagnostics.is_empty(), "A result has no identity");
                (event.identity, event.resource_object) = (None, None);
                return Ok(ControlFlow::Continue(()));
            }
            let resource = target.sibling_resource(&name)?;
            resource.identity_as(&mut event.identity, Need::Complete)?;
            if wants_objects {
                let object = event.resource_object.as_mut().context("A result lacks the object that was asked for")?;
                resource.value_as(object, Need::Complete)?;
            }
            results += 1;
            Ok(if limit > 0 && results >= limit { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
        }
    }
}

impl Streaming for InvokeAction {
    type Event = String;

    fn checker<'a>(
        _: &Self::Request,
        target: &'a Target,
    ) -> impl FnMut(&mut String) -> Result<ControlFlow<()>> + Send + use<'a> {
        |message| {
            // The CLI prints this bare, so further lines are indented to tell them from its own.
            *message = safe_paragraphs(std::mem::take(message), target.permit()).replace('\n', "\n  ");
            Ok(ControlFlow::Continue(()))
        }
    }
}

impl Streaming for ReadStateBytes {
    type Event = StateChunk;

    fn checker<'a>(
        _: &Self::Request,
        _: &'a Target,
    ) -> impl FnMut(&mut StateChunk) -> Result<ControlFlow<()>> + Send + use<'a> {
        let mut received = 0;
        move |chunk| {
            ensure!(chunk.start == received, "A chunk starts at byte {} and not at {received}", chunk.start);
            received += chunk.bytes.len() as i64;
            ensure!(received <= chunk.total_length, "The chunks are longer than the state");
            Ok(ControlFlow::Continue(()))
        }
    }
}

impl Session {
    /// Runs the call, passing each event to `out` as `wrap` makes it. Returns the diagnostics that end the stream.
    pub async fn stream<S: Streaming, T>(
        &self,
        request: S::Request,
        out: &mpsc::Sender<T>,
        wrap: impl Fn(S::Event) -> T,
    ) -> Vec<Diagnostic> {
        let target = match self.target::<S>(&request) {
            Ok(target) => target,
            Err(diagnostics) => return diagnostics,
        };
        let mut check = S::checker(&request, &target);
        let (sink, mut events) = Sink::channel();
        let mut call = pin!(self.call::<S>(request, sink));
        let (mut outcome, mut problem) = (None, None);
        loop {
            let mut event = tokio::select! {
                event = events.recv() => match event { Some(event) => event, None => break },
                () = out.closed() => break,
                result = &mut call, if outcome.is_none() => {
                    // What is already sent still counts, but a guest that kept the sink can send no more.
                    events.close();
                    outcome = Some(result);
                    continue;
                }
            };
            match check(&mut event) {
                Ok(flow) => {
                    if out.send(wrap(event)).await.is_err() || flow.is_break() {
                        break;
                    }
                }
                Err(error) => {
                    problem = Some(Fault::bad_reply(target.component().name(), format_args!("{error:#}")).diagnostic);
                    break;
                }
            }
        }
        // From here on the guest's sends return false.
        drop(events);
        let mut diagnostics = Vec::from_iter(problem);
        sanitise(&mut diagnostics, target.permit());
        let outcome = match outcome {
            Some(outcome) => outcome,
            None => tokio::select! {
                outcome = call => outcome,
                // Waiting on with nobody to tell would keep the session's instances alive.
                () = out.closed() => return diagnostics,
            },
        };
        diagnostics.extend(outcome.map_or_else(|diagnostics| diagnostics, |response| response.diagnostics));
        diagnostics
    }
}
