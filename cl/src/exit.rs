//! Keeping threads out of a driver while the process ends.
//!
//! `exit` runs a driver's destructors while other threads go on. One that is inside the driver then
//! crashes, and so does the driver's own if it is still at work on a command. So a handler that runs
//! before those destructors stops other threads at their next call, and waits for the calls and the
//! commands that are under way.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering, compiler_fence};
use std::sync::{Arc, Mutex, Weak};
use std::thread;
use std::time::{Duration, Instant};

use cl_sys::cl_command_queue;

use crate::event::RawEvent;
use crate::ffi::Owned;
use crate::sync::lock;
use crate::worker;

/// How long the end of the process may be put off.
const PATIENCE: Duration = Duration::from_secs(10);
const PAUSE: Duration = Duration::from_millis(1);

static EXITING: AtomicBool = AtomicBool::new(false);
/// When stopped threads go on after all, in case another handler waits for one of them.
static RESUME: Mutex<Option<Instant>> = Mutex::new(None);
/// Each with whether its markers take wait lists.
static QUEUES: Mutex<Vec<(Weak<Owned<cl_command_queue>>, bool)>> = Mutex::new(Vec::new());
static SEATS: Mutex<Vec<&'static Seat>> = Mutex::new(Vec::new());
/// The process that used the driver. A forked child has none of its threads to wait for.
static PROCESS: AtomicU32 = AtomicU32::new(0);

/// One thread's state. Only that thread writes it, so a call costs no atomic exchange.
#[derive(Default)]
#[repr(align(64))]
struct Seat {
    /// How many driver calls the thread is in.
    depth: AtomicUsize,
    taken: AtomicBool,
}

/// Gives the seat back when its thread ends.
struct Lease {
    seat: &'static Seat,
    is_first: bool,
}

thread_local! {
    static SEAT: Cell<Option<&'static Seat>> = const { Cell::new(None) };
    static LEASE: Lease = Lease::new();
    static IS_LEAVING: Cell<bool> = const { Cell::new(false) };
}

impl Lease {
    fn new() -> Self {
        let mut seats = lock(&SEATS);
        let is_first = seats.is_empty();
        let free = seats
            .iter()
            .copied()
            .find(|seat| !seat.taken.load(Ordering::Acquire));
        let seat = free.unwrap_or_else(|| {
            seats.push(Box::leak(Box::default()));
            seats[seats.len() - 1]
        });
        seat.taken.store(true, Ordering::Relaxed);
        SEAT.set(Some(seat));
        Self { seat, is_first }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        SEAT.set(None);
        self.seat.taken.store(false, Ordering::Release);
        // A thread that calls `exit` comes here before any handler runs, the last moment to get ahead.
        if self.is_first { register() } else { arm() }
    }
}

/// Marks this thread as inside the driver, until it is dropped.
pub(crate) struct Inside(Option<&'static Seat>);

impl Inside {
    #[inline(always)]
    pub(crate) fn enter() -> Self {
        let inside = Self(SEAT.get().or_else(take_seat));
        inside.shift(1);
        // The handler's pause stands in for the processor's half of this fence.
        compiler_fence(Ordering::SeqCst);
        if EXITING.load(Ordering::Relaxed) {
            inside.stand_back();
        }
        inside
    }

    #[inline(always)]
    fn shift(&self, by: isize) {
        if let Some(Seat { depth, .. }) = self.0 {
            depth.store(
                depth.load(Ordering::Relaxed).wrapping_add_signed(by),
                Ordering::Release,
            );
        }
    }

    #[cold]
    fn stand_back(&self) {
        // A native kernel is one of the commands that have to end.
        if IS_LEAVING.get() || worker::refuse_in_driver().is_err() {
            return;
        }
        let resume = *lock(&RESUME);
        self.shift(-1);
        thread::sleep(resume.map_or(PATIENCE, |resume| {
            resume.saturating_duration_since(Instant::now())
        }));
        self.shift(1);
    }
}

impl Drop for Inside {
    #[inline(always)]
    fn drop(&mut self) {
        self.shift(-1);
    }
}

/// `None` while the thread's locals are being destroyed.
#[cold]
fn take_seat() -> Option<&'static Seat> {
    LEASE.try_with(|lease| lease.seat).ok()
}

/// Has the end of the process wait for `queue`'s commands, for as long as the handle is held.
pub(crate) fn watch(queue: &Arc<Owned<cl_command_queue>>, has_wait_lists: bool) {
    let mut queues = lock(&QUEUES);
    queues.retain(|(queue, _)| queue.strong_count() > 0);
    queues.push((Arc::downgrade(queue), has_wait_lists));
    drop(queues);
    arm();
}

/// Puts the handler ahead of the destructors that drivers have registered so far.
///
/// They register more as they go, so this is repeated; ever more rarely, as none can be taken back.
pub(crate) fn arm() {
    static CALLS: AtomicUsize = AtomicUsize::new(0);
    let calls = CALLS.fetch_add(1, Ordering::Relaxed);
    if calls < 1024 || calls.is_power_of_two() {
        register();
    }
}

fn register() {
    unsafe extern "C" {
        fn atexit(handler: extern "C" fn()) -> std::ffi::c_int;
    }
    // Windows ends the other threads by itself, and does so before a library's handlers run.
    if cfg!(unix) {
        let _ =
            PROCESS.compare_exchange(0, std::process::id(), Ordering::Relaxed, Ordering::Relaxed);
        // SAFETY: C gives `atexit` this signature, and the handler does not unwind.
        unsafe { atexit(on_exit) };
    }
}

extern "C" fn on_exit() {
    if PROCESS.load(Ordering::Relaxed) != std::process::id() || IS_LEAVING.replace(true) {
        return;
    }
    let deadline = Instant::now() + PATIENCE;
    *lock(&RESUME) = Some(deadline + PATIENCE);
    EXITING.store(true, Ordering::SeqCst);
    if worker::refuse_in_driver().is_err() {
        return;
    }
    let wait_until = |done: &dyn Fn() -> bool| {
        while !done() && Instant::now() < deadline {
            thread::sleep(PAUSE);
        }
    };
    let seats = lock(&SEATS).clone();
    if seats.iter().any(|seat| seat.taken.load(Ordering::Acquire)) {
        thread::sleep(PAUSE);
        wait_until(&|| {
            seats
                .iter()
                .all(|seat| seat.depth.load(Ordering::Acquire) == 0)
        });
    }
    let queues = std::mem::take(&mut *lock(&QUEUES));
    for (queue, has_wait_lists) in queues {
        let Some(queue) = queue.upgrade() else {
            continue;
        };
        // Unlike `clFinish`, a marker can be given up on.
        // SAFETY: the queue is live, and the flag is its own.
        if let Ok(marker) = unsafe { RawEvent::marker(queue.raw(), has_wait_lists) } {
            wait_until(&|| !marker.status().is_ok_and(|status| status > 0));
        }
        // If this were the last reference, releasing it could wait without limit.
        std::mem::forget(queue);
    }
}
