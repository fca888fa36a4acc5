//! What every driver call passes, so that threads can be kept out of a driver that cannot take them.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicUsize, Ordering, compiler_fence};
use std::sync::{Mutex, MutexGuard, OnceLock};
use std::time::Instant;

use crate::base::error::Res;
use crate::base::sync::lock;
use crate::base::{fork, worker};
use crate::ffi::exit;

/// 0 while threads pass freely.
static RULES: AtomicU8 = AtomicU8::new(0);
const CLOSED: u8 = 1;
const ONE_AT_A_TIME: u8 = 2;
const FORKED: u8 = 4;

/// When threads pass a closed gate after all, in case an exit handler waits for one of them.
static REOPENS: OnceLock<Instant> = OnceLock::new();
static TURN: Mutex<()> = Mutex::new(());
static SEATS: Mutex<Vec<&'static Seat>> = Mutex::new(Vec::new());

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
    /// Whether this thread passes a closed gate.
    static IS_EXEMPT: Cell<bool> = const { Cell::new(false) };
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
        // `exit` destroys its thread's locals before it runs any handler, and runs the newest handler
        // first. So registering ours again here puts it ahead of all that the drivers have registered.
        if self.is_first {
            exit::register()
        } else {
            exit::arm()
        }
    }
}

/// Marks this thread as inside the driver, until it is dropped.
pub(crate) struct Inside {
    seat: Option<&'static Seat>,
    /// Boxed and dropped by hand, so that the usual case is one test with no call.
    turn: ManuallyDrop<Option<Turn>>,
}

type Turn = Box<MutexGuard<'static, ()>>;

impl Inside {
    #[inline(always)]
    pub(crate) fn enter(call: &'static str) -> Res<Self> {
        let seat = SEAT.get().or_else(take_seat);
        shift(seat, 1);
        // The exit handler must see this thread inside, or this thread must see the gate closed. A full
        // fence would ensure that, but slow every call. So only the compiler is fenced here, and the
        // handler sleeps after closing the gate, for far longer than a processor delays a store.
        compiler_fence(Ordering::SeqCst);
        let turn = match RULES.load(Ordering::Relaxed) {
            0 => None,
            rules => obey(rules, seat, call)?,
        };
        Ok(Self {
            seat,
            turn: ManuallyDrop::new(turn),
        })
    }
}

impl Drop for Inside {
    #[inline(always)]
    fn drop(&mut self) {
        #[cold]
        #[inline(never)]
        fn end(_: Turn) {}

        shift(self.seat, -1);
        if let Some(turn) = self.turn.take() {
            end(turn);
        }
    }
}

#[inline(always)]
fn shift(seat: Option<&Seat>, by: isize) {
    if let Some(Seat { depth, .. }) = seat {
        depth.store(
            depth.load(Ordering::Relaxed).wrapping_add_signed(by),
            Ordering::Release,
        );
    }
}

/// `None` while the thread's locals are being destroyed.
#[cold]
fn take_seat() -> Option<&'static Seat> {
    LEASE.try_with(|lease| lease.seat).ok()
}

#[cold]
fn obey(rules: u8, seat: Option<&Seat>, call: &str) -> Res<Option<Turn>> {
    // What a driver knows of its devices needs none of its threads.
    if rules & FORKED != 0
        && !["clGetDevice", "clGetPlatform"]
            .iter()
            .any(|start| call.starts_with(start))
    {
        fork::refuse_child().inspect_err(|_| shift(seat, -1))?;
    }
    // A native kernel is inside already, and others may be waiting for it to end.
    let is_nested = seat.is_some_and(|seat| seat.depth.load(Ordering::Relaxed) > 1);
    if is_nested || IS_EXEMPT.get() || worker::require_may_wait().is_err() {
        return Ok(None);
    }
    if rules & CLOSED != 0 {
        shift(seat, -1);
        std::thread::sleep(REOPENS.wait().saturating_duration_since(Instant::now()));
        shift(seat, 1);
    }
    Ok((rules & ONE_AT_A_TIME != 0).then(|| Box::new(lock(&TURN))))
}

/// From now on admits one thread at a time, for a driver that is not thread-safe.
///
/// Even a program with one thread needs that, as this crate has threads of its own.
pub(crate) fn admit_one_at_a_time() {
    RULES.fetch_or(ONE_AT_A_TIME, Ordering::SeqCst);
}

#[cfg(unix)]
pub(super) fn note_fork() {
    RULES.fetch_or(FORKED, Ordering::SeqCst);
}

/// Stops all threads but this one at their next call, until `reopens`.
pub(crate) fn close(reopens: Instant) {
    exempt_this_thread();
    let _ = REOPENS.set(reopens);
    RULES.fetch_or(CLOSED, Ordering::SeqCst);
}

pub(crate) fn exempt_this_thread() {
    IS_EXEMPT.set(true);
}

pub(crate) fn is_closed() -> bool {
    RULES.load(Ordering::Relaxed) & CLOSED != 0
}

/// Whether a thread that has called the driver is still running.
pub(crate) fn has_other_threads() -> bool {
    lock(&SEATS)
        .iter()
        .any(|seat| seat.taken.load(Ordering::Acquire))
}

/// Whether no thread is inside a driver call.
pub(crate) fn is_empty() -> bool {
    lock(&SEATS)
        .iter()
        .all(|seat| seat.depth.load(Ordering::Acquire) == 0)
}
