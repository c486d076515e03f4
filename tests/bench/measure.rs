//! Clocks and meters.

use std::collections::HashMap;
use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use support::Workspace;

/// Measures the contenders in turn, round after round, so that a busy moment hurts them alike.
pub fn medians<T, const N: usize>(rounds: usize, contenders: &[T; N], measure: impl Fn(&T) -> f64) -> [f64; N] {
    let round = || contenders.each_ref().map(&measure);
    // The first round warms the caches.
    round();
    let rounds: Vec<_> = (0..rounds).map(|_| round()).collect();
    std::array::from_fn(|contender| {
        let mut samples: Vec<_> = rounds.iter().map(|round| round[contender]).collect();
        samples.sort_by(f64::total_cmp);
        samples[samples.len() / 2]
    })
}

pub fn seconds<T>(work: impl FnOnce() -> T) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64()
}

pub fn until_first_line(command: &mut Command) -> f64 {
    let (start, mut line) = (Instant::now(), String::new());
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    BufReader::new(child.stdout.take().unwrap()).read_line(&mut line).unwrap();
    let took = start.elapsed().as_secs_f64();
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(line.contains("|grpc|"), "{line}");
    took
}

/// What the provider processes of one run used.
pub struct Usage {
    /// Of all of them together.
    pub cpu_seconds: f64,
    /// The largest resident size of any.
    pub peak_bytes: f64,
}

/// Runs the CLI and samples its children. That takes time of its own, so races are not watched.
pub fn watch(workspace: &Workspace, args: &[&str]) -> Usage {
    let mut cli = workspace.start(args);
    let (mut nanoseconds, mut peak_kilobytes) = (HashMap::new(), 0);
    let threads =
        |pid: &str| fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten().map(|t| t.path());
    let read = |path: std::path::PathBuf| fs::read_to_string(path).unwrap_or_default();
    let first_number = |text: &str| text.split_whitespace().next()?.parse::<u64>().ok();
    let parent = format!("\nPPid:\t{}\n", cli.pid());
    let is_child = |pid: &str| read(format!("/proc/{pid}/status").into()).contains(&parent);
    while cli.is_running() {
        let processes =
            fs::read_dir("/proc").unwrap().flatten().filter_map(|entry| entry.file_name().into_string().ok());
        for pid in &processes.filter(|pid| is_child(pid)).collect::<Vec<_>>() {
            // Until it has called exec, a child is the CLI's own memory.
            if !read(format!("/proc/{pid}/cmdline").into()).contains("terraform-provider-") {
                continue;
            }
            let status = read(format!("/proc/{pid}/status").into());
            peak_kilobytes =
                peak_kilobytes.max(status.split_once("VmHWM:").and_then(|(_, rest)| first_number(rest)).unwrap_or(0));
            nanoseconds.extend(
                threads(pid)
                    .filter_map(|thread| Some((first_number(&read(thread.join("schedstat")))?, thread)))
                    .map(|(ran, thread)| (thread, ran)),
            );
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    cli.finish().ok();
    assert!(peak_kilobytes > 0, "no provider process was seen");
    Usage { cpu_seconds: nanoseconds.values().sum::<u64>() as f64 / 1e9, peak_bytes: peak_kilobytes as f64 * 1024.0 }
}
