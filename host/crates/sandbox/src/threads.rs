//! `tfwasm:host/calls`: which call the running guest code works for, and when its turn is over.

use std::collections::HashMap;
use std::ptr::NonNull;
use std::sync::Arc;

use tfwasm_contract::wit;
use wasmtime::component::{GuestTaskId, Linker, WasmList};
use wasmtime::{AsContextMut, Result, StoreContextMut, ensure};

use crate::Guest;
use crate::limits::Stopwatch;
use crate::monitor::{CallId, EVERY_CALL, Monitor, SOME_CALL};

const MAX_ALARM_BYTES: usize = 64;

/// Each lets the sockets be polled and the guest answer, which is what one step of a request takes.
const TURNS_TO_GIVE_WAY: usize = 4;

pub(crate) struct Threads {
    pub monitor: Monitor,
    stopwatch: Arc<Stopwatch>,
    /// wasmtime reuses the ids of tasks that have ended, so this stays as small as its table.
    calls: HashMap<GuestTaskId, CallId>,
    /// Set once the guest switches threads of its own.
    alarm: Option<Alarm>,
}

struct Alarm(NonNull<[u8]>);

// SAFETY: it points into the memory of the store that owns it, and is used only through that store.
unsafe impl Send for Alarm {}

impl Threads {
    pub fn new(monitor: &Monitor, stopwatch: &Arc<Stopwatch>) -> Threads {
        Threads { monitor: monitor.clone(), stopwatch: stopwatch.clone(), calls: HashMap::new(), alarm: None }
    }

    pub fn started(&mut self, task: GuestTaskId, call: CallId) {
        self.calls.insert(task, call);
    }

    /// Tells the running thread that its turn is over. Call it only while the guest is interrupted.
    pub fn ring(&mut self) {
        let Some(Alarm(place)) = &mut self.alarm else { return };
        // SAFETY: wasmtime checked that the place lies in one of this store's memories, which never move, shrink or
        // end before the store does. They are not shared, and neither the guest nor a host call is using them now.
        let place = unsafe { place.as_mut() };
        let half = place.len() / 2;
        place.copy_within(..half, half);
    }
}

/// Tells the monitor whose call a host function is serving. Brokers do this before anything that can be refused.
pub(crate) fn identify_caller(mut store: impl AsContextMut<Data = Guest>) {
    let mut store = store.as_context_mut();
    if store.data().threads.alarm.is_none() {
        let call =
            if store.data().threads.monitor.runnable().is_plain_go() { SOME_CALL } else { call_of_task(&mut store) };
        store.data().threads.monitor.act_for(call);
    }
}

fn call_of_task(store: &mut StoreContextMut<Guest>) -> CallId {
    let task = store.async_call_stack().ok().and_then(Iterator::last);
    task.and_then(|task| store.data().threads.calls.get(&task).copied()).unwrap_or(EVERY_CALL)
}

pub(crate) fn add_to_linker(linker: &mut Linker<Guest>) -> Result<()> {
    let mut calls = linker.instance(&wit::host_interface_name("calls"))?;
    calls.func_wrap("current", |mut store, ()| Ok((call_of_task(&mut store),)))?;
    calls.func_wrap("is-ending", |store, ()| Ok((store.data().threads.monitor.is_ending(),)))?;
    calls.func_wrap("switch-to", |mut store, (call, alarm): (CallId, WasmList<u8>)| {
        ensure!(alarm.len() <= MAX_ALARM_BYTES, "its alarm is longer than {MAX_ALARM_BYTES} bytes");
        let alarm = Alarm(alarm.as_le_slice(&store).into());
        let threads = &mut store.data_mut().threads;
        threads.alarm = Some(alarm);
        threads.monitor.act_for(call);
        Ok(())
    })?;
    calls.func_wrap_concurrent("give-way", |store, ()| {
        Box::pin(async {
            let stopwatch = store.with(|mut store| store.get().threads.stopwatch.clone());
            for _ in 0..TURNS_TO_GIVE_WAY {
                stopwatch.note_interrupt();
                tokio::task::yield_now().await;
            }
            Ok(())
        })
    })
}
