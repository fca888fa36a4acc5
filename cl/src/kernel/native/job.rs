//! Handing a closure to a driver, and getting it back on the driver's thread.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::ptr;
use std::sync::{Arc, Mutex, Weak};

use cl_sys::*;

use super::stand_in;
use crate::base::error::{Fault, Res, fault};
use crate::base::sync::{lock, unique};
use crate::base::worker;
use crate::ffi::list;
use crate::memory::Memory;
use crate::runtime::Queue;
use crate::sched::{
    EnqueueArgs, Failure, Keep, KeptOp, Op, QueueState, Verdict, enqueue, user_code,
};

/// Closures that have not run. The driver gets only a key, so a late or second call finds nothing.
static JOBS: Mutex<BTreeMap<usize, Job>> = Mutex::new(BTreeMap::new());

/// What to do with the address of each object.
pub(super) type Task = Box<dyn FnOnce(&[*mut u8]) -> Res<()> + Send>;

struct Job {
    task: Task,
    objects: usize,
    verdict: Verdict,
    queue: Weak<QueueState>,
    _pending: user_code::Pending,
}

/// Drops its job, if that has not run, once the command is over or cancelled.
struct Ticket(usize);

impl Drop for Ticket {
    fn drop(&mut self) {
        let job = lock(&JOBS).remove(&self.0);
        worker::contain(|| drop(job));
    }
}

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
        let (key, verdict, queue) = (unique(), Verdict::default(), Arc::downgrade(queue.state()));
        let job = Job {
            task,
            objects: objects.len(),
            verdict: verdict.clone(),
            queue,
            _pending: user_code::Pending::new(),
        };
        lock(&JOBS).insert(key, job);
        Self {
            ticket: Arc::new(Ticket(key)),
            objects,
            verdict,
        }
    }

    /// # Safety
    /// `at` is valid, and there is one live buffer for each of the job's.
    unsafe fn enqueue_on(&self, at: &EnqueueArgs<'_>, objects: &[cl_mem]) -> Res<()> {
        let mut block = [&[ptr::without_provenance_mut(self.ticket.0)], objects].concat();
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
                clEnqueueNativeKernel(Some(run), start.cast(), size, count, list(objects), slots)
            )
        }
    }
}

impl Op for Native {
    fn name(&self) -> &str {
        "native kernel"
    }

    unsafe fn enqueue(&self, at: &EnqueueArgs<'_>) -> Res<()> {
        // SAFETY: the caller's promises are passed on, and a stand-in has the size of its buffer.
        unsafe {
            stand_in::enqueue(at, &self.objects, |at, objects| {
                self.enqueue_on(at, objects)
            })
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
/// `block` is a copy of what [`Native::enqueue_on`] made, with the address of each object in its place.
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
            _pending,
            ..
        } = self;
        let fail = |fault: Fault| {
            let failure = verdict.get_or_init(|| Failure::new(fault));
            queue.upgrade().inspect(|queue| queue.report(failure));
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
