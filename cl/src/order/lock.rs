//! The lock that every command takes.
//!
//! A `Mutex` costs two atomic read-modify-writes, which is more than all the rest that this crate adds
//! to a launch. The second one tells the holder whom to wake. Here nobody is woken: threads that find
//! the lock taken line up, and the first in line polls.

use std::cell::UnsafeCell;
use std::ops::{Deref, DerefMut};
use std::panic::RefUnwindSafe;
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::Duration;

use crate::sync::lock;

/// About as long as a driver takes to enqueue a command.
const SPINS: u32 = 200;
const YIELDS: u32 = 50;
const NAP: Duration = Duration::from_micros(100);

#[derive(Default)]
pub(crate) struct Lock<T> {
    taken: AtomicBool,
    /// Whether the first in line has waited so long that others must not go past it.
    starving: AtomicBool,
    line: Mutex<()>,
    value: UnsafeCell<T>,
}

// SAFETY: `taken` gives one thread at a time the value.
unsafe impl<T: Send> Sync for Lock<T> {}
impl<T> RefUnwindSafe for Lock<T> {}

pub(crate) struct Guard<'a, T> {
    taken: &'a AtomicBool,
    value: &'a UnsafeCell<T>,
}

impl<T> Lock<T> {
    #[inline(always)]
    pub(crate) fn lock(&self) -> Guard<'_, T> {
        if self.starving.load(Relaxed) || self.taken.swap(true, Acquire) {
            self.wait();
        }
        Guard {
            taken: &self.taken,
            value: &self.value,
        }
    }

    #[cold]
    fn wait(&self) {
        let _first_in_line = lock(&self.line);
        let mut tries = 0u32;
        while self.taken.load(Relaxed) || self.taken.swap(true, Acquire) {
            tries = tries.saturating_add(1);
            if tries < SPINS {
                std::hint::spin_loop();
                continue;
            }
            self.starving.store(true, Relaxed);
            if tries < SPINS + YIELDS {
                std::thread::yield_now()
            } else {
                std::thread::sleep(NAP)
            }
        }
        self.starving.store(false, Relaxed);
    }
}

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: this guard holds the lock.
        unsafe { &*self.value.get() }
    }
}

impl<T> DerefMut for Guard<'_, T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: this guard holds the lock.
        unsafe { &mut *self.value.get() }
    }
}

impl<T> Drop for Guard<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        self.taken.store(false, Release);
    }
}

#[cfg(test)]
mod tests {
    use super::Lock;

    #[test]
    fn no_update_is_lost_however_long_the_lock_is_held() {
        let lock = Lock::<u64>::default();
        let work = || {
            for round in 0..20_000 {
                let mut guard = lock.lock();
                let seen = std::hint::black_box(*guard);
                if round % 5000 == 0 {
                    std::thread::sleep(std::time::Duration::from_millis(2));
                }
                *guard = seen + 1;
            }
        };
        std::thread::scope(|scope| (0..6).for_each(|_| drop(scope.spawn(work))));
        assert_eq!(*lock.lock(), 120_000);
    }
}
