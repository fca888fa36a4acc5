//! Events that the program sets.

use cl_sys::*;

use super::Event;
use crate::base::error::{ErrorKind, Fault, Res, Result};
use crate::base::worker;
use crate::runtime::Context;
use crate::sched::{self, EventState, Failure, Outcome};
use crate::types::version::Version;

/// An event that your program completes, to start commands that wait for it.
///
/// Dropping it unset makes it fail, so nothing waits for ever. Until it is set, the commands that
/// depend on it stay on the host: what the driver has against them is reported through their
/// events, or by the next call that blocks on their queue.
#[derive(Debug)]
#[must_use = "a user event that is dropped fails"]
pub struct UserEvent {
    event: Event,
    set: bool,
}

impl UserEvent {
    /// An event that is not set yet. Needs OpenCL 1.1.
    #[doc(alias = "clCreateUserEvent")]
    #[track_caller]
    pub fn new(context: &Context) -> Result<Self> {
        context
            .support()
            .require("clCreateUserEvent", Version::V1_1)?;
        // The driver's own event is made only when it is needed: each unset one slows NVIDIA's launches.
        let event = Event(EventState::of_user(context.state(), None));
        Ok(Self { event, set: false })
    }

    /// The side that can be waited for.
    pub fn event(&self) -> &Event {
        &self.event
    }

    /// Lets the commands that wait for it run.
    #[doc(alias = "clSetUserEventStatus")]
    #[track_caller]
    pub fn complete(mut self) -> Result<()> {
        worker::require_may_wait()?;
        self.set = true;
        Ok(settle(&self.event, None)?)
    }

    /// Cancels the commands that wait for it. Their errors give `reason`.
    #[track_caller]
    pub fn fail(mut self, reason: &str) -> Result<()> {
        worker::require_may_wait()?;
        self.set = true;
        Ok(settle(
            &self.event,
            Some(format!("a user event failed: {reason}")),
        )?)
    }
}

impl Drop for UserEvent {
    fn drop(&mut self) {
        if !self.set {
            let event = self.event.clone();
            let reason = "a user event was dropped before it was set".to_owned();
            worker::outside_driver(move || drop(settle(&event, Some(reason))));
        }
    }
}

fn settle(event: &Event, failure: Option<String>) -> Res<()> {
    let code = ErrorCode::EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
    let failure = failure.map(|reason| Fault::new(ErrorKind::Execution, reason).with_code(code));
    let status = if failure.is_some() {
        code.0
    } else {
        CL_COMPLETE
    };
    // Only other code can be waiting for this handle, as held commands have not been enqueued.
    let told = (event.0.handle()).and_then(|raw| raw.set(status).map(|()| raw.clone()));
    let outcome = match failure.map_or_else(|| told.clone(), Err) {
        Ok(raw) => Outcome::Issued(raw),
        Err(fault) => Outcome::Failed(Failure::new(fault)),
    };
    sched::release(&event.0, outcome)?;
    told.map(drop)
}
