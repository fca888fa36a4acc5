//! A range of bytes of an allocation: a buffer, or a view of one, without its element type.

use std::ffi::c_void;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use cl_sys::*;

use super::Memory;
use crate::error::{Res, fault};
use crate::ffi::{Owned, create};
use crate::order::{Touch, TouchRef, Usage};
use crate::sync::unique;
use crate::version::Version;

#[derive(Clone)]
pub(crate) struct Window {
    pub memory: Arc<Memory>,
    pub bytes: Range<usize>,
    /// Made when first needed. Only kernels need one: other commands take offsets.
    sub: OnceLock<Arc<SubBuffer>>,
}

pub(crate) struct SubBuffer {
    pub raw: Owned<cl_mem>,
    pub id: usize,
}

impl Window {
    pub(crate) fn whole(memory: Arc<Memory>) -> Self {
        Self {
            bytes: 0..memory.size,
            memory,
            sub: OnceLock::new(),
        }
    }

    /// The part at `bytes` from this window's start, which the caller has checked.
    pub(crate) fn part(&self, bytes: Range<usize>) -> Self {
        assert!(bytes.start <= bytes.end && bytes.end <= self.size());
        let bytes = self.bytes.start + bytes.start..self.bytes.start + bytes.end;
        Self {
            memory: Arc::clone(&self.memory),
            bytes,
            sub: OnceLock::new(),
        }
    }

    #[inline]
    pub(crate) fn size(&self) -> usize {
        self.bytes.end - self.bytes.start
    }

    #[inline]
    pub(crate) fn is_whole(&self) -> bool {
        self.size() == self.memory.size
    }

    /// The address of the first byte, if this is SVM.
    #[inline]
    pub(crate) fn svm_pointer(&self) -> Option<*mut c_void> {
        Some(
            self.memory
                .as_svm()?
                .pointer()
                .wrapping_byte_add(self.bytes.start),
        )
    }

    /// A use through the whole object and an offset.
    #[inline]
    pub(crate) fn touch(&self, write: bool) -> TouchRef<'_> {
        Touch {
            memory: &self.memory,
            usage: Usage {
                bytes: self.bytes.clone(),
                write,
                apart: false,
            },
        }
    }

    /// A use through [`Self::handle`].
    #[inline]
    pub(crate) fn touch_by_handle(&self, write: bool) -> TouchRef<'_> {
        let apart = !self.is_whole() && self.sub.get().is_some();
        Touch {
            memory: &self.memory,
            usage: Usage {
                bytes: self.bytes.clone(),
                write,
                apart,
            },
        }
    }

    /// An object that is exactly this window, with its identity. Not for SVM; null if empty.
    #[inline]
    pub(crate) fn handle(&self) -> Res<(cl_mem, usize)> {
        if self.is_whole() {
            return Ok((self.memory.raw(), self.memory.id));
        }
        if self.size() == 0 {
            return Ok((std::ptr::null_mut(), 0));
        }
        self.sub_buffer().map(|sub| (sub.raw.raw(), sub.id))
    }

    fn sub_buffer(&self) -> Res<&SubBuffer> {
        if let Some(sub) = self.sub.get() {
            return Ok(sub);
        }
        let context = &self.memory.context;
        context
            .support()
            .require("clCreateSubBuffer", Version::V1_1)?;
        // Only some drivers check this, and the others may crash in the kernel.
        let (offset, alignment) = (self.bytes.start, context.sub_buffer_alignment());
        if offset % alignment != 0 {
            let below = offset - offset % alignment;
            return Err(fault!(
                InvalidInput,
                "a view that goes to a kernel must start at a multiple of {alignment} bytes on this \
                 device, but starts at byte {offset}; the nearest are {below} and {}",
                below + alignment
            )
            .with_call("clCreateSubBuffer"));
        }
        let region = cl_buffer_region {
            origin: offset,
            size: self.size(),
        };
        let (kind, region) = (CL_BUFFER_CREATE_TYPE_REGION, (&raw const region).cast());
        // SAFETY: the buffer is live, its driver has the call, and the region lies inside it.
        let raw = unsafe { create!(clCreateSubBuffer(self.memory.raw(), 0, kind, region))? };
        Ok(self
            .sub
            .get_or_init(|| Arc::new(SubBuffer { raw, id: unique() })))
    }
}
