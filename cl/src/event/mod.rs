//! Events: the progress of a command.

mod future;
mod raw;
mod timing;
mod user;
mod watch;

use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use cl_sys::*;

pub(crate) use self::raw::RawEvent;
pub use self::timing::Timing;
pub use self::user::UserEvent;
pub(crate) use self::watch::Stage;
use crate::context::Context;
use crate::enums::ExecutionStatus;
use crate::error::{Error, Fault, Res, Result};
use crate::ffi::{Owned, call, create, identity, raw_constructors};
use crate::query::source::{Retain, source};
use crate::queue::{Core, Queue};
use crate::sync::lock;
use crate::version::Version;
use crate::worker;

/// The progress of a command. Get one from [`Queue::event_for`], and make commands wait for it with
/// [`Queue::after`].
///
/// It is a [`Future`] that works on any executor and flushes the queue by itself. Clones are the same event.
#[derive(Clone)]
#[doc(alias = "cl_event")]
pub struct Event {
    inner: Arc<Inner>,
    /// The commands that this event stands for, if there are several.
    parts: Option<Arc<[Event]>>,
}

struct Inner {
    origin: Origin,
    queue: Option<Arc<Core>>,
    context: Context,
    flushed: AtomicBool,
    awaited: OnceLock<Mutex<future::Awaited>>,
    verdict: OnceLock<Verdict>,
}

enum Origin {
    Issued(RawEvent),
    Late(Late),
}

/// Set by a command that fails in a way that its driver takes for success: a native kernel.
pub(crate) type Verdict = Arc<OnceLock<Arc<Failure>>>;

/// The state of a user event, or of a command that was held back for one.
#[derive(Default)]
struct Late {
    outcome: OnceLock<Outcome>,
    /// What to do once there is an outcome.
    followers: Mutex<Vec<worker::Once>>,
    /// The driver's user event. A command gets one as a stand-in, but only if a handle is asked for.
    handle: OnceLock<RawEvent>,
}

pub(crate) enum Outcome {
    Issued(RawEvent),
    Failed(Arc<Failure>),
}

#[derive(Clone, Copy)]
pub(crate) enum Progress<'a> {
    /// The driver has not been told yet.
    Held,
    Issued(&'a RawEvent),
    /// It will never run.
    Failed(&'a Arc<Failure>),
}

/// Why commands did not run. All that fail for one reason share it.
pub(crate) struct Failure {
    fault: Fault,
    observed: AtomicBool,
}

impl Failure {
    pub(crate) fn new(fault: Fault) -> Arc<Self> {
        Arc::new(Self {
            fault,
            observed: AtomicBool::new(false),
        })
    }

    pub(crate) fn fault(&self) -> Fault {
        self.fault.clone()
    }

    /// The fault, to be given to the user, after which queues need not report it.
    pub(crate) fn observe(&self) -> Fault {
        self.observed.store(true, Relaxed);
        self.fault()
    }

    pub(crate) fn is_observed(&self) -> bool {
        self.observed.load(Relaxed)
    }

    fn status(&self) -> cl_int {
        self.fault
            .code()
            .map_or(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, |code| code.0)
    }
}

impl Event {
    /// Waits until the command is complete. An error if it failed or never ran.
    #[doc(alias = "clWaitForEvents")]
    #[track_caller]
    pub fn wait(&self) -> Result<()> {
        worker::refuse_in_driver()?;
        Ok(self.complete()?)
    }

    /// How far the command has come, negative if it failed. This flushes, so it can be polled.
    #[doc(alias = "CL_EVENT_COMMAND_EXECUTION_STATUS")]
    #[track_caller]
    pub fn status(&self) -> Result<ExecutionStatus> {
        Ok(ExecutionStatus::from_raw(match self.progress() {
            Progress::Held if self.inner.queue.is_some() => CL_QUEUED,
            Progress::Held => CL_SUBMITTED,
            Progress::Issued(raw) => {
                self.flush()?;
                match (raw.status()?, self.verdict()) {
                    (CL_COMPLETE, Some(failure)) => Failure::new(failure.observe()).status(),
                    (status, _) => status,
                }
            }
            Progress::Failed(failure) => {
                self.observe(failure);
                failure.status()
            }
        }))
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
        self.watch(stage, move |result| {
            this.mark_observed();
            drop(this);
            callback(result.map_err(|fault| Error::at(fault, location)));
        });
    }

    /// The handle, valid while `self` lives.
    ///
    /// For a command that still waits for a [`UserEvent`], it is a user event that ends with it, or
    /// null if the driver cannot make one.
    pub fn as_raw(&self) -> cl_event {
        self.handle().map_or(std::ptr::null_mut(), RawEvent::raw)
    }

    /// The handle of [`Event::as_raw`], with a reference for the caller to release.
    #[track_caller]
    pub fn into_raw(self) -> Result<cl_event> {
        Ok(self.handle()?.share()?)
    }

    raw_constructors!(
        cl_event,
        "clRetainEvent",
        "clReleaseEvent",
        "The event does not fail while a command waits for it, unless the driver copes with that."
    );

    /// The driver's event for the command, or else the user event that stands in for it.
    fn handle(&self) -> Res<&RawEvent> {
        let late = match (&self.inner.origin, self.progress()) {
            (Origin::Issued(raw), _) | (_, Progress::Issued(raw)) => return Ok(raw),
            (Origin::Late(late), _) => late,
        };
        if let Some(known) = late.handle.get() {
            return Ok(known);
        }
        let context = self.owner();
        context
            .support()
            .require("clCreateUserEvent", Version::V1_1)?;
        // SAFETY: the context is live and has the call.
        let made = RawEvent::new(unsafe { create!(clCreateUserEvent(context.as_raw()))? });
        if self.inner.queue.is_some() {
            let stand_in = made.clone();
            self.watch(Stage::Complete, move |result| {
                let status =
                    result.map_or_else(|fault| Failure::new(fault).status(), |()| CL_COMPLETE);
                let _ = stand_in.set(status);
            });
        }
        Ok(late.handle.get_or_init(|| made))
    }

    fn late(&self) -> Option<&Late> {
        match &self.inner.origin {
            Origin::Issued(_) => None,
            Origin::Late(late) => Some(late),
        }
    }

    fn new(origin: Origin, queue: Option<Arc<Core>>, context: Context) -> Self {
        let inner = Inner {
            origin,
            queue,
            context,
            flushed: AtomicBool::new(false),
            awaited: OnceLock::new(),
            verdict: OnceLock::new(),
        };
        Self {
            inner: Arc::new(inner),
            parts: None,
        }
    }

    pub(crate) fn issued(core: &Arc<Core>, raw: RawEvent) -> Self {
        Self::new(
            Origin::Issued(raw),
            Some(Arc::clone(core)),
            core.context.clone(),
        )
    }

    /// The event of a held command of `core`, or with `None` a user event.
    pub(crate) fn held(context: &Context, core: Option<&Arc<Core>>) -> Self {
        Self::new(
            Origin::Late(Late::default()),
            core.cloned(),
            context.clone(),
        )
    }

    pub(crate) fn spanning(self, parts: Vec<Self>) -> Self {
        Self {
            parts: (!parts.is_empty()).then(|| parts.into()),
            ..self
        }
    }

    pub(crate) fn owner(&self) -> &Context {
        &self.inner.context
    }

    pub(crate) fn queue_id(&self) -> Option<usize> {
        self.inner.queue.as_ref().map(|core| core.id)
    }

    pub(crate) fn progress(&self) -> Progress<'_> {
        match &self.inner.origin {
            Origin::Issued(raw) => Progress::Issued(raw),
            Origin::Late(late) => match late.outcome.get() {
                None => Progress::Held,
                Some(Outcome::Issued(raw)) => Progress::Issued(raw),
                Some(Outcome::Failed(failure)) => Progress::Failed(failure),
            },
        }
    }

    /// Ends the time on hold. [`Self::notify`] must follow, outside the context's lock.
    pub(crate) fn resolve(&self, outcome: Outcome) {
        if let Some(late) = self.late() {
            let _ = late.outcome.set(outcome);
        }
    }

    pub(crate) fn notify(&self) {
        if let Some(late) = self.late() {
            let followers = std::mem::take(&mut *lock(&late.followers));
            followers.into_iter().for_each(|follower| follower());
        }
    }

    /// Waits until the driver has the command.
    pub(crate) fn await_issue(&self) -> Res<&RawEvent> {
        match &self.inner.origin {
            Origin::Issued(raw) => Ok(raw),
            Origin::Late(late) => match late.outcome.wait() {
                Outcome::Issued(raw) => Ok(raw),
                Outcome::Failed(failure) => Err(self.observe(failure)),
            },
        }
    }

    /// Returns when the command has ended or is cancelled, so that its host memory may be reused.
    pub(crate) fn complete(&self) -> Res<()> {
        let raw = self.await_issue()?;
        // Waiting is meant to flush, which not every driver does. If this fails, `wait` tries again.
        let _ = self.flush();
        if self.inner.queue.as_ref().is_some_and(|core| core.polled) && self.flush().is_ok() {
            raw.poll_until_over();
        }
        raw.wait(|| drop(self.flush()))?;
        self.verdict()
            .map_or(Ok(()), |failure| Err(failure.observe()))
    }

    /// Makes the event fail if its command, which may be running, gives a verdict.
    pub(crate) fn expect(&self, verdict: Option<Verdict>) {
        if let Some(verdict) = verdict {
            let _ = self.inner.verdict.set(verdict);
        }
    }

    fn verdict(&self) -> Option<&Failure> {
        match &self.parts {
            Some(parts) => parts.iter().find_map(Self::verdict),
            None => self.inner.verdict.get()?.get().map(Arc::as_ref),
        }
    }

    /// Hearing of a user event's failure says nothing of the commands that it cancelled.
    fn observe(&self, failure: &Failure) -> Fault {
        if self.inner.queue.is_some() {
            failure.observe()
        } else {
            failure.fault()
        }
    }

    fn mark_observed(&self) {
        if let Progress::Failed(failure) = self.progress() {
            self.observe(failure);
        }
        self.verdict().map(Failure::observe);
    }

    /// Gets the command going, if the driver has it. Whatever waits for it flushes again if this fails.
    pub(crate) fn start(&self) {
        if matches!(self.progress(), Progress::Issued(_)) {
            let _ = self.flush();
        }
    }

    /// Flushes the command's queue, once. The driver has to have the command.
    fn flush(&self) -> Res<()> {
        if let Some(core) = self
            .inner
            .queue
            .as_ref()
            .filter(|_| !self.inner.flushed.load(Relaxed))
        {
            worker::refuse_in_driver()?;
            core.flush()?;
            self.inner.flushed.store(true, Relaxed);
        }
        Ok(())
    }
}

impl Retain for Event {
    type Raw = cl_event;

    unsafe fn retain(raw: cl_event) -> Res<Self> {
        // SAFETY: the caller vouches for the handle.
        let event = RawEvent::new(unsafe { Owned::retain(raw)? });
        let ask = |query| {
            let mut handle = std::ptr::null_mut::<std::ffi::c_void>();
            let (size, out) = (size_of_val(&handle), (&raw mut handle).cast());
            // SAFETY: the event is live, and `out` has room for a handle.
            unsafe {
                call!(clGetEventInfo(raw, query, size, out, std::ptr::null_mut())).map(|()| handle)
            }
        };
        let queue = ask(CL_EVENT_COMMAND_QUEUE)?;
        // SAFETY: an event keeps its queue and its context live.
        unsafe {
            Ok(match queue.is_null() {
                true => Self::new(
                    Origin::Issued(event),
                    None,
                    Context::retain(ask(CL_EVENT_CONTEXT)?.cast())?,
                ),
                false => {
                    let event = Self::issued(Queue::retain(queue.cast())?.core(), event);
                    // The scheduler flushes a queue only for the commands that it gave to it.
                    event.start();
                    event
                }
            })
        }
    }
}

source!(for Event: EventInfo, clGetEventInfo, |this| this.handle()?.raw(), this.owner().support());
source!(for Event: ProfilingInfo, clGetEventProfilingInfo, |this| this.handle()?.raw(), this.owner().support());
identity!(Event, |this| match &this.inner.origin {
    Origin::Issued(raw) => raw.raw().addr(),
    Origin::Late(_) => Arc::as_ptr(&this.inner).addr(),
});

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut out = f.debug_struct("Event");
        match self.progress() {
            Progress::Held => out.field("status", &format_args!("waits for a user event")),
            Progress::Failed(failure) => out.field("failed", &failure.fault),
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
