//! Shared virtual memory: arrays that have the same address on the host and on the devices.

use std::alloc::Layout;
use std::ffi::c_void;
use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::Mutex;

use bytemuck::Pod;
use cl_sys::*;

use crate::base::error::{Bytes, Res, Result, fault};
use crate::base::sync::lock;
use crate::ffi::invoke;
use crate::flags::DeviceSvmCapabilities;
use crate::memory::buffer::{Allocation, BufferSlice, fill_bytes, write_bytes};
use crate::memory::pointers::{Registered, layout};
use crate::memory::{Memory, allocation_size};
use crate::runtime::{Context, Queue};
use crate::sched::Role;
use crate::types::version::Version;

/// How closely the host and the devices share an [`Svm`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SvmKind {
    /// Mapping may copy. Every device with SVM has this.
    Coarse,
    /// Mapping only waits.
    Fine,
    /// As `Fine`, and atomic operations are shared while a kernel runs.
    FineAtomics,
    /// Memory from the ordinary allocator, on devices that can reach all of it.
    System,
}

impl SvmKind {
    fn needs(self) -> DeviceSvmCapabilities {
        match self {
            Self::Coarse => DeviceSvmCapabilities::COARSE_GRAIN_BUFFER,
            Self::Fine => DeviceSvmCapabilities::FINE_GRAIN_BUFFER,
            Self::FineAtomics => {
                DeviceSvmCapabilities::FINE_GRAIN_BUFFER | DeviceSvmCapabilities::ATOMICS
            }
            Self::System => DeviceSvmCapabilities::FINE_GRAIN_SYSTEM,
        }
    }

    /// Whether every device of `context` has this kind.
    pub fn is_supported(self, context: &Context) -> bool {
        self.require(context).is_ok()
    }

    fn require(self, context: &Context) -> Res<()> {
        context.support().require("clSVMAlloc", Version::V2_0)?;
        for device in context.members() {
            let offered = device.svm_capabilities()?;
            if !offered.contains(self.needs()) {
                let name = &device.facts().name;
                return Err(fault!(
                    Unsupported,
                    "device `{name}` has no {self:?} SVM; it offers {offered:?}"
                ));
            }
        }
        Ok(())
    }
}

/// NVIDIA fails an allocation that meets a free on another thread, and this crate frees on its own.
static HEAP: Mutex<()> = Mutex::new(());

/// Null if there is no memory.
///
/// # Safety
/// The context is live and has SVM.
unsafe fn allocate(
    context: cl_context,
    flags: cl_svm_mem_flags,
    layout: Layout,
) -> Res<*mut c_void> {
    crate::base::worker::require_may_wait()?;
    let _one_at_a_time = lock(&HEAP);
    // SAFETY: the caller vouches for the context.
    unsafe {
        invoke!(clSVMAlloc(
            context,
            flags,
            layout.size(),
            layout.align() as cl_uint
        ))
    }
}

/// # Safety
/// `pointer` is from [`allocate`] on this live context, and nothing uses it any more.
unsafe fn free(context: cl_context, pointer: *mut c_void) {
    let _one_at_a_time = lock(&HEAP);
    // SAFETY: the caller vouches for both.
    drop(unsafe { invoke!(clSVMFree(context, pointer)) });
}

/// The allocation behind an [`Svm`]. It is dropped only after the last command that uses it.
pub(crate) struct SvmBlock {
    pointer: *mut c_void,
    pub kind: SvmKind,
    layout: Layout,
    registered: Option<Registered>,
    context: Context,
}

// SAFETY: the block owns its bytes, and any thread may free them.
unsafe impl Send for SvmBlock {}
// SAFETY: `&SvmBlock` gives only a raw pointer.
unsafe impl Sync for SvmBlock {}

impl SvmBlock {
    fn new(context: &Context, kind: SvmKind, size: usize, alignment: usize) -> Res<Self> {
        kind.require(context)?;
        let layout = layout(size, alignment)?;
        let flags = CL_MEM_READ_WRITE
            | match kind {
                SvmKind::Fine => CL_MEM_SVM_FINE_GRAIN_BUFFER,
                SvmKind::FineAtomics => CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS,
                SvmKind::Coarse | SvmKind::System => 0,
            };
        // SAFETY: the size is not 0, and the context is live and has the call.
        let pointer = unsafe {
            match kind {
                SvmKind::System => std::alloc::alloc(layout).cast(),
                _ => allocate(context.as_raw(), flags, layout)?,
            }
        };
        if pointer.is_null() {
            let (size, alignment) = (Bytes(size as u64), layout.align());
            return Err(fault!(
                OutOfMemory,
                "cannot allocate {size} of SVM aligned to {alignment} bytes"
            )
            .with_call("clSVMAlloc"));
        }
        Ok(Self {
            pointer,
            kind,
            layout,
            registered: (kind != SvmKind::System).then(|| Registered::new(pointer, layout.size())),
            context: context.clone(),
        })
    }

    #[inline]
    pub(crate) fn pointer(&self) -> *mut c_void {
        self.pointer
    }
}

impl Drop for SvmBlock {
    fn drop(&mut self) {
        self.registered = None;
        // SAFETY: this is how the block was allocated, and `Memory` drops it after its last use.
        unsafe {
            match self.kind {
                SvmKind::System => std::alloc::dealloc(self.pointer.cast(), self.layout),
                _ => free(self.context.as_raw(), self.pointer),
            }
        }
    }
}

/// One word of SVM that belongs to a context, and so cannot hold it as an [`SvmBlock`] does.
struct Placeholder {
    pointer: *mut c_void,
    context: cl_context,
}

// SAFETY: nothing uses the word, and any thread may free it.
unsafe impl Send for Placeholder {}

/// An SVM allocation that nothing uses, and that outlives every command. The context has SVM.
pub(crate) fn placeholder(context: &Context) -> Res<*mut c_void> {
    let known = context.local::<Mutex<Option<Placeholder>>>();
    let (mut known, context) = (lock(&known), context.as_raw());
    if let Some(placeholder) = &*known {
        return Ok(placeholder.pointer);
    }
    // SAFETY: the context is live and has the call.
    let pointer = unsafe { allocate(context, CL_MEM_READ_WRITE, Layout::new::<u64>())? };
    if pointer.is_null() {
        return Err(fault!(OutOfMemory, "cannot allocate 8 bytes of SVM").with_call("clSVMAlloc"));
    }
    *known = Some(Placeholder { pointer, context });
    Ok(pointer)
}

impl Drop for Placeholder {
    fn drop(&mut self) {
        // SAFETY: the context's handle is still live, and all its queues have finished.
        unsafe { free(self.context, self.pointer) };
    }
}

/// An array whose elements have the same addresses on the host and on the devices, so that they can
/// point to each other. Needs OpenCL 2.0.
///
/// It dereferences to a [`BufferSlice`]: it is mapped, filled, copied and passed to kernels as a
/// buffer is. Memory that a kernel reaches only through pointers is declared with
/// [`Indirect`](crate::Indirect). It is freed after the last command that uses it.
#[doc(alias = "clSVMAlloc", alias = "clSVMFree")]
pub struct Svm<T> {
    allocation: Allocation,
    kind: SvmKind,
    element: PhantomData<T>,
}

impl<T: Pod> Svm<T> {
    /// A copy of `data`.
    #[track_caller]
    pub fn from_slice(queue: &Queue, kind: SvmKind, data: &[T]) -> Result<Self> {
        let svm = Self::allocate(queue, kind, data.len())?;
        write_bytes(
            queue,
            &svm.allocation.window,
            bytemuck::cast_slice(data),
            Role::Upkeep,
        )?;
        Ok(svm)
    }

    /// `len` elements whose bytes are all 0.
    #[track_caller]
    pub fn zeros(queue: &Queue, kind: SvmKind, len: usize) -> Result<Self> {
        let svm = Self::allocate(queue, kind, len)?;
        fill_bytes(queue, &svm.allocation.window, &[0], Role::Upkeep)?;
        Ok(svm)
    }

    /// `len` copies of `value`.
    #[track_caller]
    pub fn filled(queue: &Queue, kind: SvmKind, len: usize, value: T) -> Result<Self> {
        let svm = Self::allocate(queue, kind, len)?;
        fill_bytes(
            queue,
            &svm.allocation.window,
            bytemuck::bytes_of(&value),
            Role::Upkeep,
        )?;
        Ok(svm)
    }

    fn allocate(queue: &Queue, kind: SvmKind, len: usize) -> Res<Self> {
        let context = queue.owner();
        let size = allocation_size::<T>(context, len)?;
        let block = SvmBlock::new(context, kind, size, align_of::<T>())?;
        Ok(Self {
            allocation: Allocation::new(Memory::svm(context, block, size)),
            kind,
            element: PhantomData,
        })
    }

    /// How it is shared.
    pub fn kind(&self) -> SvmKind {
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

    /// The first element, valid while `self` lives. Accesses through it are not ordered.
    pub fn as_raw(&self) -> *mut T {
        self.allocation
            .window
            .address()
            .as_pointer()
            .map_or(std::ptr::null_mut(), <*mut c_void>::cast)
    }
}

impl<T> Deref for Svm<T> {
    type Target = BufferSlice<T>;

    #[inline]
    fn deref(&self) -> &BufferSlice<T> {
        BufferSlice::of(&self.allocation.window)
    }
}

impl<T> DerefMut for Svm<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut BufferSlice<T> {
        BufferSlice::of_mut(&mut self.allocation.window)
    }
}

impl<T> fmt::Debug for Svm<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.describe("Svm", f).field("kind", &self.kind).finish()
    }
}
