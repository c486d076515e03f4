use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};
use std::task::{Poll, Waker};

/// The interruption that all running calls share. Later calls get a new one.
#[derive(Default)]
pub(crate) struct Stop {
    fired: Cell<bool>,
    /// Weak, so that a wait that is over keeps nothing alive.
    waiters: RefCell<Vec<Weak<Cell<Option<Waker>>>>>,
}

impl Stop {
    pub fn fire(&self) {
        self.fired.set(true);
        self.waiters.take().iter().filter_map(|waiter| waiter.upgrade()?.take()).for_each(Waker::wake);
    }

    pub fn has_fired(&self) -> bool {
        self.fired.get()
    }

    pub async fn wait(&self) {
        let waiter = Rc::new(Cell::new(None));
        self.waiters.borrow_mut().retain(|waiter| waiter.strong_count() > 0);
        self.waiters.borrow_mut().push(Rc::downgrade(&waiter));
        std::future::poll_fn(|context| {
            waiter.set(Some(context.waker().clone()));
            if self.has_fired() { Poll::Ready(()) } else { Poll::Pending }
        })
        .await;
    }
}
