//! A kernel's fault, which is told once: to a caller, or else on stderr.

use std::io::Write;
use std::sync::Arc;

use crate::base::error::Res;
use crate::base::sync::{Wrappers, unique};
use crate::sched::Failure;

/// For the end of the process, which drops nothing.
static FINDINGS: Wrappers<Finding> = Wrappers::new();

pub(super) struct Finding {
    /// The identity of its audit, and its place among the faults of that.
    pub age: (usize, usize),
    kernel: String,
    failure: Arc<Failure>,
}

impl Finding {
    pub(super) fn new(age: (usize, usize), kernel: String, failure: Arc<Failure>) -> Arc<Self> {
        let finding = Self {
            age,
            kernel,
            failure,
        };
        FINDINGS.insert(unique(), &Arc::new(finding))
    }

    pub(super) fn is_heard(&self) -> bool {
        self.failure.is_observed()
    }

    /// Leaves it to the launch's own event.
    pub(super) fn silence(&self) {
        self.failure.claim();
    }

    fn announce(&self) {
        if self.failure.claim() {
            let fault = self.failure.fault();
            let _ = writeln!(
                std::io::stderr(),
                "cl: nothing waited for a launch that failed: {fault}"
            );
        }
    }
}

impl Drop for Finding {
    fn drop(&mut self) {
        self.announce();
    }
}

pub(super) fn announce_all() {
    FINDINGS.all().iter().for_each(|finding| finding.announce());
}

/// The first of `findings` that no other thread has taken, with the kernels of the rest.
pub(super) fn tell(mut findings: Vec<Arc<Finding>>) -> Res<()> {
    findings.retain(|finding| finding.failure.claim());
    let Some((first, later)) = findings.split_first() else {
        return Ok(());
    };
    let fault = first.failure.fault();
    let mut kernels = Vec::from_iter(later.iter().map(|finding| format!("`{}`", finding.kernel)));
    kernels.sort();
    kernels.dedup();
    if kernels.is_empty() {
        return Err(fault);
    }
    let message = format!(
        "{fault}\n  later launches failed too: {}",
        kernels.join(", ")
    );
    Err(fault.with_message(message))
}
