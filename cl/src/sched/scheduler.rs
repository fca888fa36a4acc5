//! Giving commands to the driver in order, or holding them back.

use std::collections::BTreeMap;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use cl_sys::*;

use super::held::{Claims, Held};
use super::history::Use;
use super::{
    Command, EnqueueArgs, EventState, Failure, History, KeptCommand, Ledger, Outcome, Progress,
    QueueState, RawEvent, Suspects, Touch, fence,
};
use crate::base::error::{Res, fault};
use crate::base::sync::{lock, unique};
use crate::ffi::{Owned, call, list};

/// A context's queues and held commands.
#[derive(Default)]
pub(crate) struct Scheduler {
    /// By identity.
    queues: BTreeMap<usize, LiveQueue>,
    /// Whether there is exactly one queue, and it is in order.
    solo: bool,
    /// Ends when the commands end that were enqueued with no history kept.
    baseline: Option<RawEvent>,
    /// The checked launches among those commands, and those of the queues that have closed.
    untracked: Suspects,
    held: Held<HeldCommand>,
}

/// What the scheduler knows of a queue. It cannot own one, as a queue owns its context.
struct LiveQueue {
    raw: cl_command_queue,
    in_order: bool,
    /// Whether it has commands that the driver may be sitting on.
    unflushed: bool,
    has_wait_lists: bool,
    polled: bool,
    ledger: Arc<Ledger>,
}

// SAFETY: a queue handle belongs to no thread, and `QueueState` removes the entry before releasing it.
unsafe impl Send for LiveQueue {}

impl LiveQueue {
    /// An event that ends after everything on the queue.
    fn mark(&self) -> Res<RawEvent> {
        // SAFETY: the queue is live, and the flag is its own.
        unsafe { RawEvent::marker(self.raw, self.has_wait_lists, self.polled) }
    }
}

struct HeldCommand {
    queue: Arc<QueueState>,
    command: KeptCommand,
    event: Option<Arc<EventState>>,
}

impl Scheduler {
    /// Admits a new queue. Its commands will follow those that left no history.
    pub(super) fn add_queue(&mut self, queue: &QueueState) -> Res<()> {
        if self.solo {
            queue.context.direct_transfers.wait(self);
            self.baseline = self.mark_all()?.pop();
            (self.queues.values()).for_each(|only| self.untracked.merge(&only.ledger.suspects()));
        }
        self.baseline.take_if(|event| event.is_over());
        let (raw, has_wait_lists) = (queue.raw(), queue.has_wait_lists());
        if let Some(baseline) = &self.baseline {
            // SAFETY: the queue and the event are live, and of one context.
            unsafe { fence::barrier(has_wait_lists, raw, &[baseline.raw()], ptr::null_mut())? };
        }
        let live = LiveQueue {
            raw,
            in_order: queue.in_order,
            unflushed: true,
            has_wait_lists,
            polled: queue.polled,
            ledger: Arc::clone(&queue.ledger),
        };
        queue.ledger.inherit(&self.untracked);
        self.queues.insert(queue.id, live);
        self.count_queues();
        Ok(())
    }

    /// Forgets a queue that has finished.
    pub(super) fn remove_queue(&mut self, id: usize) {
        if let Some(closed) = self.queues.remove(&id) {
            let before = std::mem::replace(&mut self.untracked, closed.ledger.suspects());
            self.untracked.merge(&before);
        }
        self.count_queues();
        if self.queues.is_empty() {
            self.baseline = None;
        }
    }

    fn count_queues(&mut self) {
        self.solo = self.queues.len() == 1 && self.queues.values().all(|queue| queue.in_order);
        if self.solo {
            for only in self.queues.values_mut() {
                // It does not report its commands, so assume that there always are some.
                only.unflushed = true;
                // Nor does it look at any history.
                only.ledger.inherit(&self.untracked);
            }
        }
    }

    /// Whether a command with no wait list can go straight to the driver, with no event.
    #[inline]
    pub(crate) fn has_nothing_to_order(&self) -> bool {
        self.solo && self.held.is_empty()
    }

    /// Events that end only after every command that the driver has.
    pub(super) fn mark_all(&mut self) -> Res<Vec<RawEvent>> {
        self.queues.values().map(LiveQueue::mark).collect()
    }

    /// Nothing has to start before its queue is flushed, and waiting flushes only one's own.
    fn flush(&mut self, id: usize) -> Res<()> {
        if let Some(queue) = self.queues.get_mut(&id).filter(|queue| queue.unflushed) {
            // SAFETY: the queue is live.
            unsafe { call!(clFlush(queue.raw))? };
            queue.unflushed = self.solo;
        }
        Ok(())
    }

    /// Events that end only after every command that was enqueued with this history's memory.
    pub(crate) fn last_uses(&mut self, history: &History) -> Res<Vec<RawEvent>> {
        if self.solo {
            return self.mark_all();
        }
        let mut events = Vec::from_iter(self.baseline.clone());
        for past in history.all() {
            self.flush(past.queue)?;
            events.push(past.event.clone());
        }
        Ok(events)
    }

    /// Enqueues or holds `commands`, with no other command between them.
    ///
    /// Each that is accepted goes to `accepted` with its event, if it `wants_event`.
    pub(crate) fn accept(
        &mut self,
        queue: &Arc<QueueState>,
        commands: &[Command<'_>],
        wants_event: impl Fn(&Command<'_>) -> bool,
        mut accepted: impl FnMut(&Command<'_>, Arc<EventState>),
    ) -> Res<()> {
        for command in commands {
            command.require_unmapped()?;
            command.require_reachable(&queue.device)?;
        }
        if commands.len() > 1 {
            queue.context.direct_transfers.wait(self);
        }
        for command in commands {
            if let Some(event) = self.accept_one(queue, command, wants_event(command))? {
                accepted(command, event);
            }
        }
        Ok(())
    }

    fn accept_one(
        &mut self,
        queue: &Arc<QueueState>,
        command: &Command<'_>,
        wanted: bool,
    ) -> Res<Option<Arc<EventState>>> {
        if let Some(failure) = command.failed_dependency() {
            return Err(failure.observe());
        }
        let unset = command
            .waits
            .iter()
            .filter(|wait| matches!(wait.progress(), Progress::Held));
        let unset: Vec<usize> = unset.map(|wait| wait.id()).collect();
        let is_held = !unset.is_empty()
            || (!self.held.is_empty()
                && command.role.is_the_users()
                && self.held.blocks(&claims(queue, command)));
        if !is_held {
            let raw = self.issue(queue, command, wanted)?.filter(|_| wanted);
            return Ok(
                raw.map(|raw| EventState::of_command(queue, Some(raw), command.op.verdict()))
            );
        }
        let event = wanted.then(|| EventState::of_command(queue, None, command.op.verdict()));
        let held = HeldCommand {
            queue: Arc::clone(queue),
            command: command.keep(),
            event: event.clone(),
        };
        queue.held.fetch_add(1, Relaxed);
        self.held.push(held, claims(queue, command), &unset);
        Ok(event)
    }

    /// The events that `command` has to wait for, and the checked launches behind those and behind
    /// the ones that have ended. None of its own waits may be held.
    fn wait_list(
        &mut self,
        queue: &QueueState,
        command: &Command<'_>,
    ) -> Res<(Vec<RawEvent>, Suspects)> {
        let mut suspects = Suspects::default();
        // Each with the identity of its queue.
        let mut waits = Vec::<(Option<usize>, RawEvent)>::new();
        for wait in command.waits {
            if let Progress::Issued(event) = wait.progress() {
                suspects.merge(event.trail().suspects());
                // PoCL 3.1 hangs on an event that has already failed, and PoCL 7.1 ignores it.
                match event.status()? {
                    ..0 => {
                        return Err(fault!(
                            Execution,
                            "an event that this command waits for has failed"
                        ));
                    }
                    // An empty wait list would make a fence wait for its whole queue.
                    CL_COMPLETE if !command.role.is_fence() => {}
                    status => {
                        if status > CL_COMPLETE && wait.queue.is_none() {
                            queue.context.user_waits.add_foreign_event(event);
                        }
                        waits.push((wait.queue.as_ref().map(|queue| queue.id), event.clone()));
                    }
                }
            }
        }
        for touch in command.touches.iter().filter(|_| !self.solo) {
            let mut answered = Ok(());
            lock(&touch.memory.tracking().history).visit_conflicts(&touch.usage, |past| {
                if queue.in_order && past.queue == queue.id {
                    return true;
                }
                suspects.merge(past.event.trail().suspects());
                let status = past
                    .event
                    .status()
                    .inspect_err(|fault| answered = Err(fault.clone()));
                // A command that failed is over too, and must not take later ones with it.
                let is_pending = !matches!(status, Ok(..=CL_COMPLETE));
                waits.extend(is_pending.then(|| (Some(past.queue), past.event.clone())));
                is_pending || past.may_have_faults()
            });
            answered?;
        }
        waits.sort_by_key(|(_, event)| event.raw());
        waits.dedup_by_key(|(_, event)| event.raw());
        for other in waits
            .iter()
            .filter_map(|(id, _)| id.filter(|id| *id != queue.id))
        {
            self.flush(other)?;
        }
        Ok((
            waits.into_iter().map(|(_, event)| event).collect(),
            suspects,
        ))
    }

    /// Gives `command` to the driver. There is an event if one is `wanted`, and perhaps otherwise.
    fn issue(
        &mut self,
        queue: &QueueState,
        command: &Command<'_>,
        wanted: bool,
    ) -> Res<Option<RawEvent>> {
        if command.role.excludes_direct_transfers() {
            queue.context.direct_transfers.wait(self);
        }
        for touch in &command.touches {
            touch.prepare(self);
            if touch.usage.write && !command.role.borrows_its_memory() {
                touch
                    .memory
                    .tracking()
                    .replayed_writes
                    .fetch_add(1, Relaxed);
            }
        }
        let (events, suspects) = self.wait_list(queue, command)?;
        let waits: Vec<cl_event> = events.iter().map(RawEvent::raw).collect();
        let tracked = !self.solo && !command.touches.is_empty();
        let mut raw = ptr::null_mut();
        let mut at = EnqueueArgs {
            count: waits.len() as cl_uint,
            waits: list(&waits),
            ..EnqueueArgs::bare(queue, false)
        };
        // With several queues, another may follow this launch and not the next, so it gets a read of its own.
        let is_watched = command.op.has_fault_record() && !self.solo;
        if wanted
            || tracked
            || is_watched
            || command.role.may_never_end()
            || queue.observer.is_some()
        {
            at.event = &raw mut raw;
            queue.ledger.seal();
        }
        if let Some(live) = self.queues.get_mut(&queue.id) {
            live.unflushed = true;
        }
        // SAFETY: `&mut self` is the context's lock, and `command` and `events` hold what is used.
        unsafe { command.op.enqueue(&at)? };
        // SAFETY: the event is the command's, and live.
        let readback = (!at.event.is_null())
            .then(|| unsafe { queue.ledger.read_records(raw) })
            .flatten();
        let strand = if queue.in_order { queue.id } else { unique() };
        let follows_queue = queue.in_order || (command.role.is_fence() && waits.is_empty());
        let place = (follows_queue, command.role.blocks_its_queue());
        let trail = queue.ledger.enter(suspects, place, strand, readback);
        if at.event.is_null() {
            return Ok(None);
        }
        if raw.is_null() {
            // With no event, only this ends the use of host memory.
            let _ = queue.finish();
            return Err(fault!(
                Driver,
                "the driver accepted `{}` but gave no event",
                command.op.name()
            ));
        }
        // SAFETY: the call gave us this reference.
        let event = RawEvent::with_trail(unsafe { Owned::adopt(raw) }, queue.polled, trail);
        if command.role.may_never_end() {
            queue.context.user_waits.add_open_wait(&event);
        }
        if let Some(observer) = &queue.observer {
            observer(command.op.name(), &event);
        }
        for touch in command.touches.iter().filter(|_| tracked) {
            let new = Use {
                queue: queue.id,
                event: event.clone(),
            };
            lock(&touch.memory.tracking().history).add(&touch.usage, strand, new);
        }
        Ok(Some(event))
    }

    fn resolve(&mut self, event: &EventState, outcome: Outcome) {
        self.held
            .resolve(event.id(), matches!(outcome, Outcome::Failed(_)));
        event.resolve(outcome);
    }

    /// Enqueues or cancels a command whose turn has come.
    fn settle(
        &mut self,
        HeldCommand {
            queue,
            command,
            event,
        }: &HeldCommand,
    ) {
        let command = command.borrowed();
        let issued = match command.failed_dependency() {
            Some(failure) => Err(failure),
            None => (self.issue(queue, &command, event.is_some())).map_err(Failure::new),
        };
        let outcome = match issued {
            Ok(raw) => raw.map(Outcome::Issued),
            Err(failure) => {
                queue.report(&failure);
                Some(Outcome::Failed(failure))
            }
        };
        if let (Some(event), Some(outcome)) = (event, outcome) {
            self.resolve(event, outcome);
        }
        queue.held.fetch_sub(1, Relaxed);
    }
}

fn claims(queue: &QueueState, command: &Command<'_>) -> Claims {
    let claim = |Touch { memory, usage }: &Touch<'_>| {
        (memory.tracking().id, usage.write, usage.bytes.clone())
    };
    Claims {
        queue: queue.id,
        follows_queue: queue.in_order || (command.role.is_fence() && command.waits.is_empty()),
        is_barrier: command.role.blocks_its_queue(),
        memory: command.touches.iter().map(claim).collect(),
    }
}

/// Gives a user event its outcome, and enqueues or cancels what was held back for it.
pub(crate) fn release(user_event: &EventState, outcome: Outcome) -> Res<()> {
    // Declared first to be dropped last: it may hold the last reference to a queue or to memory.
    let mut settled = Vec::new();
    {
        let mut scheduler = user_event.context.scheduler()?;
        scheduler.resolve(user_event, outcome);
        while let Some(held) = scheduler.held.pop() {
            scheduler.settle(&held);
            settled.push(held);
        }
        for held in &settled {
            // Whoever waits for the command flushes again, and hears of a failure then.
            let _ = scheduler.flush(held.queue.id);
        }
    }
    user_event.notify();
    let events = settled.iter().filter_map(|held| held.event.as_deref());
    events.for_each(EventState::notify);
    Ok(())
}
