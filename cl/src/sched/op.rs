//! A command as a value, which can be enqueued now, held back, or recorded.

use std::any::Any;
use std::ptr;
use std::sync::Arc;

use cl_sys::*;

use super::{QueueState, Verdict};
use crate::base::error::{Res, fault};
use crate::ffi::Owned;

/// Something that has to stay allocated while a device may use it.
pub(crate) type Keep = Arc<dyn Any + Send + Sync>;

/// An [`Op`] that owns all it needs.
pub(crate) type KeptOp = Arc<dyn Op + Send + Sync>;

/// The arguments that every `clEnqueue*` call shares.
pub(crate) struct EnqueueArgs<'a> {
    pub state: &'a QueueState,
    pub queue: cl_command_queue,
    pub blocking: cl_bool,
    pub count: cl_uint,
    pub waits: *const cl_event,
    pub event: *mut cl_event,
}

impl<'a> EnqueueArgs<'a> {
    /// With no wait list and no event.
    #[inline]
    pub(crate) fn bare(state: &'a QueueState, blocking: bool) -> Self {
        Self {
            state,
            queue: state.raw(),
            blocking: blocking.into(),
            count: 0,
            waits: ptr::null(),
            event: ptr::null_mut(),
        }
    }

    /// Calls `fill` with these arguments, and with an event of its own where a driver needs that.
    pub(crate) fn for_fill(&self, fill: impl FnOnce(&EnqueueArgs<'_>) -> Res<()>) -> Res<()> {
        if !self.event.is_null() || !self.state.device.quirks().fill_needs_event {
            return fill(self);
        }
        let mut event = ptr::null_mut();
        fill(&EnqueueArgs {
            event: &mut event,
            ..*self
        })?;
        // SAFETY: the call has given us a reference to its event.
        drop(unsafe { Owned::adopt_checked(event) });
        Ok(())
    }

    pub(crate) fn wait_list(&self) -> &[cl_event] {
        match self.count {
            0 => &[],
            // SAFETY: whoever makes `Self` gives it a list of `count` events that outlives it.
            count => unsafe { std::slice::from_raw_parts(self.waits, count as usize) },
        }
    }
}

/// The arguments that every `clCommand*KHR` call shares.
pub(crate) struct RecordArgs<'a> {
    pub state: &'a QueueState,
    pub functions: &'a Extensions,
    pub buffer: cl_command_buffer_khr,
    pub count: cl_uint,
    pub waits: *const cl_sync_point_khr,
    pub point: *mut cl_sync_point_khr,
    /// Null unless the command is a launch that may be changed later.
    pub handle: *mut cl_mutable_command_khr,
}

/// Calls a `clEnqueue*` function with the queue and the event arguments of a [`EnqueueArgs`].
///
/// `at => name(..)` calls an extension's.
macro_rules! enqueue {
    ($at:ident => $name:ident($($argument:expr),* $(,)?)) => {
        $at.state.device.functions().and_then(|functions| {
            $crate::ffi::call!(functions => $name($at.queue, $($argument,)* $at.count, $at.waits, $at.event))
        })
    };
    ($at:ident, $name:ident($($argument:expr),* $(,)?)) => {
        $crate::ffi::call!($name($at.queue, $($argument,)* $at.count, $at.waits, $at.event))
    };
}

/// Calls a `clCommand*KHR` function with the shared arguments of a [`RecordArgs`].
macro_rules! record {
    ($on:ident, $name:ident($($argument:expr),* $(,)?)) => {
        $crate::ffi::call!($on.functions => $name(
            $on.buffer,
            std::ptr::null_mut(),
            std::ptr::null(),
            $($argument,)*
            $on.count,
            $on.waits,
            $on.point,
            $on.handle,
        ))
    };
}
pub(crate) use {enqueue, record};

/// A launch as a driver has it.
pub(crate) struct Dispatch {
    pub kernel: cl_kernel,
    pub args: Vec<Argument>,
    /// The offset, the global and the local size. The last is empty if the driver chooses it.
    pub range: [Vec<usize>; 3],
    /// What keeps the arguments live, and is not held by the command.
    pub kept: Vec<Keep>,
}

#[derive(PartialEq)]
pub(crate) enum Argument {
    Value(Vec<u8>),
    Local(usize),
    Handle(*mut std::ffi::c_void),
    Svm(*mut std::ffi::c_void),
}

/// One driver command.
pub(crate) trait Op {
    /// The kernel's name, or what the command does.
    fn name(&self) -> &str;

    /// # Safety
    /// `at` is valid, and the memory that the command touches is live and prepared. The scheduler's
    /// lock is held, unless the command is a direct transfer.
    unsafe fn enqueue(&self, at: &EnqueueArgs<'_>) -> Res<()>;

    /// Whether it takes a ticket from its queue's [`Ledger`](super::Ledger).
    fn has_fault_record(&self) -> bool {
        false
    }

    /// Adds the command to a driver's command buffer. After an error it is replayed by the host.
    ///
    /// A launch gives its [dispatch](Op::dispatch), which has to live as long as the driver has it.
    ///
    /// # Safety
    /// As for [`Op::enqueue`].
    unsafe fn record(&self, _on: &RecordArgs<'_>) -> Res<Option<Dispatch>> {
        Err(fault!(
            Unsupported,
            "a driver cannot record `{}`",
            self.name()
        ))
    }

    /// Whether it is a launch that the user has asked for.
    fn is_launch(&self) -> bool {
        false
    }

    /// What [`Op::record`] would give the driver, if it is a launch of which a recording can be changed.
    ///
    /// The memory that it touches has been prepared under the scheduler's lock, which is still held.
    fn dispatch(&self) -> Option<Dispatch> {
        None
    }

    /// A copy that outlives the caller's borrows.
    fn keep(&self) -> KeptOp;

    /// What to hold until the command is complete.
    fn payload(&self) -> Option<Keep> {
        None
    }

    /// Where the command says that it failed, if its driver cannot know.
    fn verdict(&self) -> Option<Verdict> {
        None
    }
}

/// An [`Op`] made of closures.
#[derive(Clone)]
pub(crate) struct Call<E, R = fn(&RecordArgs<'_>) -> Res<()>> {
    name: &'static str,
    enqueue: E,
    record: R,
    payload: Option<Keep>,
}

// SAFETY: `Call::new` lets the closures capture only what any thread may use.
unsafe impl<E, R> Send for Call<E, R> {}
// SAFETY: as for `Send`.
unsafe impl<E, R> Sync for Call<E, R> {}

impl<E: Fn(&EnqueueArgs<'_>) -> Res<()>> Call<E> {
    /// # Safety
    /// `enqueue` captures only `Send + Sync` values and raw handles or pointers, and is sound to call
    /// from any thread while the memory that is submitted with it, and the payload, live.
    pub(crate) unsafe fn new(name: &'static str, enqueue: E) -> Self {
        let record =
            |_: &RecordArgs<'_>| Err(fault!(Unsupported, "a driver cannot record this command"));
        Self {
            name,
            enqueue,
            record,
            payload: None,
        }
    }

    /// # Safety
    /// As for [`Call::new`].
    pub(crate) unsafe fn recordable<R: Fn(&RecordArgs<'_>) -> Res<()>>(
        self,
        record: R,
    ) -> Call<E, R> {
        Call {
            name: self.name,
            enqueue: self.enqueue,
            record,
            payload: self.payload,
        }
    }

    pub(crate) fn holding(self, payload: Keep) -> Self {
        Self {
            payload: Some(payload),
            ..self
        }
    }
}

impl<E, R> Op for Call<E, R>
where
    E: Fn(&EnqueueArgs<'_>) -> Res<()> + Clone + 'static,
    R: Fn(&RecordArgs<'_>) -> Res<()> + Clone + 'static,
{
    fn name(&self) -> &str {
        self.name
    }

    #[inline]
    unsafe fn enqueue(&self, at: &EnqueueArgs<'_>) -> Res<()> {
        (self.enqueue)(at)
    }

    unsafe fn record(&self, on: &RecordArgs<'_>) -> Res<Option<Dispatch>> {
        (self.record)(on).map(|()| None)
    }

    fn keep(&self) -> KeptOp {
        Arc::new(self.clone())
    }

    #[inline]
    fn payload(&self) -> Option<Keep> {
        self.payload.clone()
    }
}
