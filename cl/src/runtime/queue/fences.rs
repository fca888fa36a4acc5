//! Markers and barriers.

use std::sync::Arc;

use cl_sys::cl_command_queue;

use super::Queue;
use crate::base::error::{Res, Result};
use crate::runtime::Event;
use crate::sched::{Call, EnqueueArgs, EventState, Op, RecordArgs, Role, Touch, fence, record};

fn marker() -> impl Op {
    // SAFETY: the closure captures nothing, and whoever calls it vouches for the queue and the events.
    unsafe {
        Call::new("marker", |at: &EnqueueArgs<'_>| {
            fence::marker(
                at.state.has_wait_lists(),
                at.queue,
                at.wait_list(),
                at.event,
            )
        })
    }
}

fn barrier() -> impl Op {
    // SAFETY: as in `marker`.
    unsafe {
        Call::new("barrier", |at: &EnqueueArgs<'_>| {
            fence::barrier(
                at.state.has_wait_lists(),
                at.queue,
                at.wait_list(),
                at.event,
            )
        })
        .recordable(|on: &RecordArgs<'_>| record!(on, clCommandBarrierWithWaitListKHR()))
    }
}

impl Queue {
    /// An event that completes after all commands so far, or, on a queue from [`Queue::after`] that
    /// runs out of order, after just those events.
    #[doc(alias = "clEnqueueMarkerWithWaitList", alias = "clEnqueueMarker")]
    #[track_caller]
    pub fn marker(&self) -> Result<Event> {
        Ok(Event(self.mark()?))
    }

    /// Makes all later commands wait for what a [`Queue::marker`] would wait for.
    #[doc(alias = "clEnqueueBarrierWithWaitList")]
    #[doc(alias = "clEnqueueBarrier", alias = "clEnqueueWaitForEvents")]
    #[track_caller]
    pub fn barrier(&self) -> Result<()> {
        Ok(self.submit(&barrier(), [], Role::Barrier)?)
    }

    /// Lets `enqueue` give the driver commands of its own, which use the memory in `touches`.
    pub(crate) fn between_barriers<R>(
        &self,
        touches: &[Touch<'_>],
        enqueue: impl FnOnce(cl_command_queue) -> R,
    ) -> Res<R> {
        let (touches, barrier) = (|| touches.iter().cloned(), barrier());
        // The other code goes straight to the driver, so what it follows has to be there.
        self.submit_with_event(&barrier, touches(), Role::Barrier)?
            .await_issue()?;
        let result = enqueue(self.as_raw());
        let after = self.without_waits();
        // With a wait list a barrier would not cover the other code's commands, so the first one
        // has none and the second enters the memory's history.
        if !self.state().in_order {
            after.submit(&barrier, [], Role::Upkeep)?;
        }
        after.submit(&barrier, touches(), Role::Upkeep)?;
        Ok(result)
    }

    /// Waits until the driver has every command that `touch` conflicts with.
    pub(crate) fn follow(&self, touch: Touch<'_>, role: Role) -> Res<()> {
        self.submit_with_event(&marker(), [touch], role)?
            .await_issue()
            .map(drop)
    }

    pub(crate) fn mark(&self) -> Res<Arc<EventState>> {
        self.submit_with_event(&marker(), [], Role::Marker)
    }
}
