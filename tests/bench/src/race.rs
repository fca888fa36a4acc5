//! Timing contenders in turns, and printing the result.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::time::{Duration, Instant};

/// Runs `work` and gives its time and its result, which is dropped only after the clock has stopped.
pub fn timed<T>(work: impl FnOnce() -> T) -> (Duration, T) {
    let start = Instant::now();
    let result = work();
    (start.elapsed(), result)
}

/// Prints the median time of each contender for one of the `units` in a turn, with its ratio to the first.
///
/// Each round has every contender once and starts with the next one, so that drift hits all alike. The
/// first round only warms up. The spread is half the interquartile range.
pub fn race(
    title: &str,
    names: &[&str],
    rounds: usize,
    units: usize,
    mut turn: impl FnMut(usize) -> Duration,
) {
    let mut times = vec![Vec::new(); names.len()];
    for round in 0..=rounds {
        for who in (0..names.len()).map(|index| (index + round) % names.len()) {
            let time = turn(who).as_secs_f64() / units as f64;
            times[who].extend((round > 0).then_some(time));
        }
    }
    let mut line = format!("{title:<40}");
    let mut base = None;
    for (name, times) in names.iter().zip(&mut times) {
        times.sort_by(f64::total_cmp);
        let [low, median, high] = [1, 2, 3].map(|quarter| times[(rounds - 1) * quarter / 4]);
        let ratio = median / *base.get_or_insert(median);
        line += &format!(
            " | {name} {} ±{:.0}% ({ratio:.3})",
            show(median),
            50.0 * (high - low) / median
        );
    }
    println!("{line}");
}

pub fn show(seconds: f64) -> String {
    match seconds {
        ..1e-6 => format!("{:.1} ns", seconds * 1e9),
        ..1e-3 => format!("{:.2} µs", seconds * 1e6),
        _ => format!("{:.2} ms", seconds * 1e3),
    }
}

thread_local! {
    static ALLOCATIONS: Cell<u64> = const { Cell::new(0) };
}

/// How often Rust code on this thread has allocated.
pub fn allocations() -> u64 {
    ALLOCATIONS.get()
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: everything is passed on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promises are passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promises are passed on.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller's promises are passed on.
        unsafe { System.dealloc(pointer, layout) }
    }
}
