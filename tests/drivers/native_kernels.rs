//! Rust closures as kernels.

use std::sync::mpsc;

use cl::flags::{DeviceExecCapabilities, MemFlags};
use cl::{Buffer, CommandBuffer, ErrorKind, Queue, UserEvent};
use cl_tests::require;

use crate::{PATIENCE, block_on};

fn is_native(queue: &Queue) -> bool {
    let capabilities = queue.device().unwrap().execution_capabilities().unwrap();
    capabilities.contains(DeviceExecCapabilities::NATIVE_KERNEL)
}

#[test]
fn a_closure_gets_slices_in_order_with_commands_on_other_queues() {
    let queue = cl_tests::queue();
    require!(is_native(&queue), "no native kernels");
    let context = queue.context().unwrap();
    let (other, gate) = (
        Queue::new(&context).unwrap(),
        UserEvent::new(&context).unwrap(),
    );
    let mut weights = Buffer::<u8>::zeros(&queue, 2).unwrap();
    let mut numbers = Buffer::from_iter(&queue, 1..=5i64).unwrap();
    let empty = Buffer::<f32>::zeros(&queue, 0).unwrap();
    weights.fill(&other.after([gate.event()]), 10).unwrap();
    let (mut front, back) = numbers.split_at_mut(2).unwrap();
    queue
        .launch_native(
            (&mut front, &back, &weights, &empty),
            |(front, back, weights, empty)| {
                front[1] = back.iter().sum::<i64>() * i64::from(weights[1]) + empty.len() as i64;
            },
        )
        .unwrap();
    drop((weights, front, back));
    gate.complete().unwrap();
    assert_eq!(numbers.to_vec(&other).unwrap(), [1, 120, 3, 4, 5]);
}

#[test]
fn a_panic_is_an_error_of_the_event_or_else_of_the_queue() {
    let queue = cl_tests::queue();
    require!(is_native(&queue), "no native kernels");
    let mut numbers = Buffer::<i32>::zeros(&queue, 2).unwrap();
    let fail = |queue: &Queue| queue.launch_native((), |()| panic!("on purpose"));
    let event = queue.event_for(fail).unwrap();
    let error = event.wait().unwrap_err();
    assert_eq!(
        (error.kind(), error.message()),
        (ErrorKind::Execution, "a native kernel panicked: on purpose")
    );
    assert!(event.status().unwrap().raw() < 0);
    let both = queue.event_for(|queue| fail(queue).and_then(|()| numbers.fill(queue, 1)));
    assert!(block_on(both.unwrap()).is_err());
    queue.finish().unwrap();

    fail(&queue).unwrap();
    assert!(
        numbers
            .to_vec(&queue)
            .unwrap_err()
            .message()
            .ends_with("panicked: on purpose")
    );
    assert_eq!(numbers.to_vec(&queue).unwrap(), [1, 1]);
}

#[test]
fn a_cancelled_closure_is_dropped_unrun() {
    let queue = cl_tests::queue();
    require!(is_native(&queue), "no native kernels");
    let gate = UserEvent::new(&queue.context().unwrap()).unwrap();
    let (sender, ran) = mpsc::channel();
    queue
        .after([gate.event()])
        .launch_native((), move |()| sender.send(()).unwrap())
        .unwrap();
    drop(gate);
    assert_eq!(
        ran.recv_timeout(PATIENCE),
        Err(mpsc::RecvTimeoutError::Disconnected)
    );
    assert_eq!(queue.finish().unwrap_err().kind(), ErrorKind::Execution);
}

#[test]
fn what_would_wait_for_the_closure_is_refused_inside_it() {
    let queue = cl_tests::queue();
    require!(is_native(&queue), "no native kernels");
    let (inner, (sender, results)) = (queue.clone(), mpsc::channel());
    let mut buffer = Buffer::<i32>::zeros(&queue, 2).unwrap();
    let marker = queue.marker().unwrap();
    let kernel = move |()| {
        let refused = [
            inner.finish(),
            marker.wait(),
            block_on(&marker),
            buffer.fill(&inner, 1),
            buffer.to_vec(&inner).map(drop),
            buffer.map(&inner).map(drop),
            inner.launch_native((), |()| ()),
        ];
        sender.send(refused).unwrap();
    };
    queue.launch_native((), kernel).unwrap();
    drop(queue);
    for result in results.recv_timeout(PATIENCE).unwrap() {
        assert!(
            result
                .unwrap_err()
                .message()
                .ends_with("it would wait for itself")
        );
    }
}

#[test]
fn what_a_closure_cannot_do_is_refused_before_it_runs() {
    let queue = cl_tests::queue();
    require!(is_native(&queue), "no native kernels");
    let mut constant = Buffer::<i32>::builder()
        .flags(MemFlags::READ_ONLY)
        .zeros(&queue, 1)
        .unwrap();
    let error = queue.launch_native(&mut constant, |_| ()).unwrap_err();
    assert_eq!(
        error.message(),
        "buffer 0 of a native kernel: was created READ_ONLY; pass it by `&`"
    );
    let foreign = Buffer::<i32>::zeros(&cl_tests::queue(), 1).unwrap();
    assert!(
        queue
            .launch_native(&foreign, |_| ())
            .unwrap_err()
            .message()
            .ends_with("another context")
    );
    let recorded = CommandBuffer::record(&queue, |queue| queue.launch_native((), |()| ()));
    assert!(recorded.unwrap_err().message().contains("runs once"));
}
