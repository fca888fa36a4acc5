//! Native kernels: Rust closures that run in a queue's order, on the memory of buffers.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::ptr;
use std::sync::{Arc, Mutex, Weak};

use bytemuck::Pod;
use cl_sys::*;

use self::sealed::{Access, Place, Span};
use crate::buffer::{Buffer, BufferSlice, View, ViewMut};
use crate::error::{Fault, Res, Result, fault};
use crate::event::{Failure, Verdict};
use crate::ffi::list;
use crate::flags::{DeviceExecCapabilities, MemFlags};
use crate::order::{Keep, KeptOp, Op, Role, Slot, enqueue};
use crate::queue::{Core, Queue};
use crate::sync::{lock, unique};
use crate::worker;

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
        let device = &self.core().device;
        if !device
            .execution_capabilities()?
            .contains(DeviceExecCapabilities::NATIVE_KERNEL)
        {
            let name = &device.facts().name;
            return Err(fault!(Unsupported, "device `{name}` has no native kernels")
                .with_call("clEnqueueNativeKernel"));
        }
        if self.scope().is_some_and(|scope| scope.recording.is_some()) {
            return Err(fault!(
                InvalidInput,
                "a native kernel runs once, so it cannot be part of a command buffer"
            ));
        }
        let (mut objects, mut parts) = (Vec::new(), Vec::new());
        for (index, span) in spans.iter().enumerate() {
            span.check()
                .map_err(|fault| fault.about(format_args!("buffer {index} of a native kernel")))?;
            // A driver may give two copies of an object that is listed twice.
            let raw = span.window.memory.raw().expose_provenance();
            let object = objects
                .iter()
                .position(|known| *known == raw)
                .unwrap_or(objects.len());
            objects.extend((object == objects.len()).then_some(raw));
            parts.push(Part {
                object,
                bytes: span.window.bytes.clone(),
                alignment: span.alignment,
            });
        }
        let (key, verdict) = (unique(), Verdict::default());
        let job = Job {
            body,
            objects: objects.len(),
            parts,
            verdict: verdict.clone(),
            queue: Arc::downgrade(self.core()),
        };
        lock(&JOBS).insert(key, job);
        let op = Native {
            ticket: Arc::new(Ticket(key)),
            objects,
            verdict,
        };
        self.submit(
            &op,
            spans.iter().map(|span| span.window.touch(span.write)),
            Role::Host,
        )
    }
}

impl Span<'_> {
    fn check(&self) -> Res<()> {
        let flags = self.window.memory.flags;
        let problem = if self.window.svm_pointer().is_some() {
            return Err(fault!(
                Unsupported,
                "OpenCL cannot pass SVM to it: map the SVM instead"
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
    // SAFETY: `Job::run` checks the places, and the scheduler keeps other commands and mappings off them.
    Box::new(move |places| kernel(unsafe { A::slices(&mut places.iter()) }))
}

/// Closures that have not run. The driver gets only a key, so a late or second call finds nothing.
static JOBS: Mutex<BTreeMap<usize, Job>> = Mutex::new(BTreeMap::new());

struct Job {
    body: Body,
    objects: usize,
    parts: Vec<Part>,
    verdict: Verdict,
    queue: Weak<Core>,
}

struct Part {
    /// Its place in the list of objects.
    object: usize,
    bytes: std::ops::Range<usize>,
    alignment: usize,
}

/// Drops its job, if that has not run, once the command is over or cancelled.
struct Ticket(usize);

impl Drop for Ticket {
    fn drop(&mut self) {
        let job = lock(&JOBS).remove(&self.0);
        worker::contain(|| drop(job));
    }
}

#[derive(Clone)]
struct Native {
    ticket: Arc<Ticket>,
    /// The address of each `cl_mem`, once.
    objects: Vec<usize>,
    verdict: Verdict,
}

impl Op for Native {
    fn name(&self) -> &str {
        "native kernel"
    }

    unsafe fn enqueue(&self, at: &Slot<'_>) -> Res<()> {
        let objects: Vec<cl_mem> = self
            .objects
            .iter()
            .map(|raw| ptr::with_exposed_provenance_mut(*raw))
            .collect();
        let mut block = [&[ptr::without_provenance_mut(self.ticket.0)], &objects[..]].concat();
        let (size, start) = (size_of_val(&block[..]), block.as_mut_ptr());
        let mut slots: Vec<*const c_void> = (1..=objects.len())
            .map(|at| start.wrapping_add(at).cast_const().cast())
            .collect();
        let (count, slots) = match objects.len() {
            0 => (0, ptr::null_mut()),
            count => (count as cl_uint, slots.as_mut_ptr()),
        };
        // SAFETY: the device has native kernels, the objects are live, and each slot is the place of one
        // in the block, which the driver copies before it returns.
        unsafe {
            enqueue!(
                at,
                clEnqueueNativeKernel(Some(run), start.cast(), size, count, list(&objects), slots)
            )
        }
    }

    fn keep(&self) -> KeptOp {
        Arc::new(self.clone())
    }

    fn payload(&self) -> Option<Keep> {
        Some(self.ticket.clone())
    }

    fn verdict(&self) -> Option<Verdict> {
        Some(self.verdict.clone())
    }
}

/// # Safety
/// `block` is a copy of what [`Native::enqueue`] made, with the address of each object in its place.
unsafe extern "system" fn run(block: *mut c_void) {
    // SAFETY: the caller vouches for the words, though not for their alignment.
    let word = |index: usize| unsafe { block.cast::<*mut u8>().add(index).read_unaligned() };
    worker::contain_in_driver(|| {
        let job = lock(&JOBS).remove(&word(0).addr());
        if let Some(job) = job {
            let addresses: Vec<*mut u8> = (1..=job.objects).map(word).collect();
            job.run(&addresses);
        }
    });
}

impl Job {
    fn run(self, addresses: &[*mut u8]) {
        let Self {
            body,
            parts,
            verdict,
            queue,
            ..
        } = self;
        let fail = |fault: Fault| {
            let failure = verdict.get_or_init(|| Failure::new(fault));
            queue.upgrade().inspect(|core| core.report(failure));
        };
        let mut places = Vec::new();
        for Part {
            object,
            bytes,
            alignment,
        } in parts
        {
            let start = addresses[object].wrapping_add(bytes.start);
            if !bytes.is_empty()
                && (addresses[object].is_null() || !start.addr().is_multiple_of(alignment))
            {
                return fail(fault!(
                    Execution,
                    "a native kernel got a buffer at {start:p}, but its elements need a multiple of {alignment}"
                ));
            }
            places.push(ptr::slice_from_raw_parts_mut(start, bytes.len()));
        }
        if let Err(payload) = catch_unwind(AssertUnwindSafe(|| body(&places))) {
            let text = payload.downcast_ref::<String>().map(String::as_str);
            let text = text
                .or(payload.downcast_ref::<&str>().copied())
                .unwrap_or("no message");
            fail(fault!(Execution, "a native kernel panicked: {text}"));
            // Dropping the payload may panic too, which the caller contains.
            resume_unwind(payload);
        }
    }
}
