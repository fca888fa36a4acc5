//! The driver's markers and barriers, in any version of OpenCL.

#![allow(deprecated)]

use cl_sys::*;

use crate::base::error::Res;
use crate::ffi::{Owned, call, list};

/// # Safety
/// The queue and the events are live and of one context, `event` is null or writable, and
/// `has_wait_lists` is true only for OpenCL 1.2 or later.
pub(crate) unsafe fn marker(
    has_wait_lists: bool,
    queue: cl_command_queue,
    waits: &[cl_event],
    event: *mut cl_event,
) -> Res<()> {
    let (count, waits) = (waits.len() as cl_uint, list(waits));
    // SAFETY: the caller vouches for the handles and the version.
    unsafe {
        if has_wait_lists {
            return call!(clEnqueueMarkerWithWaitList(queue, count, waits, event));
        }
        if count > 0 {
            call!(clEnqueueWaitForEvents(queue, count, waits))?;
        }
        if !event.is_null() {
            call!(clEnqueueMarker(queue, event))?;
        }
    }
    Ok(())
}

/// # Safety
/// As for [`marker`].
pub(crate) unsafe fn barrier(
    has_wait_lists: bool,
    queue: cl_command_queue,
    waits: &[cl_event],
    event: *mut cl_event,
) -> Res<()> {
    // SAFETY: the caller vouches for the handles and the version, and a marker gives us a reference.
    unsafe {
        match (has_wait_lists, waits) {
            (true, []) => call!(clEnqueueBarrierWithWaitList(queue, 0, list(waits), event)),
            // On PoCL a barrier with a wait list displaces the barrier before it without waiting for
            // it. A marker does wait for it.
            (true, _) => {
                let mut both = std::ptr::null_mut();
                marker(true, queue, waits, &mut both)?;
                let both = Owned::adopt_checked(both)?;
                call!(clEnqueueBarrierWithWaitList(queue, 1, &both.raw(), event))
            }
            (false, []) => {
                call!(clEnqueueBarrier(queue))?;
                marker(false, queue, waits, event)
            }
            // Before OpenCL 1.2, waiting for events is a barrier in itself.
            (false, _) => marker(false, queue, waits, event),
        }
    }
}
