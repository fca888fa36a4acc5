//! Fresh host memory for results, and threads to work on it.

use std::mem::MaybeUninit;
use std::sync::OnceLock;

use super::staging;
use crate::base::error::{Bytes, Res, fault};
use crate::runtime::Queue;

const HUGE_PAGE: usize = 2 << 20;
const PAGE: usize = 4 << 10;
/// Below this an allocator tends to reuse pages that are already there.
const FRESH_PAGES: usize = 32 << 20;

/// How many threads are worth starting for copying. More do not raise the memory's bandwidth.
pub(super) fn threads() -> usize {
    static THREADS: OnceLock<usize> = OnceLock::new();
    *THREADS
        .get_or_init(|| std::thread::available_parallelism().map_or(1, |count| count.get().min(12)))
}

/// Runs `work` on this thread and on as many more, up to `count` in all, as the system gives.
pub(super) fn in_parallel(count: usize, work: impl Fn() + Sync) {
    std::thread::scope(|scope| {
        for _ in 1..count {
            let _ = std::thread::Builder::new()
                .name("cl-copy".into())
                .spawn_scoped(scope, &work);
        }
        work();
    });
}

/// A vector of `len` elements that `fill` reads from `queue`'s device.
///
/// # Safety
/// If `fill` succeeds it has initialised all of its argument.
pub(crate) unsafe fn fresh_vec<T>(
    queue: &Queue,
    len: usize,
    fill: impl FnOnce(&mut [MaybeUninit<T>]) -> Res<()>,
) -> Res<Vec<T>> {
    let mut vector = Vec::new();
    if vector.try_reserve_exact(len).is_err() {
        let size = Bytes((len as u64).saturating_mul(size_of::<T>() as u64));
        return Err(fault!(OutOfMemory, "the host cannot allocate {size}"));
    }
    let room = &mut vector.spare_capacity_mut()[..len];
    let size = size_of_val(room);
    if size >= FRESH_PAGES {
        // SAFETY: these are the bytes of `room`, which is not used while they are.
        let bytes = unsafe { std::slice::from_raw_parts_mut(room.as_mut_ptr().cast(), size) };
        ask_for_huge_pages(bytes);
        // Page faults cost more than the copy. Staging takes them on its own threads.
        if !staging::pays(queue, size) {
            touch_pages(bytes);
        }
    }
    fill(room)?;
    // SAFETY: `fill` has initialised `len` elements.
    unsafe { vector.set_len(len) };
    Ok(vector)
}

fn touch_pages(bytes: &mut [MaybeUninit<u8>]) {
    let pieces = std::sync::Mutex::new(bytes.chunks_mut(2 * HUGE_PAGE));
    let next = || crate::base::sync::lock(&pieces).next();
    in_parallel(threads(), || {
        while let Some(piece) = next() {
            for page in piece.chunks_mut(PAGE) {
                // SAFETY: the byte is ours to write. A plain write would be optimised away.
                unsafe { page[0].as_mut_ptr().write_volatile(0) };
            }
        }
    });
}

#[cfg(any(target_os = "linux", target_os = "android"))]
fn ask_for_huge_pages(bytes: &mut [MaybeUninit<u8>]) {
    use std::ffi::{c_int, c_void};

    // Declared here because the `libc` crate has a build script, which this crate's users are spared.
    unsafe extern "C" {
        fn madvise(address: *mut c_void, length: usize, advice: c_int) -> c_int;
    }
    const MADV_HUGEPAGE: c_int = 14;

    let skip = bytes.as_ptr().addr().wrapping_neg() % HUGE_PAGE;
    if let Some(aligned) = bytes.get_mut(skip..) {
        // SAFETY: the range is ours, and this advice changes no contents. A refusal is harmless.
        unsafe {
            madvise(
                aligned.as_mut_ptr().cast(),
                aligned.len() / HUGE_PAGE * HUGE_PAGE,
                MADV_HUGEPAGE,
            )
        };
    }
}

#[cfg(not(any(target_os = "linux", target_os = "android")))]
fn ask_for_huge_pages(_: &mut [MaybeUninit<u8>]) {}
