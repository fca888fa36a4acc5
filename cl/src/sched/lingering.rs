//! Handles whose release would wait for a shared semaphore.
//!
//! NVIDIA frees memory and code only when all commands of the context have ended, and a wait for such a semaphore may never.

use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::sync::Arc;

use super::{ContextState, RawEvent};
use crate::ffi::{Handle, Owned};

/// An [`Owned`] that is released on a worker, after those waits, if there are any.
pub(crate) struct Lingering<H: Handle + 'static> {
    raw: ManuallyDrop<Owned<H>>,
    context: Arc<ContextState>,
}

impl<H: Handle> Lingering<H> {
    pub(crate) fn new(raw: Owned<H>, context: &Arc<ContextState>) -> Self {
        let (raw, context) = (ManuallyDrop::new(raw), Arc::clone(context));
        Self { raw, context }
    }
}

impl<H: Handle> Deref for Lingering<H> {
    type Target = Owned<H>;

    #[inline]
    fn deref(&self) -> &Owned<H> {
        &self.raw
    }
}

impl<H: Handle> Drop for Lingering<H> {
    fn drop(&mut self) {
        // SAFETY: `self` is not used again.
        let (raw, waits) = (
            unsafe { ManuallyDrop::take(&mut self.raw) },
            self.context.user_waits.open_waits(),
        );
        if !waits.is_empty() {
            let context = Arc::clone(&self.context);
            RawEvent::after_all(
                waits,
                context.support.version,
                Box::new(move || drop((raw, context))),
            );
        }
    }
}
