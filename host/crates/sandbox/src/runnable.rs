//! Turns a source into linked native code, through the cache.

use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result};
use tfwasm_contract::{Source, wit};
use tokio::sync::OnceCell;
use wasmtime::Engine;
use wasmtime::component::{Component, InstancePre, Linker};

use crate::log::{self, Level};
use crate::{Cache, Guest, capabilities, compiler, engine, output, streams, threads};

/// A source that is compiled when it is first needed. Clones share the code.
#[derive(Clone)]
pub struct Runnable {
    source: Source,
    compiled: Arc<OnceCell<Compiled>>,
}

/// A component that is ready to be instantiated.
pub struct Compiled {
    pub(crate) linked: InstancePre<Guest>,
    pub imports: Vec<String>,
    pub exports: Vec<String>,
    is_plain_go: OnceLock<bool>,
}

impl From<Source> for Runnable {
    fn from(source: Source) -> Runnable {
        Runnable { source, compiled: Arc::default() }
    }
}

impl Runnable {
    pub fn source(&self) -> &Source {
        &self.source
    }

    pub(crate) fn imports_host(&self, interface: &str) -> bool {
        self.compiled.get().is_some_and(|it| it.imports.contains(&wit::host_interface_name(interface)))
    }

    pub(crate) fn is_go(&self) -> bool {
        self.imports_host("calls") || self.is_plain_go()
    }

    /// Whether it is Go on WASI alone, which drops file modes and runs any call's goroutines in any task.
    pub(crate) fn is_plain_go(&self) -> bool {
        let Some(Compiled { exports, is_plain_go, .. }) = self.compiled.get() else { return false };
        *is_plain_go.get_or_init(|| {
            // The bridge exports every family, which spares most other components from being read again.
            exports.contains(&wit::interface_name("state-stores"))
                && !self.imports_host("calls")
                && self.source.language().is_some_and(|language| language == "Go")
        })
    }

    /// Maps the component in from the cache, compiling it first if need be.
    pub async fn compiled(&self) -> Result<&Compiled> {
        self.compiled_with(|_| {}).await
    }

    /// `progress` is told how many more functions are done.
    pub async fn compiled_with(&self, progress: impl Fn(u64) + Send + 'static) -> Result<&Compiled> {
        self.compiled
            .get_or_try_init(|| async {
                let engine = engine::get()?;
                let key = format!("{}-{:016x}.cwasm", self.source.digest.hex(), engine::fingerprint(engine));
                let component = match load(engine, &key) {
                    Some(component) => component,
                    None => {
                        let source = self.source.clone();
                        // Its own thread keeps the process answering.
                        tokio::task::spawn_blocking(move || compile(engine, &key, &source, progress))
                            .await?
                            .with_context(|| format!("cannot compile component {:?}", self.source.name))?
                    }
                };
                link(engine, &component).with_context(|| {
                    format!(
                        "component {:?} imports something that this tfwasm does not offer (it has WASI 0.2 and 0.3, \
                         and tfwasm:host 0.1.0). Upgrade tfwasm, or rebuild the component without that import",
                        self.source.name
                    )
                })
            })
            .await
    }
}

fn load(engine: &Engine, key: &str) -> Option<Component> {
    let path = Cache::get().ok()?.find(key)?;
    // SAFETY: only this user can write to the cache, no grant can make it writable, and its entries are the
    // compiler's output, renamed into place and never changed afterwards. It finds none that is damaged.
    unsafe { Component::deserialize_file(engine, path) }.ok()
}

fn compile(engine: &Engine, key: &str, source: &Source, progress: impl Fn(u64)) -> Result<Component> {
    let cache = Cache::get().ok();
    let _lock = cache.and_then(|cache| cache.lock(key));
    if let Some(component) = load(engine, key) {
        return Ok(component);
    }
    let bytes = source.bytes()?;
    log::host(Level::Info, format_args!("compiling component {:?}", source.name));
    let code = compiler::compile(&bytes, progress)?;
    if let Some(cache) = cache {
        cache.store(key, &code);
    }
    // SAFETY: this same program produced the code just now.
    Ok(load(engine, key).map_or_else(|| unsafe { Component::deserialize(engine, code) }, Ok)?)
}

fn link(engine: &Engine, component: &Component) -> Result<Compiled> {
    let ty = component.component_type();
    let imports: Vec<String> = ty.imports(engine).map(|(name, _)| name.into()).collect();
    let mut linker = Linker::new(engine);
    capabilities::add_to_linker(&mut linker, &imports)?;
    output::add_to_linker(&mut linker)?;
    threads::add_to_linker(&mut linker)?;
    streams::add_to_linker(&mut linker)?;
    Ok(Compiled {
        linked: linker.instantiate_pre(component)?,
        imports,
        exports: ty.exports(engine).map(|(name, _)| name.into()).collect(),
        is_plain_go: OnceLock::new(),
    })
}
