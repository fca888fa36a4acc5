//! One allocation, whatever it holds: what buffers, images, pipes and SVM share.

mod maps;
mod object;
mod sub_buffers;
mod window;

use std::sync::{Arc, Mutex};

use cl_sys::*;

pub(crate) use self::maps::MapGuard;
use self::maps::Maps;
pub use self::object::MemObject;
use self::sub_buffers::SubBuffers;
pub(crate) use self::window::Window;
use crate::context::Context;
use crate::error::{Bytes, Res, fault};
use crate::event::RawEvent;
use crate::ffi::{Owned, call};
use crate::flags::MemFlags;
use crate::order::{History, Touch, TouchRef, Usage};
use crate::svm::{SvmBlock, SvmKind};
use crate::sync::{lock, unique};
use crate::version::Version;
use crate::worker;

/// An allocation. Its one owner, its views and the commands that are held or recorded share it.
pub(crate) struct Memory {
    /// Released before their parent.
    sub_buffers: Mutex<SubBuffers>,
    storage: Storage,
    pub id: usize,
    /// The bytes in use. The driver's object may be larger.
    pub size: usize,
    pub flags: MemFlags,
    pub history: Mutex<History>,
    maps: Maps,
    pub context: Context,
}

enum Storage {
    Object(Owned<cl_mem>),
    Svm(SvmBlock),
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

    pub(crate) fn svm(context: &Context, block: SvmBlock, size: usize) -> Arc<Self> {
        Self::new(context, Storage::Svm(block), size, MemFlags::READ_WRITE)
    }

    fn new(context: &Context, storage: Storage, size: usize, flags: MemFlags) -> Arc<Self> {
        let (id, history, maps) = (unique(), Mutex::default(), Maps::default());
        Arc::new(Self {
            sub_buffers: Mutex::default(),
            storage,
            id,
            size,
            flags,
            history,
            maps,
            context: context.clone(),
        })
    }

    /// The handle, which is null for SVM.
    #[inline]
    pub(crate) fn raw(&self) -> cl_mem {
        match &self.storage {
            Storage::Object(owned) => owned.raw(),
            _ => std::ptr::null_mut(),
        }
    }

    #[inline]
    pub(crate) fn as_svm(&self) -> Option<&SvmBlock> {
        match &self.storage {
            Storage::Svm(block) => Some(block),
            _ => None,
        }
    }

    /// Whether it is SVM from the ordinary allocator, which the driver knows nothing of.
    pub(crate) fn is_system(&self) -> bool {
        self.as_svm()
            .is_some_and(|block| block.kind == SvmKind::System)
    }

    /// A further reference to the handle, for someone else to release.
    pub(crate) fn share(&self) -> Res<cl_mem> {
        // SAFETY: `self` keeps the handle live.
        let extra = unsafe { Owned::retain(self.raw())? };
        Ok(std::mem::ManuallyDrop::new(extra).raw())
    }

    /// A use of all of it.
    #[inline]
    pub(crate) fn touch(self: &Arc<Self>, write: bool) -> TouchRef<'_> {
        Touch {
            memory: self,
            usage: Usage {
                bytes: 0..self.size,
                write,
                apart: false,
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

impl Drop for Memory {
    fn drop(&mut self) {
        self.unmap_forgotten();
        // A driver keeps an object until its commands are done, but frees SVM at once.
        if self.as_svm().is_none() && !lock(&self.sub_buffers).overlap() {
            return;
        }
        let subs = std::mem::take(&mut *lock(&self.sub_buffers));
        let (storage, context) = (
            std::mem::replace(&mut self.storage, Storage::Gone),
            self.context.clone(),
        );
        let history = std::mem::take(&mut *lock(&self.history));
        worker::outside_driver(move || {
            let last_uses = || context.order()?.last_uses(&history);
            let Ok(events) = last_uses().or_else(|_| last_uses()) else {
                return std::mem::forget((subs, storage));
            };
            drop(history);
            let version = context.support().version;
            let free = move || {
                subs.release_all();
                drop((storage, context));
            };
            RawEvent::after_all(events, version, Box::new(free));
        });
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
        return Err(fault!(
            OutOfMemory,
            "{len} elements of `{name}` need {}, the device allows {} in one allocation",
            Bytes(bytes as u64),
            Bytes(limit)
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
