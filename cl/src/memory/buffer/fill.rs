//! Filling memory with a pattern of any size.

use std::sync::Arc;

use super::BufferBuilder;
use super::commands::{copy_op, write_op};
use crate::base::error::Res;
use crate::memory::Window;
use crate::runtime::Queue;
use crate::sched::{Call, EnqueueArgs, Op, RecordArgs, Role};

/// The largest pattern that a driver takes.
const MAX_PATTERN: usize = 128;
/// About how much the host writes before copies on the device take over.
const SEED: usize = 64 << 10;

/// Drivers read a pattern as a vector type of its size.
#[derive(Clone, Copy)]
#[repr(align(128))]
struct Pattern([u8; MAX_PATTERN]);

impl Pattern {
    /// A closure that named the field would capture the array alone, without its alignment.
    fn first(&self, len: usize) -> &[u8] {
        &self.0[..len]
    }
}

/// Repeats `pattern`, whose size divides the window's offset and size, over the window.
pub(crate) fn fill_bytes(queue: &Queue, window: &Window, pattern: &[u8], role: Role) -> Res<()> {
    if window.size() == 0 {
        return Ok(());
    }
    match unit(window, pattern).filter(|_| window.address().can_fill(queue.state())) {
        Some(unit) => fill_by_driver(queue, window, pattern, unit, role),
        None => fill_by_doubling(queue, window, pattern, role),
    }
}

/// A size of pattern that drivers take (a power of two) and that gives the same bytes.
fn unit(window: &Window, pattern: &[u8]) -> Option<usize> {
    let repeats = |size: &usize| {
        pattern.len().is_multiple_of(*size) && pattern[*size..] == pattern[..pattern.len() - size]
    };
    let period = (0..=MAX_PATTERN.ilog2())
        .map(|shift| 1 << shift)
        .find(repeats)?;
    // Words are the size that every driver fills fastest.
    Some(
        if period < 4 && (window.bytes.start | window.size()).is_multiple_of(4) {
            4
        } else {
            period
        },
    )
}

fn fill_by_driver(
    queue: &Queue,
    window: &Window,
    pattern: &[u8],
    unit: usize,
    role: Role,
) -> Res<()> {
    let mut bytes = Pattern([0; MAX_PATTERN]);
    bytes.0[..unit]
        .iter_mut()
        .zip(pattern.iter().cycle())
        .for_each(|(byte, value)| *byte = *value);
    let (address, size) = (window.address(), window.size());
    // SAFETY: the device has the calls, the pattern suits the range, and that lies in the memory that is
    // submitted with the command.
    let op = unsafe {
        Call::new("fill", move |at: &EnqueueArgs<'_>| {
            at.for_fill(|at| address.fill(at, bytes.first(unit), size))
        })
        .recordable(move |on: &RecordArgs<'_>| address.record_fill(on, bytes.first(unit), size))
    };
    queue.submit(&op, [window.touch(true)], role)
}

/// Writes the start, then copies what is filled onto what is not.
fn fill_by_doubling(queue: &Queue, window: &Window, pattern: &[u8], role: Role) -> Res<()> {
    let seed = pattern.repeat((SEED.min(window.size()) / pattern.len()).max(1));
    let (mut done, start) = (seed.len(), window.part(0..seed.len()));
    // Each step's command, the window that it reads if there is one, and the one that it writes.
    let mut steps = Vec::<(Box<dyn Op>, Option<Window>, Window)>::new();
    let copy = |from: Window, to: Window| {
        // SAFETY: the windows are alike and apart, and are submitted with the command.
        (
            Box::new(unsafe { copy_op(&from, &to) }) as Box<dyn Op>,
            Some(from),
            to,
        )
    };
    if window.address().as_object().is_none() {
        let seed = Arc::new(seed);
        // SAFETY: the command holds `seed` until it has ended.
        let op = unsafe { write_op(&start, seed.as_ptr().cast()) }.holding(seed);
        steps.push((Box::new(op), None, start));
    } else {
        // Through a buffer, as the host may have no access to the target.
        let seed = BufferBuilder::<u8>::default().from_slice(&queue.unscoped(), &seed)?;
        steps.push(copy(seed.window().clone(), start));
    }
    while done < window.size() {
        let step = done.min(window.size() - done);
        steps.push(copy(window.part(0..step), window.part(done..done + step)));
        done += step;
    }
    queue.submit_together(steps.iter().map(|(op, from, to)| {
        let touches = from
            .iter()
            .map(|from| from.touch(false))
            .chain([to.touch(true)]);
        (&**op, touches.collect(), role)
    }))
}
