//! Stops a store in the middle of a transaction, as `SIGSTOP` would.

use std::sync::{Mutex, mpsc};

use storewright::{Clock, SystemClock, Timestamp};
use tokio::sync::oneshot;

/// Stops the first call that asks the time, which a commit does once it has locked its conversation.
#[derive(Debug)]
pub struct Freezing(Mutex<Option<(oneshot::Sender<()>, mpsc::Receiver<()>)>>);

impl Freezing {
    /// The clock, what says that a call has stopped, and what lets that go on.
    pub fn new() -> (Self, oneshot::Receiver<()>, mpsc::Sender<()>) {
        let ((frozen, is_frozen), (thaw, thawed)) = (oneshot::channel(), mpsc::channel());
        (Self(Mutex::new(Some((frozen, thawed)))), is_frozen, thaw)
    }
}

impl Clock for Freezing {
    fn now(&self) -> Timestamp {
        let first = self.0.lock().unwrap().take();
        if let Some((frozen, thawed)) = first {
            frozen.send(()).unwrap();
            _ = tokio::task::block_in_place(|| thawed.recv());
        }
        SystemClock.now()
    }
}
