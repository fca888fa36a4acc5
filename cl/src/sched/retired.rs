//! Finished queues that are not released yet.
//!
//! Some drivers report a command as complete before their worker has let go of the queue, and go
//! wrong if that leaves the worker with the last reference.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use cl_sys::*;

use crate::base::sync::lock;
use crate::device::Device;
use crate::ffi::{Owned, ask};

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
                let count = unsafe {
                    ask!(clGetCommandQueueInfo(
                        self.queue.raw(),
                        CL_QUEUE_REFERENCE_COUNT
                    ))
                };
                count.is_ok_and(|count: cl_uint| count == 1)
            }
        }
    }
}

#[derive(Default)]
pub(super) struct Retired(Mutex<VecDeque<Entry>>);

impl Retired {
    pub(super) fn add(&self, queue: Arc<Owned<cl_command_queue>>, hazard: Hazard) {
        let mut entries = lock(&self.0);
        entries.push_back(Entry {
            queue,
            hazard,
            since: Instant::now(),
        });
        // Each call looks only as far as the first that has to stay, and the next call goes on from there.
        while let Some(entry) = entries.pop_front() {
            if !entry.is_free(KEPT) {
                return entries.push_back(entry);
            }
        }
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
