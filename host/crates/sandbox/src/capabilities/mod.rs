//! Everything that a guest can reach outside its own memory. Each capability has a folder, and a line in the table.

mod connections;
#[cfg_attr(windows, path = "files/windows.rs")]
pub(crate) mod files;
mod http;
pub(crate) mod network;
pub(crate) mod programs;
mod stoppable;
mod tcp;
mod unix;
pub(crate) mod variables;

use std::collections::HashSet;
use std::sync::Arc;

use tfwasm_contract::cty::msgpack::{Reader, Token};
use tfwasm_contract::wit::Value;
use wasmtime::Result;
use wasmtime::component::Linker;
use wasmtime_wasi::{TrappableError, WasiCtxBuilder, p2, p3};

use self::network::Resolver;
use crate::Guest;
use crate::monitor::Monitor;

/// The exact versions that wasmtime defines, under which single functions are replaced.
pub(crate) const P2: &str = "0.2.12";
const P3: &str = "0.3.0";

/// Stands between one instance and one capability: it asks the policy, tells the monitor, and does what is allowed.
trait Broker {
    /// The imports through which a guest reaches it.
    const IMPORTS: &[Import];

    /// Stock WASI must stay closed, so that a function which the broker fails to replace allows nothing.
    fn new(shared: &Shared, wasi: &mut WasiCtxBuilder) -> Self;
}

/// The start of an import's name, the start of its version, and how to link it.
type Import = (&'static str, &'static str, fn(&mut Linker<Guest>) -> Result<()>);

/// Declares records of `tfwasm:host`, each with the way that it goes.
macro_rules! records {
    ($($way:ident $name:ident { $($field:ident $wit:literal: $type:ty),* })*) => {$(
        #[derive(wasmtime::component::ComponentType, wasmtime::component::$way)]
        #[component(record)]
        pub(super) struct $name { $(#[component(name = $wit)] pub $field: $type),* }
    )*};
}
use records;

/// What one instance's brokers have in common.
struct Shared {
    monitor: Monitor,
    resolver: Arc<Resolver>,
}

/// Each capability's field in [`Brokers`], its broker, and the names that `inspect` shows.
macro_rules! capabilities {
    ($($field:ident: $broker:ty = [$($name:literal),*],)*) => {
        pub(crate) struct Brokers {
            $($field: $broker,)*
        }

        impl Brokers {
            pub fn new(monitor: &Monitor, wasi: &mut WasiCtxBuilder) -> Brokers {
                let resolver = Arc::new(Resolver::new());
                let shared = Shared { monitor: monitor.clone(), resolver };
                Brokers { $($field: Broker::new(&shared, wasi),)* }
            }
        }

        const CAPABILITIES: &[(&[&str], &[Import])] = &[$((&[$($name),*], <$broker>::IMPORTS),)*];
    };
}

capabilities! {
    variables: variables::Variables = ["env"],
    files: files::Files = ["files"],
    http: http::Http = ["http"],
    tcp: tcp::Tcp = ["tcp"],
    connections: connections::Connections = ["http", "tcp", "unix"],
    programs: programs::Programs = ["programs"],
}

impl Brokers {
    pub fn variables(&self) -> &variables::Variables {
        &self.variables
    }

    pub fn files(&mut self) -> &mut files::Files {
        &mut self.files
    }
}

/// What needs no grant. WASI 0.2 comes whole, and the brokers then replace their parts of it.
const FLOOR: &[Import] = &[
    ("wasi:", "0.2.", p2::add_to_linker_async),
    ("wasi:io/streams", "0.2.", stoppable::link),
    ("wasi:cli/", "0.3.", p3::cli::add_to_linker),
    ("wasi:clocks/", "0.3.", p3::clocks::add_to_linker),
    ("wasi:random/", "0.3.", p3::random::add_to_linker),
    ("tfwasm:host/keys", "0.1.", crate::keys::add_to_linker),
    ("tfwasm:host/snapshots", "0.1.", crate::snapshots::add_to_linker),
];

/// The capabilities that a component with these imports could use, once they are granted.
pub fn reachable_capabilities(imports: &[String]) -> Vec<&'static str> {
    let reachable = CAPABILITIES.iter().filter(|(_, ways)| ways.iter().any(|way| is_among(way, imports)));
    let mut seen = HashSet::new();
    reachable.flat_map(|(names, _)| *names).copied().filter(|name| seen.insert(*name)).collect()
}

/// Links only what a component with these imports uses, since each start pays for the rest.
pub(crate) fn add_to_linker(linker: &mut Linker<Guest>, imports: &[String]) -> Result<()> {
    linker.allow_shadowing(true);
    let all = FLOOR.iter().chain(CAPABILITIES.iter().flat_map(|(_, ways)| *ways));
    all.filter(|way| is_among(way, imports)).try_for_each(|(_, _, link)| link(linker))?;
    linker.allow_shadowing(false);
    Ok(())
}

fn is_among((start, version, _): &Import, imports: &[String]) -> bool {
    let mut names = imports.iter().filter_map(|import| import.split_once('@'));
    names.any(|name| name.0.starts_with(start) && name.1.starts_with(version))
}

/// Separates the error codes that a guest sees from traps.
fn lower<T, E>(result: Result<T, TrappableError<E>>) -> Result<(Result<T, E>,)>
where
    E: std::error::Error + Send + Sync + 'static,
{
    Ok((match result {
        Ok(value) => Ok(value),
        Err(error) => Err(error.downcast()?),
    },))
}

/// The strings of a value, with its keys.
pub(crate) fn texts_in(value: &Value) -> impl Iterator<Item = &[u8]> {
    let mut reader = Reader(if let Value::Msgpack(bytes) = value { bytes } else { &[] });
    std::iter::from_fn(move || reader.token().ok())
        .filter_map(|token| if let Token::Str(text) = token { Some(text) } else { None })
}
