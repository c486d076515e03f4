//! What a test suite runs as its CLI under `tfwasm test`. It swaps the suite's own provider for one outside it.

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitCode, Stdio};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, PoisonError};
use std::{env, fs};

use anyhow::{Context, Result, bail};
use rustix::process::{Pid, Signal, kill_process};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use tfwasm_contract::{Address, Digest, Source};
use tfwasm_machine::Machine;
use tfwasm_policy::Grants;
use tfwasm_policy::audit::Entry;
use tfwasm_sandbox::{Runnable, Tally};
use tfwasm_server::{Assembly, Peer, Unmanaged};

use crate::signals::interrupted;

const REATTACH: &str = "TF_REATTACH_PROVIDERS";
const MAGIC_COOKIE: &str = "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2";

#[derive(clap::Args)]
#[command(hide = true)]
pub struct Args {
    setup: PathBuf,
    #[arg(last = true)]
    arguments: Vec<std::ffi::OsString>,
}

#[derive(Serialize, Deserialize)]
pub struct Setup {
    pub cli: PathBuf,
    /// How the provider's name starts, if its module says.
    pub name: Option<String>,
    pub subject: Subject,
    /// Gets one [`Record`] for each run of the CLI, each on a line.
    pub records: PathBuf,
}

#[derive(Serialize, Deserialize)]
pub enum Subject {
    Component { path: PathBuf, digest: Digest, grants: Vec<Entry> },
    Native(PathBuf),
}

#[derive(Default, Serialize, Deserialize)]
pub struct Record {
    pub calls: u64,
    pub denials: Vec<String>,
}

type Providers = Map<String, Value>;

pub fn run(args: Args) -> Result<ExitCode> {
    let setup: Setup = serde_json::from_slice(&fs::read(&args.setup)?)?;
    let mut cli = Command::new(&setup.cli);
    cli.args(args.arguments);
    let providers: Providers = serde_json::from_str(&env::var(REATTACH).unwrap_or("{}".into()))?;
    let ours = keys_to_swap(&providers, setup.name.as_deref());
    // Keys that shared one of the suite's servers share one of ours.
    let point_at = |cli: &mut Command, start: &mut dyn FnMut() -> Result<Value>| {
        let mut swapped = providers.clone();
        for key in &ours {
            let twin =
                ours.iter().take_while(|other| *other != key).find(|other| providers[**other] == providers[*key]);
            swapped[*key] = twin.map_or_else(&mut *start, |twin| Ok(swapped[*twin].clone()))?;
        }
        cli.env(REATTACH, Value::Object(swapped).to_string());
        anyhow::Ok(())
    };
    crate::block_on(async {
        let Some(address) = ours.iter().find_map(|key| key.parse::<Address>().ok()) else { return finish(cli).await };
        match &setup.subject {
            Subject::Native(program) => {
                let mut running = Vec::new();
                point_at(&mut cli, &mut || start_native(program, &mut running))?;
                finish(cli).await
            }
            Subject::Component { path, digest, grants } => {
                let grants: Grants = grants.iter().map(Entry::to_grant).collect::<Result<_>>()?;
                let component = Runnable::from(Source::pinned(address.type_name(), path, *digest));
                let (server, tally) = (Unmanaged::bind()?, Arc::<Tally>::default());
                point_at(&mut cli, &mut || Ok(server.reattach_entry()))?;
                let shared = tally.clone();
                let assemble =
                    move |_: Peer| Ok(Assembly::under_test(&address, component, grants, shared, Machine::here()?));
                let status = tokio::select! {
                    never = server.serve(assemble) => match never {},
                    status = finish(cli) => status,
                };
                record(&tally, &setup.records).and(status)
            }
        }
    })
}

/// A suite may serve its provider under several names, and others beside it, such as `echo`.
fn keys_to_swap<'a>(providers: &'a Providers, name: Option<&str>) -> Vec<&'a String> {
    let whose_type = |wanted: &dyn Fn(&str) -> bool| -> Vec<_> {
        providers.keys().filter(|key| key.rsplit('/').next().is_some_and(wanted)).collect()
    };
    match name {
        Some(name) => whose_type(&|kind| kind.starts_with(name)),
        None => whose_type(&|kind| kind != "echo"),
    }
}

/// Runs the CLI, and passes each interrupt on to it.
async fn finish(mut cli: Command) -> Result<ExitCode> {
    let mut child = spawn(&mut cli)?;
    let pid = Pid::from_child(&child);
    let mut waiting = tokio::task::spawn_blocking(move || child.wait());
    loop {
        tokio::select! {
            status = &mut waiting => return Ok((status??.code().unwrap_or(1) as u8).into()),
            () = interrupted()? => drop(kill_process(pid, Signal::INT)),
        }
    }
}

/// A suite that times out kills what it takes for the CLI, and expects nothing to be left.
fn spawn(command: &mut Command) -> Result<Child> {
    #[cfg(target_os = "linux")]
    // SAFETY: it makes one system call, and allocates nothing.
    unsafe {
        let die_with_parent = || Ok(rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?);
        std::os::unix::process::CommandExt::pre_exec(command, die_with_parent);
    }
    command.spawn().with_context(|| format!("cannot run {}", command.get_program().display()))
}

fn record(tally: &Tally, records: &Path) -> Result<()> {
    let denials = tally.denials.lock().unwrap_or_else(PoisonError::into_inner);
    let denials = denials.iter().map(|denial| denial.detail.clone()).collect();
    let line = serde_json::to_string(&Record { calls: tally.calls.load(Relaxed), denials })? + "\n";
    Ok(fs::File::options().append(true).open(records)?.write_all(line.as_bytes())?)
}

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// Starts it as a CLI would, but with no certificate, and turns its handshake into an entry of [`REATTACH`].
fn start_native(program: &Path, all: &mut Vec<Running>) -> Result<Value> {
    let mut command = Command::new(program);
    command.envs([("TF_PLUGIN_MAGIC_COOKIE", MAGIC_COOKIE), ("PLUGIN_PROTOCOL_VERSIONS", "5,6")]);
    let mut running = Running(spawn(command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()))?);
    let mut line = String::new();
    BufReader::new(running.0.stdout.as_mut().context("it has no output")?).read_line(&mut line)?;
    let [_, version, network, socket, ..] = line.split('|').collect::<Vec<_>>()[..] else {
        bail!("the native provider printed {line:?} in place of a handshake")
    };
    let entry = json!({
        "Protocol": "grpc",
        "ProtocolVersion": version.parse::<u32>()?,
        "Pid": running.0.id(),
        "Test": true,
        "Addr": {"Network": network, "String": socket},
    });
    all.push(running);
    Ok(entry)
}
