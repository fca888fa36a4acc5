//! Moving pixels between an image and the host.

use std::mem::MaybeUninit;
use std::sync::Arc;

use bytemuck::Pod;

use super::shape::Region;
use super::{Image, Surface};
use crate::base::error::{Rejected, Res, Result, fault};
use crate::enums::MemObjectType;
use crate::memory::buffer::{Buffer, Grid, HostMemory, HostMemoryMut, Transfer, fresh_vec};
use crate::runtime::Queue;
use crate::sched::{Call, EnqueueArgs, Role, enqueue};
use crate::types::dims::Dims;
use crate::vector::Int4;

/// Where a region lies in host memory, in bytes.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    start: usize,
    row: usize,
    plane: usize,
}

impl<P: Pod> Image<P> {
    /// Copies the pixels into `into`, which has as many, and waits for that.
    #[doc(alias = "clEnqueueReadImage")]
    #[track_caller]
    pub fn read(&self, queue: &Queue, into: &mut [P]) -> Result<()> {
        let (whole, layout) = self.surface.whole_in("the slice", into.len())?;
        // SAFETY: the slice has the image's size, and any bytes are a `P`.
        Ok(unsafe {
            self.surface
                .read(queue, whole, into.as_mut_ptr().cast(), layout)
        }?)
    }

    /// The pixels, once the commands that write them have run.
    #[track_caller]
    pub fn to_vec(&self, queue: &Queue) -> Result<Vec<P>> {
        let fill = |room: &mut [MaybeUninit<P>]| {
            // A driver need not write the unused channel of a format that has one.
            if self.surface.format.pixel_size().is_none() {
                room.fill(MaybeUninit::zeroed());
            }
            let (whole, layout) = self.surface.whole_in("the vector", room.len())?;
            // SAFETY: `room` has the image's size.
            unsafe {
                self.surface
                    .read(queue, whole, room.as_mut_ptr().cast(), layout)
            }
        };
        // SAFETY: after a read that succeeds every byte is written, and any bytes are a `P`.
        Ok(unsafe { fresh_vec(queue, self.len(), fill)? })
    }

    /// Copies `pixels`, which has as many as the image, and waits until it is free.
    #[doc(alias = "clEnqueueWriteImage")]
    #[track_caller]
    pub fn write(&mut self, queue: &Queue, pixels: &[P]) -> Result<()> {
        let (whole, layout) = self.surface.whole_in("the slice", pixels.len())?;
        Ok(self.surface.write(
            queue,
            whole,
            bytemuck::cast_slice(pixels),
            layout,
            Role::Host,
        )?)
    }

    /// Copies the rectangle of `size` at `origin` into the host's array, and waits for that.
    #[track_caller]
    pub fn read_rect(
        &self,
        queue: &Queue,
        size: impl Dims,
        origin: impl Dims,
        into: &mut [P],
        into_grid: Grid,
    ) -> Result<()> {
        let region = self.shape().region(size, origin)?;
        let layout = Layout::of::<P>(into_grid, into.len(), region)?;
        // SAFETY: the layout lies in the slice, and any bytes are a `P`.
        Ok(unsafe {
            self.surface
                .read(queue, region, into.as_mut_ptr().cast(), layout)
        }?)
    }

    /// Copies from the host's array to the rectangle of `size` at `origin`, and waits until the array is free.
    #[track_caller]
    pub fn write_rect(
        &mut self,
        queue: &Queue,
        size: impl Dims,
        origin: impl Dims,
        pixels: &[P],
        pixels_grid: Grid,
    ) -> Result<()> {
        let region = self.shape().region(size, origin)?;
        let layout = Layout::of::<P>(pixels_grid, pixels.len(), region)?;
        Ok(self.surface.write(
            queue,
            region,
            bytemuck::cast_slice(pixels),
            layout,
            Role::Host,
        )?)
    }

    /// As [`Self::read`], without waiting. The transfer hands `into` back when it is filled.
    #[track_caller]
    pub fn read_async<M: HostMemoryMut<P>>(
        &self,
        queue: &Queue,
        mut into: M,
    ) -> Result<Transfer<M>, Rejected<M>> {
        let (surface, host) = (&self.surface, into.elements_mut());
        if !surface.is_aligned(host.as_ptr().cast()) {
            // No code runs when the command ends, to move the pixels; a buffer is read to any address.
            let copy = || -> Res<Buffer<P>> {
                surface.whole_in("the host memory", host.len())?;
                surface.memory.require_host_access(false)?;
                let mut copy = Buffer::zeros(queue, host.len())?;
                self.copy_to_buffer(queue, &mut copy)?;
                Ok(copy)
            };
            return match copy() {
                Ok(copy) => copy.read_async(queue, into),
                Err(fault) => Err(Rejected::new(fault, into)),
            };
        }
        let event = surface
            .whole_in("the host memory", host.len())
            .and_then(|(whole, layout)| {
                surface.memory.require_host_access(false)?;
                // SAFETY: the lengths agree, and the transfer owns the pixels until the command has ended.
                let op = unsafe { surface.op(false, whole, host.as_mut_ptr().cast(), layout) };
                queue.submit_with_event(&op, [surface.memory.touch(false)], Role::Host)
            });
        Transfer::new(event, into)
    }

    /// As [`Self::write`], without waiting. The transfer hands `pixels` back when it has been read.
    #[track_caller]
    pub fn write_async<M: HostMemory<P>>(
        &mut self,
        queue: &Queue,
        pixels: M,
    ) -> Result<Transfer<M>, Rejected<M>> {
        let (surface, host) = (&self.surface, pixels.elements());
        let event = surface
            .whole_in("the host memory", host.len())
            .and_then(|(whole, layout)| {
                surface.memory.require_host_access(true)?;
                if !surface.is_aligned(host.as_ptr().cast()) {
                    let copy =
                        Arc::new(surface.gather(whole, bytemuck::cast_slice(host), layout)?);
                    // SAFETY: the command holds `copy`, which has every pixel, until it has ended.
                    let op =
                        unsafe { surface.op(true, whole, copy.as_ptr().cast_mut().cast(), layout) };
                    return queue.submit_with_event(
                        &op.holding(copy),
                        [surface.memory.touch(true)],
                        Role::Host,
                    );
                }
                // SAFETY: the lengths agree, and the transfer owns the pixels until the command has ended.
                let op =
                    unsafe { surface.op(true, whole, host.as_ptr().cast_mut().cast(), layout) };
                queue.submit_with_event(&op, [surface.memory.touch(true)], Role::Host)
            });
        Transfer::new(event, pixels)
    }
}

impl Layout {
    fn of<P>(grid: Grid, len: usize, region: Region) -> Res<Self> {
        let side = grid.place::<P>("the slice", len, 0, region.size)?;
        let ([x, y, z], row, plane) = (side.origin, side.row, side.plane);
        // This can only overflow for an empty region, which is never used.
        let start = x
            .wrapping_add(y.wrapping_mul(row))
            .wrapping_add(z.wrapping_mul(plane));
        Ok(Self { start, row, plane })
    }

    /// Where each row of `region` starts.
    fn rows(self, region: Region) -> impl Iterator<Item = usize> {
        let [_, height, depth] = region.size;
        (0..height * depth)
            .map(move |at| self.start + at / height * self.plane + at % height * self.row)
    }
}

impl Surface {
    /// The layout of `region` with no gaps.
    pub(super) fn packed(&self, region: Region) -> Layout {
        let row = region.size[0] * self.pixel_size;
        Layout {
            start: 0,
            row,
            plane: row * region.size[1],
        }
    }

    /// Whether a driver may be given pixels at `host`. It can count on the alignment of a whole
    /// pixel, where an array in Rust has only that of a channel.
    fn is_aligned(&self, host: *const u8) -> bool {
        let alignment = 1 << self.pixel_size.trailing_zeros();
        host.addr()
            .is_multiple_of(align_of::<Int4>().min(alignment))
    }

    /// Aligned zeros, enough for `region` with no gaps.
    fn room(&self, region: Region) -> Res<Vec<Int4>> {
        let (len, mut room) = (
            (region.len() * self.pixel_size).div_ceil(size_of::<Int4>()),
            Vec::new(),
        );
        room.try_reserve_exact(len)
            .map_err(|error| fault!(OutOfMemory, "{error}"))?;
        room.resize(len, Int4::default());
        Ok(room)
    }

    /// An aligned copy with no gaps of `region`, which lies in `bytes` at `layout`.
    fn gather(&self, region: Region, bytes: &[u8], layout: Layout) -> Res<Vec<Int4>> {
        let (mut room, len) = (self.room(region)?, self.packed(region).row);
        let rows = bytemuck::cast_slice_mut::<_, u8>(&mut room).chunks_exact_mut(len);
        for (row, start) in rows.zip(layout.rows(region)) {
            row.copy_from_slice(&bytes[start..][..len]);
        }
        Ok(room)
    }

    fn whole_in(&self, what: &str, len: usize) -> Res<(Region, Layout)> {
        let whole = self.shape.whole();
        whole.require_len(what, len)?;
        Ok((whole, self.packed(whole)))
    }

    /// The command that writes `region` from the host, or reads it.
    ///
    /// # Safety
    /// `region` at `layout` lies in `host`, which the command has to itself until it has ended, or
    /// shares with readers if it writes the image.
    unsafe fn op(
        &self,
        write: bool,
        region: Region,
        host: *mut u8,
        layout: Layout,
    ) -> Call<impl Fn(&EnqueueArgs<'_>) -> Res<()> + Clone + use<>> {
        let (image, row) = (self.target(), layout.row);
        let host = host.wrapping_add(layout.start).cast();
        let plane = match (self.shape.kind, self.shape.axes()) {
            // Its layers are rows to some drivers and planes to others.
            (MemObjectType::IMAGE1D_ARRAY, _) => row,
            (_, 3) => layout.plane,
            _ => 0,
        };
        // SAFETY: the region lies in the image, which is submitted with the command or held by it,
        // and the caller vouches for `host`.
        unsafe {
            Call::new(
                if write { "write image" } else { "read image" },
                move |at: &EnqueueArgs<'_>| {
                    let (raw, origin, size) =
                        (image.raw(), region.origin.as_ptr(), region.size.as_ptr());
                    match write {
                        true => enqueue!(
                            at,
                            clEnqueueWriteImage(raw, at.blocking, origin, size, row, plane, host)
                        ),
                        false => enqueue!(
                            at,
                            clEnqueueReadImage(raw, at.blocking, origin, size, row, plane, host)
                        ),
                    }
                },
            )
        }
    }

    /// # Safety
    /// `region` at `layout` lies in writable memory at `host`.
    unsafe fn read(&self, queue: &Queue, region: Region, host: *mut u8, layout: Layout) -> Res<()> {
        self.memory.require_host_access(false)?;
        if region.len() == 0 {
            return Ok(());
        }
        if !self.is_aligned(host) {
            let (mut room, packed) = (self.room(region)?, self.packed(region));
            // SAFETY: `room` has the region's size.
            unsafe { self.read(queue, region, room.as_mut_ptr().cast(), packed)? };
            let rows = bytemuck::cast_slice::<_, u8>(&room).chunks_exact(packed.row);
            for (row, start) in rows.zip(layout.rows(region)) {
                // SAFETY: the caller vouches for each row of the layout.
                unsafe {
                    host.add(start)
                        .copy_from_nonoverlapping(row.as_ptr(), row.len())
                };
            }
            return Ok(());
        }
        // SAFETY: the caller vouches for `host`, and `run` returns after its use has ended.
        let op = unsafe { self.op(false, region, host, layout) };
        queue.run(&op, self.memory.touch(false), Role::Host)
    }

    /// Writes `region`, which lies in `bytes` at `layout`.
    pub(super) fn write(
        &self,
        queue: &Queue,
        region: Region,
        bytes: &[u8],
        layout: Layout,
        role: Role,
    ) -> Res<()> {
        self.memory.require_host_access(true)?;
        if region.len() == 0 {
            return Ok(());
        }
        let [x, y, z] = region.size;
        let end =
            layout.start + (z - 1) * layout.plane + (y - 1) * layout.row + x * self.pixel_size;
        assert!(end <= bytes.len());
        if !self.is_aligned(bytes.as_ptr()) {
            let copy = self.gather(region, bytes, layout)?;
            return self.write(
                queue,
                region,
                bytemuck::cast_slice(&copy),
                self.packed(region),
                role,
            );
        }
        // SAFETY: `bytes` is long enough, only read, and borrowed until `run` returns.
        let op = unsafe { self.op(true, region, bytes.as_ptr().cast_mut(), layout) };
        queue.run(&op, self.memory.touch(true), role)
    }
}
