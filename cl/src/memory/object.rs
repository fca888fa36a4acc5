//! Memory objects as the answers of queries.

use std::fmt;

use cl_sys::*;

use crate::context::Context;
use crate::error::Res;
use crate::ffi::{Owned, call, identity};
use crate::query::source::{Retain, source};

/// A buffer, image or pipe that a query refers to. It has an owner elsewhere, so it can only be asked
/// about.
pub struct MemObject {
    raw: Owned<cl_mem>,
    context: Context,
}

impl MemObject {
    /// The handle, valid while `self` lives.
    pub fn as_raw(&self) -> cl_mem {
        self.raw.raw()
    }

    pub(crate) fn into_parts(self) -> (Owned<cl_mem>, Context) {
        (self.raw, self.context)
    }
}

impl Retain for MemObject {
    type Raw = cl_mem;

    unsafe fn retain(raw: cl_mem) -> Res<Self> {
        let mut context: cl_context = std::ptr::null_mut();
        let (size, out) = (size_of::<cl_context>(), (&raw mut context).cast());
        // SAFETY: the caller vouches for the handle, which keeps its context live, and `out` has
        // room for one.
        unsafe {
            let raw = Owned::retain(raw)?;
            call!(clGetMemObjectInfo(
                raw.raw(),
                CL_MEM_CONTEXT,
                size,
                out,
                std::ptr::null_mut()
            ))?;
            Ok(Self {
                raw,
                context: Context::retain(context)?,
            })
        }
    }
}

source!(for MemObject: MemInfo, clGetMemObjectInfo, |this| this.as_raw(), this.context.support());
identity!(MemObject, |this| this.as_raw());

impl fmt::Debug for MemObject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut out = f.debug_struct("MemObject");
        if let (Ok(kind), Ok(size), Ok(flags)) = (self.mem_type(), self.size(), self.flags()) {
            out.field("type", &kind)
                .field("size", &size)
                .field("flags", &flags);
        }
        out.finish()
    }
}
