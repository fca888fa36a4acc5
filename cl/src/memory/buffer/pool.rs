//! Reusing device memory.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::{Arc, Mutex, Weak};

use super::Allocation;
use super::builder::Options;
use crate::base::error::Res;
use crate::base::sync::{lock, unique};
use crate::flags::MemFlags;
use crate::memory::{Memory, Window, max_allocation};
use crate::runtime::Context;

const SMALLEST: usize = 1 << 10;
/// How many blocks that are still in use a search passes over, from each end.
const SEARCH: usize = 8;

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
    /// By a number that is greater for one that came back later.
    blocks: BTreeMap<usize, (Class, Arc<Memory>)>,
    by_class: BTreeSet<(Class, usize)>,
    bytes: usize,
}

/// What blocks share that can stand in for each other: the capacity, and the bits of the flags.
type Class = (usize, u64);

fn class(capacity: usize, flags: MemFlags) -> Class {
    (capacity, flags.bits())
}

impl Idle {
    fn insert(&mut self, class: Class, memory: Arc<Memory>) {
        let key = unique();
        self.blocks.insert(key, (class, memory));
        self.by_class.insert((class, key));
        self.bytes += class.0;
    }

    fn remove(&mut self, key: usize) -> Option<Arc<Memory>> {
        let (class, memory) = self.blocks.remove(&key)?;
        self.by_class.remove(&(class, key));
        self.bytes -= class.0;
        Some(memory)
    }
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
        let capacity = self.capacity_for(size);
        let memory = match self.reuse(options, size, capacity) {
            Some(memory) => memory,
            None => options.create_empty(context, size, capacity)?,
        };
        Ok(self.own(memory, capacity))
    }

    /// A buffer that holds zeros, or what an earlier one did. The pool must give out no other kind.
    #[cfg(feature = "algorithms")]
    pub(crate) fn written<T>(
        &self,
        queue: &crate::runtime::Queue,
        len: usize,
    ) -> Res<super::Buffer<T>> {
        let (context, options) = (&self.0.context, Options::default());
        let size = crate::memory::allocation_size::<T>(context, len)?;
        let capacity = self.capacity_for(size);
        let create = || {
            let memory = options.create_empty(context, size, capacity)?;
            let all = Window {
                memory,
                bytes: 0..capacity,
            };
            super::fill_bytes(queue, &all, &[0], crate::sched::Role::Upkeep).map(|()| all.memory)
        };
        let memory = match self.reuse(&options, size, capacity).map_or_else(create, Ok) {
            Err(fault) if fault.kind() == crate::base::error::ErrorKind::OutOfMemory => {
                self.clear();
                create()?
            }
            memory => memory?,
        };
        Ok(super::Buffer::wrap(self.own(memory, capacity)))
    }

    fn capacity_for(&self, size: usize) -> usize {
        size_class(size).min(usize::try_from(max_allocation(&self.0.context)).unwrap_or(usize::MAX))
    }

    fn own(&self, memory: Arc<Memory>, capacity: usize) -> Allocation {
        let pool = Arc::downgrade(&self.0);
        Allocation {
            window: Window::whole(memory),
            home: Some(Home { pool, capacity }),
        }
    }

    /// The memory keeps its history, which orders the new owner's commands after the old one's.
    fn reuse(&self, options: &Options, size: usize, capacity: usize) -> Option<Arc<Memory>> {
        let mut idle = lock(&self.0.idle);
        let class = class(capacity, options.flags);
        let keys = idle
            .by_class
            .range((class, 0)..=(class, usize::MAX))
            .map(|(_, key)| *key);
        let mut keys = keys.clone().rev().take(SEARCH).chain(keys.take(SEARCH));
        // Memory that is shared is still in a held command or a command buffer.
        let key = keys.find(|key| Arc::strong_count(&idle.blocks[key].1) == 1)?;
        let mut memory = idle.remove(key)?;
        Arc::get_mut(&mut memory)?.size = size;
        Some(memory)
    }
}

impl Home {
    pub(super) fn give_back(&self, memory: &Arc<Memory>) {
        let Some(pool) = self
            .pool
            .upgrade()
            .filter(|pool| self.capacity <= pool.limit && !memory.tracking.is_mapped())
        else {
            return;
        };
        // Declared first, to be freed after the lock is released.
        let mut evicted = Vec::new();
        let mut idle = lock(&pool.idle);
        while idle.bytes > pool.limit - self.capacity
            && let Some(&oldest) = idle.blocks.keys().next()
        {
            evicted.push(idle.remove(oldest));
        }
        idle.insert(class(self.capacity, memory.flags), Arc::clone(memory));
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
