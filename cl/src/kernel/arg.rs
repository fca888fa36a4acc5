//! What can be passed to a kernel.

use std::fmt;
use std::marker::PhantomData;

use bytemuck::Pod;

use super::DeviceQueue;
use crate::memory::Window;
use crate::memory::argument::Object;
use crate::memory::buffer::{Buffer, BufferSlice, UninitBuffer, View, ViewMut};
use crate::memory::image::Image;
use crate::memory::pipe::Pipe;
use crate::memory::sampler::Sampler;
use crate::memory::svm::Svm;
use crate::memory::usm::Usm;
use crate::sched::Touch;
use crate::types::names::RustType;

/// An argument without its static type. `V`, `W` and `O` are references, or owners once it is kept.
#[derive(Clone, Copy)]
pub(crate) enum Kind<V, W, O> {
    Value(V, &'static RustType),
    Span(W, &'static RustType),
    Object(O),
    Local(usize, &'static RustType),
    Null,
    /// Memory that is used, but is no parameter.
    Indirect(W),
}

/// An argument, borrowed.
#[derive(Clone, Copy)]
pub struct ArgRef<'a> {
    pub(crate) kind: Kind<&'a [u8], &'a Window, &'a Object>,
    /// Whether it was passed by `&mut`.
    pub(crate) write: bool,
    /// Whether its type has to match by name.
    pub(crate) strict: bool,
    #[cfg_attr(not(feature = "checked"), allow(dead_code))]
    pub(crate) is_initialised: bool,
}

/// An argument of a launch that outlives the call.
pub(super) type KeptArg = Kind<Vec<u8>, Window, Object>;

impl KeptArg {
    pub(super) fn borrowed(&self) -> ArgRef<'_> {
        let kind = match self {
            Kind::Value(bytes, rust) => Kind::Value(&bytes[..], rust),
            Kind::Span(window, rust) => Kind::Span(window, rust),
            Kind::Object(object) => Kind::Object(object),
            Kind::Local(size, rust) => Kind::Local(*size, rust),
            Kind::Null => Kind::Null,
            Kind::Indirect(window) => Kind::Indirect(window),
        };
        ArgRef::new(kind, false)
    }
}

impl<'a> ArgRef<'a> {
    #[inline]
    pub(crate) fn new(kind: Kind<&'a [u8], &'a Window, &'a Object>, write: bool) -> Self {
        Self {
            kind,
            write,
            strict: true,
            is_initialised: true,
        }
    }

    pub(super) fn keep(&self) -> KeptArg {
        match self.kind {
            Kind::Value(bytes, rust) => Kind::Value(bytes.to_vec(), rust),
            Kind::Span(window, rust) => Kind::Span(window.clone(), rust),
            Kind::Object(object) => Kind::Object(object.clone()),
            Kind::Local(size, rust) => Kind::Local(size, rust),
            Kind::Null => Kind::Null,
            Kind::Indirect(window) => Kind::Indirect(window.clone()),
        }
    }

    #[inline]
    pub(super) fn is_parameter(&self) -> bool {
        !matches!(self.kind, Kind::Indirect(_))
    }

    /// The memory that it uses. It is written unless borrowed shared and `read_only`.
    #[inline(always)]
    pub(super) fn touch(&self, read_only: bool) -> Option<Touch<'a>> {
        let write = self.write || !read_only;
        match self.kind {
            Kind::Span(window, _) => Some(window.touch_as_argument(write)),
            Kind::Indirect(window) => Some(window.touch(self.write)),
            Kind::Object(object) => object.memory.as_ref().map(|memory| memory.touch(write)),
            Kind::Value(..) | Kind::Local(..) | Kind::Null => None,
        }
    }
}

pub(crate) mod sealed {
    use super::ArgRef;

    pub trait Arg {
        fn arg(&self) -> ArgRef<'_>;
    }

    pub trait Args {
        fn count(&self) -> usize;
        /// Whether `f` accepts each argument, given its index.
        fn all(&self, f: impl FnMut(usize, ArgRef<'_>) -> bool) -> bool;
        fn with<R>(&self, f: impl FnOnce(&[ArgRef<'_>]) -> R) -> R;
    }
}

/// One argument of a kernel.
///
/// | Parameter | Argument |
/// |---|---|
/// | `float`, `int4`, a struct | `f32`, [`Int4`](crate::vector::Int4) or `[i32; 4]`, any [`Pod`] value |
/// | `global T*`, `constant T*` | `&` (read) or `&mut` (written) of a [`Buffer`], an [`Svm`], a [`Usm`] or a view; [`Null`] |
/// | `local T*` | [`Local`] |
/// | an image or a pipe | `&` or `&mut` of an [`Image`] or a [`Pipe`] |
/// | `sampler_t`, `queue_t` | `&` of a [`Sampler`], a [`DeviceQueue`] |
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a kernel's argument",
    note = "pass plain data (`bytemuck::Pod`) by value, and a buffer as `&buffer` or `&mut buffer`"
)]
pub trait Arg: sealed::Arg {}

/// All the arguments of a launch: a tuple of up to 32 [`Arg`]s, or a reference to an [`ArgList`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a list of kernel arguments",
    note = "pass a tuple; one argument is written `(x,)`"
)]
pub trait Args: sealed::Args {}

#[diagnostic::do_not_recommend]
impl<T: Pod> Arg for T {}
impl<T: Pod> sealed::Arg for T {
    #[inline]
    fn arg(&self) -> ArgRef<'_> {
        ArgRef::new(
            Kind::Value(bytemuck::bytes_of(self), RustType::of::<T>()),
            false,
        )
    }
}

macro_rules! spans {
    ($($type:ty: $write:literal),* $(,)?) => {$(
        impl<T: Pod> Arg for $type {}
        impl<T: Pod> sealed::Arg for $type {
            #[inline]
            fn arg(&self) -> ArgRef<'_> {
                ArgRef::new(Kind::Span(self.window(), RustType::of::<T>()), $write)
            }
        }
    )*};
}

spans! {
    &BufferSlice<T>: false, &mut BufferSlice<T>: true,
    &Buffer<T>: false, &mut Buffer<T>: true,
    &Svm<T>: false, &mut Svm<T>: true,
    &Usm<T>: false, &mut Usm<T>: true,
    &View<'_, T>: false, &ViewMut<'_, T>: false, &mut ViewMut<'_, T>: true,
}

macro_rules! objects {
    ($([$($generic:ident)?] $type:ty: $write:literal),* $(,)?) => {$(
        impl<$($generic)?> Arg for $type {}
        impl<$($generic)?> sealed::Arg for $type {
            #[inline]
            fn arg(&self) -> ArgRef<'_> {
                ArgRef::new(Kind::Object(self.object()), $write)
            }
        }
    )*};
}

// Reading a pipe takes packets out of it.
objects! {
    [P] &Image<P>: false, [P] &mut Image<P>: true,
    [T] &Pipe<T>: true, [T] &mut Pipe<T>: true,
    [] &Sampler: false, [] &DeviceQueue: false,
}

impl<T: Pod> Arg for &mut UninitBuffer<T> {}
impl<T: Pod> sealed::Arg for &mut UninitBuffer<T> {
    #[inline]
    fn arg(&self) -> ArgRef<'_> {
        ArgRef {
            is_initialised: false,
            ..ArgRef::new(Kind::Span(self.0.window(), RustType::of::<T>()), true)
        }
    }
}

/// The argument for a `local T*`: this many elements for each work-group.
pub struct Local<T> {
    len: usize,
    element: PhantomData<T>,
}

impl<T: Pod> Local<T> {
    /// Room for `len` elements.
    pub const fn new(len: usize) -> Self {
        Self {
            len,
            element: PhantomData,
        }
    }
}

impl<T> Clone for Local<T> {
    fn clone(&self) -> Self {
        *self
    }
}
impl<T> Copy for Local<T> {}

impl<T> fmt::Debug for Local<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Local<{}>({})", std::any::type_name::<T>(), self.len)
    }
}

impl<T: Pod> Arg for Local<T> {}
impl<T: Pod> sealed::Arg for Local<T> {
    #[inline]
    fn arg(&self) -> ArgRef<'_> {
        // A size that saturates exceeds every device.
        let size = self.len.saturating_mul(size_of::<T>());
        ArgRef::new(Kind::Local(size, RustType::of::<T>()), false)
    }
}

/// The argument for a `global` or `constant` pointer that is null.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Null;

impl Arg for Null {}
impl sealed::Arg for Null {
    #[inline]
    fn arg(&self) -> ArgRef<'_> {
        ArgRef::new(Kind::Null, false)
    }
}

/// Passes an argument whose type is not the parameter's, such as a `Buffer<u32>` for a `float*`.
/// A value's size and everything else are still checked.
#[derive(Clone, Copy, Debug)]
pub struct Reinterpret<A>(pub A);

impl<A: Arg> Arg for Reinterpret<A> {}
impl<A: Arg> sealed::Arg for Reinterpret<A> {
    #[inline]
    fn arg(&self) -> ArgRef<'_> {
        ArgRef {
            strict: false,
            ..self.0.arg()
        }
    }
}

/// Declares an [`Svm`], a [`Usm`] or a [`Buffer`] with an [address](Buffer::address_of) that the kernel reads (`&`) or writes (`&mut`) through pointers stored in other
/// memory. It goes after the arguments, and stands for no parameter.
#[derive(Clone, Copy, Debug)]
#[doc(alias = "clSetKernelExecInfo")]
pub struct Indirect<A>(pub A);

macro_rules! indirect {
    ($($type:ty: $write:literal),* $(,)?) => {$(
        impl<T> Arg for Indirect<$type> {}
        impl<T> sealed::Arg for Indirect<$type> {
            fn arg(&self) -> ArgRef<'_> {
                ArgRef::new(Kind::Indirect(self.0.window()), $write)
            }
        }
    )*};
}

indirect! {
    &Svm<T>: false, &mut Svm<T>: true,
    &Usm<T>: false, &mut Usm<T>: true,
    &Buffer<T>: false, &mut Buffer<T>: true,
}

/// Arguments whose number or types are known only at run time.
#[derive(Default)]
pub struct ArgList<'a>(Vec<Box<dyn Arg + 'a>>);

impl<'a> ArgList<'a> {
    /// An empty list.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds the next argument.
    pub fn push(&mut self, arg: impl Arg + 'a) -> &mut Self {
        self.0.push(Box::new(arg));
        self
    }

    /// The number of arguments.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl fmt::Debug for ArgList<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list()
            .entries(self.0.iter().map(|arg| super::check::describe(&arg.arg())))
            .finish()
    }
}

impl Args for &ArgList<'_> {}
impl sealed::Args for &ArgList<'_> {
    fn count(&self) -> usize {
        self.len()
    }

    fn all(&self, mut f: impl FnMut(usize, ArgRef<'_>) -> bool) -> bool {
        self.0
            .iter()
            .enumerate()
            .all(|(index, arg)| f(index, arg.arg()))
    }

    fn with<R>(&self, f: impl FnOnce(&[ArgRef<'_>]) -> R) -> R {
        f(&self.0.iter().map(|arg| arg.arg()).collect::<Vec<_>>())
    }
}

macro_rules! tuples {
    ($($name:ident)*) => {
        impl<$($name: Arg),*> Args for ($($name,)*) {}
        impl<$($name: Arg),*> sealed::Args for ($($name,)*) {
            #[inline]
            fn count(&self) -> usize {
                <[&str]>::len(&[$(stringify!($name)),*])
            }

            #[inline(always)]
            #[allow(non_snake_case, unused)]
            fn all(&self, mut f: impl FnMut(usize, ArgRef<'_>) -> bool) -> bool {
                let (($($name,)*), mut index) = (self, 0);
                $(
                    if !f(index, $name.arg()) {
                        return false;
                    }
                    index += 1;
                )*
                true
            }

            #[inline]
            #[allow(non_snake_case)]
            fn with<R>(&self, f: impl FnOnce(&[ArgRef<'_>]) -> R) -> R {
                let ($($name,)*) = self;
                f(&[$($name.arg()),*])
            }
        }
        tuples!(@shorter $($name)*);
    };
    (@shorter) => {};
    (@shorter $first:ident $($rest:ident)*) => { tuples!($($rest)*); };
}
tuples!(A32 A31 A30 A29 A28 A27 A26 A25 A24 A23 A22 A21 A20 A19 A18 A17 A16 A15 A14 A13 A12 A11 A10 A9 A8 A7 A6 A5 A4 A3 A2 A1);
