//! A command as a value, which can be enqueued now, held back, or recorded.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

use cl_sys::*;

use crate::error::{Res, fault};
use crate::event::Verdict;
use crate::memory::Memory;
use crate::queue::Core;

/// Something that has to stay allocated while a device may use it.
pub(crate) type Keep = Arc<dyn Any + Send + Sync>;

/// An [`Op`] that owns all it needs.
pub(crate) type KeptOp = Arc<dyn Op + Send + Sync>;

/// The arguments that every `clEnqueue*` call shares.
pub(crate) struct Slot<'a> {
    pub core: &'a Core,
    pub queue: cl_command_queue,
    pub blocking: cl_bool,
    pub count: cl_uint,
    pub waits: *const cl_event,
    pub event: *mut cl_event,
}

impl Slot<'_> {
    pub(crate) fn wait_list(&self) -> &[cl_event] {
        match self.count {
            0 => &[],
            // SAFETY: whoever makes a slot gives it a list of `count` events that outlives it.
            count => unsafe { std::slice::from_raw_parts(self.waits, count as usize) },
        }
    }
}

/// The arguments that every `clCommand*KHR` call shares.
pub(crate) struct Tape<'a> {
    pub core: &'a Core,
    pub functions: &'a Extensions,
    pub buffer: cl_command_buffer_khr,
    pub count: cl_uint,
    pub waits: *const cl_sync_point_khr,
    pub point: *mut cl_sync_point_khr,
}

/// Calls a `clEnqueue*` function with the queue and the event arguments of a [`Slot`].
macro_rules! enqueue {
    ($at:ident, $name:ident($($argument:expr),* $(,)?)) => {
        $crate::ffi::call!($name($at.queue, $($argument,)* $at.count, $at.waits, $at.event))
    };
}

/// Calls a `clCommand*KHR` function with the shared arguments of a [`Tape`].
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
            std::ptr::null_mut(),
        ))
    };
}
pub(crate) use {enqueue, record};

/// One driver command.
pub(crate) trait Op {
    /// The kernel's name, or what the command does.
    fn name(&self) -> &str;

    /// # Safety
    /// The slot is valid, the memory that the command touches is live, and the context's lock is
    /// held unless the call blocks.
    unsafe fn enqueue(&self, at: &Slot<'_>) -> Res<()>;

    /// Adds the command to a driver's command buffer. After an error it is replayed by the host.
    ///
    /// # Safety
    /// As for [`Op::enqueue`].
    unsafe fn record(&self, _on: &Tape<'_>) -> Res<()> {
        Err(fault!(
            Unsupported,
            "a driver cannot record `{}`",
            self.name()
        ))
    }

    /// Whether it runs an OpenCL kernel.
    fn is_launch(&self) -> bool {
        false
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

impl Op for KeptOp {
    fn name(&self) -> &str {
        (**self).name()
    }

    unsafe fn enqueue(&self, at: &Slot<'_>) -> Res<()> {
        // SAFETY: the caller's promises are passed on.
        unsafe { (**self).enqueue(at) }
    }

    fn is_launch(&self) -> bool {
        (**self).is_launch()
    }

    fn keep(&self) -> KeptOp {
        Arc::clone(self)
    }

    fn payload(&self) -> Option<Keep> {
        (**self).payload()
    }
}

/// An [`Op`] made of closures.
#[derive(Clone)]
pub(crate) struct Call<E, R = fn(&Tape<'_>) -> Res<()>> {
    name: &'static str,
    enqueue: E,
    record: R,
    payload: Option<Keep>,
}

// SAFETY: `Call::new` lets the closures capture only what any thread may use.
unsafe impl<E, R> Send for Call<E, R> {}
// SAFETY: as for `Send`.
unsafe impl<E, R> Sync for Call<E, R> {}

impl<E: Fn(&Slot<'_>) -> Res<()>> Call<E> {
    /// # Safety
    /// `enqueue` captures only `Send + Sync` values and raw handles or pointers, and is sound to call
    /// from any thread while the memory that is submitted with it, and the payload, live.
    pub(crate) unsafe fn new(name: &'static str, enqueue: E) -> Self {
        let record = |_: &Tape<'_>| Err(fault!(Unsupported, "a driver cannot record this command"));
        Self {
            name,
            enqueue,
            record,
            payload: None,
        }
    }

    /// # Safety
    /// As for [`Call::new`].
    pub(crate) unsafe fn recordable<R: Fn(&Tape<'_>) -> Res<()>>(self, record: R) -> Call<E, R> {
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
    E: Fn(&Slot<'_>) -> Res<()> + Clone + 'static,
    R: Fn(&Tape<'_>) -> Res<()> + Clone + 'static,
{
    fn name(&self) -> &str {
        self.name
    }

    #[inline]
    unsafe fn enqueue(&self, at: &Slot<'_>) -> Res<()> {
        (self.enqueue)(at)
    }

    unsafe fn record(&self, on: &Tape<'_>) -> Res<()> {
        (self.record)(on)
    }

    fn keep(&self) -> KeptOp {
        Arc::new(self.clone())
    }

    #[inline]
    fn payload(&self) -> Option<Keep> {
        self.payload.clone()
    }
}

/// How a command uses the bytes of one allocation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Usage {
    pub bytes: Range<usize>,
    pub write: bool,
    /// Whether it goes through a sub-buffer.
    pub apart: bool,
}

pub(crate) fn overlap(a: &Range<usize>, b: &Range<usize>) -> bool {
    a.start < b.end && b.start < a.end
}

impl Usage {
    /// Whether one has to wait for the other.
    ///
    /// Drivers move whole objects between devices, so OpenCL allows a write beside another use only
    /// through sub-buffers that do not overlap.
    pub(crate) fn conflicts(&self, other: &Self) -> bool {
        (self.write || other.write)
            && (!(self.apart && other.apart) || overlap(&self.bytes, &other.bytes))
    }

    /// Whether whatever conflicts with `other` conflicts with `self` too.
    pub(crate) fn covers(&self, other: &Self) -> bool {
        let contains = self.bytes.start <= other.bytes.start && other.bytes.end <= self.bytes.end;
        (self.write || !other.write) && (!self.apart || (other.apart && contains))
    }
}

/// A command's use of memory. `M` is a reference at first, and an owner once the command is kept.
#[derive(Clone)]
pub(crate) struct Touch<M = Arc<Memory>> {
    pub memory: M,
    pub usage: Usage,
}

pub(crate) type TouchRef<'a> = Touch<&'a Arc<Memory>>;

impl TouchRef<'_> {
    pub(crate) fn keep(self) -> Touch {
        Touch {
            memory: Arc::clone(self.memory),
            usage: self.usage,
        }
    }
}

impl Touch {
    pub(crate) fn borrowed(&self) -> TouchRef<'_> {
        Touch {
            memory: &self.memory,
            usage: self.usage.clone(),
        }
    }

    pub(crate) fn conflicts(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.memory, &other.memory) && self.usage.conflicts(&other.usage)
    }
}

/// What a command is to the scheduler.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// Work on the device alone, which may be recorded.
    Device,
    /// Reads or writes host memory, so it cannot be recorded.
    Host,
    /// As `Host`, and allowed while another part of the memory is mapped.
    Map,
    /// With no wait list, waits for everything before it on its queue.
    Marker,
    /// As `Marker`, and everything after it waits for it.
    Barrier,
    /// Initialises or unmaps memory. It must happen, so it ignores wait lists and recordings, and
    /// goes ahead of held commands: none of them can touch this memory.
    Upkeep,
    /// From a command buffer, which holds no borrow of its memory.
    Replay,
}
