//! The short way for a launch that is like the last one: same queue, same types, nothing to order.
//!
//! It is compiled into the caller, where the kind of each argument is known and most of the
//! branches fall away. Whatever it does not recognise takes the general way, which gives the errors.

use std::sync::atomic::Ordering::Relaxed;

use super::arg::{ArgRef, Args, Kind};
use super::launch::Launch;
use super::{Kernel, NdRange};
use crate::error::Res;
use crate::ffi::Visit;
use crate::queue::Queue;

impl Kernel {
    /// `None` if the launch has to take the general way.
    #[inline(always)]
    pub(super) fn relaunch(
        &self,
        queue: &Queue,
        range: &NdRange,
        args: &impl Args,
    ) -> Option<Res<()>> {
        let (inner, core) = (&*self.0, queue.core());
        if args.count() != inner.ports.len()
            || !range.is_plain()
            || inner.exposed.load(Relaxed)
            || !core.context.is(&inner.context)
        {
            return None;
        }
        let _order = queue.lock_if_unordered()?;
        let visit = Visit::begin().ok()?;
        // SAFETY: the lock of the kernel's context is held, and this is the only reference.
        let bindings = unsafe { inner.bindings.get() };
        let all_set = bindings.is_checked_for(core)
            && args.all(
                #[inline(always)]
                |index, arg: ArgRef<'_>| {
                    let usable = match arg.kind {
                        Kind::Value(..) | Kind::Null => true,
                        Kind::Span(window, _) => {
                            window.has_handle() && queue.is_ready(&window.memory)
                        }
                        // Another size would have to be checked against the device's.
                        Kind::Local(size, _) => bindings.has_local(index, size),
                        Kind::Object(object) => {
                            object.context.is(&core.context)
                                && object
                                    .memory
                                    .as_ref()
                                    .is_none_or(|memory| !memory.is_mapped())
                        }
                        Kind::Indirect(_) => false,
                    };
                    usable
                        && arg.key() != 0
                        && inner.ports[index].accepted.load(Relaxed) == arg.key()
                        // SAFETY: an argument of this kind has passed the checks, and this one's context is right.
                        && unsafe { bindings.set_one(&visit, self.handle(), index, &arg) }.is_ok()
                },
            );
        if !all_set {
            return None;
        }
        // SAFETY: the arguments are set, and borrowed until this returns.
        let result = unsafe { Launch::enqueue_bound(&visit, self, range, &queue.bare_slot(false)) };
        Some(result.map_err(|fault| {
            args.with(|args| self.explain_launch(fault, &core.device, range, args))
        }))
    }
}
