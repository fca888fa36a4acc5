//! Counts the primes below SIDE x SIDE on every device of every platform at once.
//!
//! Each device has a thread that takes the next chunk when it is free, so a fast one does more. A
//! lone device is split in two if it can be.
//!
//! `cargo run --features macros --example multi_device [SIDE]`

#![forbid(unsafe_code)]

mod support;

use std::sync::atomic::{AtomicUsize, Ordering};

use cl::{Buffer, Context, Device, Partition, Queue};
use support::{Outcome, check};

#[cl::kernels("examples/kernels/primes.cl", checked)]
struct Primes;

const CHUNKS: usize = 32;

fn main() -> std::process::ExitCode {
    support::run(1024, count)
}

fn count(side: usize) -> Outcome {
    let limit = side * side;
    let devices = devices()?;
    // Each device starts with a chunk of its own, so that all are seen to work.
    let next = &AtomicUsize::new(devices.len());
    let shares = std::thread::scope(|scope| {
        let start = |(first, device)| scope.spawn(move || work(device, limit, first, next));
        let threads = Vec::from_iter(devices.iter().enumerate().map(start));
        Vec::from_iter(
            threads
                .into_iter()
                .map(|thread| thread.join().expect("no worker panics")),
        )
    });

    let mut total = 0;
    for (device, share) in devices.iter().zip(shares) {
        let (chunks, primes) = share?;
        println!(
            "{chunks:2} chunks with {primes} primes on {}",
            device.name()?
        );
        total += primes;
    }
    check(
        "the number of primes",
        total.into(),
        sieve(limit).into(),
        0.0,
    )?;
    println!("there are {total} primes below {limit}");
    Ok(())
}

fn devices() -> cl::Result<Vec<Device>> {
    let all = Device::all()?;
    if all.len() > 1 {
        return Ok(all);
    }
    // With no device, this gives the error that says how to get one.
    let only = Device::auto()?;
    let half = only.max_compute_units()? / 2;
    Ok(only.partition(Partition::Equally(half)).unwrap_or(all))
}

/// Takes chunks until none is left. Gives how many it took, and the primes in them.
fn work(
    device: &Device,
    limit: usize,
    first: usize,
    next: &AtomicUsize,
) -> cl::Result<(usize, u32)> {
    let context = Context::new(device)?;
    let queue = Queue::new(&context)?;
    let primes = Primes::new(&context)?;
    let mut count = Buffer::zeros(&queue, 1)?;
    let chunk_len = limit.div_ceil(CHUNKS);
    let (mut start, mut taken) = (first * chunk_len, 0);
    while start < limit {
        primes.count_primes(
            &queue,
            chunk_len.min(limit - start),
            start as u32,
            &mut count,
        )?;
        queue.finish()?;
        (start, taken) = (next.fetch_add(1, Ordering::Relaxed) * chunk_len, taken + 1);
    }
    Ok((taken, count.to_vec(&queue)?[0]))
}

fn sieve(limit: usize) -> u32 {
    let mut is_composite = vec![false; limit];
    let mut count = 0;
    for n in 2..limit {
        if !is_composite[n] {
            count += 1;
            (n.saturating_mul(n)..limit)
                .step_by(n)
                .for_each(|multiple| is_composite[multiple] = true);
        }
    }
    count
}
