//! Lazy items, and what their expressions can name.

use std::fmt;
use std::marker::PhantomData;

use super::code::Function;
use super::element::{IndexType, Scalar, Type};
use super::expression::{Expression, Node, Scope};
use crate::base::error::{Fault, Res, fault};
use crate::memory::Window;
use crate::memory::buffer::{Buffer, BufferSlice, View, ViewMut};
use crate::memory::svm::Svm;
use crate::memory::usm::Usm;
use crate::types::c_type::CType;

/// What an expression calls the parts of an item.
const COLUMNS: [&str; 4] = ["x", "y", "z", "w"];

const MOST_STEPS: usize = 128;

/// Items of the type `T` that are computed inside the kernel that consumes them.
///
/// It comes from [`Sequence::iter`](super::Sequence::iter), [`indices`] or [`Random`](super::Random), and does
/// nothing until a method of [`Sequence`](super::Sequence) is given a queue. That is also when its mistakes are
/// reported.
#[must_use = "it does nothing until it is consumed"]
pub struct Iter<'a, T> {
    pub(super) rows: Rows,
    borrow: PhantomData<&'a ()>,
    item: PhantomData<fn() -> T>,
}

/// An [`Iter`] without its type.
#[derive(Clone, Default)]
pub(super) struct Rows {
    /// Several after a zip.
    columns: Vec<Expression>,
    pub scope: Scope,
    /// `None` if it has no columns, and so fits any length.
    len: Option<usize>,
    /// A `ulong`, if the device may have fewer rows than `len`.
    limit: Option<Expression>,
    /// How many adaptors it has been through.
    steps: usize,
    mistake: Option<Fault>,
}

impl Rows {
    pub(super) fn new(column: Expression, len: usize) -> Self {
        Self {
            columns: vec![column],
            len: Some(len),
            ..Self::default()
        }
    }

    pub(super) fn of_memory(window: &Window, ty: Type) -> Self {
        let len = window.size() / ty.size.unwrap_or(1).max(1);
        Self::new(Node::Element(window.clone(), ty).into(), len)
    }

    /// The number of rows, or the first mistake that was made on the way.
    pub(super) fn len(&self) -> Res<usize> {
        let endless = || fault!(InvalidInput, "`with` alone has no items; zip it with some");
        (self.mistake.clone()).map_or_else(|| self.len.ok_or_else(endless), Err)
    }

    pub(super) fn limit(&self) -> Option<&Expression> {
        self.limit.as_ref()
    }

    /// The item, which is no tuple.
    pub(super) fn item(&self) -> &Expression {
        &self.columns[0]
    }

    /// The same rows with another item.
    pub(super) fn replace(mut self, item: Expression) -> Self {
        self.steps += 1;
        self.columns = vec![if self.has_room() {
            item
        } else {
            Expression::zero(&item.ty())
        }];
        self
    }

    /// Past the limit the expressions stop growing, as they are walked and dropped by recursion.
    fn has_room(&mut self) -> bool {
        if self.steps > MOST_STEPS {
            self.refuse(Err(fault!(
                InvalidInput,
                "more than {MOST_STEPS} expressions are fused; `collect` a part first"
            )));
        }
        self.steps <= MOST_STEPS
    }

    pub(super) fn refuse(&mut self, result: Res<()>) {
        self.mistake = self.mistake.take().or(result.err());
    }

    /// The user's `code` for each row.
    pub(super) fn call(&self, result: Type, code: &str) -> Expression {
        let index = Expression::index();
        let own = COLUMNS
            .into_iter()
            .zip(&self.columns)
            .chain([("i", &index)]);
        self.scope.call(result, code, &Vec::from_iter(own))
    }

    /// The user's `code` for the operands `a` and `b`.
    pub(super) fn call_on(&self, result: Type, code: &str, [a, b]: &[Expression; 2]) -> Expression {
        self.scope.call(result, code, &[("a", a), ("b", b)])
    }

    pub(super) fn zip(mut self, other: Self) -> Self {
        self.refuse(other.mistake.map_or(Ok(()), Err));
        self.columns.extend(other.columns);
        self.scope.0.extend(other.scope.0);
        self.refuse(match (self.len, other.len) {
            (Some(a), Some(b)) if a != b => {
                Err(fault!(InvalidInput, "{a} items cannot be paired with {b}"))
            }
            _ if self.columns.len() > COLUMNS.len() => Err(fault!(
                InvalidInput,
                "an item has at most 4 parts; pass further buffers by `with`, and index them by `i`"
            )),
            _ => Ok(()),
        });
        self.len = self.len.or(other.len);
        self.steps = self.steps.min(MOST_STEPS) + other.steps.min(MOST_STEPS);
        other.limit.into_iter().fold(self, Self::shorten)
    }

    fn shorten(mut self, limit: Expression) -> Self {
        self.steps += 1;
        self.limit = Some(match self.limit.take().filter(|_| self.has_room()) {
            Some(own) => Expression::of(own.ty(), "min(a, b)", &[("a", &own), ("b", &limit)]),
            None => limit,
        });
        self
    }

    /// `functions`, and the one by which a kernel learns how many rows there are.
    pub(super) fn functions(&self, functions: impl IntoIterator<Item = Function>) -> Vec<Function> {
        let limit =
            (self.limit.clone()).map(|limit| Function::new("limit", &limit.ty(), |[]| limit));
        functions.into_iter().chain(limit).collect()
    }
}

impl<'a, T> Iter<'a, T> {
    pub(super) fn new(rows: Rows) -> Self {
        let (borrow, item) = (PhantomData, PhantomData);
        Self { rows, borrow, item }
    }

    /// What `expression` gives for each item, converted to `U` as by an assignment.
    ///
    /// The item is `x`, the parts of a zipped one are `x`, `y`, `z` and `w`, and its index is the `ulong` `i`. In
    /// place of an expression it takes a block with `return`, in braces.
    pub fn map<U: CType>(self, expression: &str) -> Iter<'a, U> {
        let item = self.rows.call(Type::of::<U>(), expression);
        Iter::new(self.rows.replace(item))
    }

    /// Lets the expressions that follow use `name`, for a value or for a buffer to index.
    ///
    /// It is a kernel's argument, so another value builds nothing.
    pub fn with(mut self, name: &str, value: impl Capture<'a>) -> Self {
        let is_name = name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        let is_taken = COLUMNS.contains(&name)
            || name == "i"
            || name.starts_with("cl_")
            || cl_lang::signatures::is_reserved(name);
        if !is_name || is_taken {
            let why = if is_name {
                "is taken"
            } else {
                "is no name in OpenCL C"
            };
            self.rows.refuse(Err(fault!(
                InvalidInput,
                "`with` got {name:?}, which {why}"
            )));
        }
        self.rows
            .scope
            .0
            .push((name.to_owned().into(), value.capture().0));
        self
    }

    /// The first `len[0]` items, or all if there are fewer. So a length can stay on the device.
    ///
    /// A new buffer of results still has room for all, with zeros at its end.
    pub fn take<I: IndexType>(self, len: &'a BufferSlice<I>) -> Self {
        let len = array(len);
        let limit = Expression::of(
            Type::bits(8),
            "len[0] > 0 ? len[0] : 0 /* in `take` */",
            &[("len", &len)],
        );
        Iter::new(self.rows.shorten(limit))
    }
}

impl<T> Clone for Iter<'_, T> {
    fn clone(&self) -> Self {
        Iter::new(self.rows.clone())
    }
}

impl<T> fmt::Debug for Iter<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct(&format!("Iter<{}>", std::any::type_name::<T>()))
            .field("len", &self.rows.len)
            .finish_non_exhaustive()
    }
}

/// The numbers from 0 to `len - 1`. They take no memory.
pub fn indices<I: IndexType>(len: usize) -> Iter<'static, I> {
    let mut rows = Rows::new(Expression::index().map(Type::of::<I>(), "x"), len);
    rows.refuse(Scalar::of::<I>().require_holds(len.saturating_sub(1)));
    Iter::new(rows)
}

/// No items, but a name for [`SliceExt::update`](super::SliceExt::update) to use: see [`Iter::with`].
pub fn with<'a>(name: &str, value: impl Capture<'a>) -> Iter<'a, ()> {
    Iter::new(Rows::default()).with(name, value)
}

pub(super) fn array<T: CType>(slice: &BufferSlice<T>) -> Expression {
    Node::Array(slice.window().clone(), Type::of::<T>(), false).into()
}

mod sealed {
    pub struct Captured(pub(super) super::Expression);

    pub trait Capture {
        fn capture(self) -> Captured;
    }
}

/// What [`Iter::with`] takes: a number, a vector or a shared struct, or `&` of a buffer, SVM or a view.
pub trait Capture<'a>: sealed::Capture {}

impl<T: CType> Capture<'_> for T {}
impl<T: CType> sealed::Capture for T {
    fn capture(self) -> sealed::Captured {
        sealed::Captured(Expression::value(self))
    }
}

macro_rules! captures {
    ($($type:ty),*) => {$(
        impl<'a, T: CType> Capture<'a> for &'a $type {}
        impl<T: CType> sealed::Capture for &$type {
            fn capture(self) -> sealed::Captured {
                sealed::Captured(array(self))
            }
        }
    )*};
}
captures!(
    BufferSlice<T>,
    Buffer<T>,
    Svm<T>,
    Usm<T>,
    View<'_, T>,
    ViewMut<'_, T>
);
