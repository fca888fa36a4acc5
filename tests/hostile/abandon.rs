//! Dropping and forgetting things at every stage, and parents before their children.

use std::any::Any;
use std::pin::Pin;
use std::sync::{Arc, mpsc};
use std::task::{Context as Task, Waker};

use cl::{
    Buffer, BufferPool, CommandBuffer, Context, Device, Event, Image, Partition, Pinned, Queue,
    Sampler, Svm, SvmKind, UserEvent,
};
use cl_tests::counter::Counter;

use crate::{PATIENCE, PIXELS, require};

/// Large enough for the allocator to give it back to the system, where a late write faults.
const LEN: usize = 1 << 18;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Stage {
    Held,
    Cancelled,
    Enqueued,
    Complete,
}

trait Pending {
    fn poll_once(&mut self);
}

impl<F: Future + Unpin> Pending for F {
    fn poll_once(&mut self) {
        let _ = Pin::new(self).poll(&mut Task::from_waker(Waker::noop()));
    }
}

/// Abandons what `start` gives at each stage, polled or not, by drop and by forget.
fn at_every_stage(
    queue: &Queue,
    mut start: impl FnMut(&Queue) -> cl::Result<Box<dyn Pending>>,
) -> cl::Result<()> {
    for stage in [
        Stage::Held,
        Stage::Cancelled,
        Stage::Enqueued,
        Stage::Complete,
    ] {
        for (polled, forgotten) in [(false, false), (false, true), (true, false), (true, true)] {
            let mut gate = Some(UserEvent::new(&queue.context()?)?);
            let mut pending = start(&queue.after(gate.iter().map(UserEvent::event)))?;
            match stage {
                Stage::Held => {}
                Stage::Cancelled => gate = None,
                _ => gate.take().map_or(Ok(()), UserEvent::complete)?,
            }
            if stage == Stage::Complete {
                queue.finish()?;
            }
            if polled {
                pending.poll_once();
            }
            if forgotten {
                std::mem::forget(pending)
            } else {
                drop(pending)
            }
            gate.map_or(Ok(()), UserEvent::complete)?;
            assert!(queue.finish().is_ok() || stage == Stage::Cancelled);
        }
    }
    Ok(())
}

/// The same on a single queue, and beside a second one.
fn with_each_order(test: impl Fn(&Queue) -> cl::Result<()>) -> cl::Result<()> {
    let queue = cl_tests::queue();
    test(&queue)?;
    let _second = Queue::new(&queue.context()?)?;
    test(&queue)
}

/// Each thread makes a context, runs a command in it and drops it, `rounds` times.
fn use_short_lived_contexts(
    threads: usize,
    rounds: usize,
    context: impl Fn() -> cl::Result<Context> + Sync,
) {
    let round = || -> cl::Result<()> {
        let queue = Queue::new(&context()?)?;
        assert_eq!(Buffer::filled(&queue, 1, 5u32)?.to_vec(&queue)?, [5]);
        Ok(())
    };
    std::thread::scope(|scope| {
        for _ in 0..threads {
            scope.spawn(|| (0..rounds).try_for_each(|_| round()).unwrap());
        }
    });
}

isolated! {
    fn transfers_and_events_may_be_abandoned_at_every_stage() {
        with_each_order(|queue| {
            let context = queue.context()?;
            let mut buffer = Buffer::filled(queue, LEN, 7u32)?;
            let mut image = Image::filled(queue, PIXELS, [512, LEN / 512], 7u32)?;
            at_every_stage(queue, |queue| Ok(Box::new(buffer.read_async(queue, vec![0; LEN])?)))?;
            at_every_stage(queue, |queue| Ok(Box::new(buffer.write_async(queue, vec![7; LEN])?)))?;
            at_every_stage(queue, |queue| Ok(Box::new(buffer.read_async(queue, Pinned::zeros(&context, LEN)?)?)))?;
            at_every_stage(queue, |queue| Ok(Box::new(buffer.write_async(queue, Arc::<[u32]>::from(vec![7; LEN]))?)))?;
            at_every_stage(queue, |queue| Ok(Box::new(image.read_async(queue, vec![0; LEN])?)))?;
            at_every_stage(queue, |queue| Ok(Box::new(image.write_async(queue, vec![7; LEN])?)))?;
            at_every_stage(queue, |queue| Ok(Box::new(queue.event_for(|queue| buffer.fill(queue, 7))?)))?;
            assert!(buffer.to_vec(queue)? == vec![7; LEN] && image.to_vec(queue)? == vec![7; LEN]);
            Ok(())
        })
    }

    fn memory_may_be_dropped_at_every_stage_of_its_commands() {
        with_each_order(|queue| {
            let context = queue.context()?;
            let (pool, mut total) = (BufferPool::new(&context, 8 * LEN), Buffer::<u32>::zeros(queue, LEN)?);
            at_every_stage(queue, |queue| {
                let mut own = Buffer::in_place(queue, vec![1u32; LEN])?;
                let mut pooled = Buffer::builder().pool(&pool).zeros(queue, LEN)?;
                let mut image = Image::zeros(queue, PIXELS, [512, LEN / 512])?;
                own.fill(queue, 3)?;
                pooled.copy_from(queue, &own)?;
                image.copy_from_buffer(queue, &pooled)?;
                image.copy_to_buffer(queue, &mut total)?;
                Ok(Box::new(queue.marker()?))
            })?;
            assert!(total.to_vec(queue)? == vec![3; LEN]);
            Ok(())
        })
    }

    fn svm_may_be_dropped_at_every_stage_of_its_commands() {
        require!(SvmKind::Coarse.is_supported(&cl_tests::context()), "no SVM");
        with_each_order(|queue| {
            let mut total = Svm::<u32>::zeros(queue, SvmKind::Coarse, LEN)?;
            at_every_stage(queue, |queue| {
                let mut own = Svm::zeros(queue, SvmKind::Coarse, LEN)?;
                own.fill(queue, 3)?;
                total.copy_from(queue, &own)?;
                Ok(Box::new(queue.marker()?))
            })?;
            assert!(total.to_vec(queue)? == vec![3; LEN]);
            Ok(())
        })
    }

    fn a_forgotten_mapping_or_view_leaves_the_memory_usable() {
        with_each_order(|queue| {
            let counter = Counter::new(&queue.context()?);
            let mut buffer = Buffer::<u32>::zeros(queue, 4)?;
            let replay = CommandBuffer::record(queue, |queue| counter.add(queue, &mut buffer, 0))?;
            for _ in 0..3 {
                let mut mapping = buffer.map_mut(queue)?;
                mapping[0] += 10;
                assert!(replay.replay(queue).is_err());
                std::mem::forget(mapping);
                let (mut front, mut back) = buffer.split_at_mut(2)?;
                let seen = back.map(queue)?;
                assert!(front.fill(queue, 0).is_err());
                std::mem::forget(seen);
                std::mem::forget((front, back));
                counter.add(queue, &mut buffer, 0)?;
                replay.replay(queue)?;
            }
            assert_eq!(buffer.to_vec(queue)?, [36, 6, 6, 6]);

            let mut image = Image::filled(queue, PIXELS, [2, 2], 1u32)?;
            std::mem::forget(image.map_mut(queue)?);
            std::mem::forget(image.map(queue)?);
            image.copy_to_buffer(queue, &mut buffer)?;
            std::mem::forget((image.map(queue)?, buffer.map(queue)?));
            drop(image);
            assert_eq!(buffer.to_vec(queue)?, [1; 4]);
            Ok(())
        })
    }

    fn objects_in_use_may_be_dropped_in_any_order_and_free_their_context() {
        for round in 0..24 {
            let context = Context::auto()?;
            let (sender, freed) = mpsc::channel();
            context.on_destroy(move || sender.send(()).unwrap())?;
            let (first, second) = (Queue::new(&context)?, Queue::new(&context)?);
            let (gate, pool) = (UserEvent::new(&context)?, BufferPool::new(&context, 1 << 20));
            let mut buffer = Buffer::<u32>::builder().pool(&pool).zeros(&first, 64)?;
            let mut image = Image::zeros(&second, PIXELS, [8, 8])?;
            let commands = CommandBuffer::record(&first, |queue| buffer.fill(queue, 1))?;
            commands.replay(&first)?;
            image.copy_from_buffer(&second, &buffer)?;
            let held = second.after([gate.event()]);
            let transfer = image.read_async(&held, Pinned::zeros(&context, 64)?)?;
            let mut event: Event = first.event_for(|queue| image.fill(queue, 2))?;
            event.poll_once();
            let sampler = Sampler::new(&context)?;
            let mut all: Vec<Box<dyn Any>> = vec![
                Box::new(context), Box::new(first), Box::new(second), Box::new(held), Box::new(pool), Box::new(gate),
                Box::new(buffer), Box::new(image), Box::new(sampler), Box::new(commands), Box::new(transfer), Box::new(event),
            ];
            // Each is the first to go once, and the last once.
            all.rotate_left(round % 12);
            if round >= 12 {
                all.reverse();
            }
            drop(all);
            freed.recv_timeout(PATIENCE).unwrap_or_else(|_| panic!("round {round} leaked its context"));
        }
        Ok(())
    }

    fn children_work_after_their_parents_are_dropped() {
        let context = Context::auto()?;
        let (queue, counter) = (Queue::new(&context)?, Counter::new(&context));
        let mut counts = Buffer::zeros(&queue, 4)?;
        let event = queue.event_for(|queue| counter.add(queue, &mut counts, 1000))?;
        drop((context, queue));
        event.wait()?;
        drop(event);
        let queue = Queue::new(&counts.context()?)?;
        counter.add(&queue, &mut counts, 0)?;
        drop(counter);
        let mapping = counts.map(&queue)?;
        drop(queue);
        assert_eq!(*mapping, [2; 4]);
        Ok(())
    }

    fn a_sub_device_may_be_dropped_as_its_last_command_ends() {
        let device = Device::auto()?;
        require!(device.partition_max_sub_devices()? > 1, "cannot be split");
        // More threads than cores, so that the driver's are held up.
        use_short_lived_contexts(8, 300, || Context::new(&device.partition(Partition::Equally(1))?[0]));
        Ok(())
    }

    fn a_device_may_lose_its_last_context_while_another_thread_makes_one() {
        let device = Device::auto()?;
        require!(device.device_type()?.contains(cl::flags::DeviceType::CPU), "a GPU's contexts take long to make");
        use_short_lived_contexts(4, 100, || Context::new(&device));
        Ok(())
    }

    fn a_long_chain_of_held_commands_is_cancelled_without_deep_recursion() {
        let queue = cl_tests::queue();
        let gate = UserEvent::new(&queue.context()?)?;
        let mut last = gate.event().clone();
        for _ in 0..20_000 {
            last = queue.after([&last]).event_for(|queue| queue.barrier().and(queue.barrier()))?;
        }
        drop(gate);
        assert_eq!(last.wait().unwrap_err().kind(), cl::ErrorKind::Execution);
        Ok(())
    }
}
