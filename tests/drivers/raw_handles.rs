//! Exchanging objects with C code.

use std::ptr::{null, null_mut};

use cl::sys::*;
use cl::{Buffer, Context, Device, Event, Kernel, Platform, Program, Queue, UserEvent};

use crate::buffers::add_kernel;

#[test]
fn a_handle_that_is_given_up_and_adopted_is_the_same_object() {
    let queue = cl_tests::queue();
    let (context, device, kernel) = (
        queue.context().unwrap(),
        queue.device().unwrap(),
        add_kernel(&queue),
    );
    let (program, platform, event) = (
        kernel.program().unwrap(),
        device.platform().unwrap(),
        queue.marker().unwrap(),
    );
    let references = kernel.reference_count().unwrap();
    // SAFETY: each handle is live and comes with the reference that `into_raw` added.
    unsafe {
        assert_eq!(Platform::from_raw(platform.as_raw()).unwrap(), platform);
        assert_eq!(
            Device::from_raw(device.clone().into_raw().unwrap()).unwrap(),
            device
        );
        assert_eq!(
            Context::from_raw(context.clone().into_raw().unwrap()).unwrap(),
            context
        );
        assert_eq!(
            Queue::from_raw(queue.clone().into_raw().unwrap()).unwrap(),
            queue
        );
        assert_eq!(
            Program::from_raw(program.clone().into_raw().unwrap()).unwrap(),
            program
        );
        assert_eq!(
            Kernel::from_raw(kernel.clone().into_raw().unwrap()).unwrap(),
            kernel
        );
        assert_eq!(
            Event::from_raw(event.clone().into_raw().unwrap()).unwrap(),
            event
        );
        assert_eq!(
            Queue::retain_raw(null_mut()).unwrap_err().message(),
            "the cl_command_queue is null"
        );
    }
    assert_eq!(kernel.reference_count().unwrap(), references);
}

#[test]
fn objects_work_when_only_their_handles_were_left() {
    let queue = cl_tests::queue();
    let kernel = add_kernel(&queue);
    let program = kernel.program().unwrap().into_raw().unwrap();
    let kernel = kernel.into_raw().unwrap();
    let buffer = Buffer::from_slice(&queue, &[1i32, 2, 3])
        .unwrap()
        .into_raw()
        .unwrap();
    let context = queue.context().unwrap().into_raw().unwrap();
    let queue = queue.into_raw().unwrap();
    // SAFETY: each handle is live, and nothing else has it.
    let (queue, kernel, mut buffer) = unsafe {
        assert!(Buffer::<u64>::from_raw(buffer).is_err());
        (
            Queue::from_raw(queue).unwrap(),
            Kernel::from_raw(kernel).unwrap(),
            Buffer::<i32>::from_raw(buffer).unwrap(),
        )
    };
    // SAFETY: the handles are live, with the references that `into_raw` added.
    let (context, program) = unsafe { (Context::from_raw(context), Program::from_raw(program)) };
    assert_eq!(context.unwrap(), queue.context().unwrap());
    assert_eq!(program.unwrap(), kernel.program().unwrap());
    launch!(kernel, &queue, 3, (&mut buffer, 1)).unwrap();
    assert_eq!(buffer.to_vec(&queue).unwrap(), [2, 3, 4]);
}

#[test]
fn arguments_that_other_code_has_set_are_set_again() {
    let queue = cl_tests::queue();
    let (kernel, mut buffer) = (add_kernel(&queue), Buffer::<i32>::zeros(&queue, 1).unwrap());
    launch!(kernel, &queue, 1, (&mut buffer, 1)).unwrap();
    // SAFETY: the kernel is live and idle, and its parameter 1 is an `int`.
    unsafe {
        load()
            .unwrap()
            .clSetKernelArg(kernel.as_raw(), 1, 4, std::ptr::from_ref(&50i32).cast())
    }
    .unwrap();
    launch!(kernel, &queue, 1, (&mut buffer, 1)).unwrap();
    assert_eq!(buffer.to_vec(&queue).unwrap(), [2]);
}

#[test]
fn external_commands_take_their_place_in_the_order() {
    let first = cl_tests::queue();
    let context = first.context().unwrap();
    let second = Queue::builder(&context)
        .out_of_order(true)
        .build()
        .or_else(|_| Queue::new(&context))
        .unwrap();
    let [mut x, mut y] = [(); 2].map(|()| Buffer::<u32>::zeros(&first, 1 << 20).unwrap());
    let (from, to) = (x.as_raw(), y.as_raw());
    for round in 1..10 {
        x.fill(&first, round).unwrap();
        // SAFETY: the handles are live, and both buffers have this size.
        let copy = |raw| unsafe {
            load()
                .unwrap()
                .clEnqueueCopyBuffer(raw, from, to, 0, 0, 4 << 20, 0, null(), null_mut())
        };
        assert_eq!(
            second.external((&x, &mut y), copy).unwrap().unwrap(),
            CL_SUCCESS
        );
        x.fill(&first, 0).unwrap();
        assert!(
            y.to_vec(&first)
                .unwrap()
                .iter()
                .all(|value| *value == round)
        );
    }
}

#[test]
fn the_handle_of_a_held_command_ends_with_it() {
    let queue = cl_tests::queue();
    let gate = UserEvent::new(&queue.context().unwrap()).unwrap();
    let held = queue.after([gate.event()]).marker().unwrap();
    // SAFETY: the handle is live.
    let outside = unsafe { Event::retain_raw(held.as_raw()) }.unwrap();
    assert!(outside.status().unwrap().raw() > 0);
    gate.complete().unwrap();
    crate::block_on(outside).unwrap();
}

#[test]
fn a_read_behind_other_codes_user_event_holds_up_no_other_thread() {
    let is_forced = std::env::var("CL_QUIRKS").is_ok_and(|quirks| quirks.starts_with("+all"));
    cl_tests::require!(
        !crate::is_oclgrind() && !is_forced,
        "threads take turns in the driver"
    );
    cl_tests::isolate::isolated(
        |child| child,
        || {
            let queue = cl_tests::queue();
            let context = queue.context().unwrap();
            let mut x = cl::Buffer::<i32>::zeros(&queue, 2).unwrap();
            let gate = cl::UserEvent::new(&context).unwrap();
            // SAFETY: the handle is live, and the event does not fail.
            let foreign = unsafe { cl::Event::retain_raw(gate.event().as_raw()) }.unwrap();
            x.fill(&queue.after([&foreign]), 3).unwrap();
            std::thread::scope(|scope| {
                scope.spawn(|| {
                    std::thread::sleep(std::time::Duration::from_millis(20));
                    let _second = cl::Queue::new(&context).unwrap();
                    gate.complete().unwrap();
                });
                assert_eq!(x.to_vec(&queue).unwrap(), [3, 3]);
            });
        },
    );
}

#[test]
fn the_functions_of_opengl_sharing_are_found_also_where_only_the_loader_has_them() {
    let platform = cl::Device::auto().unwrap().platform().unwrap();
    let (functions, none) = (
        platform.extension_functions().unwrap(),
        std::ptr::null_mut(),
    );
    // SAFETY: a loader refuses a null object.
    let status = unsafe { functions.clGetGLObjectInfo(std::ptr::null_mut(), none, none) };
    assert_ne!(status.unwrap(), cl::sys::CL_SUCCESS);
}
