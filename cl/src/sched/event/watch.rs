//! Acting when an event reaches a stage, without trusting the driver to say so.
//!
//! PoCL 3.1 never calls back for a command whose dependency failed, and other drivers call back with
//! the wrong status. So a callback only wakes a thread, which asks for the status itself and also
//! looks at every watched event from time to time.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use cl_sys::*;

use super::raw::{ATTEMPTS, failed};
use super::{EventState, Progress, RawEvent};
use crate::base::error::Res;
use crate::base::sync::{lock, unique};
use crate::base::{fork, worker};
use crate::ffi::call;
use crate::types::version::Version;

const SWEEP: Duration = Duration::from_millis(20);

#[derive(Clone, Copy)]
pub(crate) enum Stage {
    Running = CL_RUNNING as isize,
    Complete = CL_COMPLETE as isize,
}

struct Watch {
    raw: RawEvent,
    /// For flushing. Without it the caller has flushed.
    event: Option<Arc<EventState>>,
    stage: Stage,
    refusals: u32,
    action: Box<dyn FnOnce(Res<()>) + Send>,
}

struct Watches {
    all: BTreeMap<usize, Watch>,
    /// The keys that a driver has called back for.
    rung: Vec<usize>,
    running: bool,
}

static WATCHES: Mutex<Watches> = Mutex::new(Watches {
    all: BTreeMap::new(),
    rung: Vec::new(),
    running: false,
});
static BELL: Condvar = Condvar::new();

impl EventState {
    /// Runs `action` on a worker thread once the command has reached `stage`, failed or been cancelled.
    pub(crate) fn watch(
        self: &Arc<Self>,
        stage: Stage,
        action: impl FnOnce(Res<()>) + Send + 'static,
    ) {
        self.watch_boxed(stage, Box::new(action));
    }

    fn watch_boxed(self: &Arc<Self>, stage: Stage, action: Box<dyn FnOnce(Res<()>) + Send>) {
        if let Some(late) = self.late() {
            // The outcome is set before the followers are taken, so none is missed.
            let mut followers = lock(&late.followers);
            if late.outcome.get().is_none() {
                let this = self.clone();
                return followers.push(Box::new(move || this.watch_boxed(stage, action)));
            }
        }
        match self.progress() {
            Progress::Issued(raw) => {
                // The sweep tries again.
                let _ = self.flush();
                let watch = Watch {
                    raw: raw.clone(),
                    event: Some(self.clone()),
                    stage,
                    refusals: 0,
                    action,
                };
                start(watch, self.context.support.version);
            }
            Progress::Failed(failure) => {
                let fault = failure.fault();
                worker::spawn(move || action(Err(fault)));
            }
            Progress::Held => unreachable!("an event with an outcome is not held"),
        }
    }
}

impl RawEvent {
    /// Runs `action` once all of `events`, which have been flushed, are over: at once if they are.
    pub(crate) fn after_all(mut events: Vec<Self>, version: Version, action: worker::Once) {
        events.retain(|event| !event.is_over());
        let Some(raw) = events.pop() else {
            return action();
        };
        let action = Box::new(move |_| Self::after_all(events, version, action));
        start(
            Watch {
                raw,
                event: None,
                stage: Stage::Complete,
                refusals: 0,
                action,
            },
            version,
        );
    }
}

fn start(watch: Watch, version: Version) {
    // The lock may be held by a thread that a forked child does not have.
    if fork::is_child() {
        return std::mem::forget(watch);
    }
    let (key, raw, stage) = (unique(), watch.raw.clone(), watch.stage);
    {
        let mut watches = lock(&WATCHES);
        if watches.all.is_empty() {
            BELL.notify_one();
        }
        watches.all.insert(key, watch);
        // If the system has no thread to give, the watch waits for the next attempt.
        watches.running = watches.running
            || std::thread::Builder::new()
                .name("cl-events".into())
                .spawn(observe)
                .is_ok();
    }
    let needed = match stage {
        Stage::Complete => Version::V1_1,
        Stage::Running => Version::V1_2,
    };
    if version >= needed && worker::require_may_wait().is_ok() {
        let key = std::ptr::without_provenance_mut(key);
        // The callback may run inside this call, so no lock is held. The sweep covers a failure.
        // SAFETY: the event is live, the driver has the call, and `ring` only uses `key` as a number.
        let _ = unsafe {
            call!(clSetEventCallback(
                raw.raw(),
                stage as cl_int,
                Some(ring),
                key
            ))
        };
    }
}

extern "system" fn ring(_: cl_event, _: cl_int, key: *mut c_void) {
    let mut watches = lock(&WATCHES);
    if watches.running {
        watches.rung.push(key.addr());
        BELL.notify_one();
    }
}

impl Watch {
    fn result(&mut self) -> Option<Res<()>> {
        let _ = self.event.as_deref().map(EventState::flush);
        let status = self.raw.status();
        self.refusals = if status.is_ok() { 0 } else { self.refusals + 1 };
        match status {
            Ok(status @ ..0) => Some(Err(failed(status))),
            Ok(status) => (status <= self.stage as cl_int).then(|| {
                let ended = self.event.as_deref().filter(|_| status == CL_COMPLETE);
                let verdict = ended.and_then(EventState::verdict);
                verdict.map_or(Ok(()), |failure| Err(failure.fault()))
            }),
            Err(fault) => (self.refusals >= ATTEMPTS).then_some(Err(fault)),
        }
    }
}

/// The body of the thread. It calls the driver with no lock held, as `ring` needs the lock.
fn observe() {
    let mut next_sweep = Instant::now() + SWEEP;
    // Watches whose callback came before their status changed.
    let mut early = Vec::new();
    let mut watches = lock(&WATCHES);
    loop {
        if watches.rung.is_empty() {
            let idle = watches.all.is_empty();
            let pause = match (idle, early.is_empty()) {
                (true, _) => worker::LINGER,
                (false, true) => next_sweep.saturating_duration_since(Instant::now()),
                (false, false) => Duration::from_micros(100),
            };
            let (guard, wait) = BELL
                .wait_timeout(watches, pause)
                .unwrap_or_else(PoisonError::into_inner);
            watches = guard;
            if idle && wait.timed_out() && watches.all.is_empty() {
                watches.running = false;
                return;
            }
        }
        let sweeping = Instant::now() >= next_sweep;
        let mut keys = std::mem::take(&mut watches.rung);
        keys.append(&mut early);
        if sweeping {
            keys = watches.all.keys().copied().collect();
        }
        let started = Instant::now();
        for key in keys {
            let Some(mut watch) = watches.all.remove(&key) else {
                continue;
            };
            drop(watches);
            let result = watch.result();
            watches = lock(&WATCHES);
            match result {
                // The event goes along, as dropping it may close a queue.
                Some(result) => worker::spawn(move || {
                    let Watch {
                        raw, event, action, ..
                    } = watch;
                    drop((raw, event));
                    action(result);
                }),
                None => {
                    watches.all.insert(key, watch);
                    early.extend((!sweeping).then_some(key));
                }
            }
        }
        if sweeping {
            // However many events there are, sweeping takes at most a tenth of the time.
            next_sweep = Instant::now() + SWEEP.max(started.elapsed() * 10);
        }
    }
}
