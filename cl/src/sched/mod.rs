//! The scheduler: commands that touch the same memory run in program order, on any mix of queues.
//!
//! - While a context has a single in-order queue, the queue itself is the order, and nothing is
//!   recorded.
//! - Otherwise each command gets an event, each allocation remembers its `history`, and a command's
//!   wait list is what it conflicts with.
//! - A command that depends on an unset user event is `held` on the host. Drivers disagree on what
//!   happens when such an event fails, and some hang. This way everything that a driver has been given
//!   ends by itself, unless it follows one of the [`UserWaits`].
//! - A command knows which checked launches it follows, so that a wait for it can `audit` them.
//!
//! # The order of the locks
//!
//! A thread that holds one of these takes only those further down.
//!
//! 1. A mapping's `unmapped`.
//! 2. A context's [`Scheduler`]. Nothing calls user code under it, or drops a queue or memory, which
//!    would take it again. It is held across a wait only if no command waits for a thread of the program ([`UserWaits`]).
//! 3. A kernel's recent runs; then an allocation's sub-buffers.
//! 4. The direct transfer that is under way; an allocation's history; a context's foreign events
//!    and open waits; an audit, under which its read is waited for; a queue's batch of checked launches.
//! 5. The state that a context keeps for another module; then the SVM heap, the timeline and the
//!    discovery of devices.
//! 6. The turn in a driver that is not thread-safe, which `ffi::gate` takes around a call.
//! 7. All others. Under them no driver is called, and no lock is taken but the workers' own.

#[cfg_attr(not(feature = "checked"), path = "audit/unchecked.rs")]
mod audit;
mod chain;
mod command;
mod context;
mod direct;
mod event;
pub(crate) mod fence;
mod held;
mod history;
mod lingering;
mod op;
mod pinning;
mod queue;
mod retired;
mod role;
mod scheduler;
mod user_waits;

pub(crate) use self::audit::{Ledger, Suspects, Trail};
#[cfg(feature = "checked")]
pub(crate) use self::audit::{Ticket, Witness};
pub(crate) use self::chain::{Link, enqueue_chain};
pub(crate) use self::command::{Command, KeptCommand, Resource, Touch, Tracking, Usage};
pub(crate) use self::context::ContextState;
pub(crate) use self::event::{EventState, Failure, Outcome, Progress, RawEvent, Stage, Verdict};
pub(crate) use self::history::History;
pub(crate) use self::lingering::Lingering;
pub(crate) use self::op::{
    Argument, Call, Dispatch, EnqueueArgs, Keep, KeptOp, Op, RecordArgs, enqueue, record,
};
pub(crate) use self::pinning::Block;
pub(crate) use self::queue::{Observer, QueueState, create_queue};
pub(crate) use self::role::Role;
pub(crate) use self::scheduler::{Scheduler, release};
pub(crate) use self::user_waits::{PendingNativeKernel, UserWaits};
