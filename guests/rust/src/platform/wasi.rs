use std::ffi::{CString, c_char};
use std::time::Duration;

use wasip3::clocks::monotonic_clock;

use crate::wit::logging;

pub(crate) async fn sleep(duration: Duration) {
    monotonic_clock::wait_for(duration.as_nanos().try_into().unwrap_or(u64::MAX)).await;
}

pub(crate) fn now() -> Duration {
    Duration::from_nanos(monotonic_clock::now())
}

/// Runs once, before the first call into an instance.
pub(crate) fn start() {
    enter_working_directory();
    if let Some(level) = logging::min_level()
        && log::set_logger(&Logger).is_ok()
    {
        let mut levels = log::Level::iter();
        log::set_max_level(levels.find(|ours| lower(*ours) == level).unwrap_or(log::Level::Trace).to_level_filter());
    }
}

/// Makes relative paths mean what they mean to Terraform.
///
/// `chdir` would refuse a directory that is not granted, although one below it may be, and would make every
/// component import the filesystem. So this sets the variable that `chdir` sets.
fn enter_working_directory() {
    unsafe extern "C" {
        static mut __wasilibc_cwd: *mut c_char;
    }
    if let Some(directory) = wasip3::cli::environment::get_initial_cwd().and_then(|path| CString::new(path).ok()) {
        // SAFETY: there is one thread, the string is never freed, and wasi-libc frees only values that it set itself.
        unsafe { __wasilibc_cwd = directory.into_raw() };
    }
}

struct Logger;

impl log::Log for Logger {
    fn enabled(&self, metadata: &log::Metadata) -> bool {
        metadata.level() <= log::max_level()
    }

    fn log(&self, record: &log::Record) {
        let mut fields = Fields(Vec::new());
        _ = record.key_values().visit(&mut fields);
        logging::log(lower(record.level()), &record.args().to_string(), &fields.0);
    }

    fn flush(&self) {}
}

struct Fields(Vec<(String, String)>);

impl<'a> log::kv::VisitSource<'a> for Fields {
    fn visit_pair(&mut self, key: log::kv::Key<'a>, value: log::kv::Value<'a>) -> Result<(), log::kv::Error> {
        self.0.push((key.to_string(), value.to_string()));
        Ok(())
    }
}

fn lower(level: log::Level) -> logging::Level {
    match level {
        log::Level::Error => logging::Level::Error,
        log::Level::Warn => logging::Level::Warn,
        log::Level::Info => logging::Level::Info,
        log::Level::Debug => logging::Level::Debug,
        log::Level::Trace => logging::Level::Trace,
    }
}
