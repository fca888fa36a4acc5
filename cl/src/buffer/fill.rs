//! Filling memory with a pattern of any size.

use std::sync::Arc;

use super::BufferBuilder;
use super::commands::{copy_bytes, write_op};
use crate::error::Res;
use crate::memory::Window;
use crate::order::{Call, Role, Slot, Tape, enqueue, record};
use crate::queue::Queue;
use crate::version::Version;

/// The largest pattern that a driver takes.
const MAX_PATTERN: usize = 128;
/// About how much the host writes before copies on the device take over.
const SEED: usize = 64 << 10;

/// Repeats `pattern`, whose size divides the window's offset and size, over the window.
pub(crate) fn fill_bytes(queue: &Queue, window: &Window, pattern: &[u8], role: Role) -> Res<()> {
    if window.size() == 0 {
        return Ok(());
    }
    // PoCL 7.1 crashes when asked to fill memory that it did not allocate, and NVIDIA never frees a
    // queue that has filled SVM.
    let core = queue.core();
    let avoided = window.is_svm() && (window.memory.is_system() || core.device.is_nvidia());
    let driver_can = core.support().version >= Version::V1_2 && !avoided;
    match unit(window, pattern).filter(|_| driver_can) {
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
    // Drivers read the pattern as a vector type of its size.
    #[derive(Clone, Copy)]
    #[repr(align(128))]
    struct Pattern([u8; MAX_PATTERN]);

    let mut bytes = Pattern([0; MAX_PATTERN]);
    bytes.0[..unit]
        .iter_mut()
        .zip(pattern.iter().cycle())
        .for_each(|(byte, value)| *byte = *value);
    let (raw, offset, size) = (window.memory.raw(), window.bytes.start, window.size());
    let touches = [window.touch(true)];
    // SAFETY: the device has the calls, which copy the pattern, and the range lies in the memory that
    // is submitted with the command.
    unsafe {
        if let Some(pointer) = window.svm_pointer() {
            let enqueue = move |at: &Slot<'_>| {
                enqueue!(
                    at,
                    clEnqueueSVMMemFill(pointer, (&raw const bytes).cast(), unit, size)
                )
            };
            return queue.submit(&Call::new("fill", enqueue), touches, role);
        }
        let op = Call::new("fill", move |at: &Slot<'_>| {
            enqueue!(
                at,
                clEnqueueFillBuffer(raw, (&raw const bytes).cast(), unit, offset, size)
            )
        })
        .recordable(move |on: &Tape<'_>| {
            record!(
                on,
                clCommandFillBufferKHR(raw, (&raw const bytes).cast(), unit, offset, size)
            )
        });
        queue.submit(&op, touches, role)
    }
}

/// Writes the start, then copies what is filled onto what is not.
fn fill_by_doubling(queue: &Queue, window: &Window, pattern: &[u8], role: Role) -> Res<()> {
    let seed = pattern.repeat((SEED.min(window.size()) / pattern.len()).max(1));
    let (mut done, start) = (seed.len(), window.part(0..seed.len()));
    if window.svm_pointer().is_some() {
        let seed = Arc::new(seed);
        // SAFETY: the command holds `seed` until it has ended.
        let op = unsafe { write_op(&start, seed.as_ptr().cast()) }.holding(seed);
        queue.submit(&op, [start.touch(true)], role)?;
    } else {
        // Through a buffer, as the host may have no access to the target.
        let seed = BufferBuilder::<u8>::default().from_slice(&queue.unscoped(), &seed)?;
        copy_bytes(queue, seed.window(), &start, role)?;
    }
    while done < window.size() {
        let step = done.min(window.size() - done);
        copy_bytes(
            queue,
            &window.part(0..step),
            &window.part(done..done + step),
            role,
        )?;
        done += step;
    }
    Ok(())
}
