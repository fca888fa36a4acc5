//! What an object provides so that the generated getters can query it.

use std::ffi::c_void;

use cl_sys::cl_uint;

use crate::base::error::Res;
use crate::device::Support;

/// The last three parameters of every `clGet*Info` call.
#[derive(Clone, Copy)]
pub(crate) struct Answer {
    pub size: usize,
    pub value: *mut c_void,
    pub size_ret: *mut usize,
}

/// An object that answers the queries of the family `Q`.
pub(crate) trait Source<Q> {
    /// What the call takes besides the object: `()`, `&Device` (build and work-group queries),
    /// `u32` (an argument's index) or `(&Device, &[usize])` (sub-group queries).
    type Extra<'a>: Copy;

    /// Makes the call, gated on the version that has the function.
    ///
    /// # Safety
    /// `value` is null or writable for `size` bytes, `size_ret` is null or writable, and `value`
    /// holds whatever the query reads from it.
    unsafe fn fetch(&self, extra: Self::Extra<'_>, query: cl_uint, answer: Answer) -> Res<()>;

    fn support(&self) -> &Support;
}

/// Implements [`Source`] for a family whose call takes only the object's handle.
macro_rules! source {
    ($(<$generic:ident>)? for $type:ty: $family:ident, $call:ident, |$this:ident| $raw:expr, $support:expr) => {
        impl$(<$generic>)? $crate::device::query::source::Source<cl_sys::info::$family> for $type {
            type Extra<'a> = ();

            #[inline(always)]
            unsafe fn fetch(
                &self,
                (): (),
                query: cl_sys::cl_uint,
                answer: $crate::device::query::source::Answer,
            ) -> $crate::base::error::Res<()> {
                let $this = self;
                let raw = $raw;
                // SAFETY: `self` keeps the handle live, and the caller vouches for `answer`.
                unsafe {
                    $crate::ffi::call!($call(raw, query, answer.size, answer.value, answer.size_ret))
                }
            }

            fn support(&self) -> &$crate::device::Support {
                let $this = self;
                $support
            }
        }
    };
}
pub(crate) use source;
