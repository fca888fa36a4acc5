//! Commands that are recorded once and replayed many times.

mod mutable;
mod native;

use std::mem::take;
use std::sync::Arc;
use std::{fmt, ptr};

use cl_sys::*;

use self::native::Native;
use crate::base::error::{ErrorKind, Res, Result, fault};
use crate::device::Support;
use crate::device::query::source::{Answer, Source};
use crate::ffi::call;
use crate::runtime::Queue;
use crate::sched::{Call, EnqueueArgs, KeptCommand, Op, Role, Touch};

/// A sequence of launches, copies, fills and barriers that can be run many times. It holds what they use.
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

// Nothing in it changes while it is shared.
impl std::panic::RefUnwindSafe for Inner {}

impl Inner {
    /// Gives up the driver's command buffer, and `steps`, which it may have had.
    fn retire(&mut self, steps: impl Send + 'static) {
        // A replay may still be running, and the driver has no reference to the arguments of its launches.
        // So what holds those is dropped only when the commands so far have ended.
        if let Some(mut native) = self.native.take() {
            let arguments = (steps, native.take_arguments());
            drop(native);
            self.queue.owner().state().drop_after_commands(arguments);
        }
    }

    /// Puts each of the `new` steps at its position.
    fn replace(&mut self, mut new: Vec<(usize, KeptCommand)>) {
        new.iter_mut()
            .for_each(|(position, step)| std::mem::swap(step, &mut self.steps[*position]));
        let (old, Some(native)) = (new, &mut self.native) else {
            return;
        };
        let fault = match native.update(&self.steps, old.iter().map(|step| step.0)) {
            Ok(kept) => return self.queue.owner().state().drop_after_commands((old, kept)),
            Err(fault) => fault,
        };
        // A driver is asked for a mutable one only once that is needed. PoCL refuses a change while a replay is pending.
        let records_anew = !native.is_mutable() || fault.kind() != ErrorKind::Unsupported;
        self.retire((old, self.steps.clone()));
        if records_anew {
            self.native = Native::record_mutable(&self.queue, &self.steps);
        }
    }
}

impl Drop for Inner {
    fn drop(&mut self) {
        let steps = take(&mut self.steps);
        self.retire(steps);
    }
}

impl CommandBuffer {
    /// Records the commands that `commands` gives to its argument, without running them.
    ///
    /// Use that argument: a command given to `queue` itself runs at once, and is not recorded.
    /// Transfers to or from the host, wait lists and events cannot be recorded, and are an error.
    /// Buffers that are created meanwhile are initialised at once, not at each replay.
    #[doc(
        alias = "clCreateCommandBufferKHR",
        alias = "clFinalizeCommandBufferKHR",
        alias = "clCommandBarrierWithWaitListKHR",
        alias = "clCommandCopyBufferKHR",
        alias = "clCommandCopyBufferRectKHR",
        alias = "clCommandCopyBufferToImageKHR",
        alias = "clCommandCopyImageKHR",
        alias = "clCommandCopyImageToBufferKHR",
        alias = "clCommandFillBufferKHR",
        alias = "clCommandFillImageKHR",
        alias = "clCommandNDRangeKernelKHR",
        alias = "clCommandSVMMemFillKHR",
        alias = "clCommandSVMMemcpyKHR"
    )]
    #[track_caller]
    pub fn record(queue: &Queue, commands: impl FnOnce(&Queue) -> Result<()>) -> Result<Self> {
        let steps = queue.record(commands)?;
        let queue = queue.unscoped();
        // Whatever the driver has against it, the host can still replay.
        let native = Native::record(&queue, &steps, None).ok();
        Ok(Self(Arc::new(Inner {
            native,
            steps,
            queue,
        })))
    }

    /// Gives recorded launches other arguments or ranges, for the replays from now on. Does not wait.
    ///
    /// The launches that `commands` gives to its argument are checked as usual, and take the places of those from number
    /// `first` on, which have to be of kernels with the same names. Each recorded `run` or `launch` has a number, from 0. After an error
    /// nothing has changed, and a clone of `self` never does.
    ///
    /// If the driver cannot make the change, the host replays from then on.
    ///
    /// ```
    /// # let context = cl::Context::auto()?;
    /// # let queue = cl::Queue::new(&context)?;
    /// let source = "kernel void add(int n, global int *x) { x[get_global_id(0)] += n; }";
    /// let add = cl::Program::from_source(&context, source)?.kernel("add")?;
    /// let mut x = cl::Buffer::<i32>::zeros(&queue, 2)?;
    /// let mut step = cl::CommandBuffer::record(&queue, |queue| add.run(queue, 2, (1, &mut x)))?;
    /// step.replay(&queue)?;
    /// step.update(0, |queue| add.run(queue, 1, (10, &mut x)))?;
    /// step.replay(&queue)?;
    /// assert_eq!(x.to_vec(&queue)?, [11, 1]);
    /// # Ok::<(), cl::Error>(())
    /// ```
    #[doc(alias = "clUpdateMutableCommandsKHR")]
    #[track_caller]
    pub fn update(
        &mut self,
        first: usize,
        commands: impl FnOnce(&Queue) -> Result<()>,
    ) -> Result<()> {
        let Inner { steps, queue, .. } = &*self.0;
        let launches = || {
            steps
                .iter()
                .enumerate()
                .filter(|(_, step)| step.op.is_launch())
        };
        let (mut places, mut new) = (launches().skip(first), Vec::new());
        for step in queue.record(commands)? {
            let (name, number) = (step.op.name(), first.saturating_add(new.len()));
            let problem = match places.next() {
                _ if !step.op.is_launch() => {
                    format!("`{name}` is no launch, and only those can be updated")
                }
                None => format!(
                    "there is no launch {number} to update, as the command buffer has {}",
                    launches().count()
                ),
                Some((_, old)) if old.op.name() != name => {
                    format!(
                        "launch {number} of the command buffer is of `{}`, and cannot become one of `{name}`",
                        old.op.name()
                    )
                }
                Some((position, _)) => {
                    new.push((position, step));
                    continue;
                }
            };
            return Err(fault!(InvalidInput, "{problem}").into());
        }
        if new.is_empty() {
            return Ok(());
        }
        match Arc::get_mut(&mut self.0) {
            Some(inner) => inner.replace(new),
            // Clones and held replays keep what they have.
            None => {
                let (mut steps, queue) = (self.0.steps.clone(), self.0.queue.clone());
                new.into_iter()
                    .for_each(|(position, step)| steps[position] = step);
                let native =
                    (self.0.native.as_ref()).and_then(|_| Native::record_mutable(&queue, &steps));
                self.0 = Arc::new(Inner {
                    native,
                    steps,
                    queue,
                });
            }
        }
        Ok(())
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

    /// The driver's handle, valid until `self` is dropped or updated; null if the host replays it.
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
            Some(native) => Ok((native.raw, self.0.queue.state().device.functions()?)),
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

impl fmt::Debug for CommandBuffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let commands: Vec<&str> = self.0.steps.iter().map(|step| step.op.name()).collect();
        f.debug_struct("CommandBuffer")
            .field("commands", &commands)
            .field("native", &self.is_native())
            .finish()
    }
}
