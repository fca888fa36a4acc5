//! Buffers whose contents cannot be read yet.

use std::fmt;

use bytemuck::Pod;

use super::commands::require_len;
use super::{Buffer, fill_bytes, write_bytes};
use crate::base::error::Result;
use crate::runtime::Queue;
use crate::sched::Role;

/// Device memory that has not been written, and so cannot be read.
///
/// Pass `&mut` of it to a kernel that writes every element, then [`assume_init`](Self::assume_init).
pub struct UninitBuffer<T>(pub(crate) Buffer<T>);

impl<T: Pod> UninitBuffer<T> {
    /// The number of elements.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Sets every element to `value`, whatever the queue's wait list.
    #[track_caller]
    pub fn fill(self, queue: &Queue, value: T) -> Result<Buffer<T>> {
        self.initialise(queue, |role| {
            fill_bytes(queue, self.0.window(), bytemuck::bytes_of(&value), role)
        })?;
        Ok(self.0)
    }

    /// Copies `data`, which has the same length, whatever the queue's wait list.
    #[track_caller]
    pub fn write(self, queue: &Queue, data: &[T]) -> Result<Buffer<T>> {
        require_len("the slice", data.len(), self.len())?;
        self.initialise(queue, |role| {
            write_bytes(queue, self.0.window(), bytemuck::cast_slice(data), role)
        })?;
        Ok(self.0)
    }

    /// A command that was cancelled or only recorded would leave the old contents to be read.
    fn initialise(
        &self,
        queue: &Queue,
        command: impl Fn(Role) -> crate::base::error::Res<()>,
    ) -> crate::base::error::Res<()> {
        let memory = &self.0.window().memory;
        queue.owner().require_same(&memory.context, "the buffer")?;
        if std::sync::Arc::strong_count(memory) > 1 {
            // A launch that is still held has to come first.
            queue.unscoped().follow(memory.touch(true), Role::Host)?;
        }
        command(Role::Upkeep)
    }

    /// The buffer as it is.
    ///
    /// # Safety
    /// Every element is written, by commands that do run, before it is read.
    pub unsafe fn assume_init(self) -> Buffer<T> {
        self.0
    }
}

impl<T> fmt::Debug for UninitBuffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.describe("UninitBuffer", f).finish()
    }
}
