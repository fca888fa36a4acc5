//! The commands that may still be using an allocation.

use super::op::Usage;
use crate::event::RawEvent;

/// A command that was given to the driver.
pub(crate) struct Use {
    pub usage: Usage,
    /// The identity of its queue.
    pub queue: usize,
    pub event: RawEvent,
}

/// Kept only while a context has several queues or an out-of-order one.
#[derive(Default)]
pub(crate) struct History {
    uses: Vec<Use>,
    /// The length after the last removal of finished commands.
    settled: usize,
}

impl History {
    pub(crate) fn uses(&self) -> &[Use] {
        &self.uses
    }

    /// Adds a command that waits for everything it conflicts with, and forgets what it stands for.
    pub(crate) fn add(&mut self, new: Use, in_order: bool) {
        self.uses.retain(|old| {
            let follows = new.usage.conflicts(&old.usage) || (in_order && old.queue == new.queue);
            !(follows && new.usage.covers(&old.usage))
        });
        self.uses.push(new);
        // Readers on an out-of-order queue replace nothing. Doubling keeps the cost of asking constant.
        self.settled = self.settled.min(self.uses.len());
        if self.uses.len() >= 2 * self.settled.max(8) {
            self.uses.retain(|old| !old.event.is_over());
            self.settled = self.uses.len();
        }
    }
}
