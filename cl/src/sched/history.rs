//! The commands that may still be using an allocation.

use std::collections::BTreeMap;
use std::ops::Range;

use super::{RawEvent, Usage};
use crate::base::intervals::Intervals;

/// A command that was given to the driver.
pub(super) struct Use {
    /// The identity of its queue.
    pub queue: usize,
    pub event: RawEvent,
}

impl Use {
    /// Whether it is worth keeping after it has ended: whoever reads its results has to hear of a fault.
    pub(super) fn may_have_faults(&self) -> bool {
        !self.event.trail().suspects().are_clear()
    }
}

/// The uses of one range, by strand. A strand is a series of commands of which each follows the one
/// before, so only its last matters: an in-order queue, or one command of an out-of-order queue.
type Uses = BTreeMap<usize, Use>;

/// Kept only while a context has several queues or an out-of-order one.
#[derive(Default)]
pub(crate) struct History {
    reads: Intervals<Uses>,
    writes: Intervals<Uses>,
    /// How many more may be added before those that have ended are removed.
    until_sweep: usize,
}

impl History {
    pub(super) fn all(&self) -> impl Iterator<Item = &Use> {
        (self.reads.values().chain(self.writes.values())).flat_map(Uses::values)
    }

    /// The uses that a new one has to follow, among those that `matters` accepts. The others have
    /// ended, and are forgotten.
    pub(super) fn visit_conflicts(&mut self, usage: &Usage, mut matters: impl FnMut(&Use) -> bool) {
        let extent = usage.extent();
        let mut visit = |past: &mut Intervals<Uses>| {
            for range in overlapping(past, &extent) {
                let uses = past.get_or_default(&range);
                uses.retain(|_, past| matters(past));
                if uses.is_empty() {
                    past.remove(&range);
                }
            }
        };
        visit(&mut self.writes);
        if usage.write {
            visit(&mut self.reads);
        }
    }

    /// Adds a command that follows all that it conflicts with.
    pub(super) fn add(&mut self, usage: &Usage, strand: usize, new: Use) {
        let extent = usage.extent();
        // Whoever would have followed a use inside a write now follows the write.
        for past in [&mut self.reads, &mut self.writes]
            .into_iter()
            .filter(|_| usage.write)
        {
            for range in overlapping(past, &extent) {
                if extent.start <= range.start && range.end <= extent.end {
                    past.remove(&range);
                }
            }
        }
        let own = if usage.write {
            &mut self.writes
        } else {
            &mut self.reads
        };
        own.get_or_default(&extent).insert(strand, new);
        match self.until_sweep.checked_sub(1) {
            Some(left) => self.until_sweep = left,
            None => self.sweep(),
        }
    }

    /// The next sweep is as many uses away as this one leaves, which keeps the cost of asking constant.
    fn sweep(&mut self) {
        if self.all().nth(SMALL).is_some() {
            for past in [&mut self.reads, &mut self.writes] {
                past.retain(|uses| {
                    uses.retain(|_, past| past.may_have_faults() || !past.event.is_over());
                    !uses.is_empty()
                });
            }
        }
        self.until_sweep = self.all().count().max(SMALL);
    }
}

/// A history of this length is not worth a driver call.
const SMALL: usize = 8;

fn overlapping(past: &Intervals<Uses>, extent: &Range<usize>) -> Vec<Range<usize>> {
    past.overlapping(extent).map(|(range, _)| range).collect()
}
