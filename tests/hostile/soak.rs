//! Long runs on several threads, in which memory must stay flat. `cargo xtask soak` runs the long form.

use std::time::Instant;

use cl::{Buffer, CommandBuffer, Context, Image, Queue, Sampler, Svm, SvmKind, UserEvent};
use cl_tests::counter::Counter;

use crate::{PIXELS, is_simulated, require};

const THREADS: usize = 4;
const PHASES: usize = 10;
/// What allocators and drivers' pools may still take after the first half, in KiB.
const SLACK: usize = 4 << 10;

fn resident_kib() -> Option<usize> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status
        .lines()
        .find_map(|line| line.strip_prefix("VmRSS:"))?;
    line.split_whitespace().next()?.parse().ok()
}

/// Takes `count` steps in all, shared out over a thread for each of `states`, and watches memory.
fn soak<S: Send>(
    what: &str,
    count: usize,
    states: &mut [S; THREADS],
    step: impl Fn(&mut S, usize) -> cl::Result<()> + Sync,
) {
    let (began, step, mut sizes) = (Instant::now(), &step, Vec::new());
    for _ in 0..PHASES {
        std::thread::scope(|scope| {
            for state in states.iter_mut() {
                scope.spawn(move || {
                    (0..count / PHASES / THREADS)
                        .try_for_each(|index| step(state, index))
                        .unwrap()
                });
            }
        });
        sizes.push(resident_kib().unwrap());
        // A child that stays silent is taken to hang.
        println!("resident KiB: {sizes:?}");
    }
    let (middle, end) = (
        *sizes[..PHASES / 2].iter().max().unwrap(),
        sizes[PHASES - 1],
    );
    cl_tests::note(&format!(
        "{count} {what} in {:.1?}; resident {middle} KiB by halfway, {end} KiB at the end",
        began.elapsed()
    ));
    // A sanitizer holds freed memory back, and has its own test for leaks.
    let sanitized = std::env::var_os("ASAN_OPTIONS").is_some();
    assert!(
        sanitized || end <= middle + SLACK,
        "memory grew: {sizes:?} KiB"
    );
}

isolated! {
    fn launches_leave_nothing_behind() {
        let context = Context::auto()?;
        require!(!is_simulated(&context)? && resident_kib().is_some(), "a simulator, or no figure for memory");
        let (count, counter) = (if cl_tests::full() { 1_000_000 } else { 40_000 }, Counter::new(&context));
        let setup = Queue::new(&context)?;
        // Read by every thread and never written, so that only its own upkeep bounds its history.
        let table = Buffer::<u32>::zeros(&setup, 4)?;
        let mut states = [0, 1, 2, 3].map(|index| {
            let queue = Queue::builder(&context).out_of_order(index % 2 == 1).build().unwrap();
            let buffers = [(); 2].map(|()| Buffer::<u32>::zeros(&queue, 4).unwrap());
            (queue, buffers)
        });
        soak("launches", count, &mut states, |(queue, [counts, copy]), index| {
            counter.add(queue, counts, 0)?;
            if index % 4 == 0 {
                copy.copy_from(queue, &table)?;
            }
            if index % 100 == 99 { queue.finish() } else { Ok(()) }
        });
        for (_, [counts, _]) in states {
            assert_eq!(counts.to_vec(&setup)?, [(count / THREADS) as u32; 4]);
        }
        Ok(())
    }

    fn objects_that_are_created_and_dropped_leave_nothing_behind() {
        let context = Context::auto()?;
        require!(!is_simulated(&context)? && resident_kib().is_some(), "a simulator, or no figure for memory");
        let (count, counter) = (if cl_tests::full() { 100_000 } else { 4_000 }, Counter::new(&context));
        let has_svm = SvmKind::Coarse.is_supported(&context);
        let mut queues = [(); THREADS].map(|()| Queue::new(&context).unwrap());
        soak("cycles", count, &mut queues, |queue, index| {
            let (mut buffer, gate) = (Buffer::filled(queue, 1024, 1u32)?, UserEvent::new(&context)?);
            let event = queue.after([gate.event()]).event_for(|queue| counter.add(queue, &mut buffer, 0))?;
            event.on_complete(drop);
            drop(buffer.read_async(queue, vec![0; 1024])?);
            gate.complete()?;
            match index % 5 {
                0 => Image::zeros(queue, PIXELS, [32, 32])?.copy_from_buffer(queue, &buffer)?,
                1 => drop((Sampler::new(&context)?, Buffer::in_place(queue, vec![0u8; 4096])?)),
                2 if has_svm => Svm::<u32>::zeros(queue, SvmKind::Coarse, 1024)?.fill(queue, 1)?,
                3 => CommandBuffer::record(queue, |queue| buffer.fill(queue, 2))?.replay(queue)?,
                _ => *queue = Queue::new(&context)?,
            }
            assert_eq!(buffer.map(queue)?[1023], 2);
            Ok(())
        });
        Ok(())
    }
}
