//! The sub-buffers that stand for a buffer's views in kernels.
//!
//! They stay with the buffer. That spares a loop of launches from creating them again, and leaves it
//! to us when they are freed, which drivers are particular about:
//!
//! - PoCL 7.1 crashes if one is freed by its last command while another is enqueued on the parent.
//! - NVIDIA crashes or hangs unless those that overlap are freed in the reverse order of their first use.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use cl_sys::*;

use super::Memory;
use crate::error::{Res, fault};
use crate::ffi::{Owned, call, create};
use crate::sync::{lock, unique};
use crate::version::Version;

/// How many may pile up before a launch waits for the buffer's commands, to free them.
const SPARE: usize = 64;

pub(super) struct SubBuffer {
    raw: Owned<cl_mem>,
    /// Its identity, drawn when it first goes to a kernel, so that it also tells the order of that.
    id: OnceLock<usize>,
}

impl SubBuffer {
    /// The handle and the identity, for a kernel that is about to be enqueued.
    #[inline]
    pub(super) fn for_kernel(&self) -> (cl_mem, usize) {
        (self.raw.raw(), *self.id.get_or_init(unique))
    }

    /// Gives the driver a moment to drop the references of commands that have just ended.
    fn await_sole_reference(&self) {
        for _ in 0..1000 {
            let mut count: cl_uint = 0;
            let (size, out) = (size_of::<cl_uint>(), (&raw mut count).cast());
            // SAFETY: `self` keeps the object live, and `out` has `size` bytes.
            let asked = unsafe {
                call!(clGetMemObjectInfo(
                    self.raw.raw(),
                    CL_MEM_REFERENCE_COUNT,
                    size,
                    out,
                    std::ptr::null_mut()
                ))
            };
            if asked.is_err() || count <= 1 {
                return;
            }
            std::thread::yield_now();
        }
    }
}

#[derive(Default)]
pub(super) struct SubBuffers {
    by_range: BTreeMap<(usize, usize), Arc<SubBuffer>>,
    /// How many had to stay at the last clear-out.
    kept: usize,
}

impl SubBuffers {
    /// Whether any two overlap, so that they must not be left for their commands to free.
    pub(super) fn overlap(&self) -> bool {
        let ranges = || self.by_range.keys();
        ranges()
            .zip(ranges().skip(1))
            .any(|((_, end), (start, _))| start < end)
    }

    /// The ranges, starting with those that were never used and then those that were first used last.
    fn newest_first(&self) -> Vec<(usize, usize)> {
        let mut ranges: Vec<_> = self.by_range.keys().copied().collect();
        ranges.sort_by_key(|range| self.by_range[range].id.get().map(|id| Reverse(*id)));
        ranges
    }

    /// Releases those of `ranges`, whose commands have ended, in that order.
    fn release(&mut self, ranges: &[(usize, usize)]) {
        ranges
            .iter()
            .filter_map(|range| self.by_range.remove(range))
            .for_each(|sub| sub.await_sole_reference());
    }

    /// Releases all of them, once their commands have ended.
    pub(super) fn release_all(mut self) {
        self.release(&self.newest_first());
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
                 device, but starts at byte {offset}; the nearest are {below} and {} \
                 (`split_step()` gives the multiple in elements)",
                below + alignment
            )
            .with_call("clCreateSubBuffer"));
        }
        crate::worker::refuse_in_driver()?;
        let mut subs = lock(&self.sub_buffers);
        if let Some(known) = subs.by_range.get(&(bytes.start, bytes.end)) {
            return Ok(Arc::clone(known));
        }
        if subs.by_range.len() >= 2 * subs.kept + SPARE {
            self.clear_out(&mut subs)?;
        }
        let region = cl_buffer_region {
            origin: offset,
            size: bytes.len(),
        };
        let (kind, region) = (CL_BUFFER_CREATE_TYPE_REGION, (&raw const region).cast());
        let _nothing_is_enqueued = self.context.order()?;
        // SAFETY: the buffer is live, its driver has the call, and the region lies inside it.
        let raw = unsafe { create!(clCreateSubBuffer(self.raw(), 0, kind, region))? };
        let sub = Arc::new(SubBuffer {
            raw,
            id: OnceLock::new(),
        });
        subs.by_range
            .insert((bytes.start, bytes.end), Arc::clone(&sub));
        Ok(sub)
    }

    /// Frees the newest sub-buffers, as far as no view has them.
    fn clear_out(&self, subs: &mut SubBuffers) -> Res<()> {
        let mut unused = subs.newest_first();
        let in_a_view = unused
            .iter()
            .position(|range| Arc::strong_count(&subs.by_range[range]) > 1);
        unused.truncate(in_a_view.unwrap_or(usize::MAX));
        if !unused.is_empty() {
            let last_uses = self.context.order()?.last_uses(&lock(&self.history))?;
            for event in last_uses {
                // A command that failed has ended too.
                let _ = event.wait(|| ());
            }
            let _nothing_is_enqueued = self.context.order()?;
            subs.release(&unused);
        }
        subs.kept = subs.by_range.len();
        Ok(())
    }
}
