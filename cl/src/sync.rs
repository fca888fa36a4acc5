//! Small tools for state that threads share.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

/// Locks without poisoning: no user code runs under this crate's locks.
#[inline]
pub(crate) fn lock<T: ?Sized>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A number for an object that, unlike its address, the next object does not get again.
pub(crate) fn unique() -> usize {
    static NEXT: AtomicUsize = AtomicUsize::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

/// Finds the wrapper that a handle already has, so that its state is never split in two.
pub(crate) struct Wrappers<T>(Mutex<Vec<(usize, Weak<T>)>>);

impl<T> Wrappers<T> {
    pub(crate) const fn new() -> Self {
        Self(Mutex::new(Vec::new()))
    }

    pub(crate) fn find(&self, address: usize) -> Option<Arc<T>> {
        Self::search(&lock(&self.0), address)
    }

    /// Registers `wrapper`, unless another thread was faster, and gives the one that counts.
    pub(crate) fn insert(&self, address: usize, wrapper: &Arc<T>) -> Arc<T> {
        let mut entries = lock(&self.0);
        if let Some(existing) = Self::search(&entries, address) {
            return existing;
        }
        entries.retain(|(_, wrapper)| wrapper.strong_count() > 0);
        entries.push((address, Arc::downgrade(wrapper)));
        Arc::clone(wrapper)
    }

    fn search(entries: &[(usize, Weak<T>)], address: usize) -> Option<Arc<T>> {
        // Entries whose wrapper is gone may have the same address.
        for (known, wrapper) in entries {
            if *known == address
                && let Some(wrapper) = wrapper.upgrade()
            {
                return Some(wrapper);
            }
        }
        None
    }
}
