//! `tfwasm serve`: a provider that outlives the CLI.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use tfwasm_contract::{Address, Source, text};
use tfwasm_machine::{Machine, load_policy};
use tfwasm_sandbox::Runnable;
use tfwasm_sandbox::log::{self, Format, Level};
use tfwasm_server::{Assembly, Peer, Unmanaged};
use tokio::sync::watch;

use crate::signals::interrupted;

const WATCH_INTERVAL: Duration = Duration::from_millis(200);

/// Serve components without installing them, and print the variable that points the CLI at them
#[derive(clap::Args)]
#[command(after_help = "Examples:
  tfwasm serve acme/widgets widgets.wasm --watch
  TF_REATTACH_PROVIDERS='...' terraform plan      (in another terminal, with the line that serve printed)
  gdb -ex 'handle SIGPIPE nostop noprint' --args tfwasm serve acme/widgets widgets.wasm --debug")]
pub struct Args {
    /// The provider's source address; its grants apply to these files
    address: Address,
    /// A .wasm file or oci://REFERENCE. Several make one provider
    #[arg(value_name = "SOURCE", required = true)]
    files: Vec<PathBuf>,
    /// Those of them that came from a registry.
    #[arg(skip)]
    pulled: Vec<Source>,
    /// Swap in a component when its file changes
    #[arg(long)]
    watch: bool,
    /// Where relative paths start [default: the folder that the CLI runs in]
    #[arg(long, value_name = "DIR")]
    working_dir: Option<PathBuf>,
    /// Show a debugger the source lines of a component from `tfwasm build --debug`; lifts the compute limit
    #[arg(long)]
    debug: bool,
}

pub fn run(mut args: Args) -> Result<()> {
    log::init(Format::Terminal, Some(Level::Info));
    if args.debug {
        tfwasm_sandbox::enable_debugging();
    }
    let references = Vec::from_iter(args.files.extract_if(.., |file| crate::sources::reference_in(file).is_some()));
    args.pulled = crate::sources::read(&references)?;
    crate::block_on(async {
        let versions = file_versions(&args);
        let (swap, sources) = watch::channel(read(&args).await?);
        let server = Unmanaged::bind()?;
        let interrupted = interrupted()?;
        let entries = serde_json::Value::from(server.reattach_entries(&args.address)).to_string();
        // In single quotes, the JSON escape stands in for a quote in the socket's path.
        println!("TF_REATTACH_PROVIDERS='{}'", entries.replace('\'', "\\u0027"));
        log::host(
            Level::Info,
            format_args!("serving {}; set that variable for the CLI, and press Ctrl-C to end", args.address),
        );
        let (address, working_dir) = (args.address.clone(), args.working_dir.clone());
        let for_cli = move |cli: Peer| {
            let working_dir = working_dir.map_or_else(|| cli.working_dir(), Ok)?;
            let assembly = load(&address, sources.borrow().clone(), Machine::at(&working_dir)?)?;
            Ok(crate::audience::of_cli(assembly, cli.process()))
        };
        tokio::select! {
            never = server.serve(for_cli) => match never {},
            never = reload_on_change(&args, versions, &swap), if args.watch => match never {},
            () = interrupted => Ok(()),
        }
    })
}

/// Reads the policy afresh, so that a new grant needs no restart.
fn load(address: &Address, components: Vec<Runnable>, machine: Machine) -> Result<Assembly> {
    Ok(Assembly::of_named(address, components, load_policy()?, machine))
}

/// Reads the files, and makes sure that they work.
async fn read(args: &Args) -> Result<Vec<Runnable>> {
    let sources = args.files.iter().map(|file| Source::read(file)).chain(args.pulled.iter().cloned().map(Ok));
    let components = sources.map(|source| source.map(Runnable::from)).collect::<Result<Vec<_>>>()?;
    for component in &components {
        component.compiled().await?;
    }
    load(&args.address, components.clone(), Machine::here()?)?.assemble().await?;
    Ok(components)
}

type FileVersions = Vec<Option<(SystemTime, u64)>>;

fn file_versions(args: &Args) -> FileVersions {
    let version = |file: &PathBuf| file.metadata().and_then(|file| Ok((file.modified()?, file.len()))).ok();
    args.files.iter().map(version).collect()
}

async fn reload_on_change(
    args: &Args,
    mut seen: FileVersions,
    swap: &watch::Sender<Vec<Runnable>>,
) -> std::convert::Infallible {
    loop {
        tokio::time::sleep(WATCH_INTERVAL).await;
        let now = file_versions(args);
        if std::mem::replace(&mut seen, now.clone()) == now {
            continue;
        }
        match read(args).await {
            Ok(sources) => {
                swap.send_replace(sources);
                eprintln!("Reloaded {}.", args.address);
            }
            Err(error) => crate::terminal::warn(format!(
                "keeping the last good build: {}",
                text::paragraphs(&format!("{error:#}"))
            )),
        }
    }
}
