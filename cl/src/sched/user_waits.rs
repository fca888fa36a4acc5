//! Whether all that the driver holds ends by itself.
//!
//! It does, unless something among it may wait for a thread of the program: a native kernel, or a command
//! behind a user event of other code's. Until those have ended, nothing may wait for the device under the
//! scheduler's lock, as that thread may need the lock first.
//!
//! A wait for a shared semaphore may not end either, but needs no call of ours to do so. No drop and no direct transfer waits behind one.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use super::RawEvent;
use crate::base::sync::lock;
use crate::device::Platform;

/// Counted for a platform, as its contexts share the threads that run them.
#[derive(Default)]
struct NativeKernels(AtomicUsize);

#[derive(Default)]
pub(crate) struct UserWaits {
    native_kernels: Arc<NativeKernels>,
    foreign_events: Mutex<Vec<RawEvent>>,
    open_waits: Mutex<Vec<RawEvent>>,
}

/// Stands for a native kernel, from before it is submitted until it has run or is cancelled.
pub(crate) struct PendingNativeKernel(Arc<NativeKernels>);

impl UserWaits {
    pub(crate) fn on(platform: &Platform) -> Self {
        Self {
            native_kernels: platform.locals().get(),
            ..Self::default()
        }
    }

    pub(crate) fn add_native_kernel(&self) -> PendingNativeKernel {
        self.native_kernels.0.fetch_add(1, SeqCst);
        PendingNativeKernel(Arc::clone(&self.native_kernels))
    }

    pub(super) fn add_foreign_event(&self, event: &RawEvent) {
        self.has_foreign_event();
        lock(&self.foreign_events).push(event.clone());
    }

    pub(super) fn add_open_wait(&self, event: &RawEvent) {
        self.open_waits();
        lock(&self.open_waits).push(event.clone());
    }

    /// The waits for shared semaphores that have not ended.
    pub(crate) fn open_waits(&self) -> Vec<RawEvent> {
        let mut events = lock(&self.open_waits);
        events.retain(|event| !event.is_over());
        events.clone()
    }

    /// The answer holds while the scheduler's lock is held.
    #[inline]
    pub(crate) fn any(&self) -> bool {
        self.native_kernels.0.load(SeqCst) > 0 || self.has_foreign_event()
    }

    /// Forgets the newest events, as far as they have been set.
    fn has_foreign_event(&self) -> bool {
        let mut events = lock(&self.foreign_events);
        while events.pop_if(|event| event.is_over()).is_some() {}
        !events.is_empty()
    }
}

impl Drop for PendingNativeKernel {
    fn drop(&mut self) {
        self.0.0.fetch_sub(1, SeqCst);
    }
}
