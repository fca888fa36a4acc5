//! Seeing an image's pixels as rows. The gaps between rows are never shown: nothing initialises them.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use bytemuck::Pod;
use cl_sys::*;

use super::shape::Region;
use super::{Image, Surface};
use crate::base::error::{Res, Result, fault};
use crate::enums::MemObjectType;
use crate::ffi::pointer;
use crate::memory::maps::MapGuard;
use crate::runtime::Queue;
use crate::sched::EnqueueArgs;
use crate::types::dims::Dims;

impl<P: Pod> Image<P> {
    /// Waits for the commands that use the image, and shows its pixels as rows.
    #[doc(alias = "clEnqueueMapImage")]
    #[track_caller]
    pub fn map(&mut self, queue: &Queue) -> Result<ImageMapping<'_, P>> {
        self.map_rect(queue, self.shape().size, 0)
    }

    /// As [`Self::map`], and changes reach the image when the mapping is dropped.
    #[track_caller]
    pub fn map_mut(&mut self, queue: &Queue) -> Result<ImageMappingMut<'_, P>> {
        self.map_rect_mut(queue, self.shape().size, 0)
    }

    /// As [`Self::map`], for the rectangle of `size` at `origin`.
    #[track_caller]
    pub fn map_rect(
        &mut self,
        queue: &Queue,
        size: impl Dims,
        origin: impl Dims,
    ) -> Result<ImageMapping<'_, P>> {
        let region = self.shape().region(size, origin)?;
        Ok(ImageMapping::new(self, queue, region, false)?)
    }

    /// As [`Self::map_mut`], for the rectangle of `size` at `origin`.
    #[track_caller]
    pub fn map_rect_mut(
        &mut self,
        queue: &Queue,
        size: impl Dims,
        origin: impl Dims,
    ) -> Result<ImageMappingMut<'_, P>> {
        let region = self.shape().region(size, origin)?;
        Ok(ImageMappingMut(ImageMapping::new(
            self, queue, region, true,
        )?))
    }
}

impl Surface {
    /// Maps `region`, which is not empty, and gives the bytes from row to row and from plane to plane.
    ///
    /// # Safety
    /// The caller has the only access to the image for as long as the guard lives.
    unsafe fn map(
        &self,
        queue: &Queue,
        region: Region,
        write: bool,
    ) -> Res<(MapGuard, [usize; 2])> {
        let flags = if write {
            CL_MAP_READ | CL_MAP_WRITE
        } else {
            CL_MAP_READ
        };
        let (raw, Region { origin, size }) = (self.memory.raw(), region);
        let (buffer_pitch, pixel_size) = (self.buffer_pitch, self.pixel_size);
        let pitches = Arc::new(OnceLock::new());
        let reported = Arc::clone(&pitches);
        let map = move |at: &EnqueueArgs<'_>| {
            let (mut row, mut plane) = (buffer_pitch.unwrap_or(0), 0);
            // SAFETY: the region lies in the memory, which is the buffer if there is one, and `at` is
            // valid.
            let address = unsafe {
                if buffer_pitch.is_some() {
                    let start = origin[1] * row + origin[0] * pixel_size;
                    let len = (size[1] - 1) * row + size[0] * pixel_size;
                    pointer!(clEnqueueMapBuffer(
                        at.queue, raw, CL_FALSE, flags, start, len, at.count, at.waits, at.event
                    ))?
                } else {
                    let (origin, size) = (origin.as_ptr(), size.as_ptr());
                    pointer!(clEnqueueMapImage(
                        at.queue, raw, CL_FALSE, flags, origin, size, &mut row, &mut plane,
                        at.count, at.waits, at.event
                    ))?
                }
            };
            let _ = reported.set([row, plane]);
            Ok(address)
        };
        // SAFETY: the caller has the only access, and `map` captures a handle of that memory and numbers.
        let guard = unsafe { MapGuard::new(queue, &self.memory, 0..self.memory.size, map)? };
        let [row, plane] = pitches.get().copied().unwrap_or_default();
        Ok(match self.shape.kind {
            MemObjectType::IMAGE1D_ARRAY if plane > 0 => (guard, [plane, 0]),
            _ => (guard, [row, plane]),
        })
    }
}

/// An image's pixels as rows, until this is dropped.
pub struct ImageMapping<'a, P> {
    /// `None` if there are no pixels.
    guard: Option<MapGuard>,
    start: *mut P,
    size: [usize; 3],
    pitches: [usize; 2],
    borrow: PhantomData<&'a mut [P]>,
}

// SAFETY: it stands for a `&mut [P]` of each row, and any thread may unmap.
unsafe impl<P: Send> Send for ImageMapping<'_, P> {}
// SAFETY: through `&self` it gives only `&[P]`.
unsafe impl<P: Sync> Sync for ImageMapping<'_, P> {}

impl<'a, P: Pod> ImageMapping<'a, P> {
    fn new(image: &'a mut Image<P>, queue: &Queue, region: Region, write: bool) -> Res<Self> {
        image.surface.memory.require_host_access(false)?;
        image.surface.memory.require_host_access(write)?;
        let mut mapping = Self {
            guard: None,
            start: std::ptr::dangling_mut(),
            size: [0; 3],
            pitches: [0; 2],
            borrow: PhantomData,
        };
        if region.len() == 0 {
            return Ok(mapping);
        }
        // SAFETY: the mapping keeps `image` borrowed.
        let (guard, pitches) = unsafe { image.surface.map(queue, region, write)? };
        // Rows that overlapped would give two `&mut` of one pixel.
        let mut span = region.size[0] * size_of::<P>();
        for (pitch, count) in pitches
            .into_iter()
            .zip(&region.size[1..])
            .filter(|(_, count)| **count > 1)
        {
            let whole = pitch
                .checked_mul(count - 1)
                .and_then(|gaps| gaps.checked_add(span));
            match whole.filter(|_| pitch >= span && pitch.is_multiple_of(align_of::<P>())) {
                Some(whole) => span = whole,
                None => {
                    return Err(fault!(
                        Driver,
                        "the driver mapped {span} bytes at a pitch of {pitch}"
                    )
                    .with_call("clEnqueueMapImage"));
                }
            }
        }
        (mapping.start, mapping.size, mapping.pitches) = (guard.pointer()?, region.size, pitches);
        mapping.guard = Some(guard);
        Ok(mapping)
    }

    /// Ends the mapping, as dropping it does, but reports a failure now rather than at the next command.
    #[doc(alias = "clEnqueueUnmapMemObject")]
    #[track_caller]
    pub fn unmap(self) -> Result<()> {
        Ok(self.guard.map_or(Ok(()), MapGuard::unmap)?)
    }
}

impl<P> ImageMapping<'_, P> {
    /// The row `y` of the plane `z`, counted from the mapping's origin, if there is one.
    pub fn row(&self, y: usize, z: usize) -> Option<&[P]> {
        // SAFETY: a row is mapped, aligned and initialised, and no command may use it.
        self.address(y, z).map(|row| unsafe { &*row })
    }

    /// The rows of the first plane, then those of the next.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = &[P]> + DoubleEndedIterator {
        // SAFETY: as in `row`.
        self.addresses().map(|row| unsafe { &*row })
    }

    /// The bytes from one row to the next. The layers of a 1D array count as rows.
    pub fn row_pitch(&self) -> usize {
        self.pitches[0]
    }

    /// The bytes from one plane to the next, or 0 for an image that has no planes.
    pub fn slice_pitch(&self) -> usize {
        self.pitches[1]
    }

    fn address(&self, y: usize, z: usize) -> Option<*mut [P]> {
        (y < self.size[1] && z < self.size[2]).then(|| self.unchecked(y, z))
    }

    fn unchecked(&self, y: usize, z: usize) -> *mut [P] {
        let offset = y * self.pitches[0] + z * self.pitches[1];
        std::ptr::slice_from_raw_parts_mut(self.start.wrapping_byte_add(offset), self.size[0])
    }

    fn addresses(&self) -> impl ExactSizeIterator<Item = *mut [P]> + DoubleEndedIterator {
        let [_, height, depth] = self.size;
        (0..height * depth).map(move |index| self.unchecked(index % height, index / height))
    }
}

impl<P: fmt::Debug> fmt::Debug for ImageMapping<'_, P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.rows()).finish()
    }
}

/// An image's pixels as mutable rows, until this is dropped. It dereferences to an [`ImageMapping`].
pub struct ImageMappingMut<'a, P>(ImageMapping<'a, P>);

impl<P: Pod> ImageMappingMut<'_, P> {
    /// As [`ImageMapping::row`], for writing.
    pub fn row_mut(&mut self, y: usize, z: usize) -> Option<&mut [P]> {
        // SAFETY: as in `ImageMapping::row`, and it was mapped for writing.
        self.0.address(y, z).map(|row| unsafe { &mut *row })
    }

    /// As [`ImageMapping::rows`], for writing.
    pub fn rows_mut(&mut self) -> impl ExactSizeIterator<Item = &mut [P]> + DoubleEndedIterator {
        // SAFETY: as in `row_mut`. Rows do not overlap, and each is given once.
        self.0.addresses().map(|row| unsafe { &mut *row })
    }

    /// See [`ImageMapping::unmap`].
    #[track_caller]
    pub fn unmap(self) -> Result<()> {
        self.0.unmap()
    }
}

impl<'a, P> Deref for ImageMappingMut<'a, P> {
    type Target = ImageMapping<'a, P>;

    fn deref(&self) -> &ImageMapping<'a, P> {
        &self.0
    }
}

impl<P: fmt::Debug> fmt::Debug for ImageMappingMut<'_, P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.0, f)
    }
}
