//! Transfers that do not block, and so own their host memory.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use bytemuck::Pod;

use super::commands::{read_op, require_len, write_op};
use super::{BufferSlice, Pinned};
use crate::base::error::{Rejected, Res, Result};
use crate::base::{fork, worker};
use crate::runtime::{Event, Queue};
use crate::sched::{EventState, Progress, Role, Stage};

mod sealed {
    /// The elements stay where they are when the owner moves.
    pub trait Readable<T>: Send + Unpin + 'static {
        fn elements(&self) -> &[T];
    }
    pub trait Writable<T> {
        fn elements_mut(&mut self) -> &mut [T];
    }
}

/// Host memory that a [`Transfer`] can own and send: `Vec<T>`, [`Pinned<T>`] or `Arc<[T]>`.
pub trait HostMemory<T>: sealed::Readable<T> {}

/// Host memory that a [`Transfer`] can own and fill: `Vec<T>` or [`Pinned<T>`].
pub trait HostMemoryMut<T>: HostMemory<T> + sealed::Writable<T> {}

macro_rules! host_memory {
    ($($owner:ty),*; mut $($writable:ty),*) => {
        $(
            impl<T: Pod + Send + Sync + Unpin> HostMemory<T> for $owner {}
            impl<T: Pod + Send + Sync + Unpin> sealed::Readable<T> for $owner {
                fn elements(&self) -> &[T] {
                    self
                }
            }
        )*
        $(
            impl<T: Pod + Send + Sync + Unpin> HostMemoryMut<T> for $writable {}
            impl<T: Pod> sealed::Writable<T> for $writable {
                fn elements_mut(&mut self) -> &mut [T] {
                    self
                }
            }
        )*
    };
}
// Not `Box<[T]>`: moving a box asserts that nothing else points into it, and the driver does.
host_memory!(Vec<T>, Pinned<T>, Arc<[T]>; mut Vec<T>, Pinned<T>);

impl<T: Pod> BufferSlice<T> {
    /// As [`Self::read`], without waiting. The transfer hands `into` back when it is filled.
    ///
    /// ```
    /// # let queue = cl::Queue::new(&cl::Context::auto()?)?;
    /// let buffer = cl::Buffer::filled(&queue, 3, 7u8)?;
    /// let transfer = buffer.read_async(&queue, vec![0; 3])?;
    /// assert_eq!(transfer.wait()?, [7, 7, 7]); // or `transfer.await?`
    /// # Ok::<(), cl::Error>(())
    /// ```
    #[track_caller]
    pub fn read_async<M: HostMemoryMut<T>>(
        &self,
        queue: &Queue,
        mut into: M,
    ) -> Result<Transfer<M>, Rejected<M>> {
        let (window, host) = (self.window(), into.elements_mut());
        let event = self
            .check_transfer(host.len(), false)
            .and_then(|()| match self.is_empty() {
                true => queue.mark(),
                // SAFETY: the lengths agree, and the transfer owns the elements until the command has ended.
                false => queue.submit_with_event(
                    &unsafe { read_op(window, host.as_mut_ptr().cast()) },
                    [window.touch(false)],
                    Role::Host,
                ),
            });
        Transfer::new(event, into)
    }

    /// As [`Self::write`], without waiting. The transfer hands `data` back when it has been read.
    #[track_caller]
    pub fn write_async<M: HostMemory<T>>(
        &mut self,
        queue: &Queue,
        data: M,
    ) -> Result<Transfer<M>, Rejected<M>> {
        let (window, host) = (self.window(), data.elements());
        let event = self
            .check_transfer(host.len(), true)
            .and_then(|()| match self.is_empty() {
                true => queue.mark(),
                // SAFETY: the lengths agree, and the transfer owns the elements until the command has ended.
                false => queue.submit_with_event(
                    &unsafe { write_op(window, host.as_ptr().cast()) },
                    [window.touch(true)],
                    Role::Host,
                ),
            });
        Transfer::new(event, data)
    }

    fn check_transfer(&self, len: usize, write: bool) -> Res<()> {
        require_len("the host memory", len, self.len())?;
        self.window().memory.require_host_access(write)
    }
}

/// A copy in progress between the host memory `M`, which it owns, and a device.
///
/// [Wait](Self::wait) for it or await it to get `M` back, also after a failure. If it is dropped, the
/// copy goes on and `M` is freed afterwards.
pub struct Transfer<M: Send + 'static> {
    event: Event,
    /// `None` once it has been handed back.
    memory: Option<M>,
}

impl<M: Send + 'static> Transfer<M> {
    /// `event` is that of the command that uses `memory`, or why there is no such command.
    #[track_caller]
    pub(crate) fn new(event: Res<Arc<EventState>>, memory: M) -> Result<Self, Rejected<M>> {
        match event {
            Ok(event) => {
                // The point of not blocking is that the copy runs meanwhile. A wait flushes again.
                event.start();
                Ok(Self {
                    event: Event::from_state(event),
                    memory: Some(memory),
                })
            }
            Err(fault) => Err(Rejected::new(fault, memory)),
        }
    }

    /// The event of the copy.
    pub fn event(&self) -> &Event {
        &self.event
    }

    /// Waits for the copy, and hands the memory back.
    ///
    /// # Panics
    /// If the transfer has already been awaited to its end, or inside a native kernel.
    #[track_caller]
    pub fn wait(mut self) -> Result<M, Rejected<M>> {
        panic_in_driver();
        let result = fork::refuse_child().and_then(|()| self.event.state().wait());
        self.hand_back(result)
    }

    #[track_caller]
    fn hand_back(&mut self, result: Res<()>) -> Result<M, Rejected<M>> {
        let memory = self
            .memory
            .take()
            .expect("this transfer has already handed its memory back");
        match result {
            Ok(()) => Ok(memory),
            Err(fault) => Err(Rejected::new(fault, memory)),
        }
    }
}

/// An error would have to hand back memory that is still in use.
#[track_caller]
fn panic_in_driver() {
    if let (Err(fault), false) = (worker::require_may_wait(), fork::is_child()) {
        panic!("{fault}");
    }
}

impl<M: Send + Unpin + 'static> Future for Transfer<M> {
    type Output = Result<M, Rejected<M>>;

    #[track_caller]
    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        panic_in_driver();
        let result = match fork::refuse_child() {
            Ok(()) => std::task::ready!(self.event.state().poll_complete(context)),
            refused => refused,
        };
        Poll::Ready(self.hand_back(result))
    }
}

impl<M: Send + 'static> Drop for Transfer<M> {
    fn drop(&mut self) {
        let Some(memory) = self.memory.take() else {
            return;
        };
        if !matches!(self.event.state().progress(), Progress::Issued(raw) if raw.is_over()) {
            self.event
                .state()
                .watch(Stage::Complete, move |_| drop(memory));
        }
    }
}

impl<M: Send + 'static> fmt::Debug for Transfer<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Transfer")
            .field("event", &self.event)
            .finish_non_exhaustive()
    }
}
