//! Launching a kernel of this crate's that is the host of checked functions.

use std::panic::Location;
use std::sync::{Arc, Mutex};

use bytemuck::Pod;

use super::fault::{Caller, Reporter};
use super::launch::value;
use crate::base::error::Res;
use crate::base::sync::lock;
use crate::kernel::arg::{ArgRef, Kind};
use crate::kernel::{Kernel, NdRange};
use crate::memory::Window;
use crate::program::Reading;
use crate::runtime::Queue;
use crate::sched::{EnqueueArgs, KeptOp, Op, Role, Witness};
use crate::types::names::RustType;

/// The arguments of such a kernel, but for its fault record.
#[derive(Clone, Default)]
pub(crate) struct HostArgs {
    list: Vec<HostArg>,
    /// Those of all values.
    bytes: Vec<u8>,
}

#[derive(Clone)]
enum HostArg {
    /// Its size.
    Value(usize),
    Memory {
        window: Window,
        write: bool,
    },
}

impl HostArgs {
    pub(crate) fn bytes(mut self, bytes: &[u8]) -> Self {
        self.bytes.extend(bytes);
        self.list.push(HostArg::Value(bytes.len()));
        self
    }

    pub(crate) fn value(self, value: impl Pod) -> Self {
        self.bytes(bytemuck::bytes_of(&value))
    }

    /// A `ulong`.
    pub(crate) fn size(self, size: usize) -> Self {
        self.value(size as u64)
    }

    /// Two parameters: the whole allocation, and the byte at which `window` starts as a `ulong`.
    pub(crate) fn memory(mut self, window: &Window, write: bool) -> Self {
        let (start, window) = (window.bytes.start, window.clone());
        self.list.push(HostArg::Memory { window, write });
        self.size(start)
    }

    pub(crate) fn reads(self, window: &Window) -> Self {
        self.memory(window, false)
    }

    pub(crate) fn writes(self, window: &Window) -> Self {
        self.memory(window, true)
    }

    pub(crate) fn then(mut self, rest: &Self) -> Self {
        self.list.extend_from_slice(&rest.list);
        self.bytes.extend(&rest.bytes);
        self
    }
}

/// Who puts the faults of one program's functions into words, for each place that uses it.
pub(crate) struct Reporters {
    reading: Arc<Reading>,
    known: Mutex<Vec<Arc<Reporter>>>,
}

impl Reporters {
    pub(crate) fn new(reading: Arc<Reading>) -> Self {
        let known = Mutex::default();
        Self { reading, known }
    }

    /// Reports call the kernel `name`.
    pub(crate) fn witness(
        &self,
        name: &str,
        launched_at: &'static Location<'static>,
    ) -> Arc<dyn Witness> {
        let mut known = lock(&self.known);
        let is_it = |it: &&Arc<Reporter>| it.caller.launched_at == launched_at && it.kernel == name;
        let reporter = known.iter().find(is_it).cloned().unwrap_or_else(|| {
            let (axes, nulls) = (0, Vec::new());
            let new = Arc::new(Reporter {
                kernel: name.into(),
                reading: Arc::clone(&self.reading),
                caller: Caller {
                    launched_at,
                    axes,
                    nulls,
                },
            });
            known.push(Arc::clone(&new));
            new
        });
        reporter as _
    }
}

#[derive(Clone)]
pub(crate) struct HostLaunch {
    /// What the timeline calls it.
    pub name: &'static str,
    pub kernel: Kernel,
    pub range: NdRange,
    pub args: HostArgs,
    /// If the kernel has a fault record.
    pub witness: Option<Arc<dyn Witness>>,
}

impl HostLaunch {
    /// # Safety
    /// The kernel was built for the queue's device, and has these parameters. With these values and this range it
    /// stays in its windows, writes only those that are passed for that, and ends, whatever they hold.
    pub(crate) unsafe fn submit(&self, queue: &Queue) -> Res<()> {
        self.kernel.require_local_memory(queue.state(), &[])?;
        let touches = self.args.list.iter().filter_map(|arg| match arg {
            HostArg::Memory { window, write } => Some(window.touch(*write)),
            HostArg::Value(_) => None,
        });
        queue.submit(self, touches, Role::Device)
    }
}

impl Op for HostLaunch {
    fn name(&self) -> &str {
        self.name
    }

    unsafe fn enqueue(&self, at: &EnqueueArgs<'_>) -> Res<()> {
        let Self {
            kernel,
            range,
            args,
            witness,
            ..
        } = self;
        let mut bytes = &args.bytes[..];
        for (index, arg) in args.list.iter().enumerate() {
            let whole;
            let arg = match arg {
                HostArg::Value(size) => value(bytes.split_off(..*size).unwrap_or_default()),
                HostArg::Memory { window, write } => {
                    whole = Window::whole(Arc::clone(&window.memory));
                    ArgRef::new(Kind::Span(&whole, RustType::of::<u8>()), *write)
                }
            };
            // SAFETY: `submit` vouches for the argument, and the caller for the lock and the memory.
            unsafe { kernel.0.bindings.set_one(kernel.handle(), index, &arg)? };
        }
        // SAFETY: as above, and all other arguments are set.
        unsafe { kernel.enqueue_with_record(at, range, witness.as_ref(), args.list.len()) }
            .map_err(|fault| fault.about(format_args!("`{}`", self.name)))
    }

    fn has_fault_record(&self) -> bool {
        self.witness.is_some()
    }

    fn keep(&self) -> KeptOp {
        Arc::new(self.clone())
    }
}
