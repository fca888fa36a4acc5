//! Why a command did not run, and whether the user has heard of it.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use cl_sys::*;

use crate::base::error::Fault;

/// Set by a command that fails in a way that its driver takes for success: a native kernel.
pub(crate) type Verdict = Arc<OnceLock<Arc<Failure>>>;

/// Why commands did not run. All that fail for one reason share it.
pub(crate) struct Failure {
    fault: Fault,
    observed: AtomicBool,
}

impl Failure {
    pub(crate) fn new(fault: Fault) -> Arc<Self> {
        Arc::new(Self {
            fault,
            observed: AtomicBool::new(false),
        })
    }

    pub(crate) fn fault(&self) -> Fault {
        self.fault.clone()
    }

    /// The fault, to be given to the user, after which queues need not report it.
    pub(crate) fn observe(&self) -> Fault {
        self.observed.store(true, Relaxed);
        self.fault()
    }

    /// Whether the caller is the first to tell the user.
    #[cfg(feature = "checked")]
    pub(crate) fn claim(&self) -> bool {
        !self.observed.swap(true, Relaxed)
    }

    pub(crate) fn is_observed(&self) -> bool {
        self.observed.load(Relaxed)
    }

    pub(super) fn status(&self) -> cl_int {
        self.fault
            .code()
            .map_or(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, |code| code.0)
    }
}
