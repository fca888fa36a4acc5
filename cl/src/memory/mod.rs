//! Buffers, SVM, USM, images, pipes and samplers; and the allocation, which all but samplers share.

mod address;
pub(crate) mod argument;
pub(crate) mod buffer;
pub(crate) mod image;
mod maps;
mod object;
pub(crate) mod pipe;
mod pointers;
pub(crate) mod sampler;
mod stand_in;
mod sub_buffers;
pub(crate) mod svm;
pub(crate) mod usm;
mod window;

use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, OnceLock};

use cl_sys::*;

pub(crate) use self::address::Address;
use self::maps::Maps;
pub use self::object::MemObject;
use self::sub_buffers::SubBuffers;
use self::svm::SvmBlock;
use self::usm::UsmBlock;
pub(crate) use self::window::{Passed, Window};
use crate::base::error::{Bytes, Res, fault};
use crate::base::sync::lock;
use crate::base::worker;
use crate::device::Device;
use crate::ffi::{Owned, call};
use crate::flags::MemFlags;
use crate::runtime::Context;
use crate::sched::{Resource, Scheduler, Touch, Tracking, Usage};
use crate::types::version::Version;

const ADDRESS_EXTENSION: &str = "cl_ext_buffer_device_address";

/// An allocation. Its one owner, its views and the commands that are held or recorded share it.
pub(crate) struct Memory {
    /// Unset until a view goes to a kernel. Released before their parent.
    sub_buffers: OnceLock<Mutex<SubBuffers>>,
    /// Whether the driver may have the contents only on the host, as far as a view has to care.
    may_be_on_host: AtomicBool,
    storage: Storage,
    /// The bytes in use. The driver's object may be larger.
    pub size: usize,
    pub flags: MemFlags,
    pub tracking: Tracking,
    maps: Mutex<Maps>,
    pub context: Context,
}

enum Storage {
    Object(Owned<cl_mem>),
    Svm(SvmBlock),
    Usm(UsmBlock),
    /// Only while dropping.
    Gone,
}

impl Memory {
    pub(crate) fn object(
        context: &Context,
        raw: Owned<cl_mem>,
        size: usize,
        flags: MemFlags,
    ) -> Arc<Self> {
        Self::new(context, Storage::Object(raw), size, flags)
    }

    fn svm(context: &Context, block: SvmBlock, size: usize) -> Arc<Self> {
        Self::new(context, Storage::Svm(block), size, MemFlags::READ_WRITE)
    }

    fn new(context: &Context, storage: Storage, size: usize, flags: MemFlags) -> Arc<Self> {
        Arc::new(Self {
            sub_buffers: OnceLock::new(),
            may_be_on_host: flags.contains(MemFlags::ALLOC_HOST_PTR).into(),
            storage,
            size,
            flags,
            tracking: Tracking::new(context.state()),
            maps: Mutex::default(),
            context: context.clone(),
        })
    }

    /// The handle, which is null for SVM and USM.
    #[inline]
    pub(crate) fn raw(&self) -> cl_mem {
        (self.address(0).as_object()).map_or(std::ptr::null_mut(), |(raw, _)| raw)
    }

    #[inline]
    fn address(&self, offset: usize) -> Address {
        match &self.storage {
            Storage::Object(owned) => Address::Object(owned.raw(), offset),
            Storage::Svm(block) => {
                Address::Svm(block.pointer().wrapping_byte_add(offset), block.kind)
            }
            Storage::Usm(block) => {
                Address::Usm(block.pointer.wrapping_byte_add(offset), block.kind)
            }
            Storage::Gone => Address::Object(std::ptr::null_mut(), offset),
        }
    }

    /// Where it starts on `device`, if it is an object that was made to have an address.
    pub(crate) fn device_address(&self, device: &Device) -> Res<cl_mem_device_address_ext> {
        let (what, members) = ("the address of a buffer", self.context.members());
        device
            .support()
            .require_extension(what, ADDRESS_EXTENSION)?;
        self.context.require_member(device)?;
        let mut all = vec![0; members.len()];
        let (size, room) = (size_of_val(&all[..]), all.as_mut_ptr().cast());
        // SAFETY: the object is live, its driver has the query, and `room` has `size` bytes.
        let asked = unsafe {
            call!(clGetMemObjectInfo(
                self.raw(),
                CL_MEM_DEVICE_ADDRESS_EXT,
                size,
                room,
                std::ptr::null_mut()
            ))
        };
        asked.map_err(|fault| {
            fault.about(format_args!(
                "only a buffer that was built with `device_address` has an address"
            ))
        })?;
        Ok(all[members
            .iter()
            .position(|member| member == device)
            .unwrap_or(0)])
    }

    /// A further reference to the handle, for someone else to release.
    pub(crate) fn share(&self) -> Res<cl_mem> {
        // SAFETY: `self` keeps the handle live.
        let extra = unsafe { Owned::retain(self.raw())? };
        Ok(std::mem::ManuallyDrop::new(extra).raw())
    }

    /// A use of all of it.
    #[inline]
    pub(crate) fn touch(self: &Arc<Self>, write: bool) -> Touch<'_> {
        Touch {
            memory: self,
            usage: Usage {
                bytes: 0..self.size,
                write,
                isolated: false,
            },
        }
    }

    /// Refuses a host access that the flags forbid.
    #[inline]
    pub(crate) fn require_host_access(&self, write: bool) -> Res<()> {
        let (verb, other) = match write {
            true => ("write", MemFlags::HOST_READ_ONLY),
            false => ("read", MemFlags::HOST_WRITE_ONLY),
        };
        match self.flags & (other | MemFlags::HOST_NO_ACCESS) {
            forbidding if forbidding.is_empty() => Ok(()),
            forbidding => Err(fault!(
                InvalidInput,
                "the host cannot {verb} memory created with {forbidding:?}"
            )),
        }
    }

    /// Calls `callback` on a worker thread when the driver frees the object.
    pub(crate) fn on_destroy(&self, callback: worker::Once) -> Res<()> {
        self.context
            .support()
            .require("clSetMemObjectDestructorCallback", Version::V1_1)?;
        // SAFETY: the object is live and its driver has the call, which calls back once.
        unsafe {
            worker::register_once(callback, |data| {
                call!(clSetMemObjectDestructorCallback(
                    self.raw(),
                    Some(worker::run_once),
                    data
                ))
            })
        }
    }
}

impl Resource for Arc<Memory> {
    #[inline]
    fn tracking(&self) -> &Tracking {
        &self.tracking
    }

    fn end_forgotten_mappings(&self, borrowed: &Range<usize>) -> Res<()> {
        self.unmap_unguarded(borrowed)
    }

    #[inline(always)]
    fn prepare(&self, usage: &Usage, scheduler: &mut Scheduler) {
        let needs_sub_buffer = usage.isolated && self.address(0).as_object().is_some();
        if needs_sub_buffer || self.sub_buffers.get().is_some() {
            self.make_room(needs_sub_buffer.then_some(&usage.bytes), scheduler);
        }
    }

    fn keep(&self) -> Box<dyn Resource> {
        Box::new(Arc::clone(self))
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // A driver keeps an object until its commands are done, but frees SVM and USM at once.
        if matches!(self.storage, Storage::Object(_)) {
            self.unmap_for_drop();
            if self.context.state().user_waits.open_waits().is_empty() {
                return self.await_last_release();
            }
        }
        let storage = (
            self.sub_buffers.take(),
            std::mem::replace(&mut self.storage, Storage::Gone),
        );
        let history = std::mem::take(&mut *lock(&self.tracking.history));
        let last_uses = move |scheduler: &mut Scheduler| scheduler.last_uses(&history);
        self.context.state().drop_after(last_uses, storage);
    }
}

/// The size in bytes of `len` elements, if some device of `context` can allocate it.
pub(crate) fn allocation_size<T>(context: &Context, len: usize) -> Res<usize> {
    let (size, name) = (element_size::<T>()?, std::any::type_name::<T>());
    let Some(bytes) = len
        .checked_mul(size)
        .filter(|bytes| *bytes <= isize::MAX as usize)
    else {
        return Err(fault!(
            InvalidInput,
            "the size of {len} elements of `{name}` ({size} bytes each) overflows"
        ));
    };
    let limit = max_allocation(context);
    if bytes as u64 > limit {
        let [needed, limit] = Bytes::over_limit(bytes as u64, limit);
        return Err(fault!(
            OutOfMemory,
            "{len} elements of `{name}` need {needed}, the device allows {limit} in one allocation"
        ));
    }
    Ok(bytes)
}

pub(crate) fn max_allocation(context: &Context) -> u64 {
    context
        .members()
        .iter()
        .map(|device| device.facts().max_allocation)
        .max()
        .unwrap_or(0)
}

pub(crate) fn element_size<T>() -> Res<usize> {
    match size_of::<T>() {
        0 => Err(fault!(
            InvalidInput,
            "`{}` has size 0 and cannot be an element",
            std::any::type_name::<T>()
        )),
        size => Ok(size),
    }
}
