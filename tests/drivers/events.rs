//! Queues, wait lists, user events, callbacks and futures.

use std::sync::mpsc;

use cl::enums::ExecutionStatus;
use cl::{Buffer, ErrorKind, Priority, Queue, UserEvent};
use cl_tests::{context, require};

use crate::buffers::add_kernel;
use crate::{PATIENCE, block_on};

fn gated() -> (Queue, UserEvent, Buffer<i32>) {
    let context = context();
    let queue = Queue::new(&context).unwrap();
    let buffer = Buffer::filled(&queue, 4, 1).unwrap();
    (queue, UserEvent::new(&context).unwrap(), buffer)
}

#[test]
fn a_command_waits_for_its_events_with_the_arguments_it_was_given() {
    let (queue, gate, mut buffer) = gated();
    let add = add_kernel(&queue);
    let event = queue
        .after([gate.event()])
        .event_for(|queue| launch!(add, queue, 4, (&mut buffer, 10)))
        .unwrap();
    let other = Queue::new(&queue.context().unwrap()).unwrap();
    let mut unrelated = Buffer::<i32>::zeros(&other, 4).unwrap();
    launch!(add, &other, 4, (&mut unrelated, 5)).unwrap();
    assert_eq!(unrelated.to_vec(&other).unwrap(), [5; 4]);
    assert_eq!(event.status().unwrap(), ExecutionStatus::QUEUED);
    gate.complete().unwrap();
    assert_eq!(buffer.to_vec(&other).unwrap(), [11; 4]);
    event.wait().unwrap();
    assert_eq!(event.status().unwrap(), ExecutionStatus::COMPLETE);
}

#[test]
fn a_blocking_read_waits_for_a_user_event_that_another_thread_sets() {
    let (queue, gate, mut buffer) = gated();
    buffer.fill(&queue.after([gate.event()]), 2).unwrap();
    std::thread::scope(|scope| {
        let reader = scope.spawn(|| buffer.to_vec(&queue).unwrap());
        std::thread::sleep(std::time::Duration::from_millis(20));
        gate.complete().unwrap();
        assert_eq!(reader.join().unwrap(), [2; 4]);
    });
}

#[test]
fn a_failed_dependency_cancels_its_dependents_and_no_others() {
    let (queue, gate, mut buffer) = gated();
    let add = add_kernel(&queue);
    let first = queue
        .after([gate.event()])
        .event_for(|queue| buffer.fill(queue, 2))
        .unwrap();
    let second = queue
        .after([&first])
        .event_for(|queue| buffer.fill(queue, 3))
        .unwrap();
    launch!(add, &queue, 4, (&mut buffer, 10)).unwrap();
    gate.fail("no input").unwrap();
    let error = second.wait().unwrap_err();
    assert_eq!(
        (error.kind(), error.message()),
        (ErrorKind::Execution, "a user event failed: no input")
    );
    assert!(first.status().unwrap().raw() < 0);
    assert_eq!(
        buffer.fill(&queue.after([&first]), 4).unwrap_err().kind(),
        ErrorKind::Execution
    );
    assert_eq!(buffer.to_vec(&queue).unwrap(), [11; 4]);
}

#[test]
fn a_dropped_user_event_is_reported_once_by_the_next_blocking_call() {
    let (queue, gate, mut buffer) = gated();
    buffer.fill(&queue.after([gate.event()]), 2).unwrap();
    drop(gate);
    let message =
        "an earlier command on this queue failed: a user event was dropped before it was set";
    assert_eq!(queue.finish().unwrap_err().message(), message);
    assert_eq!(buffer.to_vec(&queue).unwrap(), [1; 4]);
}

#[test]
fn a_cancelled_transfer_hands_its_memory_back() {
    let (queue, gate, buffer) = gated();
    let transfer = buffer
        .read_async(&queue.after([gate.event()]), vec![7; 4])
        .unwrap();
    drop(gate);
    assert_eq!(block_on(transfer).unwrap_err().into_inner(), [7; 4]);
    queue.finish().unwrap();
}

#[test]
fn what_the_driver_has_against_a_held_launch_comes_through_its_event() {
    let (queue, gate, mut buffer) = gated();
    let (add, range) = (add_kernel(&queue), cl::NdRange::new(4).local(3));
    let event = queue
        .after([gate.event()])
        .event_for(|queue| launch!(add, queue, range, (&mut buffer, 1)))
        .unwrap();
    gate.complete().unwrap();
    assert_eq!(
        event.wait().unwrap_err().message(),
        "kernel `add`: local size 3 does not divide global size 4"
    );
}

#[test]
fn an_event_of_another_context_is_refused() {
    let (queue, _gate, mut buffer) = gated();
    let foreign = UserEvent::new(&context()).unwrap();
    let error = buffer.fill(&queue.after([foreign.event()]), 0).unwrap_err();
    assert_eq!(
        error.message(),
        "an event in the wait list belongs to another context"
    );
}

#[test]
fn callbacks_hear_of_success_and_failure_and_may_use_the_crate() {
    let (queue, gate, mut buffer) = gated();
    let doomed = UserEvent::new(&queue.context().unwrap()).unwrap();
    let good = queue
        .after([gate.event()])
        .event_for(|queue| buffer.fill(queue, 2))
        .unwrap();
    let bad = queue.after([doomed.event()]).marker().unwrap();
    let (sender, receiver) = mpsc::channel();
    let (first, second, inner) = (sender.clone(), sender.clone(), queue.clone());
    good.on_complete(|_| panic!("a panic in a callback is contained"));
    good.on_start(move |result| first.send(format!("started {}", result.is_ok())).unwrap());
    good.on_complete(move |_| {
        second
            .send(format!("read {:?}", buffer.to_vec(&inner).ok()))
            .unwrap()
    });
    bad.on_complete(move |result| sender.send(format!("failed {}", result.is_err())).unwrap());
    assert!(receiver.try_recv().is_err());
    drop(doomed);
    assert_eq!(receiver.recv_timeout(PATIENCE).unwrap(), "failed true");
    gate.complete().unwrap();
    let mut heard = [(); 2].map(|()| receiver.recv_timeout(PATIENCE).unwrap());
    heard.sort();
    assert_eq!(heard, ["read Some([2, 2, 2, 2])", "started true"]);
}

#[test]
fn one_callback_can_wait_for_another() {
    let (queue, gate, _) = gated();
    let (sender, receiver) = mpsc::channel();
    let (marker, opened) = (queue.marker().unwrap(), gate.event().clone());
    marker.wait().unwrap();
    marker.on_complete(move |_| sender.send(opened.wait().is_ok()).unwrap());
    marker.on_complete(move |_| gate.complete().unwrap());
    assert!(receiver.recv_timeout(PATIENCE).unwrap());
}

#[test]
fn events_are_futures_for_any_number_of_tasks() {
    let (queue, gate, mut buffer) = gated();
    let event = queue
        .after([gate.event()])
        .event_for(|queue| buffer.fill(queue, 2))
        .unwrap();
    std::thread::scope(|scope| {
        let waiters = [(); 3].map(|()| scope.spawn(|| block_on(&event)));
        gate.complete().unwrap();
        waiters
            .into_iter()
            .for_each(|waiter| waiter.join().unwrap().unwrap());
    });
    let values = block_on(async {
        queue
            .event_for(|queue| buffer.slice_mut(..1)?.fill(queue, 3))?
            .await?;
        Ok::<_, cl::Error>(buffer.read_async(&queue, vec![0; 4])?.await?)
    });
    assert_eq!(values.unwrap(), [3, 2, 2, 2]);
}

#[test]
fn timing_spans_all_commands_of_an_event_and_needs_profiling() {
    let context = context();
    let queue = Queue::builder(&context)
        .profiling(true)
        .priority(Priority::High)
        .build()
        .unwrap();
    let mut buffer = Buffer::<u32>::zeros(&queue, 1 << 16).unwrap();
    let mut parts = Vec::new();
    let all = queue.event_for(|queue| {
        for value in 1..3 {
            parts.push(queue.event_for(|queue| buffer.fill(queue, value))?);
        }
        Ok(())
    });
    let all = all.unwrap().timing().unwrap();
    assert_eq!(
        (all.started, all.ended),
        (
            parts[0].timing().unwrap().started,
            parts[1].timing().unwrap().ended
        )
    );
    assert!(all.queued <= all.started && all.started < all.ended);
    queue.event_for(|_| Ok(())).unwrap().wait().unwrap();

    let plain = Queue::new(&context).unwrap();
    let timing = plain
        .event_for(|queue| buffer.fill(queue, 0))
        .unwrap()
        .timing();
    require!(timing.is_err(), "the driver times every queue");
    assert!(timing.unwrap_err().message().contains("profiling(true)"));
}

#[test]
fn on_an_unordered_queue_only_a_barrier_holds_unrelated_commands() {
    let context = context();
    let queue = Queue::builder(&context).out_of_order(true).build();
    require!(queue.is_ok(), "no out-of-order queues");
    let (queue, gate) = (queue.unwrap(), UserEvent::new(&context).unwrap());
    let [mut a, mut b] = [(); 2].map(|()| Buffer::<i32>::zeros(&queue, 1).unwrap());
    a.fill(&queue.after([gate.event()]), 1).unwrap();
    b.fill(&queue, 2).unwrap();
    assert_eq!(b.to_vec(&queue).unwrap(), [2]);
    let marker = queue.marker().unwrap();
    queue.barrier().unwrap();
    let later = queue.event_for(|queue| b.fill(queue, 3)).unwrap();
    assert_eq!(
        [&marker, &later].map(|event| event.status().unwrap()),
        [ExecutionStatus::QUEUED; 2]
    );
    gate.complete().unwrap();
    queue.finish().unwrap();
    assert_eq!(
        [&marker, &later].map(|event| event.status().unwrap()),
        [ExecutionStatus::COMPLETE; 2]
    );
}
