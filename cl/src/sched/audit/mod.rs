//! Who has to hear of a checked kernel's fault: the first blocking call that waits for its launch.
//!
//! The checked launches of a queue leave their faults in its records. Those that have been enqueued since the
//! last read of the records are a batch, and a batch and its read make an [`Audit`]. Every later command notes
//! the audits that it follows, by queue, memory or wait list, as its [`Suspects`]. Whoever has waited for a
//! command then knows that all of those have run, and looks at their records.

mod batch;
mod finding;
mod ledger;
mod shelf;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock};

use self::batch::Readback;
pub(crate) use self::batch::{Ticket, Witness};
use self::finding::Finding;
pub(crate) use self::ledger::Ledger;
use super::Failure;
use crate::base::error::Res;
use crate::base::sync::{lock, unique};
use crate::base::worker;

/// How many unheard faults a launch passes on. A loop may have one in each of a million launches.
const MOST_FINDINGS: usize = 16;

/// One batch, which is a single launch if that has an event.
struct Audit {
    /// Greater for a later one.
    id: usize,
    /// Of two on one strand, the later follows the earlier: see `history`.
    strand: usize,
    /// The read, and the audits that the launch followed, until there is an outcome.
    open: Mutex<Option<(Readback, Suspects)>>,
    outcome: OnceLock<Outcome>,
}

struct Outcome {
    own: Option<Arc<Failure>>,
    /// Its own and those of the launches before it that nobody had heard of, oldest first.
    findings: Vec<Arc<Finding>>,
}

// An outcome never changes, but for flags that say who has heard of it.
impl std::panic::RefUnwindSafe for Audit {}

impl Audit {
    fn new(strand: usize, readback: Readback, follows: Suspects) -> Arc<Self> {
        Arc::new(Self {
            id: unique(),
            strand,
            open: Mutex::new(Some((readback, follows))),
            outcome: OnceLock::new(),
        })
    }

    /// Whether nothing is left to tell of it, or of any before it.
    fn is_clear(&self) -> bool {
        (self.outcome.get())
            .is_some_and(|outcome| outcome.findings.iter().all(|one| one.is_heard()))
    }

    fn is_read(&self) -> bool {
        let event = (lock(&self.open).as_ref()).and_then(|(read, _)| read.event());
        event.is_none_or(|event| event.is_over())
    }

    /// Its outcome. The launch has ended, and so have those before it, so this waits only for small reads.
    fn settle(self: &Arc<Self>) -> &Outcome {
        // Not by recursion: a queue may hold any number of launches.
        let mut stack = vec![Arc::clone(self)];
        while let Some(audit) = stack.last().cloned() {
            let mut open = lock(&audit.open);
            let earlier = open.iter().flat_map(|(_, follows)| follows.0.values());
            let unsettled =
                Vec::from_iter(earlier.filter(|one| one.outcome.get().is_none()).cloned());
            if !unsettled.is_empty() {
                stack.extend(unsettled);
                continue;
            }
            if let Some((readback, follows)) = open.take() {
                let _ = audit.outcome.set(conclude(audit.id, readback, &follows));
            }
            stack.pop();
        }
        self.outcome.wait()
    }
}

fn conclude(id: usize, readback: Readback, follows: &Suspects) -> Outcome {
    let (mut own, mut findings) = (None, follows.unheard());
    for (index, (kernel, fault)) in readback.faults().into_iter().enumerate() {
        let failure = Failure::new(fault);
        own.get_or_insert_with(|| Arc::clone(&failure));
        findings.push(Finding::new((id, index), kernel, failure));
    }
    if findings.len() > MOST_FINDINGS {
        let last = findings.len() - 1;
        findings
            .drain(MOST_FINDINGS - 1..last)
            .for_each(|one| one.silence());
    }
    Outcome { own, findings }
}

/// The checked launches that a command follows: the last on each strand, which knows of the others.
#[derive(Clone, Default)]
pub(crate) struct Suspects(BTreeMap<usize, Arc<Audit>>);

impl Suspects {
    pub(crate) fn merge(&mut self, other: &Self) {
        for audit in other.0.values().filter(|audit| !audit.is_clear()) {
            let last = self
                .0
                .entry(audit.strand)
                .or_insert_with(|| Arc::clone(audit));
            if last.id < audit.id {
                *last = Arc::clone(audit);
            }
        }
    }

    pub(crate) fn are_clear(&self) -> bool {
        self.0.values().all(|audit| audit.is_clear())
    }

    /// The findings of those that have an outcome.
    fn unheard(&self) -> Vec<Arc<Finding>> {
        let outcomes = self.0.values().filter_map(|audit| audit.outcome.get());
        let findings = outcomes
            .flat_map(|outcome| &outcome.findings)
            .filter(|one| !one.is_heard());
        let by_age = BTreeMap::from_iter(findings.map(|one| (one.age, Arc::clone(one))));
        by_age.into_values().collect()
    }

    /// For a call that has waited for the command: one error for all the faults that nobody has heard of.
    #[inline]
    pub(crate) fn report(&self) -> Res<()> {
        if self.0.is_empty() {
            return Ok(());
        }
        self.0.values().for_each(|audit| _ = audit.settle());
        finding::tell(self.unheard())
    }
}

/// What a driver's event knows of checked launches.
#[derive(Default)]
pub(crate) struct Trail {
    suspects: Suspects,
    /// If the command is one itself.
    own: Option<Arc<Audit>>,
}

impl Trail {
    pub(crate) fn suspects(&self) -> &Suspects {
        &self.suspects
    }

    /// The fault of the command itself, which has ended.
    pub(crate) fn failure(&self) -> Option<Arc<Failure>> {
        let audit = self.own.as_ref()?;
        match worker::require_may_wait() {
            Ok(()) => audit.settle().own.clone(),
            Err(_) => audit.outcome.get()?.own.clone(),
        }
    }
}
