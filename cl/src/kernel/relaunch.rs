//! The short way for a launch that is like the last one: same queue, same types, nothing to order.
//!
//! It is compiled into the caller, where the kind of each argument is known and most of the branches
//! fall away. That saves a few per cent of a launch on a GPU: see `docs/performance.md`. Whatever it
//! does not recognise takes the general way, which gives the errors.

use std::sync::atomic::Ordering::Relaxed;

use super::arg::{ArgRef, Args, Kind};
use super::{Kernel, NdRange, Target};
use crate::base::error::Res;
use crate::runtime::Queue;
use crate::sched::EnqueueArgs;

impl Kernel {
    /// `None` if the launch has to take the general way.
    #[inline(always)]
    pub(super) fn relaunch(
        &self,
        queue: &Queue,
        range: &NdRange,
        args: &impl Args,
    ) -> Option<Res<()>> {
        let (inner, state) = (&*self.0, queue.state());
        if args.count() != inner.ports.len() || !range.is_plain() || inner.exposed.load(Relaxed) {
            return None;
        }
        let may_group =
            |target: &Target| target.device == state.device && target.driver_may_group();
        if range.local_size().is_none() && !inner.targets.iter().any(may_group) {
            return None;
        }
        let mut scheduler = queue.lock_if_unordered()?;
        // No queue of another context passes this, so the lock is the one that guards the bindings.
        if !inner.bindings.is_checked_for(state) {
            return None;
        }
        let all_set = args.all(
            #[inline(always)]
            |index, arg: ArgRef<'_>| {
                let port = &inner.ports[index];
                let needs_no_check = match arg.kind {
                    Kind::Value(..) | Kind::Null => true,
                    Kind::Span(window, _) => window.is_whole(),
                    // Another size would have to be checked against the device's.
                    Kind::Local(size, _) => inner.bindings.has_local(index, size),
                    Kind::Object(object) => object.context.is(&inner.context),
                    Kind::Indirect(_) => false,
                };
                if !needs_no_check || arg.key() == 0 || port.accepted.load(Relaxed) != arg.key() {
                    return false;
                }
                if let Some(touch) = arg.touch(port.read_only) {
                    if !queue.can_use(&touch) {
                        return false;
                    }
                    touch.prepare(&mut scheduler);
                }
                // SAFETY: an argument like this one has passed the checks, its memory is prepared, and
                // the lock is held.
                unsafe { inner.bindings.set_one(self.handle(), index, &arg) }.is_ok()
            },
        );
        all_set.then(|| {
            // SAFETY: the arguments are set, and borrowed until this returns, and the range is plain.
            let result = unsafe { self.enqueue_bound(&EnqueueArgs::bare(state, false), range) };
            result.map_err(|fault| {
                args.with(|args| self.explain_launch(fault, &state.device, range, args))
            })
        })
    }
}
