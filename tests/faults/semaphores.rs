//! Semaphores, on the driver's own if it has them, and else on the shim's.

use std::time::{Duration, Instant};

use cl::{Buffer, CommandBuffer, Device, Queue, Semaphore};
use cl_shim::state;
use cl_tests::isolate::{case, rerun};

use crate::scenarios::SHARING;
use crate::sharing::assert_refused;

/// Runs `test` in a process of its own, which may end with commands pending.
fn with_semaphores(test: impl FnOnce()) {
    match case().as_deref() {
        None if Device::auto()
            .unwrap()
            .has_extension("cl_khr_external_semaphore_opaque_fd") =>
        {
            drop(rerun("real", |child| child))
        }
        None => {
            cl_tests::require!(crate::has_threads(), "a thread-safe driver");
            rerun("shim", crate::through_shim);
        }
        Some("real") => test(),
        Some(_) => {
            state().quirks = SHARING;
            test();
            crate::assert_no_violation();
        }
    }
}

/// One semaphore, as two contexts have it. Vulkan exports it for a driver that only imports.
fn pair(first: &Queue, second: &Queue) -> (Semaphore, Semaphore) {
    // SAFETY: the tests make signals and waits alternate.
    unsafe {
        let (own, handle) = Semaphore::export(first).unwrap_or_else(|error| {
            assert_eq!(error.kind(), cl::ErrorKind::Unsupported, "{error}");
            let vulkan = crate::vulkan::Vulkan::beside(&first.device().unwrap(), 16)
                .unwrap()
                .unwrap();
            let [_, handle, _] = vulkan.export().unwrap();
            (
                Semaphore::import(first, handle.try_clone().unwrap()).unwrap(),
                handle,
            )
        });
        (own, Semaphore::import(second, handle).unwrap())
    }
}

#[test]
fn the_signals_and_waits_of_one_that_is_not_shared_have_to_alternate() {
    with_semaphores(|| {
        let queue = cl_tests::queue();
        let (other, semaphore) = (
            Queue::new(&queue.context().unwrap()).unwrap(),
            Semaphore::new(&queue).unwrap(),
        );
        for _ in 0..2 {
            assert_refused(semaphore.wait(&other), "would never end");
            semaphore.signal(&queue).unwrap();
            assert_refused(semaphore.signal(&queue), "is signalled already");
            semaphore.wait(&other).unwrap();
            other.finish().unwrap();
        }
        assert_refused(semaphore.signal(&cl_tests::queue()), "another context");
        assert_refused(
            CommandBuffer::record(&queue, |queue| semaphore.signal(queue)),
            "cannot be part of a command buffer",
        );
        assert_eq!(semaphore.context_khr().unwrap(), queue.context().unwrap());
    });
}

#[test]
fn later_commands_wait_for_the_other_side_in_any_order_of_queue() {
    with_semaphores(|| {
        let signalling = cl_tests::queue();
        for out_of_order in [false, true] {
            let waiting = Queue::builder(&cl_tests::context())
                .out_of_order(out_of_order)
                .build()
                .unwrap();
            let (theirs, ours) = pair(&signalling, &waiting);
            let mut x = Buffer::<u32>::zeros(&waiting, 4).unwrap();
            waiting.finish().unwrap();
            ours.wait(&waiting).unwrap();
            let filled = waiting.event_for(|queue| x.fill(queue, 7)).unwrap();
            waiting.flush().unwrap();
            std::thread::sleep(Duration::from_millis(50));
            assert_ne!(
                filled.status().unwrap(),
                cl::enums::ExecutionStatus::COMPLETE
            );
            theirs.signal(&signalling).unwrap();
            assert_eq!(x.to_vec(&waiting).unwrap(), [7; 4]);
        }
    });
}

#[test]
fn a_wait_that_nobody_signals_holds_up_neither_a_drop_nor_the_exit_for_long() {
    with_semaphores(|| {
        let (idle, queue) = (cl_tests::queue(), cl_tests::queue());
        let (theirs, ours) = pair(&idle, &queue);
        let mut x = Buffer::<u32>::zeros(&queue, 1 << 20).unwrap();
        let source = "kernel void one(global uint *x) { x[get_global_id(0)] = 1; }";
        let kernel = cl::Program::from_source(&queue.context().unwrap(), source)
            .unwrap()
            .kernel("one")
            .unwrap();
        let mut view = x.slice_mut(..512).unwrap();
        kernel.run(&queue, 4, (&mut view,)).unwrap();
        let svm = cl::Svm::<u8>::zeros(&queue, cl::SvmKind::Coarse, 1 << 20);
        let second = Queue::new(&queue.context().unwrap()).unwrap();
        queue.finish().and(second.finish()).unwrap();
        ours.wait(&queue).unwrap();
        kernel.run(&queue, 4, (&mut view,)).unwrap();
        drop(view);
        let start = Instant::now();
        drop((svm, x, kernel, ours, second, queue));
        cl_tests::note(&format!("the drops took {:?}", start.elapsed()));
        // The parent fails the test if this process does not end.
        std::mem::forget(theirs);
    });
}
