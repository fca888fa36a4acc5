//! Whether one thread has a context to itself.
//!
//! Such a thread may use the driver's own blocking transfers, which on NVIDIA take half the time of a
//! small read that waits for an event. They are made under the scheduler's lock like any other command,
//! so they would hold other threads up. NVIDIA also hangs when one meets another thread's transfer.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// After this many commands in a row from one thread, the others count as gone.
const LONG: usize = 64;

/// Threads update it without a lock. A lost update only lengthens or shortens one streak.
#[derive(Default)]
pub(crate) struct Streak {
    /// The thread that came last, or 0.
    thread: AtomicUsize,
    /// How many more of its commands it takes.
    missing: AtomicUsize,
}

impl Streak {
    /// Counts a command. It is called before the lock is taken, so that a thread which has to wait for
    /// one blocking transfer prevents the next.
    #[inline]
    pub(crate) fn count(&self) {
        thread_local!(static PLACE: u8 = const { 0 });
        let this = PLACE.with(|place| std::ptr::from_ref(place).addr());
        let missing = match self.thread.load(Relaxed) {
            last if last == this || last == 0 => self.missing.load(Relaxed).saturating_sub(1),
            _ => LONG,
        };
        self.thread.store(this, Relaxed);
        self.missing.store(missing, Relaxed);
    }

    #[inline]
    pub(crate) fn is_long(&self) -> bool {
        self.missing.load(Relaxed) == 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_thread_ends_a_streak_until_it_has_long_been_quiet() {
        let streak = Streak::default();
        streak.count();
        assert!(streak.is_long());
        std::thread::scope(|scope| drop(scope.spawn(|| streak.count())));
        for _ in 0..=LONG {
            assert!(!streak.is_long());
            streak.count();
        }
        assert!(streak.is_long());
    }
}
