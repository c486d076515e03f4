//! What the Go fixtures call: an object store under `/objects/`, and an echo of any other request.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::time::Duration;

use bytes::Bytes;
use support::{Reply, Request, Server};

/// "unzipped".
pub const GZIPPED: &[u8] =
    b"\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\x03\x2b\xcd\xab\xca\x2c\x28\x48\x4d\x01\x00\xd1\xbe\x1b\x09\x08\x00\x00\x00";

pub struct Api {
    pub server: Server,
    state: Arc<State>,
}

#[derive(Default)]
struct State {
    store: Mutex<Store>,
    arrival: Condvar,
    has_failed: AtomicBool,
}

#[derive(Default)]
pub struct Store {
    pub objects: BTreeMap<String, Bytes>,
    /// Requests that have arrived and are not answered.
    waiting: usize,
    pub most_waiting: usize,
}

impl Api {
    pub fn start() -> Api {
        let state = Arc::<State>::default();
        Api { server: Server::http(handler(state.clone())), state }
    }

    pub fn origin(&self) -> String {
        self.server.origin()
    }

    pub fn store(&self) -> MutexGuard<'_, Store> {
        self.state.store.lock().unwrap()
    }
}

fn handler(state: Arc<State>) -> impl Fn(Request) -> Reply {
    move |request| {
        let reply = match request.path() {
            "/gzip" => Reply::ok(GZIPPED).header("content-encoding", "gzip"),
            "/short" => Reply::cut_short(),
            "/redirect" => Reply::status(307).header("location", "/moved"),
            "/flaky" if !state.has_failed.swap(true, Ordering::SeqCst) => Reply::status(503),
            "/never" | "/objects/never" => Reply::never(),
            "/stall" => Reply::stalled().header("content-length", "100"),
            path if path.starts_with("/objects/") => object(&state, request),
            _ => echo(&request),
        };
        reply.header("connection", "close")
    }
}

fn object(state: &State, request: Request) -> Reply {
    let (path, mut store) = (request.path(), state.store.lock().unwrap());
    store.waiting += 1;
    store.most_waiting = store.most_waiting.max(store.waiting);
    state.arrival.notify_all();
    // These names wait for company: `together` until there are ten, `apart` long enough for a second to come.
    let (company, patience) = match request.method() {
        "PUT" if path.contains("together") => (10, Duration::from_secs(30)),
        "PUT" if path.contains("apart") => (2, Duration::from_millis(100)),
        _ => (0, Duration::ZERO),
    };
    store = state.arrival.wait_timeout_while(store, patience, |store| store.most_waiting < company).unwrap().0;
    store.waiting -= 1;
    let found = match request.method() {
        "PUT" => store.objects.insert(path.into(), request.body.clone()).or(Some(Bytes::new())),
        "DELETE" => store.objects.remove(path),
        _ => store.objects.get(path).cloned(),
    };
    found.map_or(Reply::status(404), Reply::ok)
}

/// The headers are sorted, because a native build may send them in another order.
fn echo(Request { head, body }: &Request) -> Reply {
    let headers: BTreeMap<_, Vec<_>> =
        head.headers.keys().map(|name| (name.as_str(), head.headers.get_all(name).iter().collect())).collect();
    let text = format!("{} {} {headers:?} {} {:.20}", head.method, head.uri, body.len(), String::from_utf8_lossy(body));
    Reply::ok(text).header("x-reply", "one").header("x-reply", "two")
}
