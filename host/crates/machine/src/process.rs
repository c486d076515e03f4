//! What Linux says of another process. Elsewhere nothing is known.

use std::fs;

#[derive(Clone, Copy)]
pub struct Process(pub u32);

impl Process {
    pub fn this() -> Process {
        Process(std::process::id())
    }

    pub fn parent(self) -> Option<Process> {
        let status = fs::read(format!("/proc/{}/stat", self.0)).ok()?;
        String::from_utf8_lossy(&status).rsplit_once(')')?.1.split_whitespace().nth(1)?.parse().ok().map(Process)
    }

    /// Less the program's name.
    pub fn arguments(self) -> Option<Vec<String>> {
        let line = fs::read(format!("/proc/{}/cmdline", self.0)).ok()?;
        Some(String::from_utf8_lossy(&line).split_terminator('\0').skip(1).map(Into::into).collect())
    }
}
