//! Everything a guest reaches through WASI: variables, files and the network, each behind the operator's grants.

pub mod audit;
mod bodies;
mod connector;
mod file_calls;
mod files;
mod http;
mod limits;
mod listings;
mod monitor;
mod mount;
mod network;
mod private;
mod scrubber;
mod secrets;
mod socket_calls;
mod tls;

use std::env;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use wasmtime::component::{Linker, ResourceTable};
use wasmtime_wasi::cli::StdoutStream;
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView, p2, p3};
use wasmtime_wasi_http::{WasiHttpCtx, WasiHttpCtxView, WasiHttpView};

use self::audit::AuditLog;
use self::files::Files;
use self::http::Http;
pub use self::monitor::Monitor;
use self::network::Network;
use self::secrets::Secrets;
use super::{Guest, wit};
use crate::address::Address;
use crate::digest::Digest;
use crate::policy::{Grants, Kind};

/// A provider's grants, resolved against this process's variables and a working directory.
pub struct Access {
    address: Address,
    grants: Grants,
    /// A real path.
    working_dir: PathBuf,
    variables: Vec<(String, String)>,
    secrets: Arc<Secrets>,
    audit: Option<AuditLog>,
}

impl Access {
    pub fn new(address: &Address, grants: Grants) -> Result<Access> {
        Access::in_directory(address, grants, Path::new("."))
    }

    /// For a CLI that runs in another folder than this process does.
    pub fn in_directory(address: &Address, grants: Grants, working_dir: &Path) -> Result<Access> {
        let working_dir = working_dir.canonicalize().context("cannot find the working directory")?;
        let secrets = Arc::new(Secrets::read(&grants, |name| env::var(name).ok()));
        let variables = visible_variables(&grants, &secrets);
        Ok(Access { address: address.clone(), grants, working_dir, variables, secrets, audit: AuditLog::open()? })
    }

    pub fn address(&self) -> &Address {
        &self.address
    }

    pub fn grants(&self) -> &Grants {
        &self.grants
    }

    /// Exactly what a guest sees, sorted by name.
    pub fn variables(&self) -> &[(String, String)] {
        &self.variables
    }

    /// The same variables, with no files and no network.
    pub fn variables_only(&self) -> Access {
        Access {
            address: self.address.clone(),
            grants: self.grants.variables_only(),
            working_dir: self.working_dir.clone(),
            variables: self.variables.clone(),
            secrets: self.secrets.clone(),
            audit: None,
        }
    }

    /// Replaces the value of each secret with its placeholder.
    pub fn redact(&self, text: String) -> String {
        self.secrets.redact(text)
    }
}

fn visible_variables(grants: &Grants, secrets: &Secrets) -> Vec<(String, String)> {
    // WASI can carry only Unicode.
    let all = env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    let visible = all.filter_map(|(name, value)| match secrets.placeholder(&name) {
        Some(placeholder) => Some((name, placeholder.to_owned())),
        None => grants.shows_variable(&name).then(|| (name, secrets.redact(value))),
    });
    let mut variables: Vec<_> = visible.collect();
    variables.sort();
    variables
}

/// The WASI state of one instance.
pub struct Wasi {
    table: ResourceTable,
    context: WasiCtx,
    http_context: WasiHttpCtx,
    files: Files,
    listings: listings::Listings,
    network: Arc<Network>,
    http: Http,
}

impl Wasi {
    pub fn new(
        access: &Arc<Access>,
        component: &str,
        digest: Digest,
        stdout: impl StdoutStream + 'static,
        stderr: impl StdoutStream + 'static,
    ) -> Result<(Wasi, Monitor)> {
        let monitor = Monitor::start(access, component, digest)?;
        let network = Arc::new(Network::new(monitor.clone()));
        let gate = network.clone();
        // Stock name lookup and preopens stay off. Ours replace them in the linker, so a miss there fails closed.
        let context = WasiCtx::builder()
            .stdout(stdout)
            .stderr(stderr)
            .envs(&access.variables)
            .arg(format!("terraform-provider-{}", access.address.type_name()))
            .initial_cwd(access.working_dir.to_string_lossy())
            .max_random_size(limits::RANDOM_BYTES)
            .allow_tcp(true)
            .socket_addr_check(move |address, usage| Box::pin(std::future::ready(gate.admit_socket(address, usage))))
            .build();
        let mut table = ResourceTable::new();
        table.set_max_capacity(limits::HANDLES);
        let mut http_context = WasiHttpCtx::new();
        http_context.set_field_size_limit(limits::HEADER_BYTES);
        let (files, http) = (Files::new(monitor.clone()), Http::new(network.clone()));
        Ok((Wasi { table, context, http_context, files, listings: Default::default(), network, http }, monitor))
    }

    pub fn table(&mut self) -> &mut ResourceTable {
        &mut self.table
    }
}

impl WasiView for Guest {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi.context, table: &mut self.wasi.table }
    }
}

impl WasiHttpView for Guest {
    fn http(&mut self) -> WasiHttpCtxView<'_> {
        let Wasi { http_context, table, http, .. } = &mut self.wasi;
        WasiHttpCtxView { ctx: http_context, table, hooks: http }
    }
}

/// The exact versions that wasmtime defines, under which single functions are replaced.
const P2: &str = "0.2.12";
const P3: &str = "0.3.0";

/// Links the WASI families that a component with these import names uses.
pub fn add_to_linker(linker: &mut Linker<Guest>, imports: &[&str]) -> Result<()> {
    type Link = fn(&mut Linker<Guest>) -> wasmtime::Result<()>;
    let families: [(&str, &str, Link); 10] = [
        ("wasi:", "@0.2.", p2::add_to_linker_async),
        ("wasi:filesystem/", "@0.2.", file_calls::link_p2),
        ("wasi:sockets/", "@0.2.", socket_calls::link_p2),
        ("wasi:http/", "@0.2.", http::link_p2),
        ("wasi:cli/", "@0.3.", p3::cli::add_to_linker),
        ("wasi:clocks/", "@0.3.", p3::clocks::add_to_linker),
        ("wasi:random/", "@0.3.", p3::random::add_to_linker),
        ("wasi:filesystem/", "@0.3.", file_calls::link_p3),
        ("wasi:sockets/", "@0.3.", socket_calls::link_p3),
        ("wasi:http/", "@0.3.", http::link_p3),
    ];
    linker.allow_shadowing(true);
    for (package, version, link) in families {
        if imports.iter().any(|name| name.starts_with(package) && name.contains(version)) {
            link(linker)?;
        }
    }
    linker.allow_shadowing(false);
    Ok(())
}

impl From<wit::GrantKind> for Kind {
    fn from(kind: wit::GrantKind) -> Kind {
        match kind {
            wit::GrantKind::Http => Kind::Http,
            wit::GrantKind::Tcp => Kind::Tcp,
            wit::GrantKind::Read => Kind::Read,
            wit::GrantKind::Write => Kind::Write,
            wit::GrantKind::Env => Kind::Env,
            wit::GrantKind::Secret => Kind::Secret,
        }
    }
}
