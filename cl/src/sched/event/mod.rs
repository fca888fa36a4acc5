//! The progress of a command, from the time that it is accepted.

mod failure;
mod future;
mod raw;
mod watch;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use cl_sys::*;

pub(crate) use self::failure::{Failure, Verdict};
pub(crate) use self::raw::RawEvent;
pub(crate) use self::watch::Stage;
use super::{ContextState, QueueState, Suspects};
use crate::base::error::{Fault, Res};
use crate::base::sync::lock;
use crate::base::worker;
use crate::ffi::create;
use crate::types::version::Version;

/// What all clones of an event share.
pub(crate) struct EventState {
    origin: Origin,
    /// `None` for a user event.
    pub queue: Option<Arc<QueueState>>,
    pub context: Arc<ContextState>,
    flushed: AtomicBool,
    awaited: OnceLock<Mutex<future::Awaited>>,
    verdict: Option<Verdict>,
    /// The commands that it stands for, if there are several.
    pub parts: OnceLock<Vec<Arc<EventState>>>,
}

enum Origin {
    Issued(RawEvent),
    Late(Late),
}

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

impl EventState {
    /// The event of a command, which is held if the driver has given no event for it.
    pub(crate) fn of_command(
        queue: &Arc<QueueState>,
        raw: Option<RawEvent>,
        verdict: Option<Verdict>,
    ) -> Arc<Self> {
        Arc::new(Self {
            queue: Some(Arc::clone(queue)),
            verdict,
            ..Self::new(&queue.context, raw)
        })
    }

    /// A user event: other code's, or with `None` one of ours that is not set yet.
    pub(crate) fn of_user(context: &Arc<ContextState>, raw: Option<RawEvent>) -> Arc<Self> {
        Arc::new(Self::new(context, raw))
    }

    fn new(context: &Arc<ContextState>, raw: Option<RawEvent>) -> Self {
        Self {
            origin: raw.map_or_else(|| Origin::Late(Late::default()), Origin::Issued),
            queue: None,
            context: Arc::clone(context),
            flushed: AtomicBool::new(false),
            awaited: OnceLock::new(),
            verdict: None,
            parts: OnceLock::new(),
        }
    }

    /// An address that no other live event has. Two wrappers of one handle have the same.
    pub(crate) fn id(&self) -> usize {
        match &self.origin {
            Origin::Issued(raw) => raw.raw().addr(),
            Origin::Late(_) => std::ptr::from_ref(self).addr(),
        }
    }

    /// As a driver would give it. This flushes, so that it can be polled.
    pub(crate) fn status(&self) -> Res<cl_int> {
        Ok(match self.progress() {
            Progress::Held if self.queue.is_some() => CL_QUEUED,
            Progress::Held => CL_SUBMITTED,
            Progress::Issued(raw) => {
                self.flush()?;
                let status = raw.status()?;
                let verdict = (status == CL_COMPLETE).then(|| self.verdict()).flatten();
                verdict.map_or(status, |failure| Failure::new(failure.observe()).status())
            }
            Progress::Failed(failure) => {
                self.observe(failure);
                failure.status()
            }
        })
    }

    /// The driver's event for the command, or else the user event that stands in for it.
    pub(crate) fn handle(self: &Arc<Self>) -> Res<&RawEvent> {
        let late = match (&self.origin, self.progress()) {
            (Origin::Issued(raw), _) | (_, Progress::Issued(raw)) => return Ok(raw),
            (Origin::Late(late), _) => late,
        };
        if let Some(known) = late.handle.get() {
            return Ok(known);
        }
        let context = &self.context;
        context
            .support
            .require("clCreateUserEvent", Version::V1_1)?;
        // SAFETY: the context is live and has the call.
        let made = RawEvent::new(
            unsafe { create!(clCreateUserEvent(context.raw.raw()))? },
            false,
        );
        if self.queue.is_some() {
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
        match &self.origin {
            Origin::Issued(_) => None,
            Origin::Late(late) => Some(late),
        }
    }

    pub(crate) fn progress(&self) -> Progress<'_> {
        match &self.origin {
            Origin::Issued(raw) => Progress::Issued(raw),
            Origin::Late(late) => match late.outcome.get() {
                None => Progress::Held,
                Some(Outcome::Issued(raw)) => Progress::Issued(raw),
                Some(Outcome::Failed(failure)) => Progress::Failed(failure),
            },
        }
    }

    /// Ends the time on hold. [`Self::notify`] must follow, outside the scheduler's lock.
    pub(super) fn resolve(&self, outcome: Outcome) {
        if let Some(late) = self.late() {
            let _ = late.outcome.set(outcome);
        }
    }

    pub(super) fn notify(&self) {
        if let Some(late) = self.late() {
            let followers = std::mem::take(&mut *lock(&late.followers));
            followers.into_iter().for_each(|follower| follower());
        }
    }

    /// Waits until the driver has the command.
    pub(crate) fn await_issue(&self) -> Res<&RawEvent> {
        match &self.origin {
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
        raw.wait(|| drop(self.flush()))?;
        self.verdict()
            .map_or(Ok(()), |failure| Err(failure.observe()))
    }

    /// As [`Self::complete`], for the user, who also hears of the faults of the launches before it.
    pub(crate) fn wait(&self) -> Res<()> {
        self.complete()?;
        self.suspects().report()
    }

    /// The checked launches that it follows, once the driver has it.
    pub(crate) fn suspects(&self) -> Suspects {
        match self.progress() {
            Progress::Issued(raw) => raw.trail().suspects().clone(),
            _ => Suspects::default(),
        }
    }

    /// Why it failed, though the driver has reported it as complete.
    fn verdict(&self) -> Option<Arc<Failure>> {
        match (self.parts.get(), &self.verdict, self.progress()) {
            (Some(parts), ..) => parts.iter().find_map(|part| part.verdict()),
            (None, Some(verdict), _) => verdict.get().cloned(),
            (None, None, Progress::Issued(raw)) => raw.trail().failure(),
            _ => None,
        }
    }

    /// Hearing of a user event's failure says nothing of the commands that it cancelled.
    fn observe(&self, failure: &Failure) -> Fault {
        if self.queue.is_some() {
            failure.observe()
        } else {
            failure.fault()
        }
    }

    /// Notes that the user has been told that it failed.
    pub(crate) fn mark_observed(&self) {
        match self.progress() {
            Progress::Failed(failure) => drop(self.observe(failure)),
            Progress::Issued(raw) if raw.is_over() => drop(self.verdict().map(|own| own.observe())),
            _ => {}
        }
    }

    /// Gets the command going, if the driver has it. Whatever waits for it flushes again if this fails.
    pub(crate) fn start(&self) {
        if matches!(self.progress(), Progress::Issued(_)) {
            let _ = self.flush();
        }
    }

    /// Flushes the command's queue, once. The driver has to have the command.
    fn flush(&self) -> Res<()> {
        if let Some(queue) = self.queue.as_ref().filter(|_| !self.flushed.load(Relaxed)) {
            worker::require_may_wait()?;
            queue.flush()?;
            self.flushed.store(true, Relaxed);
        }
        Ok(())
    }
}
