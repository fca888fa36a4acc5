//! The driver's own events.

use std::ptr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use cl_sys::*;

use crate::base::error::{ErrorKind, Fault, Res};
use crate::base::worker;
use crate::ffi::{Owned, ask, call};
use crate::sched::{Trail, fence};

/// How often in a row a driver may refuse to give an event's status before it counts as lost.
pub(super) const ATTEMPTS: u32 = 20;

/// How long polling goes on before it starts to sleep.
const SPIN: Duration = Duration::from_micros(50);

/// An event that keeps no queue or context alive, so that those can hold it.
#[derive(Clone)]
pub(crate) struct RawEvent(Arc<Inner>);

struct Inner {
    owned: Owned<cl_event>,
    /// Whether a wait for it has succeeded.
    waited: AtomicBool,
    /// Whether its queue is [polled](crate::sched::QueueState::polled). A wait inside such a driver
    /// works on the queue's later commands, even if this one has ended.
    polled: bool,
    trail: Trail,
}

impl RawEvent {
    pub(crate) fn new(owned: Owned<cl_event>, polled: bool) -> Self {
        Self::with_trail(owned, polled, Trail::default())
    }

    pub(crate) fn with_trail(owned: Owned<cl_event>, polled: bool, trail: Trail) -> Self {
        let waited = AtomicBool::new(false);
        Self(Arc::new(Inner {
            owned,
            waited,
            polled,
            trail,
        }))
    }

    pub(crate) fn trail(&self) -> &Trail {
        &self.0.trail
    }

    /// An event that ends after everything on `queue`, which is flushed.
    ///
    /// # Safety
    /// The queue is live, and `has_wait_lists` is true only for OpenCL 1.2 or later.
    pub(crate) unsafe fn marker(
        queue: cl_command_queue,
        has_wait_lists: bool,
        polled: bool,
    ) -> Res<Self> {
        let mut event = ptr::null_mut();
        // SAFETY: the caller vouches for the queue, and a marker gives us a reference to its event.
        unsafe {
            fence::marker(has_wait_lists, queue, &[], &mut event)?;
            let event = Self::new(Owned::adopt_checked(event)?, polled);
            call!(clFlush(queue))?;
            Ok(event)
        }
    }

    pub(crate) fn raw(&self) -> cl_event {
        self.0.owned.raw()
    }

    pub(crate) fn share(&self) -> Res<cl_event> {
        self.0.owned.share()
    }

    /// Positive while the command is to come, 0 when it is complete, negative if it failed.
    ///
    /// Callers act on 0: they hand memory back, free it, or leave the event out of a wait list. A
    /// query does not make the command's writes visible, so a wait follows, which has nothing to block on.
    /// A polled driver shares the host's memory, and needs none.
    pub(crate) fn status(&self) -> Res<cl_int> {
        // SAFETY: `self` keeps the event live, and the answer is a `cl_int`.
        let status: cl_int = unsafe {
            ask!(clGetEventInfo(
                self.raw(),
                CL_EVENT_COMMAND_EXECUTION_STATUS
            ))?
        };
        if status == CL_COMPLETE && !self.0.polled && worker::require_may_wait().is_ok() {
            // If the driver refuses, the status is all that there is to go by.
            let _ = self.synchronise();
        }
        Ok(status)
    }

    /// The driver's own wait, unless one has succeeded.
    fn synchronise(&self) -> Res<()> {
        if !self.0.waited.load(Ordering::Acquire) {
            // SAFETY: `self` keeps the event live.
            unsafe { call!(clWaitForEvents(1, &self.raw()))? };
            self.0.waited.store(true, Ordering::Release);
        }
        Ok(())
    }

    pub(crate) fn is_over(&self) -> bool {
        self.status().is_ok_and(|status| status <= CL_COMPLETE)
    }

    /// Returns when the command has ended, well or not, so that its host memory may be reused.
    ///
    /// A wait that fails proves nothing about the command, so then its status decides.
    pub(crate) fn wait(&self, flush: impl Fn()) -> Res<()> {
        if self.0.polled {
            flush();
            self.poll_until(CL_COMPLETE);
            match self.status() {
                Ok(CL_COMPLETE) => return Ok(()),
                Ok(status @ ..0) => return Err(failed(status)),
                _ => {}
            }
        }
        let Err(fault) = self.synchronise() else {
            return Ok(());
        };
        let mut refusals = 0;
        while refusals < ATTEMPTS {
            match self.status() {
                Ok(CL_COMPLETE) => return Ok(()),
                Ok(status @ ..0) => return Err(failed(status)),
                Ok(_) => refusals = 0,
                Err(_) => refusals += 1,
            }
            flush();
            std::thread::sleep(Duration::from_millis(1));
        }
        Err(fault)
    }

    /// Waits by asking until a command that has been flushed has come as far as `stage`, or has failed.
    /// False if the driver does not answer.
    pub(crate) fn poll_until(&self, stage: cl_int) -> bool {
        let began = Instant::now();
        loop {
            match self.status() {
                // The shortest sleep takes longer than most commands.
                Ok(status) if status > stage && began.elapsed() < SPIN => std::thread::yield_now(),
                Ok(status) if status > stage => {
                    std::thread::sleep((began.elapsed() / 8).min(Duration::from_millis(1)))
                }
                answer => return answer.is_ok(),
            }
        }
    }

    /// Sets the status of a user event.
    pub(crate) fn set(&self, status: cl_int) -> Res<()> {
        // SAFETY: `self` keeps the event live. The driver refuses one that is no user event.
        unsafe { call!(clSetUserEventStatus(self.raw(), status)) }
    }
}

/// The fault of a command that ended with this negative status.
pub(super) fn failed(status: cl_int) -> Fault {
    Fault::new(ErrorKind::Execution, "")
        .with_code(ErrorCode(status))
        .about("the command failed")
}
