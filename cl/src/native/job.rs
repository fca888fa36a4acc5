//! Handing a closure to a driver, and getting it back on the driver's thread.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::ptr;
use std::sync::{Arc, Mutex, Weak};

use cl_sys::*;

use crate::error::{Fault, Res, fault};
use crate::event::{Failure, Verdict};
use crate::ffi::list;
use crate::memory::Window;
use crate::order::{Keep, KeptOp, Op, Slot, enqueue};
use crate::queue::{Core, Queue};
use crate::sync::{lock, unique};
use crate::worker;

/// Closures that have not run. The driver gets only a key, so a late or second call finds nothing.
static JOBS: Mutex<BTreeMap<usize, Job>> = Mutex::new(BTreeMap::new());

/// What to do with the address of each object.
pub(super) type Task = Box<dyn FnOnce(&[*mut u8]) -> Res<()> + Send>;

struct Job {
    task: Task,
    objects: usize,
    verdict: Verdict,
    queue: Weak<Core>,
}

/// Drops its job, if that has not run, once the command is over or cancelled.
struct Ticket(usize);

impl Drop for Ticket {
    fn drop(&mut self) {
        let job = lock(&JOBS).remove(&self.0);
        worker::contain(|| drop(job));
    }
}

#[derive(Clone)]
pub(super) struct Native {
    ticket: Arc<Ticket>,
    /// The address of each `cl_mem`, once.
    objects: Vec<usize>,
    verdict: Verdict,
}

impl Native {
    /// The command that runs `task` on `objects`, which differ. It must be submitted with them.
    pub(super) fn new(queue: &Queue, objects: &[&Window], task: Task) -> Self {
        let (key, verdict, queue) = (unique(), Verdict::default(), Arc::downgrade(queue.core()));
        let job = Job {
            task,
            objects: objects.len(),
            verdict: verdict.clone(),
            queue,
        };
        lock(&JOBS).insert(key, job);
        let objects = objects
            .iter()
            .map(|window| window.memory.raw().expose_provenance())
            .collect();
        Self {
            ticket: Arc::new(Ticket(key)),
            objects,
            verdict,
        }
    }
}

impl Op for Native {
    fn name(&self) -> &str {
        "native kernel"
    }

    unsafe fn enqueue(&self, at: &Slot<'_>) -> Res<()> {
        let objects: Vec<cl_mem> = self
            .objects
            .iter()
            .map(|raw| ptr::with_exposed_provenance_mut(*raw))
            .collect();
        let mut block = [&[ptr::without_provenance_mut(self.ticket.0)], &objects[..]].concat();
        let (size, start) = (size_of_val(&block[..]), block.as_mut_ptr());
        let mut slots: Vec<*const c_void> = (1..=objects.len())
            .map(|at| start.wrapping_add(at).cast_const().cast())
            .collect();
        let (count, slots) = match objects.len() {
            0 => (0, ptr::null_mut()),
            count => (count as cl_uint, slots.as_mut_ptr()),
        };
        // SAFETY: the device has native kernels, the objects are live, and each slot is the place of one
        // in the block, which the driver copies before it returns.
        unsafe {
            enqueue!(
                at,
                clEnqueueNativeKernel(Some(run), start.cast(), size, count, list(&objects), slots)
            )
        }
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

/// # Safety
/// `block` is a copy of what [`Native::enqueue`] made, with the address of each object in its place.
unsafe extern "system" fn run(block: *mut c_void) {
    // SAFETY: the caller vouches for the words, though not for their alignment.
    let word = |index: usize| unsafe { block.cast::<*mut u8>().add(index).read_unaligned() };
    worker::contain_in_driver(|| {
        let job = lock(&JOBS).remove(&word(0).addr());
        if let Some(job) = job {
            let addresses: Vec<*mut u8> = (1..=job.objects).map(word).collect();
            job.run(&addresses);
        }
    });
}

impl Job {
    fn run(self, addresses: &[*mut u8]) {
        let Self {
            task,
            verdict,
            queue,
            ..
        } = self;
        let fail = |fault: Fault| {
            let failure = verdict.get_or_init(|| Failure::new(fault));
            queue.upgrade().inspect(|core| core.report(failure));
        };
        match catch_unwind(AssertUnwindSafe(|| task(addresses))) {
            Ok(result) => result.unwrap_or_else(fail),
            Err(payload) => {
                let text = payload.downcast_ref::<String>().map(String::as_str);
                let text = text
                    .or(payload.downcast_ref::<&str>().copied())
                    .unwrap_or("no message");
                fail(fault!(Execution, "a native kernel panicked: {text}"));
                // Dropping the payload may panic too, which the caller contains.
                resume_unwind(payload);
            }
        }
    }
}
