//! One running instance of a component, on a task of its own, taking calls that overlap.

use std::sync::Arc;
use std::time::Duration;

use futures::future::{BoxFuture, Shared};
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use tokio::sync::{mpsc, oneshot};
use wasmtime::component::{self, Accessor, InstancePre};
use wasmtime::{Store, UpdateDeadline, format_err};

use super::access::{Access, Monitor, Wasi};
use super::exports::Export;
use super::limits::{self, Stopwatch};
use super::output::{Channel, Output};
use super::{Fault, Guest, Source, engine, wit};
use crate::log::{self, Level};

type Job =
    Box<dyn for<'a> FnOnce(&'a Accessor<Guest>, component::Instance) -> BoxFuture<'a, wasmtime::Result<()>> + Send>;

/// Dropping it ends the guest and frees its memory.
pub struct Instance {
    pub(super) monitor: Monitor,
    pub(super) stopwatch: Arc<Stopwatch>,
    jobs: mpsc::UnboundedSender<Job>,
    task: tokio::task::AbortHandle,
    ended: Shared<BoxFuture<'static, Fault>>,
}

impl Instance {
    pub async fn start(source: &Source, access: &Arc<Access>) -> anyhow::Result<Self> {
        let linked = source.compiled().await?.linked.clone();
        let output = Output::new(&source.name, access);
        let (stdout, stderr) = (output.stream(Channel::Stdout), output.stream(Channel::Stderr));
        let (wasi, monitor) = Wasi::new(access, &source.name, source.digest, stdout, stderr)?;
        let guest = Guest { wasi, output: output.clone(), memory: limits::Memory::new(access.grants().memory()) };
        let stopwatch = Arc::<Stopwatch>::default();
        let store = new_store(guest, stopwatch.clone())?;

        // Time at a breakpoint would count as computing.
        let limit = if engine::is_debugging() { Duration::MAX } else { access.grants().compute() };
        let (jobs, queue) = mpsc::unbounded_channel();
        let watch = stopwatch.clone();
        let task = tokio::spawn(async move { watch.limit(limit, run(store, linked, queue)).await? });
        let abort = task.abort_handle();
        let (name, access) = (source.name.clone(), access.clone());
        let ended = task.map(move |outcome| {
            let error = match outcome {
                Ok(Err(error)) => error,
                Ok(Ok(())) => format_err!("it was shut down"),
                Err(panic) => format_err!("{panic}"),
            };
            let fault = Fault::ended(&name, access.address(), &error, &output.last_words());
            for line in access.redact(fault.to_string()).lines().filter(|line| !line.is_empty()) {
                log::host(Level::Error, line);
            }
            fault
        });
        Ok(Instance { monitor, stopwatch, jobs, task: abort, ended: ended.boxed().shared() })
    }

    /// Why the instance has ended, if it has.
    pub async fn fault(&self) -> Option<Fault> {
        match self.jobs.is_closed() {
            true => Some(self.ended.clone().await),
            false => None,
        }
    }

    /// The call runs to its end even if this future is dropped, since abandoning one would corrupt the instance.
    pub async fn call<E: Export>(&self, request: E::Request, stream: E::Stream) -> Result<E::Response, Fault> {
        let (reply, response) = oneshot::channel();
        let stopwatch = self.stopwatch.clone();
        let job: Job = Box::new(move |store, instance| {
            Box::pin(async move {
                let (function, params) = store.with(|mut store| -> wasmtime::Result<_> {
                    let interface = instance.get_export_index(&mut store, None, &wit::interface_name(E::INTERFACE));
                    let export =
                        interface.and_then(|parent| instance.get_export_index(&mut store, Some(&parent), E::NAME));
                    let function = export
                        .and_then(|export| {
                            instance.get_typed_func::<E::Params, (E::Response,)>(&mut store, export).ok()
                        })
                        .ok_or_else(|| format_err!("its export {} is missing or does not match the WIT", E::NAME))?;
                    Ok((function, E::params(request, stream, store.get().wasi.table())?))
                })?;
                let (response,) = function.call_concurrent(store, params).await?;
                stopwatch.note_answer();
                let _ = reply.send(response);
                Ok(())
            })
        });
        // If the instance has ended, the job is dropped here and takes `reply` with it.
        let _ = self.jobs.send(job);
        match response.await {
            Ok(response) => Ok(response),
            Err(_) => Err(self.ended.clone().await),
        }
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        self.task.abort();
    }
}

fn new_store(guest: Guest, stopwatch: Arc<Stopwatch>) -> anyhow::Result<Store<Guest>> {
    let engine = engine::get()?;
    engine::start_ticking(engine);
    let mut store = Store::new(engine, guest);
    store.limiter(|guest| &mut guest.memory);
    store.set_hostcall_fuel(limits::MAX_REPLY.as_u64() as usize);
    if let Some(tasks) = store.concurrent_resource_table() {
        tasks.set_max_capacity(limits::MAX_TASKS);
    }
    store.set_epoch_deadline(1);
    store.epoch_deadline_callback(move |_| {
        stopwatch.note_interrupt();
        Ok(UpdateDeadline::YieldCustom(1, Box::pin(tokio::task::yield_now())))
    });
    Ok(store)
}

/// Keeps the guest's event loop turning between calls too, for its timers and background work.
async fn run(
    mut store: Store<Guest>,
    linked: InstancePre<Guest>,
    mut queue: mpsc::UnboundedReceiver<Job>,
) -> wasmtime::Result<()> {
    let instance = linked.instantiate_async(&mut store).await?;
    store
        .run_concurrent(async move |store| {
            let mut running = FuturesUnordered::new();
            loop {
                tokio::select! {
                    biased;
                    Some(outcome) = running.next() => outcome?,
                    job = queue.recv() => match job {
                        Some(job) => running.push(job(store, instance)),
                        None => return Ok(()),
                    },
                }
            }
        })
        .await?
}
