//! The checked launches that one queue has or follows.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use cl_sys::cl_event;

use super::batch::{Batch, Readback};
use super::{Audit, Suspects, Ticket, Trail, Witness, finding};
use crate::base::error::Res;
use crate::base::sync::{Wrappers, lock};
use crate::ffi::exit;
use crate::sched::QueueState;

/// With more launches open than this, those that have ended are settled, though nobody waits for them.
const BACKLOG: usize = 64;

/// Those that have had a checked launch.
static LEDGERS: Wrappers<Ledger> = Wrappers::new();

#[derive(Default)]
pub(crate) struct Ledger {
    batch: Mutex<Batch>,
    /// Whether `batch` has a launch.
    has_batch: AtomicBool,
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
    /// Adds the launch that `enqueue` makes to the batch of `queue`, whose ledger this is. The scheduler's lock
    /// is held.
    #[inline]
    pub(crate) fn add(
        self: &Arc<Self>,
        queue: &QueueState,
        witness: &Arc<dyn Witness>,
        enqueue: impl FnOnce(Ticket) -> Res<()>,
    ) -> Res<()> {
        let batch = &mut *lock(&self.batch);
        if batch.is_new() {
            LEDGERS.insert(Arc::as_ptr(self).addr(), self);
            exit::at_end(announce_at_exit);
        }
        if batch.is_full() {
            self.audit(batch);
        }
        batch.add(queue, witness, enqueue)?;
        self.has_batch.store(true, Relaxed);
        Ok(())
    }

    #[inline]
    pub(crate) fn has_batch(&self) -> bool {
        self.has_batch.load(Relaxed)
    }

    /// Ends the batch with a read of its records, which every later command follows.
    #[inline]
    pub(in crate::sched) fn seal(&self) {
        if self.has_batch() {
            self.audit(&mut lock(&self.batch));
        }
    }

    /// Only an in-order queue leaves a batch open, so the read needs no wait list.
    fn audit(&self, batch: &mut Batch) {
        // SAFETY: there is no event.
        if let Some(readback) = unsafe { batch.read(std::ptr::null_mut()) } {
            self.enter(
                Suspects::default(),
                (true, false),
                readback.queue,
                Some(readback),
            );
        }
        self.has_batch.store(false, Relaxed);
    }

    /// Ends the batch, if the command that has just been enqueued has begun one. The caller enters it.
    ///
    /// # Safety
    /// `event` is that command's live event, or null.
    pub(in crate::sched) unsafe fn read_records(&self, event: cl_event) -> Option<Readback> {
        // SAFETY: the caller's promise is passed on.
        (self.has_batch.swap(false, Relaxed)).then(|| unsafe { lock(&self.batch).read(event) })?
    }

    /// The launches that a wait for the whole queue, begun now, waits for. If it [has a batch](Self::has_batch),
    /// the scheduler's lock is held.
    #[inline]
    pub(crate) fn suspects(&self) -> Suspects {
        self.seal();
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
        &self,
        mut follows: Suspects,
        (follows_queue, is_barrier): (bool, bool),
        strand: usize,
        readback: Option<Readback>,
    ) -> Trail {
        if readback.is_none() && follows.0.is_empty() && !self.is_in_use.load(Relaxed) {
            return Trail::default();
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
        self.seal();
        self.settle_while(0, |_| true);
        lock(&self.batch).release();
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
