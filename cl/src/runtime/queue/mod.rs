//! Command queues.

mod builder;
mod fences;
mod scope;
mod submit;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use cl_sys::*;

pub use self::builder::{Priority, QueueBuilder};
use self::scope::Scope;
use super::{Context, Event};
use crate::base::error::{Res, Result, fault};
use crate::base::sync::Wrappers;
use crate::base::worker;
use crate::device::Device;
use crate::device::query::element::handle_element;
use crate::device::query::source::source;
use crate::ffi::{Owned, Retain, ask, identity, raw_constructors};
use crate::flags::CommandQueueProperties;
use crate::sched::{Observer, QueueState, Role};

/// Where commands for one device go.
///
/// Commands that touch the same memory run in the order in which the program issued them, on any
/// mix of queues, so events are needed only for other dependencies: see [`Queue::after`] and
/// [`Queue::event_for`]. That costs one event a command, unless the context has a single in-order
/// queue.
///
/// Clones are the same queue. Dropping the last one waits for its commands.
#[derive(Clone)]
#[doc(alias = "cl_command_queue")]
pub struct Queue {
    state: Arc<QueueState>,
    /// The state's context, as its public type.
    context: Context,
    scope: Option<Arc<Scope>>,
}

static QUEUES: Wrappers<QueueState> = Wrappers::new();

impl Queue {
    /// An in-order queue on the context's first device.
    #[track_caller]
    pub fn new(context: &Context) -> Result<Self> {
        Self::builder(context).build()
    }

    /// Starts a queue with another device or other properties.
    pub fn builder(context: &Context) -> QueueBuilder {
        QueueBuilder::new(context)
    }

    /// Makes sure that the device starts on the commands so far. Everything here that waits does so
    /// by itself.
    #[doc(alias = "clFlush")]
    #[track_caller]
    pub fn flush(&self) -> Result<()> {
        worker::require_may_wait()?;
        Ok(self.state.flush()?)
    }

    /// Waits for all commands so far.
    ///
    /// If one of them did not run because an event that it waited for failed, and its own event has
    /// not reported that, then the next call that blocks on this queue does, once. So it is with
    /// the fault of a checked launch.
    #[doc(alias = "clFinish")]
    #[track_caller]
    pub fn finish(&self) -> Result<()> {
        worker::require_may_wait()?;
        if self.scope.is_some() {
            self.mark()?.complete()?;
        }
        if self.state.held.load(Relaxed) > 0 {
            self.unscoped().mark()?.complete()?;
        }
        let suspects = {
            let ledger = &self.state.ledger;
            let _locked =
                (ledger.has_batch().then(|| self.state.context.scheduler())).transpose()?;
            ledger.suspects()
        };
        self.state.finish()?;
        Ok(self.after_blocking(Role::Host, &suspects)?)
    }

    /// The handle, valid while `self` lives. To enqueue through it in order with this crate's
    /// commands, use [`Queue::external`].
    #[inline]
    pub fn as_raw(&self) -> cl_command_queue {
        self.state.raw()
    }

    /// The handle, with a reference for the caller to release.
    #[track_caller]
    pub fn into_raw(self) -> Result<cl_command_queue> {
        Ok(self.state.raw.share()?)
    }

    raw_constructors!(
        cl_command_queue,
        "clRetainCommandQueue",
        "clReleaseCommandQueue",
        "Commands that other code enqueues end by themselves, and it does not change the queue's mode."
    );

    #[inline]
    pub(crate) fn state(&self) -> &Arc<QueueState> {
        &self.state
    }

    /// The context, without a driver call.
    #[inline]
    pub(crate) fn owner(&self) -> &Context {
        &self.context
    }

    /// The same queue with no wait list, event or recording.
    pub(crate) fn unscoped(&self) -> Self {
        Self::from_state(Arc::clone(&self.state), self.context.clone())
    }

    fn from_state(state: Arc<QueueState>, context: Context) -> Self {
        Self {
            state,
            context,
            scope: None,
        }
    }

    fn wrap(
        raw: Owned<cl_command_queue>,
        context: &Context,
        device: Device,
        properties: CommandQueueProperties,
        observer: Option<Observer>,
    ) -> Res<Self> {
        let in_order = !properties.contains(CommandQueueProperties::OUT_OF_ORDER_EXEC_MODE_ENABLE);
        let state = QueueState::open(raw, Arc::clone(context.state()), device, in_order, observer)?;
        Ok(Self::from_state(
            QUEUES.insert(state.raw().addr(), &state),
            context.clone(),
        ))
    }
}

impl Retain for Queue {
    type Raw = cl_command_queue;

    unsafe fn retain(raw: cl_command_queue) -> Res<Self> {
        if let Some(known) = QUEUES.find(raw.addr()) {
            let context = Context::from_state(Arc::clone(&known.context));
            return Ok(Self::from_state(known, context));
        }
        // SAFETY: the caller vouches for the handle.
        let owned = unsafe { Owned::retain(raw)? };
        // SAFETY: the queue is live, each query has the type that it is read as, and the handles
        // that it gives live as long as it does.
        let (context, device, bits) = unsafe {
            (
                Context::retain(ask!(clGetCommandQueueInfo(raw, CL_QUEUE_CONTEXT))?)?,
                Device::retain(ask!(clGetCommandQueueInfo(raw, CL_QUEUE_DEVICE))?)?,
                ask!(clGetCommandQueueInfo(raw, CL_QUEUE_PROPERTIES))?,
            )
        };
        let properties = CommandQueueProperties::from_bits_retain(bits);
        if properties.contains(CommandQueueProperties::ON_DEVICE) {
            return Err(fault!(
                InvalidInput,
                "this is an on-device queue: use `DeviceQueue`"
            ));
        }
        Self::wrap(owned, &context, device, properties, None)
    }
}

handle_element!(Queue: cl_command_queue);
source!(for Queue: CommandQueueInfo, clGetCommandQueueInfo, |this| this.as_raw(), this.state.support());
identity!(Queue, |this| this.as_raw());

impl fmt::Debug for Queue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut out = f.debug_struct("Queue");
        out.field("device", &self.state.device.facts().name)
            .field("in_order", &self.state.in_order);
        if let Ok(properties) = self.properties() {
            out.field(
                "profiling",
                &properties.contains(CommandQueueProperties::PROFILING_ENABLE),
            );
        }
        if let Some(scope) = &self.scope {
            out.field(
                "after",
                &Vec::from_iter(scope.waits.iter().cloned().map(Event)),
            );
        }
        out.finish()
    }
}
