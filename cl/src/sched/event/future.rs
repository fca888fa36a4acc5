//! Awaiting an event.

use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};

use super::{EventState, Stage};
use crate::base::error::Res;
use crate::base::sync::lock;

/// The state of an event that has been polled.
#[derive(Default)]
pub(super) struct Awaited {
    result: Option<Res<()>>,
    wakers: Vec<Waker>,
}

impl EventState {
    pub(crate) fn poll_complete(self: &Arc<Self>, context: &Context<'_>) -> Poll<Res<()>> {
        let mut first = false;
        let awaited = self.awaited.get_or_init(|| {
            first = true;
            Mutex::default()
        });
        if first {
            let this = self.clone();
            self.watch(Stage::Complete, move |result| this.wake(result));
        }
        // Cloning and dropping a waker is the executor's code, so both stay outside the lock.
        let waker = context.waker().clone();
        let mut awaited = lock(awaited);
        if let Some(result) = awaited.result.clone() {
            drop(awaited);
            let result = result.inspect_err(|_| self.mark_observed());
            return Poll::Ready(result.and_then(|()| self.suspects().report()));
        }
        if !awaited.wakers.iter().any(|known| known.will_wake(&waker)) {
            awaited.wakers.push(waker);
        }
        Poll::Pending
    }

    fn wake(self: Arc<Self>, result: Res<()>) {
        let Some(awaited) = self.awaited.get() else {
            return;
        };
        let done = Awaited {
            result: Some(result),
            wakers: Vec::new(),
        };
        let waiting = std::mem::replace(&mut *lock(awaited), done);
        drop(self);
        for waker in waiting.wakers {
            crate::base::worker::contain(|| waker.wake());
        }
    }
}
