//! The sub-buffers that stand for a buffer's views in kernels.
//!
//! They stay with the buffer. That spares a loop of launches from creating them again, and PoCL 7.1
//! crashes if one is freed by its last command while another is enqueued on the parent.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use cl_sys::*;

use super::Memory;
use crate::error::{Res, fault};
use crate::ffi::{Owned, call, create};
use crate::sync::{lock, unique};
use crate::version::Version;

/// How many are kept though no view has them.
const SPARE: usize = 32;

pub(super) struct SubBuffer {
    pub raw: Owned<cl_mem>,
    pub id: usize,
}

#[derive(Default)]
pub(super) struct SubBuffers {
    by_range: BTreeMap<(usize, usize), Arc<SubBuffer>>,
    /// How many were still in use at the last clear-out.
    busy: usize,
}

impl SubBuffer {
    /// Whether releasing it frees it here and now, rather than on a driver's thread.
    fn is_idle(self: &Arc<Self>) -> bool {
        let mut count: cl_uint = 0;
        let (query, out) = (CL_MEM_REFERENCE_COUNT, (&raw mut count).cast());
        // SAFETY: `self` keeps the object live, and `out` has room for a `cl_uint`.
        let ask = || unsafe {
            call!(clGetMemObjectInfo(
                self.raw.raw(),
                query,
                size_of::<cl_uint>(),
                out,
                std::ptr::null_mut()
            ))
        };
        Arc::strong_count(self) == 1 && ask().is_ok() && count <= 1
    }
}

impl Memory {
    /// The sub-buffer of `bytes`, which lie in this buffer. Takes the context's lock.
    pub(super) fn sub_buffer(&self, bytes: &Range<usize>) -> Res<Arc<SubBuffer>> {
        self.context
            .support()
            .require("clCreateSubBuffer", Version::V1_1)?;
        // Only some drivers check this, and the others may crash in the kernel.
        let (offset, alignment) = (bytes.start, self.context.sub_buffer_alignment());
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
        let _nothing_is_enqueued = self.context.order()?;
        let mut subs = lock(&self.sub_buffers);
        if let Some(known) = subs.by_range.get(&(bytes.start, bytes.end)) {
            return Ok(Arc::clone(known));
        }
        if subs.by_range.len() >= 2 * subs.busy + SPARE {
            subs.by_range.retain(|_, sub| !sub.is_idle());
            subs.busy = subs.by_range.len();
        }
        let region = cl_buffer_region {
            origin: offset,
            size: bytes.len(),
        };
        let (kind, region) = (CL_BUFFER_CREATE_TYPE_REGION, (&raw const region).cast());
        // SAFETY: the buffer is live, its driver has the call, and the region lies inside it.
        let raw = unsafe { create!(clCreateSubBuffer(self.raw(), 0, kind, region))? };
        let sub = Arc::new(SubBuffer { raw, id: unique() });
        subs.by_range
            .insert((bytes.start, bytes.end), Arc::clone(&sub));
        Ok(sub)
    }
}
