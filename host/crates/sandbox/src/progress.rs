//! Counts the functions that are compiled. wasmtime tells of them only in its log.

use std::sync::Mutex;

use ::log::{LevelFilter, Log, Metadata, Record};

use crate::lock;

type Listener = Box<dyn Fn() + Send>;

struct Counter(Mutex<Option<Listener>>);

static COUNTER: Counter = Counter(Mutex::new(None));

impl Log for Counter {
    /// What asks first would go to some trouble for its record.
    fn enabled(&self, _: &Metadata) -> bool {
        false
    }

    fn log(&self, record: &Record) {
        if record.target().ends_with("cranelift::compiler") && record.args().to_string().contains("translated") {
            lock(&self.0).iter().for_each(|listener| listener());
        }
    }

    fn flush(&self) {}
}

/// Calls `listener` for each function that this process compiles during `work`.
pub async fn counting_functions<T>(listener: impl Fn() + Send + 'static, work: impl Future<Output = T>) -> T {
    *lock(&COUNTER.0) = Some(Box::new(listener));
    _ = ::log::set_logger(&COUNTER);
    ::log::set_max_level(LevelFilter::Debug);
    let result = work.await;
    ::log::set_max_level(LevelFilter::Off);
    lock(&COUNTER.0).take();
    result
}
