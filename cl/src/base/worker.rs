//! Threads for the user's callbacks, so that none runs on a driver's thread or under a lock.
//!
//! A driver may call back while it holds its own locks, where most OpenCL calls deadlock. Here a
//! callback may do anything. Jobs start in order on one thread; more threads join in only while a
//! job blocks, so that one callback can wait for another.

use std::cell::Cell;
use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use crate::base::error::{Fault, Res, fault};
use crate::base::fork;
use crate::base::sync::lock;

/// How long a job may hold up those behind it.
const PATIENCE: Duration = Duration::from_millis(5);
/// How long a thread stays with nothing to do.
pub(crate) const LINGER: Duration = Duration::from_secs(2);

struct Pool {
    jobs: VecDeque<Box<dyn FnOnce() + Send>>,
    threads: usize,
    busy: usize,
    last_start: Option<Instant>,
}

static POOL: Mutex<Pool> = Mutex::new(Pool {
    jobs: VecDeque::new(),
    threads: 0,
    busy: 0,
    last_start: None,
});
static WAKE: Condvar = Condvar::new();

/// Runs `job` soon on one of this crate's threads, or never in a forked child. A panic in it is contained.
pub(crate) fn spawn(job: impl FnOnce() + Send + 'static) {
    if fork::is_child() {
        return std::mem::forget(job);
    }
    let mut pool = lock(&POOL);
    pool.jobs.push_back(Box::new(job));
    pool.keep_one_spare();
    WAKE.notify_one();
}

impl Pool {
    fn keep_one_spare(&mut self) {
        // If the system has no thread to give, the job waits for the next attempt.
        if self.threads == self.busy
            && !self.jobs.is_empty()
            && std::thread::Builder::new()
                .name("cl-callback".into())
                .spawn(work)
                .is_ok()
        {
            self.threads += 1;
        }
    }
}

fn work() {
    let mut pool = lock(&POOL);
    loop {
        let stalled = pool
            .last_start
            .is_none_or(|start| start.elapsed() >= PATIENCE);
        if (pool.busy == 0 || stalled)
            && let Some(job) = pool.jobs.pop_front()
        {
            pool.busy += 1;
            pool.last_start = Some(Instant::now());
            pool.keep_one_spare();
            if !pool.jobs.is_empty() {
                WAKE.notify_one();
            }
            drop(pool);
            contain(job);
            pool = lock(&POOL);
            pool.busy -= 1;
            continue;
        }
        let idle = pool.jobs.is_empty();
        let (guard, wait) = WAKE
            .wait_timeout(pool, if idle { LINGER } else { PATIENCE })
            .unwrap_or_else(PoisonError::into_inner);
        pool = guard;
        if idle && wait.timed_out() && pool.jobs.is_empty() {
            pool.threads -= 1;
            return;
        }
    }
}

/// Runs user code, and says whether it returned rather than panicked.
pub(crate) fn contain(job: impl FnOnce()) -> bool {
    let Err(payload) = catch_unwind(AssertUnwindSafe(job)) else {
        return true;
    };
    // Dropping the payload is user code too.
    if let Err(second) = catch_unwind(AssertUnwindSafe(|| drop(payload))) {
        std::mem::forget(second);
    }
    false
}

thread_local! {
    static IN_DRIVER: Cell<bool> = const { Cell::new(false) };
}

/// Runs user code that has to run on a driver's thread: a native kernel. See [`contain`].
pub(crate) fn contain_in_driver(job: impl FnOnce()) -> bool {
    let outer = IN_DRIVER.replace(true);
    let returned = contain(job);
    IN_DRIVER.set(outer);
    returned
}

/// Refuses a wait that could never end: a native kernel's for itself, or a forked child's for its parent's threads.
#[inline]
pub(crate) fn require_may_wait() -> Res<()> {
    #[cold]
    fn refusal() -> Fault {
        fault!(
            InvalidInput,
            "a native kernel cannot enqueue or wait for commands: it would wait for itself"
        )
    }
    if IN_DRIVER.get() {
        Err(refusal())
    } else {
        fork::refuse_child()
    }
}

/// Runs clean-up that may wait for a device: at once, unless that is unsafe on this thread.
pub(crate) fn outside_driver(job: impl FnOnce() + Send + 'static) {
    if IN_DRIVER.get() || fork::is_child() {
        spawn(job)
    } else {
        job()
    }
}

/// A closure that a driver calls once, through [`run_once`].
pub(crate) type Once = Box<dyn FnOnce() + Send>;

/// Hands `callback` to `register` as user data for [`run_once`], and takes it back on failure.
///
/// # Safety
/// If `register` succeeds the driver passes the pointer to [`run_once`] at most once; if not, never.
pub(crate) unsafe fn register_once(
    callback: Once,
    register: impl FnOnce(*mut std::ffi::c_void) -> Res<()>,
) -> Res<()> {
    let data = Box::into_raw(Box::new(callback));
    register(data.cast()).inspect_err(|_| {
        // SAFETY: the driver refused the pointer, so it is still ours alone.
        drop(unsafe { Box::from_raw(data) });
    })
}

/// The C side of a destructor callback.
///
/// # Safety
/// `data` comes from [`register_once`] and is not used again.
pub(crate) unsafe extern "system" fn run_once<H>(_object: H, data: *mut std::ffi::c_void) {
    // SAFETY: `register_once` made this box, and the driver calls back once.
    spawn(*unsafe { Box::from_raw(data.cast::<Once>()) });
}
