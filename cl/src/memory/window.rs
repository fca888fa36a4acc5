//! A range of bytes of an allocation: a buffer, or a view of one, without its element type.

use std::ffi::c_void;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use cl_sys::*;

use super::Memory;
use super::sub_buffers::SubBuffer;
use crate::error::Res;
use crate::order::{Touch, TouchRef, Usage};

#[derive(Clone)]
pub(crate) struct Window {
    pub memory: Arc<Memory>,
    pub bytes: Range<usize>,
    /// The memory's handle, as an exposed address, if this is all of an object; else 0. It spares the
    /// usual launch from working that out.
    object: usize,
    /// Made when first needed. Only kernels need one: other commands take offsets.
    sub: OnceLock<Arc<SubBuffer>>,
}

impl Window {
    pub(crate) fn whole(memory: Arc<Memory>) -> Self {
        Self {
            bytes: 0..memory.size,
            object: memory.raw().expose_provenance(),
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
            object: if bytes == self.bytes { self.object } else { 0 },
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

    #[inline(always)]
    pub(crate) fn is_svm(&self) -> bool {
        self.object == 0 && self.memory.as_svm().is_some()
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

    /// Whether [`Self::prepare_handle`] has nothing to create.
    #[inline]
    pub(crate) fn has_handle(&self) -> bool {
        self.object != 0 || self.sub.get().is_some() || self.size() == 0 || self.is_svm()
    }

    /// Makes sure that [`Self::handle`] has an object to give. May take the context's lock.
    pub(crate) fn prepare_handle(&self) -> Res<()> {
        if !self.has_handle() {
            let found = self.memory.sub_buffer(&self.bytes)?;
            self.sub.get_or_init(|| found);
        }
        Ok(())
    }

    /// An object that is exactly this window, with its identity. Not for SVM; null if empty.
    #[inline(always)]
    pub(crate) fn handle(&self) -> (cl_mem, usize) {
        match self.object != 0 {
            true => (
                std::ptr::with_exposed_provenance_mut(self.object),
                self.memory.id,
            ),
            false => self
                .sub
                .get()
                .map_or((std::ptr::null_mut(), 0), |sub| sub.for_kernel()),
        }
    }
}
