//! Imitates a driver on which nothing runs until its queue is flushed.
//!
//! The first command after a flush is put behind a barrier that waits for a user event, the gate.
//! Only what the specification calls a flush of that same queue opens it.

use std::collections::BTreeMap;
use std::ptr::null_mut;
use std::sync::Mutex;

use cl_sys::*;

use crate::call::{Call, driver};
use crate::lock;

/// The closed gate of each queue that has one.
static GATES: Mutex<BTreeMap<usize, usize>> = Mutex::new(BTreeMap::new());

pub(crate) fn before(call: Call) {
    let queue = call.params().find(|param| param.1 == "cl_command_queue");
    let queue = queue.map_or(0, |param| param.2 as usize);
    let blocks = call
        .params()
        .any(|(name, _, word)| name.starts_with("blocking") && word != 0);
    match call.command.name {
        "clFlush" | "clFinish" | "clReleaseCommandQueue" => open(queue),
        "clWaitForEvents" => call
            .wait_list()
            .iter()
            .for_each(|&event| open(queue_of(event))),
        _ if blocks => open(queue),
        name if name.starts_with("clEnqueue") && queue != 0 => close(queue),
        _ => {}
    }
}

fn queue_of(event: usize) -> usize {
    let mut queue = 0usize;
    let (size, to) = (size_of_val(&queue), (&raw mut queue).cast());
    // SAFETY: the caller's event is live, and the answer is one handle.
    let _ = unsafe {
        driver().clGetEventInfo(event as _, CL_EVENT_COMMAND_QUEUE, size, to, null_mut())
    };
    queue
}

fn close(queue: usize) {
    lock(&GATES).entry(queue).or_insert_with(|| {
        let mut context: cl_context = null_mut();
        let (size, to) = (size_of_val(&context), (&raw mut context).cast());
        // SAFETY: the caller's queue is live, and the answer is one handle.
        unsafe {
            let _ =
                driver().clGetCommandQueueInfo(queue as _, CL_QUEUE_CONTEXT, size, to, null_mut());
            let gate = driver()
                .clCreateUserEvent(context, null_mut())
                .expect("OpenCL 1.1");
            let _ = driver().clEnqueueBarrierWithWaitList(queue as _, 1, &gate, null_mut());
            gate as usize
        }
    });
}

fn open(queue: usize) {
    // Opening may run callbacks that enqueue, so the lock is let go first.
    let gate = lock(&GATES).remove(&queue);
    if let Some(gate) = gate {
        // SAFETY: `close` made this event, and its one reference was in the map.
        unsafe {
            let _ = driver().clSetUserEventStatus(gate as _, CL_COMPLETE);
            let _ = driver().clReleaseEvent(gate as _);
        }
    }
}
