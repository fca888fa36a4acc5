//! Transfers that use the driver's own blocking call.
//!
//! On NVIDIA that call takes half the time of a small read that waits for an event. But the scheduler
//! cannot see when the driver has it, only when it is over, and whatever must not meet it has to wait
//! until then. So it is used only while one thread has the context to itself.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard};

use super::Scheduler;
use crate::base::sync::lock;

/// After this many commands in a row from one thread, the others count as gone.
const STREAK: usize = 64;

#[derive(Default)]
pub(crate) struct DirectTransfers {
    /// The thread that came last, or 0.
    thread: AtomicUsize,
    /// How many more of its commands make a streak. A lost update only changes the length of one.
    missing: AtomicUsize,
    under_way: Mutex<()>,
}

impl DirectTransfers {
    /// Notes that this thread is about to take the scheduler's lock.
    #[inline]
    pub(super) fn note_thread(&self) {
        thread_local!(static PLACE: u8 = const { 0 });
        let this = PLACE.with(|place| std::ptr::from_ref(place).addr());
        let missing = match self.thread.load(Relaxed) {
            last if last == this || last == 0 => self.missing.load(Relaxed).saturating_sub(1),
            _ => STREAK,
        };
        self.thread.store(this, Relaxed);
        self.missing.store(missing, Relaxed);
    }

    /// Whether the thread that came last has the context to itself.
    #[inline]
    pub(crate) fn is_alone(&self) -> bool {
        self.missing.load(Relaxed) == 0
    }

    /// Begins a transfer, which lasts as long as the result, unless another is still under way.
    #[inline]
    pub(crate) fn begin(&self, _locked: &Scheduler) -> Option<MutexGuard<'_, ()>> {
        self.under_way.try_lock().ok()
    }

    /// Returns when no transfer is under way. The scheduler's lock keeps the next from beginning.
    ///
    /// One begins only behind commands that end by themselves, so this does too.
    pub(crate) fn wait(&self, _locked: &Scheduler) {
        drop(lock(&self.under_way));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_thread_prevents_transfers_until_it_has_long_been_quiet() {
        let transfers = DirectTransfers::default();
        transfers.note_thread();
        assert!(transfers.is_alone());
        std::thread::scope(|scope| drop(scope.spawn(|| transfers.note_thread())));
        for _ in 0..=STREAK {
            assert!(!transfers.is_alone());
            transfers.note_thread();
        }
        assert!(transfers.is_alone());
    }
}
