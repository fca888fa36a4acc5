//! What typed methods take for a pointer under `generic_pointers`, and after the arguments under `indirect(..)`.

use bytemuck::Pod;

use crate::kernel::arg::{Arg, ArgRef, Args, Null, sealed};
use crate::memory::buffer::{Buffer, BufferSlice, UninitBuffer, View, ViewMut};
use crate::memory::svm::Svm;
use crate::memory::usm::Usm;

/// What a typed kernel with `generic_pointers` takes for memory of `T` that it only reads: `&` of a
/// buffer, an [`Svm`] or a view, [`Null`], or an [`InOut`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not memory of `{T}`",
    note = "pass `&` of a buffer or a view, or `cl::Null`"
)]
pub trait InputArg<T>: Arg {}

/// As [`InputArg`], for memory that the kernel may write: `&mut` in place of `&`. A method that is not
/// `checked` also takes an [`UninitBuffer`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not memory of `{T}` that a kernel may write",
    note = "pass `&mut` of a buffer or a view, its `in_out()`, or `cl::Null`"
)]
pub trait OutputArg<T>: Arg {}

macro_rules! implement {
    ($trait:ident: $($type:ty),*) => {
        $(impl<T: Pod> $trait<T> for $type {})*
    };
}

implement!(InputArg: &BufferSlice<T>, &Buffer<T>, &Svm<T>, &View<'_, T>, &ViewMut<'_, T>, Null, InOut<'_, T>);
implement!(InputArg: &mut BufferSlice<T>, &mut Buffer<T>, &mut Svm<T>, &mut ViewMut<'_, T>);
implement!(OutputArg: &mut BufferSlice<T>, &mut Buffer<T>, &mut Svm<T>, &mut ViewMut<'_, T>);
implement!(InputArg: &Usm<T>, &mut Usm<T>);
implement!(OutputArg: &mut Usm<T>, &mut UninitBuffer<T>, Null, InOut<'_, T>);

/// Memory that one launch both reads and writes through different parameters. It comes from
/// [`BufferSlice::in_out`], and is `Copy`.
#[derive(Clone, Copy, Debug)]
pub struct InOut<'a, T>(&'a BufferSlice<T>);

impl<T: Pod> BufferSlice<T> {
    /// This memory as both an [`InputArg`] and an [`OutputArg`], for a kernel that works in place.
    pub fn in_out(&mut self) -> InOut<'_, T> {
        InOut(self)
    }
}

impl<T: Pod> Arg for InOut<'_, T> {}
impl<T: Pod> sealed::Arg for InOut<'_, T> {
    /// It goes as by `&`, which tells a checked launch that another pointer may lead to the same bytes.
    #[inline]
    fn arg(&self) -> ArgRef<'_> {
        self.0.arg()
    }
}

/// The arguments of `A`, then those of `B`.
pub struct Chain<A, B>(pub A, pub B);

impl<A: Args, B: Args> Args for Chain<A, B> {}
impl<A: Args, B: Args> sealed::Args for Chain<A, B> {
    #[inline]
    fn count(&self) -> usize {
        self.0.count() + self.1.count()
    }

    #[inline]
    fn all(&self, mut f: impl FnMut(usize, ArgRef<'_>) -> bool) -> bool {
        self.0.all(&mut f) && (self.1).all(|index, arg| f(self.0.count() + index, arg))
    }

    fn with<R>(&self, f: impl FnOnce(&[ArgRef<'_>]) -> R) -> R {
        (self.0).with(|first| self.1.with(|rest| f(&[first, rest].concat())))
    }
}
