//! Setting a kernel's arguments, except those that it already has.

use std::cell::UnsafeCell;
use std::ffi::c_void;
use std::panic::RefUnwindSafe;
use std::ptr;

use cl_sys::*;

use super::arg::{ArgRef, Kind};
use crate::error::{Fault, Res};
use crate::ffi::{Visit, call};
use crate::queue::Core;

/// What the driver holds for a parameter. Objects go by identity, as an address can be reused.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Bound(u64, u64, u64);

impl Bound {
    const UNKNOWN: Self = Self(0, 0, 0);
    const OBJECT: u64 = 1;
    const LOCAL: u64 = 2;
    /// Plus the value's size.
    const VALUE: u64 = 3;

    /// Longer values are set every time.
    #[inline(always)]
    fn value(bytes: &[u8]) -> Self {
        let bits = match *bytes {
            [a, b, c, d] => u32::from_ne_bytes([a, b, c, d]).into(),
            [a, b, c, d, e, f, g, h] => u64::from_ne_bytes([a, b, c, d, e, f, g, h]).into(),
            _ if bytes.len() <= 16 => bytes
                .iter()
                .fold(0u128, |bits, byte| bits << 8 | u128::from(*byte)),
            _ => return Self::UNKNOWN,
        };
        Self(
            Self::VALUE + bytes.len() as u64,
            bits as u64,
            (bits >> 64) as u64,
        )
    }

    #[inline]
    fn local(size: usize) -> Self {
        Self(Self::LOCAL, size as u64, 0)
    }

    #[inline]
    fn object(id: usize, offset: usize) -> Self {
        Self(Self::OBJECT, id as u64, offset as u64)
    }
}

pub(super) struct Bindings {
    bound: Box<[Bound]>,
    /// Whether the driver holds a list of indirect SVM pointers.
    has_indirect: bool,
    /// The queue for which the local sizes in `bound` have been checked, or 0.
    checked_for: usize,
}

/// [`Bindings`] under the lock of the kernel's context, which every launch holds anyway. Setting
/// arguments is the one thing in OpenCL that is not thread-safe.
pub(super) struct Guarded(UnsafeCell<Bindings>);

// SAFETY: `get` is the only way in, and demands the lock.
unsafe impl Sync for Guarded {}
impl RefUnwindSafe for Guarded {}

impl Guarded {
    pub(super) fn new(count: usize) -> Self {
        Self(UnsafeCell::new(Bindings {
            bound: vec![Bound::UNKNOWN; count].into(),
            has_indirect: false,
            checked_for: 0,
        }))
    }

    /// # Safety
    /// While the result is used, the lock of the kernel's context is held and this is not called again.
    #[inline]
    #[allow(clippy::mut_from_ref)]
    pub(super) unsafe fn get(&self) -> &mut Bindings {
        // SAFETY: the caller has the only access.
        unsafe { &mut *self.0.get() }
    }
}

impl Bindings {
    /// Whether the last launch was checked for this queue, and left only its arguments behind.
    #[inline]
    pub(super) fn is_checked_for(&self, core: &Core) -> bool {
        self.checked_for == core.id && !self.has_indirect
    }

    #[inline]
    pub(super) fn has_local(&self, index: usize, size: usize) -> bool {
        self.bound[index] == Bound::local(size)
    }

    pub(super) fn forget(&mut self) {
        self.bound.fill(Bound::UNKNOWN);
    }

    /// Sets `args`. An error comes with the index of its argument.
    ///
    /// # Safety
    /// `kernel` is the live kernel of these bindings, and `args` have passed its checks for `core`.
    pub(super) unsafe fn set(
        &mut self,
        kernel: cl_kernel,
        core: &Core,
        args: &[ArgRef<'_>],
    ) -> Result<(), (usize, Fault)> {
        self.checked_for = 0;
        let visit = Visit::begin().map_err(|fault| (0, fault))?;
        for (index, arg) in args[..self.bound.len()].iter().enumerate() {
            // SAFETY: the caller vouches for the kernel and the argument.
            unsafe { self.set_one(&visit, kernel, index, arg) }.map_err(|fault| (index, fault))?;
        }
        self.checked_for = core.id;
        let indirect = &args[self.bound.len()..];
        if self.has_indirect || !indirect.is_empty() {
            // SAFETY: as above.
            unsafe { self.set_indirect(kernel, core, indirect) }
                .map_err(|fault| (self.bound.len(), fault))?;
        }
        Ok(())
    }

    /// # Safety
    /// As for [`Self::set`].
    unsafe fn set_indirect(
        &mut self,
        kernel: cl_kernel,
        core: &Core,
        args: &[ArgRef<'_>],
    ) -> Res<()> {
        let known = |arg: &ArgRef<'_>| match arg.kind {
            Kind::Indirect(window) if !window.memory.is_system() => window.svm_pointer(),
            _ => None,
        };
        let mut pointers: Vec<*mut c_void> = args.iter().filter_map(known).collect();
        let wanted = !pointers.is_empty();
        if !wanted && !self.has_indirect {
            return Ok(());
        }
        // The last launch's pointers may have been freed, and NVIDIA crashes on an empty list.
        if !wanted {
            pointers.push(core.context.svm_placeholder()?);
        }
        self.has_indirect = true;
        let (size, list) = (size_of_val(&pointers[..]), pointers.as_ptr().cast());
        // SAFETY: SVM exists, so the driver has the call, and the list has `size` bytes.
        unsafe {
            call!(clSetKernelExecInfo(
                kernel,
                CL_KERNEL_EXEC_INFO_SVM_PTRS,
                size,
                list
            ))?
        };
        self.has_indirect = wanted;
        Ok(())
    }

    /// # Safety
    /// As for [`Self::set`].
    #[inline(always)]
    pub(super) unsafe fn set_one(
        &mut self,
        visit: &Visit,
        kernel: cl_kernel,
        index: usize,
        arg: &ArgRef<'_>,
    ) -> Res<()> {
        let (bound, index) = (&mut self.bound[index], index as cl_uint);
        let handle: *mut c_void;
        let mut svm = false;
        let (wanted, size, value) = match arg.kind {
            Kind::Value(bytes, _) => (Bound::value(bytes), bytes.len(), bytes.as_ptr().cast()),
            Kind::Local(size, _) => (Bound::local(size), size, ptr::null()),
            Kind::Span(window, _) if window.is_svm() => {
                svm = true;
                (
                    Bound::object(window.memory.id, window.bytes.start),
                    0,
                    window.svm_pointer().unwrap_or_default().cast_const(),
                )
            }
            other => {
                let (raw, id) = match other {
                    Kind::Span(window, _) => {
                        let (raw, id) = window.handle();
                        (raw.cast(), id)
                    }
                    Kind::Object(object) => (object.handle, object.id),
                    _ => (ptr::null_mut(), 0),
                };
                handle = raw;
                (
                    Bound::object(id, 0),
                    size_of_val(&handle),
                    (&raw const handle).cast::<c_void>(),
                )
            }
        };
        if *bound == wanted && wanted != Bound::UNKNOWN {
            return Ok(());
        }
        *bound = wanted;
        // SAFETY: `value` is null for local memory, an address in live SVM (whose driver has the call), or
        // readable for `size` bytes; the caller vouches that this is what the parameter takes.
        let result = unsafe {
            match svm {
                true => call!(in visit: clSetKernelArgSVMPointer(kernel, index, value)),
                false => call!(in visit: clSetKernelArg(kernel, index, size, value)),
            }
        };
        result.inspect_err(|_| *bound = Bound::UNKNOWN)
    }
}
