//! Commands that are recorded once and replayed many times.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::mem::take;
use std::sync::Arc;
use std::{fmt, ptr};

use cl_sys::*;

use crate::base::error::{Res, Result, fault};
use crate::device::Support;
use crate::device::query::source::{Answer, Source};
use crate::ffi::{call, list, pointer};
use crate::runtime::Queue;
use crate::sched::{
    Call, EnqueueArgs, Keep, KeptCommand, Op, RecordArgs, Resource, Role, Touch, Usage,
};
use crate::types::version::Version;

const EXTENSION: &str = "cl_khr_command_buffer";
/// The revisions whose functions are known to have the registry's signatures. The extension is experimental, and
/// 0.9.5 added a parameter to each. The specification's history vouches for those up to 0.9.8, and Intel's CPU
/// driver has run 1.0.0.
const REVISIONS: [Version; 5] = [
    Version::new(0, 9, 5),
    Version::new(0, 9, 6),
    Version::new(0, 9, 7),
    Version::new(0, 9, 8),
    Version::new(1, 0, 0),
];
/// From here on a replay may follow one that is still running, without a flag.
const QUEUES_UP: Version = Version::new(0, 9, 8);

/// A sequence of launches, copies and fills that can be run many times. It holds what they use.
///
/// A driver with `cl_khr_command_buffer` replays it as one command. Elsewhere the host enqueues the
/// commands again, with the same results.
///
/// ```
/// # let queue = cl::Queue::new(&cl::Context::auto()?)?;
/// let mut input = cl::Buffer::<u8>::zeros(&queue, 2)?;
/// let mut output = cl::Buffer::<u8>::zeros(&queue, 2)?;
/// let copy = cl::CommandBuffer::record(&queue, |queue| output.copy_from(queue, &input))?;
/// input.write(&queue, &[1, 2])?;
/// copy.replay(&queue)?;
/// assert_eq!(output.to_vec(&queue)?, [1, 2]);
/// # Ok::<(), cl::Error>(())
/// ```
#[derive(Clone)]
#[doc(alias = "cl_command_buffer_khr", alias = "clReleaseCommandBufferKHR")]
pub struct CommandBuffer(Arc<Inner>);

struct Inner {
    native: Option<Native>,
    steps: Vec<KeptCommand>,
    queue: Queue,
}

// Nothing in it changes once it is recorded.
impl std::panic::RefUnwindSafe for Inner {}

impl Drop for Inner {
    fn drop(&mut self) {
        // A replay may still be running, and the driver has no reference to the arguments of its launches.
        // So what holds those is dropped only when the commands so far have ended.
        if let Some(mut native) = self.native.take() {
            let arguments = (
                take(&mut self.steps),
                take(&mut native.kept),
                take(&mut native.memory),
            );
            drop(native);
            self.queue.owner().state().drop_after_commands(arguments);
        }
    }
}

/// A driver's command buffer.
struct Native {
    raw: cl_command_buffer_khr,
    queue: Queue,
    /// Each range that a step uses.
    memory: Vec<(Box<dyn Resource>, Usage)>,
    /// See [`RecordArgs::kept`].
    kept: Vec<Keep>,
}

// SAFETY: the handle belongs to no thread.
unsafe impl Send for Native {}
// SAFETY: once recorded it is only queried, and enqueued under the scheduler's lock.
unsafe impl Sync for Native {}

impl CommandBuffer {
    /// Records the commands that `commands` gives to its argument, without running them.
    ///
    /// Use that argument: a command given to `queue` itself runs at once, and is not recorded.
    /// Transfers to or from the host, wait lists and events cannot be recorded, and are an error.
    /// Buffers that are created meanwhile are initialised at once, not at each replay.
    #[doc(
        alias = "clCreateCommandBufferKHR",
        alias = "clFinalizeCommandBufferKHR",
        alias = "clCommandCopyBufferKHR",
        alias = "clCommandCopyBufferRectKHR",
        alias = "clCommandCopyBufferToImageKHR",
        alias = "clCommandCopyImageKHR",
        alias = "clCommandCopyImageToBufferKHR",
        alias = "clCommandFillBufferKHR",
        alias = "clCommandFillImageKHR",
        alias = "clCommandNDRangeKernelKHR"
    )]
    #[track_caller]
    pub fn record(queue: &Queue, commands: impl FnOnce(&Queue) -> Result<()>) -> Result<Self> {
        let steps = queue.record(commands)?;
        let queue = queue.unscoped();
        // Whatever the driver has against it, the host can still replay.
        let native = Native::record(&queue, &steps).ok();
        Ok(Self(Arc::new(Inner {
            native,
            steps,
            queue,
        })))
    }

    /// Runs the commands on `queue`, whose device is the one they were recorded for. Does not wait.
    ///
    /// They are ordered like any others, and no other thread's command comes between them.
    ///
    /// It is an error if memory that they use is mapped. A replay borrows nothing, so it cannot tell a
    /// forgotten mapping from a live one: that ends with any other command on the memory, or when its
    /// owner is dropped.
    #[doc(alias = "clEnqueueCommandBufferKHR")]
    #[track_caller]
    pub fn replay(&self, queue: &Queue) -> Result<()> {
        let Inner {
            native,
            steps,
            queue: own,
        } = &*self.0;
        queue
            .owner()
            .require_same(own.owner(), "the command buffer")?;
        if queue.state().device != own.state().device {
            let name = &own.state().device.facts().name;
            return Err(fault!(
                InvalidInput,
                "the command buffer was recorded for another device, `{name}`"
            )
            .into());
        }
        let Some(native) = native
            .as_ref()
            .filter(|_| queue == own && !queue.is_recording())
        else {
            let steps = steps
                .iter()
                .map(|step| (&*step.op as &dyn Op, step.touches().collect(), step.role));
            return Ok(queue.submit_together(steps)?);
        };
        let this = self.clone();
        let enqueue = move |at: &EnqueueArgs<'_>| {
            let (raw, functions) = this.native()?;
            // SAFETY: the command buffer is finalised, and was recorded for the queue of `at`.
            unsafe {
                call!(functions => clEnqueueCommandBufferKHR(0, ptr::null_mut(), raw, at.count, at.waits, at.event))
            }
        };
        // SAFETY: the closure holds the command buffer, which holds all that it uses.
        let op = unsafe { Call::new("command buffer", enqueue) };
        let touches = native.memory.iter().map(|(memory, usage)| Touch {
            memory: &**memory,
            usage: usage.clone(),
        });
        Ok(queue.submit(&op, touches, Role::Replay)?)
    }

    /// Whether the driver replays it, rather than the host.
    pub fn is_native(&self) -> bool {
        self.0.native.is_some()
    }

    /// The driver's handle, valid while `self` lives; null if the host replays it.
    pub fn as_raw(&self) -> cl_command_buffer_khr {
        self.0
            .native
            .as_ref()
            .map_or(ptr::null_mut(), |native| native.raw)
    }

    /// The driver's handle, with a reference for the caller to release. An error if the host replays it.
    ///
    /// The handle does not keep the arguments of its launches alive: keep a clone of `self` while it is used.
    #[doc(alias = "clRetainCommandBufferKHR")]
    #[track_caller]
    pub fn into_raw(self) -> Result<cl_command_buffer_khr> {
        let (raw, functions) = self.native()?;
        // SAFETY: `self` keeps the command buffer live.
        unsafe { call!(functions => clRetainCommandBufferKHR(raw))? };
        Ok(raw)
    }

    fn native(&self) -> Res<(cl_command_buffer_khr, &Extensions)> {
        match &self.0.native {
            Some(native) => Ok((native.raw, native.queue.state().device.functions()?)),
            None => Err(fault!(
                Unsupported,
                "the host replays this command buffer, so the driver has no object for it"
            )),
        }
    }
}

impl Source<info::CommandBufferInfoKhr> for CommandBuffer {
    type Extra<'a> = ();

    unsafe fn fetch(&self, (): (), query: cl_uint, answer: Answer) -> Res<()> {
        let (
            (raw, functions),
            Answer {
                size,
                value,
                size_ret,
            },
        ) = (self.native()?, answer);
        // SAFETY: `self` keeps the command buffer live, and the caller vouches for `answer`.
        unsafe { call!(functions => clGetCommandBufferInfoKHR(raw, query, size, value, size_ret)) }
    }

    fn support(&self) -> &Support {
        self.0.queue.state().support()
    }
}

impl Native {
    fn record(queue: &Queue, steps: &[KeptCommand]) -> Res<Self> {
        let state = queue.state();
        // The driver runs the steps in a chain, which leaves a fence nothing to add.
        let steps = || steps.iter().filter(|step| !step.role.is_fence());
        // Only an in-order queue keeps replays apart, and a timeline wants to see each command.
        if !state.in_order
            || state.observer.is_some()
            || steps().all(|step| step.touches().next().is_none())
        {
            return Err(fault!(Unsupported, "the host replays this command buffer"));
        }
        state
            .support()
            .require_extension("a driver's command buffer", EXTENSION)?;
        let offered = state.device.extensions_with_version()?;
        let revision = offered
            .iter()
            .find(|extension| extension.name == EXTENSION)
            .map(|extension| extension.version);
        let Some(revision) = revision.filter(|revision| REVISIONS.contains(revision)) else {
            return Err(fault!(
                Unsupported,
                "the driver's revision of {EXTENSION} may have other signatures"
            ));
        };
        if state.device.quirks().replayed_fill_leaks && !steps().all(|step| step.op.is_launch()) {
            return Err(fault!(
                Unsupported,
                "this driver records only launches well"
            ));
        }
        let functions = state.device.functions()?;
        let simultaneous = [
            CL_COMMAND_BUFFER_FLAGS_KHR as _,
            CL_COMMAND_BUFFER_SIMULTANEOUS_USE_KHR,
            0,
        ];
        let properties = if revision < QUEUES_UP {
            simultaneous.as_ptr()
        } else {
            ptr::null()
        };
        // SAFETY: the queue is live, the driver has these signatures, and the list is null or ends in 0.
        let raw = unsafe {
            pointer!(functions => clCreateCommandBufferKHR(1, &state.raw(), properties))?
        };
        let mut native = Self {
            raw,
            queue: queue.clone(),
            memory: memory_of(steps()),
            kept: Vec::new(),
        };
        let (kept, mut previous) = (RefCell::default(), None::<cl_sync_point_khr>);
        for step in steps() {
            let mut scheduler = state.context.scheduler()?;
            step.touches()
                .for_each(|touch| touch.prepare(&mut scheduler));
            let mut point = 0;
            let on = RecordArgs {
                state,
                functions,
                buffer: raw,
                count: previous.is_some().into(),
                waits: list(previous.as_slice()),
                point: &mut point,
                kept: &kept,
            };
            // SAFETY: `on` is valid, the step holds its memory, and that is prepared under the lock.
            unsafe { step.op.record(&on)? };
            previous = Some(point);
        }
        native.kept = kept.take();
        // SAFETY: the command buffer is live, and no other thread has it.
        unsafe { call!(functions => clFinalizeCommandBufferKHR(raw))? };
        Ok(native)
    }
}

/// Each range that `steps` use, once. To the driver a replay is one command on their whole allocations.
fn memory_of<'a>(steps: impl Iterator<Item = &'a KeptCommand>) -> Vec<(Box<dyn Resource>, Usage)> {
    let mut merged = BTreeMap::new();
    for Touch { memory, usage } in steps.flat_map(KeptCommand::touches) {
        let first = || {
            (
                memory.keep(),
                Usage {
                    isolated: false,
                    ..usage.clone()
                },
            )
        };
        let key = (memory.tracking().id, usage.bytes.start, usage.bytes.end);
        let (_, all) = merged.entry(key).or_insert_with(first);
        all.write |= usage.write;
    }
    merged.into_values().collect()
}

impl Drop for Native {
    fn drop(&mut self) {
        if let Ok(functions) = self.queue.state().device.functions() {
            // SAFETY: `self` owns this reference. The driver keeps the object until its replays end.
            let _ = unsafe { call!(functions => clReleaseCommandBufferKHR(self.raw)) };
        }
    }
}

impl fmt::Debug for CommandBuffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let commands: Vec<&str> = self.0.steps.iter().map(|step| step.op.name()).collect();
        f.debug_struct("CommandBuffer")
            .field("commands", &commands)
            .field("native", &self.is_native())
            .finish()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_registry_has_one_of_the_accepted_revisions() {
        let (major, minor, patch) = cl_sys::extension_revision(super::EXTENSION).unwrap();
        assert!(super::REVISIONS.contains(&crate::Version::new(major, minor, patch)));
    }
}
