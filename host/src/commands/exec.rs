//! `tfwasm exec`: the CLI itself confined, for configuration that nobody has reviewed.

use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use bytesize::ByteSize;
use tfwasm_confine as confine;
use tfwasm_policy::{Pattern, Variables};
use tfwasm_sandbox::log;

/// Run terraform or tofu so that the configuration can neither run native code nor read your files and secrets
#[derive(clap::Args)]
#[command(after_help = "Examples:
  tfwasm exec -- terraform init
  tfwasm exec --env 'TF_VAR_*' -- tofu -chdir=envs/prod plan -out=plan.bin
  tfwasm exec --allow-net github.com:443 --allow-read /srv/modules -- terraform get

The CLI may read the checkout and write the working directory. It gets the tfwasm packages of the mirror, and the
native providers allowed with `tfwasm grant ADDRESS --native h1:...`. The exit status is the CLI's.")]
pub struct Args {
    /// The only source of providers [default: what `tfwasm sync` installed for the project, and the CLI's mirrors]
    #[arg(long, value_name = "DIR")]
    mirror: Option<PathBuf>,
    /// The untrusted files [default: the git repository around the working directory, or else the current folder]
    #[arg(long, value_name = "DIR")]
    checkout: Option<PathBuf>,
    /// Pass a variable, or all with a prefix such as TF_VAR_*, to the CLI
    #[arg(long, value_name = "NAME", value_parser = Variables::parse)]
    env: Vec<Variables>,
    /// Let the CLI read a file or folder
    #[arg(long, value_name = "PATH")]
    allow_read: Vec<PathBuf>,
    /// Let the CLI read and write a file or folder
    #[arg(long, value_name = "PATH")]
    allow_write: Vec<PathBuf>,
    /// Let the configuration run a program, with any arguments, inside the confinement
    #[arg(long, value_name = "PROGRAM")]
    allow_exec: Vec<PathBuf>,
    /// Let the CLI connect there, as to a backend or a module's source. HOST may be *.suffix, and PORT a range
    #[arg(long, value_name = "HOST:PORT", value_parser = Pattern::parse_endpoint)]
    allow_net: Vec<Pattern>,
    /// The memory that the CLI, its children and the components may use together
    #[arg(long, value_name = "SIZE", default_value = "6GiB")]
    memory: ByteSize,
    /// How many processes may run at once
    #[arg(long, value_name = "COUNT", default_value_t = 256)]
    processes: usize,
    /// How much the CLI may add to the disk
    #[arg(long, value_name = "SIZE", default_value = "10GiB")]
    disk: ByteSize,
    /// Do not confine the CLI; only its variables and its sources of providers are limited
    #[arg(long)]
    unconfined: bool,
    /// terraform or tofu, and its arguments
    #[arg(value_name = "COMMAND", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let Args {
        mirror,
        checkout,
        env,
        allow_read,
        allow_write,
        allow_exec,
        allow_net,
        memory,
        processes,
        disk,
        unconfined,
        command,
    } = args;
    let options = confine::Options {
        command,
        mirror,
        checkout,
        variables: env,
        read: allow_read,
        write: allow_write,
        programs: allow_exec,
        network: allow_net,
        limits: confine::Limits { memory, processes, disk },
        unconfined,
    };
    log::init(log::Format::Terminal, None);
    let status = crate::block_on(confine::run(options, serve, crate::terminal::warn));
    // It may name the checkout's files.
    let status = status.map_err(|error| anyhow::anyhow!(tfwasm_contract::text::defuse(&format!("{error:#}"))))?;
    // As a shell reports a program that a signal ended.
    let code = status.code().or(status.signal().map(|signal| 128 + signal));
    Ok(code.map_or(ExitCode::FAILURE, |code| ExitCode::from(code as u8)))
}

fn serve(
    launcher: &tfwasm_package::Launcher,
    policy: &tfwasm_policy::Policy,
    working_dir: &std::path::Path,
    untrusted: &[PathBuf],
) -> Result<tfwasm_confine::Service> {
    let server = tfwasm_server::Unmanaged::bind()?;
    let (launcher, policy, machine) = (launcher.clone(), policy.clone(), tfwasm_machine::Machine::at(working_dir)?);
    let untrusted = untrusted.to_vec();
    let load = move |_| {
        let assembly = tfwasm_server::Assembly::of_package(&launcher, policy, machine)?.distrusting(untrusted);
        // This process is not confined, so it parses nothing of the stranger's.
        Ok(crate::audience::of_exec(assembly))
    };
    Ok(tfwasm_confine::Service {
        socket: server.socket().into(),
        running: Box::pin(async move { server.serve(load).await }),
    })
}
