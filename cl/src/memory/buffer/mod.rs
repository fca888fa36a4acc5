//! Buffers: arrays in device memory.

mod as_slice;
mod builder;
mod commands;
mod fill;
mod host;
mod map;
mod pinned;
mod pool;
mod rect;
mod slice;
mod staging;
mod transfer;
mod uninit;

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use bytemuck::Pod;
use cl_sys::*;

pub use self::builder::BufferBuilder;
pub(crate) use self::builder::check_flags;
pub(crate) use self::commands::{migrate, write_bytes};
pub(crate) use self::fill::fill_bytes;
pub(crate) use self::host::fresh_vec;
pub use self::map::{Mapping, MappingMut};
pub use self::pinned::Pinned;
pub use self::pool::BufferPool;
pub use self::rect::Grid;
pub use self::slice::{BufferSlice, View, ViewMut};

pub use self::transfer::{HostMemory, HostMemoryMut, Transfer};
pub use self::uninit::UninitBuffer;
use crate::base::error::{Rejected, Res, Result, fault};
use crate::device::Device;
use crate::device::query::source::source;
use crate::enums::MemObjectType;
use crate::ffi::{Retain, raw_constructors};
use crate::memory::{MemObject, Memory, Window};
use crate::runtime::Queue;

/// An array of `T` in a context's memory.
///
/// As a `Vec` does to a slice, it dereferences to a [`BufferSlice`], which has the commands. It has
/// one owner, and may be dropped at any time: its memory is freed after the last command that uses it.
///
/// The constructors ignore a queue's [wait list](Queue::after), as there is nothing for them to wait
/// for. [`Buffer::builder`] has them with more options.
#[doc(alias = "cl_mem")]
pub struct Buffer<T> {
    allocation: Allocation,
    element: PhantomData<T>,
}

/// The one owner of the memory of a buffer, SVM or USM, without the element type.
pub(super) struct Allocation {
    pub window: Window,
    /// Where the memory goes afterwards.
    home: Option<pool::Home>,
}

impl Allocation {
    /// The owner of memory that is from no pool.
    pub(super) fn new(memory: Arc<Memory>) -> Self {
        Self {
            window: Window::whole(memory),
            home: None,
        }
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        self.window.memory.disown_mappings();
        if let Some(home) = &self.home {
            home.give_back(&self.window.memory);
        }
    }
}

impl<T: Pod> Buffer<T> {
    /// A copy of `data`.
    #[doc(alias = "clCreateBuffer")]
    #[track_caller]
    pub fn from_slice(queue: &Queue, data: &[T]) -> Result<Self> {
        Self::builder().from_slice(queue, data)
    }

    /// The items of an iterator.
    #[track_caller]
    pub fn from_iter(queue: &Queue, items: impl IntoIterator<Item = T>) -> Result<Self> {
        Self::builder().from_iter(queue, items)
    }

    /// `len` elements whose bytes are all 0.
    #[track_caller]
    pub fn zeros(queue: &Queue, len: usize) -> Result<Self> {
        Self::builder().zeros(queue, len)
    }

    /// `len` copies of `value`.
    #[track_caller]
    pub fn filled(queue: &Queue, len: usize, value: T) -> Result<Self> {
        Self::builder().filled(queue, len, value)
    }

    /// Room for `len` elements, for a kernel or a command to fill.
    #[track_caller]
    pub fn uninit(queue: &Queue, len: usize) -> Result<UninitBuffer<T>> {
        Self::builder().uninit(queue, len)
    }

    /// A buffer that lives in `data`'s memory, and owns it. See [`BufferBuilder::in_place`].
    #[track_caller]
    pub fn in_place(queue: &Queue, data: Vec<T>) -> Result<Self, Rejected<Vec<T>>> {
        Self::builder().in_place(queue, data)
    }

    /// Starts a buffer with flags, properties or a pool.
    pub fn builder() -> BufferBuilder<T> {
        BufferBuilder::default()
    }

    /// The same bytes as elements of `U`, whose size has to divide theirs.
    #[track_caller]
    pub fn cast<U: Pod>(self) -> Result<Buffer<U>, Rejected<Self>> {
        match slice::check_cast::<U>(self.window()) {
            Ok(()) => Ok(Buffer::wrap(self.allocation)),
            Err(fault) => Err(Rejected::new(fault, self)),
        }
    }

    /// The address that element `index` has on `device`, to store where a kernel expects a `global T*`.
    ///
    /// The buffer was built with [`device_address`](BufferBuilder::device_address).
    #[track_caller]
    pub fn address_of(&self, device: &Device, index: usize) -> Result<u64> {
        let start = self.window().memory.device_address(device)?;
        Ok(start.wrapping_add(self.offset_of(index)? as u64))
    }

    /// Calls `callback` on one of this crate's threads when the driver frees the memory, which for a
    /// buffer from a pool is when the pool lets go of it. Needs OpenCL 1.1.
    #[doc(alias = "clSetMemObjectDestructorCallback")]
    #[track_caller]
    pub fn on_destroy(&self, callback: impl FnOnce() + Send + 'static) -> Result<()> {
        Ok(self.window().memory.on_destroy(Box::new(callback))?)
    }

    /// The handle, with a reference for the caller to release. It does not return to a pool.
    #[track_caller]
    pub fn into_raw(mut self) -> Result<cl_mem, Rejected<Self>> {
        match self.window().memory.share() {
            Ok(raw) => {
                self.leave_pool();
                Ok(raw)
            }
            Err(fault) => Err(Rejected::new(fault, self)),
        }
    }

    raw_constructors!(
        cl_mem,
        "clRetainMemObject",
        "clReleaseMemObject",
        "Its contents are initialised, no other wrapper has any of its memory, and other code uses it only through [`Queue::external`]."
    );
}

impl<T> Buffer<T> {
    /// The handle, valid while `self` lives. To use it in order with this crate's commands, see
    /// [`Queue::external`].
    pub fn as_raw(&self) -> cl_mem {
        self.window().memory.raw()
    }

    /// Keeps the memory from being used again after the drop, as other code has it.
    pub(crate) fn leave_pool(&mut self) {
        self.allocation.home = None;
    }

    /// Drops the elements from `len` on and keeps their room, unless something shares the memory.
    #[cfg(feature = "algorithms")]
    pub(crate) fn try_truncate(&mut self, len: usize) -> bool {
        let size = len.min(self.len()) * size_of::<T>();
        let Window { memory, bytes } = &mut self.allocation.window;
        Arc::get_mut(memory).is_some_and(|memory| {
            (memory.size, bytes.end) = (size, size);
            true
        })
    }

    fn wrap(allocation: Allocation) -> Self {
        Self {
            allocation,
            element: PhantomData,
        }
    }
}

impl<T> Retain for Buffer<T> {
    type Raw = cl_mem;

    unsafe fn retain(raw: cl_mem) -> Res<Self> {
        // SAFETY: the caller vouches for the handle.
        let object = unsafe { MemObject::retain(raw)? };
        let (kind, size, flags) = (object.mem_type()?, object.size()?, object.flags()?);
        if kind != MemObjectType::BUFFER {
            return Err(fault!(InvalidInput, "the cl_mem is no buffer but {kind:?}"));
        }
        let (raw, context) = object.into_parts();
        let allocation = Allocation::new(Memory::object(&context, raw, size, flags));
        allocation.window.memory.note_on_host();
        slice::check_cast::<T>(&allocation.window)?;
        Ok(Self::wrap(allocation))
    }
}

source!(<T> for Buffer<T>: MemInfo, clGetMemObjectInfo, |this| this.as_raw(), this.window().memory.context.support());

impl<T> Deref for Buffer<T> {
    type Target = BufferSlice<T>;

    #[inline]
    fn deref(&self) -> &BufferSlice<T> {
        BufferSlice::of(&self.allocation.window)
    }
}

impl<T> DerefMut for Buffer<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut BufferSlice<T> {
        BufferSlice::of_mut(&mut self.allocation.window)
    }
}

impl<T> fmt::Debug for Buffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.describe("Buffer", f)
            .field("flags", &self.window().memory.flags)
            .finish()
    }
}
