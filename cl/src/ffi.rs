//! Calling the driver: status checks and owned handles.

use cl_sys::*;

use crate::error::{ErrorKind, Fault, Res, fault};
use crate::gate::Inside;

/// The core functions of the loaded library.
#[inline]
pub(crate) fn api() -> Res<&'static Api> {
    #[cold]
    fn unloadable(error: LoadError) -> Fault {
        fault!(NoLibrary, "{error}")
    }
    cl_sys::load().map_err(unloadable)
}

/// The core functions with this thread through the gate, for several calls in a row.
pub(crate) struct Visit {
    pub api: &'static Api,
    _inside: Inside,
}

impl Visit {
    #[inline(always)]
    pub(crate) fn begin() -> Res<Self> {
        Ok(Self {
            api: api()?,
            _inside: Inside::enter(),
        })
    }
}

/// Unwraps the result of a call through a function table.
#[inline]
pub(crate) fn present<T>(call: &'static str, result: Result<T, MissingSymbol>) -> Res<T> {
    #[cold]
    fn missing(call: &'static str, symbol: MissingSymbol) -> Fault {
        Fault::new(ErrorKind::Unsupported, symbol.to_string()).with_call(call)
    }
    result.map_err(|symbol| missing(call, symbol))
}

#[inline]
pub(crate) fn check(call: &'static str, status: cl_int) -> Res<()> {
    match status {
        CL_SUCCESS => Ok(()),
        _ => Err(Fault::driver(call, ErrorCode(status))),
    }
}

/// Checks a pointer that came with a status through `errcode_ret`.
pub(crate) fn non_null<T>(call: &'static str, pointer: *mut T, status: cl_int) -> Res<*mut T> {
    check(call, status)?;
    if pointer.is_null() {
        return Err(fault!(Driver, "{call} reported success but returned null").with_call(call));
    }
    Ok(pointer)
}

/// Calls a function and gives what it returns. `table => name(..)` calls an extension function.
macro_rules! invoke {
    ($name:ident($($argument:expr),* $(,)?)) => {
        match $crate::ffi::api() {
            Ok(api) => $crate::ffi::invoke!(api => $name($($argument),*)),
            Err(fault) => Err(fault),
        }
    };
    ($table:expr => $name:ident($($argument:expr),* $(,)?)) => {{
        let _inside = $crate::gate::Inside::enter();
        $crate::ffi::present(stringify!($name), $table.$name($($argument),*))
    }};
}

/// Calls a function that returns a status. `in visit: name(..)` does so during a [`Visit`].
macro_rules! call {
    (in $visit:ident: $name:ident($($argument:tt)*)) => {
        $crate::ffi::present(stringify!($name), $visit.api.$name($($argument)*))
            .and_then(|status| $crate::ffi::check(stringify!($name), status))
    };
    ($name:ident($($argument:tt)*)) => {
        $crate::ffi::invoke!($name($($argument)*))
            .and_then(|status| $crate::ffi::check(stringify!($name), status))
    };
    ($table:expr => $name:ident($($argument:tt)*)) => {
        $crate::ffi::invoke!($table => $name($($argument)*))
            .and_then(|status| $crate::ffi::check(stringify!($name), status))
    };
}

/// Calls a function that returns a pointer. The final `errcode_ret` argument is supplied here.
macro_rules! pointer {
    ($name:ident($($argument:expr),* $(,)?)) => {
        match $crate::ffi::api() {
            Ok(api) => $crate::ffi::pointer!(api => $name($($argument),*)),
            Err(fault) => Err(fault),
        }
    };
    ($table:expr => $name:ident($($argument:expr),* $(,)?)) => {{
        let mut status = cl_sys::CL_SUCCESS;
        $crate::ffi::invoke!($table => $name($($argument,)* &raw mut status))
            .and_then(|pointer| $crate::ffi::non_null(stringify!($name), pointer, status))
    }};
}

/// As [`pointer!`], for a function that creates an object: gives an [`Owned`].
macro_rules! create {
    ($($call:tt)*) => {
        $crate::ffi::pointer!($($call)*).map(|raw| $crate::ffi::Owned::adopt(raw))
    };
}

pub(crate) use {call, create, invoke, pointer};

/// The pointer for a C array: null when it is empty, as OpenCL demands.
#[inline]
pub(crate) fn list<T>(items: &[T]) -> *const T {
    if items.is_empty() {
        std::ptr::null()
    } else {
        items.as_ptr()
    }
}

/// Runs a call that lists handles: once for the count, then for the items.
///
/// The count is not trusted to stay the same, nor the driver to write it.
pub(crate) fn list_handles<T>(
    mut list: impl FnMut(cl_uint, *mut *mut T, &mut cl_uint) -> Res<()>,
) -> Res<Vec<*mut T>> {
    const LIMIT: cl_uint = 1 << 20;
    let mut count = 0;
    list(0, std::ptr::null_mut(), &mut count)?;
    if count > LIMIT {
        return Err(fault!(
            Driver,
            "the driver claims to have {count} objects to list"
        ));
    }
    let mut handles = vec![std::ptr::null_mut(); count as usize];
    if count > 0 {
        list(count, handles.as_mut_ptr(), &mut count)?;
    }
    handles.retain(|handle| !handle.is_null());
    Ok(handles)
}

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

/// Defines `from_raw` and `retain_raw` for a type that implements [`crate::query::source::Retain`].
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
            Ok(unsafe { <Self as $crate::query::source::Retain>::retain(raw)? })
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
