//! Command queues.

mod builder;
mod fences;
mod retired;
mod scope;

use std::fmt;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use cl_sys::*;

pub use self::builder::{Priority, QueueBuilder};
pub(crate) use self::fences::fence;
use self::retired::Hazard;
pub(crate) use self::retired::Retired;
pub(crate) use self::scope::Scope;
use crate::context::Context;
use crate::device::Device;
use crate::error::{Res, Result, fault};
use crate::event::{Failure, RawEvent};
use crate::ffi::{Owned, call, identity, raw_constructors};
use crate::flags::{CommandQueueProperties, DeviceType};
use crate::program::driver::Driver;
use crate::query::source::{Retain, source};
use crate::support::Support;
use crate::sync::{Wrappers, lock, unique};
use crate::timeline::Track;
use crate::version::Version;
use crate::worker;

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
    core: Arc<Core>,
    scope: Option<Arc<Scope>>,
}

/// The driver's queue, which all clones and scopes share.
pub(crate) struct Core {
    /// Shared only with the job that closes the queue.
    raw: Arc<Owned<cl_command_queue>>,
    pub id: usize,
    pub context: Context,
    pub device: Device,
    pub in_order: bool,
    /// Whether waiting is done by asking. Intel's CPU driver can deadlock when two threads wait
    /// inside it on out-of-order queues.
    pub polled: bool,
    pub track: Option<Track>,
    /// How many of its commands wait on the host.
    pub held: AtomicUsize,
    /// Why held commands did not run, until someone is told.
    failures: Mutex<Vec<Arc<Failure>>>,
    has_failures: AtomicBool,
}

static QUEUES: Wrappers<Core> = Wrappers::new();

impl Core {
    #[inline]
    pub(crate) fn raw(&self) -> cl_command_queue {
        self.raw.raw()
    }

    pub(crate) fn support(&self) -> &Support {
        self.device.support()
    }

    /// Whether markers and barriers take wait lists.
    pub(crate) fn has_wait_lists(&self) -> bool {
        self.support().version >= Version::V1_2
    }

    pub(crate) fn flush(&self) -> Res<()> {
        // SAFETY: `self` keeps the queue live.
        unsafe { call!(clFlush(self.raw())) }
    }

    pub(crate) fn report(&self, failure: &Arc<Failure>) {
        let mut failures = lock(&self.failures);
        failures.retain(|known| !known.is_observed() && !Arc::ptr_eq(known, failure));
        // One is enough to tell, and the rest guard against its being observed elsewhere.
        if failures.len() < 16 {
            failures.push(Arc::clone(failure));
        }
        self.has_failures.store(true, Relaxed);
    }

    /// Reports, once, a command that did not run and whose event told nobody.
    #[inline]
    pub(crate) fn take_failure(&self) -> Res<()> {
        if !self.has_failures.load(Relaxed) {
            return Ok(());
        }
        let mut failures = lock(&self.failures);
        self.has_failures.store(false, Relaxed);
        match failures.drain(..).find(|failure| !failure.is_observed()) {
            Some(failure) => Err(failure
                .fault()
                .about("an earlier command on this queue failed")),
            None => Ok(()),
        }
    }
}

/// Waits for all that the driver has of `queue`. Only a queue with OpenCL 1.2 is `polled`.
fn finish(queue: &Owned<cl_command_queue>, polled: bool) -> Res<()> {
    // SAFETY: the queue is live, and has markers with wait lists if it is polled.
    unsafe {
        if polled && RawEvent::marker(queue.raw(), true).is_ok_and(|end| end.poll_until_over()) {
            return Ok(());
        }
        call!(clFinish(queue.raw()))
    }
}

impl Drop for Core {
    fn drop(&mut self) {
        let (raw, context, id) = (Arc::clone(&self.raw), self.context.clone(), self.id);
        let (polled, device) = (self.polled, self.device.clone());
        worker::outside_driver(move || {
            // The scheduler takes the commands of a closed queue for complete.
            let _ = finish(&raw, polled).or_else(|_| finish(&raw, polled));
            if let Ok(mut order) = context.order() {
                order.remove_queue(id);
            }
            if polled {
                context.retired().add(raw, Hazard::Deadlock);
            } else if device.facts().is_pocl && device.parent().is_some() {
                context.retired().add(raw, Hazard::FreedDevice(device));
            }
        });
    }
}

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
        worker::refuse_in_driver()?;
        Ok(self.core.flush()?)
    }

    /// Waits for all commands so far.
    ///
    /// If one of them did not run because an event that it waited for failed, and its own event has
    /// not reported that, then the next call that blocks on this queue does, once.
    #[doc(alias = "clFinish")]
    #[track_caller]
    pub fn finish(&self) -> Result<()> {
        worker::refuse_in_driver()?;
        if self.scope.is_some() {
            self.mark()?.complete()?;
        }
        if self.core.held.load(Relaxed) > 0 {
            self.unscoped().mark()?.complete()?;
        }
        finish(&self.core.raw, self.core.polled)?;
        Ok(self.core.take_failure()?)
    }

    /// The handle, valid while `self` lives. To enqueue through it in order with this crate's
    /// commands, use [`Queue::external`].
    #[inline]
    pub fn as_raw(&self) -> cl_command_queue {
        self.core.raw()
    }

    /// The handle, with a reference for the caller to release.
    #[track_caller]
    pub fn into_raw(self) -> Result<cl_command_queue> {
        Ok(self.core.raw.share()?)
    }

    raw_constructors!(
        cl_command_queue,
        "clRetainCommandQueue",
        "clReleaseCommandQueue",
        "Commands that other code enqueues end by themselves, and it does not change the queue's mode."
    );

    #[inline]
    pub(crate) fn core(&self) -> &Arc<Core> {
        &self.core
    }

    /// The context, without a driver call.
    #[inline]
    pub(crate) fn owner(&self) -> &Context {
        &self.core.context
    }

    #[inline]
    pub(crate) fn scope(&self) -> Option<&Scope> {
        self.scope.as_deref()
    }

    /// The same queue with no wait list, event or recording.
    pub(crate) fn unscoped(&self) -> Self {
        Self::from_core(Arc::clone(&self.core))
    }

    pub(crate) fn from_core(core: Arc<Core>) -> Self {
        Self { core, scope: None }
    }

    fn wrap(
        raw: Owned<cl_command_queue>,
        context: Context,
        device: Device,
        properties: CommandQueueProperties,
        track: Option<Track>,
    ) -> Res<Self> {
        let in_order = !properties.contains(CommandQueueProperties::OUT_OF_ORDER_EXEC_MODE_ENABLE);
        let polled = !in_order
            && device.support().version >= Version::V1_2
            && Driver::of(&context)? == Driver::Intel
            && device.device_type()?.contains(DeviceType::CPU);
        let core = Arc::new(Core {
            raw: Arc::new(raw),
            id: unique(),
            context,
            device,
            in_order,
            polled,
            track,
            held: AtomicUsize::new(0),
            failures: Mutex::default(),
            has_failures: AtomicBool::new(false),
        });
        core.context.order()?.add_queue(&core)?;
        crate::exit::watch(&core.raw);
        Ok(Self::from_core(QUEUES.insert(core.raw().addr(), &core)))
    }
}

impl Retain for Queue {
    type Raw = cl_command_queue;

    unsafe fn retain(raw: cl_command_queue) -> Res<Self> {
        if let Some(known) = QUEUES.find(raw.addr()) {
            return Ok(Self::from_core(known));
        }
        // SAFETY: the caller vouches for the handle.
        let owned = unsafe { Owned::retain(raw)? };
        // SAFETY: the queue is live, each query has the type that it is read as, and the handles
        // that it gives live as long as it does.
        let (context, device, bits) = unsafe {
            (
                Context::retain(ask(raw, CL_QUEUE_CONTEXT, std::ptr::null_mut())?)?,
                Device::retain(ask(raw, CL_QUEUE_DEVICE, std::ptr::null_mut())?)?,
                ask(raw, CL_QUEUE_PROPERTIES, 0)?,
            )
        };
        let properties = CommandQueueProperties::from_bits_retain(bits);
        if properties.contains(CommandQueueProperties::ON_DEVICE) {
            return Err(fault!(
                InvalidInput,
                "this is an on-device queue: use `DeviceQueue`"
            ));
        }
        Self::wrap(owned, context, device, properties, None)
    }
}

/// A query of a queue that has no wrapper yet.
///
/// # Safety
/// The queue is live, and any bytes are a `T`.
pub(crate) unsafe fn ask<T>(raw: cl_command_queue, query: cl_uint, mut value: T) -> Res<T> {
    let (size, out) = (size_of::<T>(), (&raw mut value).cast());
    // SAFETY: the caller vouches for the queue, and `out` has `size` bytes.
    unsafe {
        call!(clGetCommandQueueInfo(
            raw,
            query,
            size,
            out,
            std::ptr::null_mut()
        ))?
    };
    Ok(value)
}

source!(for Queue: CommandQueueInfo, clGetCommandQueueInfo, |this| this.as_raw(), this.core.support());
identity!(Queue, |this| this.as_raw());

impl fmt::Debug for Queue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut out = f.debug_struct("Queue");
        out.field("device", &self.core.device.facts().name)
            .field("in_order", &self.core.in_order);
        if let Ok(properties) = self.properties() {
            out.field(
                "profiling",
                &properties.contains(CommandQueueProperties::PROFILING_ENABLE),
            );
        }
        if let Some(scope) = self.scope() {
            out.field("after", &scope.waits);
        }
        out.finish()
    }
}
