//! Finished queues that are not released yet.
//!
//! Intel's CPU driver reports a command as complete before its worker has let go of the queue. If that
//! leaves the worker with the last reference to an out-of-order queue, it waits for itself for ever.
//! Nothing tells when it has let go, so such a queue is kept for far longer than that takes.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use cl_sys::cl_command_queue;

use crate::ffi::Owned;
use crate::sync::lock;

/// How long a queue is kept while its context lives.
const KEPT: Duration = Duration::from_secs(1);
/// The least that it is kept, which dropping the context may have to wait for.
const AT_LEAST: Duration = Duration::from_millis(100);

/// Oldest first.
#[derive(Default)]
pub(crate) struct Retired(Mutex<VecDeque<(Instant, Arc<Owned<cl_command_queue>>)>>);

impl Retired {
    pub(super) fn add(&self, queue: Arc<Owned<cl_command_queue>>) {
        let mut queues = lock(&self.0);
        while queues
            .front()
            .is_some_and(|(since, _)| since.elapsed() >= KEPT)
        {
            queues.pop_front();
        }
        queues.push_back((Instant::now(), queue));
    }
}

impl Drop for Retired {
    fn drop(&mut self) {
        if let Some((since, _)) = lock(&self.0).back() {
            std::thread::sleep(AT_LEAST.saturating_sub(since.elapsed()));
        }
    }
}
