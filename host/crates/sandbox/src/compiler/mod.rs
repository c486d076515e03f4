//! Compiles in a process of its own, whose memory and time are limited in proportion to the component's size.
//!
//! It reads the component from its input. It writes a tick for each few functions, a zero, and then the code.

mod budget;

use std::io::{self, BufReader, Read, Write};
use std::process::{ExitStatus, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;

use ::log::{LevelFilter, Log, Metadata, Record};
use anyhow::{Context, Result, bail, ensure};
use bytesize::ByteSize;
use tfwasm_contract::text;
use tfwasm_machine::system;

use self::budget::{Budget, Excess};
use crate::engine;
use crate::ulimits::Ulimit;

const NAME: &str = "tfwasm-compiler";
const FUNCTIONS_IN_A_TICK: u64 = 50;
/// These signals have the same numbers on Linux and macOS.
const KILLED: i32 = 9;
const OUT_OF_TIME: i32 = 24;
const MAX_ERROR_BYTES: usize = 4096;

/// `progress` is told how many more functions are done.
pub(crate) fn compile(component: &[u8], progress: impl Fn(u64)) -> Result<Vec<u8>> {
    let (size, mut command) = (component.len() as u64, system::command_as(NAME)?);
    command.arg(size.to_string()).args(engine::is_debugging().then_some("debug"));
    let mut errors = io::pipe()?;
    let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(errors.1).spawn();
    drop(command);
    let mut child = child.context("cannot start a second tfwasm to compile it")?;
    let (input, output) = (child.stdin.take(), child.stdout.take());
    let (mut input, mut output) =
        (input.context("it has no input")?, BufReader::new(output.context("it has no output")?));
    let complaint = thread::spawn(move || io::read_to_string(&mut errors.0));

    // If either fails, the way that the child ended says why.
    let (mut code, mut tick) = (Vec::new(), [0]);
    _ = input.write_all(component);
    while output.read_exact(&mut tick).is_ok() && tick != [0] {
        progress(FUNCTIONS_IN_A_TICK);
    }
    output.read_to_end(&mut code)?;
    let (status, complaint) = (child.wait()?, complaint.join().ok().and_then(Result::ok).unwrap_or_default());
    let beyond = "far more than any real provider of its size. Ask its author for another build";
    let is_below = |limit: Ulimit, needed| limit.get().is_some_and(|limit| limit < needed);
    let ended_by = |excess: Excess| status.code() == Some(excess as i32);
    let was_refused_memory = complaint.contains("memory allocation of") || complaint.contains("out of memory");
    let Budget { memory, time } = Budget::for_size(size);
    match signal_of(status) {
        _ if status.success() => Ok(code),
        // The hard limit kills, and a shell sets both.
        Some(OUT_OF_TIME | KILLED) if is_below(Ulimit::Seconds, time.as_secs()) => {
            bail!("the compiler was stopped, as when `ulimit -t` leaves too little time to compile it; raise that")
        }
        _ if ended_by(Excess::Time) => {
            bail!("it takes over {} s of CPU time to compile, which is {beyond}", time.as_secs())
        }
        _ if ended_by(Excess::Memory) || was_refused_memory => {
            for (resource, flag, needed) in [(Ulimit::Addresses, "-v", memory * 2_u64), (Ulimit::Data, "-d", memory)] {
                ensure!(
                    !(was_refused_memory && is_below(resource, needed.as_u64())),
                    "`ulimit {flag}` leaves too little memory to compile it; raise that"
                );
            }
            bail!("it takes over {memory} of memory to compile, which is {beyond}")
        }
        Some(KILLED) => {
            bail!(
                "the compiler was killed, as when the machine runs out of memory. It needs about {}",
                ByteSize(16 * size)
            )
        }
        Some(_) => bail!("the compiler ended with {status}: {}", text::clip(complaint.trim(), MAX_ERROR_BYTES)),
        None => bail!("{}", text::clip(complaint.trim(), MAX_ERROR_BYTES)),
    }
}

fn signal_of(_status: ExitStatus) -> Option<i32> {
    #[cfg(unix)]
    return std::os::unix::process::ExitStatusExt::signal(&_status);
    #[cfg(windows)]
    return None;
}

/// Does the compiler's work, if this process was started as one.
pub fn compile_if_asked() -> Option<Result<()>> {
    system::arguments_as(NAME).map(|mut arguments| {
        let size = arguments.next().context("name a size")?.to_string_lossy().parse()?;
        arguments.for_each(|_| engine::enable_debugging());
        serve(size).inspect_err(|error| {
            eprint!("{error:#}");
            std::process::exit(1)
        })
    })
}

fn serve(size: u64) -> Result<()> {
    Ulimit::Core.lower_to(0);
    Budget::for_size(size).enforce();
    let mut component = vec![0; size as usize];
    io::stdin().read_exact(&mut component)?;
    // The input ends when nobody waits for the code any more.
    thread::spawn(|| {
        _ = io::stdin().read(&mut [0]);
        std::process::exit(1)
    });
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    thread::spawn(return_freed_memory);
    static COUNTER: Counter = Counter(AtomicU64::new(0));
    _ = ::log::set_logger(&COUNTER).map(|()| ::log::set_max_level(LevelFilter::Debug));
    let code = engine::get()?.precompile_component(&component)?;
    Ok([&[0], &code[..]].into_iter().try_for_each(send)?)
}

/// wasmtime frees its functions just before it makes the largest allocation of all, and glibc would keep their pages.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn return_freed_memory() {
    loop {
        thread::sleep(std::time::Duration::from_millis(200));
        // SAFETY: it takes a number, and touches only free memory.
        unsafe { libc::malloc_trim(0) };
    }
}

fn send(bytes: &[u8]) -> io::Result<()> {
    io::stdout().write_all(bytes).and_then(|()| io::stdout().flush())
}

/// wasmtime tells of the functions that it compiles only in its log.
struct Counter(AtomicU64);

impl Log for Counter {
    /// What asks first would go to some trouble for its record.
    fn enabled(&self, _: &Metadata) -> bool {
        false
    }

    fn log(&self, record: &Record) {
        if record.target().ends_with("cranelift::compiler")
            && record.args().to_string().contains("translated")
            && (self.0.fetch_add(1, Ordering::Relaxed) + 1).is_multiple_of(FUNCTIONS_IN_A_TICK)
        {
            _ = send(&[1]);
        }
    }

    fn flush(&self) {}
}
