//! The scheduler: commands that touch the same memory run in program order, on any mix of queues.
//!
//! Every command passes through [`Queue::submit`](crate::Queue::submit) under its context's lock.
//!
//! - While a context has a single in-order queue, the queue itself is the order, and nothing is
//!   recorded.
//! - Otherwise each command gets an event, each allocation remembers its [`History`], and a
//!   command's wait list is what it conflicts with.
//! - A command that depends on an unset user event is held back on the host ([`held`]). Drivers
//!   disagree on what happens when such an event fails, and some hang. This way everything that a
//!   driver has been given ends by itself.

mod held;
mod history;
mod lock;
mod op;
mod submit;

use std::ptr;

use cl_sys::*;

use self::held::Held;
pub(crate) use self::held::release;
pub(crate) use self::history::History;
use self::history::Use;
pub(crate) use self::lock::{Guard, Lock};
pub(crate) use self::op::*;
use crate::error::{Res, fault};
use crate::event::{Event, Progress, RawEvent};
use crate::ffi::{Owned, call, list};
use crate::queue::{Core, fence};
use crate::sync::lock;

/// A context's queues and held commands.
#[derive(Default)]
pub(crate) struct Order {
    lanes: Vec<Lane>,
    /// Whether there is exactly one queue, and it is in order.
    solo: bool,
    /// Ends when the commands end that were enqueued with no history kept.
    baseline: Option<RawEvent>,
    /// In program order.
    held: Vec<Held>,
}

/// What the scheduler knows of a live queue.
struct Lane {
    id: usize,
    raw: cl_command_queue,
    in_order: bool,
    /// Whether it has commands that the driver may be sitting on.
    unflushed: bool,
    has_wait_lists: bool,
}

// SAFETY: a queue handle belongs to no thread, and its `Core` removes the lane before releasing it.
unsafe impl Send for Lane {}

/// A command with all that decides when it may run.
struct Command<'a> {
    core: &'a Core,
    op: &'a dyn Op,
    touches: &'a [Touch],
    waits: &'a [Event],
    role: Role,
}

impl Order {
    /// Admits a new queue. Its commands will follow those that left no history.
    pub(crate) fn add_queue(&mut self, core: &Core) -> Res<()> {
        if self.solo {
            self.baseline = Some(self.mark_solo()?);
        }
        if let Some(baseline) = self.baseline.take_if(|event| event.is_over()) {
            drop(baseline);
        }
        if let Some(baseline) = &self.baseline {
            let waits = [baseline.raw()];
            // SAFETY: the queue and the event are live, and of one context.
            unsafe {
                fence(
                    Role::Barrier,
                    core.has_wait_lists(),
                    core.raw(),
                    &waits,
                    ptr::null_mut(),
                )?
            };
        }
        self.lanes.push(Lane {
            id: core.id,
            raw: core.raw(),
            in_order: core.in_order,
            unflushed: false,
            has_wait_lists: core.has_wait_lists(),
        });
        self.count_lanes();
        Ok(())
    }

    /// Forgets a queue that has finished.
    pub(crate) fn remove_queue(&mut self, id: usize) {
        self.lanes.retain(|lane| lane.id != id);
        self.count_lanes();
        if self.lanes.is_empty() {
            self.baseline = None;
        }
    }

    fn count_lanes(&mut self) {
        self.solo = matches!(self.lanes[..], [Lane { in_order: true, .. }]);
        // The only queue did not report its commands, so assume that there are some.
        self.lanes.iter_mut().for_each(|lane| lane.unflushed = true);
    }

    /// An event that ends after everything on the only queue.
    fn mark_solo(&mut self) -> Res<RawEvent> {
        Self::mark(&self.lanes[0])
    }

    /// Events that end only after every command that the driver has.
    pub(crate) fn mark_all(&mut self) -> Res<Vec<RawEvent>> {
        self.lanes.iter().map(Self::mark).collect()
    }

    fn mark(lane: &Lane) -> Res<RawEvent> {
        // SAFETY: a lane's queue is live, and the flag is its own.
        unsafe { RawEvent::marker(lane.raw, lane.has_wait_lists) }
    }

    /// Nothing has to start before its queue is flushed, and waiting flushes only one's own.
    fn flush(&mut self, id: usize) -> Res<()> {
        if let Some(lane) = self
            .lanes
            .iter_mut()
            .find(|lane| lane.id == id && lane.unflushed)
        {
            // SAFETY: a lane's queue is live.
            unsafe { call!(clFlush(lane.raw))? };
            lane.unflushed = self.solo;
        }
        Ok(())
    }

    /// Events that end only after every command that was enqueued with this history's memory.
    pub(crate) fn last_uses(&mut self, history: &History) -> Res<Vec<RawEvent>> {
        if self.solo {
            return Ok(vec![self.mark_solo()?]);
        }
        let mut events = Vec::from_iter(self.baseline.clone());
        for past in history.uses() {
            self.flush(past.queue)?;
            events.push(past.event.clone());
        }
        Ok(events)
    }

    /// The events that `command` has to wait for. None of its own waits may be held.
    fn wait_list(&mut self, command: &Command<'_>) -> Res<Vec<RawEvent>> {
        let core = command.core;
        let mut events = Vec::new();
        for wait in command.waits {
            if let Progress::Issued(event) = wait.progress() {
                // PoCL 3.1 hangs on an event that has already failed, and PoCL 7.1 ignores it.
                if event.status()? < 0 {
                    return Err(fault!(
                        Execution,
                        "an event that this command waits for has failed"
                    ));
                }
                if let Some(id) = wait.queue_id().filter(|id| *id != core.id) {
                    self.flush(id)?;
                }
                events.push(event.clone());
            }
        }
        if self.solo {
            return Ok(events);
        }
        for touch in command.touches {
            for past in lock(&touch.memory.history).uses() {
                let implied = core.in_order && past.queue == core.id;
                // A command that failed is over too, and must not take later ones with it.
                if !implied
                    && past.usage.conflicts(&touch.usage)
                    && !events.iter().any(|known| known.raw() == past.event.raw())
                    && past.event.status()? > CL_COMPLETE
                {
                    if past.queue != core.id {
                        self.flush(past.queue)?;
                    }
                    events.push(past.event.clone());
                }
            }
        }
        Ok(events)
    }

    /// Gives `command` to the driver. There is an event if one is `wanted`, and perhaps otherwise.
    fn issue(&mut self, command: &Command<'_>, wanted: bool) -> Res<Option<RawEvent>> {
        let core = command.core;
        let events = self.wait_list(command)?;
        let waits: Vec<cl_event> = events.iter().map(RawEvent::raw).collect();
        let tracked = !self.solo && !command.touches.is_empty();
        let mut raw = ptr::null_mut();
        let slot = Slot {
            core,
            queue: core.raw(),
            blocking: CL_FALSE,
            count: waits.len() as cl_uint,
            waits: list(&waits),
            event: if wanted || tracked || core.track.is_some() {
                &raw mut raw
            } else {
                ptr::null_mut()
            },
        };
        // SAFETY: `&mut self` is the context's lock, and `command` and `events` hold what is used.
        unsafe { command.op.enqueue(&slot)? };
        if let Some(lane) = self.lanes.iter_mut().find(|lane| lane.id == core.id) {
            lane.unflushed = true;
        }
        if slot.event.is_null() {
            return Ok(None);
        }
        if raw.is_null() {
            // SAFETY: the queue is live. With no event, only this ends the use of host memory.
            let _ = unsafe { call!(clFinish(core.raw())) };
            return Err(fault!(
                Driver,
                "the driver accepted `{}` but gave no event",
                command.op.name()
            ));
        }
        // SAFETY: the call gave us this reference.
        let event = RawEvent::new(unsafe { Owned::adopt(raw) });
        if let Some(track) = &core.track {
            track.note(command.op.name(), &event);
        }
        if tracked {
            for touch in command.touches {
                let new = Use {
                    usage: touch.usage.clone(),
                    queue: core.id,
                    event: event.clone(),
                };
                lock(&touch.memory.history).add(new, core.in_order);
            }
        }
        Ok(Some(event))
    }
}
