//! Which parts of an allocation the host has mapped.
//!
//! A device must not use memory while any of it is mapped. The borrow of a guard rules that out for
//! the same part; this list does for the other half of a split, for command buffers, and for a guard
//! that was forgotten.
//!
//! Nothing shows that a guard was forgotten, except that someone borrows its bytes again or drops their
//! owner. A replay does neither, so until then it has to take the mapping for a live one.

use std::ffi::c_void;
use std::ops::Range;
use std::sync::atomic::{AtomicPtr, Ordering};
use std::sync::{Arc, Mutex};

use super::Memory;
use crate::base::error::{Res, fault};
use crate::base::intervals::Intervals;
use crate::base::sync::lock;
use crate::base::worker;
use crate::runtime::Queue;
use crate::sched::{Call, EnqueueArgs, Op, Role};

#[derive(Default)]
pub(super) struct Maps {
    /// They do not overlap.
    all: Intervals<Arc<Entry>>,
    /// Those among them that are known to have no guard any more.
    unguarded: Vec<Arc<Entry>>,
}

struct Entry {
    bytes: Range<usize>,
    queue: Queue,
    /// Null until the driver has mapped it.
    pointer: AtomicPtr<c_void>,
    /// Whether someone is unmapping it. Others wait for the outcome.
    unmapped: Mutex<bool>,
}

impl Memory {
    /// Unmaps what has no guard any more. Any mapping in `borrowed` is such, as the caller borrows that.
    pub(super) fn unmap_unguarded(self: &Arc<Self>, borrowed: &Range<usize>) -> Res<()> {
        let entries: Vec<Arc<Entry>> = {
            let maps = lock(&self.maps);
            let forgotten = maps.all.overlapping(borrowed).map(|(_, entry)| entry);
            forgotten.chain(&maps.unguarded).cloned().collect()
        };
        entries.iter().try_for_each(|entry| self.unmap(entry))
    }

    /// For the owner's `Drop`, which ends every borrow: the next replay may end what is still mapped.
    pub(super) fn disown_mappings(&self) {
        if self.tracking.is_mapped() {
            let maps = &mut *lock(&self.maps);
            maps.unguarded = maps.all.values().cloned().collect();
        }
    }

    fn unmap(self: &Arc<Self>, entry: &Arc<Entry>) -> Res<()> {
        worker::require_may_wait()?;
        let mut unmapped = lock(&entry.unmapped);
        if *unmapped {
            return Ok(());
        }
        if let Some(op) = self.unmap_op(entry) {
            entry.queue.submit(&op, [self.touch(true)], Role::Upkeep)?;
        }
        *unmapped = true;
        let mut maps = lock(&self.maps);
        maps.all.remove(&entry.bytes);
        maps.unguarded.retain(|other| !Arc::ptr_eq(other, entry));
        self.tracking
            .mapped
            .store(!maps.all.is_empty(), Ordering::Release);
        Ok(())
    }

    fn unmap_op(&self, entry: &Entry) -> Option<impl Op + use<>> {
        let (address, mapping) = (self.address(0), entry.pointer.load(Ordering::Acquire));
        (!mapping.is_null() && address.needs_unmap()).then(|| {
            // SAFETY: the pointer is a live mapping of this memory, which is submitted with the command.
            unsafe {
                Call::new("unmap", move |at: &EnqueueArgs<'_>| {
                    address.unmap(at, mapping)
                })
            }
        })
    }

    /// Some drivers never free an object that is still mapped.
    pub(super) fn unmap_for_drop(&self) {
        let maps = std::mem::take(&mut *lock(&self.maps));
        for entry in maps.all.values() {
            if let Some(op) = self.unmap_op(entry) {
                let _ = entry.queue.submit(&op, [], Role::Upkeep);
            }
        }
    }
}

/// Keeps a part of an allocation mapped. Whoever holds it also holds the `&mut` of that part.
pub(super) struct MapGuard {
    memory: Arc<Memory>,
    entry: Arc<Entry>,
}

impl MapGuard {
    /// Waits for the commands that use `memory`, and maps `bytes` of it with `map`.
    ///
    /// # Safety
    /// The caller has the only access to `bytes` for as long as the guard lives. `map` meets the
    /// contract of [`Call::new`], enqueues one command and gives the address of the mapping.
    pub(super) unsafe fn new(
        queue: &Queue,
        memory: &Arc<Memory>,
        bytes: Range<usize>,
        map: impl Fn(&EnqueueArgs<'_>) -> Res<*mut c_void> + Clone + 'static,
    ) -> Res<Self> {
        memory.unmap_unguarded(&bytes)?;
        let entry = Arc::new(Entry {
            bytes: bytes.clone(),
            queue: queue.unscoped(),
            pointer: AtomicPtr::default(),

            unmapped: Mutex::new(false),
        });
        // Entered before the command is ordered, so that another thread's command either comes
        // before it or is refused.
        {
            let mut maps = lock(&memory.maps);
            maps.all.insert(&bytes, Arc::clone(&entry));
            memory.tracking.mapped.store(true, Ordering::Release);
        }
        let guard = Self {
            memory: Arc::clone(memory),
            entry: Arc::clone(&entry),
        };
        let enqueue = move |at: &EnqueueArgs<'_>| {
            map(at).map(|pointer| entry.pointer.store(pointer, Ordering::Release))
        };
        // SAFETY: the caller vouches for `map`, and an entry is `Send + Sync`.
        let op = unsafe { Call::new("map", enqueue) };
        // It counts as a use of all the memory, so that no held command can be left to run beside it.
        queue.run_with_event(&op, memory.touch(true), Role::Map)?;
        Ok(guard)
    }

    /// The address of the mapping, checked for the alignment of `T`.
    pub(super) fn pointer<T>(&self) -> Res<*mut T> {
        let pointer = self.entry.pointer.load(Ordering::Acquire).cast::<T>();
        if pointer.is_null() || !pointer.is_aligned() {
            let (name, alignment) = (std::any::type_name::<T>(), align_of::<T>());
            return Err(fault!(
                Unsupported,
                "the driver mapped the memory at {pointer:p}, but `{name}` needs a multiple of {alignment}"
            ));
        }
        Ok(pointer)
    }

    /// Unmaps, with the error that `Drop` has to keep to itself.
    pub(super) fn unmap(self) -> Res<()> {
        self.memory.unmap(&self.entry)
    }
}

impl Drop for MapGuard {
    fn drop(&mut self) {
        // After a failure the next command on this memory tries again, and reports it.
        if self.memory.unmap(&self.entry).is_err() {
            lock(&self.memory.maps)
                .unguarded
                .push(Arc::clone(&self.entry));
        }
    }
}
