//! Time is simulated: whenever everything is waiting, the clock jumps to the next deadline.

use std::cell::{Cell, RefCell};
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::Duration;

thread_local! {
    static CLOCK: Cell<Duration> = const { Cell::new(Duration::ZERO) };
    static TIMERS: RefCell<Vec<(Duration, Waker)>> = const { RefCell::new(Vec::new()) };
}

pub(crate) fn start() {}

pub(crate) fn now() -> Duration {
    CLOCK.get()
}

pub(crate) async fn sleep(duration: Duration) {
    let deadline = now().saturating_add(duration);
    std::future::poll_fn(|context| {
        if now() >= deadline {
            return Poll::Ready(());
        }
        TIMERS.with_borrow_mut(|timers| timers.push((deadline, context.waker().clone())));
        Poll::Pending
    })
    .await;
}

struct Signal(AtomicBool, Thread);

impl Wake for Signal {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Ordering::Release);
        self.1.unpark();
    }
}

pub(crate) fn block_on<T>(future: impl Future<Output = T>) -> T {
    let signal = Arc::new(Signal(AtomicBool::new(false), thread::current()));
    let (waker, mut future) = (Waker::from(signal.clone()), pin!(future));
    TIMERS.take();
    loop {
        if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
            return output;
        }
        while !signal.0.swap(false, Ordering::Acquire) {
            match TIMERS.with_borrow(|timers| timers.iter().map(|(deadline, _)| *deadline).min()) {
                Some(next) => fire(next),
                None => thread::park(),
            }
        }
    }
}

fn fire(deadline: Duration) {
    CLOCK.set(deadline.max(now()));
    TIMERS
        .with_borrow_mut(|timers| timers.extract_if(.., |timer| timer.0 <= deadline).for_each(|timer| timer.1.wake()));
}

#[cfg(feature = "http")]
pub(crate) type Server = Box<dyn FnMut(http::Request<Vec<u8>>) -> crate::error::Result<http::Response<Vec<u8>>>>;

#[cfg(feature = "http")]
thread_local! {
    pub(crate) static SERVER: RefCell<Option<Server>> = const { RefCell::new(None) };
}

#[cfg(feature = "http")]
pub(crate) async fn send(request: http::Request<Vec<u8>>) -> crate::error::Result<http::Response<Vec<u8>>> {
    SERVER.with_borrow_mut(|server| match server {
        Some(answer) => answer(request),
        None => {
            Err(crate::error::Error::new("Native tests have no network")
                .detail("Answer requests with `Simulator::http`."))
        }
    })
}
