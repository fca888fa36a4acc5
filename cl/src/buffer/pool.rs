//! Reusing device memory.

use std::collections::VecDeque;
use std::fmt;
use std::sync::{Arc, Mutex, Weak};

use super::Allocation;
use super::builder::Options;
use crate::context::Context;
use crate::error::Res;
use crate::memory::{Memory, Window, max_allocation};
use crate::sync::lock;

const SMALLEST: usize = 1 << 10;

/// Keeps the memory of dropped buffers for new ones, as a GPU is slow to allocate and free.
///
/// A new buffer's commands wait for the last use of the old one, and it is initialised like any
/// other. If the device runs out of memory, the pool frees what it holds and tries again. Clones are
/// the same pool.
///
/// ```
/// # let context = cl::Context::auto()?;
/// # let queue = cl::Queue::new(&context)?;
/// let pool = cl::BufferPool::new(&context, 256 << 20);
/// for _ in 0..10 {
///     let scratch = cl::Buffer::<f32>::builder().pool(&pool).zeros(&queue, 1 << 20)?;
/// }
/// assert_eq!(pool.idle_bytes(), 4 << 20);
/// # Ok::<(), cl::Error>(())
/// ```
#[derive(Clone)]
pub struct BufferPool(Arc<Inner>);

struct Inner {
    context: Context,
    limit: usize,
    idle: Mutex<Idle>,
}

#[derive(Default)]
struct Idle {
    /// Each with its capacity, oldest first.
    blocks: VecDeque<(usize, Arc<Memory>)>,
    bytes: usize,
}

/// The pool that a buffer came from.
pub(super) struct Home {
    pool: Weak<Inner>,
    capacity: usize,
}

/// Eight classes to each doubling, so that at most an eighth is wasted.
fn size_class(size: usize) -> usize {
    let size = size.max(SMALLEST);
    size.next_multiple_of(1 << (size.ilog2() - 3))
}

impl BufferPool {
    /// A pool that holds at most `limit` bytes that are not in use; past that it frees the oldest.
    pub fn new(context: &Context, limit: usize) -> Self {
        Self(Arc::new(Inner {
            context: context.clone(),
            limit,
            idle: Mutex::default(),
        }))
    }

    /// How much memory the pool holds for reuse.
    pub fn idle_bytes(&self) -> usize {
        lock(&self.0.idle).bytes
    }

    /// Frees the memory that is not in use.
    pub fn clear(&self) {
        let idle = std::mem::take(&mut *lock(&self.0.idle));
        drop(idle);
    }

    pub(super) fn allocate(
        &self,
        context: &Context,
        options: &Options,
        size: usize,
    ) -> Res<Allocation> {
        context.require_same(&self.0.context, "the pool")?;
        let largest = usize::try_from(max_allocation(context)).unwrap_or(usize::MAX);
        let capacity = size_class(size).min(largest);
        let memory = match self.reuse(options, size, capacity) {
            Some(memory) => memory,
            None => options.create_empty(context, size, capacity)?,
        };
        let home = Some(Home {
            pool: Arc::downgrade(&self.0),
            capacity,
        });
        Ok(Allocation {
            window: Window::whole(memory),
            home,
        })
    }

    /// The memory keeps its history, which orders the new owner's commands after the old one's.
    fn reuse(&self, options: &Options, size: usize, capacity: usize) -> Option<Arc<Memory>> {
        let mut idle = lock(&self.0.idle);
        // Memory that is shared is still in a held command or a command buffer.
        let index = idle.blocks.iter().rposition(|(class, memory)| {
            *class == capacity && memory.flags == options.flags && Arc::strong_count(memory) == 1
        })?;
        let (_, mut memory) = idle.blocks.remove(index)?;
        idle.bytes -= capacity;
        Arc::get_mut(&mut memory)?.size = size;
        Some(memory)
    }
}

impl Home {
    pub(super) fn give_back(&self, memory: &Arc<Memory>) {
        let Some(pool) = self
            .pool
            .upgrade()
            .filter(|pool| self.capacity <= pool.limit && !memory.is_mapped())
        else {
            return;
        };
        // Declared first, to be freed after the lock is released.
        let mut evicted = Vec::new();
        let mut idle = lock(&pool.idle);
        while idle.bytes > pool.limit - self.capacity
            && let Some((capacity, oldest)) = idle.blocks.pop_front()
        {
            idle.bytes -= capacity;
            evicted.push(oldest);
        }
        idle.bytes += self.capacity;
        idle.blocks.push_back((self.capacity, Arc::clone(memory)));
    }
}

impl fmt::Debug for BufferPool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BufferPool")
            .field("limit", &self.0.limit)
            .field("idle_bytes", &self.idle_bytes())
            .finish()
    }
}
