//! What an object provides so that the generated getters can query it.

use std::ffi::c_void;

use cl_sys::cl_uint;

use crate::base::error::{Res, fault};
use crate::device::Support;

/// The last three parameters of every `clGet*Info` call.
#[derive(Clone, Copy)]
pub(crate) struct Answer {
    pub size: usize,
    pub value: *mut c_void,
    pub size_ret: *mut usize,
}

impl Answer {
    /// Answers with `text`, as a driver would.
    ///
    /// # Safety
    /// As for [`Source::fetch`].
    pub(crate) unsafe fn give(self, text: &str) -> Res<()> {
        let bytes = [text.as_bytes(), &[0]].concat();
        if !self.value.is_null() && self.size < bytes.len() {
            return Err(fault!(InvalidInput, "the answer has {} bytes", bytes.len()));
        }
        // SAFETY: each pointer is written only if it is not null, and there is room.
        unsafe {
            if !self.value.is_null() {
                self.value.copy_from(bytes.as_ptr().cast(), bytes.len());
            }
            if !self.size_ret.is_null() {
                self.size_ret.write(bytes.len());
            }
        }
        Ok(())
    }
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
///
/// The last argument may name a method that gives the text of the queries which the object answers by itself.
macro_rules! source {
    ($(<$generic:ident>)? for $type:ty: $family:ident, $call:ident, |$this:ident| $raw:expr, $support:expr $(, $own:ident)?) => {
        impl$(<$generic>)? $crate::device::query::source::Source<cl_sys::info::$family> for $type {
            type Extra<'a> = ();

            #[inline(always)]
            unsafe fn fetch(
                &self,
                (): (),
                query: cl_sys::cl_uint,
                answer: $crate::device::query::source::Answer,
            ) -> $crate::base::error::Res<()> {
                $(if let Some(text) = self.$own(query)? {
                    // SAFETY: the caller vouches for `answer`.
                    return unsafe { answer.give(&text) };
                })?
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
