//! Events: the progress of a command.

mod timing;
mod user;

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context as Task, Poll};

use cl_sys::*;

pub use self::timing::Timing;
pub use self::user::UserEvent;
use super::{Context, Queue};
use crate::base::error::{Error, Res, Result};
use crate::base::worker;
use crate::device::query::source::source;
use crate::enums::ExecutionStatus;
use crate::ffi::{Owned, Retain, ask, identity, raw_constructors};
use crate::sched::{EventState, Progress, RawEvent, Stage};

/// The progress of a command. Get one from [`Queue::event_for`], and make commands wait for it with
/// [`Queue::after`].
///
/// It is a [`Future`] that works on any executor and flushes the queue by itself. Clones are the same event.
#[derive(Clone)]
#[doc(alias = "cl_event")]
pub struct Event(pub(super) Arc<EventState>);

impl Event {
    /// Waits until the command is complete. An error if it failed or never ran, or if a checked launch
    /// that it follows had a fault that nobody has heard of.
    #[doc(alias = "clWaitForEvents")]
    #[track_caller]
    pub fn wait(&self) -> Result<()> {
        worker::require_may_wait()?;
        Ok(self.0.wait()?)
    }

    /// How far the command has come, negative if it failed. This flushes, so it can be polled.
    #[doc(alias = "CL_EVENT_COMMAND_EXECUTION_STATUS")]
    #[track_caller]
    pub fn status(&self) -> Result<ExecutionStatus> {
        Ok(ExecutionStatus::from_raw(self.0.status()?))
    }

    /// Calls `callback` when the command is complete or has failed. This flushes.
    ///
    /// It runs on one of this crate's threads, never inside this call or the driver, so it may
    /// block and use OpenCL freely. A panic in it is contained.
    #[doc(alias = "clSetEventCallback")]
    #[track_caller]
    pub fn on_complete(&self, callback: impl FnOnce(Result<()>) + Send + 'static) {
        self.on(Stage::Complete, callback);
    }

    /// As [`Event::on_complete`], but as soon as the command is seen to have started.
    #[track_caller]
    pub fn on_start(&self, callback: impl FnOnce(Result<()>) + Send + 'static) {
        self.on(Stage::Running, callback);
    }

    #[track_caller]
    fn on(&self, stage: Stage, callback: impl FnOnce(Result<()>) + Send + 'static) {
        let (location, this) = (std::panic::Location::caller(), self.clone());
        self.0.watch(stage, move |result| {
            let result = result.inspect_err(|_| this.0.mark_observed());
            drop(this);
            callback(result.map_err(|fault| Error::at(fault, location)));
        });
    }

    /// The handle, valid while `self` lives.
    ///
    /// For a command that still waits for a [`UserEvent`], it is a user event that ends with it, or
    /// null if the driver cannot make one.
    pub fn as_raw(&self) -> cl_event {
        self.0.handle().map_or(std::ptr::null_mut(), RawEvent::raw)
    }

    /// The handle of [`Event::as_raw`], with a reference for the caller to release.
    #[track_caller]
    pub fn into_raw(self) -> Result<cl_event> {
        Ok(self.0.handle()?.share()?)
    }

    raw_constructors!(
        cl_event,
        "clRetainEvent",
        "clReleaseEvent",
        "The event does not fail while a command waits for it, unless the driver copes with that."
    );

    pub(crate) fn from_state(state: Arc<EventState>) -> Self {
        Self(state)
    }

    pub(crate) fn state(&self) -> &Arc<EventState> {
        &self.0
    }
}

impl Retain for Event {
    type Raw = cl_event;

    unsafe fn retain(raw: cl_event) -> Res<Self> {
        // SAFETY: the caller vouches for the handle, which keeps its queue and its context live, and
        // both answers are handles.
        let state = unsafe {
            let owned = Owned::retain(raw)?;
            let queue: cl_command_queue = ask!(clGetEventInfo(raw, CL_EVENT_COMMAND_QUEUE))?;
            if queue.is_null() {
                let context = Context::retain(ask!(clGetEventInfo(raw, CL_EVENT_CONTEXT))?)?;
                EventState::of_user(context.state(), Some(RawEvent::new(owned, false)))
            } else {
                let queue = Queue::retain(queue)?;
                let event = RawEvent::new(owned, queue.state().polled);
                EventState::of_command(queue.state(), Some(event), None)
            }
        };
        // The scheduler flushes a queue only for the commands that it gave to it.
        state.start();
        Ok(Self(state))
    }
}

impl Future for Event {
    type Output = Result<()>;

    #[track_caller]
    fn poll(self: Pin<&mut Self>, context: &mut Task<'_>) -> Poll<Result<()>> {
        Pin::new(&mut &*self).poll(context)
    }
}

impl Future for &Event {
    type Output = Result<()>;

    #[track_caller]
    fn poll(self: Pin<&mut Self>, context: &mut Task<'_>) -> Poll<Result<()>> {
        let result = match worker::require_may_wait() {
            Ok(()) => std::task::ready!(self.0.poll_complete(context)),
            refused => refused,
        };
        // `?` into a `Poll` would record a line of the standard library as the caller's.
        match result {
            Ok(()) => Poll::Ready(Ok(())),
            Err(fault) => Poll::Ready(Err(Error::from(fault))),
        }
    }
}

source!(for Event: EventInfo, clGetEventInfo, |this| this.0.handle()?.raw(), &this.0.context.support);
source!(for Event: ProfilingInfo, clGetEventProfilingInfo, |this| this.0.handle()?.raw(), &this.0.context.support);
identity!(Event, |this| this.0.id());

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut out = f.debug_struct("Event");
        match self.0.progress() {
            Progress::Held => out.field("status", &format_args!("waits for a user event")),
            Progress::Failed(failure) => out.field("failed", &failure.fault()),
            Progress::Issued(raw) => {
                if let (Ok(command), Ok(status)) = (self.command_type(), raw.status()) {
                    out.field("command", &command)
                        .field("status", &ExecutionStatus::from_raw(status));
                }
                &mut out
            }
        };
        out.finish()
    }
}
