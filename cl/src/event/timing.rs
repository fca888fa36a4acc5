//! When a command ran, by the device's clock.

use std::time::Duration;

use cl_sys::*;

use super::{Event, RawEvent};
use crate::error::{ErrorKind, Res, Result};
use crate::ffi::call;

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
        Ok(self.read_timing().map_err(|fault| match fault.code() {
            Some(ErrorCode::PROFILING_INFO_NOT_AVAILABLE) => fault
                .with_kind(ErrorKind::InvalidInput)
                .with_message("only commands of a queue built with `.profiling(true)` are timed"),
            _ => fault,
        })?)
    }

    fn read_timing(&self) -> Res<Timing> {
        if let Some([first, rest @ ..]) = self.parts.as_deref() {
            return rest.iter().try_fold(first.read_timing()?, |all, part| {
                let part = part.read_timing()?;
                Ok(Timing {
                    queued: all.queued.min(part.queued),
                    submitted: all.submitted.min(part.submitted),
                    started: all.started.min(part.started),
                    ended: all.ended.max(part.ended),
                })
            });
        }
        self.await_issue()?.timing()
    }
}

impl RawEvent {
    pub(crate) fn timing(&self) -> Res<Timing> {
        let time = |query| {
            let mut nanos: cl_ulong = 0;
            let (size, out) = (size_of::<cl_ulong>(), (&raw mut nanos).cast());
            // SAFETY: `self` keeps the event live, and `out` has `size` bytes.
            unsafe {
                call!(clGetEventProfilingInfo(
                    self.raw(),
                    query,
                    size,
                    out,
                    std::ptr::null_mut()
                ))
            }
            .map(|()| Duration::from_nanos(nanos))
        };
        Ok(Timing {
            queued: time(CL_PROFILING_COMMAND_QUEUED)?,
            submitted: time(CL_PROFILING_COMMAND_SUBMIT)?,
            started: time(CL_PROFILING_COMMAND_START)?,
            ended: time(CL_PROFILING_COMMAND_END)?,
        })
    }
}
