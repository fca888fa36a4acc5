//! The shim itself notices what the other tests rely on it to notice.

use std::time::Duration;

use cl::sys::*;
use cl::{Buffer, Program};
use cl_shim::{Quirks, state};
use cl_tests::isolate::isolated;
use cl_tests::queue;

use crate::{calls, on_shim, through_shim};

#[test]
fn a_leak_a_double_release_and_a_use_after_release_are_seen() {
    on_shim(Quirks::NONE, || {
        let raw = Buffer::<u8>::zeros(&queue(), 4)
            .unwrap()
            .into_raw()
            .unwrap();
        crate::assert_holds(&["clCreateBuffer"]);
        let api = load().unwrap();
        // SAFETY: the reference is ours, and the shim keeps the two wrong calls from the driver.
        unsafe {
            assert_eq!(api.clReleaseMemObject(raw), Ok(CL_SUCCESS));
            assert_eq!(api.clReleaseMemObject(raw), Ok(CL_INVALID_OPERATION));
            assert_eq!(api.clRetainMemObject(raw), Ok(CL_INVALID_OPERATION));
        }
        assert_eq!(std::mem::take(&mut state().violations).len(), 2);
    });
}

#[test]
fn a_lazy_queue_runs_nothing_before_a_flush() {
    on_shim(
        Quirks {
            lazy: true,
            ..Quirks::NONE
        },
        || {
            cl_tests::require!(
                crate::has_threads(),
                "a driver that runs commands on its own threads"
            );
            let queue = queue();
            let marker = queue.marker().unwrap();
            std::thread::sleep(Duration::from_millis(50));
            // The safe crate would flush before it asks.
            let status = || {
                let (mut status, query) = (0, CL_EVENT_COMMAND_EXECUTION_STATUS);
                let to = (&raw mut status).cast();
                // SAFETY: the event is live, and the answer is a `cl_int`.
                unsafe {
                    load()
                        .unwrap()
                        .clGetEventInfo(marker.as_raw(), query, 4, to, std::ptr::null_mut())
                        .unwrap()
                };
                status
            };
            assert!(status() > CL_RUNNING);
            queue.finish().unwrap();
            assert_eq!(status(), CL_COMPLETE);
        },
    );
}

#[test]
fn a_stubbed_launch_succeeds_and_reaches_no_driver() {
    isolated(
        |child| through_shim(child).env("CL_SHIM_STUB", "1"),
        || {
            let queue = queue();
            let source = "kernel void set(global int *x) { *x = 1; }";
            let program = Program::from_source(&queue.context().unwrap(), source).unwrap();
            let mut x = Buffer::<i32>::zeros(&queue, 1).unwrap();
            // SAFETY: the kernel writes one element.
            unsafe {
                program
                    .kernel("set")
                    .unwrap()
                    .launch(&queue, 1, (&mut x,))
                    .unwrap()
            };
            assert_eq!(x.to_vec(&queue).unwrap(), [0]);
            assert_eq!(calls("clEnqueueNDRangeKernel"), 0);
        },
    );
}
