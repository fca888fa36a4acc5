//! User code that panics, blocks or calls back in, wherever the crate runs it.

use std::panic::{AssertUnwindSafe, catch_unwind, panic_any};
use std::pin::Pin;
use std::sync::{Arc, mpsc};
use std::task::{Context as Task, Wake, Waker};

use cl::{
    Buffer, CommandBuffer, Context, Event, Image, Pinned, Program, Queue, Sampler, Svm, SvmKind,
    UserEvent,
};
use cl_tests::counter::Counter;

use crate::{PATIENCE, PIXELS, has_native_kernels, require};

/// Reports its drop, and then panics with another of its kind.
struct Bomb(mpsc::Sender<()>);

impl Drop for Bomb {
    fn drop(&mut self) {
        let _ = self.0.send(());
        panic_any(Self(mpsc::channel().0));
    }
}

struct PanickingWaker(mpsc::Sender<()>);

impl Wake for PanickingWaker {
    fn wake(self: Arc<Self>) {
        drop(Bomb(self.0.clone()));
    }
}

/// Work that blocks on the device, and needs the crate's threads.
fn use_everything(queue: &Queue) -> cl::Result<Vec<u32>> {
    let mut buffer = Buffer::filled(queue, 2, 4)?;
    buffer.map_mut(queue)?[1] = 2;
    queue.finish()?;
    Ok(pollster::block_on(buffer.read_async(queue, vec![0; 2])?)?)
}

isolated! {
    fn a_panic_in_any_callback_is_contained() {
        let context = Context::auto()?;
        let (queue, (sender, exploded)) = (Queue::new(&context)?, mpsc::channel());
        let bomb = || Bomb(sender.clone());
        let gate = UserEvent::new(&context)?;
        let mut event = queue.after([gate.event()]).marker()?;
        let [a, b, c, d] = [(); 4].map(|()| bomb());
        event.on_start(move |_| drop(a));
        event.on_complete(move |_| panic_any(b));
        Buffer::<u8>::zeros(&queue, 1)?.on_destroy(move || drop(c))?;
        Context::auto()?.on_destroy(move || drop(d))?;
        let waker = Waker::from(Arc::new(PanickingWaker(sender.clone())));
        assert!(Pin::new(&mut event).poll(&mut Task::from_waker(&waker)).is_pending());
        gate.complete()?;
        queue.finish()?;
        (0..5).for_each(|_| exploded.recv_timeout(PATIENCE).unwrap());
        assert_eq!(use_everything(&queue)?, [4, 2]);
        Ok(())
    }

    fn a_panic_in_a_native_kernel_or_in_its_drop_is_contained() {
        let queue = cl_tests::queue();
        require!(has_native_kernels(&queue)?, "no native kernels");
        let (sender, exploded) = mpsc::channel();
        let (a, b, gate) = (Bomb(sender.clone()), Bomb(sender), UserEvent::new(&queue.context()?)?);
        queue.launch_native((), move |()| panic_any(a))?;
        assert!(queue.finish().is_err());
        queue.after([gate.event()]).launch_native((), move |()| drop(b))?;
        drop(gate);
        assert!(queue.finish().is_err());
        (0..2).for_each(|_| exploded.recv_timeout(PATIENCE).unwrap());
        assert_eq!(use_everything(&queue)?, [4, 2]);
        Ok(())
    }

    fn a_panic_in_an_iterator_or_a_scope_leaves_the_queue_usable() {
        let queue = cl_tests::queue();
        let mut buffer = Buffer::<u32>::zeros(&queue, 2)?;
        let panics = |body: &mut dyn FnMut() -> cl::Result<()>| assert!(catch_unwind(AssertUnwindSafe(body)).is_err());
        panics(&mut || Buffer::from_iter(&queue, (0..99u32).map(|n| 1 / (50 - n))).map(drop));
        panics(&mut || queue.after(std::iter::from_fn(|| -> Option<&Event> { panic!() })).finish());
        panics(&mut || queue.event_for(|queue| buffer.fill(queue, 1).map(|()| panic!())).map(drop));
        panics(&mut || CommandBuffer::record(&queue, |queue| buffer.fill(queue, 9).map(|()| panic!())).map(drop));
        panics(&mut || queue.external((&mut buffer,), |_| panic!()));
        panics(&mut || {
            let gate = UserEvent::new(&queue.context()?)?;
            let mut mapping = buffer.map_mut(&queue)?;
            mapping[1] = 2;
            let _transfer = Buffer::<u8>::zeros(&queue, 9)?.read_async(&queue.after([gate.event()]), vec![0; 9])?;
            panic!()
        });
        assert!(queue.finish().is_err());
        assert_eq!(buffer.to_vec(&queue)?, [1, 2]);
        assert!(Buffer::from_iter(&queue, std::iter::repeat(0u8)).is_err());
        Ok(())
    }

    fn a_queue_that_escapes_its_scope_is_harmless() {
        let queue = cl_tests::queue();
        let (mut buffer, mut escaped) = (Buffer::<u32>::zeros(&queue, 1)?, Vec::new());
        let mut keep = |queue: &Queue| {
            escaped.push(queue.clone());
            Ok(())
        };
        let _kept = (queue.event_for(&mut keep)?, CommandBuffer::record(&queue, &mut keep)?);
        buffer.fill(&escaped[0], 1)?;
        assert!(buffer.fill(&escaped[1], 2).is_err() && buffer.to_vec(&escaped[1]).is_err());
        assert_eq!(buffer.to_vec(&queue)?, [1]);
        Ok(())
    }

    fn a_callback_may_use_the_crate_and_wait_for_later_callbacks() {
        let context = Context::auto()?;
        let (queue, (sender, results)) = (Queue::new(&context)?, mpsc::channel());
        let job = || {
            let (queue, sender) = (queue.clone(), sender.clone());
            move || sender.send(use_everything(&queue)).unwrap()
        };
        for _ in 0..8 {
            let (a, gate, later) = (job(), UserEvent::new(&context)?, queue.marker()?);
            let opened = gate.event().clone();
            later.on_complete(move |_| opened.wait().map(|()| a()).unwrap());
            later.on_complete(move |_| gate.complete().unwrap());
            Buffer::<u8>::zeros(&queue, 1)?.on_destroy(job())?;
            Context::auto()?.on_destroy(job())?;
        }
        queue.finish()?;
        drop(queue);
        for _ in 0..24 {
            assert_eq!(results.recv_timeout(PATIENCE).unwrap()?, [4, 2]);
        }
        Ok(())
    }

    fn a_native_kernel_may_create_and_drop_anything() {
        let context = Context::auto()?;
        let queue = Queue::new(&context)?;
        require!(has_native_kernels(&queue)?, "no native kernels");
        let (gate, other, (sender, done)) = (UserEvent::new(&context)?, Queue::new(&context)?, mpsc::channel());
        let source = Buffer::<u32>::zeros(&queue, 4)?;

        let mut counts = Buffer::<u32>::zeros(&queue, 4)?;
        let counter = Counter::new(&context);
        let owned = (
            CommandBuffer::record(&queue, |queue| counts.fill(queue, 1))?,
            Pinned::<u8>::zeros(&context, 9)?,
            Svm::<u8>::zeros(&queue, SvmKind::Coarse, 9).ok(),
            Image::<u32>::zeros(&queue, PIXELS, [2, 2])?,
            Sampler::new(&context)?,
            source.read_async(&other.after([gate.event()]), vec![0; 4])?,
            (counts, counter, source, gate, other, queue.clone()),
        );
        let (last, freed) = mpsc::channel();
        context.on_destroy(move || last.send(()).unwrap())?;
        queue.launch_native((), move |()| {
            let built = Program::from_source(&context, "kernel void k() {}").and_then(|program| program.kernel("k"));
            let made = (Context::auto().is_ok(), Sampler::new(&context).is_ok(), Queue::new(&context).is_ok());
            drop((owned, context));
            sender.send((built.is_ok(), made)).unwrap();
        })?;
        queue.flush()?;
        drop(queue);
        assert_eq!(done.recv_timeout(PATIENCE), Ok((true, (true, true, false))));
        freed.recv_timeout(PATIENCE).unwrap();
        Ok(())
    }
}
