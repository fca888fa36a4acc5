//! Transfers that use the driver's own blocking call.
//!
//! On NVIDIA that call takes half the time of a small read that waits for an event. It cannot be made
//! under the scheduler's lock, so nobody knows when the driver has it, only when it is over. Whatever
//! must not come between its checks and its enqueueing therefore waits here until it is over: a second
//! queue, a native kernel, a replay of several steps, or a change of sub-buffers.

use std::sync::{Condvar, Mutex, PoisonError};

use super::Scheduler;
use crate::base::sync::lock;

pub(crate) struct DirectTransfers {
    state: Mutex<State>,
    ended: Condvar,
}

struct State {
    /// The identity of the memory of each transfer under way.
    memories: Vec<usize>,
    is_awaited: bool,
}

/// A transfer under way, until this is dropped.
pub(crate) struct DirectTransfer<'a> {
    all: &'a DirectTransfers,
    memory: usize,
}

impl Default for DirectTransfers {
    fn default() -> Self {
        Self {
            state: Mutex::new(State {
                memories: Vec::with_capacity(4),
                is_awaited: false,
            }),
            ended: Condvar::new(),
        }
    }
}

impl DirectTransfers {
    pub(crate) fn begin(&self, _locked: &Scheduler, memory: usize) -> DirectTransfer<'_> {
        lock(&self.state).memories.push(memory);
        DirectTransfer { all: self, memory }
    }

    /// Returns when no transfer is under way on memory that is `concerned`. The scheduler's lock keeps
    /// new ones from beginning. None is behind a native kernel, so each ends by itself.
    pub(crate) fn wait(&self, _locked: &Scheduler, concerned: impl Fn(usize) -> bool) {
        let mut state = lock(&self.state);
        while state.memories.iter().any(|memory| concerned(*memory)) {
            state.is_awaited = true;
            state = (self.ended.wait(state)).unwrap_or_else(PoisonError::into_inner);
        }
    }
}

impl Drop for DirectTransfer<'_> {
    fn drop(&mut self) {
        let mut state = lock(&self.all.state);
        if let Some(index) = state.memories.iter().position(|id| *id == self.memory) {
            state.memories.swap_remove(index);
        }
        // Waking is a system call, even when nobody waits.
        if std::mem::take(&mut state.is_awaited) {
            self.all.ended.notify_all();
        }
    }
}
