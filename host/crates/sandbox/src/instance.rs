//! One running instance of a component, on a task of its own, taking calls that overlap.

use std::sync::Arc;
use std::time::Duration;

use futures::future::{BoxFuture, Shared};
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use tfwasm_contract::wit;
use tokio::sync::{mpsc, oneshot};
use wasmtime::component::{self, Accessor, ComponentNamedList, InstancePre, Lower, ResourceTable};
use wasmtime::{Store, UpdateDeadline, format_err};
use wasmtime_wasi::WasiCtx;

use crate::abi::Crossing;
use crate::capabilities::Brokers;
use crate::capabilities::variables::notice_end;
use crate::exports::{Export, StopProvider};
use crate::limits::{self, Stopwatch};
use crate::log::{self, Level};
use crate::monitor::{CallId, Monitor};
use crate::output::{Channel, Output};
use crate::permit::Refused;
use crate::snapshots::Snapshot;
use crate::threads::Threads;
use crate::{Called, Fault, Guest, Permit, Report, Runnable, VariablesRead, engine};

const QUOTA_INTERVAL: Duration = Duration::from_millis(100);

type Call = Box<
    dyn for<'a> FnOnce(&'a Accessor<Guest>, component::Instance, CallId) -> BoxFuture<'a, wasmtime::Result<()>> + Send,
>;

/// One call of an export.
pub struct Job(Call);

impl Job {
    pub(crate) fn new<P: ComponentNamedList + Lower + 'static, R: Crossing + Send + 'static>(
        interface: &'static str,
        name: &'static str,
        params: impl FnOnce(&mut ResourceTable) -> wasmtime::Result<P> + Send + 'static,
        reply: oneshot::Sender<R>,
    ) -> Job {
        Job(Box::new(move |store, instance, id| {
            Box::pin(async move {
                let (function, call) = store.with(|mut store| -> wasmtime::Result<_> {
                    let interface = instance.get_export_index(&mut store, None, &wit::interface_name(interface));
                    let function = interface
                        .and_then(|parent| instance.get_export_index(&mut store, Some(&parent), name))
                        .and_then(|export| instance.get_typed_func::<P, (R::Abi,)>(&mut store, export).ok())
                        .ok_or_else(|| format_err!("its export {name} is missing or does not match the WIT"))?;
                    let params = params(&mut store.get().table)?;
                    let call = function.start_call_concurrent(&mut store, params)?;
                    store.get().threads.started(call.task(), id);
                    Ok((function, call))
                })?;
                let (response,) = function.finish_call_concurrent(store, call).await?;
                // A short call may have met no interruption.
                store.with(|mut store| store.get().brokers.files().check_quota())?;
                let _ = reply.send(R::lift(response));
                Ok(())
            })
        }))
    }
}

/// As long as the CLIs give a native provider to exit.
const TIME_TO_FINISH: Duration = Duration::from_secs(2);

/// Dropping it ends the guest and frees its memory.
pub struct Instance {
    pub(super) monitor: Monitor,
    jobs: mpsc::UnboundedSender<(Job, CallId)>,
    task: tokio::task::AbortHandle,
    ended: Shared<BoxFuture<'static, Fault>>,
}

impl Instance {
    pub async fn start(runnable: &Runnable, permit: &Arc<Permit>) -> anyhow::Result<Self> {
        let (source, linked) = (runnable.source(), runnable.compiled().await?.linked.clone());
        let output = Output::new(&source.name, permit);
        let monitor = Monitor::start(permit, runnable)?;
        let stopwatch = Arc::<Stopwatch>::default();
        let snapshot = Snapshot::of(runnable, permit).await;
        let guest = Guest { snapshot, ..new_guest(&monitor, &output, &stopwatch) };
        let memory = guest.memory.clone();
        let store = new_store(guest, stopwatch.clone())?;

        // Time at a breakpoint would count as computing.
        let limit = if engine::is_debugging() { Duration::MAX } else { permit.grants.compute() };
        let (jobs, queue) = mpsc::unbounded_channel();
        let work = memory.pay_for_stacks(run(store, linked, queue, stopwatch.clone()));
        let task = tokio::spawn(async move { stopwatch.limit(limit, work).await? });
        let abort = task.abort_handle();
        let (name, permit, watched) = (source.name.clone(), permit.clone(), monitor.clone());
        let ended = task.map(move |outcome| {
            let error = match outcome {
                Ok(Err(error)) => error,
                Ok(Ok(())) => format_err!("it was shut down"),
                Err(panic) => format_err!("{panic}"),
            };
            let fault = Fault::ended(&name, permit.address(), &error, &output.last_words());
            // Many a `main` ends in an exit.
            let level = if watched.is_ending() { Level::Debug } else { Level::Error };
            for line in permit.redact(fault.to_string()).lines().filter(|line| !line.is_empty()) {
                log::host(level, line);
            }
            fault
        });
        Ok(Instance { monitor, jobs, task: abort, ended: ended.boxed().shared() })
    }

    /// Why the instance has ended, if it has.
    pub(crate) async fn fault(&self) -> Option<Fault> {
        match self.jobs.is_closed() {
            true => Some(self.ended.clone().await),
            false => None,
        }
    }

    /// The call runs to its end even if this future is dropped, since abandoning one would corrupt the instance.
    pub async fn call<E: Export>(&self, request: E::Request, stream: E::Stream) -> Called<E::Response> {
        let ((reply, response), call) = (oneshot::channel(), self.monitor.begin_call(E::ROLE));
        // If the instance has ended, the job is dropped here and takes `reply` with it.
        let _ = self.jobs.send((E::job(request, stream, reply), call.id));
        let outcome = match response.await {
            Ok(response) => Ok(response),
            Err(_) => Err(self.ended.clone().await),
        };
        Called { outcome, report: Report::of(call) }
    }

    /// Lets a guest with a `main` of its own run the rest of it.
    pub async fn finish(&self) {
        if self.monitor.runnable().imports_host("calls") {
            self.monitor.note_ending();
            let hidden = self.monitor.lookups().hidden.len();
            _ = tokio::time::timeout(TIME_TO_FINISH, self.call::<StopProvider>((), ())).await;
            if self.monitor.lookups().hidden.len() > hidden {
                let stop = self.monitor.describe_stop();
                self.monitor.add_to_next_reply([wit::Diagnostic::warning(stop.summary, stop.detail)]);
            }
        }
        notice_end(&self.monitor);
    }

    pub fn refused(&self) -> Refused {
        *self.monitor.refused()
    }

    /// The variables that the guest has looked at so far.
    pub fn variables_read(&self) -> VariablesRead {
        self.monitor.lookups().read.clone()
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        self.task.abort();
        self.monitor.deliver_unsent();
    }
}

fn new_guest(monitor: &Monitor, output: &Arc<Output>, stopwatch: &Arc<Stopwatch>) -> Guest {
    let mut wasi = WasiCtx::builder();
    wasi.stdout(output.stream(Channel::Stdout))
        .stderr(output.stream(Channel::Stderr))
        .arg(format!("terraform-provider-{}", monitor.permit().address().type_name()))
        .max_random_size(limits::RANDOM_BYTES);
    let brokers = Brokers::new(monitor, &mut wasi);
    let mut table = ResourceTable::new();
    table.set_max_capacity(limits::HANDLES);
    let memory = limits::Memory::new(monitor.grants().memory());
    let threads = Threads::new(monitor, stopwatch);
    Guest { table, wasi: wasi.build(), brokers, output: output.clone(), memory, threads, snapshot: None }
}

fn new_store(guest: Guest, stopwatch: Arc<Stopwatch>) -> anyhow::Result<Store<Guest>> {
    let mut store = engine::new_store(guest, |guest| &mut guest.memory)?;
    store.epoch_deadline_callback(move |mut store| {
        stopwatch.note_interrupt();
        store.data_mut().brokers.files().check_quota()?;
        store.data_mut().threads.ring();
        Ok(UpdateDeadline::YieldCustom(1, Box::pin(tokio::task::yield_now())))
    });
    Ok(store)
}

/// Keeps the guest's event loop turning between calls too, for its timers and background work.
async fn run(
    mut store: Store<Guest>,
    linked: InstancePre<Guest>,
    mut queue: mpsc::UnboundedReceiver<(Job, CallId)>,
    stopwatch: Arc<Stopwatch>,
) -> wasmtime::Result<()> {
    let instance = linked.instantiate_async(&mut store).await?;
    store
        .run_concurrent(async move |store| {
            let mut running = FuturesUnordered::new();
            // A stream from one of the host's files to another runs none of the guest's code.
            let mut measuring = tokio::time::interval(QUOTA_INTERVAL);
            measuring.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Skip);
            loop {
                tokio::select! {
                    biased;
                    _ = measuring.tick() => store.with(|mut store| store.get().brokers.files().check_quota())?,
                    Some(outcome) = running.next() => Result::map(outcome, |()| stopwatch.note_answer())?,
                    job = queue.recv() => match job {
                        Some((Job(call), id)) => running.push(call(store, instance, id)),
                        None => return Ok(()),
                    },
                }
            }
        })
        .await?
}
