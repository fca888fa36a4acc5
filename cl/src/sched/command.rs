//! A command with all that decides when it may run, and memory as the scheduler sees it.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use super::{ContextState, EventState, Failure, History, KeptOp, Op, Progress, Role, Scheduler};
use crate::base::error::{Res, fault};
use crate::base::sync::unique;
use crate::device::Device;

/// An allocation that commands use.
pub(crate) trait Resource: Send + Sync {
    fn tracking(&self) -> &Tracking;

    /// Unmaps what is known to have no guard any more, and all that overlaps `borrowed`.
    fn end_forgotten_mappings(&self, borrowed: &Range<usize>) -> Res<()>;

    /// Gets the driver's objects ready for a command that is about to be enqueued.
    fn prepare(&self, usage: &Usage, scheduler: &mut Scheduler);

    /// A further owner.
    fn keep(&self) -> Box<dyn Resource>;
}

/// What the scheduler keeps in each allocation.
pub(crate) struct Tracking {
    pub id: usize,
    /// The identity of its context.
    pub context: usize,
    /// Whether any part of it is mapped.
    pub mapped: AtomicBool,
    pub history: Mutex<History>,
    /// How many commands have written it with no borrow of it.
    pub replayed_writes: AtomicUsize,
    restriction: OnceLock<Restriction>,
}

/// What keeps some of a context's commands from using an allocation.
struct Restriction {
    /// The one device that has it.
    device: Option<Device>,
    /// False while another API has it.
    is_acquired: AtomicBool,
}

impl Tracking {
    pub(crate) fn new(context: &ContextState) -> Self {
        Self {
            id: unique(),
            context: context.id,
            mapped: false.into(),
            history: Mutex::default(),
            replayed_writes: 0.into(),
            restriction: OnceLock::new(),
        }
    }

    /// For a new allocation.
    pub(crate) fn restrict(&self, device: Option<&Device>, is_acquired: bool) {
        let (device, is_acquired) = (device.cloned(), is_acquired.into());
        let _ = self.restriction.set(Restriction {
            device,
            is_acquired,
        });
    }

    #[inline]
    pub(crate) fn is_restricted(&self) -> bool {
        self.restriction.get().is_some()
    }

    /// Comes after the command that acquires it is submitted, and before the one that releases it is.
    #[cfg(feature = "sharing")]
    pub(crate) fn set_acquired(&self, is_acquired: bool) {
        if let Some(restriction) = self.restriction.get() {
            restriction
                .is_acquired
                .store(is_acquired, Ordering::Release);
        }
    }

    #[inline]
    pub(crate) fn is_mapped(&self) -> bool {
        self.mapped.load(Ordering::Acquire)
    }
}

/// How a command uses one allocation.
#[derive(Clone, Debug)]
pub(crate) struct Usage {
    /// The bytes whose contents matter to it. They decide what it is held behind.
    pub bytes: Range<usize>,
    pub write: bool,
    /// Whether the driver knows that it uses no more than `bytes`: through a sub-buffer, or in SVM.
    pub isolated: bool,
}

impl Usage {
    /// The bytes that it occupies in the driver, which moves whole objects between devices. So OpenCL
    /// allows nothing beside a write to an object, whatever their ranges.
    pub(super) fn extent(&self) -> Range<usize> {
        match self.isolated {
            true => self.bytes.clone(),
            false => 0..usize::MAX,
        }
    }
}

/// A command's use of memory.
#[derive(Clone)]
pub(crate) struct Touch<'a> {
    pub memory: &'a dyn Resource,
    pub usage: Usage,
}

impl Touch<'_> {
    /// Comes before the driver is given the command, under one hold of the lock.
    #[inline(always)]
    pub(crate) fn prepare(&self, scheduler: &mut Scheduler) {
        self.memory.prepare(&self.usage, scheduler);
    }
}

pub(crate) struct Command<'a> {
    pub op: &'a dyn Op,
    pub touches: Vec<Touch<'a>>,
    pub role: Role,
    pub waits: &'a [Arc<EventState>],
}

/// A [`Command`] that owns all it needs, to be held or recorded.
pub(crate) struct KeptCommand {
    pub op: KeptOp,
    touches: Vec<(Box<dyn Resource>, Usage)>,
    pub role: Role,
    waits: Vec<Arc<EventState>>,
}

impl Command<'_> {
    pub(crate) fn keep(&self) -> KeptCommand {
        let keep = |touch: &Touch<'_>| (touch.memory.keep(), touch.usage.clone());
        KeptCommand {
            op: self.op.keep(),
            touches: self.touches.iter().map(keep).collect(),
            role: self.role,
            waits: self.waits.to_vec(),
        }
    }

    /// Refuses events and memory of another context. PoCL would accept them.
    pub(crate) fn require_context(&self, context: &ContextState) -> Res<()> {
        for wait in self.waits {
            context.require_same(wait.context.id, "an event in the wait list")?;
        }
        for touch in &self.touches {
            context
                .require_same(touch.memory.tracking().context, "the memory")
                .map_err(|fault| fault.about(format_args!("`{}` on this queue", self.op.name())))?;
        }
        Ok(())
    }

    /// Submits commands of its own, so the scheduler's lock must not be held.
    pub(crate) fn end_forgotten_mappings(&self) -> Res<()> {
        for Touch { memory, usage } in &self.touches {
            if self.role.needs_unmapped_memory() && memory.tracking().is_mapped() {
                let borrows = self.role.borrows_its_memory();
                memory.end_forgotten_mappings(if borrows { &usage.bytes } else { &(0..0) })?;
            }
        }
        Ok(())
    }

    /// Refuses memory that is another device's, or at present another API's.
    pub(super) fn require_reachable(&self, device: &Device) -> Res<()> {
        let name = self.op.name();
        for restriction in
            (self.touches.iter()).filter_map(|touch| touch.memory.tracking().restriction.get())
        {
            if let Some(own) = restriction.device.as_ref().filter(|own| *own != device) {
                let own = &own.facts().name;
                return Err(fault!(
                    InvalidInput,
                    "`{name}` cannot run on this queue: what it uses belongs to another device, `{own}`"
                ));
            }
            if self.role.needs_acquired_memory() && !restriction.is_acquired.load(Ordering::Acquire)
            {
                return Err(fault!(
                    InvalidInput,
                    "`{name}` uses shared memory outside the scope of `Shared::acquire`"
                ));
            }
        }
        Ok(())
    }

    pub(super) fn require_unmapped(&self) -> Res<()> {
        let is_mapped = |touch: &Touch<'_>| touch.memory.tracking().is_mapped();
        if !self.role.needs_unmapped_memory() || !self.touches.iter().any(is_mapped) {
            return Ok(());
        }
        Err(match self.role != Role::Replay {
            true => fault!(
                InvalidInput,
                "`{}` uses memory that is mapped, wholly or in part: drop the mapping first",
                self.op.name()
            ),
            false => fault!(
                InvalidInput,
                "the command buffer uses memory that is mapped: drop the mapping first. A replay \
                 cannot tell a forgotten mapping from a live one; any other command on it ends it"
            ),
        })
    }

    /// The failure of an event in its wait list, after which it can never run.
    pub(super) fn failed_dependency(&self) -> Option<Arc<Failure>> {
        self.waits.iter().find_map(|wait| match wait.progress() {
            Progress::Failed(failure) => Some(Arc::clone(failure)),
            _ => None,
        })
    }
}

impl Clone for KeptCommand {
    fn clone(&self) -> Self {
        self.borrowed().keep()
    }
}

impl KeptCommand {
    pub(crate) fn touches(&self) -> impl Iterator<Item = Touch<'_>> {
        self.touches.iter().map(|(memory, usage)| Touch {
            memory: &**memory,
            usage: usage.clone(),
        })
    }

    pub(crate) fn borrowed(&self) -> Command<'_> {
        Command {
            op: &*self.op,
            touches: self.touches().collect(),
            role: self.role,
            waits: &self.waits,
        }
    }
}
