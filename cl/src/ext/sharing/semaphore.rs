//! Semaphores, by which a queue and another API take turns without the host.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{fmt, ptr};

use cl_sys::*;

use super::external::{OsHandle, RawOsHandle, adopt, consume};
use crate::base::error::{Res, Result, fault};
use crate::device::Support;
use crate::device::query::source::{Answer, Source};
use crate::ffi::{call, pointer};
use crate::runtime::{Context, Queue};
use crate::sched::{Call, EnqueueArgs, Resource, Role, Scheduler, Touch, Tracking, Usage, enqueue};

/// The kind of an [`OsHandle`], and the extension for it.
const HANDLE: (cl_external_semaphore_handle_type_khr, &str) = match cfg!(unix) {
    true => (
        CL_SEMAPHORE_HANDLE_OPAQUE_FD_KHR,
        "cl_khr_external_semaphore_opaque_fd",
    ),
    false => (
        CL_SEMAPHORE_HANDLE_OPAQUE_WIN32_KHR,
        "cl_khr_external_semaphore_win32",
    ),
};

/// A binary semaphore on one device. Needs the feature `sharing` and `cl_khr_semaphore`.
///
/// A [wait](Self::wait) takes the signal away, so signals and waits alternate. Clones are the same semaphore.
#[derive(Clone)]
#[doc(alias = "cl_semaphore_khr", alias = "clReleaseSemaphoreKHR")]
pub struct Semaphore(Arc<Inner>);

struct Inner {
    raw: cl_semaphore_khr,
    /// Whether the driver's last command on it was a signal. `None` if it is shared, and so not known.
    is_signalled: Option<AtomicBool>,
    /// Its commands are ordered as writes to memory are.
    tracking: Tracking,
    context: Context,
}

// SAFETY: the handle belongs to no thread, and its calls are thread-safe.
unsafe impl Send for Inner {}
// SAFETY: as for `Send`.
unsafe impl Sync for Inner {}

impl Semaphore {
    /// One that is not signalled, for the queues on the device of `queue`.
    #[doc(alias = "clCreateSemaphoreWithPropertiesKHR")]
    #[track_caller]
    pub fn new(queue: &Queue) -> Result<Self> {
        Ok(Self::create(queue, &[])?)
    }

    /// One that another API has exported, for the device of `queue`. Needs `cl_khr_external_semaphore`.
    ///
    /// # Safety
    /// `handle` is of a binary semaphore on this same physical device, as Vulkan exports with `OPAQUE_FD` or `OPAQUE_WIN32`.
    /// Among all its users, signals and waits alternate.
    #[track_caller]
    pub unsafe fn import(queue: &Queue, handle: OsHandle) -> Result<Self> {
        Ok(consume(handle, |handle| {
            Self::create(queue, &[HANDLE.0 as _, handle])
        })?)
    }

    /// A new one that is not signalled, with a handle for another API to import. NVIDIA's driver cannot export.
    ///
    /// # Safety
    /// Among all its users, signals and waits alternate.
    #[doc(alias = "clGetSemaphoreHandleForTypeKHR")]
    #[track_caller]
    pub unsafe fn export(queue: &Queue) -> Result<(Self, OsHandle)> {
        let types = [
            CL_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR as _,
            HANDLE.0 as _,
            CL_SEMAPHORE_EXPORT_HANDLE_TYPES_LIST_END_KHR as _,
        ];
        let device = &queue.state().device;
        device
            .support()
            .require_extension("a shared semaphore", HANDLE.1)?;
        if !(device.semaphore_export_handle_types_khr()?.iter()).any(|kind| kind.raw() == HANDLE.0)
        {
            let name = &device.facts().name;
            return Err(fault!(
                Unsupported,
                "device `{name}` only imports semaphores: let the other API export one"
            )
            .into());
        }
        let semaphore = Self::create(queue, &types)?;
        let (functions, mut handle) = (device.functions()?, -1isize as RawOsHandle);
        let (size, room) = (size_of_val(&handle), (&raw mut handle).cast());
        // SAFETY: the semaphore is live and was made for this device and kind of handle, and `room` has `size` bytes.
        unsafe {
            call!(functions => clGetSemaphoreHandleForTypeKHR(semaphore.0.raw, device.as_raw(), HANDLE.0, size, room, ptr::null_mut()))?
        };
        if (handle as isize) < 0 {
            return Err(
                fault!(Driver, "the driver reported success but exported no handle").into(),
            );
        }
        // SAFETY: the driver has opened it for us.
        Ok((semaphore, unsafe { adopt(handle) }))
    }

    /// `sharing` has the properties that import or export it, if any.
    fn create(queue: &Queue, sharing: &[cl_semaphore_properties_khr]) -> Res<Self> {
        let (context, device) = (queue.owner(), &queue.state().device);
        match sharing {
            [] => device
                .support()
                .require_extension("a semaphore", "cl_khr_semaphore")?,
            _ => device
                .support()
                .require_extension("a shared semaphore", HANDLE.1)?,
        }
        let own = [
            CL_SEMAPHORE_TYPE_KHR as _,
            CL_SEMAPHORE_TYPE_BINARY_KHR as _,
            CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR as _,
            device.as_raw().expose_provenance() as _,
            CL_SEMAPHORE_DEVICE_HANDLE_LIST_END_KHR as _,
        ];
        let (functions, properties) = (device.functions()?, [&own, sharing, &[0]].concat());
        // SAFETY: the context and its device are live and have the extensions, and the list ends in 0.
        let raw = unsafe {
            pointer!(functions => clCreateSemaphoreWithPropertiesKHR(context.as_raw(), properties.as_ptr()))?
        };
        let tracking = Tracking::new(context.state());
        tracking.restrict(Some(device), true);
        Ok(Self(Arc::new(Inner {
            raw,
            is_signalled: sharing.is_empty().then(AtomicBool::default),
            tracking,
            context: context.clone(),
        })))
    }

    /// Makes the later commands of `queue` wait until it is signalled. The host does not wait.
    ///
    /// One from [`new`](Self::new) has to have been given its signal. If nobody signals a shared one, those commands never run: a
    /// call that blocks on them never returns, while dropping the queue does not wait for them.
    #[doc(alias = "clEnqueueWaitSemaphoresKHR")]
    #[track_caller]
    pub fn wait(&self, queue: &Queue) -> Result<()> {
        self.submit(queue, false)?;
        fence(queue)
    }

    /// Signals it after all commands of `queue` so far. The host does not wait.
    #[doc(alias = "clEnqueueSignalSemaphoresKHR")]
    #[track_caller]
    pub fn signal(&self, queue: &Queue) -> Result<()> {
        fence(queue)?;
        Ok(self.submit(queue, true)?)
    }

    fn submit(&self, queue: &Queue, signals: bool) -> Res<()> {
        let this = Arc::clone(&self.0);
        let enqueue = move |at: &EnqueueArgs<'_>| {
            if this
                .is_signalled
                .as_ref()
                .is_some_and(|state| state.load(Relaxed) == signals)
            {
                return Err(match signals {
                    true => fault!(
                        InvalidInput,
                        "the semaphore is signalled already, and has to be waited for first"
                    ),
                    false => fault!(
                        InvalidInput,
                        "nothing has signalled the semaphore, so a wait for it would never end"
                    ),
                });
            }
            // SAFETY: the semaphore is live and of this queue's device, a binary one has no payload, and its commands alternate.
            unsafe {
                match signals {
                    true => enqueue!(at => clEnqueueSignalSemaphoresKHR(1, &this.raw, ptr::null())),
                    false => enqueue!(at => clEnqueueWaitSemaphoresKHR(1, &this.raw, ptr::null())),
                }?;
            }
            this.is_signalled
                .iter()
                .for_each(|state| state.store(signals, Relaxed));
            Ok(())
        };
        let name = if signals { "signal" } else { "wait" };
        // SAFETY: the closure has only the semaphore, which is `Send + Sync`.
        let op = unsafe { Call::new(name, enqueue) }.holding(self.0.clone());
        let role = if signals || self.0.is_signalled.is_some() {
            Role::Handover
        } else {
            Role::OpenWait
        };
        let usage = Usage {
            bytes: 0..1,
            write: true,
            isolated: false,
        };
        queue.submit(
            &op,
            [Touch {
                memory: &self.0,
                usage,
            }],
            role,
        )?;
        // The other side cannot flush it.
        queue.state().flush()
    }

    /// The handle, valid while `self` lives.
    pub fn as_raw(&self) -> cl_semaphore_khr {
        self.0.raw
    }
}

/// Keeps the commands on both sides of it apart, as a queue in order does by itself.
#[track_caller]
fn fence(queue: &Queue) -> Result<()> {
    match queue.state().in_order {
        true => Ok(()),
        false => queue.without_waits().barrier(),
    }
}

impl Resource for Arc<Inner> {
    fn tracking(&self) -> &Tracking {
        &self.tracking
    }

    fn end_forgotten_mappings(&self, _: &Range<usize>) -> Res<()> {
        Ok(())
    }

    fn prepare(&self, _: &Usage, _: &mut Scheduler) {}

    fn keep(&self) -> Box<dyn Resource> {
        Box::new(Arc::clone(self))
    }
}

impl Drop for Inner {
    fn drop(&mut self) {
        if let Ok(functions) = self.context.functions() {
            // SAFETY: `self` owns this reference, and each command has held `self` until it ended.
            let _ = unsafe { call!(functions => clReleaseSemaphoreKHR(self.raw)) };
        }
    }
}

impl Source<info::SemaphoreInfoKhr> for Semaphore {
    type Extra<'a> = ();

    unsafe fn fetch(&self, (): (), query: cl_uint, answer: Answer) -> Res<()> {
        let functions = self.0.context.functions()?;
        // SAFETY: `self` keeps the semaphore live, and the caller vouches for `answer`.
        unsafe {
            call!(functions => clGetSemaphoreInfoKHR(self.0.raw, query, answer.size, answer.value, answer.size_ret))
        }
    }

    fn support(&self) -> &Support {
        self.0.context.support()
    }
}

impl fmt::Debug for Semaphore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Semaphore")
            .field("shared", &self.0.is_signalled.is_none())
            .finish()
    }
}
