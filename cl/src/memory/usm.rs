//! Intel's unified shared memory: arrays that are known by their address.

use std::alloc::Layout;
use std::ffi::c_void;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::{fmt, ptr};

use bytemuck::Pod;
use cl_sys::*;

use super::buffer::{Allocation, BufferSlice, fill_bytes, write_bytes};
use super::pointers::{Registered, layout};
use super::{Memory, Storage, allocation_size};
use crate::base::error::{Res, Result, fault};
use crate::device::query::source::{Answer, Source};
use crate::device::{Device, Support};
use crate::ffi::{call, pointer};
use crate::flags::{DeviceUnifiedSharedMemoryCapabilitiesIntel as Capabilities, MemFlags};
use crate::runtime::{Context, Queue};
use crate::sched::{Call, EnqueueArgs, Role, enqueue};

const EXTENSION: &str = "cl_intel_unified_shared_memory";

/// Where a [`Usm`] lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum UsmKind {
    /// On the device of the queue that made it, which alone can use it. It cannot be mapped.
    Device,
    /// On the host, where every device of the context reaches it.
    Host,
    /// Moves between the host and the device of the queue that made it. No other device can use it.
    Shared,
}

impl UsmKind {
    /// Whether every device of `context` has this kind.
    pub fn is_supported(self, context: &Context) -> bool {
        (context.members().iter()).all(|device| self.require(device).is_ok())
    }

    fn require(self, device: &Device) -> Res<()> {
        device.support().require_extension("USM", EXTENSION)?;
        let offered = match self {
            Self::Device => device.device_mem_capabilities_intel()?,
            Self::Host => device.host_mem_capabilities_intel()?,
            Self::Shared => device.single_device_shared_mem_capabilities_intel()?,
        };
        if offered.contains(Capabilities::ACCESS_INTEL) {
            return Ok(());
        }
        let name = &device.facts().name;
        Err(fault!(
            Unsupported,
            "device `{name}` has {EXTENSION}, but no {self:?} USM"
        ))
    }
}

/// The allocation behind a [`Usm`]. It is dropped only after the last command that uses it.
pub(super) struct UsmBlock {
    pub pointer: *mut c_void,
    pub kind: UsmKind,
    registered: Option<Registered>,
    context: Context,
}

// SAFETY: the block owns its bytes, and any thread may free them.
unsafe impl Send for UsmBlock {}
// SAFETY: `&UsmBlock` gives only a raw pointer.
unsafe impl Sync for UsmBlock {}

impl UsmBlock {
    fn new(context: &Context, device: &Device, kind: UsmKind, layout: Layout) -> Res<Self> {
        match kind {
            UsmKind::Host => context
                .members()
                .iter()
                .try_for_each(|device| kind.require(device))?,
            _ => kind.require(device)?,
        }
        crate::base::worker::require_may_wait()?;
        let (functions, raw, device) = (device.functions()?, context.as_raw(), device.as_raw());
        let (size, align, none) = (layout.size(), layout.align() as cl_uint, ptr::null());
        // SAFETY: the context and its device are live and have the extension, and the size is not 0.
        let pointer = unsafe {
            match kind {
                UsmKind::Device => {
                    pointer!(functions => clDeviceMemAllocINTEL(raw, device, none, size, align))
                }
                UsmKind::Host => pointer!(functions => clHostMemAllocINTEL(raw, none, size, align)),
                UsmKind::Shared => {
                    pointer!(functions => clSharedMemAllocINTEL(raw, device, none, size, align))
                }
            }?
        };
        Ok(Self {
            pointer,
            kind,
            registered: (kind != UsmKind::Device).then(|| Registered::new(pointer, size)),
            context: context.clone(),
        })
    }
}

impl Drop for UsmBlock {
    fn drop(&mut self) {
        self.registered = None;
        if let Ok(functions) = self.context.functions() {
            // SAFETY: the context has allocated it, and `Memory` drops it after its last use.
            let _ =
                unsafe { call!(functions => clMemFreeINTEL(self.context.as_raw(), self.pointer)) };
        }
    }
}

/// An array in unified shared memory, which SYCL and oneAPI's libraries use. Needs `cl_intel_unified_shared_memory`.
///
/// Like an [`Svm`](crate::Svm), it dereferences to a [`BufferSlice`], can be [`Indirect`](crate::Indirect), and is freed
/// after the last command that uses it.
///
/// ```
/// # let context = cl::Context::auto()?;
/// # let queue = cl::Queue::new(&context)?;
/// use cl::{Usm, UsmKind};
/// if UsmKind::Shared.is_supported(&context) {
///     let mut x = Usm::filled(&queue, UsmKind::Shared, 2, 7u32)?;
///     x.map_mut(&queue)?[1] = 8;
///     assert_eq!(x.to_vec(&queue)?, [7, 8]);
/// }
/// # Ok::<(), cl::Error>(())
/// ```
#[doc(
    alias = "clDeviceMemAllocINTEL",
    alias = "clHostMemAllocINTEL",
    alias = "clSharedMemAllocINTEL"
)]
#[doc(alias = "clMemFreeINTEL")]
pub struct Usm<T> {
    allocation: Allocation,
    kind: UsmKind,
    element: PhantomData<T>,
}

impl<T: Pod> Usm<T> {
    /// A copy of `data`.
    #[track_caller]
    pub fn from_slice(queue: &Queue, kind: UsmKind, data: &[T]) -> Result<Self> {
        let usm = Self::allocate(queue, kind, data.len())?;
        write_bytes(
            queue,
            usm.window(),
            bytemuck::cast_slice(data),
            Role::Upkeep,
        )?;
        Ok(usm)
    }

    /// `len` elements whose bytes are all 0.
    #[track_caller]
    pub fn zeros(queue: &Queue, kind: UsmKind, len: usize) -> Result<Self> {
        Self::filled(queue, kind, len, T::zeroed())
    }

    /// `len` copies of `value`.
    #[track_caller]
    pub fn filled(queue: &Queue, kind: UsmKind, len: usize, value: T) -> Result<Self> {
        let usm = Self::allocate(queue, kind, len)?;
        fill_bytes(
            queue,
            usm.window(),
            bytemuck::bytes_of(&value),
            Role::Upkeep,
        )?;
        Ok(usm)
    }

    fn allocate(queue: &Queue, kind: UsmKind, len: usize) -> Res<Self> {
        let (context, device) = (queue.owner(), &queue.state().device);
        let size = allocation_size::<T>(context, len)?;
        let block = UsmBlock::new(context, device, kind, layout(size, align_of::<T>())?)?;
        let memory = Memory::new(context, Storage::Usm(block), size, MemFlags::READ_WRITE);
        if kind != UsmKind::Host && context.members().len() > 1 {
            memory.tracking.restrict(Some(device), true);
        }
        Ok(Self {
            allocation: Allocation::new(memory),
            kind,
            element: PhantomData,
        })
    }

    /// Where it lives.
    pub fn kind(&self) -> UsmKind {
        self.kind
    }

    /// The address of element `index`, to store where a kernel expects a `global T*`.
    #[track_caller]
    pub fn address_of(&self, index: usize) -> Result<usize> {
        Ok(self.as_raw().expose_provenance() + self.offset_of(index)?)
    }

    /// The element that starts at `address`, if it is one of these.
    pub fn index_of(&self, address: usize) -> Option<usize> {
        self.index_at(address.checked_sub(self.as_raw().addr())?)
    }

    /// Tells the driver how the memory is going to be used. Does not wait.
    ///
    /// It is only a hint. The extension defines no values: they are each driver's own.
    #[doc(alias = "clEnqueueMemAdviseINTEL")]
    #[track_caller]
    pub fn advise(&self, queue: &Queue, advice: u32) -> Result<()> {
        let (start, size) = (self.as_raw().cast::<c_void>(), self.window().size());
        if size == 0 {
            return Ok(());
        }
        // SAFETY: the range is the memory that is submitted with the command, whose device has the extension.
        let op = unsafe {
            Call::new(
                "advise",
                move |at: &EnqueueArgs<'_>| enqueue!(at => clEnqueueMemAdviseINTEL(start, size, advice)),
            )
        };
        Ok(queue.submit(&op, [self.window().touch(true)], Role::Device)?)
    }
}

impl<T> Usm<T> {
    /// The first element, valid while `self` lives. Accesses through it are not ordered.
    pub fn as_raw(&self) -> *mut T {
        (self.window().address().as_pointer()).map_or(ptr::null_mut(), <*mut c_void>::cast)
    }
}

impl<T> Source<info::MemInfoIntel> for Usm<T> {
    type Extra<'a> = ();

    unsafe fn fetch(&self, (): (), query: cl_uint, answer: Answer) -> Res<()> {
        let (context, start) = (&self.window().memory.context, self.as_raw().cast());
        let (functions, raw) = (context.functions()?, context.as_raw());
        // SAFETY: `self` keeps the allocation and its context live, and the caller vouches for `answer`.
        unsafe {
            call!(functions => clGetMemAllocInfoINTEL(raw, start, query, answer.size, answer.value, answer.size_ret))
        }
    }

    fn support(&self) -> &Support {
        self.window().memory.context.support()
    }
}

impl<T> Deref for Usm<T> {
    type Target = BufferSlice<T>;

    #[inline]
    fn deref(&self) -> &BufferSlice<T> {
        BufferSlice::of(&self.allocation.window)
    }
}

impl<T> DerefMut for Usm<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut BufferSlice<T> {
        BufferSlice::of_mut(&mut self.allocation.window)
    }
}

impl<T> fmt::Debug for Usm<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.describe("Usm", f).field("kind", &self.kind).finish()
    }
}
