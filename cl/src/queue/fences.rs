//! Markers and barriers, and ordering other code's commands between them.

use cl_sys::*;

use super::Queue;
use crate::error::{Res, Result};
use crate::event::Event;
use crate::ffi::{Owned, call, list};
use crate::kernel::{Args, touches_of};
use crate::order::{Call, Op, Role, Slot, TouchRef};

/// Enqueues a barrier if that is the `role`, else a marker.
///
/// # Safety
/// The queue and the events are live and of one context, `event` is null or writable, and
/// `has_wait_lists` is true only for OpenCL 1.2 or later.
#[allow(deprecated)]
pub(crate) unsafe fn fence(
    role: Role,
    has_wait_lists: bool,
    queue: cl_command_queue,
    waits: &[cl_event],
    event: *mut cl_event,
) -> Res<()> {
    let (count, waits) = (waits.len() as cl_uint, list(waits));
    // SAFETY: the caller vouches for the handles and the version.
    unsafe {
        match (has_wait_lists, role) {
            // On PoCL a barrier with a wait list displaces the barrier before it without waiting for
            // it. A marker does wait for it.
            (true, Role::Barrier) if count > 0 => {
                let mut both = std::ptr::null_mut();
                call!(clEnqueueMarkerWithWaitList(queue, count, waits, &mut both))?;
                let both = Owned::adopt_checked(both)?;
                call!(clEnqueueBarrierWithWaitList(queue, 1, &both.raw(), event))
            }
            (true, Role::Barrier) => {
                call!(clEnqueueBarrierWithWaitList(queue, count, waits, event))
            }
            (true, _) => call!(clEnqueueMarkerWithWaitList(queue, count, waits, event)),
            (false, _) => {
                if count > 0 {
                    call!(clEnqueueWaitForEvents(queue, count, waits))?;
                } else if role == Role::Barrier {
                    call!(clEnqueueBarrier(queue))?;
                }
                if event.is_null() {
                    Ok(())
                } else {
                    call!(clEnqueueMarker(queue, event))
                }
            }
        }
    }
}

fn fence_op(role: Role) -> impl Op {
    let name = if role == Role::Barrier {
        "barrier"
    } else {
        "marker"
    };
    let enqueue = move |at: &Slot<'_>| {
        // SAFETY: a slot's events are live, and its queue is the core's.
        unsafe {
            fence(
                role,
                at.core.has_wait_lists(),
                at.queue,
                at.wait_list(),
                at.event,
            )
        }
    };
    // SAFETY: the closure captures only `role`.
    unsafe { Call::new(name, enqueue) }
}

impl Queue {
    /// An event that completes after all commands so far, or, on a queue from [`Queue::after`] that
    /// runs out of order, after just those events.
    #[doc(alias = "clEnqueueMarkerWithWaitList", alias = "clEnqueueMarker")]
    #[track_caller]
    pub fn marker(&self) -> Result<Event> {
        Ok(self.mark()?)
    }

    /// Makes all later commands wait for what a [`Queue::marker`] would wait for.
    #[doc(alias = "clEnqueueBarrierWithWaitList")]
    #[doc(alias = "clEnqueueBarrier", alias = "clEnqueueWaitForEvents")]
    #[track_caller]
    pub fn barrier(&self) -> Result<()> {
        Ok(self.submit(&fence_op(Role::Barrier), [], Role::Barrier)?)
    }

    /// Lets other code, such as a C library, enqueue commands that take their place in the order.
    ///
    /// `memory` is a tuple like that of a launch: `&` for what is read, `&mut` for what is written.
    /// The commands that `enqueue` puts on the handle run after this crate's earlier commands on
    /// that memory and before its later ones, on whatever queue.
    ///
    /// ```
    /// # let queue = cl::Queue::new(&cl::Context::auto()?)?;
    /// use std::ptr::{null, null_mut};
    /// let x = cl::Buffer::from_slice(&queue, &[1u8, 2])?;
    /// let mut y = cl::Buffer::<u8>::zeros(&queue, 2)?;
    /// let (api, from, to) = (cl::sys::load().unwrap(), x.as_raw(), y.as_raw());
    /// let status = queue.external((&x, &mut y), |raw| {
    ///     // SAFETY: the handles are live, and both buffers have 2 bytes.
    ///     unsafe { api.clEnqueueCopyBuffer(raw, from, to, 0, 0, 2, 0, null(), null_mut()) }
    /// })?;
    /// assert_eq!(status.unwrap(), cl::sys::CL_SUCCESS);
    /// assert_eq!(y.to_vec(&queue)?, [1, 2]);
    /// # Ok::<(), cl::Error>(())
    /// ```
    #[track_caller]
    pub fn external<R>(
        &self,
        memory: impl Args,
        enqueue: impl FnOnce(cl_command_queue) -> R,
    ) -> Result<R> {
        let touches = touches_of(&memory);
        let touches = || touches.iter().map(|touch| touch.borrowed());
        let barrier = fence_op(Role::Barrier);
        // The other code goes straight to the driver, so what it follows has to be there.
        self.submit_with_event(&barrier, touches(), Role::Barrier)?
            .await_issue()?;
        let result = enqueue(self.as_raw());
        let after = self.without_waits();
        // With a wait list a barrier would not cover the other code's commands, so the first one
        // has none and the second enters the memory's history.
        if !self.core().in_order {
            after.submit(&barrier, [], Role::Upkeep)?;
        }
        after.submit(&barrier, touches(), Role::Upkeep)?;
        Ok(result)
    }

    /// Waits until the driver has every command that `touch` conflicts with.
    pub(crate) fn follow(&self, touch: TouchRef<'_>) -> Res<()> {
        self.submit_with_event(&fence_op(Role::Marker), [touch], Role::Host)?
            .await_issue()
            .map(drop)
    }

    pub(crate) fn mark(&self) -> Res<Event> {
        self.submit_with_event(&fence_op(Role::Marker), [], Role::Marker)
    }
}
