//! Which parts of an allocation the host has mapped.
//!
//! A device must not use memory while any of it is mapped. The borrow of a guard rules that out for
//! the same part; this list does for the other half of a split, for command buffers, and for a guard
//! that was forgotten.

use std::ffi::c_void;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering};
use std::sync::{Arc, Mutex};

use super::Memory;
use crate::error::{Res, fault};
use crate::order::{Call, Op, Role, Slot, Touch, Usage, enqueue, overlap};
use crate::queue::Queue;
use crate::sync::lock;
use crate::worker;

#[derive(Default)]
pub(super) struct Maps {
    entries: Mutex<Vec<Arc<Entry>>>,
    any: AtomicBool,
}

struct Entry {
    bytes: Range<usize>,
    queue: Queue,
    /// Null until the driver has mapped it.
    pointer: AtomicPtr<c_void>,
    /// Whether the guard is gone, though the memory is still mapped.
    abandoned: AtomicBool,
    /// Whether someone is unmapping it. Others wait for the outcome.
    unmapped: Mutex<bool>,
}

impl Memory {
    #[inline]
    pub(crate) fn is_mapped(&self) -> bool {
        self.maps.any.load(Ordering::Acquire)
    }

    /// Unmaps what has no guard any more. The caller borrows `bytes`, which proves that of any
    /// mapping there.
    pub(crate) fn unmap_abandoned(self: &Arc<Self>, bytes: &Range<usize>) -> Res<()> {
        if !self.is_mapped() {
            return Ok(());
        }
        let entries = lock(&self.maps.entries).clone();
        let gone = |entry: &&Arc<Entry>| {
            overlap(&entry.bytes, bytes) || entry.abandoned.load(Ordering::Relaxed)
        };
        entries
            .iter()
            .filter(gone)
            .try_for_each(|entry| self.unmap(entry))
    }

    fn unmap(self: &Arc<Self>, entry: &Arc<Entry>) -> Res<()> {
        worker::refuse_in_driver()?;
        let mut unmapped = lock(&entry.unmapped);
        if !*unmapped && let Some(op) = self.unmap_op(entry) {
            let usage = Usage {
                bytes: entry.bytes.clone(),
                write: true,
                apart: false,
            };
            entry.queue.submit(
                &op,
                [Touch {
                    memory: self,
                    usage,
                }],
                Role::Upkeep,
            )?;
        }
        *unmapped = true;
        let mut entries = lock(&self.maps.entries);
        entries.retain(|other| !Arc::ptr_eq(other, entry));
        self.maps.any.store(!entries.is_empty(), Ordering::Release);
        Ok(())
    }

    fn unmap_op(&self, entry: &Entry) -> Option<impl Op + use<>> {
        let (raw, pointer) = (self.raw(), entry.pointer.load(Ordering::Acquire));
        if pointer.is_null() || self.as_svm().is_some_and(|block| !block.needs_map()) {
            return None;
        }
        // SAFETY: the pointer is a live mapping of this memory, which is submitted with the command.
        Some(unsafe {
            Call::new("unmap", move |at: &Slot<'_>| match raw.is_null() {
                true => enqueue!(at, clEnqueueSVMUnmap(pointer)),
                false => enqueue!(at, clEnqueueUnmapMemObject(raw, pointer)),
            })
        })
    }

    /// For `Drop`: some drivers never free an object that is still mapped.
    pub(super) fn unmap_forgotten(&self) {
        let entries = std::mem::take(&mut *lock(&self.maps.entries));
        for entry in entries.iter().filter(|_| self.as_svm().is_none()) {
            if let Some(op) = self.unmap_op(entry) {
                let _ = entry.queue.submit(&op, [], Role::Upkeep);
            }
        }
    }
}

/// Keeps a part of an allocation mapped. Whoever holds it also holds the `&mut` of that part.
pub(crate) struct MapGuard {
    memory: Arc<Memory>,
    entry: Arc<Entry>,
}

impl MapGuard {
    /// Waits for the commands that use `memory`, and maps `bytes` of it with `map`.
    ///
    /// # Safety
    /// The caller has the only access to `bytes` for as long as the guard lives. `map` meets the
    /// contract of [`Call::new`], enqueues one command and gives the address of the mapping.
    pub(crate) unsafe fn new(
        queue: &Queue,
        memory: &Arc<Memory>,
        bytes: Range<usize>,
        map: impl Fn(&Slot<'_>) -> Res<*mut c_void> + Clone + 'static,
    ) -> Res<Self> {
        memory.unmap_abandoned(&bytes)?;
        let entry = Arc::new(Entry {
            bytes: bytes.clone(),
            queue: queue.unscoped(),
            pointer: AtomicPtr::default(),
            abandoned: AtomicBool::new(false),
            unmapped: Mutex::new(false),
        });
        // Entered before the command is ordered, so that another thread's command either comes
        // before it or is refused.
        {
            let mut entries = lock(&memory.maps.entries);
            entries.push(Arc::clone(&entry));
            memory.maps.any.store(true, Ordering::Release);
        }
        let guard = Self {
            memory: Arc::clone(memory),
            entry: Arc::clone(&entry),
        };
        let enqueue = move |at: &Slot<'_>| {
            map(at).map(|pointer| entry.pointer.store(pointer, Ordering::Release))
        };
        // SAFETY: the caller vouches for `map`, and an entry is `Send + Sync`.
        let op = unsafe { Call::new("map", enqueue) };
        let touch = Touch {
            memory,
            usage: Usage {
                bytes,
                write: true,
                apart: false,
            },
        };
        queue
            .submit_with_event(&op, [touch], Role::Map)?
            .complete()?;
        queue.core().take_failure()?;
        Ok(guard)
    }

    /// The address of the mapping, checked for the alignment of `T`.
    pub(crate) fn pointer<T>(&self) -> Res<*mut T> {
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
    pub(crate) fn unmap(self) -> Res<()> {
        self.memory.unmap(&self.entry)
    }
}

impl Drop for MapGuard {
    fn drop(&mut self) {
        // After a failure the next command on this memory tries again, and reports it.
        if self.memory.unmap(&self.entry).is_err() {
            self.entry.abandoned.store(true, Ordering::Relaxed);
        }
    }
}
