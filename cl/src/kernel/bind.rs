//! Setting a kernel's arguments, except those that it already has.

use std::ffi::c_void;
use std::ptr;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use cl_sys::*;

use super::arg::{ArgRef, Kind};
use super::indirect::IndirectLists;
use crate::base::error::{Fault, Res};
use crate::ffi::call;
use crate::memory::Passed;
use crate::runtime::Context;
use crate::sched::QueueState;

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

/// A [`Bound`] that can be changed through `&`.
#[derive(Default)]
struct BoundCell([AtomicU64; 3]);

impl BoundCell {
    #[inline(always)]
    fn get(&self) -> Bound {
        let [a, b, c] = &self.0;
        Bound(a.load(Relaxed), b.load(Relaxed), c.load(Relaxed))
    }

    #[inline(always)]
    fn set(&self, Bound(a, b, c): Bound) {
        (self.0.iter().zip([a, b, c])).for_each(|(cell, word)| cell.store(word, Relaxed));
    }
}

/// Setting arguments is the one thing in OpenCL that is not thread-safe, so it happens under the
/// scheduler's lock, which every launch holds anyway. The atomics only spare it a second lock.
pub(super) struct Bindings {
    bound: Box<[BoundCell]>,
    indirect: IndirectLists,
    /// The queue for which the local sizes in `bound` have been checked, or 0.
    checked_for: AtomicUsize,
}

impl Bindings {
    pub(super) fn new(count: usize) -> Self {
        Self {
            bound: (0..count).map(|_| BoundCell::default()).collect(),
            indirect: IndirectLists::default(),
            checked_for: 0.into(),
        }
    }

    /// Whether the last launch was checked for this queue, and left only its arguments behind.
    #[inline]
    pub(super) fn is_checked_for(&self, queue: &QueueState) -> bool {
        self.checked_for.load(Relaxed) == queue.id && !self.indirect.any()
    }

    #[inline]
    pub(super) fn has_local(&self, index: usize, size: usize) -> bool {
        self.bound[index].get() == Bound::local(size)
    }

    pub(super) fn forget(&self) {
        self.bound
            .iter()
            .for_each(|bound| bound.set(Bound::UNKNOWN));
    }

    /// Sets `args`. An error comes with the index of its argument.
    ///
    /// # Safety
    /// `kernel` is the live kernel of these bindings, and `args` have passed its checks for `queue`, and their
    /// memory has been prepared under the scheduler's lock, which is still held.
    pub(super) unsafe fn set(
        &self,
        kernel: cl_kernel,
        context: &Context,
        queue: &QueueState,
        args: &[ArgRef<'_>],
    ) -> Result<(), (usize, Fault)> {
        self.checked_for.store(0, Relaxed);
        for (index, arg) in args[..self.bound.len()].iter().enumerate() {
            // SAFETY: the caller vouches for the kernel and the argument.
            unsafe { self.set_one(kernel, index, arg) }.map_err(|fault| (index, fault))?;
        }

        self.checked_for.store(queue.id, Relaxed);
        let indirect = &args[self.bound.len()..];
        if self.indirect.any() || !indirect.is_empty() {
            // SAFETY: as above.
            unsafe { self.indirect.set(kernel, context, queue, indirect) }
                .map_err(|fault| (self.bound.len(), fault))?;
        }
        Ok(())
    }

    /// # Safety
    /// As for [`Self::set`].
    #[inline(always)]
    pub(super) unsafe fn set_one(
        &self,
        kernel: cl_kernel,
        index: usize,
        arg: &ArgRef<'_>,
    ) -> Res<()> {
        let object = |raw: *mut c_void, id| (Bound::object(id, 0), Setting::Handle(raw));
        let (wanted, setting) = match arg.kind {
            Kind::Value(bytes, _) => (Bound::value(bytes), Setting::Bytes(bytes)),
            // Drivers refuse a size of 0.
            Kind::Local(size, _) => (Bound::local(size), Setting::Local(size.max(1))),
            Kind::Span(window, _) => {
                let id = window.memory.tracking.id;
                match window.pass()? {
                    Passed::Object(raw) => object(raw.cast(), id),
                    Passed::Empty(raw) => {
                        (Bound::object(0, raw.addr()), Setting::Handle(raw.cast()))
                    }
                    Passed::SubBuffer(sub) => object(sub.raw.raw().cast(), sub.id),
                    Passed::Svm(start) => {
                        (Bound::object(id, window.bytes.start), Setting::Svm(start))
                    }
                    Passed::Usm(start) => (
                        Bound::object(id, window.bytes.start),
                        Setting::Usm(start, window.memory.context.functions()?),
                    ),
                }
            }
            Kind::Object(other) => object(other.handle, other.id),
            Kind::Null | Kind::Indirect(_) => object(ptr::null_mut(), 0),
        };
        // SAFETY: the caller's promises are passed on.
        unsafe { self.change(kernel, index, wanted, setting) }
    }

    /// Sets a buffer of this crate's own, which has the identity `id`.
    ///
    /// # Safety
    /// As for [`Self::set`].
    #[cfg(feature = "checked")]
    #[inline(always)]
    pub(super) unsafe fn set_buffer(
        &self,
        kernel: cl_kernel,
        index: usize,
        raw: cl_mem,
        id: usize,
    ) -> Res<()> {
        // SAFETY: the caller's promises are passed on.
        unsafe {
            self.change(
                kernel,
                index,
                Bound::object(id, 0),
                Setting::Handle(raw.cast()),
            )
        }
    }

    /// # Safety
    /// As for [`Self::set`].
    #[inline(always)]
    unsafe fn change(
        &self,
        kernel: cl_kernel,
        index: usize,
        wanted: Bound,
        setting: Setting<'_>,
    ) -> Res<()> {
        let (bound, index) = (&self.bound[index], index as cl_uint);
        if bound.get() == wanted && wanted != Bound::UNKNOWN {
            return Ok(());
        }

        // SAFETY: the caller vouches that this is what the parameter takes. A pointer is in live SVM or USM, so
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
                Setting::Svm(start) => call!(clSetKernelArgSVMPointer(kernel, index, start)),
                Setting::Usm(start, functions) => {
                    call!(functions => clSetKernelArgMemPointerINTEL(kernel, index, start))
                }
            }
        }
        .inspect(|()| bound.set(wanted))
        .inspect_err(|_| bound.set(Bound::UNKNOWN))
    }
}

/// The ways in which a driver is given an argument.
enum Setting<'a> {
    Bytes(&'a [u8]),
    Local(usize),
    Handle(*mut c_void),
    Svm(*mut c_void),
    Usm(*mut c_void, &'a Extensions),
}
