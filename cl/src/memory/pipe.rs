//! Pipes: queues of packets between kernels.

use std::marker::PhantomData;
use std::sync::Arc;
use std::{fmt, ptr};

use bytemuck::Pod;
use cl_sys::*;

use crate::base::error::{Rejected, Res, Result, fault};
use crate::device::query::source::source;
use crate::enums::MemObjectType;
use crate::ffi::{Owned, Retain, create, raw_constructors};
use crate::flags::MemFlags;
use crate::memory::argument::{Class, Object};
use crate::memory::{MemObject, Memory, allocation_size};
use crate::runtime::Context;
use crate::types::names::RustType;
use crate::types::version::Version;

/// A first-in, first-out store of packets of `T`, which one kernel writes and another reads.
///
/// The host cannot reach the packets. Reading takes them out, so all launches that get a pipe run in
/// order, whether they get it by `&` or by `&mut`.
pub struct Pipe<T> {
    object: Object,
    memory: Arc<Memory>,
    packet: PhantomData<T>,
}

impl<T: Pod> Pipe<T> {
    /// An empty pipe with room for `capacity` packets. Needs OpenCL 2.0 and a device with pipes.
    #[doc(alias = "clCreatePipe")]
    #[track_caller]
    pub fn new(context: &Context, capacity: usize) -> Result<Self> {
        let (size, name) = (size_of::<T>(), std::any::type_name::<T>());
        let limit = max_packet_size(context)?;
        if size > limit as usize {
            return Err(fault!(
                InvalidInput,
                "a packet of `{name}` has {size} bytes, the device allows {limit}"
            )
            .into());
        }
        allocation_size::<T>(context, capacity)?;
        // Drivers work out the size of the whole in 32 bits, with a header and a spare packet.
        let most = i32::MAX as usize / size;
        if !(1..=most).contains(&capacity) {
            return Err(fault!(
                InvalidInput,
                "a pipe of `{name}` holds from 1 to {most} packets, not {capacity}"
            )
            .into());
        }
        let (raw, size, capacity) = (context.as_raw(), size as cl_uint, capacity as cl_uint);
        // No flags mean the same as `FLAGS`, which AMD's driver refuses.
        // SAFETY: the context is live and has the call, and a pipe has no properties.
        let pipe = unsafe { create!(clCreatePipe(raw, 0, size, capacity, ptr::null()))? };
        Ok(Self::wrap(pipe, context))
    }

    /// Calls `callback` on one of this crate's threads when the driver frees the pipe.
    #[doc(alias = "clSetMemObjectDestructorCallback")]
    #[track_caller]
    pub fn on_destroy(&self, callback: impl FnOnce() + Send + 'static) -> Result<()> {
        Ok(self.memory.on_destroy(Box::new(callback))?)
    }

    /// The handle, with a reference for the caller to release.
    #[track_caller]
    pub fn into_raw(self) -> Result<cl_mem, Rejected<Self>> {
        match self.memory.share() {
            Ok(raw) => Ok(raw),
            Err(fault) => Err(Rejected::new(fault, self)),
        }
    }

    raw_constructors!(
        cl_mem,
        "clRetainMemObject",
        "clReleaseMemObject",
        "No other wrapper has it, and other code uses it only through [`Queue::external`](crate::Queue::external)."
    );

    fn wrap(raw: Owned<cl_mem>, context: &Context) -> Self {
        // A pipe is only ever used whole, so any size orders it.
        let memory = Memory::object(context, raw, 1, FLAGS);
        let object = Object {
            class: Class::Pipe(RustType::of::<T>()),
            handle: memory.raw().cast(),
            id: memory.tracking.id,
            memory: Some(Arc::clone(&memory)),
            owner: None,
            context: context.clone(),
        };
        Self {
            object,
            memory,
            packet: PhantomData,
        }
    }
}

impl<T> Pipe<T> {
    #[inline]
    pub(crate) fn object(&self) -> &Object {
        &self.object
    }

    /// The handle, valid while `self` lives. To use it in order with this crate's commands, see
    /// [`Queue::external`](crate::Queue::external).
    pub fn as_raw(&self) -> cl_mem {
        self.memory.raw()
    }
}

const FLAGS: MemFlags = MemFlags::READ_WRITE.union(MemFlags::HOST_NO_ACCESS);

/// The largest packet that all devices with pipes take, if there is such a device.
fn max_packet_size(context: &Context) -> Res<u32> {
    context.support().require("clCreatePipe", Version::V2_0)?;
    let mut limits = Vec::new();
    for device in context.members() {
        if device.support().version < Version::V3_0 || device.pipe_support()? {
            limits.push(device.pipe_max_packet_size()?);
        }
    }
    limits.into_iter().min().ok_or_else(|| {
        let name = &context.members()[0].facts().name;
        fault!(Unsupported, "device `{name}` has no pipes").with_call("clCreatePipe")
    })
}

impl<T: Pod> Retain for Pipe<T> {
    type Raw = cl_mem;

    unsafe fn retain(raw: cl_mem) -> Res<Self> {
        // SAFETY: the caller vouches for the handle.
        let object = unsafe { MemObject::retain(raw)? };
        let kind = object.mem_type()?;
        if kind != MemObjectType::PIPE {
            return Err(fault!(InvalidInput, "the cl_mem is no pipe but {kind:?}"));
        }
        let (raw, context) = object.into_parts();
        let pipe = Self::wrap(raw, &context);
        let (packet, size, name) = (
            pipe.packet_size()?,
            size_of::<T>(),
            std::any::type_name::<T>(),
        );
        if packet as usize != size {
            return Err(fault!(
                InvalidInput,
                "the pipe's packets have {packet} bytes, `{name}` has {size}"
            ));
        }
        Ok(pipe)
    }
}

source!(<T> for Pipe<T>: MemInfo, clGetMemObjectInfo, |this| this.as_raw(), this.memory.context.support());
source!(<T> for Pipe<T>: PipeInfo, clGetPipeInfo, |this| this.as_raw(), this.memory.context.support());

impl<T> fmt::Debug for Pipe<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut out = f.debug_struct(&format!("Pipe<{}>", std::any::type_name::<T>()));
        if let Ok(capacity) = self.max_packets() {
            out.field("max_packets", &capacity);
        }
        out.finish()
    }
}
