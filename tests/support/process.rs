//! Running programs, and asserting on what they say.

use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use tempfile::NamedTempFile;

use super::eventually;

/// A program that has ended.
#[derive(Debug)]
pub struct Run {
    /// None if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn of(command: &mut Command) -> Run {
        let output = command.stdin(Stdio::null()).output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Run { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    #[track_caller]
    pub fn ok(self) -> Run {
        self.exits(0)
    }

    /// Failed in an orderly way: no crash, of either the program or a plugin.
    #[track_caller]
    pub fn fails(self) -> Run {
        self.exits(1).lacks("Plugin did not respond").lacks("CRASH")
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Run {
        assert_eq!(self.code, Some(code), "\n{}\n{}", self.stdout, self.stderr);
        self
    }

    /// How often either stream says `text`, however it was wrapped.
    pub fn count(&self, text: &str) -> usize {
        assert!(!text.trim().is_empty(), "every output holds the empty text");
        unwrap_lines(&format!("{}\n{}", self.stdout, self.stderr)).matches(&unwrap_lines(text)).count()
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Run {
        assert!(self.count(text) > 0, "expected {text:?} in:\n{}\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn lacks(self, text: &str) -> Run {
        assert!(self.count(text) == 0, "did not expect {text:?} in:\n{}\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error} in:\n{}", self.stdout))
    }
}

fn unwrap_lines(text: &str) -> String {
    text.split_whitespace().filter(|word| *word != "│").collect::<Vec<_>>().join(" ")
}

/// A program that is running, in a process group of its own. Dropping it kills the group.
pub struct Background {
    child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

impl Background {
    pub fn start(command: &mut Command) -> Background {
        let (stdout, stderr) = (NamedTempFile::new().unwrap(), NamedTempFile::new().unwrap());
        command.process_group(0).stdin(Stdio::null()).stdout(stdout.reopen().unwrap()).stderr(stderr.reopen().unwrap());
        Background { child: command.spawn().unwrap_or_else(|error| panic!("{command:?}: {error}")), stdout, stderr }
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// What it has printed so far.
    pub fn output(&mut self) -> Run {
        let code = self.child.try_wait().unwrap().and_then(|status| status.code());
        let text = |file: &NamedTempFile| String::from_utf8_lossy(&std::fs::read(file).unwrap()).into_owned();
        Run { code, stdout: text(&self.stdout), stderr: text(&self.stderr) }
    }

    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    #[track_caller]
    pub fn wait_until(&mut self, what: &str, seen: impl Fn(&Run) -> bool) -> Run {
        eventually(what, || !self.is_running() || seen(&self.output()));
        let output = self.output();
        assert!(seen(&output), "it ended before {what}:\n{}\n{}", output.stdout, output.stderr);
        output
    }

    #[track_caller]
    pub fn wait_for(&mut self, text: &str) -> Run {
        self.wait_until(text, |output| output.count(text) > 0)
    }

    #[track_caller]
    pub fn first_line(&mut self) -> String {
        self.wait_until("it printed a line", |output| output.stdout.contains('\n'))
            .stdout
            .lines()
            .next()
            .unwrap()
            .into()
    }

    /// Signals this process alone.
    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// Ctrl-C, which a terminal sends to the whole group.
    pub fn interrupt(&self) {
        self.signal_group(Signal::INT);
    }

    pub fn signal_group(&self, signal: Signal) {
        kill_process_group(Pid::from_child(&self.child), signal).unwrap();
    }

    #[track_caller]
    pub fn finish(&mut self) -> Run {
        eventually("the program ends", || !self.is_running());
        self.output()
    }

    /// Memory in use that no file backs.
    pub fn anonymous_kilobytes(&self) -> u64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.pid())).unwrap();
        let line = status.lines().find_map(|line| line.strip_prefix("RssAnon:")).unwrap();
        line.trim_end_matches("kB").trim().parse().unwrap()
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        let _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
        let _ = self.child.wait();
    }
}

/// Whether the process whose id a shell has printed is there, and no zombie.
pub fn is_running(pid: &str) -> bool {
    std::fs::read_to_string(format!("/proc/{}/status", pid.trim())).is_ok_and(|status| !status.contains("(zombie)"))
}
