//! One call of an algorithm, and what a context keeps between calls: programs and memory.

use std::collections::HashMap;
use std::panic::Location;
use std::sync::{Arc, Mutex, OnceLock};

use bytemuck::Pod;

use super::code::{Code, Function};
use super::program::{Built, Key, build};
use super::tuning::{Family, Shape, Tuning};
use crate::base::error::{Res, Result, fault};
use crate::base::sync::lock;
use crate::device::Device;
use crate::flags::MemFlags;
use crate::kernel::NdRange;
use crate::kernel::checked::host::{HostArgs, HostLaunch};
use crate::memory::Window;
use crate::memory::buffer::{Buffer, BufferPool};
use crate::runtime::{Context, Queue};
use crate::sched::Witness;
use crate::types::version::Version;

/// The part of a device's memory that is kept for reuse.
const IDLE_SHARE: u64 = 8;
/// Past this many programs for a device, all are dropped. Only text that changes with each call gets there.
const MOST_PROGRAMS: usize = 1024;
/// The longest input.
const MOST_ROWS: u64 = 1 << 48;

struct Shared {
    /// It does not keep this alive.
    context: Context,
    pool: BufferPool,
    /// One for each of the context's devices.
    devices: Vec<OnceLock<Arc<Programs>>>,
}

struct Programs {
    tuning: Tuning,
    built: Mutex<HashMap<Key, Arc<Built>>>,
}

impl Shared {
    fn of(context: &Context) -> Res<Arc<Self>> {
        Ok(context.cached(|context| {
            let sizes: Result<Vec<u64>> = context
                .members()
                .iter()
                .map(Device::global_mem_size)
                .collect();
            let idle = sizes?.into_iter().min().unwrap_or(0) / IDLE_SHARE;
            Ok(Self {
                context: context.clone(),
                pool: BufferPool::new(context, idle.try_into().unwrap_or(usize::MAX)),
                devices: context.members().iter().map(|_| OnceLock::new()).collect(),
            })
        })?)
    }

    fn programs(&self, device: &Device) -> Res<Arc<Programs>> {
        let index = self
            .context
            .members()
            .iter()
            .position(|member| member == device);
        let slot = index.map(|index| &self.devices[index]);
        let slot =
            slot.ok_or_else(|| fault!(InvalidInput, "the queue's device is not in its context"))?;
        if let Some(known) = slot.get() {
            return Ok(Arc::clone(known));
        }
        device.support().require("an algorithm", Version::V1_2)?;
        let (tuning, built) = (Tuning::of(device)?, Mutex::default());
        Ok(Arc::clone(
            slot.get_or_init(|| Arc::new(Programs { tuning, built })),
        ))
    }
}

/// How much memory the algorithms hold for reuse in `context`. It is at most an eighth of a device's.
#[track_caller]
pub fn scratch_bytes(context: &Context) -> Result<usize> {
    Ok(Shared::of(context)?.pool.idle_bytes())
}

/// Frees that memory.
#[track_caller]
pub fn free_scratch(context: &Context) -> Result<()> {
    Shared::of(context)?.pool.clear();
    Ok(())
}

pub(super) struct Job<'a> {
    pub queue: &'a Queue,
    /// That of the public function.
    name: &'static str,
    called_at: &'static Location<'static>,
    shared: Arc<Shared>,
    programs: Arc<Programs>,
}

impl<'a> Job<'a> {
    /// Does `work` for the public function `name`.
    #[track_caller]
    pub(super) fn run<R>(
        queue: &'a Queue,
        name: &'static str,
        work: impl FnOnce(&Self) -> Res<R>,
    ) -> Result<R> {
        let job = Self::new(queue, name, Location::caller())?;
        Ok(work(&job)?)
    }

    fn new(
        queue: &'a Queue,
        name: &'static str,
        called_at: &'static Location<'static>,
    ) -> Res<Self> {
        let shared = Shared::of(queue.owner())?;
        let programs = shared.programs(&queue.state().device)?;
        Ok(Self {
            queue,
            name,
            called_at,
            shared,
            programs,
        })
    }

    pub(super) fn tuning(&self) -> &Tuning {
        &self.programs.tuning
    }

    /// Memory with any contents.
    pub(super) fn buffer<T>(&self, len: usize) -> Res<Buffer<T>> {
        (self.shared.pool.written(self.queue, len))
            .map_err(|fault| fault.about(format_args!("`{}`", self.name)))
    }

    /// The same for `count` things of `size` bytes.
    pub(super) fn scratch(&self, count: usize, size: usize) -> Res<Buffer<u8>> {
        self.buffer(count.saturating_mul(size))
    }

    /// The value that `compute` stores, once it has.
    pub(super) fn wait_for<T: Pod>(&self, compute: impl FnOnce(&Window) -> Res<()>) -> Res<T> {
        let (out, mut value) = (self.buffer::<T>(1)?, [T::zeroed()]);
        compute(out.window())?;
        out.read(self.queue, &mut value)?;
        Ok(value[0])
    }

    /// The first `len` elements of a buffer from [`Self::buffer`]. It keeps at most four times their room.
    pub(super) fn truncate<T: Pod>(&self, mut buffer: Buffer<T>, len: u64) -> Res<Buffer<T>> {
        let len = len.min(buffer.len() as u64) as usize;
        if len >= buffer.len() / 4 && buffer.try_truncate(len) {
            return Ok(buffer);
        }
        let mut exact = self.buffer(len)?;
        exact.copy_from(self.queue, &*buffer.slice(..len)?)?;
        Ok(exact)
    }

    /// Refuses memory that a kernel cannot use so, as elements that are aligned to `align`.
    fn admit(&self, window: &Window, write: bool, align: usize) -> Res<()> {
        let (name, usual) = (self.name, self.queue.state().device.facts().alignment);
        let (verb, forbidding) = match write {
            true => ("write", MemFlags::READ_ONLY),
            false => ("read", MemFlags::WRITE_ONLY),
        };
        self.shared
            .context
            .require_same(&window.memory.context, "the memory")?;
        if window.memory.flags.contains(forbidding) {
            return Err(fault!(
                InvalidInput,
                "`{name}` cannot {verb} memory created with {forbidding:?}"
            ));
        }
        if window.size() > 0 && window.align_as_argument(usual as u64)? < align as u64 {
            return Err(fault!(
                InvalidInput,
                "`{name}` needs memory at a multiple of {align} bytes, as its elements have on the device"
            ));
        }
        Ok(())
    }

    /// The kernels of `family` around `functions`, for `len` rows. Every source has that many.
    pub(super) fn prepare(
        &self,
        family: Family,
        macros: &[(&'static str, usize)],
        functions: &[Function],
        len: usize,
    ) -> Res<Stage<'_>> {
        if len as u64 > MOST_ROWS {
            return Err(fault!(
                InvalidInput,
                "`{}` got {len} items, and the limit is 2^48",
                self.name
            ));
        }
        let (code, bindings) = Code::split(functions);
        let (is_wide, macros) = (self.tuning().is_wide(len), macros.into());
        let key = Key {
            family,
            is_wide,
            macros,
            code,
        };
        let built = self.built(&key)?;
        let mut input = HostArgs::default().size(len);
        for (window, layout) in bindings.sources.into_iter().zip(&built.sources) {
            assert!(
                window.size() / layout.size >= len,
                "a source is shorter than its rows"
            );
            self.admit(window, false, layout.align)?;
            input = input.reads(window);
        }
        input = bindings.values.into_iter().fold(input, HostArgs::bytes);
        for (window, &(_, _, write)) in bindings.arrays.into_iter().zip(&key.code.arrays) {
            self.admit(window, write, 1)?;
            input = input.memory(window, write).size(window.size());
        }
        Ok(Stage {
            job: self,
            shape: built.shape,
            witness: (built.reporters.as_ref()).map(|all| all.witness(self.name, self.called_at)),
            built,
            input,
            len,
        })
    }

    fn built(&self, key: &Key) -> Res<Arc<Built>> {
        if let Some(known) = lock(&self.programs.built).get(key) {
            return Ok(Arc::clone(known));
        }
        let new = build(
            &self.shared.context,
            &self.queue.state().device,
            self.tuning(),
            key,
        )
        .map_err(|fault| fault.about(format_args!("`{}`", self.name)))?;
        let mut built = lock(&self.programs.built);
        let _dropped_after_the_lock =
            (built.len() >= MOST_PROGRAMS).then(|| std::mem::take(&mut *built));
        let new = Arc::clone(built.entry(key.clone()).or_insert(Arc::new(new)));
        drop(built);
        Ok(new)
    }
}

/// A program with its input.
pub(super) struct Stage<'a> {
    job: &'a Job<'a>,
    built: Arc<Built>,
    input: HostArgs,
    witness: Option<Arc<dyn Witness>>,
    pub shape: Shape,
    pub len: usize,
}

impl Stage<'_> {
    /// The size of what `function` gives.
    pub(super) fn size_of(&self, function: &str) -> usize {
        self.built.result(function).size
    }

    /// Refuses `out` unless the kernels can store `len` results of `function` in it.
    pub(super) fn require_output(&self, out: &Window, function: &str, len: usize) -> Res<()> {
        let layout = self.built.result(function);
        if out.size() / layout.size != len {
            let (name, has) = (self.job.name, out.size() / layout.size);
            return Err(fault!(
                InvalidInput,
                "`{name}` needs an output of length {len}, and got one of {has}"
            ));
        }
        self.job.admit(out, true, layout.align)
    }

    /// The same for memory that is also read.
    pub(super) fn require_in_place(&self, memory: &Window, function: &str) -> Res<()> {
        self.job.admit(memory, false, 1)?;
        self.require_output(memory, function, self.len)
    }

    /// Launches `groups` groups of the kernel `name`, with `own` arguments before the input.
    ///
    /// # Safety
    /// They are what its file asks for, and its memory is as large as that says for these rows and groups.
    pub(super) unsafe fn launch(&self, name: &str, groups: usize, own: HostArgs) -> Res<()> {
        let kernel = self
            .built
            .kernels
            .iter()
            .find(|kernel| kernel.name() == name);
        let launch = HostLaunch {
            name: self.job.name,
            kernel: kernel
                .ok_or_else(|| fault!(Driver, "the driver has lost the kernel `{name}`"))?
                .clone(),
            range: NdRange::new(groups * self.shape.group).local(self.shape.group),
            args: own.then(&self.input),
            witness: self.witness.clone(),
        };
        // SAFETY: `prepare` has made the input as `input.cl` takes it, from types that the checker has measured and
        // sources of `len` rows. The user's code is in its checked form, and the caller vouches for the rest.
        unsafe { launch.submit(self.job.queue) }
    }

    /// Sets `memory`, which is whole words, to zero. The family has `counters.cl`.
    pub(super) fn clear(&self, memory: &Window) -> Res<()> {
        let words = memory.size() / 4;
        let groups = self.shape.chunks(words * self.shape.runs);
        // SAFETY: the kernel writes so many words.
        unsafe {
            self.launch(
                "clear",
                groups,
                HostArgs::default().writes(memory).size(words),
            )
        }
    }
}
