//! Running a native kernel on a copy of a buffer that still has sub-buffers.
//!
//! PoCL 7 would write the address of each of them into the room for the buffer's own. They are released
//! before such a command unless launches still use them. Waiting for those could take for ever, as they
//! may be behind another native kernel.

use std::ptr;

use cl_sys::*;

use super::job::Operand;
use crate::base::error::Res;
use crate::ffi::{Owned, create};
use crate::memory::Address;
use crate::sched::{EnqueueArgs, fence};

/// Enqueues `kernel` with the handles of `objects`, or of copies where those are needed.
///
/// # Safety
/// `at` is valid, the scheduler's lock is held, and no other command uses an object that is written.
pub(super) unsafe fn enqueue(
    at: &EnqueueArgs<'_>,
    objects: &[Operand],
    kernel: impl Fn(&EnqueueArgs<'_>, &[cl_mem]) -> Res<()>,
) -> Res<()> {
    let context = &at.state.context;
    let mut handles: Vec<cl_mem> = objects.iter().map(|object| object.memory.raw()).collect();
    let mut copies = Vec::new();
    for (object, handle) in objects.iter().zip(&mut handles) {
        if context.quirks.sub_buffers_upset_their_parent && object.memory.has_sub_buffers() {
            let (context, size) = (context.raw.raw(), object.memory.size);
            // SAFETY: the context is live, and there is no host pointer.
            let copy = unsafe {
                create!(clCreateBuffer(
                    context,
                    CL_MEM_READ_WRITE,
                    size,
                    ptr::null_mut()
                ))?
            };
            let (original, stand_in) =
                (Address::Object(*handle, 0), Address::Object(copy.raw(), 0));
            *handle = copy.raw();
            copies.push((object, original, stand_in, copy));
        }
    }
    if copies.is_empty() {
        return kernel(at, &handles);
    }
    let mut chain = Chain { at, last: None };
    // SAFETY: both ends of each copy have its size, and the driver keeps an object for its commands.
    unsafe {
        for (object, original, stand_in, _) in &copies {
            chain.then(|at| stand_in.copy_from(at, *original, object.memory.size))?;
        }
        chain.then(|at| kernel(at, &handles))?;
        for (object, original, stand_in, _) in copies.iter().filter(|copy| copy.0.write) {
            chain.then(|at| original.copy_from(at, *stand_in, object.memory.size))?;
        }
        let last = chain.last.as_ref().map(Owned::raw);
        fence::marker(
            at.state.has_wait_lists(),
            at.queue,
            last.as_slice(),
            at.event,
        )
    }
}

/// Commands of which each waits for the one before, and the first for the wait list of `at`.
struct Chain<'a> {
    at: &'a EnqueueArgs<'a>,
    last: Option<Owned<cl_event>>,
}

impl Chain<'_> {
    fn then(&mut self, enqueue: impl FnOnce(&EnqueueArgs<'_>) -> Res<()>) -> Res<()> {
        let (previous, mut event) = (self.last.as_ref().map(Owned::raw), ptr::null_mut());
        let waits = previous
            .as_ref()
            .map_or(self.at.wait_list(), std::slice::from_ref);
        enqueue(&EnqueueArgs {
            count: waits.len() as cl_uint,
            waits: crate::ffi::list(waits),
            event: &raw mut event,
            ..*self.at
        })?;
        // SAFETY: the command has given us a reference to its event.
        self.last = Some(unsafe { Owned::adopt_checked(event)? });
        Ok(())
    }
}
