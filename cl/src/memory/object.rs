//! Memory objects as the answers of queries.

use std::fmt;

use cl_sys::*;

use crate::base::error::Res;
use crate::device::query::element::handle_element;
use crate::device::query::source::source;
use crate::ffi::{Owned, Retain, ask, identity};
use crate::runtime::Context;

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
        // SAFETY: the caller vouches for the handle, which keeps its context live, and the answer is a
        // handle.
        unsafe {
            let raw = Owned::retain(raw)?;
            let context = ask!(clGetMemObjectInfo(raw.raw(), CL_MEM_CONTEXT))?;
            Ok(Self {
                raw,
                context: Context::retain(context)?,
            })
        }
    }
}

source!(for MemObject: MemInfo, clGetMemObjectInfo, |this| this.as_raw(), this.context.support());
handle_element!(MemObject: cl_mem);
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
