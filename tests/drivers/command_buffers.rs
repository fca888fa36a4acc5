//! Recording and replaying.

use cl::flags::DeviceExecCapabilities;
use cl::{Buffer, BufferPool, CommandBuffer, Grid, Queue, UserEvent};
use cl_tests::require;

use crate::buffers::add_kernel;

/// Each replay adds 11 to `total`, through a buffer and a kernel that only the recording holds.
fn counter(queue: &Queue, total: &mut Buffer<i32>) -> CommandBuffer {
    let add = add_kernel(queue);
    let record = |queue: &Queue| {
        let mut scratch = Buffer::<i32>::zeros(queue, 4)?;
        scratch.fill(queue, -1)?;
        scratch.copy_from(queue, total)?;
        launch!(add, queue, 4, (&mut scratch, 1))?;
        queue.barrier()?;
        launch!(add, queue, 4, (&mut scratch, 10))?;
        total.copy_rect_from(
            queue,
            [2, 2],
            Grid::new([2, 2]),
            &scratch,
            Grid::new([2, 2]),
        )
    };
    CommandBuffer::record(queue, record).unwrap()
}

#[test]
fn replays_are_ordered_with_other_commands_on_any_queue() {
    let queue = cl_tests::queue();
    let context = queue.context().unwrap();
    let mut total = Buffer::<i32>::zeros(&queue, 4).unwrap();
    let commands = counter(&queue, &mut total);
    assert_eq!(total.to_vec(&queue).unwrap(), [0; 4]);
    (0..5).for_each(|_| commands.replay(&queue).unwrap());
    assert_eq!(total.to_vec(&queue).unwrap(), [55; 4]);

    let (other, gate) = (
        Queue::new(&context).unwrap(),
        UserEvent::new(&context).unwrap(),
    );
    total.fill(&other, 100).unwrap();
    commands.replay(&queue).unwrap();
    commands.replay(&other).unwrap();
    let event = queue
        .after([gate.event()])
        .event_for(|queue| commands.replay(queue))
        .unwrap();
    drop(commands);
    gate.complete().unwrap();
    event.wait().unwrap();
    assert_eq!(total.to_vec(&other).unwrap(), [133; 4]);
}

#[test]
fn the_drivers_command_buffer_is_used_if_its_signatures_match() {
    let queue = cl_tests::queue();
    let extensions = queue
        .device()
        .unwrap()
        .extensions_with_version()
        .unwrap_or_default();
    let revision = extensions
        .iter()
        .find(|extension| extension.name == "cl_khr_command_buffer");
    let matches = revision.is_some_and(|extension| extension.version >= cl::Version::new(0, 9, 5));
    let (add, mut total) = (add_kernel(&queue), Buffer::<i32>::zeros(&queue, 4).unwrap());
    let commands =
        CommandBuffer::record(&queue, |queue| launch!(add, queue, 4, (&mut total, 2))).unwrap();
    assert_eq!(commands.is_native(), matches);
    (0..3).for_each(|_| commands.replay(&queue).unwrap());
    assert_eq!(total.to_vec(&queue).unwrap(), [6; 4]);
    require!(matches, "no matching cl_khr_command_buffer");
}

#[test]
fn a_recording_can_hold_another() {
    let queue = cl_tests::queue();
    let mut total = Buffer::<i32>::zeros(&queue, 4).unwrap();
    let once = counter(&queue, &mut total);
    let twice =
        CommandBuffer::record(&queue, |queue| once.replay(queue).and(once.replay(queue))).unwrap();
    twice.replay(&queue).unwrap();
    assert_eq!(total.to_vec(&queue).unwrap(), [22; 4]);
}

#[test]
fn a_replay_is_refused_while_its_memory_is_mapped() {
    let queue = cl_tests::queue();
    let mut total = Buffer::<i32>::zeros(&queue, 4).unwrap();
    let commands = counter(&queue, &mut total);
    let mapping = total.map(&queue).unwrap();
    assert!(
        commands
            .replay(&queue)
            .unwrap_err()
            .message()
            .contains("is mapped")
    );
    assert_eq!(*mapping, [0; 4]);
}

#[test]
fn what_cannot_be_replayed_cannot_be_recorded() {
    let queue = cl_tests::queue();
    let mut buffer = Buffer::<i32>::zeros(&queue, 1).unwrap();
    let mut escaped = None;
    let recorded = CommandBuffer::record(&queue, |queue| {
        let message = "a transfer between host and device cannot be part of a command buffer";
        assert_eq!(buffer.to_vec(queue).unwrap_err().message(), message);
        assert_eq!(buffer.map(queue).unwrap_err().message(), message);
        assert!(
            buffer.write_async(queue, vec![1]).is_err()
                && queue.marker().is_err()
                && queue.finish().is_err()
        );
        escaped = Some(queue.clone());
        Ok(())
    });
    recorded.unwrap().replay(&queue).unwrap();
    assert!(
        buffer
            .fill(&escaped.unwrap(), 1)
            .unwrap_err()
            .message()
            .ends_with("has ended")
    );
    assert_eq!(buffer.to_vec(&queue).unwrap(), [0]);
}

#[test]
fn a_recorded_launch_keeps_its_arguments_until_the_last_replay_has_ended() {
    let queue = cl_tests::queue();
    // A pool shows whether memory is still held: it hands out only what is not.
    let pool = BufferPool::new(&queue.context().unwrap(), 1 << 20);
    let pooled = || {
        Buffer::<i32>::builder()
            .pool(&pool)
            .zeros(&queue, 4)
            .unwrap()
    };
    let (add, mut x) = (add_kernel(&queue), pooled());
    let commands =
        CommandBuffer::record(&queue, |queue| launch!(add, queue, 4, (&mut x, 1))).unwrap();
    require!(commands.is_native(), "no matching cl_khr_command_buffer");
    let offered = queue.device().unwrap().execution_capabilities().unwrap();
    require!(
        offered.contains(DeviceExecCapabilities::NATIVE_KERNEL),
        "no native kernels"
    );

    let (go, gate) = std::sync::mpsc::channel::<()>();
    queue
        .launch_native((), move |()| gate.recv().unwrap_or(()))
        .unwrap();
    commands.replay(&queue).unwrap();
    let argument = x.as_raw();
    drop((commands, x));
    let next = pooled();
    drop(go);
    assert_ne!(next.as_raw(), argument);
}

#[test]
fn a_queue_with_a_wait_list_cannot_record() {
    let queue = cl_tests::queue();
    let mut buffer = Buffer::<i32>::zeros(&queue, 2).unwrap();
    let gate = UserEvent::new(&queue.context().unwrap()).unwrap();
    let outside =
        CommandBuffer::record(&queue.after([gate.event()]), |queue| buffer.fill(queue, 5));
    let inside =
        CommandBuffer::record(&queue, |queue| buffer.fill(&queue.after([gate.event()]), 5));
    for error in [outside.unwrap_err(), inside.unwrap_err()] {
        assert_eq!(
            error.message(),
            "a wait list cannot be part of a command buffer"
        );
        assert_eq!(error.location().file(), file!());
    }
    assert_eq!(buffer.to_vec(&queue).unwrap(), [0, 0]);
}

#[test]
fn a_forgotten_mapping_ends_for_a_replay_once_its_borrow_is_seen_to_be_over() {
    let queue = cl_tests::queue();
    let [mut source, mut target] = [(); 2].map(|()| Buffer::<i32>::zeros(&queue, 1).unwrap());
    let forget = |buffer: &mut Buffer<i32>, value| {
        let mut mapping = buffer.map_mut(&queue).unwrap();
        mapping[0] = value;
        std::mem::forget(mapping);
    };
    forget(&mut source, 1);
    let copy = CommandBuffer::record(&queue, |queue| target.copy_from(queue, &source)).unwrap();
    copy.replay(&queue).unwrap();
    assert_eq!(target.to_vec(&queue).unwrap(), [1]);

    // Up to here the crate has seen exactly what it sees of a mapping that is still in use.
    forget(&mut source, 2);
    let error = copy.replay(&queue).unwrap_err();
    assert!(error.message().contains("a forgotten mapping"), "{error}");
    drop(source);
    copy.replay(&queue).unwrap();
    assert_eq!(target.to_vec(&queue).unwrap(), [2]);
}
