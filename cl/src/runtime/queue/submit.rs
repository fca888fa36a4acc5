//! The way in for every command.

use std::sync::{Arc, MutexGuard};

use super::Queue;
use super::scope::unrecordable;
use crate::base::error::{Res, fault};
use crate::sched::{Command, EnqueueArgs, EventState, Op, Role, Scheduler, Stage, Suspects, Touch};

impl Queue {
    /// Enqueues `op`, which touches exactly `touches`, without waiting for it.
    #[inline]
    pub(crate) fn submit<'a>(
        &self,
        op: &impl Op,
        touches: impl IntoIterator<Item = Touch<'a>, IntoIter: Clone>,
        role: Role,
    ) -> Res<()> {
        let touches = touches.into_iter();
        if op.payload().is_none()
            && role.borrows_its_memory()
            && let Some(_locked) = self.prepare_if_unordered(touches.clone())
        {
            // SAFETY: the lock is held, and `touches` borrows the memory, which is prepared.
            return unsafe { op.enqueue(&EnqueueArgs::bare(&self.state, false)) };
        }
        self.schedule(&[self.command(op, touches.collect(), role)], false)
            .map(drop)
    }

    /// As [`Self::submit`], and gives the command's event. Not for recordings.
    pub(crate) fn submit_with_event<'a>(
        &self,
        op: &dyn Op,
        touches: impl IntoIterator<Item = Touch<'a>>,
        role: Role,
    ) -> Res<Arc<EventState>> {
        let command = self.command(op, touches.into_iter().collect(), role);
        (self.schedule(&[command], true)?).ok_or_else(|| unrecordable("an event"))
    }

    /// Submits several commands, with no command of another thread between them.
    pub(crate) fn submit_together<'a>(
        &'a self,
        steps: impl Iterator<Item = (&'a dyn Op, Vec<Touch<'a>>, Role)>,
    ) -> Res<()> {
        let commands = steps.map(|(op, touches, role)| self.command(op, touches, role));
        self.schedule(&commands.collect::<Vec<_>>(), false)
            .map(drop)
    }

    /// Runs `op`, which may use borrowed host memory, and returns only when that use has ended.
    ///
    /// `op` must pass on [`EnqueueArgs::blocking`].
    #[inline]
    pub(crate) fn run(&self, op: &impl Op, touch: Touch<'_>, role: Role) -> Res<()> {
        match self.run_directly(op, &touch) {
            Some(result) => self.after_blocking(role, &result?),
            None => self.run_with_event(op, touch, role),
        }
    }

    /// As [`Self::run`], for an `op` that never blocks.
    pub(crate) fn run_with_event(&self, op: &dyn Op, touch: Touch<'_>, role: Role) -> Res<()> {
        let event = self.submit_with_event(op, [touch], role)?;
        event.complete()?;
        self.after_blocking(role, &event.suspects())
    }

    /// `None` if the transfer has to wait for an event instead. Otherwise it gives the launches that it followed.
    #[inline]
    fn run_directly(&self, op: &impl Op, touch: &Touch<'_>) -> Option<Res<Suspects>> {
        let context = &self.state.context;
        let mut scheduler = self
            .lock_if_unordered()
            .filter(|_| self.can_use(touch) && !context.user_waits.any())?;

        if !context.direct_transfers.is_alone() || !context.user_waits.open_waits().is_empty() {
            return None;
        }
        touch.prepare(&mut scheduler);
        let _under_way = context.direct_transfers.begin(&scheduler)?;
        let suspects = self.state.ledger.suspects();
        let _alone = context
            .quirks
            .blocking_transfer_hangs_in_company
            .then_some(scheduler);
        // SAFETY: it is a direct transfer, and `touch` borrows the memory, which is prepared.
        Some(unsafe { op.enqueue(&EnqueueArgs::bare(&self.state, true)) }.map(|()| suspects))
    }

    /// What a call that has waited for a command in this `role` reports of earlier ones.
    #[inline]
    pub(crate) fn after_blocking(&self, role: Role, suspects: &Suspects) -> Res<()> {
        match role.is_the_users() {
            true => suspects.report().and_then(|()| self.state.take_failure()),
            false => Ok(()),
        }
    }

    /// The scheduler's lock, if a command needs no event, no wait list and no holding back.
    #[inline(always)]
    pub(crate) fn lock_if_unordered(&self) -> Option<MutexGuard<'_, Scheduler>> {
        if self.scope.is_some() || self.state.observer.is_some() {
            return None;
        }
        (self.state.context.scheduler().ok()).filter(|scheduler| scheduler.has_nothing_to_order())
    }

    /// Whether there is nothing to refuse or to unmap before this use.
    #[inline(always)]
    pub(crate) fn can_use(&self, touch: &Touch<'_>) -> bool {
        let memory = touch.memory.tracking();
        memory.context == self.state.context.id && !memory.is_mapped() && !memory.is_restricted()
    }

    /// The scheduler's lock, if a command with these touches can go straight to the driver.
    #[inline]
    fn prepare_if_unordered<'a>(
        &self,
        touches: impl Iterator<Item = Touch<'a>> + Clone,
    ) -> Option<MutexGuard<'_, Scheduler>> {
        let mut scheduler = self.lock_if_unordered()?;
        touches.clone().all(|touch| self.can_use(&touch)).then(|| {
            touches.for_each(|touch| touch.prepare(&mut scheduler));
            scheduler
        })
    }

    fn command<'a>(&'a self, op: &'a dyn Op, touches: Vec<Touch<'a>>, role: Role) -> Command<'a> {
        let scope = self.scope.as_ref().filter(|_| role.is_the_users());
        let waits = scope.map_or(&[][..], |scope| &scope.waits);
        Command {
            op,
            touches,
            role,
            waits,
        }
    }

    /// The general case. Gives the last command's event if that is `wanted`.
    fn schedule(&self, commands: &[Command<'_>], wanted: bool) -> Res<Option<Arc<EventState>>> {
        for command in commands {
            command.require_context(&self.state.context)?;
            command.end_forgotten_mappings()?;
        }
        if self.is_recording() && commands.iter().all(|command| command.role.is_the_users()) {
            return commands
                .iter()
                .try_for_each(|command| self.add_to_recording(command, wanted))
                .map(|()| None);
        }

        let collectors = self.scope.as_ref().map_or(&[][..], |scope| &scope.events);
        let mut accepted = Vec::new();
        let result = self.state.context.scheduler()?.accept(
            &self.state,
            commands,
            |command| wanted || !collectors.is_empty() || command.op.payload().is_some(),
            |command, event| accepted.push((command.op.payload(), event)),
        );
        // Even after an error, the commands before it are under way and need their payloads.
        let mut last = None;
        for (payload, event) in accepted {
            for collector in collectors {
                let _ = collector.add(Arc::clone(&event));
            }
            if let Some(payload) = payload {
                event.watch(Stage::Complete, move |_| drop(payload));
            }
            last = Some(event);
        }
        self.state.ledger.trim();
        result.map(|()| last)
    }

    fn add_to_recording(&self, command: &Command<'_>, wants_event: bool) -> Res<()> {
        if !command.waits.is_empty() {
            return Err(unrecordable("a wait list"));
        }
        let role = command.role.when_recorded().map_err(unrecordable)?;
        if wants_event {
            return Err(unrecordable("an event"));
        }
        let mut step = command.keep();
        step.role = role;
        let recording = self
            .scope
            .as_ref()
            .and_then(|scope| scope.recording.as_ref());
        match recording.is_some_and(|recording| recording.add(step).is_ok()) {
            true => Ok(()),
            false => Err(fault!(
                InvalidInput,
                "this queue belongs to a recording that has ended"
            )),
        }
    }
}
