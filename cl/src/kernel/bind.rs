//! Setting a kernel's arguments, except those that it already has.

use std::ffi::c_void;
use std::ptr;

use cl_sys::*;

use super::arg::{ArgRef, Kind};
use crate::base::error::{Fault, Res};
use crate::ffi::call;
use crate::memory::{Passed, svm};
use crate::runtime::Context;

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
    #[inline]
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
}

impl Bindings {
    pub(super) fn new(count: usize) -> Self {
        Self {
            bound: vec![Bound::UNKNOWN; count].into(),
            has_indirect: false,
        }
    }

    pub(super) fn forget(&mut self) {
        self.bound.fill(Bound::UNKNOWN);
    }

    /// Sets `args`. An error comes with the index of its argument.
    ///
    /// # Safety
    /// `kernel` is the live kernel of these bindings, and `args` have passed its checks, and their
    /// memory has been prepared under the scheduler's lock, which is still held.
    pub(super) unsafe fn set(
        &mut self,
        kernel: cl_kernel,
        context: &Context,
        args: &[ArgRef<'_>],
    ) -> Result<(), (usize, Fault)> {
        for (index, arg) in args[..self.bound.len()].iter().enumerate() {
            // SAFETY: the caller vouches for the kernel and the argument.
            unsafe { self.set_one(kernel, index, arg) }.map_err(|fault| (index, fault))?;
        }

        let indirect = &args[self.bound.len()..];
        if self.has_indirect || !indirect.is_empty() {
            // SAFETY: as above.
            unsafe { self.set_indirect(kernel, context, indirect) }
                .map_err(|fault| (self.bound.len(), fault))?;
        }
        Ok(())
    }

    /// # Safety
    /// As for [`Self::set`].
    unsafe fn set_indirect(
        &mut self,
        kernel: cl_kernel,
        context: &Context,
        args: &[ArgRef<'_>],
    ) -> Res<()> {
        let known = |arg: &ArgRef<'_>| match arg.kind {
            Kind::Indirect(window) if window.address().is_the_drivers() => {
                window.address().as_pointer()
            }
            _ => None,
        };
        let mut pointers: Vec<*mut c_void> = args.iter().filter_map(known).collect();
        let wanted = !pointers.is_empty();
        if !wanted && !self.has_indirect {
            return Ok(());
        }
        // The last launch's pointers may have been freed, and NVIDIA crashes on an empty list.
        if !wanted {
            pointers.push(svm::placeholder(context)?);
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
    #[inline]
    unsafe fn set_one(&mut self, kernel: cl_kernel, index: usize, arg: &ArgRef<'_>) -> Res<()> {
        let object = |raw: *mut c_void, id| (Bound::object(id, 0), Setting::Handle(raw));
        let (wanted, setting) = match arg.kind {
            Kind::Value(bytes, _) => (Bound::value(bytes), Setting::Bytes(bytes)),
            Kind::Local(size, _) => (Bound::local(size), Setting::Local(size)),
            Kind::Span(window, _) => {
                let id = window.memory.tracking.id;
                match window.pass()? {
                    Passed::Object(raw) => object(raw.cast(), if raw.is_null() { 0 } else { id }),
                    Passed::SubBuffer(sub) => object(sub.raw.raw().cast(), sub.id),
                    Passed::Pointer(start) => (
                        Bound::object(id, window.bytes.start),
                        Setting::Pointer(start),
                    ),
                }
            }
            Kind::Object(other) => object(other.handle, other.id),
            Kind::Null | Kind::Indirect(_) => object(ptr::null_mut(), 0),
        };
        let (bound, index) = (&mut self.bound[index], index as cl_uint);
        if *bound == wanted && wanted != Bound::UNKNOWN {
            return Ok(());
        }
        *bound = Bound::UNKNOWN;
        // SAFETY: the caller vouches that this is what the parameter takes. A pointer is in live SVM, so
        // the driver has that call.
        unsafe {
            match setting {
                Setting::Bytes(bytes) => call!(clSetKernelArg(
                    kernel,
                    index,
                    bytes.len(),
                    bytes.as_ptr().cast()
                )),
                Setting::Local(size) => call!(clSetKernelArg(kernel, index, size, ptr::null())),
                Setting::Handle(raw) => call!(clSetKernelArg(
                    kernel,
                    index,
                    size_of_val(&raw),
                    ptr::from_ref(&raw).cast()
                )),
                Setting::Pointer(start) => call!(clSetKernelArgSVMPointer(kernel, index, start)),
            }?;
        }
        *bound = wanted;
        Ok(())
    }
}

/// The ways in which a driver is given an argument.
enum Setting<'a> {
    Bytes(&'a [u8]),
    Local(usize),
    Handle(*mut c_void),
    Pointer(*mut c_void),
}
