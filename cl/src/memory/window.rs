//! A range of bytes of an allocation: a buffer, or a view of one, without its element type.

use std::ffi::c_void;
use std::ops::Range;
use std::sync::Arc;

use cl_sys::*;

use super::sub_buffers::SubBuffer;
use super::{Address, Memory};
use crate::base::error::{Res, fault};
use crate::sched::{Touch, Usage};
use crate::types::version::Version;
#[cfg(feature = "checked")]
use crate::{ffi::ask, flags::MemFlags};

/// That of a `long16`.
#[cfg(feature = "checked")]
const LARGEST_ALIGN: usize = 128;

#[derive(Clone)]
pub(crate) struct Window {
    pub memory: Arc<Memory>,
    pub bytes: Range<usize>,
}

/// A window as a kernel takes it.
pub(crate) enum Passed {
    /// All of an object.
    Object(cl_mem),
    /// Null or a [stand-in](super::stand_in), for memory with no elements.
    Empty(cl_mem),
    SubBuffer(Arc<SubBuffer>),
    Svm(*mut c_void),
    Usm(*mut c_void),
}

impl Window {
    pub(crate) fn whole(memory: Arc<Memory>) -> Self {
        Self {
            bytes: 0..memory.size,
            memory,
        }
    }

    /// The part at `bytes` from this window's start, which the caller has checked.
    pub(crate) fn part(&self, bytes: Range<usize>) -> Self {
        assert!(bytes.start <= bytes.end && bytes.end <= self.size());
        Self {
            memory: Arc::clone(&self.memory),
            bytes: self.bytes.start + bytes.start..self.bytes.start + bytes.end,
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

    /// The address of the first byte.
    #[inline]
    pub(crate) fn address(&self) -> Address {
        self.memory.address(self.bytes.start)
    }

    /// A use by a command that takes the [address](Self::address).
    #[inline(always)]
    pub(crate) fn touch(&self, write: bool) -> Touch<'_> {
        let isolated = self.size() > 0 && self.address().is_shared_by_bytes(&self.memory.context);
        Touch {
            memory: &self.memory,
            usage: Usage {
                bytes: self.bytes.clone(),
                write,
                isolated,
            },
        }
    }

    /// A use by a kernel, to which it is [passed](Self::pass).
    #[inline(always)]
    pub(crate) fn touch_as_argument(&self, write: bool) -> Touch<'_> {
        let mut touch = self.touch(write);
        touch.usage.isolated |= self.needs_sub_buffer();
        touch
    }

    /// Whether it is some bytes of an object, but not all.
    #[inline]
    fn is_part(&self) -> bool {
        !self.is_whole() && self.size() > 0 && self.address().as_object().is_some()
    }

    /// A part that no sub-buffer can stand for goes to a kernel as the whole object.
    #[inline]
    pub(crate) fn needs_sub_buffer(&self) -> bool {
        let context = &self.memory.context;
        self.is_part()
            && context.support().version >= Version::V1_1
            && (self.bytes.start).is_multiple_of(context.sub_buffer_alignment())
    }

    /// The byte at which it starts in what is [passed](Self::pass).
    #[cfg(feature = "checked")]
    #[inline]
    pub(crate) fn start_as_argument(&self) -> usize {
        match self.is_part() && !self.needs_sub_buffer() {
            true => self.bytes.start,
            false => 0,
        }
    }

    /// A power of two that divides the address at which a kernel sees it. A buffer that the driver has placed is
    /// at a multiple of `usual`.
    #[cfg(feature = "checked")]
    pub(crate) fn align_as_argument(&self, usual: u64) -> Res<u64> {
        let bits = match self.address() {
            Address::Svm(pointer, _) | Address::Usm(pointer, _) => pointer.addr() as u64,
            Address::Object(raw, _) if self.memory.flags.contains(MemFlags::USE_HOST_PTR) => {
                // SAFETY: the object is live, and the answer is a pointer.
                let host: usize = unsafe { ask!(clGetMemObjectInfo(raw, CL_MEM_HOST_PTR))? };
                (host | self.start_as_argument()) as u64 | usual
            }
            Address::Object(..) => self.start_as_argument() as u64 | usual,
        };
        Ok(1 << (bits | LARGEST_ALIGN as u64).trailing_zeros())
    }

    /// Equal for two with the same flags and [start](Self::start_as_argument) only if that alignment is.
    #[cfg(feature = "checked")]
    #[inline]
    pub(crate) fn align_key(&self) -> usize {
        match self.address() {
            Address::Svm(pointer, _) | Address::Usm(pointer, _) => {
                2 * (pointer.addr() % LARGEST_ALIGN) + 1
            }
            Address::Object(..) if self.memory.flags.contains(MemFlags::USE_HOST_PTR) => {
                2 * self.memory.tracking.id
            }
            Address::Object(..) => 0,
        }
    }

    /// Refuses a view that cannot go to a kernel as it is. Only some drivers do, and the others may crash in it.
    #[inline]
    pub(crate) fn require_passable(&self) -> Res<()> {
        if !self.is_part() {
            return Ok(());
        }
        let context = &self.memory.context;
        context
            .support()
            .require("clCreateSubBuffer", Version::V1_1)?;
        let (offset, alignment) = (self.bytes.start, context.sub_buffer_alignment());
        let below = offset - offset % alignment;
        if below == offset {
            return Ok(());
        }
        Err(fault!(
            InvalidInput,
            "a view that goes to a kernel must start at a multiple of {alignment} bytes on this \
             device, but starts at byte {offset}; the nearest are {below} and {} \
             (`split_step()` gives the multiple in elements)",
            below + alignment
        )
        .with_call("clCreateSubBuffer"))
    }

    /// What to give a kernel. The window's memory has been
    /// prepared under the scheduler's lock, which is still held.
    #[inline(always)]
    pub(crate) fn pass(&self) -> Res<Passed> {
        Ok(match self.address() {
            Address::Svm(pointer, _) => Passed::Svm(pointer),
            Address::Usm(pointer, _) => Passed::Usm(pointer),
            Address::Object(raw, _) if self.is_whole() && !raw.is_null() => Passed::Object(raw),
            Address::Object(..) if self.size() == 0 => {
                Passed::Empty(super::stand_in::for_empty(&self.memory.context)?)
            }
            Address::Object(raw, _) if !self.needs_sub_buffer() => Passed::Object(raw),
            Address::Object(raw, _) => Passed::SubBuffer(self.memory.sub_buffer(raw, &self.bytes)?),
        })
    }

    /// Refuses what a driver's command buffer cannot have as an argument: it would keep a sub-buffer
    /// that may have to go.
    pub(crate) fn require_recordable(&self) -> Res<()> {
        self.address().require_recordable()?;
        let quirks = self.memory.context.quirks();
        if self.needs_sub_buffer()
            && (quirks.overlapping_sub_buffers_crash || quirks.sub_buffers_upset_their_parent)
        {
            return Err(fault!(Unsupported, "the host replays launches on views"));
        }
        Ok(())
    }
}
