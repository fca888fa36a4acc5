//! Queues, events, and the order between commands.

use std::pin::Pin;
use std::sync::{Arc, mpsc};
use std::task::{Context, Poll, Wake, Waker};

use cl::enums::ExecutionStatus;
use cl::{Buffer, ErrorKind, Queue, Result, Timeline, UserEvent};

use super::Setup;

/// Polls only when woken, so that a lost wake-up is a hang.
pub fn poll_to_end<T>(mut poll: impl FnMut(&mut Context) -> Poll<T>) -> T {
    struct Bell(mpsc::Sender<()>);
    impl Wake for Bell {
        fn wake(self: Arc<Self>) {
            let _ = self.0.send(());
        }
    }
    let (sender, woken) = mpsc::channel();
    let waker = Waker::from(Arc::new(Bell(sender)));
    loop {
        match poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(result) => return result,
            Poll::Pending => woken.recv().unwrap(),
        }
    }
}

pub fn events(setup: &Setup) -> Result<()> {
    let queue = Queue::builder(&setup.context).profiling(true).build()?;
    assert_eq!(queue.device()?, setup.device);
    let mut x = Buffer::from_slice(&queue, &[0u8; 4])?;
    let y = Buffer::from_slice(&queue, &[1u8; 4])?;
    let copied = queue.event_for(|queue| x.copy_from(queue, &y))?;
    let (sender, called) = mpsc::channel();
    let started = sender.clone();
    copied.on_start(move |result| drop(started.send(result)));
    copied.on_complete(move |result| drop(sender.send(result)));
    called.recv().unwrap()?;
    called.recv().unwrap()?;
    assert_eq!(copied.status()?, ExecutionStatus::COMPLETE);
    assert!(copied.timing()?.duration().as_secs() < 100);
    assert!(copied.profiling_command_start()? <= copied.profiling_command_end()?);

    queue.barrier()?;
    queue.after([&copied]).barrier()?;
    let mut marker = queue.marker()?;
    poll_to_end(|context| Pin::new(&mut marker).poll(context))?;
    queue.marker()?.wait()?;
    queue.flush()?;
    queue.finish()?;
    assert_eq!(x.to_vec(&queue)?, [1; 4]);
    Ok(())
}

pub fn user_events(setup: &Setup) -> Result<()> {
    let queue = setup.queue()?;
    let mut x = Buffer::<u8>::zeros(&queue, 2)?;
    let gate = UserEvent::new(&setup.context)?;
    x.fill(&queue.after([gate.event()]), 1)?;
    let read = x.read_async(&queue, vec![0; 2])?;
    gate.complete()?;
    // A held command that the driver refuses later must not pass for one that ran.
    let read = read.wait()?;
    queue.finish()?;
    assert_eq!(read, [1, 1]);

    let gate = UserEvent::new(&setup.context)?;
    let cancelled = queue
        .after([gate.event()])
        .event_for(|queue| x.fill(queue, 2))?;
    gate.fail("on purpose")?;
    assert_eq!(cancelled.wait().unwrap_err().kind(), ErrorKind::Execution);
    let awaited = poll_to_end(|context| Pin::new(&mut &cancelled).poll(context));
    assert_eq!(awaited.unwrap_err().location().file(), file!());
    drop(UserEvent::new(&setup.context)?);
    assert_eq!(x.to_vec(&queue)?, [1, 1]);
    Ok(())
}

/// Each step needs the one before it, which is on the other queue.
pub fn several_queues(setup: &Setup) -> Result<()> {
    let first = &setup.queue()?;
    let scale = setup.program.kernel("scale")?;
    let mut x = Buffer::filled(first, 64, 1)?;
    let second = setup.queue()?;
    for (factor, queue) in [(2, &second), (3, first), (5, &second)] {
        // SAFETY: one work-item for each element.
        unsafe { scale.launch(queue, 64, (factor, &mut x))? };
    }
    assert_eq!(x.to_vec(first)?, [30; 64]);
    let filled = second.event_for(|queue| x.fill(queue, 7))?;
    first.after([&filled]).marker()?.wait()?;
    drop(second);
    assert_eq!(x.to_vec(first)?, [7; 64]);
    Ok(())
}

pub fn out_of_order(setup: &Setup) -> Result<()> {
    // A context of its own, since Intel's finished queues may stay until their context goes.
    let context = cl::Context::new(&setup.device)?;
    let queue = Queue::builder(&context).out_of_order(true).build()?;
    let mut x = Buffer::filled(&queue, 64, 1)?;
    let mut y = Buffer::zeros(&queue, 64)?;
    y.copy_from(&queue, &x)?;
    let filled = queue.event_for(|queue| x.fill(queue, 7))?;
    queue.after([&filled]).marker()?.wait()?;
    assert_eq!(x.to_vec(&queue)?, [7; 64]);
    assert_eq!(y.to_vec(&queue)?, [1; 64]);
    queue.finish()
}

pub fn timeline(setup: &Setup) -> Result<()> {
    let path = std::path::Path::new(env!("CARGO_TARGET_TMPDIR"))
        .join(format!("timeline-{}.json", std::process::id()));
    let timeline = Timeline::start(&path)?;
    super::assert_scales(&setup.queue()?, &setup.program)?;
    timeline.finish()?;
    assert!(std::fs::read_to_string(&path).unwrap().starts_with('['));
    std::fs::remove_file(path).unwrap();
    Ok(())
}

pub fn device_queues(setup: &Setup) -> Result<()> {
    let context = cl::Context::new(&setup.device)?;
    let queue = cl::DeviceQueue::builder(&context)
        .default_queue(true)
        .build()?;
    queue.make_default()?;
    assert_eq!(queue.device()?, setup.device);
    Ok(())
}
