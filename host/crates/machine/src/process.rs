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

    /// Only a terminal or a pipe. In a file, the process would write over what is added.
    #[cfg(unix)]
    pub fn standard_error(self) -> Option<fs::File> {
        use std::io::IsTerminal;
        use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};

        // A pipe that nobody reads must not hold the caller up.
        let (path, flags) = (format!("/proc/{}/fd/2", self.0), libc::O_NONBLOCK | libc::O_NOCTTY);
        let file = fs::File::options().write(true).custom_flags(flags).open(path).ok()?;
        (file.is_terminal() || file.metadata().ok()?.file_type().is_fifo()).then_some(file)
    }

    #[cfg(windows)]
    pub fn standard_error(self) -> Option<fs::File> {
        None
    }
}
