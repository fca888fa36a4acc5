//! The one way to use memory that belongs to another API.

use std::fmt;
use std::sync::Arc;

use bytemuck::Pod;
use cl_sys::*;

use crate::base::error::{Res, Result, fault};
use crate::device::Device;
use crate::ffi::{Owned, Retain};
use crate::flags::MemFlags;
use crate::memory::Memory;
use crate::memory::buffer::Buffer;
use crate::memory::image::{Image, ImageShape};
use crate::runtime::Queue;
use crate::sched::{Call, EnqueueArgs, EventState, Resource, Role, enqueue};

/// Who has the memory between scopes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Api {
    External,
    Gl,
    D3d11,
}

/// A [`Buffer`] or an [`Image`] whose memory belongs to Vulkan, OpenGL, Direct3D or the like. Needs the feature `sharing`.
///
/// It can be used only inside [`acquire`](Self::acquire). It comes from `import`, `from_gl` or `from_d3d11` and their
/// like, which are on those two types.
pub struct Shared<M> {
    object: M,
    /// Whose memory a value has. A scope could swap `object` for another.
    memory_of: fn(&M) -> &Arc<Memory>,
    lease: Lease,
}

struct Lease {
    memory: Arc<Memory>,
    api: Api,
    /// Whether the driver has acquired it. That outlasts a scope only if releasing has failed.
    is_held: bool,
}

impl Lease {
    fn hand_over(&mut self, queue: &Queue, acquire: bool) -> Res<Arc<EventState>> {
        let (raw, api) = (self.memory.raw(), self.api);
        let enqueue = move |at: &EnqueueArgs<'_>| {
            // SAFETY: the object was made from this API, so the driver has these calls, and `is_held` makes them alternate.
            unsafe {
                match (api, acquire) {
                    (Api::External, true) => {
                        enqueue!(at => clEnqueueAcquireExternalMemObjectsKHR(1, &raw))
                    }
                    (Api::External, false) => {
                        enqueue!(at => clEnqueueReleaseExternalMemObjectsKHR(1, &raw))
                    }
                    (Api::Gl, true) => enqueue!(at => clEnqueueAcquireGLObjects(1, &raw)),
                    (Api::Gl, false) => enqueue!(at => clEnqueueReleaseGLObjects(1, &raw)),
                    (Api::D3d11, true) => enqueue!(at => clEnqueueAcquireD3D11ObjectsKHR(1, &raw)),
                    (Api::D3d11, false) => enqueue!(at => clEnqueueReleaseD3D11ObjectsKHR(1, &raw)),
                }
            }
        };
        // SAFETY: the closure has only the handle of the memory that is submitted with it.
        let op = unsafe { Call::new(if acquire { "acquire" } else { "release" }, enqueue) };
        // With a wait list it could be cancelled, and leave the commands around it.
        let event = queue.without_waits().submit_with_event(
            &op,
            [self.memory.touch(true)],
            Role::Handover,
        )?;
        self.is_held = acquire;
        Ok(event)
    }

    fn acquire(&mut self, queue: &Queue) -> Res<()> {
        if queue.is_recording() {
            return Err(fault!(
                InvalidInput,
                "the acquiring of shared memory cannot be part of a command buffer"
            ));
        }
        // The commands of the scope must not go to the driver unless this has.
        queue.follow(self.memory.touch(true), Role::Handover)?;
        if !self.is_held {
            let event = self.hand_over(queue, true)?;
            event.await_issue().inspect_err(|_| self.is_held = false)?;
        }
        self.memory.tracking.set_acquired(true);
        Ok(())
    }

    fn release(&mut self, queue: &Queue) -> Res<()> {
        self.memory.tracking.set_acquired(false);
        // The other API counts on it, so it gets a second try.
        let event = self
            .hand_over(queue, false)
            .or_else(|_| self.hand_over(queue, false))?;
        match self.api {
            Api::External => queue.state().flush(),
            // Further up the stack may be a user event that it waits for.
            _ if std::thread::panicking() => queue.state().finish(),
            Api::Gl | Api::D3d11 => event.complete(),
        }
    }
}

/// Releases the memory if the scope panics.
struct Scope<'a, M> {
    shared: &'a mut Shared<M>,
    queue: Option<&'a Queue>,
}

impl<M> Scope<'_, M> {
    fn end(&mut self) -> Res<()> {
        let (
            Some(queue),
            Shared {
                object,
                memory_of,
                lease,
            },
        ) = (self.queue.take(), &mut *self.shared)
        else {
            return Ok(());
        };
        // While the owner is borrowed, what is mapped has been forgotten. If that fails, so does releasing.
        if Arc::ptr_eq(memory_of(object), &lease.memory) {
            let _ = lease.memory.end_forgotten_mappings(&(0..lease.memory.size));
        }
        lease.release(queue)
    }
}

impl<M> Drop for Scope<'_, M> {
    fn drop(&mut self) {
        let _ = self.end();
    }
}

impl<M> Shared<M> {
    /// Takes the memory from the other API, runs `work`, and gives it back, also after an error or a panic.
    ///
    /// It is given back after the commands that use it, on any queue. For OpenGL and Direct3D this waits for that, so they
    /// can go on at once. For imported memory it does not: [signal](crate::Semaphore::signal) a semaphore, or finish the queue.
    ///
    /// If giving it back fails, as when a mapping has been moved out of `work`, that is the error, and it stays acquired until
    /// a later scope ends.
    ///
    /// Nest the calls to use several objects. If `queue` waits for a [`UserEvent`](crate::UserEvent), so does this call.
    #[doc(
        alias = "clEnqueueAcquireExternalMemObjectsKHR",
        alias = "clEnqueueReleaseExternalMemObjectsKHR"
    )]
    #[doc(
        alias = "clEnqueueAcquireGLObjects",
        alias = "clEnqueueReleaseGLObjects"
    )]
    #[doc(
        alias = "clEnqueueAcquireD3D11ObjectsKHR",
        alias = "clEnqueueReleaseD3D11ObjectsKHR"
    )]
    #[track_caller]
    pub fn acquire<R>(
        &mut self,
        queue: &Queue,
        work: impl FnOnce(&mut M) -> Result<R>,
    ) -> Result<R> {
        self.lease.acquire(queue)?;
        let mut scope = Scope {
            shared: self,
            queue: Some(queue),
        };
        let (result, ended) = (work(&mut scope.shared.object), scope.end());
        let value = result?;
        ended?;
        Ok(value)
    }

    /// `device` is the only one that has it, if there is such a one.
    fn new(
        object: M,
        memory_of: fn(&M) -> &Arc<Memory>,
        api: Api,
        device: Option<&Device>,
    ) -> Self {
        let (memory, is_held) = (Arc::clone(memory_of(&object)), false);
        memory.tracking.restrict(device, false);
        Self {
            object,
            memory_of,
            lease: Lease {
                memory,
                api,
                is_held,
            },
        }
    }
}

impl<T: Pod> Shared<Buffer<T>> {
    /// The number of elements.
    #[allow(clippy::len_without_is_empty)]
    pub fn len(&self) -> usize {
        self.object.len()
    }

    pub(super) fn buffer(raw: &Owned<cl_mem>, api: Api, device: Option<&Device>) -> Res<Self> {
        // SAFETY: `raw` is live.
        let buffer = unsafe { Buffer::retain(raw.raw())? };
        Ok(Self::new(
            buffer,
            |buffer| &buffer.window().memory,
            api,
            device,
        ))
    }
}

impl<P: Pod> Shared<Image<P>> {
    /// Its kind and size.
    pub fn shape(&self) -> ImageShape {
        self.object.shape()
    }

    pub(super) fn image(raw: &Owned<cl_mem>, api: Api, device: Option<&Device>) -> Res<Self> {
        // SAFETY: `raw` is live.
        let image = unsafe { Image::retain(raw.raw())? };
        Ok(Self::new(image, Image::memory, api, device))
    }
}

/// The bits of `access`, which is what kernels may do.
pub(super) fn access_bits(access: MemFlags) -> Res<cl_mem_flags> {
    match [
        MemFlags::READ_ONLY,
        MemFlags::WRITE_ONLY,
        MemFlags::READ_WRITE,
    ]
    .contains(&access)
    {
        true => Ok(access.bits()),
        false => Err(fault!(
            InvalidInput,
            "shared memory is READ_ONLY, WRITE_ONLY or READ_WRITE, and not {access:?}"
        )),
    }
}

impl<M: fmt::Debug> fmt::Debug for Shared<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Shared")
            .field("with", &self.lease.api)
            .field("object", &self.object)
            .finish()
    }
}
