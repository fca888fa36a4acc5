//! Host memory that a device can reach directly.

use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex};

use bytemuck::Pod;

use crate::base::error::Result;
use crate::base::sync::lock;
use crate::memory::allocation_size;
use crate::runtime::Context;
use crate::sched::Block;

/// The size of each [`Pinned`] of a context, by its address.
#[derive(Default)]
struct Pinning(Mutex<BTreeMap<usize, usize>>);

/// Whether `host` lies in a [`Pinned`] of this context.
pub(super) fn is_pinned(context: &Context, host: *const u8) -> bool {
    let pinning = context.local::<Pinning>();
    let users = lock(&pinning.0);
    let below = users.range(..=host.addr()).next_back();
    below.is_some_and(|(start, size)| host.addr() - start < *size)
}

/// A block's entry in [`Pinning`].
struct Listed(Arc<Pinning>, usize);

impl Drop for Listed {
    fn drop(&mut self) {
        lock(&self.0.0).remove(&self.1);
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
        let block = context.state().pinner()?.block(size)?;
        // SAFETY: the block has `size` bytes.
        unsafe { block.start.write_bytes(0, size) };
        let pinning = context.local::<Pinning>();
        lock(&pinning.0).insert(block.start.addr(), size);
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
