//! A launch of no work-items, which is nothing unless it is recorded.

use std::sync::Arc;

use super::Kernel;
use crate::base::error::Res;
use crate::runtime::Queue;
use crate::sched::{Dispatch, EnqueueArgs, KeptOp, Op, RecordArgs, Role, fence, record};

/// In a command buffer it keeps the numbers of the launches after it.
#[derive(Clone)]
struct EmptyLaunch(Kernel);

impl Kernel {
    pub(super) fn launch_nothing(&self, queue: &Queue) -> Res<()> {
        match queue.is_recording() {
            true => queue.submit(&EmptyLaunch(self.clone()), [], Role::Device),
            false => Ok(()),
        }
    }
}

impl Op for EmptyLaunch {
    fn name(&self) -> &str {
        self.0.name()
    }

    unsafe fn enqueue(&self, at: &EnqueueArgs<'_>) -> Res<()> {
        // SAFETY: the caller vouches for the queue and the events.
        unsafe {
            fence::marker(
                at.state.has_wait_lists(),
                at.queue,
                at.wait_list(),
                at.event,
            )
        }
    }

    unsafe fn record(&self, on: &RecordArgs<'_>) -> Res<Option<Dispatch>> {
        let on = &RecordArgs {
            handle: std::ptr::null_mut(),
            ..*on
        };
        // SAFETY: the caller vouches for the command buffer.
        unsafe { record!(on, clCommandBarrierWithWaitListKHR()) }.map(|()| None)
    }

    fn is_launch(&self) -> bool {
        true
    }

    fn keep(&self) -> KeptOp {
        Arc::new(self.clone())
    }
}
