//! One command of ours that takes several of the driver's.

use std::ptr;

use cl_sys::*;

use super::EnqueueArgs;
use crate::base::error::Res;
use crate::ffi::{Owned, list};

/// One of the driver's commands, still to be given its wait list and its event.
pub(crate) type Link<'a> = Box<dyn Fn(&EnqueueArgs<'_>) -> Res<()> + 'a>;

/// Enqueues `links` so that each waits for the one before. The first gets the wait list of `at`, and
/// the last its event.
pub(crate) fn enqueue_chain(at: &EnqueueArgs<'_>, links: &[Link<'_>]) -> Res<()> {
    let mut previous: Option<Owned<cl_event>> = None;
    for (index, link) in links.iter().enumerate() {
        let (raw, mut event) = (previous.as_ref().map(Owned::raw), ptr::null_mut());
        let waits = raw.as_ref().map_or(at.wait_list(), std::slice::from_ref);
        let is_last = index + 1 == links.len();
        link(&EnqueueArgs {
            count: waits.len() as cl_uint,
            waits: list(waits),
            event: if is_last { at.event } else { &raw mut event },
            ..*at
        })?;
        if !is_last {
            // SAFETY: the command has given us a reference to its event.
            previous = Some(unsafe { Owned::adopt_checked(event)? });
        }
    }
    Ok(())
}
