//! When a command ran, by the device's clock.

use std::time::Duration;

use cl_sys::*;

use super::Event;
use crate::base::error::{ErrorKind, Res, Result};
use crate::ffi::ask;
use crate::sched::{EventState, RawEvent};

/// The stages of a command as times on the device's clock, whose zero is arbitrary.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Timing {
    /// When the driver was given the command.
    pub queued: Duration,
    /// When the driver passed it to the device.
    pub submitted: Duration,
    /// When the device started on it.
    pub started: Duration,
    /// When the device finished it.
    pub ended: Duration,
}

impl Timing {
    /// How long the command ran.
    pub fn duration(&self) -> Duration {
        self.ended.saturating_sub(self.started)
    }
}

impl Event {
    /// Waits for the command and gives its times. Its queue needs
    /// [profiling](crate::QueueBuilder::profiling).
    #[doc(alias = "clGetEventProfilingInfo")]
    #[track_caller]
    pub fn timing(&self) -> Result<Timing> {
        self.wait()?;
        Ok(Timing::of(&self.0).map_err(|fault| match fault.code() {
            Some(ErrorCode::PROFILING_INFO_NOT_AVAILABLE) => fault
                .with_kind(ErrorKind::InvalidInput)
                .with_message("only commands of a queue built with `.profiling(true)` are timed"),
            _ => fault,
        })?)
    }
}

impl Timing {
    fn of(event: &EventState) -> Res<Self> {
        if let Some([first, rest @ ..]) = event.parts.get().map(Vec::as_slice) {
            return rest.iter().try_fold(Self::of(first)?, |all, part| {
                let part = Self::of(part)?;
                Ok(Timing {
                    queued: all.queued.min(part.queued),
                    submitted: all.submitted.min(part.submitted),
                    started: all.started.min(part.started),
                    ended: all.ended.max(part.ended),
                })
            });
        }
        Self::of_raw(
            event.await_issue()?,
            event.context.quirks.timer_counts_ticks,
        )
    }

    pub(in crate::runtime) fn of_raw(event: &RawEvent, counts_ticks: bool) -> Res<Self> {
        let time = |query| {
            // SAFETY: the event is live, and each answer is a `cl_ulong`.
            let count = unsafe { ask!(clGetEventProfilingInfo(event.raw(), query)) };
            let time = count.map(Duration::from_nanos);
            time.map(|time| if counts_ticks { time * 125 / 3 } else { time })
        };
        Ok(Timing {
            queued: time(CL_PROFILING_COMMAND_QUEUED)?,
            submitted: time(CL_PROFILING_COMMAND_SUBMIT)?,
            started: time(CL_PROFILING_COMMAND_START)?,
            ended: time(CL_PROFILING_COMMAND_END)?,
        })
    }
}
