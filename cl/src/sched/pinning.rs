//! Host memory that the driver has pinned, so that a device reaches it directly.

use std::ptr;
use std::sync::{Arc, Mutex};

use cl_sys::*;

use super::{ContextState, create_queue};
use crate::base::error::Res;
use crate::base::sync::lock;
use crate::base::worker;
use crate::ffi::{Owned, call, create, pointer};

/// Makes the blocks of one context.
pub(crate) struct Pinner {
    context: cl_context,
    /// Not one of the user's queues, where mapping would wait for their commands. It keeps `context` live.
    queue: Owned<cl_command_queue>,
}

// SAFETY: any thread may use the handles.
unsafe impl Send for Pinner {}
// SAFETY: as for `Send`.
unsafe impl Sync for Pinner {}

impl ContextState {
    pub(crate) fn pinner(&self) -> Res<Arc<Pinner>> {
        worker::require_may_wait()?;
        let kept = self.locals.get::<Mutex<Option<Arc<Pinner>>>>();
        let mut kept = lock(&kept);
        if let Some(pinner) = &*kept {
            return Ok(Arc::clone(pinner));
        }
        let pinner = Pinner {
            context: self.raw.raw(),
            queue: create_queue(self, &self.devices[0], 0, None)?,
        };
        Ok(Arc::clone(kept.insert(Arc::new(pinner))))
    }
}

impl Pinner {
    /// `size` bytes, which is not 0, with any contents.
    pub(crate) fn block(self: &Arc<Self>, size: usize) -> Res<Block> {
        let (flags, access) = (
            CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR,
            CL_MAP_READ | CL_MAP_WRITE,
        );
        // SAFETY: the context and its queue are live, and the range is the whole new buffer.
        unsafe {
            let object = create!(clCreateBuffer(self.context, flags, size, ptr::null_mut()))?;
            let (queue, raw) = (self.queue.raw(), object.raw());
            let start = pointer!(clEnqueueMapBuffer(
                queue,
                raw,
                CL_TRUE,
                access,
                0,
                size,
                0,
                ptr::null(),
                ptr::null_mut()
            ))?;
            Ok(Block {
                start: start.cast(),
                object,
                pinner: Arc::clone(self),
            })
        }
    }
}

/// A driver's host allocation, mapped for its whole life. No command names the object itself.
pub(crate) struct Block {
    pub start: *mut u8,
    object: Owned<cl_mem>,
    pinner: Arc<Pinner>,
}

// SAFETY: the block owns its bytes, and any thread may unmap them.
unsafe impl Send for Block {}
// SAFETY: `&Block` gives only a raw pointer.
unsafe impl Sync for Block {}

impl Drop for Block {
    fn drop(&mut self) {
        let (queue, object) = (self.pinner.queue.raw(), self.object.raw());
        // SAFETY: the handles are live, and `start` is this object's mapping, which nobody uses now.
        unsafe {
            let _ = call!(clEnqueueUnmapMemObject(
                queue,
                object,
                self.start.cast(),
                0,
                ptr::null(),
                ptr::null_mut()
            ));
            if worker::require_may_wait().is_ok() {
                let _ = call!(clFinish(queue));
            }
        }
    }
}
