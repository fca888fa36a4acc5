//! Awaiting an event.

use std::pin::Pin;
use std::sync::Mutex;
use std::task::{Context, Poll, Waker};

use super::{Event, Stage};
use crate::error::{Res, Result};
use crate::sync::lock;

/// The state of an event that has been polled.
#[derive(Default)]
pub(super) struct Awaited {
    result: Option<Res<()>>,
    wakers: Vec<Waker>,
}

impl Event {
    pub(crate) fn poll_complete(&self, context: &Context<'_>) -> Poll<Res<()>> {
        let mut first = false;
        let awaited = self.inner.awaited.get_or_init(|| {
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
        if let Some(result) = &awaited.result {
            self.mark_observed();
            return Poll::Ready(result.clone());
        }
        if !awaited.wakers.iter().any(|known| known.will_wake(&waker)) {
            awaited.wakers.push(waker);
        }
        Poll::Pending
    }

    fn wake(self, result: Res<()>) {
        let Some(awaited) = self.inner.awaited.get() else {
            return;
        };
        let done = Awaited {
            result: Some(result),
            wakers: Vec::new(),
        };
        let waiting = std::mem::replace(&mut *lock(awaited), done);
        drop(self);
        for waker in waiting.wakers {
            crate::worker::contain(|| waker.wake());
        }
    }
}

impl Future for Event {
    type Output = Result<()>;

    #[track_caller]
    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<()>> {
        Pin::new(&mut &*self).poll(context)
    }
}

impl Future for &Event {
    type Output = Result<()>;

    #[track_caller]
    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<()>> {
        let result = match crate::worker::refuse_in_driver() {
            Ok(()) => std::task::ready!(self.poll_complete(context)),
            refused => refused,
        };
        // `?` into a `Poll` would record a line of the standard library as the caller's.
        match result {
            Ok(()) => Poll::Ready(Ok(())),
            Err(fault) => Poll::Ready(Err(crate::Error::from(fault))),
        }
    }
}
