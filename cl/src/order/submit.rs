//! The way in for every command.

use std::ptr;

use cl_sys::*;

use super::{Command, Guard, Op, Order, Role, Slot, Touch, TouchRef};
use crate::error::{Fault, Res, fault};
use crate::event::{Event, Stage};
use crate::memory::Memory;
use crate::queue::Queue;

impl Queue {
    /// Enqueues `op`, which touches exactly `touches`, without waiting for it.
    #[inline]
    pub(crate) fn submit<'a>(
        &self,
        op: &impl Op,
        touches: impl IntoIterator<Item = TouchRef<'a>, IntoIter: Clone>,
        role: Role,
    ) -> Res<()> {
        let touches = touches.into_iter();
        if op.payload().is_none()
            && let Some(_order) = self.lock_if_unordered()
            && touches.clone().all(|touch| self.is_ready(touch.memory))
        {
            // SAFETY: the lock is held, and `touches` borrows the memory.
            return unsafe { op.enqueue(&self.bare_slot(false)) };
        }
        self.schedule(
            op,
            &touches.map(TouchRef::keep).collect::<Vec<_>>(),
            role,
            false,
        )
        .map(drop)
    }

    /// As [`Self::submit`], and gives the command's event. Not for recordings.
    pub(crate) fn submit_with_event<'a>(
        &self,
        op: &dyn Op,
        touches: impl IntoIterator<Item = TouchRef<'a>>,
        role: Role,
    ) -> Res<Event> {
        let touches: Vec<Touch> = touches.into_iter().map(TouchRef::keep).collect();
        self.schedule(op, &touches, role, true)?
            .ok_or_else(|| unrecordable("an event"))
    }

    /// Runs `op`, which may use borrowed host memory, and returns only when that use has ended.
    ///
    /// `op` must pass on [`Slot::blocking`].
    #[inline]
    pub(crate) fn run(&self, op: &impl Op, touch: TouchRef<'_>, role: Role) -> Res<()> {
        // The driver's own blocking call needs no event, but cannot be made under the lock. That is
        // safe when no other part of the memory can be in another thread's hands.
        let direct = touch.usage.bytes.len() == touch.memory.size
            && self
                .lock_if_unordered()
                .is_some_and(|_order| self.is_ready(touch.memory));
        if direct {
            // SAFETY: the call blocks, and `touch` borrows the memory.
            unsafe { op.enqueue(&self.bare_slot(true))? };
        } else {
            self.submit_with_event(op, [touch], role)?.complete()?;
        }
        if role == Role::Upkeep {
            Ok(())
        } else {
            self.core().take_failure()
        }
    }

    /// The context's lock, if a command needs no event, no wait list and no holding back.
    #[inline(always)]
    pub(crate) fn lock_if_unordered(&self) -> Option<Guard<'_, Order>> {
        if self.scope().is_some() || self.core().track.is_some() {
            return None;
        }
        self.owner()
            .order()
            .ok()
            .filter(|order| order.solo && order.held.is_empty())
    }

    /// Whether a command may use `memory` with no more ado.
    #[inline(always)]
    pub(crate) fn is_ready(&self, memory: &Memory) -> bool {
        memory.context.is(self.owner()) && !memory.is_mapped()
    }

    /// A slot with no wait list and no event.
    #[inline(always)]
    pub(crate) fn bare_slot(&self, blocking: bool) -> Slot<'_> {
        let blocking = cl_bool::from(blocking);
        let core = self.core();
        Slot {
            core,
            queue: core.raw(),
            blocking,
            count: 0,
            waits: ptr::null(),
            event: ptr::null_mut(),
        }
    }

    /// The general case. The event is there if `wanted`, unless the command was only recorded.
    fn schedule(
        &self,
        op: &dyn Op,
        touches: &[Touch],
        role: Role,
        wanted: bool,
    ) -> Res<Option<Event>> {
        let (core, context) = (self.core(), self.owner());
        let scope = self.scope();
        let waits = scope
            .filter(|_| role != Role::Upkeep)
            .map_or(&[][..], |scope| &scope.waits);
        for wait in waits {
            context.require_same(wait.owner(), "an event in the wait list")?;
        }
        for touch in touches {
            context
                .require_same(&touch.memory.context, "the memory")
                .map_err(|fault| fault.about(format_args!("`{}` on this queue", op.name())))?;
        }
        if let Some(recording) = scope.and_then(|scope| scope.recording.as_ref())
            && role != Role::Upkeep
        {
            return match role {
                _ if !waits.is_empty() => Err(unrecordable("a wait list")),
                Role::Host | Role::Map => Err(unrecordable("a transfer between host and device")),
                _ if wanted => Err(unrecordable("an event")),
                _ => recording
                    .add(op.keep(), touches.to_vec(), role)
                    .map(|()| None),
            };
        }
        if !matches!(role, Role::Upkeep | Role::Replay | Role::Map) {
            for touch in touches {
                touch.memory.unmap_abandoned(&touch.usage.bytes)?;
            }
        }

        let payload = op.payload();
        let sinks = scope.map_or(&[][..], |scope| &scope.sinks);
        let wanted = wanted || payload.is_some() || !sinks.is_empty();
        let command = Command {
            core,
            op,
            touches,
            waits,
            role,
        };
        let event = {
            let mut order = context.order()?;
            if !matches!(role, Role::Upkeep | Role::Map)
                && touches.iter().any(|t| t.memory.is_mapped())
            {
                return Err(fault!(
                    InvalidInput,
                    "`{}` uses memory that is mapped, wholly or in part: drop the mapping first",
                    op.name()
                ));
            }
            if let Some(failure) = command.doom() {
                return Err(failure.observe());
            }
            if command.is_blocked(&order.held) {
                let event = wanted.then(|| Event::held(context, Some(core)));
                order.hold(core, &command, event.clone());
                event
            } else {
                order
                    .issue(&command, wanted)?
                    .filter(|_| wanted)
                    .map(|raw| Event::issued(core, raw))
            }
        };

        if let Some(event) = &event {
            event.expect(op.verdict());
            sinks.iter().for_each(|sink| sink.add(event));
            if let Some(payload) = payload {
                event.watch(Stage::Complete, move |_| drop(payload));
            }
        }
        Ok(event)
    }
}

fn unrecordable(what: &str) -> Fault {
    fault!(InvalidInput, "{what} cannot be part of a command buffer")
}
