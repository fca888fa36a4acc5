//! Owning references to the driver's objects.

use cl_sys::*;

use super::call;
use crate::base::error::{Res, fault};

/// A reference-counted kind of OpenCL object.
pub(crate) trait Handle: Copy {
    const C_NAME: &'static str;
    fn address(self) -> usize;
    /// # Safety
    /// The handle is live.
    unsafe fn retain(self) -> Res<()>;
    /// # Safety
    /// The caller owns a reference, and gives it up.
    unsafe fn release(self) -> Res<()>;
}

macro_rules! handles {
    ($($raw:ident: $retain:ident, $release:ident;)*) => {$(
        impl Handle for $raw {
            const C_NAME: &'static str = stringify!($raw);
            fn address(self) -> usize {
                self.addr()
            }
            unsafe fn retain(self) -> Res<()> {
                // SAFETY: the caller vouches for the handle.
                unsafe { call!($retain(self)) }
            }
            unsafe fn release(self) -> Res<()> {
                // SAFETY: the caller owns the reference.
                unsafe { call!($release(self)) }
            }
        }
    )*};
}

handles! {
    cl_device_id: clRetainDevice, clReleaseDevice;
    cl_context: clRetainContext, clReleaseContext;
    cl_command_queue: clRetainCommandQueue, clReleaseCommandQueue;
    cl_mem: clRetainMemObject, clReleaseMemObject;
    cl_sampler: clRetainSampler, clReleaseSampler;
    cl_program: clRetainProgram, clReleaseProgram;
    cl_kernel: clRetainKernel, clReleaseKernel;
    cl_event: clRetainEvent, clReleaseEvent;
}

/// One reference to an OpenCL object, released on drop.
pub(crate) struct Owned<H: Handle>(H);

// SAFETY: OpenCL handles belong to no thread, and every call is thread-safe except those that set
// or copy kernel arguments, which `Kernel` serialises.
unsafe impl<H: Handle> Send for Owned<H> {}
// SAFETY: as for `Send`.
unsafe impl<H: Handle> Sync for Owned<H> {}

impl<H: Handle> Owned<H> {
    /// # Safety
    /// The caller owns a reference to the live, non-null handle, and hands it over.
    pub(crate) unsafe fn adopt(raw: H) -> Self {
        Self(raw)
    }

    /// As [`Self::adopt`], for a handle from the user: null is an error.
    ///
    /// # Safety
    /// The handle is null, or as for [`Self::adopt`].
    pub(crate) unsafe fn adopt_checked(raw: H) -> Res<Self> {
        Self::refuse_null(raw)?;
        Ok(Self(raw))
    }

    /// # Safety
    /// The handle is null or live.
    pub(crate) unsafe fn retain(raw: H) -> Res<Self> {
        Self::refuse_null(raw)?;
        // SAFETY: the caller vouches for the handle.
        unsafe { raw.retain()? };
        Ok(Self(raw))
    }

    fn refuse_null(raw: H) -> Res<()> {
        match raw.address() {
            0 => Err(fault!(InvalidInput, "the {} is null", H::C_NAME)),
            _ => Ok(()),
        }
    }

    #[inline]
    pub(crate) fn raw(&self) -> H {
        self.0
    }

    /// A further reference, for someone else to release.
    pub(crate) fn share(&self) -> Res<H> {
        // SAFETY: `self` keeps the handle live.
        unsafe { self.0.retain()? };
        Ok(self.0)
    }
}

impl<H: Handle> Drop for Owned<H> {
    fn drop(&mut self) {
        // SAFETY: `self` owns this reference. A failure, as some drivers give at process exit,
        // has nobody to go to.
        let _ = unsafe { self.0.release() };
    }
}

/// An object that can be made from a handle that someone else owns, such as a query's answer.
pub(crate) trait Retain: Sized {
    type Raw;

    /// # Safety
    /// The handle is null (an error) or live.
    unsafe fn retain(raw: Self::Raw) -> Res<Self>;
}

/// Defines `from_raw` and `retain_raw` for a type that implements [`Retain`].
macro_rules! raw_constructors {
    ($raw:ident, $retain:literal, $release:literal $(, $contract:literal)?) => {
        /// Wraps a handle from other code, and takes over one reference to it.
        ///
        /// After an error the reference is still the caller's. Intel's driver gives an error once
        /// every reference to the object's context, or to a kernel's program, has been released.
        ///
        /// # Safety
        #[doc = concat!("`raw` is null or a live `", stringify!($raw), "` of the loaded library, and")]
        /// the caller owns a reference to it.
        $(#[doc = $contract])?
        #[doc(alias = $release)]
        #[track_caller]
        pub unsafe fn from_raw(raw: cl_sys::$raw) -> $crate::Result<Self> {
            // SAFETY: the caller vouches for the handle.
            let object = unsafe { Self::retain_raw(raw)? };
            // SAFETY: the caller gives up its reference, and `object` has its own.
            drop(unsafe { $crate::ffi::Owned::adopt(raw) });
            Ok(object)
        }

        /// Wraps a handle from other code, and adds a reference of its own.
        ///
        /// # Safety
        #[doc = concat!("`raw` is null or a live `", stringify!($raw), "` of the loaded library.")]
        $(#[doc = $contract])?
        #[doc(alias = $retain)]
        #[track_caller]
        pub unsafe fn retain_raw(raw: cl_sys::$raw) -> $crate::Result<Self> {
            // SAFETY: the caller vouches for the handle.
            Ok(unsafe { <Self as $crate::ffi::Retain>::retain(raw)? })
        }
    };
}
pub(crate) use raw_constructors;

/// Implements equality and hashing by identity, given an expression for the address.
macro_rules! identity {
    ($type:ty, |$this:ident| $address:expr) => {
        impl PartialEq for $type {
            fn eq(&self, other: &Self) -> bool {
                let address = |$this: &Self| $address;
                address(self) == address(other)
            }
        }
        impl Eq for $type {}
        impl std::hash::Hash for $type {
            fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
                let $this = self;
                std::hash::Hash::hash(&$address, state);
            }
        }
    };
}
pub(crate) use identity;
