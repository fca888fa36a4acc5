//! Whether this process was forked from one whose driver had threads, none of which it has.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::base::error::{Fault, Res, fault};

static IS_CHILD: AtomicBool = AtomicBool::new(false);

#[cfg_attr(not(unix), allow(dead_code))]
pub(crate) fn note_child() {
    IS_CHILD.store(true, Relaxed);
}

#[inline]
pub(crate) fn is_child() -> bool {
    IS_CHILD.load(Relaxed)
}

#[inline]
pub(crate) fn refuse_child() -> Res<()> {
    #[cold]
    fn refusal() -> Fault {
        fault!(
            Unsupported,
            "this process was forked from one that was using OpenCL, and no driver survives a fork; \
             fork before the first use, or start a new process"
        )
    }
    if is_child() { Err(refusal()) } else { Ok(()) }
}
