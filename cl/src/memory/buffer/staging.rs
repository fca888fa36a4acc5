//! Large blocking transfers through reused pinned blocks, on several threads.
//!
//! A driver copies ordinary memory into a pinned block of its own on one thread, which is several
//! times slower than the bus. Where the device shares the host's memory there is no bus, and this
//! would only add a copy.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use super::commands::{read_op, write_op};
use super::host::{in_parallel, threads};
use super::pinned::is_pinned;
use crate::base::error::Res;
use crate::base::sync::lock;
use crate::base::worker;
use crate::memory::Window;
use crate::runtime::{Context, Queue, StagingLimit};
use crate::sched::{Block, EventState, Role, Suspects};

const BLOCK: usize = 2 << 20;
const DEFAULT_LIMIT: usize = 64 << 20;
/// The smallest transfer that gains.
const THRESHOLD: usize = 24 << 20;
/// Pinning the blocks costs about what staging saves on this much, so a context starts on it only once
/// its large transfers add up to that. A program that makes just one is then no slower than C.
const PAYS_OFF: usize = 256 << 20;
/// How much of a transfer pays for one more thread.
const PER_THREAD: usize = 2 << 20;
/// A thread copies to or from one block while the device works on the other.
const BLOCKS_PER_THREAD: usize = 2;

/// A context's pinned blocks.
#[derive(Default)]
struct Staging {
    /// The size of the large transfers that went the plain way, until it reaches [`PAYS_OFF`].
    missed: AtomicUsize,
    blocks: Mutex<Blocks>,
}

#[derive(Default)]
struct Blocks {
    free: Vec<Block>,
    /// Those in use too.
    count: usize,
}

/// One transfer, shared by its threads.
struct Job<'a> {
    queue: &'a Queue,
    window: &'a Window,
    host: *mut u8,
    /// `Some` for a write.
    write: Option<Role>,
    piece: usize,
    next: AtomicUsize,
    done: AtomicUsize,
    failed: AtomicBool,
    /// The checked launches that the pieces followed.
    suspects: Mutex<Suspects>,
}

// SAFETY: threads use `host` only in the pieces that each has claimed.
unsafe impl Sync for Job<'_> {}

/// A piece that the device is working on.
type InFlight = (Block, Range<usize>, Arc<EventState>);

fn limit(context: &Context) -> usize {
    *context
        .local::<StagingLimit>()
        .0
        .get()
        .unwrap_or(&DEFAULT_LIMIT)
}

/// The context's staging, if it suits a transfer of `size` bytes.
#[inline]
fn suitable(queue: &Queue, size: usize) -> Option<Arc<Staging>> {
    let suits = size >= THRESHOLD
        && !queue.state().device.facts().shares_memory
        && limit(queue.owner()) >= BLOCK
        && threads() > 1;
    suits.then(|| queue.owner().local())
}

/// Whether a transfer of `size` bytes of ordinary memory gains from staging.
pub(super) fn pays(queue: &Queue, size: usize) -> bool {
    suitable(queue, size)
        .is_some_and(|staging| staging.missed.load(Relaxed).saturating_add(size) >= PAYS_OFF)
}

/// As [`pays`], for a transfer that is about to be made one way or the other.
#[inline]
pub(super) fn choose(queue: &Queue, size: usize) -> bool {
    suitable(queue, size).is_some_and(|staging| {
        let pays = pays(queue, size);
        if staging.missed.load(Relaxed) < PAYS_OFF {
            staging.missed.fetch_add(size.min(PAYS_OFF), Relaxed);
        }
        pays
    })
}

/// Reads the window, if staging pays and works. Otherwise the plain call has to.
///
/// # Safety
/// `host` is writable for the window's size.
#[inline]
pub(super) unsafe fn read(queue: &Queue, window: &Window, host: *mut u8) -> Option<Suspects> {
    // SAFETY: the caller vouches for `host`.
    choose(queue, window.size()).then(|| unsafe { transfer(queue, window, host, None) })?
}

/// Writes `bytes`, which has the window's size, if staging pays and works.
#[inline]
pub(super) fn write(queue: &Queue, window: &Window, bytes: &[u8], role: Role) -> Option<Suspects> {
    let host = bytes.as_ptr().cast_mut();
    // SAFETY: a write only reads `bytes`.
    choose(queue, window.size()).then(|| unsafe { transfer(queue, window, host, Some(role)) })?
}

/// # Safety
/// `host` is valid for the window's size: readable for a write, writable for a read.
unsafe fn transfer(
    queue: &Queue,
    window: &Window,
    host: *mut u8,
    write: Option<Role>,
) -> Option<Suspects> {
    let size = window.size();
    if worker::require_may_wait().is_err() || is_pinned(queue.owner(), host) {
        return None;
    }
    let count = threads().min(size / PER_THREAD).max(1);
    let piece = (size / (count * BLOCKS_PER_THREAD * 2))
        .next_power_of_two()
        .min(BLOCK);
    let job = Job {
        queue,
        window,
        host,
        write,
        piece,
        next: 0.into(),
        done: 0.into(),
        failed: false.into(),
        suspects: Mutex::default(),
    };
    let (staging, writes) = (
        queue.owner().local::<Staging>(),
        &window.memory.tracking.replayed_writes,
    );
    let before = writes.load(Relaxed);
    in_parallel(count, || staging.work(&job));
    // Another thread's replay may have written between two pieces. The plain call is one command.
    let is_whole = job.done.load(Relaxed) == size && writes.load(Relaxed) == before;
    is_whole.then(|| lock(&job.suspects).clone())
}

impl Staging {
    fn work(&self, job: &Job<'_>) {
        let mut flying = VecDeque::<InFlight>::new();
        while !job.failed.load(Relaxed) && job.next.load(Relaxed) < job.window.size() {
            let fresh = (flying.len() < BLOCKS_PER_THREAD)
                .then(|| self.take(job.queue.owner()))
                .flatten();
            // With no block at all this thread leaves the work to the others.
            let Some(block) = fresh.or_else(|| flying.pop_front().map(|piece| job.land(piece)))
            else {
                return;
            };
            match job.launch(&block) {
                Ok(Some((range, event))) => flying.push_back((block, range, event)),
                other => {
                    job.failed.fetch_or(other.is_err(), Relaxed);
                    lock(&self.blocks).free.push(block);
                }
            }
        }
        for piece in flying {
            let block = job.land(piece);
            lock(&self.blocks).free.push(block);
        }
    }

    fn take(&self, context: &Context) -> Option<Block> {
        {
            let mut blocks = lock(&self.blocks);
            if !blocks.free.is_empty() || blocks.count >= limit(context) / BLOCK {
                return blocks.free.pop();
            }
            blocks.count += 1;
        }
        (context.state().pinner())
            .and_then(|pinner| pinner.block(BLOCK))
            .inspect_err(|_| lock(&self.blocks).count -= 1)
            .ok()
    }
}

impl Job<'_> {
    /// Claims the next piece, if there is one, and starts the device on it.
    fn launch(&self, block: &Block) -> Res<Option<(Range<usize>, Arc<EventState>)>> {
        let start = self.next.fetch_add(self.piece, Relaxed);
        if start >= self.window.size() {
            return Ok(None);
        }
        let range = start..self.window.size().min(start + self.piece);
        let part = self.window.part(range.clone());
        // SAFETY: the piece fits in the block and lies in the host's memory, this thread alone has
        // claimed it, and the block is not reused before `land`.
        let event = unsafe {
            match self.write {
                Some(role) => {
                    block
                        .start
                        .copy_from_nonoverlapping(self.host.add(start), range.len());
                    self.queue.submit_with_event(
                        &write_op(&part, block.start.cast()),
                        [part.touch(true)],
                        role,
                    )?
                }
                None => self.queue.submit_with_event(
                    &read_op(&part, block.start.cast()),
                    [part.touch(false)],
                    Role::Host,
                )?,
            }
        };
        event.start();
        Ok(Some((range, event)))
    }

    /// Waits for a piece, and frees its block.
    fn land(&self, (block, range, event): InFlight) -> Block {
        if event.complete().is_err() {
            self.failed.store(true, Relaxed);
            return block;
        }
        lock(&self.suspects).merge(&event.suspects());
        if self.write.is_none() {
            // SAFETY: as in `launch`, and the device has finished with the block.
            unsafe {
                self.host
                    .add(range.start)
                    .copy_from_nonoverlapping(block.start, range.len())
            };
        }
        self.done.fetch_add(range.len(), Relaxed);
        block
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::memory::buffer::Buffer;

    // CPU drivers never choose staging, so these go round `pays`.
    fn round_trip(limit: usize) -> (bool, usize) {
        let context = Context::builder().staging_limit(limit).build().unwrap();
        let queue = Queue::new(&context).unwrap();
        let mut data: Vec<u8> = (0..5 * BLOCK + 12_345).map(|i| (i % 251) as u8).collect();
        let buffer = Buffer::<u8>::zeros(&queue, data.len() + 7).unwrap();
        let view = buffer.slice(7..).unwrap();
        let (staging, mut back) = (context.local::<Staging>(), vec![0; data.len()]);
        // SAFETY: both vectors have the view's size.
        let staged = unsafe {
            transfer(&queue, view.window(), data.as_mut_ptr(), Some(Role::Host)).is_some()
                && transfer(&queue, view.window(), back.as_mut_ptr(), None).is_some()
        };
        if staged {
            assert!(view.to_vec(&queue).unwrap() == data && back == data);
        }
        (staged, lock(&staging.blocks).count)
    }

    #[test]
    fn staged_transfers_copy_every_byte() {
        assert!(round_trip(DEFAULT_LIMIT).0);
    }

    #[test]
    fn staging_stays_within_its_limit() {
        assert_eq!(round_trip(BLOCK + 1), (true, 1));
    }

    #[test]
    fn with_no_block_the_transfer_is_left_to_the_plain_call() {
        assert_eq!(round_trip(0), (false, 0));
    }
}
