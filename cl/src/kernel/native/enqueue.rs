//! A native kernel as a command, with the further commands that PoCL needs to get its buffers right.

use std::ffi::c_void;
use std::ptr;
use std::sync::Arc;

use cl_sys::*;

use super::job::{self, Task, Ticket};
use crate::base::error::Res;
use crate::ffi::{Owned, create, list};
use crate::memory::{Address, Memory};
use crate::runtime::Queue;
use crate::sched::{EnqueueArgs, Keep, KeptOp, Link, Op, Verdict, enqueue, enqueue_chain};

/// A buffer that a native kernel uses, wholly or in part.
#[derive(Clone)]
pub(super) struct Operand {
    pub memory: Arc<Memory>,
    pub write: bool,
}

#[derive(Clone)]
pub(super) struct Native {
    ticket: Arc<Ticket>,
    objects: Vec<Operand>,
    verdict: Verdict,
}

impl Native {
    /// The command that runs `task` on `objects`, which differ. It must be submitted with them.
    pub(super) fn new(queue: &Queue, objects: Vec<Operand>, task: Task) -> Self {
        let verdict = Verdict::default();
        let ticket = Ticket::new(queue.state(), objects.len(), task, verdict.clone());
        Self {
            ticket: Arc::new(ticket),
            objects,
            verdict,
        }
    }

    /// # Safety
    /// `at` is valid, the objects are live, and `function` takes the job's key and then their addresses.
    unsafe fn call(
        &self,
        at: &EnqueueArgs<'_>,
        function: unsafe extern "system" fn(*mut c_void),
        objects: &[cl_mem],
    ) -> Res<()> {
        let mut block = [&[ptr::without_provenance_mut(self.ticket.0)], objects].concat();
        let (size, start) = (size_of_val(&block[..]), block.as_mut_ptr());
        let mut places: Vec<*const c_void> = (1..=objects.len())
            .map(|at| start.wrapping_add(at).cast_const().cast())
            .collect();
        let (count, places) = match objects.len() {
            0 => (0, ptr::null_mut()),
            count => (count as cl_uint, places.as_mut_ptr()),
        };
        // SAFETY: the device has native kernels, and each place is that of one object in the block, which
        // the driver copies before it returns.
        unsafe {
            enqueue!(
                at,
                clEnqueueNativeKernel(
                    Some(function),
                    start.cast(),
                    size,
                    count,
                    list(objects),
                    places
                )
            )
        }
    }
}

/// A buffer to use in place of `memory`, if that still has sub-buffers on a driver that would write their
/// addresses into the room for its own. Waiting for their launches could take for ever, as those may be
/// behind another native kernel.
fn stand_in(memory: &Memory) -> Res<Option<Owned<cl_mem>>> {
    if !memory.context.quirks().sub_buffers_upset_their_parent || !memory.has_sub_buffers() {
        return Ok(None);
    }
    let context = memory.context.as_raw();
    // SAFETY: the context is live, and there is no host pointer.
    unsafe {
        create!(clCreateBuffer(
            context,
            CL_MEM_READ_WRITE,
            memory.size,
            ptr::null_mut()
        ))
        .map(Some)
    }
}

impl Op for Native {
    fn name(&self) -> &str {
        "native kernel"
    }

    unsafe fn enqueue(&self, at: &EnqueueArgs<'_>) -> Res<()> {
        let stand_ins = self.objects.iter().map(|object| stand_in(&object.memory));
        let stand_ins: Vec<_> = stand_ins.collect::<Res<_>>()?;
        let mut handles = Vec::new();
        let (mut links, mut copies_back) = (Vec::<Link<'_>>::new(), Vec::new());

        for (Operand { memory, write }, stand_in) in self.objects.iter().zip(&stand_ins) {
            let copy = |from, to| -> Link<'_> {
                // SAFETY: both objects have this size, and the driver keeps them for its commands. The
                // scheduler lets no other command use an object that is written.
                Box::new(move |at| unsafe {
                    Address::Object(to, 0).copy_from(at, Address::Object(from, 0), memory.size)
                })
            };
            handles.push(stand_in.as_ref().map_or(memory.raw(), Owned::raw));
            if let Some(stand_in) = stand_in {
                links.push(copy(memory.raw(), stand_in.raw()));
                copies_back.extend(write.then(|| copy(stand_in.raw(), memory.raw())));
            }
        }
        let handles = &handles;
        // A native kernel with a single object cannot have it in the wrong place.
        if handles.len() > 1 && at.state.device.quirks().native_kernel_buffers_shuffled {
            for handle in handles.chunks(1) {
                // SAFETY: the caller vouches for the memory, and `scout` takes one address.
                links.push(Box::new(move |at| unsafe {
                    self.call(at, job::scout, handle)
                }));
            }
        }
        // SAFETY: the caller vouches for the memory, and there is a handle for each of the job's objects.
        links.push(Box::new(move |at| unsafe {
            self.call(at, job::run, handles)
        }));
        links.extend(copies_back);
        enqueue_chain(at, &links)
    }

    fn keep(&self) -> KeptOp {
        Arc::new(self.clone())
    }

    fn payload(&self) -> Option<Keep> {
        Some(self.ticket.clone())
    }

    fn verdict(&self) -> Option<Verdict> {
        Some(self.verdict.clone())
    }
}
