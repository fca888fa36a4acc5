//! Native kernels: Rust closures that run in a queue's order, on the memory of buffers.

mod enqueue;
mod job;

use std::marker::PhantomData;
use std::ptr;
use std::sync::Arc;

use bytemuck::Pod;

use self::enqueue::{Native, Operand};
use self::sealed::{Access, Place, Span};
use crate::base::error::{Res, Result, fault};
use crate::flags::{DeviceExecCapabilities, MemFlags};
use crate::memory::buffer::{Buffer, BufferSlice, View, ViewMut};
use crate::runtime::Queue;
use crate::sched::Role;

mod sealed {
    /// A buffer as it was passed.
    pub struct Span<'a> {
        pub(super) window: &'a crate::memory::Window,
        pub(super) write: bool,
        pub(super) alignment: usize,
    }

    /// Where the driver has put a buffer's bytes.
    pub type Place = *mut [u8];

    /// What the closure gets. It has none of the caller's lifetimes, as the closure outlives them.
    pub trait Access: 'static {
        type Slices<'a>;

        /// # Safety
        /// There is a place for each slice: aligned, initialised, and free for `'a` to be read, or
        /// written if the slice is mutable.
        unsafe fn slices<'a>(places: &mut std::slice::Iter<'_, Place>) -> Self::Slices<'a>;
    }

    pub trait Buffers {
        type Access: Access;

        fn spans<'a>(&'a self, spans: &mut Vec<Span<'a>>);
    }

    pub struct Shared<T>(pub(super) super::PhantomData<T>);
    pub struct Exclusive<T>(pub(super) super::PhantomData<T>);
}

/// The buffers of a [native kernel](Queue::launch_native): `&` or `&mut` of a [`Buffer`] or a view, or a
/// tuple of up to 12 of them. The closure gets the same with `&[T]` or `&mut [T]` in their place.
pub trait NativeArgs: sealed::Buffers {}

impl<T: Pod + Sync> Access for sealed::Shared<T> {
    type Slices<'a> = &'a [T];

    unsafe fn slices<'a>(places: &mut std::slice::Iter<'_, Place>) -> &'a [T] {
        // SAFETY: the caller vouches for the place, and any bytes are a `T`.
        unsafe { &*elements(places) }
    }
}

impl<T: Pod + Send> Access for sealed::Exclusive<T> {
    type Slices<'a> = &'a mut [T];

    unsafe fn slices<'a>(places: &mut std::slice::Iter<'_, Place>) -> &'a mut [T] {
        // SAFETY: as for `Shared`.
        unsafe { &mut *elements(places) }
    }
}

fn elements<T>(places: &mut std::slice::Iter<'_, Place>) -> *mut [T] {
    match places.next().filter(|place| !place.is_empty()) {
        Some(place) => ptr::slice_from_raw_parts_mut(place.cast(), place.len() / size_of::<T>()),
        None => ptr::slice_from_raw_parts_mut(ptr::dangling_mut(), 0),
    }
}

macro_rules! buffers {
    ($access:ident, $bound:ident, $write:literal: $($type:ty),*) => {$(
        impl<T: Pod + $bound> NativeArgs for $type {}
        impl<T: Pod + $bound> sealed::Buffers for $type {
            type Access = sealed::$access<T>;

            fn spans<'a>(&'a self, spans: &mut Vec<Span<'a>>) {
                spans.push(Span { window: self.window(), write: $write, alignment: align_of::<T>() });
            }
        }
    )*};
}
buffers!(Shared, Sync, false: &BufferSlice<T>, &Buffer<T>, &View<'_, T>, &ViewMut<'_, T>);
buffers!(Exclusive, Send, true: &mut BufferSlice<T>, &mut Buffer<T>, &mut ViewMut<'_, T>);

macro_rules! tuples {
    ($($name:ident)*) => {
        impl<$($name: NativeArgs),*> NativeArgs for ($($name,)*) {}
        #[allow(non_snake_case, unused_variables)]
        impl<$($name: NativeArgs),*> sealed::Buffers for ($($name,)*) {
            type Access = ($($name::Access,)*);

            fn spans<'a>(&'a self, spans: &mut Vec<Span<'a>>) {
                let ($($name,)*) = self;
                $($name.spans(spans);)*
            }
        }
        #[allow(unused_variables, unused_unsafe, clippy::unused_unit)]
        impl<$($name: Access),*> Access for ($($name,)*) {
            type Slices<'a> = ($($name::Slices<'a>,)*);

            unsafe fn slices<'a>(places: &mut std::slice::Iter<'_, Place>) -> Self::Slices<'a> {
                // SAFETY: the caller's promises are passed on, in the order of `spans`.
                unsafe { ($($name::slices(places),)*) }
            }
        }
        tuples!(@shorter $($name)*);
    };
    (@shorter) => {};
    (@shorter $first:ident $($rest:ident)*) => { tuples!($($rest)*); };
}
tuples!(A12 A11 A10 A9 A8 A7 A6 A5 A4 A3 A2 A1);

impl Queue {
    /// Runs `kernel` on one of the driver's threads, with the elements of `buffers` as slices. It is
    /// ordered like any other command. Does not wait. Needs a device with native kernels: a CPU.
    ///
    /// If it panics, its event fails; if nobody hears of that, the next call that blocks on this queue
    /// does. Later commands still run. Inside it, enqueueing or waiting for a command is an error. If
    /// it is cancelled, it is dropped unrun.
    ///
    /// ```
    /// # let context = cl::Context::auto()?;
    /// # let native = cl::flags::DeviceExecCapabilities::NATIVE_KERNEL;
    /// # if !context.devices()?[0].execution_capabilities()?.contains(native) { return Ok(()) }
    /// # let queue = cl::Queue::new(&context)?;
    /// let mut numbers = cl::Buffer::from_slice(&queue, &[3, 1, 2])?;
    /// queue.launch_native(&mut numbers, |numbers| numbers.sort())?;
    /// assert_eq!(numbers.to_vec(&queue)?, [1, 2, 3]);
    /// # Ok::<(), cl::Error>(())
    /// ```
    #[doc(alias = "clEnqueueNativeKernel")]
    #[track_caller]
    pub fn launch_native<A: NativeArgs>(
        &self,
        buffers: A,
        kernel: impl for<'a> FnOnce(<A::Access as Access>::Slices<'a>) + Send + 'static,
    ) -> Result<()> {
        let mut spans = Vec::new();
        buffers.spans(&mut spans);
        Ok(self.submit_native(&spans, erase::<A::Access>(kernel))?)
    }

    fn submit_native(&self, spans: &[Span<'_>], body: Body) -> Res<()> {
        let device = &self.state().device;
        if !device
            .execution_capabilities()?
            .contains(DeviceExecCapabilities::NATIVE_KERNEL)
        {
            let name = &device.facts().name;
            return Err(fault!(Unsupported, "device `{name}` has no native kernels")
                .with_call("clEnqueueNativeKernel"));
        }
        if self.is_recording() {
            return Err(fault!(
                InvalidInput,
                "a native kernel runs once, so it cannot be part of a command buffer"
            ));
        }
        let (mut objects, mut parts) = (Vec::<Operand>::new(), Vec::new());
        for (index, span) in spans.iter().enumerate() {
            span.check()
                .map_err(|fault| fault.about(format_args!("buffer {index} of a native kernel")))?;
            // A driver may give two copies of an object that is listed twice.
            let is_same = |known: &Operand| Arc::ptr_eq(&known.memory, &span.window.memory);
            let object = objects.iter().position(is_same).unwrap_or(objects.len());
            if object == objects.len() {
                objects.push(Operand {
                    memory: Arc::clone(&span.window.memory),
                    write: false,
                });
            }
            objects[object].write |= span.write;
            parts.push(Part {
                object,
                bytes: span.window.bytes.clone(),
                alignment: span.alignment,
            });
        }
        let task = move |addresses: &[*mut u8]| {
            let places: Res<Vec<Place>> = parts.iter().map(|part| part.place(addresses)).collect();
            places.map(|places| body(&places))
        };
        let op = Native::new(self, objects, Box::new(task));
        self.submit(
            &op,
            spans.iter().map(|span| span.window.touch(span.write)),
            Role::Native,
        )
    }
}

/// Where one slice lies.
struct Part {
    /// Its place in the list of objects.
    object: usize,
    bytes: std::ops::Range<usize>,
    alignment: usize,
}

impl Part {
    fn place(&self, addresses: &[*mut u8]) -> Res<Place> {
        let (base, alignment) = (addresses[self.object], self.alignment);
        let start = base.wrapping_add(self.bytes.start);
        if !self.bytes.is_empty() && (base.is_null() || !start.addr().is_multiple_of(alignment)) {
            return Err(fault!(
                Execution,
                "a native kernel got a buffer at {start:p}, but its elements need a multiple of {alignment}"
            ));
        }
        Ok(ptr::slice_from_raw_parts_mut(start, self.bytes.len()))
    }
}

impl Span<'_> {
    fn check(&self) -> Res<()> {
        let flags = self.window.memory.flags;
        let problem = if self.window.address().as_object().is_none() {
            return Err(fault!(
                Unsupported,
                "OpenCL cannot pass {0} to it: map the {0} instead",
                self.window.address().noun()
            ));
        } else if flags.contains(MemFlags::WRITE_ONLY) {
            "was created WRITE_ONLY, and a slice can be read"
        } else if self.write && flags.contains(MemFlags::READ_ONLY) {
            "was created READ_ONLY; pass it by `&`"
        } else {
            return Ok(());
        };
        Err(fault!(Argument, "{problem}"))
    }
}

/// The closure, which may only be given places that suit the spans that it was made with.
type Body = Box<dyn FnOnce(&[Place]) + Send>;

fn erase<A: Access>(kernel: impl for<'a> FnOnce(A::Slices<'a>) + Send + 'static) -> Body {
    // SAFETY: `Part::place` checks the places, and the scheduler keeps other commands and mappings off them.
    Box::new(move |places| kernel(unsafe { A::slices(&mut places.iter()) }))
}
