//! Memory that is imported through a handle of the operating system's.

#[cfg(unix)]
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
#[cfg(windows)]
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::ptr;

use bytemuck::Pod;
use cl_sys::*;

use super::scope::{Api, Shared};
use crate::base::error::{Res, Result, fault};
use crate::device::Device;
use crate::device::query::ImageFormat;
use crate::ffi::{Owned, create};
use crate::memory::allocation_size;
use crate::memory::buffer::Buffer;
use crate::memory::image::{Image, ImageShape};
use crate::runtime::Queue;
use crate::types::version::Version;

/// An `OwnedFd`, or on Windows an `OwnedHandle`.
#[cfg(unix)]
pub type OsHandle = OwnedFd;
/// An `OwnedHandle`, or on Unix an `OwnedFd`.
#[cfg(windows)]
pub type OsHandle = OwnedHandle;

#[cfg(unix)]
pub(super) type RawOsHandle = std::os::fd::RawFd;
#[cfg(windows)]
pub(super) type RawOsHandle = std::os::windows::io::RawHandle;

/// Runs `import` with the handle as the value of a property. On success a driver owns a descriptor, but no handle of Windows.
pub(super) fn consume<R>(handle: OsHandle, import: impl FnOnce(u64) -> Res<R>) -> Res<R> {
    #[cfg(unix)]
    return import(handle.as_raw_fd() as u64).inspect(|_| std::mem::forget(handle));
    #[cfg(windows)]
    return import(handle.as_raw_handle() as u64);
}

/// # Safety
/// The handle is open, and the caller's to give.
pub(super) unsafe fn adopt(raw: RawOsHandle) -> OsHandle {
    // SAFETY: the caller vouches for it.
    unsafe {
        #[cfg(unix)]
        return OwnedFd::from_raw_fd(raw);
        #[cfg(windows)]
        return OwnedHandle::from_raw_handle(raw);
    }
}

/// Memory that another API has exported. A plain [`OsHandle`] converts to the opaque kind.
#[derive(Debug)]
#[non_exhaustive]
pub enum MemoryHandle {
    /// What Vulkan exports as `OPAQUE_FD` or `OPAQUE_WIN32`.
    Opaque(OsHandle),
    /// A Linux dma-buf, as from a video decoder or a camera.
    #[cfg(unix)]
    DmaBuf(OwnedFd),
}

impl From<OsHandle> for MemoryHandle {
    fn from(handle: OsHandle) -> Self {
        Self::Opaque(handle)
    }
}

impl MemoryHandle {
    /// Runs `create` with the properties that import it on `device`, without their end mark.
    fn import(
        self,
        device: &Device,
        create: impl FnOnce(&[cl_mem_properties]) -> Res<Owned<cl_mem>>,
    ) -> Res<Owned<cl_mem>> {
        let (handle, key, extension) = match self {
            Self::Opaque(handle) if cfg!(unix) => (
                handle,
                CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_FD_KHR,
                "cl_khr_external_memory_opaque_fd",
            ),
            Self::Opaque(handle) => (
                handle,
                CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_WIN32_KHR,
                "cl_khr_external_memory_win32",
            ),
            #[cfg(unix)]
            Self::DmaBuf(handle) => (
                handle,
                CL_EXTERNAL_MEMORY_HANDLE_DMA_BUF_KHR,
                "cl_khr_external_memory_dma_buf",
            ),
        };
        device
            .support()
            .require_extension("importing memory", extension)?;
        device
            .support()
            .require("clCreateBufferWithProperties", Version::V3_0)?;
        let device = device.as_raw().expose_provenance() as u64;
        consume(handle, |handle| {
            create(&[
                key as _,
                handle,
                CL_MEM_DEVICE_HANDLE_LIST_KHR as _,
                device,
                CL_MEM_DEVICE_HANDLE_LIST_END_KHR as _,
            ])
        })
    }
}

impl<T: Pod> Buffer<T> {
    /// The first `len` elements of memory that another API has exported, for the device of `queue`.
    ///
    /// Needs the feature `sharing`, and `cl_khr_external_memory` for this kind of handle.
    ///
    /// # Safety
    /// - `handle` is of that kind, and of at least `len` elements on this same physical device.
    /// - What a scope reads has been written.
    /// - Nothing else uses the memory from when the device begins a [scope](Shared::acquire) until it has ended it. Semaphores
    ///   or waits on the host see to that.
    #[track_caller]
    pub unsafe fn import(
        queue: &Queue,
        handle: impl Into<MemoryHandle>,
        len: usize,
    ) -> Result<Shared<Self>> {
        let (context, device) = (queue.owner(), &queue.state().device);
        let size = allocation_size::<T>(context, len)?;
        if size == 0 {
            return Err(fault!(InvalidInput, "imported memory has at least one element").into());
        }
        let raw = handle.into().import(device, |properties| {
            let (properties, flags) = ([properties, &[0]].concat(), CL_MEM_READ_WRITE);
            // SAFETY: the context is live and has the call, the list ends in 0, and the caller vouches for the handle.
            unsafe {
                create!(clCreateBufferWithProperties(
                    context.as_raw(),
                    properties.as_ptr(),
                    flags,
                    size,
                    ptr::null_mut()
                ))
            }
        })?;
        Ok(Shared::buffer(&raw, Api::External, Some(device))?)
    }
}

impl<P: Pod> Image<P> {
    /// An image that another API has exported, as [`Buffer::import`] gives a buffer.
    ///
    /// # Safety
    /// As there. The other API's image has this format and shape, and a layout that both APIs agree on.
    #[track_caller]
    pub unsafe fn import(
        queue: &Queue,
        handle: impl Into<MemoryHandle>,
        format: ImageFormat,
        shape: impl Into<ImageShape>,
    ) -> Result<Shared<Self>> {
        let (context, device) = (queue.owner(), &queue.state().device);
        let raw = handle.into().import(device, |properties| {
            // SAFETY: these are whole properties, and the caller vouches for the handle.
            unsafe { Self::builder().property(properties[0], &properties[1..]) }.object(
                context,
                format,
                shape.into(),
            )
        })?;
        Ok(Shared::image(&raw, Api::External, Some(device))?)
    }
}
