//! Commands that are recorded once and replayed many times.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::{fmt, ptr};

use cl_sys::*;

use crate::error::{Res, Result, fault};
use crate::ffi::{call, pointer};
use crate::flags::DeviceType;
use crate::kernel::drop_after_commands;
use crate::order::{Call, KeptOp, Role, Slot, Tape, Touch};
use crate::program::driver::Driver;
use crate::query::source::{Answer, Source};
use crate::queue::Queue;
use crate::support::Support;
use crate::sync::lock;
use crate::version::Version;

const EXTENSION: &str = "cl_khr_command_buffer";
/// The revisions whose functions have the registry's signatures: 0.9.5 added a parameter to each.
const REVISIONS: Range<Version> = Version::new(0, 9, 5)..Version::new(2, 0, 0);
/// From here on a replay may follow one that is still running, without a flag.
const QUEUES_UP: Version = Version::new(0, 9, 8);

struct Step {
    op: KeptOp,
    touches: Vec<Touch>,
    role: Role,
}

/// The steps so far. A clone of the recording queue may outlive the recording, so it gets closed.
pub(crate) struct Recording(Mutex<Option<Vec<Step>>>);

impl Recording {
    pub(crate) fn add(&self, op: KeptOp, touches: Vec<Touch>, role: Role) -> Res<()> {
        let role = if matches!(role, Role::Marker | Role::Barrier) {
            role
        } else {
            Role::Replay
        };
        match &mut *lock(&self.0) {
            Some(steps) => {
                steps.push(Step { op, touches, role });
                Ok(())
            }
            None => Err(fault!(
                InvalidInput,
                "this queue belongs to a recording that has ended"
            )),
        }
    }
}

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
    steps: Vec<Step>,
    /// One for each allocation.
    touches: Vec<Touch>,
    queue: Queue,
}

// Nothing in it changes once it is recorded.
impl std::panic::RefUnwindSafe for Inner {}

impl Drop for Inner {
    fn drop(&mut self) {
        // A driver's command buffer outlives its release while it runs, but has no reference to the
        // arguments of its launches.
        if let Some(native) = self.native.take() {
            drop(native);
            drop_after_commands(self.queue.owner(), std::mem::take(&mut self.steps));
        }
    }
}

/// A driver's command buffer.
struct Native {
    raw: cl_command_buffer_khr,
    queue: Queue,
}

// SAFETY: the handle belongs to no thread.
unsafe impl Send for Native {}
// SAFETY: once recorded it is only queried, and enqueued under the context's lock.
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
        let queue = queue.unscoped();
        let recording = Arc::new(Recording(Mutex::new(Some(Vec::new()))));
        let result =
            commands(&queue.scoped(|scope| scope.recording = Some(Arc::clone(&recording))));
        let steps = lock(&recording.0).take().unwrap_or_default();
        result?;
        Ok(Self::new(queue, steps))
    }

    fn new(queue: Queue, steps: Vec<Step>) -> Self {
        let mut merged = BTreeMap::<usize, Touch>::new();
        for Touch { memory, usage } in steps.iter().flat_map(|step| &step.touches) {
            merged
                .entry(memory.id)
                .or_insert_with(|| memory.touch(false).keep())
                .usage
                .write |= usage.write;
        }
        let touches: Vec<Touch> = merged.into_values().collect();
        // Only an in-order queue keeps replays apart, and a timeline wants to see each command.
        let suits = queue.core().in_order
            && queue.core().track.is_none()
            && !touches.is_empty()
            && touches.iter().all(|touch| touch.memory.as_svm().is_none());
        // Whatever the driver has against it, the host can still replay.
        let native = suits.then(|| Native::record(&queue, &steps).ok()).flatten();
        Self(Arc::new(Inner {
            native,
            steps,
            touches,
            queue,
        }))
    }

    /// Runs the commands on `queue`, whose device is the one they were recorded for. Does not wait.
    ///
    /// They are ordered like any others. It is an error if memory that they use is mapped.
    #[doc(alias = "clEnqueueCommandBufferKHR")]
    #[track_caller]
    pub fn replay(&self, queue: &Queue) -> Result<()> {
        let Inner {
            native,
            steps,
            touches,
            queue: own,
        } = &*self.0;
        queue
            .owner()
            .require_same(own.owner(), "the command buffer")?;
        if queue.core().device != own.core().device {
            let name = &own.core().device.facts().name;
            return Err(fault!(
                InvalidInput,
                "the command buffer was recorded for another device, `{name}`"
            )
            .into());
        }
        if touches.iter().any(|touch| touch.memory.is_mapped()) {
            return Err(fault!(
                InvalidInput,
                "the command buffer uses memory that is mapped: drop the mapping first"
            )
            .into());
        }
        if native.is_some()
            && queue == own
            && queue.scope().is_none_or(|scope| scope.recording.is_none())
        {
            let this = self.clone();
            // SAFETY: the closure holds the finalised command buffer, which holds all that it uses.
            let op = unsafe {
                Call::new(
                    "command buffer",
                    move |at: &Slot<'_>| call!(at.core.device.functions()? => clEnqueueCommandBufferKHR(0, ptr::null_mut(), this.as_raw(), at.count, at.waits, at.event)),
                )
            };
            return Ok(queue.submit(&op, touches.iter().map(Touch::borrowed), Role::Replay)?);
        }
        for step in steps {
            queue.submit(
                &step.op,
                step.touches.iter().map(Touch::borrowed),
                step.role,
            )?;
        }
        Ok(())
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
            Some(native) => Ok((native.raw, native.queue.core().device.functions()?)),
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
        self.0.queue.core().support()
    }
}

impl Native {
    fn record(queue: &Queue, steps: &[Step]) -> Res<Self> {
        let core = queue.core();
        core.support()
            .require_extension("a driver's command buffer", EXTENSION)?;
        let offered = core.device.extensions_with_version()?;
        let revision = offered
            .iter()
            .find(|extension| extension.name == EXTENSION)
            .map(|extension| extension.version);
        let Some(revision) = revision.filter(|revision| REVISIONS.contains(revision)) else {
            return Err(fault!(
                Unsupported,
                "the driver's revision of {EXTENSION} has other signatures"
            ));
        };
        if Driver::of(&core.context)? == Driver::Intel
            && core.device.device_type()?.contains(DeviceType::CPU)
            && steps
                .iter()
                .any(|step| step.role == Role::Replay && !step.op.is_launch())
        {
            return Err(fault!(
                Unsupported,
                "Intel's CPU driver never frees the memory of a replayed fill"
            ));
        }
        let functions = core.device.functions()?;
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
        let raw =
            unsafe { pointer!(functions => clCreateCommandBufferKHR(1, &core.raw(), properties))? };
        let native = Self {
            raw,
            queue: queue.clone(),
        };
        {
            let _order = core.context.order()?;
            let mut previous: Option<cl_sync_point_khr> = None;
            // A chain leaves a fence nothing to add.
            for step in steps.iter().filter(|step| step.role == Role::Replay) {
                let mut point = 0;
                let (count, waits) = previous
                    .as_ref()
                    .map_or((0, ptr::null()), |point| (1, ptr::from_ref(point)));
                // SAFETY: the tape is valid, the step holds its memory, and the lock is held.
                unsafe {
                    step.op.record(&Tape {
                        core,
                        functions,
                        buffer: raw,
                        count,
                        waits,
                        point: &mut point,
                    })?
                };
                previous = Some(point);
            }
        }
        // SAFETY: the command buffer is live, and no other thread has it.
        unsafe { call!(functions => clFinalizeCommandBufferKHR(raw))? };
        Ok(native)
    }
}

impl Drop for Native {
    fn drop(&mut self) {
        if let Ok(functions) = self.queue.core().device.functions() {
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
