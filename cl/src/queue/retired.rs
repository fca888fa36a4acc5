//! Finished queues that are not released yet.
//!
//! Some drivers report a command as complete before their worker has let go of the queue, and go
//! wrong if that leaves the worker with the last reference.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use cl_sys::*;

use crate::device::Device;
use crate::ffi::Owned;
use crate::sync::lock;

/// How long a queue is kept while its context lives, if nothing tells when the worker has let go.
const KEPT: Duration = Duration::from_secs(1);
/// How long dropping the context may have to wait for the worker.
const PATIENCE: Duration = Duration::from_millis(100);

/// What goes wrong when a worker releases the queue.
pub(super) enum Hazard {
    /// Intel's CPU driver waits for itself for ever if the queue is out of order. Nothing tells when
    /// its worker has let go, so the queue is kept for far longer than that takes.
    Deadlock,
    /// PoCL reads this sub-device, to which it has no reference. It does count the worker's
    /// references to the queue.
    FreedDevice(Device),
}

/// The queue drops before its device.
struct Entry {
    queue: Arc<Owned<cl_command_queue>>,
    hazard: Hazard,
    since: Instant,
}

impl Entry {
    /// Whether the worker has let go, which is assumed after `delay` where it cannot be known.
    fn is_free(&self, delay: Duration) -> bool {
        match self.hazard {
            Hazard::Deadlock => self.since.elapsed() >= delay,
            Hazard::FreedDevice(_) => {
                // SAFETY: `self` keeps the queue live, and the count is a `cl_uint`.
                let count = unsafe { super::ask(self.queue.raw(), CL_QUEUE_REFERENCE_COUNT, 0u32) };
                count.is_ok_and(|count| count == 1)
            }
        }
    }
}

#[derive(Default)]
pub(crate) struct Retired(Mutex<Vec<Entry>>);

impl Retired {
    pub(super) fn add(&self, queue: Arc<Owned<cl_command_queue>>, hazard: Hazard) {
        let mut entries = lock(&self.0);
        entries.push(Entry {
            queue,
            hazard,
            since: Instant::now(),
        });
        entries.retain(|entry| !entry.is_free(KEPT));
    }
}

impl Drop for Retired {
    fn drop(&mut self) {
        let start = Instant::now();
        'entries: for entry in lock(&self.0).drain(..) {
            while !entry.is_free(PATIENCE) {
                if let Hazard::FreedDevice(device) = &entry.hazard
                    && start.elapsed() >= PATIENCE
                {
                    // Other code has the queue or one of its events, for who knows how long.
                    std::mem::forget(device.clone());
                    continue 'entries;
                }
                std::thread::sleep(PATIENCE / 200);
            }
        }
    }
}
