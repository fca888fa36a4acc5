//! Whether all that the drivers hold ends by itself.
//!
//! It does, unless there is a native kernel among it: that may wait for any thread of the program. The
//! count is the process's, as one driver's contexts share its threads.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

static PENDING: AtomicUsize = AtomicUsize::new(0);

/// Stands for a native kernel, from before it is submitted until it has run or is cancelled.
pub(crate) struct Pending(());

impl Pending {
    pub(crate) fn new() -> Self {
        PENDING.fetch_add(1, SeqCst);
        Self(())
    }
}

impl Drop for Pending {
    fn drop(&mut self) {
        PENDING.fetch_sub(1, SeqCst);
    }
}

/// While it is true, a call that promises not to wait for the device must not wait even briefly.
#[inline]
pub(crate) fn is_pending() -> bool {
    PENDING.load(SeqCst) > 0
}
