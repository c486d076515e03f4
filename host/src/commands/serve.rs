//! `tfwasm serve`: a provider that outlives the CLI.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use tfwasm_contract::{Address, Source, text};
use tfwasm_machine::load_policy;
use tfwasm_sandbox::Runnable;
use tfwasm_sandbox::log::{self, Format, Level};
use tfwasm_server::{Assembly, Unmanaged};
use tokio::sync::watch;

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
    /// The components
    #[arg(value_name = "FILE.wasm", required = true)]
    files: Vec<PathBuf>,
    /// Swap in a component when its file changes
    #[arg(long)]
    watch: bool,
    /// Show a debugger the source lines of a component from `tfwasm build --debug`; lifts the compute limit
    #[arg(long)]
    debug: bool,
}

pub fn run(args: Args) -> Result<()> {
    log::init(Format::Terminal, Some(Level::Info));
    if args.debug {
        tfwasm_sandbox::enable_debugging();
    }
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
        let address = args.address.clone();
        tokio::select! {
            never = server.serve(move || load(&address, sources.borrow().clone())) => match never {},
            never = reload_on_change(&args, versions, &swap), if args.watch => match never {},
            () = interrupted => Ok(()),
        }
    })
}

/// Reads the policy afresh, so that a new grant needs no restart.
fn load(address: &Address, components: Vec<Runnable>) -> Result<Assembly> {
    Ok(Assembly::of_named(address, components, &load_policy()?))
}

/// Reads the files, and makes sure that they work.
async fn read(args: &Args) -> Result<Vec<Runnable>> {
    let components =
        args.files.iter().map(|file| Source::read(file).map(Runnable::from)).collect::<Result<Vec<_>>>()?;
    for component in &components {
        component.compiled().await?;
    }
    load(&args.address, components.clone())?.assemble().await?;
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

/// Ends on Ctrl-C or a request to terminate, so that the socket is removed.
fn interrupted() -> Result<impl Future<Output = ()>> {
    #[cfg(unix)]
    let (mut interrupt, mut terminate) = {
        use tokio::signal::unix::{SignalKind, signal};
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?)
    };
    #[cfg(windows)]
    let (mut interrupt, mut terminate) = (tokio::signal::windows::ctrl_c()?, tokio::signal::windows::ctrl_close()?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}
