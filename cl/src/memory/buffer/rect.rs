//! Commands on a rectangle or box of a buffer that holds rows.

use std::sync::Arc;

use bytemuck::Pod;
use cl_sys::*;

use super::{Buffer, BufferSlice};
use crate::base::error::{Res, Result, fault};
use crate::memory::Window;
use crate::runtime::Queue;
use crate::sched::{Call, EnqueueArgs, RecordArgs, Role, enqueue, record};
use crate::types::dims::{Dims, show, volume};
use crate::types::version::Version;

/// How a buffer or slice is laid out in rows and planes, and where in it a rectangle starts.
/// Everything counts elements.
///
/// ```
/// # let queue = cl::Queue::new(&cl::Context::auto()?)?;
/// use cl::{Buffer, Grid};
/// let matrix = Buffer::from_iter(&queue, 0..12i32)?;
/// let mut corner = [0; 4];
/// matrix.read_rect(&queue, [2, 2], Grid::new([4, 3]).at([2, 1]), &mut corner, Grid::new([2, 2]))?;
/// assert_eq!(corner, [6, 7, 10, 11]);
/// # Ok::<(), cl::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[must_use]
pub struct Grid {
    size: [usize; 3],
    origin: [usize; 3],
}

impl Grid {
    /// An array of `[width, height]` or `[width, height, depth]`, with the rectangle at its start.
    pub fn new(size: impl Dims) -> Self {
        Self {
            size: size.padded(1),
            origin: [0; 3],
        }
    }

    /// Puts the rectangle at `[x, y]` or `[x, y, z]`.
    pub fn at(self, origin: impl Dims) -> Self {
        Self {
            origin: origin.padded(0),
            ..self
        }
    }

    /// Checks that the grid fits in `len` elements and `region` in the grid, and converts to bytes.
    pub(crate) fn place<T>(
        &self,
        what: &str,
        len: usize,
        offset: usize,
        region: [usize; 3],
    ) -> Res<Side> {
        let Self { size, origin } = *self;
        if volume(&size).is_none_or(|count| count > len) {
            return Err(fault!(
                InvalidInput,
                "a grid of {} does not fit in the {len} elements of {what}",
                show(&size)
            ));
        }
        if (0..3).any(|axis| {
            origin[axis]
                .checked_add(region[axis])
                .is_none_or(|end| end > size[axis])
        }) {
            return Err(fault!(
                InvalidInput,
                "a rectangle of {} at {origin:?} does not fit in the grid of {} of {what}",
                show(&region),
                show(&size)
            ));
        }
        // The products can only overflow for an empty grid, which is never used.
        let row = size[0].wrapping_mul(size_of::<T>());
        let x = offset.wrapping_add(origin[0].wrapping_mul(size_of::<T>()));
        Ok(Side {
            origin: [x, origin[1], origin[2]],
            row,
            plane: row.wrapping_mul(size[1]),
        })
    }
}

/// One end of a rectangular command, as the driver takes it.
#[derive(Clone, Copy)]
pub(crate) struct Side {
    pub origin: [usize; 3],
    pub row: usize,
    pub plane: usize,
}

impl<T: Pod> BufferSlice<T> {
    /// Copies a rectangle of `size` into the host's array, and waits for that. Needs OpenCL 1.1.
    #[doc(alias = "clEnqueueReadBufferRect")]
    #[track_caller]
    pub fn read_rect(
        &self,
        queue: &Queue,
        size: impl Dims,
        grid: Grid,
        into: &mut [T],
        into_grid: Grid,
    ) -> Result<()> {
        let size = size.padded(1);
        let host = into_grid.place::<T>("the slice", into.len(), 0, size)?;
        self.window().memory.require_host_access(false)?;
        let Some((raw, this, region)) = self.side(queue, "clEnqueueReadBufferRect", grid, size)?
        else {
            return Ok(());
        };
        let into = into.as_mut_ptr().cast();
        // SAFETY: the rectangle lies in the buffer and in `into`, which is borrowed until `run` returns.
        let op = unsafe {
            Call::new("read rectangle", move |at: &EnqueueArgs<'_>| {
                let (a, b, size) = (this.origin.as_ptr(), host.origin.as_ptr(), region.as_ptr());
                enqueue!(
                    at,
                    clEnqueueReadBufferRect(
                        raw,
                        at.blocking,
                        a,
                        b,
                        size,
                        this.row,
                        this.plane,
                        host.row,
                        host.plane,
                        into
                    )
                )
            })
        };
        Ok(queue.run(&op, self.window().touch(false), Role::Host)?)
    }

    /// Copies a rectangle of `size` from the host's array, and waits until that is free. Needs OpenCL 1.1.
    #[doc(alias = "clEnqueueWriteBufferRect")]
    #[track_caller]
    pub fn write_rect(
        &mut self,
        queue: &Queue,
        size: impl Dims,
        grid: Grid,
        data: &[T],
        data_grid: Grid,
    ) -> Result<()> {
        let size = size.padded(1);
        let host = data_grid.place::<T>("the slice", data.len(), 0, size)?;
        self.window().memory.require_host_access(true)?;
        let Some((raw, this, region)) = self.side(queue, "clEnqueueWriteBufferRect", grid, size)?
        else {
            return Ok(());
        };
        let data = data.as_ptr().cast();
        // SAFETY: the rectangle lies in the buffer and in `data`, which is borrowed until `run` returns.
        let op = unsafe {
            Call::new("write rectangle", move |at: &EnqueueArgs<'_>| {
                let (a, b, size) = (this.origin.as_ptr(), host.origin.as_ptr(), region.as_ptr());
                enqueue!(
                    at,
                    clEnqueueWriteBufferRect(
                        raw,
                        at.blocking,
                        a,
                        b,
                        size,
                        this.row,
                        this.plane,
                        host.row,
                        host.plane,
                        data
                    )
                )
            })
        };
        Ok(queue.run(&op, self.window().touch(true), Role::Host)?)
    }

    /// Copies a rectangle of `size` from another buffer. Does not wait. Needs OpenCL 1.1.
    #[doc(alias = "clEnqueueCopyBufferRect")]
    #[track_caller]
    pub fn copy_rect_from(
        &mut self,
        queue: &Queue,
        size: impl Dims,
        grid: Grid,
        source: &Self,
        source_grid: Grid,
    ) -> Result<()> {
        let (size, call) = (size.padded(1), "clEnqueueCopyBufferRect");
        let ends = (
            source.side(queue, call, source_grid, size)?,
            self.side(queue, call, grid, size)?,
        );
        if let (Some((_, from, _)), Some((_, to, region))) = ends {
            // Within one object, as for the halves of a split, OpenCL takes only one pair of pitches.
            if Arc::ptr_eq(&source.window().memory, &self.window().memory)
                && (from.row, from.plane) != (to.row, to.plane)
            {
                let mut between = Buffer::zeros(queue, size.iter().product())?;
                between.copy_rect_from(queue, size, Grid::new(size), source, source_grid)?;
                return self.copy_rect_from(queue, size, grid, &between, Grid::new(size));
            }
            copy_rect(queue, (source.window(), from), (self.window(), to), region)?;
        }
        Ok(())
    }

    /// Sets a rectangle of `size` to `value`. Does not wait. Needs OpenCL 1.1.
    #[track_caller]
    pub fn fill_rect(
        &mut self,
        queue: &Queue,
        size: impl Dims,
        grid: Grid,
        value: T,
    ) -> Result<()> {
        let size = size.padded(1);
        if self
            .side(queue, "clEnqueueCopyBufferRect", grid, size)?
            .is_none()
        {
            return Ok(());
        }
        // OpenCL has no such command, and a copy beats one fill for each row.
        let source = Buffer::filled(queue, size.iter().product(), value)?;
        self.copy_rect_from(queue, size, grid, &source, Grid::new(size))
    }

    /// The handle, this end and the region in bytes; or `None` if the rectangle is empty.
    fn side(
        &self,
        queue: &Queue,
        call: &'static str,
        grid: Grid,
        size: [usize; 3],
    ) -> Res<Option<(cl_mem, Side, [usize; 3])>> {
        let window = self.window();
        queue.state().support().require(call, Version::V1_1)?;
        if window.address().as_object().is_none() {
            return Err(fault!(
                Unsupported,
                "OpenCL has no rectangular commands for {}",
                window.address().noun()
            ));
        }
        let side = grid.place::<T>("the buffer", self.len(), window.bytes.start, size)?;
        Ok((!size.contains(&0)).then(|| {
            (
                window.memory.raw(),
                side,
                [size[0] * size_of::<T>(), size[1], size[2]],
            )
        }))
    }
}

fn copy_rect(
    queue: &Queue,
    (from, a): (&Window, Side),
    (to, b): (&Window, Side),
    region: [usize; 3],
) -> Res<()> {
    let (source, target) = (from.memory.raw(), to.memory.raw());
    // SAFETY: the rectangles lie in the memory that is submitted with the command.
    let op = unsafe {
        Call::new("copy rectangle", move |at: &EnqueueArgs<'_>| {
            let (start, place, size) = (a.origin.as_ptr(), b.origin.as_ptr(), region.as_ptr());
            enqueue!(
                at,
                clEnqueueCopyBufferRect(
                    source, target, start, place, size, a.row, a.plane, b.row, b.plane
                )
            )
        })
        .recordable(move |on: &RecordArgs<'_>| {
            let (start, place, size) = (a.origin.as_ptr(), b.origin.as_ptr(), region.as_ptr());
            record!(
                on,
                clCommandCopyBufferRectKHR(
                    source, target, start, place, size, a.row, a.plane, b.row, b.plane
                )
            )
        })
    };
    queue.submit(&op, [from.touch(false), to.touch(true)], Role::Device)
}
