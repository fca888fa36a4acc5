//! Loads of many live mappings, blocks of memory and queues.

use std::time::Instant;

use cl::{Buffer, BufferPool, Pinned};

use super::rig::{Cost, PROBES, Rig, Turn, each};

/// The elements in a mapping or a block: 1 KiB, the least that a pool keeps. `growth.c` has the same.
const LEN: usize = 256;

fn many<T>(count: usize, make: impl Fn() -> cl::Result<T>) -> cl::Result<Vec<T>> {
    (0..count).map(|_| make()).collect()
}

/// Maps every chunk of a buffer, and then unmaps them.
pub fn mappings(rig: &Rig, Turn { count, .. }: Turn) -> Cost {
    let queue = rig.queue(false)?;
    let mut whole = Buffer::<u32>::zeros(&queue, count * LEN)?;
    let mut chunks = whole.chunks_mut(LEN)?;
    queue.finish()?;
    let start = Instant::now();
    let mappings = chunks.iter_mut().map(|chunk| chunk.map_mut(&queue));
    for (mut mapping, value) in mappings
        .collect::<cl::Result<Vec<_>>>()?
        .into_iter()
        .zip(1..)
    {
        mapping[0] = value;
        mapping.unmap()?;
    }
    queue.finish()?;
    let cost = each(start, count);
    drop(chunks);
    let firsts = whole.to_vec(&queue)?.into_iter().step_by(LEN);
    assert!(firsts.eq(1..=count as u32));
    Ok(cost)
}

/// Asks a pool for a size that none of its `count` idle blocks has.
pub fn pool_miss(rig: &Rig, Turn { count, .. }: Turn) -> Cost {
    let queue = rig.queue(false)?;
    let pool = BufferPool::new(&rig.context, 1 << 30);
    let builder = Buffer::<u32>::builder().pool(&pool);
    drop(many(count, || builder.uninit(&queue, LEN))?);
    let start = Instant::now();
    let _kept = many(PROBES, || builder.uninit(&queue, 2 * LEN))?;
    let cost = each(start, PROBES);
    assert_eq!(pool.idle_bytes(), count * LEN * size_of::<u32>());
    Ok(cost)
}

/// Drops the oldest blocks of pinned memory while `count` others live.
pub fn pinned(rig: &Rig, Turn { count, .. }: Turn) -> Cost {
    let pin = || Pinned::filled(&rig.context, LEN, 7u32);
    let (oldest, others) = (many(PROBES, pin)?, many(count, pin)?);
    let start = Instant::now();
    drop(oldest);
    let cost = each(start, PROBES);
    assert!(others.iter().all(|block| block[LEN - 1] == 7));
    Ok(cost)
}

/// Creates queues and keeps them all.
pub fn queues(rig: &Rig, Turn { count, .. }: Turn) -> Cost {
    // The first one may tidy up after the last turn's.
    let first = rig.queue(false)?;
    let start = Instant::now();
    let queues = many(count, || rig.queue(false))?;
    let cost = each(start, count);
    let cell = Buffer::filled(&first, 1, 7u32)?;
    assert_eq!(cell.to_vec(&queues[count - 1])?, [7]);
    Ok(cost)
}
