//! Contexts: the devices that share memory, programs and events.

mod builder;

use std::fmt;
use std::sync::{Arc, Mutex};

use cl_sys::*;

pub use self::builder::ContextBuilder;
use self::builder::Listener;
use crate::buffer::Staging;
use crate::device::Device;
use crate::device_queue::DefaultQueues;
use crate::error::{Res, Result, fault};
use crate::ffi::{Owned, call, identity, raw_constructors};
use crate::order::{Guard, Lock, Order};
use crate::query::source::{Retain, source};
use crate::queue::Retired;
use crate::support::Support;
use crate::svm::Placeholder;
use crate::sync::{Wrappers, lock};
use crate::version::Version;
use crate::worker;

/// One or more devices of a platform that share buffers, programs and events.
///
/// Clones are the same context. Everything made from a context keeps it alive.
#[derive(Clone)]
#[doc(alias = "cl_context")]
pub struct Context(Arc<Inner>);

/// Fields drop in this order: children, the handle, then its devices.
struct Inner {
    order: Lock<Order>,
    retired: Retired,
    staging: Staging,
    placeholder: Mutex<Option<Placeholder>>,
    default_queues: DefaultQueues,
    raw: Owned<cl_context>,
    /// Never empty once the context is handed out.
    devices: Vec<Device>,
    support: Support,
    _listener: Option<Listener>,
    farewells: Farewells,
}

/// Destructor callbacks for drivers that have none.
#[derive(Default)]
struct Farewells(Mutex<Vec<worker::Once>>);

impl Drop for Farewells {
    fn drop(&mut self) {
        lock(&self.0).drain(..).rev().for_each(worker::spawn);
    }
}

static CONTEXTS: Wrappers<Inner> = Wrappers::new();

impl Context {
    /// A context on [`Device::auto`].
    #[track_caller]
    pub fn auto() -> Result<Self> {
        Self::builder().build()
    }

    /// A context on one device.
    #[track_caller]
    pub fn new(device: &Device) -> Result<Self> {
        Self::builder().devices([device]).build()
    }

    /// Starts a context with several devices, properties or an error callback.
    pub fn builder() -> ContextBuilder {
        ContextBuilder::default()
    }

    /// Calls `callback` on one of this crate's threads once the context and everything made from it
    /// are gone.
    ///
    /// Before OpenCL 3.0, references that other code holds through raw handles are not counted.
    #[doc(alias = "clSetContextDestructorCallback")]
    #[track_caller]
    pub fn on_destroy(&self, callback: impl FnOnce() + Send + 'static) -> Result<()> {
        if self.support().version < Version::V3_0 {
            lock(&self.0.farewells.0).push(Box::new(callback));
            return Ok(());
        }
        // SAFETY: the context is live and has the call, which calls back once.
        unsafe {
            worker::register_once(Box::new(callback), |data| {
                call!(clSetContextDestructorCallback(
                    self.as_raw(),
                    Some(worker::run_once),
                    data
                ))
            })?;
        }
        Ok(())
    }

    /// The handle, valid while `self` lives.
    #[inline]
    pub fn as_raw(&self) -> cl_context {
        self.0.raw.raw()
    }

    /// The handle, with a reference for the caller to release.
    #[track_caller]
    pub fn into_raw(self) -> Result<cl_context> {
        Ok(self.0.raw.share()?)
    }

    raw_constructors!(cl_context, "clRetainContext", "clReleaseContext");

    /// The devices, without a driver call. There is at least one.
    pub(crate) fn members(&self) -> &[Device] {
        &self.0.devices
    }

    /// What all the devices can do.
    pub(crate) fn support(&self) -> &Support {
        &self.0.support
    }

    /// The multiple of bytes at which a sub-buffer suits every device.
    pub(crate) fn sub_buffer_alignment(&self) -> usize {
        self.members()
            .iter()
            .map(|device| device.facts().alignment)
            .max()
            .unwrap_or(1)
    }

    pub(crate) fn default_queues(&self) -> &DefaultQueues {
        &self.0.default_queues
    }

    /// An SVM allocation that nothing uses, and that outlives every command. The context has SVM.
    pub(crate) fn svm_placeholder(&self) -> Res<*mut std::ffi::c_void> {
        let mut placeholder = lock(&self.0.placeholder);
        match &*placeholder {
            Some(known) => Ok(known.pointer),
            None => Ok(placeholder.insert(Placeholder::new(self)?).pointer),
        }
    }

    pub(crate) fn retired(&self) -> &Retired {
        &self.0.retired
    }

    pub(crate) fn staging(&self) -> &Staging {
        &self.0.staging
    }

    /// Takes the lock under which commands are enqueued. Nothing that waits for a device, runs user
    /// code or drops a queue or memory may happen under it.
    #[inline(always)]
    pub(crate) fn order(&self) -> Res<Guard<'_, Order>> {
        worker::refuse_in_driver()?;
        Ok(self.0.order.lock())
    }

    #[inline]
    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// Refuses `what`, which belongs to `other`. PoCL would accept it.
    #[inline]
    pub(crate) fn require_same(&self, other: &Self, what: &str) -> Res<()> {
        if self.is(other) {
            return Ok(());
        }
        Err(fault!(InvalidInput, "{what} belongs to another context"))
    }

    /// Refuses a device that is not one of this context's.
    pub(crate) fn require_member(&self, device: &Device) -> Res<()> {
        if self.members().contains(device) {
            return Ok(());
        }
        Err(fault!(
            InvalidInput,
            "device `{}` is not in this context",
            device.facts().name
        ))
    }

    /// Wraps a handle whose devices are `devices`, or are asked for if that is empty.
    fn wrap(raw: Owned<cl_context>, devices: Vec<Device>, listener: Option<Listener>) -> Res<Self> {
        let mut context = Self(Arc::new(Inner {
            order: Lock::default(),
            retired: Retired::default(),
            staging: Staging::default(),
            placeholder: Mutex::default(),
            default_queues: DefaultQueues::default(),
            raw,
            devices: Vec::new(),
            support: Support::default(),
            _listener: listener,
            farewells: Farewells::default(),
        }));
        let devices = if devices.is_empty() {
            context.devices()?
        } else {
            devices
        };
        let (Some(first), Some(inner)) = (devices.first(), Arc::get_mut(&mut context.0)) else {
            return Err(fault!(
                Driver,
                "the driver reports a context with no device"
            ));
        };
        inner.support = first.support().clone();
        for device in &devices {
            inner.support.intersect(device.support());
            if device.facts().name.starts_with("Oclgrind") {
                crate::gate::admit_one_at_a_time();
            }
        }
        inner.devices = devices;
        crate::exit::arm();
        Ok(Self(CONTEXTS.insert(context.as_raw().addr(), &context.0)))
    }
}

impl Retain for Context {
    type Raw = cl_context;

    unsafe fn retain(raw: cl_context) -> Res<Self> {
        match CONTEXTS.find(raw.addr()) {
            Some(known) => Ok(Self(known)),
            // SAFETY: the caller vouches for the handle.
            None => Self::wrap(unsafe { Owned::retain(raw)? }, Vec::new(), None),
        }
    }
}

source!(for Context: ContextInfo, clGetContextInfo, |this| this.as_raw(), &this.0.support);
identity!(Context, |this| this.as_raw());

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context")
            .field("devices", &self.members())
            .finish()
    }
}
