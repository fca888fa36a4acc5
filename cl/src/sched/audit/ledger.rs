//! The checked launches that one queue has or follows.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use cl_sys::cl_mem;

use super::{Audit, Readback, Suspects, Trail, finding};
use crate::base::sync::{Wrappers, lock};
use crate::ffi::{Owned, exit};

/// With more launches open than this, those that have ended are settled, though nobody waits for them.
const BACKLOG: usize = 64;

/// Those that have had a checked launch.
static LEDGERS: Wrappers<Ledger> = Wrappers::new();

#[derive(Default)]
pub(crate) struct Ledger {
    /// The fault record of an in-order queue, whose launches take turns with it.
    pub record: OnceLock<Arc<Owned<cl_mem>>>,
    /// False while `entries` is empty, which spares other commands the lock.
    is_in_use: AtomicBool,
    entries: Mutex<Entries>,
}

#[derive(Default)]
struct Entries {
    /// What a wait for the whole queue waits for.
    all: Suspects,
    /// What the barriers of an out-of-order queue make every command follow.
    floor: Suspects,
    /// Its own launches that may have no outcome yet, oldest first.
    open: VecDeque<Arc<Audit>>,
    /// `all` loses its clear audits when it has doubled.
    next_sweep: usize,
}

impl Ledger {
    /// The launches that a wait for the whole queue, begun now, waits for.
    #[inline]
    pub(crate) fn suspects(&self) -> Suspects {
        if !self.is_in_use.load(Relaxed) {
            return Suspects::default();
        }
        let entries = &mut *lock(&self.entries);
        for suspects in [&mut entries.all, &mut entries.floor] {
            suspects.0.retain(|_, audit| !audit.is_clear());
        }
        while entries
            .open
            .front()
            .is_some_and(|audit| audit.outcome.get().is_some())
        {
            entries.open.pop_front();
        }
        (self.is_in_use).store(
            !entries.all.0.is_empty() || !entries.open.is_empty(),
            Relaxed,
        );
        entries.all.clone()
    }

    /// Makes every later command follow `suspects`.
    pub(in crate::sched) fn inherit(&self, suspects: &Suspects) {
        let entries = &mut *lock(&self.entries);
        entries.all.merge(suspects);
        entries.floor.merge(suspects);
        self.is_in_use.fetch_or(!entries.all.0.is_empty(), Relaxed);
    }

    /// Enters a command that waits for `follows` and is on `strand`, and gives its event's trail.
    pub(in crate::sched) fn enter(
        self: &Arc<Self>,
        mut follows: Suspects,
        (follows_queue, is_barrier): (bool, bool),
        strand: usize,
        readback: Option<Readback>,
    ) -> Trail {
        if readback.is_none() && follows.0.is_empty() && !self.is_in_use.load(Relaxed) {
            return Trail::default();
        }
        if readback.is_some() && !self.is_in_use.load(Relaxed) {
            LEDGERS.insert(Arc::as_ptr(self).addr(), self);
            exit::at_end(announce_at_exit);
        }
        let entries = &mut *lock(&self.entries);
        self.is_in_use.store(true, Relaxed);
        follows.merge(if follows_queue {
            &entries.all
        } else {
            &entries.floor
        });
        let own =
            readback.map(|readback| Audit::new(strand, readback, std::mem::take(&mut follows)));
        follows.0.extend(own.clone().map(|audit| (strand, audit)));
        entries.open.extend(own.clone());
        entries.all.merge(&follows);
        if is_barrier {
            entries.floor.merge(&follows);
        }
        if entries.all.0.len() > entries.next_sweep {
            for suspects in [&mut entries.all, &mut entries.floor] {
                suspects.0.retain(|_, audit| !audit.is_clear());
            }
            entries.next_sweep = 2 * entries.all.0.len();
        }
        Trail {
            suspects: follows,
            own,
        }
    }

    /// Settles the oldest launches that have ended, while there are many. No lock may be held.
    #[inline]
    pub(crate) fn trim(&self) {
        if self.is_in_use.load(Relaxed) {
            self.settle_while(BACKLOG, |audit| audit.is_read());
        }
    }

    /// Settles every launch of a queue that has finished.
    pub(in crate::sched) fn close(&self) {
        self.settle_while(0, |_| true);
    }

    fn settle_while(&self, kept: usize, has_ended: impl Fn(&Audit) -> bool) {
        loop {
            let oldest = {
                let open = &lock(&self.entries).open;
                open.front().filter(|_| open.len() > kept).cloned()
            };
            let Some(oldest) = oldest.filter(|audit| has_ended(audit)) else {
                return;
            };
            oldest.settle();
            let open = &mut lock(&self.entries).open;
            if open
                .front()
                .is_some_and(|front| Arc::ptr_eq(front, &oldest))
            {
                open.pop_front();
            }
        }
    }
}

/// The queues have finished.
fn announce_at_exit() {
    LEDGERS.all().iter().for_each(|ledger| ledger.close());
    finding::announce_all();
}
