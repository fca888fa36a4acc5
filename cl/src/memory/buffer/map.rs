//! Seeing a buffer's elements as a slice.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;

use bytemuck::Pod;
use cl_sys::*;

use super::BufferSlice;
use crate::base::error::{Res, Result};
use crate::memory::Window;
use crate::memory::maps::MapGuard;
use crate::runtime::Queue;
use crate::sched::EnqueueArgs;

impl<T: Pod> BufferSlice<T> {
    /// Waits for the commands that use the elements, and shows them as a slice.
    ///
    /// It borrows `&mut` even to read, since a kernel may write through a `&` of the same elements.
    /// While any part of a buffer is mapped, its other parts can be mapped too, but any other command
    /// on them is refused.
    #[doc(alias = "clEnqueueMapBuffer", alias = "clEnqueueSVMMap")]
    #[track_caller]
    pub fn map(&mut self, queue: &Queue) -> Result<Mapping<'_, T>> {
        Ok(Mapping::new(self, queue, false)?)
    }

    /// As [`Self::map`], and changes reach the buffer when the mapping is dropped.
    #[track_caller]
    pub fn map_mut(&mut self, queue: &Queue) -> Result<MappingMut<'_, T>> {
        Ok(MappingMut(Mapping::new(self, queue, true)?))
    }
}

/// A buffer's elements as a slice, until this is dropped.
pub struct Mapping<'a, T> {
    /// `None` if there are no elements.
    guard: Option<MapGuard>,
    elements: NonNull<[T]>,
    borrow: PhantomData<&'a mut [T]>,
}

// SAFETY: it stands for a `&mut [T]`, and any thread may unmap.
unsafe impl<T: Send> Send for Mapping<'_, T> {}
// SAFETY: through `&self` it gives only `&[T]`.
unsafe impl<T: Sync> Sync for Mapping<'_, T> {}

impl<'a, T: Pod> Mapping<'a, T> {
    fn new(slice: &'a mut BufferSlice<T>, queue: &Queue, write: bool) -> Res<Self> {
        // SAFETY: the mapping keeps `slice` borrowed.
        let guard = unsafe { map(queue, slice.window(), write)? };
        let start = guard
            .as_ref()
            .map(MapGuard::pointer)
            .transpose()?
            .and_then(NonNull::new);
        let elements =
            NonNull::slice_from_raw_parts(start.unwrap_or(NonNull::dangling()), slice.len());
        Ok(Self {
            guard,
            elements,
            borrow: PhantomData,
        })
    }

    /// Ends the mapping, as dropping it does, but reports a failure now rather than at the next command.
    #[doc(alias = "clEnqueueUnmapMemObject", alias = "clEnqueueSVMUnmap")]
    #[track_caller]
    pub fn unmap(self) -> Result<()> {
        Ok(self.guard.map_or(Ok(()), MapGuard::unmap)?)
    }
}

/// # Safety
/// The caller has the only access to the window for as long as the guard lives.
unsafe fn map(queue: &Queue, window: &Window, write: bool) -> Res<Option<MapGuard>> {
    let memory = &window.memory;
    memory.require_host_access(false)?;
    memory.require_host_access(write)?;
    window.address().require_mappable()?;
    if window.size() == 0 {
        return Ok(None);
    }
    let flags = if write {
        CL_MAP_READ | CL_MAP_WRITE
    } else {
        CL_MAP_READ
    };
    let (address, size) = (window.address(), window.size());
    // SAFETY: the range lies in the memory, the scheduler's arguments are valid, and the caller has the
    // only access.
    let guard = unsafe {
        let map = move |at: &EnqueueArgs<'_>| address.map(at, flags, size);
        MapGuard::new(queue, memory, window.bytes.clone(), map)?
    };
    Ok(Some(guard))
}

impl<T> Deref for Mapping<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the elements are mapped, aligned and initialised, and no command may use them.
        unsafe { self.elements.as_ref() }
    }
}

impl<T: fmt::Debug> fmt::Debug for Mapping<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&**self, f)
    }
}

/// A buffer's elements as a mutable slice, until this is dropped.
pub struct MappingMut<'a, T>(Mapping<'a, T>);

impl<T: Pod> MappingMut<'_, T> {
    /// See [`Mapping::unmap`].
    #[track_caller]
    pub fn unmap(self) -> Result<()> {
        self.0.unmap()
    }
}

impl<T> Deref for MappingMut<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T> DerefMut for MappingMut<'_, T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as in `Mapping::deref`, and they were mapped for writing.
        unsafe { self.0.elements.as_mut() }
    }
}

impl<T: fmt::Debug> fmt::Debug for MappingMut<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.0, f)
    }
}
