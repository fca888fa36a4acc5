//! What all clones of a context share.

use std::sync::{Arc, Mutex, MutexGuard};

use cl_sys::cl_context;

use super::direct::DirectTransfers;
use super::{RawEvent, Scheduler, UserWaits};
use crate::base::error::{Res, fault};
use crate::base::locals::Locals;
use crate::base::sync::{lock, unique};
use crate::base::worker;
use crate::device::{Device, Quirks, Support};
use crate::ffi::Owned;

/// Fields drop in this order: what belongs to the driver's context, its handle, then its devices.
pub(crate) struct ContextState {
    pub id: usize,
    scheduler: Mutex<Scheduler>,
    pub direct_transfers: DirectTransfers,
    pub user_waits: UserWaits,
    /// What other modules keep for each context.
    pub locals: Locals,
    pub raw: Owned<cl_context>,
    /// Never empty once the context is handed out.
    pub devices: Vec<Device>,
    /// What all the devices can do.
    pub support: Support,
    /// What any of them gets wrong.
    pub quirks: Quirks,
    /// As `locals`, but dropped only after the handle has been released.
    pub outliving: Locals,
}

impl ContextState {
    /// A context with no devices yet.
    pub(crate) fn new(raw: Owned<cl_context>) -> Self {
        Self {
            id: unique(),
            scheduler: Mutex::default(),
            direct_transfers: DirectTransfers::default(),
            user_waits: UserWaits::default(),
            locals: Locals::default(),
            raw,
            devices: Vec::new(),
            support: Support::default(),
            quirks: Quirks::default(),
            outliving: Locals::default(),
        }
    }

    /// Takes the lock under which commands are enqueued.
    #[inline]
    pub(crate) fn scheduler(&self) -> Res<MutexGuard<'_, Scheduler>> {
        worker::require_may_wait()?;
        self.direct_transfers.note_thread();
        Ok(lock(&self.scheduler))
    }

    /// Refuses `what`, which belongs to the context with the identity `owner`. PoCL would accept it.
    #[inline]
    pub(crate) fn require_same(&self, owner: usize, what: &str) -> Res<()> {
        if self.id == owner {
            return Ok(());
        }
        Err(fault!(InvalidInput, "{what} belongs to another context"))
    }

    /// Drops `value` once the commands that the driver has been given so far have ended.
    pub(crate) fn drop_after_commands(self: &Arc<Self>, value: impl Send + 'static) {
        self.drop_after(Scheduler::mark_all, value);
    }

    /// Drops `value` once the events that `pending` gives are over. If they cannot be had, it is leaked.
    pub(crate) fn drop_after(
        self: &Arc<Self>,
        pending: impl Fn(&mut Scheduler) -> Res<Vec<RawEvent>> + Send + 'static,
        value: impl Send + 'static,
    ) {
        let context = Arc::clone(self);
        worker::outside_driver(move || {
            let attempt = || pending(&mut *context.scheduler()?);
            let Ok(mut events) = attempt().or_else(|_| attempt()) else {
                return std::mem::forget(value);
            };
            drop(pending);
            // Freeing would wait for these: see `Lingering`.
            events.extend(context.user_waits.open_waits());
            let version = context.support.version;
            RawEvent::after_all(events, version, Box::new(move || drop((value, context))));
        });
    }
}
