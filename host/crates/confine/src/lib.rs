//! Runs a CLI on configuration that nobody has reviewed.
//!
//! The CLI installs and starts providers as it always does, so versions, lock files and saved plans behave as usual.
//! But a launcher only relays to this process, which holds the components, their grants and their secrets.
#![cfg_attr(not(target_os = "linux"), allow(dead_code))]

mod backends;
mod environment;
mod invocation;
#[cfg(target_os = "linux")]
mod linux;
mod network;
mod output;
mod places;
mod process;
mod providers;
#[cfg(target_os = "linux")]
mod proxy;
mod relay;
mod settings;

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::net::TcpListener;
use std::os::unix::fs::symlink;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::{env, fs};

use anyhow::{Context, Result};
use bytesize::ByteSize;
use tfwasm_contract::text;

use self::environment::Environment;
use self::invocation::Invocation;
#[cfg(target_os = "linux")]
use self::linux::run_confined;
use tfwasm_machine::locations::{own_folder_in, path_in, short_temp_dir};
use tfwasm_machine::{load_policy, real_path};
use tfwasm_package::Launcher;
use tfwasm_policy::Policy;

use self::network::Network;
use self::output::Output;
use self::places::Places;
use self::providers::Providers;
pub use self::relay::{Service, run_if_confined};
use self::settings::Settings;

/// What the operator asked for.
pub struct Options {
    /// The CLI and its arguments.
    pub command: Vec<OsString>,
    pub mirror: Option<PathBuf>,
    pub checkout: Option<PathBuf>,
    pub variables: Vec<tfwasm_policy::Variables>,
    pub read: Vec<PathBuf>,
    pub write: Vec<PathBuf>,
    pub programs: Vec<PathBuf>,
    pub network: Vec<tfwasm_policy::Pattern>,
    pub limits: Limits,
    pub unconfined: bool,
}

/// For the whole run.
#[derive(Clone, Copy)]
pub struct Limits {
    pub memory: ByteSize,
    pub processes: usize,
    pub disk: ByteSize,
}

/// All that the CLI and its children may use, beside the system's own files. Every path is a real one.
struct Allowance<'a> {
    cli: PathBuf,
    places: &'a Places,
    private: &'a Private,
    providers: &'a Providers,
    environment: &'a Environment,
    programs: Vec<PathBuf>,
    sockets: Vec<PathBuf>,
    network: Network,
    /// Its address is in the environment.
    proxy: TcpListener,
    limits: Limits,
    fetches_modules: bool,
    may_lock: bool,
}

/// Runs the CLI to its end. `warn` gets what the operator should know, such as each refusal and how to lift it.
///
/// `serve` is given each package, the policy, the working directory, and the places that are untrusted.
pub async fn run(
    options: Options,
    serve: impl Fn(&Launcher, &Policy, &Path, &[PathBuf]) -> Result<Service>,
    warn: impl Fn(String),
) -> Result<ExitStatus> {
    let warn = |message: String| warn(text::defuse(&message));
    let (program, arguments) = options.command.split_first().context("name the CLI to run, such as terraform")?;
    let invocation = Invocation::parse(arguments);
    let policy = load_policy()?.at(&real_path(&env::current_dir()?.join(invocation.chdir.clone().unwrap_or_default())));
    let settings = Settings::read(Path::new(program), options.mirror.as_deref(), &policy, &warn)?;
    let places = Places::find(&options, &invocation, &settings.mirror_folders())?;
    let cli = places.program(Path::new(program))?;
    let programs = options.programs.iter().map(|name| places.program(name)).collect::<Result<_>>()?;
    let providers = Providers::find(&settings.mirrors, &places, &policy, invocation.installs(), &warn)?;

    let private = Private::create().context("cannot make a temporary folder; set TMPDIR")?;
    fs::write(private.settings(), settings.render(&providers)).context("cannot write the CLI's settings")?;
    let untrusted = [&places.write[..], &[places.checkout.clone(), private.tmp()]].concat();
    let serve = |launcher: &Launcher| serve(launcher, &policy, &places.working_dir, &untrusted);
    let servers = relay::bind(&providers.components, &private.relays(), serve)?;
    let proxy = TcpListener::bind("127.0.0.1:0").context("cannot listen on loopback, for the CLI's proxy")?;
    let address = Some(proxy.local_addr()?).filter(|_| !options.unconfined);
    let environment = Environment::new(&options.variables, &policy, &places, &private, address, &warn)?;

    let mut command = Command::new(&cli);
    command.arg0(program).args(arguments).env_clear().envs(environment.iter());
    let output = Output::of(&mut command, invocation.is_console() && io::stdin().is_terminal())?;
    let mut findings = Vec::new();
    let status = if options.unconfined {
        warn("--unconfined: the configuration can run any program and read any file that you can".into());
        servers.during(process::run(command, || Ok(()))).await
    } else {
        let registries = if invocation.installs() { settings.registries(&providers) } else { Vec::new() };
        let allowance = Allowance {
            cli,
            places: &places,
            private: &private,
            providers: &providers,
            environment: &environment,
            programs,
            sockets: servers.sockets.clone(),
            network: Network::new(&options.network, registries),
            proxy,
            limits: options.limits,
            fetches_modules: invocation.fetches_modules(),
            may_lock: !invocation.takes_no_lock,
        };
        servers.during(run_confined(command, &allowance, &mut findings)).await
    };
    let has_escaped = output.finish();
    findings.into_iter().for_each(&warn);
    let status = status?;
    if has_escaped {
        let what =
            "exec wrote some characters of the output as \\u escapes, since a terminal or a CI runner would obey them";
        anyhow::ensure!(!invocation.is_raw, "{what}\nThat is not the value. Use -json, which keeps its meaning.");
        warn(what.into());
    }
    if invocation.installs() && !status.success() {
        providers.explain_withheld(&warn);
    }
    Ok(status)
}

#[cfg(not(target_os = "linux"))]
async fn run_confined(_: Command, _: &Allowance<'_>, _: &mut Vec<String>) -> Result<ExitStatus> {
    Err(cannot_confine("that needs Linux"))
}

fn cannot_confine(why: impl std::fmt::Display) -> anyhow::Error {
    anyhow::anyhow!(
        "this system cannot confine the CLI: {why}\n\
         Pass --unconfined to run it all the same, if you trust the configuration."
    )
}

/// A folder for one run. The CLI may write only in its `tmp`.
struct Private {
    root: PathBuf,
    _removal: tempfile::TempDir,
}

impl Private {
    fn create() -> Result<Private> {
        let folder = own_folder_in(&short_temp_dir(), "")?;
        let private = Private { root: folder.path().canonicalize()?, _removal: folder };
        [private.tmp(), private.bin(), private.relays()].iter().try_for_each(fs::create_dir)?;
        symlink(env::current_exe()?, private.bin().join("tfwasm"))?;
        Ok(private)
    }

    fn tmp(&self) -> PathBuf {
        self.root.join("tmp")
    }

    /// First on PATH, so that launchers find this very binary.
    fn bin(&self) -> PathBuf {
        self.root.join("bin")
    }

    fn relays(&self) -> PathBuf {
        self.root.join("relays")
    }

    /// What the CLI gets for `/etc/hosts`.
    fn hosts(&self) -> PathBuf {
        self.root.join("hosts")
    }

    fn settings(&self) -> PathBuf {
        self.root.join("settings.tfrc")
    }
}
