//! Host memory that a device can reach directly.

use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex};
use std::{fmt, ptr};

use bytemuck::Pod;
use cl_sys::*;

use crate::base::error::{Res, Result};
use crate::base::sync::lock;
use crate::base::worker;
use crate::ffi::{Owned, call, create, pointer};
use crate::memory::allocation_size;
use crate::runtime::{Context, Queue};

/// What a context keeps for its pinned memory.
#[derive(Default)]
struct Pinning {
    /// The queue that maps and unmaps blocks.
    service: Mutex<Option<Arc<Owned<cl_command_queue>>>>,
    /// The size of each [`Pinned`], by its address.
    users: Mutex<BTreeMap<usize, usize>>,
}

impl Pinning {
    fn service(&self, context: &Context) -> Res<Arc<Owned<cl_command_queue>>> {
        let mut service = lock(&self.service);
        match &*service {
            Some(queue) => Ok(Arc::clone(queue)),
            None => Ok(Arc::clone(
                service.insert(Arc::new(Queue::builder(context).create()?)),
            )),
        }
    }
}

/// Whether `host` lies in a [`Pinned`] of this context.
pub(super) fn is_pinned(context: &Context, host: *const u8) -> bool {
    let pinning = context.local::<Pinning>();
    let users = lock(&pinning.users);
    let below = users.range(..=host.addr()).next_back();
    below.is_some_and(|(start, size)| host.addr() - start < *size)
}

/// A block's entry in [`Pinning::users`].
struct Listed(Arc<Pinning>, usize);

impl Drop for Listed {
    fn drop(&mut self) {
        lock(&self.0.users).remove(&self.1);
    }
}

/// A driver's host allocation, mapped for its whole life. No command names the object itself.
pub(super) struct Block {
    pub start: *mut u8,
    object: Owned<cl_mem>,
    /// Not one of the user's queues, where mapping would wait for their commands.
    service: Arc<Owned<cl_command_queue>>,
}

// SAFETY: the block owns its bytes, and any thread may unmap them.
unsafe impl Send for Block {}
// SAFETY: `&Block` gives only a raw pointer.
unsafe impl Sync for Block {}

impl Block {
    /// `size` bytes, which is not 0, with any contents.
    pub(super) fn new(context: &Context, size: usize) -> Res<Self> {
        worker::refuse_in_driver()?;
        let service = context.local::<Pinning>().service(context)?;
        let (flags, access) = (
            CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR,
            CL_MAP_READ | CL_MAP_WRITE,
        );
        // SAFETY: the context and its queue are live, and the range is the whole new buffer.
        unsafe {
            let object = create!(clCreateBuffer(
                context.as_raw(),
                flags,
                size,
                ptr::null_mut()
            ))?;
            let (queue, raw) = (service.raw(), object.raw());
            let start = pointer!(clEnqueueMapBuffer(
                queue,
                raw,
                CL_TRUE,
                access,
                0,
                size,
                0,
                ptr::null(),
                ptr::null_mut()
            ))?;
            Ok(Self {
                start: start.cast(),
                object,
                service,
            })
        }
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        let (queue, object) = (self.service.raw(), self.object.raw());
        // SAFETY: the handles are live, and `start` is this object's mapping, which nobody uses now.
        unsafe {
            let _ = call!(clEnqueueUnmapMemObject(
                queue,
                object,
                self.start.cast(),
                0,
                ptr::null(),
                ptr::null_mut()
            ));
            if worker::refuse_in_driver().is_ok() {
                let _ = call!(clFinish(queue));
            }
        }
    }
}

/// A slice in page-locked host memory, which a GPU transfers at full speed and while it computes.
///
/// Use it wherever a slice or a `Vec` is read or written. Pinning is slow, so keep and reuse it.
#[doc(alias = "CL_MEM_ALLOC_HOST_PTR")]
pub struct Pinned<T> {
    _listed: Listed,
    block: Block,
    /// From the block's start to the first element.
    padding: usize,
    len: usize,
    _context: Context,
    element: PhantomData<T>,
}

impl<T: Pod> Pinned<T> {
    /// `len` elements whose bytes are all 0.
    #[track_caller]
    pub fn zeros(context: &Context, len: usize) -> Result<Self> {
        let size = allocation_size::<T>(context, len)? + align_of::<T>();
        let block = Block::new(context, size)?;
        // SAFETY: the block has `size` bytes.
        unsafe { block.start.write_bytes(0, size) };
        let pinning = context.local::<Pinning>();
        lock(&pinning.users).insert(block.start.addr(), size);
        Ok(Self {
            _listed: Listed(pinning, block.start.addr()),
            padding: block.start.addr().wrapping_neg() % align_of::<T>(),
            block,
            len,
            _context: context.clone(),
            element: PhantomData,
        })
    }

    /// `len` copies of `value`.
    #[track_caller]
    pub fn filled(context: &Context, len: usize, value: T) -> Result<Self> {
        let mut pinned = Self::zeros(context, len)?;
        pinned.fill(value);
        Ok(pinned)
    }

    /// A copy of `data`.
    #[track_caller]
    pub fn from_slice(context: &Context, data: &[T]) -> Result<Self> {
        let mut pinned = Self::zeros(context, data.len())?;
        pinned.copy_from_slice(data);
        Ok(pinned)
    }
}

impl<T> Deref for Pinned<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the block has `len` aligned, initialised elements after the padding.
        unsafe { std::slice::from_raw_parts(self.block.start.add(self.padding).cast(), self.len) }
    }
}

impl<T> DerefMut for Pinned<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as in `deref`, and `self` owns the block.
        unsafe {
            std::slice::from_raw_parts_mut(self.block.start.add(self.padding).cast(), self.len)
        }
    }
}

impl<T: fmt::Debug> fmt::Debug for Pinned<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&**self, f)
    }
}
