//! Commands that wait on the host until the user events that they depend on are set.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::{Command, KeptOp, Order, Role, Touch};
use crate::context::Context;
use crate::error::Res;
use crate::event::{Event, Failure, Outcome, Progress};
use crate::queue::Core;

pub(super) struct Held {
    core: Arc<Core>,
    op: KeptOp,
    touches: Vec<Touch>,
    waits: Vec<Event>,
    role: Role,
    event: Option<Event>,
}

impl Held {
    fn command(&self) -> Command<'_> {
        let Self {
            core,
            op,
            touches,
            waits,
            role,
            ..
        } = self;
        Command {
            core,
            op: &**op,
            touches,
            waits,
            role: *role,
        }
    }
}

impl Command<'_> {
    /// Why the command can never run.
    pub(super) fn doom(&self) -> Option<Arc<Failure>> {
        self.waits.iter().find_map(|wait| match wait.progress() {
            Progress::Failed(failure) => Some(Arc::clone(failure)),
            _ => None,
        })
    }

    /// Whether the command has to wait for a user event, or for one of the `earlier` commands.
    pub(super) fn is_blocked(&self, earlier: &[Held]) -> bool {
        let follows_all =
            matches!(self.role, Role::Marker | Role::Barrier) && self.waits.is_empty();
        let follows = |held: &Held| {
            let by_queue = self.core.in_order || follows_all || held.role == Role::Barrier;
            (by_queue && held.core.id == self.core.id)
                || held
                    .touches
                    .iter()
                    .any(|a| self.touches.iter().any(|b| a.conflicts(b)))
        };
        self.role != Role::Upkeep
            && (self
                .waits
                .iter()
                .any(|wait| matches!(wait.progress(), Progress::Held))
                || earlier.iter().rev().any(follows))
    }
}

impl Order {
    pub(super) fn hold(&mut self, core: &Arc<Core>, command: &Command<'_>, event: Option<Event>) {
        core.held.fetch_add(1, Relaxed);
        self.held.push(Held {
            core: Arc::clone(core),
            op: command.op.keep(),
            touches: command.touches.to_vec(),
            waits: command.waits.to_vec(),
            role: command.role,
            event,
        });
    }

    fn settle(&mut self, held: &Held) {
        let command = held.command();
        let issued = match command.doom() {
            Some(failure) => Err(failure),
            None => self
                .issue(&command, held.event.is_some())
                .map_err(Failure::new),
        };
        let outcome = match issued {
            Ok(event) => event.map(Outcome::Issued),
            Err(failure) => {
                held.core.report(&failure);
                Some(Outcome::Failed(failure))
            }
        };
        if let (Some(event), Some(outcome)) = (&held.event, outcome) {
            event.resolve(outcome);
        }
        held.core.held.fetch_sub(1, Relaxed);
    }
}

/// Gives a user event its outcome, and enqueues or cancels what was held back for it.
pub(crate) fn release(context: &Context, user_event: &Event, outcome: Outcome) -> Res<()> {
    // Declared first to be dropped last: it may hold the last reference to a queue or to memory.
    let mut settled = Vec::new();
    {
        let mut order = context.order()?;
        user_event.resolve(outcome);
        for held in std::mem::take(&mut order.held) {
            let command = held.command();
            // A cancelled barrier stays in place until its turn, as others count on it.
            if command.is_blocked(&order.held)
                && (held.role == Role::Barrier || command.doom().is_none())
            {
                order.held.push(held);
            } else {
                order.settle(&held);
                settled.push(held);
            }
        }
        for held in &settled {
            // Whoever waits for the command flushes again, and hears of a failure then.
            let _ = order.flush(held.core.id);
        }
    }
    user_event.notify();
    settled
        .iter()
        .filter_map(|held| held.event.as_ref())
        .for_each(Event::notify);
    Ok(())
}
